package estimate

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"gonum.org/v1/gonum/mat"
)

// productRows is the height of the part of a product that is one job.
const productRows = 132

func identity(n int) matrix {
	m := kernel.NewMatrix(n, n)
	addDiagonal(m, 1)
	return m
}

func addDiagonal(m matrix, v float32) {
	for i := range m.Rows {
		m.Row(i)[i] += v
	}
}

func trace(m matrix) (sum float64) {
	for i := range m.Rows {
		sum += float64(m.Row(i)[i])
	}
	return sum
}

// rows returns the view of rows [i, j) of m.
func rows(m matrix, i, j int) matrix { return m.Slice(i, j, 0, m.Cols) }

// times returns a b.
func times(a, b matrix) matrix {
	c := kernel.NewMatrix(a.Rows, b.Cols)
	parallel.For((a.Rows+productRows-1)/productRows, func(_, job int) {
		i, j := job*productRows, min(a.Rows, (job+1)*productRows)
		kernel.Mul(rows(c, i, j), rows(a, i, j), b)
	})
	return c
}

// combine returns a x + b y, for contiguous matrices.
func combine(a float32, x matrix, b float32, y matrix) matrix {
	c := kernel.NewMatrix(x.Rows, x.Cols)
	kernel.Combine(c.Data, x.Data, y.Data, a, b)
	return c
}

func scaled(a float32, x matrix) matrix { return combine(a, x, 0, x) }

// normBound returns a bound on the largest singular value of a square matrix:
// the fourth root of the sum of the singular values' fourth powers.
func normBound(m matrix) float64 {
	return math.Pow(kernel.SumOfSquares(times(m, m.Transpose()).Data), 0.25)
}

// exponential returns exp(d), by a Taylor series with scaling and squaring.
func exponential(d matrix) matrix {
	squarings := int(min(30, max(0, math.Ceil(math.Log2(4*normBound(d))))))
	d = scaled(float32(math.Ldexp(1, -squarings)), d)
	e := scaled(1./4, d)
	for k := float32(3); k >= 1; k-- {
		addDiagonal(e, 1)
		e = times(scaled(1/k, d), e)
	}
	addDiagonal(e, 1)
	for range squarings {
		e = times(e, e)
	}
	return e
}

// towardOrthogonal takes one Newton-Schulz step, (3 - m mᵀ) m / 2, and returns
// the mean square distance of m's singular values' squares from 1.
func towardOrthogonal(m matrix) (matrix, float64) {
	gram := times(m, m.Transpose())
	addDiagonal(gram, -1)
	return combine(1, m, -0.5, times(gram, m)), kernel.SumOfSquares(gram.Data) / float64(m.Rows)
}

// orthogonalize returns (m mᵀ)^(-1/2) m, the orthogonal matrix nearest to m.
func orthogonalize(m matrix) matrix {
	m = scaled(float32(1/kernel.Norm(m.Data)), m)
	m = scaled(float32(1/normBound(m)), m)
	// Each step multiplies a small singular value by 1.5.
	for step, distance := 0, 1.0; step < 100 && distance > 1e-10; step++ {
		m, distance = towardOrthogonal(m)
	}
	return m
}

func randomRotation(n int, rng *rand.Rand) matrix {
	m := kernel.NewMatrix(n, n)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64())
	}
	return orthogonalize(m)
}

func toDense(m matrix) *mat.Dense {
	d := mat.NewDense(m.Rows, m.Cols, nil)
	d.Apply(func(i, j int, _ float64) float64 { return float64(m.Row(i)[j]) }, d)
	return d
}

func fromDense(d mat.Matrix) matrix {
	m := kernel.NewMatrix(d.Dims())
	for i := range m.Data {
		m.Data[i] = float32(d.At(i/m.Cols, i%m.Cols))
	}
	return m
}
