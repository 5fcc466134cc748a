package linalg

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Eigen returns the eigenvalues of the symmetric n x n matrix a, falling, and
// its eigenvectors, one a row. It overwrites a.
//
// This is Householder reduction and the implicit QL method. The values are
// computed in float64, and the vectors, which are most of the work, in float32
// RowRange on the vector kernels. gonum's EigenSym turns columns instead, which takes
// many times as long on large patches and cannot be interrupted.
func Eigen(ctx context.Context, a []float64, n int) ([]float64, matrix, error) {
	diagonal, beside, vectors, err := tridiagonalize(ctx, a, n)
	if err == nil {
		err = diagonalize(ctx, diagonal, beside, vectors)
	}
	if err != nil {
		return nil, matrix{}, err
	}
	order := make([]int, n)
	floats.ArgsortStable(diagonal, order)
	slices.Reverse(diagonal)
	slices.Reverse(order)
	return diagonal, PickRows(vectors, order), nil
}

// tridiagonalize returns the diagonals of q a qᵀ, and q. beside[i] joins i and
// i+1. It works on the upper triangle of a, and leaves each reflection's unit
// vector in the row that it cleared.
func tridiagonalize(ctx context.Context, a []float64, n int) (diagonal, beside []float64, q matrix, _ error) {
	diagonal, beside = make([]float64, n), make([]float64, n)
	from := func(i, j int) []float64 { return a[i*n+j : (i+1)*n] }
	for k := range n {
		if err := ctx.Err(); err != nil {
			return nil, nil, q, err
		}
		diagonal[k] = a[k*n+k]
		u := from(k, k+1)
		length := floats.Norm(u, 2)
		if length < 1e-150 {
			continue
		}
		beside[k] = -math.Copysign(length, u[0])
		u[0] -= beside[k]
		floats.Scale(1/floats.Norm(u, 2), u)
		// The rest of a becomes a - 2 u wᵀ - 2 w uᵀ, with w = a u - (uᵀ a u) u.
		w := make([]float64, len(u))
		for i := range u {
			row := from(k+1+i, k+1+i)
			w[i] += floats.Dot(row, u[i:])
			floats.AddScaled(w[i+1:], u[i], row[1:])
		}
		floats.AddScaled(w, -floats.Dot(u, w), u)
		for i := range u {
			row := from(k+1+i, k+1+i)
			floats.AddScaled(row, -2*u[i], w[i:])
			floats.AddScaled(row, -2*w[i], u[i:])
		}
	}
	q = Identity(n)
	for k := n - 2; k >= 0; k-- {
		u := make([]float32, n-k-1)
		for i, v := range from(k, k+1) {
			u[i] = float32(v)
		}
		for i := k + 1; i < n; i++ {
			row := q.Row(i)[k+1:]
			kernel.Axpy(row, u, -2*kernel.Dot(row, u))
		}
	}
	return diagonal, beside, q, nil
}

// diagonalize chases the off-diagonal e of a tridiagonal matrix away with plane
// rotations, which it also applies to the rows of vectors. The diagonal d ends as
// the eigenvalues.
func diagonalize(ctx context.Context, d, e []float64, vectors matrix) error {
	negligible := 0x1p-52 * max(floats.Norm(d, math.Inf(1)), floats.Norm(e, math.Inf(1)))
	for top, sweeps := 0, 0; top < len(d); sweeps++ {
		end := top + slices.IndexFunc(e[top:], func(v float64) bool { return !(math.Abs(v) > negligible) })
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case sweeps > 50*len(d):
			return errors.New("the eigenvalues did not converge")
		case end == top:
			top++
			continue
		}
		// Wilkinson's shift: the eigenvalue of the leading 2x2 block nearer d[top].
		half := (d[top+1] - d[top]) / (2 * e[top])
		g := d[end] - d[top] + e[top]/(half+math.Copysign(math.Hypot(half, 1), half))
		sin, cos, carry := 1.0, 1.0, 0.0
		for i := end - 1; i >= top; i-- {
			bulge, b := sin*e[i], cos*e[i]
			e[i+1] = math.Hypot(bulge, g)
			sin, cos = 0, 1
			if e[i+1] > 0 {
				sin, cos = bulge/e[i+1], g/e[i+1]
			}
			g = d[i+1] - carry
			r := (d[i]-g)*sin + 2*cos*b
			carry = sin * r
			d[i+1], g = g+carry, cos*r-b
			kernel.Rotate(vectors.Row(i), vectors.Row(i+1), float32(cos), float32(sin))
		}
		d[top] -= carry
		e[top], e[end] = g, 0
	}
	return nil
}

// SingularAxes returns the singular values of m, falling, and all its right singular
// vectors, one a row. It works in float64 throughout, and is much slower than Eigen.
func SingularAxes(m mat.Matrix) ([]float64, matrix, error) {
	var svd mat.SVD
	if !svd.Factorize(m, mat.SVDFullV) {
		return nil, matrix{}, errors.New("the singular values did not converge")
	}
	var v mat.Dense
	svd.VTo(&v)
	return svd.Values(nil), FromDense(v.T()), nil
}
