package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"gonum.org/v1/gonum/floats"
)

// An annealing is a schedule of noisy steps for n filters.
type annealing struct {
	// steps is its length at the usual tolerance. Slower cooling finds lower minima, so
	// a tenth of the tolerance doubles it.
	steps int
	// A batch grows geometrically, from the first number of samples for each component to
	// the second. Smaller batches are noisier, and spend more on the steps.
	batch      [2]float64
	leastBatch float64 // in samples
	// momentum, which is the share of the mean gradient that is kept, goes likewise, in a line.
	momentum [2]float64
	// A step turns each filter by up to hotFilter radians, and each pair by at most hotPair/n.
	hotFilter, hotPair float64
	// order, unless zero, sets a thermostat. The step then starts at coldFilter, and until
	// cooling follows the cosine between the filters and their running mean, to hold it
	// at this. Much lower melts what has been found, and higher is slow to find it.
	order float64
	// cool is the last share of the schedule, over which steps shrink to zero.
	cool float64
}

var (
	// hotAnnealing finds independent components from a random start. It is tuned on
	// photographs, video and complex cells, from 63 to 544 components.
	hotAnnealing = annealing{
		steps: 300, batch: [2]float64{2.5, 14}, momentum: [2]float64{0.5, 0.8},
		leastBatch: 1024, hotFilter: 0.7, hotPair: math.Inf(1), order: 0.81, cool: 0.4,
	}
	// mildAnnealing does not melt the order that its start has. The looser components
	// that it finds are also the better start for pooling.
	mildAnnealing = annealing{
		steps: 400, batch: [2]float64{8, 8}, momentum: [2]float64{0.5, 0.5},
		leastBatch: 512, hotFilter: 0.5, hotPair: 4.5, cool: 0.6,
	}
)

func (a annealing) withSteps(steps int) annealing {
	a.steps = steps
	return a
}

// chunks returns the size of the batch once a share of the schedule is done.
func (a annealing) chunks(share float64, n int) int {
	size := float64(n) * a.batch[0] * math.Pow(a.batch[1]/a.batch[0], share)
	return int(max(a.leastBatch, size)/chunkSamples + 0.5)
}

const (
	// The thermostat changes the logarithm of the step by thermostatGain times its error.
	coldFilter, thermostatGain = 0.25, 0.15
	// An objective adapts to adaptPerComponent samples for each component. Fewer
	// are faster, and leave more noise in its parameters.
	adaptPerComponent = 128
	// The objective that is reported is a mean over about objectiveMemory batches.
	objectiveMemory = 20
	// The shares that running means keep at each step.
	keepSquare, keepExcess, keepFilters = 0.95, 0.99, 0.9
)

// anneal turns orthogonal filters by noisy steps that shrink: Adam on the
// rotation group, with a new small batch each time. From a random start the
// objective is a plateau. Exact steps cross it slowly, and steps on one small
// sample settle in that sample's accidents; noisy ones do neither.
//
// The phase's matrices are V and the running means of the gradient, of its square
// and of V. Its values are the running means of each component's excess, whose
// sign says whether its contrast is to be minimized, and then the thermostat's step.
func (r *run) anneal(name string, a annealing, o *objective, start func() matrix) (matrix, error) {
	n := o.components()
	p, err := r.begin(name, func(p *phase) {
		p.matrices = []matrix{start(), kernel.NewMatrix(n, n), kernel.NewMatrix(n, n)}
		p.matrices = append(p.matrices, p.matrices[0].Clone())
		p.Values, p.Converged = append(make([]float64, n), coldFilter), true
	}, func(p *phase) bool {
		return p.square(n) && (p.Done || len(p.matrices) == 4 && len(p.Values) == n+1 && p.Step < r.Steps)
	})
	if err != nil {
		return matrix{}, err
	}
	steps, drawn := min(r.Steps, r.scheduleSteps(a.steps)), 0
	for k := range p.Step {
		drawn += a.chunks(float64(k)/float64(steps), n)
	}
	step := kernel.NewMatrix(n, n)
	for !p.Done {
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
		v, mean, square := p.matrices[0], p.matrices[1], p.matrices[2]
		if o.adapt != nil && p.Step%refreshSteps == 0 {
			o.adapt(v, o.first(adaptPerComponent*n))
		}
		share := float64(p.Step) / float64(steps)
		m := o.evaluate(v, o.draw(drawn, a.chunks(share, n)), false)
		drawn += a.chunks(share, n)
		relative := m.gradient
		for i := 0; i < n && o.separate(); i++ {
			p.Values[i] = keepExcess*p.Values[i] + m.slopes[i] - float64(relative.Row(i)[i])
			if p.Values[i] < 0 {
				kernel.Scale(relative.Row(i), relative.Row(i), -1)
			}
		}
		gradient := linalg.Combine(1, relative, -1, relative.Transpose())
		keep := float32(a.momentum[0] + share*(a.momentum[1]-a.momentum[0]))
		kernel.Combine(mean.Data, mean.Data, gradient.Data, keep, 1-keep)
		kernel.Adam(step.Data, square.Data, gradient.Data, mean.Data,
			min(keepSquare, float32(p.Step)/float32(p.Step+1)), 1e-5)
		hot := a.hotFilter
		if a.order > 0 {
			recent := p.matrices[3].Data
			if 1-share > a.cool {
				order := float64(kernel.Dot(v.Data, recent)) / float64(n)
				p.Values[n] = min(hot, p.Values[n]*math.Exp(thermostatGain*(order-a.order)))
			}
			kernel.Combine(recent, recent, v.Data, keepFilters, 1-keepFilters)
			hot = p.Values[n]
		}
		rate := min(a.hotPair/float64(n), hot/math.Sqrt(float64(n))) * min(1, (1-share)/a.cool)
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

// turnBy returns (1 - rate step) v, made nearly orthogonal again.
func turnBy(v, step matrix, rate float32) matrix {
	turn := linalg.Scaled(-rate, step)
	clipPlanes(turn)
	v = linalg.Combine(1, v, 1, linalg.Mul(turn, v))
	if next, distance := linalg.NewtonSchulz(v); distance < 1 {
		return next
	}
	return linalg.Orthogonalize(v)
}

// clipPlanes finds by power iteration the planes that an antisymmetric d turns furthest,
// and cuts their turns to 1. Where many pairs turn the same way, as in the chroma of JPEG
// photographs, a few planes would otherwise overshoot by far.
func clipPlanes(d matrix) {
	const planes, iterations = 8, 6
	u, w := make([]float32, d.Rows), make([]float32, d.Rows)
	for k := range planes {
		copy(w, d.Row(k%d.Rows))
		for range iterations {
			linalg.ToUnitNorm(u, w)
			for i := range w {
				w[i] = kernel.Dot(d.Row(i), u)
			}
		}
		excess := float32(1 - 1/kernel.Norm(w))
		if !(excess > 0) {
			return
		}
		for i := range w {
			kernel.Axpy(d.Row(i), u, -excess*w[i])
			kernel.Axpy(d.Row(i), w, excess*u[i])
		}
	}
}
