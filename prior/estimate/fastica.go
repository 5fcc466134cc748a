package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
)

// fixedPoint returns FastICA's update of the rows of v, E[g(y) zᵀ] - E[g'(y)] v,
// and the sum of their contrasts. v is a rotation, or a single row.
func fixedPoint(o *objective, v matrix) (matrix, float64) {
	var m moments
	if v.Rows == v.Cols { // then z = Vᵀ y
		m = o.evaluate(v, o.first(o.samples), false)
		m.gradient = linalg.Mul(m.gradient, v)
	} else {
		m = o.sum(o.first(o.samples), 1, v.Cols, false, func(sum *moments, t term, s *objectiveScratch) {
			o.respond(v, t.matrix, s)
			o.addSeparate(sum, s, float64(t.weight))
			for j := range v.Cols {
				sum.gradient.Data[j] += t.weight * kernel.Dot(s.score.Data, t.Row(j))
			}
		})
	}
	for i, slope := range m.slopes {
		kernel.Axpy(m.gradient.Row(i), v.Row(i), -float32(slope))
	}
	return m.gradient, floats.Sum(m.values)
}

// turned returns 1 - |cos| of the largest angle between rows of a and b.
func turned(a, b matrix) (most float64) {
	for i := range a.Rows {
		most = max(most, 1-math.Abs(float64(kernel.Dot(a.Row(i), b.Row(i)))))
	}
	return most
}

// turnTolerance, times the tolerance, is what turned must fall to.
const turnTolerance = 10

// beginFastICA returns a phase whose only matrix is V.
func (r *run) beginFastICA(o *objective, start func() matrix) (*phase, error) {
	return r.begin(string(r.Kind),
		func(p *phase) { p.matrices, p.Converged = []matrix{start()}, true },
		func(p *phase) bool { return p.square(o.components()) })
}

// symmetricFastICA updates all rows at once, and then orthogonalizes them.
func (r *run) symmetricFastICA(o *objective, start func() matrix) (matrix, error) {
	p, err := r.beginFastICA(o, start)
	if err != nil {
		return matrix{}, err
	}
	for !p.Done {
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
		v, sum := fixedPoint(o, p.matrices[0])
		if kernel.SumOfSquares(v.Data) > 0 {
			v = linalg.Orthogonalize(v)
		} else {
			v = p.matrices[0]
		}
		p.Step++
		p.Objective, p.Share = sum/float64(v.Rows), float64(p.Step)/float64(r.Steps)
		p.Converged = turned(v, p.matrices[0]) <= turnTolerance*r.Tolerance
		p.matrices[0], p.Done = v, p.Converged || p.Step >= r.Steps
	}
	return p.matrices[0], nil
}

// deflationFastICA finds one row after another, each orthogonal to those
// before. The phase's values are the contrasts of the finished rows, and a step
// is the whole search for one row.
func (r *run) deflationFastICA(o *objective, start func() matrix) (matrix, error) {
	p, err := r.beginFastICA(o, start)
	if err != nil {
		return matrix{}, err
	}
	v := p.matrices[0]
	for k := len(p.Values); k < v.Rows; k++ {
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
		row, value, converged := deflate(linalg.RowRange(v, k, k+1).Clone(), linalg.RowRange(v, 0, k)), 0.0, false
		for step := 0; step < r.Steps && !converged; step++ {
			p.Iterations = max(p.Iterations, step+1)
			if err := r.ctx.Err(); err != nil {
				return matrix{}, err
			}
			var next matrix
			next, value = fixedPoint(o, row)
			if next = deflate(next, linalg.RowRange(v, 0, k)); !dataset.Finite(next.Data) {
				next = row
			}
			row, converged = next, turned(next, row) <= turnTolerance*r.Tolerance
		}
		copy(v.Row(k), row.Data)
		p.Values, p.Converged = append(p.Values, value), p.Converged && converged
		p.Step, p.Share, p.Objective = k+1, float64(k+1)/float64(v.Rows), floats.Sum(p.Values)/float64(k+1)
	}
	p.Done = true
	return v, nil
}

// deflate makes row a unit vector orthogonal to the rows found. The second round
// removes what rounding leaves of them.
func deflate(row, found matrix) matrix {
	for range 2 {
		for j := range found.Rows {
			kernel.Axpy(row.Data, found.Row(j), -kernel.Dot(row.Data, found.Row(j)))
		}
		row = linalg.Scaled(float32(1/kernel.Norm(row.Data)), row)
	}
	return row
}
