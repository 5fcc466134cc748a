package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func distance(a, b matrix) float64 { return math.Sqrt(kernel.SumOfSquares(Combine(1, a, -1, b).Data)) }

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func TestEigenMatchesGonum(t *testing.T) {
	ctx := t.Context()
	property.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "n")
		x := Gaussian(drawRandom(t), n, rapid.IntRange(1, 50).Draw(t, "rank"))
		clear(x.Row(rapid.IntRange(0, n-1).Draw(t, "constant input")))
		a := Mul(x, x.Transpose())
		var truth mat.EigenSym
		truth.Factorize(mat.NewSymDense(n, ToDense(a).RawMatrix().Data), false)
		want := truth.Values(nil)
		slices.Reverse(want)

		values, vectors, err := Eigen(ctx, ToDense(a).RawMatrix().Data, n)
		if err != nil || !floats.EqualApprox(values, want, 1e-10) {
			t.Fatalf("values %v, want %v; error %v", values, want, err)
		}
		stretched := vectors.Clone()
		for k, row := range kernel.Rows(stretched) {
			kernel.Scale(row, row, float32(values[k]))
		}
		if distance(Mul(vectors, a), stretched) > 1e-5*(1+values[0]) ||
			distance(Mul(vectors, vectors.Transpose()), Identity(n)) > 1e-4 {
			t.Fatal("the rows are not orthonormal eigenvectors")
		}
	})
}

func TestExponentialAndOrthogonalizeMatchGonum(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 20).Draw(t, "n")
		m := Scaled(rapid.Float32Range(1e-3, 0.5).Draw(t, "size"), Gaussian(drawRandom(t), n, n))
		var want, u, v mat.Dense
		want.Exp(ToDense(m))
		if d := distance(Exp(m), FromDense(&want)); d > 1e-3*mat.Norm(&want, 2) {
			t.Fatalf("the exponential is off by %g", d)
		}
		var svd mat.SVD
		svd.Factorize(ToDense(m), mat.SVDFull)
		svd.UTo(&u)
		svd.VTo(&v)
		want.Mul(&u, v.T())
		if d := distance(Orthogonalize(m), FromDense(&want)); d > 1e-5*svd.Cond() {
			t.Fatalf("the nearest orthogonal matrix is off by %g", d)
		}
	})
}
