package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// ControlGain returns a copy of the rows of x, each divided by its contrast as under
// [Options.GainControl]. Plain samples are scaled about their mean, and one factor
// for all rows keeps the mean squared distance from it as it was.
func ControlGain(x prior.Matrix, layout prior.Layout) prior.Matrix {
	controlled := kernel.NewMatrix(x.Rows, x.Cols)
	if x.Rows == 0 {
		return controlled
	}
	s := new(run).centre(x, layout).gainControlled()
	var before, after float64
	for i, norm := range s.norms(s.Rows) {
		before, after = before+math.Pow(norm/float64(s.gains[i]), 2), after+norm*norm
	}
	scale := float32(math.Sqrt(before / max(after, 1/maxValue)))
	for i, row := range s.order {
		s.load(linalg.RowRange(controlled, row, row+1), i, scale)
		kernel.Axpy(controlled.Row(row), s.mean, 1)
	}
	return controlled
}
