package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"gonum.org/v1/gonum/floats"
)

// The annealing schedule, tuned on photographs at 63 and 256 components.
const (
	// annealSteps is the length of the schedule at the default tolerance. Slower
	// cooling finds lower minima, so a tenth of the tolerance doubles it.
	annealSteps = 400
	// A batch has batchPerComponent samples for each component, and at least
	// leastBatch. Smaller batches are noisier, and spend more on the steps.
	batchPerComponent, leastBatch = 8, 512
	// An objective adapts to adaptPerComponent samples for each component. Fewer
	// are faster, and leave more noise in its parameters.
	adaptPerComponent = 128
	// A step turns each pair of n filters by up to hotPair/n, and each filter by
	// at most hotFilter, in radians. Much more melts what has been found.
	hotPair, hotFilter = 4.5, 0.5
	// coolShare is the last part of the schedule, over which steps shrink to zero.
	coolShare = 0.6
	// The objective that is reported is a mean over about objectiveMemory batches.
	objectiveMemory = 20
	// The shares that running means keep at each step.
	keepGradient, keepSquare, keepExcess = 0.5, 0.95, 0.9
)

// anneal turns orthogonal filters by noisy steps that shrink: Adam on the
// rotation group, with a new small batch each time. From a random start the
// objective is a plateau. Exact steps cross it slowly, and steps on one small
// sample settle in that sample's accidents; noisy ones do neither. usual is
// their number at the default tolerance.
//
// The phase's matrices are V and the running means of the gradient and of its
// square. Its values are the running means of each component's excess, whose
// sign says whether its contrast is to be minimized.
func (r *run) anneal(name string, usual int, o *objective, start func() matrix) (matrix, error) {
	n := o.components()
	p, err := r.begin(name, func(p *phase) {
		p.matrices = []matrix{start(), kernel.NewMatrix(n, n), kernel.NewMatrix(n, n)}
		p.Values, p.Converged = make([]float64, n), true
	}, func(p *phase) bool {
		return p.square(n) && (p.Done || len(p.matrices) == 3 && len(p.Values) == n && p.Step < r.Steps)
	})
	if err != nil {
		return matrix{}, err
	}
	steps := min(r.Steps, r.scheduleSteps(usual))
	batch := o.first(max(leastBatch, batchPerComponent*n))
	step := kernel.NewMatrix(n, n)
	for !p.Done {
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
		v, mean, square := p.matrices[0], p.matrices[1], p.matrices[2]
		if o.adapt != nil && p.Step%refreshSteps == 0 {
			o.adapt(v, o.first(adaptPerComponent*n))
		}
		for i := range batch {
			batch[i] = (p.Step*len(batch) + i) % len(o.byComponent)
		}
		m := o.evaluate(v, batch, false)
		relative := linalg.Mul(m.gradient, v.Transpose())
		for i := 0; i < n && o.separate(); i++ {
			p.Values[i] = keepExcess*p.Values[i] + m.slopes[i] - float64(relative.Row(i)[i])
			if p.Values[i] < 0 {
				kernel.Scale(relative.Row(i), relative.Row(i), -1)
			}
		}
		gradient := linalg.Combine(1, relative, -1, relative.Transpose())
		kernel.Combine(mean.Data, mean.Data, gradient.Data, keepGradient, 1-keepGradient)
		kernel.Adam(step.Data, square.Data, gradient.Data, mean.Data,
			min(keepSquare, float32(p.Step)/float32(p.Step+1)), 1e-5)
		rate := min(hotPair/float64(n), hotFilter/math.Sqrt(float64(n))) * min(1, (1-p.Share)/coolShare)
		v = turnBy(v, step, float32(rate))

		p.Step++
		p.Objective += (floats.Sum(m.values)/float64(n) - p.Objective) / float64(min(p.Step, objectiveMemory))
		p.Share, p.Done = float64(p.Step)/float64(steps), p.Step >= steps
		if p.Done {
			p.matrices = []matrix{linalg.Orthogonalize(v)}
		} else {
			p.matrices[0] = v
		}
	}
	return p.matrices[0], nil
}

// turnBy returns (1 - rate step) v, made nearly orthogonal again. One Newton-Schulz
// step does that, unless many pairs turn the same way, as in the chroma of JPEG
// photographs: then it would overshoot further each time.
func turnBy(v, step matrix, rate float32) matrix {
	v = linalg.Combine(1, v, -rate, linalg.Mul(step, v))
	if next, distance := linalg.NewtonSchulz(v); distance < 1 {
		return next
	}
	return linalg.Orthogonalize(v)
}
