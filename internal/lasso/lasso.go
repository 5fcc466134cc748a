// Package lasso finds the responses s of a generative model to an input u: those
// that minimize
//
//	|u - A s|²/2 + λ Σ|s|
//
// where the columns of A are features, optionally with no s below zero. This is
// the most probable s under Gaussian noise and a Laplace or exponential prior.
//
// Predictive coding climbs the same posterior: the units send down their
// prediction A s, only the error e = u - A s travels up, and each unit moves by
// its share Aᵀe of it, less the pull of the prior. That iteration and this package
// end at the same point. Here only the unit with the most to gain moves at each
// step, straight to its best value (greedy coordinate descent), and Aᵀe is kept up
// to date through AᵀA. A step so costs one row of AᵀA, and silent units cost no steps.
package lasso

import (
	"cmp"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

const (
	// DefaultTolerance leaves the objective right to about six digits.
	DefaultTolerance = 1e-3
	// leastPenalty, times the strongest drive, takes the place of a smaller penalty
	// in the test of convergence, which would otherwise ask for more than float32 has.
	leastPenalty = 0.01
	// defaultSweeps bounds the steps for each feature. Only nearly dependent
	// features need so many, and then the objective hardly moves.
	defaultSweeps = 200
	// blockRows is the number of samples whose drives are computed together.
	blockRows = 96
	// lanes divides the length of the rows that the kernel works on.
	lanes = 16
)

// A Basis is a set of features, prepared for inference. Any number of solvers may
// use it at once.
type Basis struct {
	columns     kernel.Matrix // A, padded with zero columns
	inhibition  kernel.Matrix // -AᵀA, each row divided by its diagonal element, which is then cleared
	inverse     []float32     // 1/|a|², or 0 for a feature that is zero
	nonNegative bool
}

// NewBasis prepares the columns of a, of which there are from 1 to
// [kernel.MaxCoordinates]. They may have any length, but inference is fastest
// when the lengths are alike.
func NewBasis(a kernel.Matrix, nonNegative bool) *Basis {
	b := &Basis{nonNegative: nonNegative}
	b.Set(a)
	return b
}

// Set replaces the features by the columns of a.
func (b *Basis) Set(a kernel.Matrix) {
	width := (a.Cols + lanes - 1) / lanes * lanes
	b.columns.Resize(a.Rows, width)
	clear(b.columns.Data)
	kernel.Copy(b.columns, a)
	b.inhibition.Resize(width, width)
	b.inverse = make([]float32, a.Cols)
	parallel.For((width+blockRows-1)/blockRows, func(_, job int) {
		top, bottom := job*blockRows, min(width, (job+1)*blockRows)
		kernel.MulTA(b.inhibition.Slice(top, bottom, 0, width), b.columns.Slice(0, a.Rows, top, bottom), b.columns)
		for k := top; k < min(bottom, a.Cols); k++ {
			row := b.inhibition.Row(k)
			if row[k] > 1e-36 {
				b.inverse[k] = 1 / row[k]
			}
			kernel.Scale(row, row, -b.inverse[k])
			row[k] = 0
		}
	})
}

// Responses returns s for each row of u, on all processors.
func (b *Basis) Responses(u kernel.Matrix, penalty float32) kernel.Matrix {
	s, jobs := kernel.NewMatrix(u.Rows, len(b.inverse)), (u.Rows+blockRows-1)/blockRows
	solvers := make([]Solver, parallel.Workers(jobs))
	parallel.For(jobs, func(worker, job int) {
		top, bottom := job*blockRows, min(u.Rows, (job+1)*blockRows)
		solvers[worker].Solve(s.Slice(top, bottom, 0, s.Cols), u.Slice(top, bottom, 0, u.Cols), b, penalty)
	})
	return s
}

// A Solver holds the settings and scratch memory of one worker. The zero value is
// ready for use, and allocates only on its first call.
type Solver struct {
	// Tolerance, times the penalty, is the slope of the objective along any one
	// response at which a sample is done. The default is DefaultTolerance.
	Tolerance float32
	// Steps limits the responses that are changed, one after another, in a sample.
	Steps int

	drives, scaled kernel.Matrix
}

// Solve sets each row of s to the responses to that row of u. There is one
// penalty λ for all rows, or one for each. A row's result does not depend on the others.
func (w *Solver) Solve(s, u kernel.Matrix, b *Basis, penalties ...float32) {
	w.drives.Resize(blockRows, b.columns.Cols)
	w.scaled.Resize(1, b.columns.Cols)
	for top := 0; top < u.Rows; top += blockRows {
		drives := w.drives.Slice(0, min(blockRows, u.Rows-top), 0, w.drives.Cols)
		kernel.Mul(drives, u.Slice(top, top+drives.Rows, 0, u.Cols), b.columns)
		for i := range drives.Rows {
			clear(w.scaled.Data)
			w.descend(w.scaled.Data, drives.Row(i), b, penalties[min(top+i, len(penalties)-1)])
			kernel.Product(s.Row(top+i), w.scaled.Data, b.inverse)
		}
	}
}

// descend solves for one sample. t[k] is |a[k]|² s[k], and drive[k] is the product
// of a[k] with the error that all the other units leave.
func (w *Solver) descend(t, drive []float32, b *Basis, penalty float32) {
	low := deadZone(penalty, b.nonNegative)
	var k int
	var change, enough float32
	for step := range cmp.Or(w.Steps, defaultSweeps*len(t)) {
		k = kernel.Steepest(drive, b.inhibition.Row(k), t, change, low, penalty)
		best := drive[k] - min(max(drive[k], low), penalty)
		if step == 0 {
			enough = cmp.Or(w.Tolerance, DefaultTolerance) * max(penalty, leastPenalty*abs(drive[k]))
		}
		if change = best - t[k]; !(abs(change) > enough) {
			return
		}
		t[k] = best
	}
}

// deadZone returns the lowest drive that leaves a unit silent.
func deadZone(penalty float32, nonNegative bool) float32 {
	if nonNegative {
		return -math.MaxFloat32
	}
	return -penalty
}

func abs(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }
