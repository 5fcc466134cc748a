package estimate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func gaussianMatrix(rng *rand.Rand, rows, cols int) matrix {
	m := kernel.NewMatrix(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64())
	}
	return m
}

func distance(a, b matrix) float64 { return math.Sqrt(kernel.SumOfSquares(combine(1, a, -1, b).Data)) }

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func TestEigenMatchesGonum(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 40).Draw(t, "n")
		x := gaussianMatrix(drawRandom(t), n, rapid.IntRange(1, 50).Draw(t, "rank"))
		clear(x.Row(rapid.IntRange(0, n-1).Draw(t, "constant input")))
		a := times(x, x.Transpose())
		var truth mat.EigenSym
		truth.Factorize(mat.NewSymDense(n, toDense(a).RawMatrix().Data), false)
		want := truth.Values(nil)
		slices.Reverse(want)

		values, vectors, err := eigen(ctx, toDense(a).RawMatrix().Data, n)
		if err != nil || !floats.EqualApprox(values, want, 1e-10) {
			t.Fatalf("values %v, want %v; error %v", values, want, err)
		}
		stretched := pca{axes: vectors, deviations: values}.scaled(1)
		if distance(times(vectors, a), stretched) > 1e-5*(1+values[0]) || distance(times(vectors, vectors.Transpose()), identity(n)) > 1e-4 {
			t.Fatal("the rows are not orthonormal eigenvectors")
		}
	})
}

func TestExponentialAndOrthogonalizeMatchGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 20).Draw(t, "n")
		m := scaled(rapid.Float32Range(1e-3, 0.5).Draw(t, "size"), gaussianMatrix(drawRandom(t), n, n))
		var want, u, v mat.Dense
		want.Exp(toDense(m))
		if d := distance(exponential(m), fromDense(&want)); d > 1e-3*mat.Norm(&want, 2) {
			t.Fatalf("the exponential is off by %g", d)
		}
		var svd mat.SVD
		svd.Factorize(toDense(m), mat.SVDFull)
		svd.UTo(&u)
		svd.VTo(&v)
		want.Mul(&u, v.T())
		if d := distance(orthogonalize(m), fromDense(&want)); d > 1e-5*svd.Cond() {
			t.Fatalf("the nearest orthogonal matrix is off by %g", d)
		}
	})
}

func TestCoherentTurnsStayBounded(t *testing.T) {
	const n = 63
	v, step := identity(n), identity(n)
	for i := range step.Data {
		step.Data[i] = float32(min(max(i/n-i%n, -1), 1))
	}
	for range 20 {
		v = turnBy(v, step, hotPair/n)
	}
	if energy := kernel.SumOfSquares(v.Data); !(energy > n/2 && energy < 2*n) {
		t.Errorf("the filters have an energy of %g, want about %d", energy, n)
	}
}
