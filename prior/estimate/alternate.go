package estimate

import (
	"errors"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
)

// Dictionary learning and NMF both explain samples X as Sᵀ F, with a row of
// responses in S and a row of F for each feature, and improve S and F in turn.

const (
	// panelValues is the number of columns in which products are computed.
	panelValues = 16
	// relaxRows is how many rows of a factor share one product: more run at a higher
	// speed, but leave more of the work to vector functions.
	relaxRows = 6
)

func wholePanels(n int) int { return (n + panelValues - 1) / panelValues * panelValues }

// A relaxation is block coordinate descent on tr(Wᵀ G W)/2 - tr(Cᵀ W), which is
// the squared error as a function of one factor W, if G is the Gram matrix of the
// other factor and C its product with the data.
type relaxation struct {
	// A row's best value is its row of C times gain, plus the other rows weighted by
	// far and, for those just before it, by near.
	gain      []float32
	far, near matrix
}

func (x *relaxation) set(gram matrix) {
	x.gain = make([]float32, gram.Rows)
	x.far.Resize(gram.Rows, gram.Rows)
	x.near.Resize(gram.Rows, relaxRows)
	for k := range gram.Rows {
		weights, before := x.far.Row(k), k/relaxRows*relaxRows
		var keep float32 = 1 // a row that has no effect stays as it is
		if gram.Row(k)[k] > 1e-20 {
			x.gain[k], keep = 1/gram.Row(k)[k], 0
		}
		kernel.Scale(weights, gram.Row(k), -x.gain[k])
		copy(x.near.Row(k), weights[before:k])
		clear(weights[before:k])
		weights[k] = keep
	}
}

// A projection sets dst to the nearest row to v that is allowed. It may change v.
type projection func(dst, v []float32)

// sweep moves each row of w in turn to its best allowed value, so many times over.
// It overwrites c and scratch.
func (x *relaxation) sweep(w, c matrix, sweeps int, project projection, scratch *matrix) {
	for k, gain := range x.gain {
		kernel.Scale(c.Row(k), c.Row(k), gain)
	}
	for range sweeps {
		for top := 0; top < w.Rows; top += relaxRows {
			bottom := min(w.Rows, top+relaxRows)
			scratch.Resize(bottom-top, w.Cols)
			kernel.MulPlus(*scratch, linalg.RowRange(c, top, bottom), linalg.RowRange(x.far, top, bottom), w)
			for k := top; k < bottom; k++ {
				best := scratch.Row(k - top)
				for j, weight := range x.near.Row(k)[:k-top] {
					kernel.Axpy(best, w.Row(top+j), weight)
				}
				project(w.Row(k), best)
			}
		}
	}
}

// An orderedSum adds the matrices of numbered jobs in the order of their numbers.
type orderedSum struct {
	total matrix
	parts []matrix
}

// of returns the sum of what each job adds to a zero matrix. Calls with the same
// worker, which is below parallel.Workers(jobs), do not overlap.
func (s *orderedSum) of(jobs, height, width int, add func(worker, job int, part matrix)) matrix {
	workers := parallel.Workers(jobs)
	s.parts = append(s.parts, make([]matrix, max(0, workers-len(s.parts)))...)
	s.total.Resize(height, width)
	clear(s.total.Data)
	for first := 0; first < jobs; first += workers {
		parts := s.parts[:min(workers, jobs-first)]
		parallel.For(len(parts), func(_, i int) {
			parts[i].Resize(height, width)
			clear(parts[i].Data)
			add(i, first+i, parts[i])
		})
		for _, part := range parts {
			kernel.Axpy(s.total.Data, part.Data, 1)
		}
	}
	return s.total
}

// extrapolate sets ahead to x + momentum (x - last), where x is its present value,
// and last to x.
func extrapolate(ahead, last matrix, momentum float32) {
	for k := range ahead.Rows {
		a, l := ahead.Row(k), last.Row(k)
		kernel.Rotate(a, l, 0, 1) // a, l = -l, a
		kernel.Combine(a, l, a, 1+momentum, momentum)
	}
}

var penaltySetting = &Setting{
	Name: "penalty", Usage: "weight `L` of the responses' magnitudes", Default: "by kind", most: maxValue,
}

// checkFactorMemory reports whether there is memory for the features, for each
// worker's sums, and, if held is not zero, for so many samples with their responses.
func checkFactorMemory(units, inputs, held int) error {
	sums := units * (units + inputs) * (8 + parallel.Workers(math.MaxInt))
	return checkMemory(sums+held*(3*units+inputs), "components or samples")
}

// unitSamples are samples in random order, and a power of two near their typical
// value. Generative models are learned in that unit, so that float32 holds their
// products.
type unitSamples struct {
	matrix
	order   []int
	unit    float64
	penalty float32 // in that unit
}

func (r *run) nearUnit(x matrix) (unitSamples, error) {
	var sum float64
	for i := range x.Rows {
		sum += linalg.SquaredNorm(x.Row(i))
	}
	typical := math.Sqrt(sum / float64(x.Rows*x.Cols))
	switch {
	case !(typical > 0):
		return unitSamples{}, errors.New("the samples are all zero: there is nothing to learn from them")
	case typical < 1e-25 || typical > 1e25:
		return unitSamples{}, errors.New("the values are too large or too small for float32 arithmetic: rescale them")
	}
	unit := math.Exp2(math.Round(math.Log2(typical)))
	return unitSamples{x, r.random("order").Perm(x.Rows), unit, float32(min(r.Penalty/unit, 1e15))}, nil
}

// read sets dst to the samples from first on, in their unit. The first follows the last.
func (u unitSamples) read(dst matrix, first int) {
	for i := range dst.Rows {
		kernel.Scale(dst.Row(i), u.Row(u.order[(first+i)%u.Rows]), float32(1/u.unit))
	}
}
