// Package linalg is dense linear algebra in float32, on the kernels. Its functions
// return new, contiguous matrices unless they say otherwise.
package linalg

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"gonum.org/v1/gonum/mat"
)

type matrix = kernel.Matrix

// leastRows is the smallest part of a product that is worth a job.
const leastRows = 72

// Identity returns the n x n identity matrix.
func Identity(n int) matrix {
	m := kernel.NewMatrix(n, n)
	AddDiagonal(m, 1)
	return m
}

// AddDiagonal adds v to the diagonal of m, in place.
func AddDiagonal(m matrix, v float32) {
	for i := range m.Rows {
		m.Row(i)[i] += v
	}
}

// Trace returns the sum of the diagonal.
func Trace(m matrix) (sum float64) {
	for i := range m.Rows {
		sum += float64(m.Row(i)[i])
	}
	return sum
}

// RowRange returns the view of rows [i, j) of m.
func RowRange(m matrix, i, j int) matrix { return m.Slice(i, j, 0, m.Cols) }

// Mul returns a b.
func Mul(a, b matrix) matrix {
	c := kernel.NewMatrix(a.Rows, b.Cols)
	// A row's result does not depend on the rows beside it, and so not on the number of jobs.
	jobs := parallel.Workers(a.Rows / leastRows)
	parallel.For(jobs, func(_, job int) {
		i, j := job*a.Rows/jobs, (job+1)*a.Rows/jobs
		kernel.Mul(RowRange(c, i, j), RowRange(a, i, j), b)
	})
	return c
}

// Combine returns a x + b y, for contiguous matrices.
func Combine(a float32, x matrix, b float32, y matrix) matrix {
	c := kernel.NewMatrix(x.Rows, x.Cols)
	kernel.Combine(c.Data, x.Data, y.Data, a, b)
	return c
}

// Scaled returns a x, for a contiguous x.
func Scaled(a float32, x matrix) matrix { return Combine(a, x, 0, x) }

// normBound returns a bound on the largest singular value of a square matrix:
// the fourth root of the sum of the singular values' fourth powers.
func normBound(m matrix) float64 {
	return math.Pow(kernel.SumOfSquares(Mul(m, m.Transpose()).Data), 0.25)
}

// Exp returns exp(d), by a Taylor series with scaling and squaring.
func Exp(d matrix) matrix {
	squarings := int(min(30, max(0, math.Ceil(math.Log2(4*normBound(d))))))
	d = Scaled(float32(math.Ldexp(1, -squarings)), d)
	e := Scaled(1./4, d)
	for k := float32(3); k >= 1; k-- {
		AddDiagonal(e, 1)
		e = Mul(Scaled(1/k, d), e)
	}
	AddDiagonal(e, 1)
	for range squarings {
		e = Mul(e, e)
	}
	return e
}

// NewtonSchulz takes one Newton-Schulz step, (3 - m mᵀ) m / 2, and returns
// the mean square distance of m's singular values' squares from 1.
func NewtonSchulz(m matrix) (matrix, float64) {
	gram := Mul(m, m.Transpose())
	AddDiagonal(gram, -1)
	return Combine(1, m, -0.5, Mul(gram, m)), kernel.SumOfSquares(gram.Data) / float64(m.Rows)
}

// Orthogonalize returns (m mᵀ)^(-1/2) m, the orthogonal matrix nearest to m.
func Orthogonalize(m matrix) matrix {
	m = Scaled(float32(1/kernel.Norm(m.Data)), m)
	m = Scaled(float32(1/normBound(m)), m)
	// Each step multiplies a small singular value by 1.5.
	for step, distance := 0, 1.0; step < 100 && distance > 1e-10; step++ {
		m, distance = NewtonSchulz(m)
	}
	return m
}

// RandomRotation returns an orthogonal matrix, of which each is as likely.
func RandomRotation(n int, rng *rand.Rand) matrix {
	return Orthogonalize(Gaussian(rng, n, n))
}

// ToDense converts m for gonum.
func ToDense(m matrix) *mat.Dense {
	d := mat.NewDense(m.Rows, m.Cols, nil)
	d.Apply(func(i, j int, _ float64) float64 { return float64(m.Row(i)[j]) }, d)
	return d
}

// FromDense undoes ToDense.
func FromDense(d mat.Matrix) matrix {
	m := kernel.NewMatrix(d.Dims())
	for i := range m.Data {
		m.Data[i] = float32(d.At(i/m.Cols, i%m.Cols))
	}
	return m
}

// Gaussian returns standard normal values.
func Gaussian(rng *rand.Rand, rows, cols int) matrix {
	m := kernel.NewMatrix(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64())
	}
	return m
}

// PickRows returns a copy of the given rows of m.
func PickRows(m matrix, which []int) matrix {
	picked := kernel.NewMatrix(len(which), m.Cols)
	for i, row := range which {
		copy(picked.Row(i), m.Row(row))
	}
	return picked
}

// EverySecondRow returns the view of every second row of m, from the first given on.
func EverySecondRow(m matrix, first int) matrix {
	m = m.Slice(first, m.Rows, 0, m.Cols)
	m.Rows, m.Stride = (m.Rows+1)/2, 2*m.Stride
	return m
}

// SquaredNorm is kernel.SumOfSquares, at the speed of float32 where that holds it.
func SquaredNorm(v []float32) float64 {
	if square := float64(kernel.Dot(v, v)); square > 1e-20 && square < 1e30 {
		return square
	}
	return kernel.SumOfSquares(v)
}

// ToUnitNorm sets dst to v at unit length. It leaves dst alone if v is zero.
func ToUnitNorm(dst, v []float32) {
	if square := SquaredNorm(v); square > 1e-70 {
		kernel.Scale(dst, v, float32(1/math.Sqrt(square)))
	}
}

// NormalizeRows gives each row that is not zero unit length.
func NormalizeRows(m matrix) {
	for k := range m.Rows {
		ToUnitNorm(m.Row(k), m.Row(k))
	}
}
