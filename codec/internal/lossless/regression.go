package lossless

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
)

// A regression predicts each sample of the front from its neighbours, by weighted least squares on the samples
// coded near it. Each row of the front has its own moments, which fade, and seep into the rows beside it.
type regression struct {
	// terms has, for each step of a period, a row for each neighbour, and then the sample itself. All are
	// relative to their plane's level.
	terms []float32
	n     int
	// moments are the lower triangle of the terms' products, column by column. Each has a row of
	// momentStride values, from 16 before the front's first.
	moments, spare []float32
	weights        []float32
	fading
}

// A fading gives the shares of its own moments, of those above and of those below that a row keeps after a period.
type fading struct{ own, above, below, ridge float32 }

const (
	// The weights are found again after each period of steps.
	period       = 4
	maxTerms     = 32
	momentStride = front + 16

	// leastMoment keeps the moments of flat areas normal numbers, and diagonalGain the rounding of the others
	// from making them indefinite.
	leastMoment  float32 = 0x1p-40
	diagonalGain float32 = 1 + 0x1p-14
)

func newRegression(n int, f fading) *regression {
	// The solver reads up to three moments past the last.
	size := ((n+1)*(n+2)/2+3)*momentStride + 32
	return &regression{
		terms: make([]float32, period*maxTerms*front), n: n, fading: f,
		moments: make([]float32, size), spare: make([]float32, size), weights: make([]float32, n*front),
	}
}

// row returns the terms of a step from row k on.
func (r *regression) row(step, k int) []float32 { return r.terms[(step%period*maxTerms+k)*front:] }

// refit adds the last period's samples, each with a weight, and solves.
func (r *regression) refit(weights []float32) {
	accumulate(r.spare, r.moments, r.terms, weights, r.n+1, r.own, r.above, r.below)
	r.moments, r.spare = r.spare, r.moments
	solve(r.weights, r.moments, r.n, r.ridge)
}

func accumulateGo(dst, src, x, weights []float32, size int, own, above, below float32) {
	at := 16
	for j := range size {
		for k := j; k < size; k, at = k+1, at+momentStride {
			for i := range front {
				sum := fma(src[at+i+1], below, fma(src[at+i-1], above, fma(src[at+i], own, leastMoment)))
				for s := range period {
					terms := x[s*maxTerms*front+i:]
					sum = fma(terms[k*front], terms[j*front]*weights[s*front+i], sum)
				}
				dst[at+i] = sum
			}
		}
	}
}

// solveGo solves the normal equations by Cholesky's method. The last row of the factor is that of the target.
func solveGo(weights, moments []float32, n int, ridge float32) {
	var factor [maxTerms][maxTerms]float32 // by column and row
	var inverses [maxTerms]float32
	for i := range front {
		at := 16 + i
		for j := range n {
			for row := j; row <= n; row, at = row+1, at+momentStride {
				var sum float32
				for k := range j {
					sum = fma(factor[k][j], factor[k][row], sum)
				}
				if row == j {
					inverses[j] = 1 / sqrt(exact.Clamp(fma(moments[at], diagonalGain, ridge)-sum,
						ridge, float32(math.Inf(1))))
				}
				factor[j][row] = (moments[at] - sum) * inverses[j]
			}
		}
		for j := n - 1; j >= 0; j-- {
			sum := factor[j][n]
			for row := n - 1; row > j; row-- {
				sum = fma(-factor[j][row], weights[row*front+i], sum)
			}
			weights[j*front+i] = exact.Clamp(sum*inverses[j], -maxWeight, maxWeight)
		}
	}
}
