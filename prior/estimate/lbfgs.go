package estimate

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"gonum.org/v1/gonum/floats"
)

const (
	// memory is the number of past steps that shape the next.
	memory = 10
	// maxTurn limits the angle, in radians, by which a step turns a typical filter.
	maxTurn = 0.5
	// refreshSteps is how long a preconditioner is used. Making one costs half a step.
	refreshSteps = 8
	// leastCurvature floors the preconditioner, relative to the terms whose
	// difference it is. Lower takes longer steps along flat directions, and more
	// of them fail.
	leastCurvature = 0.02
	// samplesPerComponent sets the size of the first sample. On fewer, the descent
	// undoes what annealing found.
	samplesPerComponent = 500
	// maxHalvings bounds the search for a step that lowers the objective.
	maxHalvings = 6
	// A step that promises less than leastPromise times the tolerance is not tried. That ends
	// the descent at once where it converges quadratically, as on truly independent sources.
	leastPromise = 0.02
)

// A descent minimizes an objective over V by preconditioned L-BFGS, in steps
// V ← exp(D) V. D is antisymmetric, which keeps V orthogonal, unless the objective
// is free; then it includes -log det V and is a likelihood.
//
// The method is Picard's (Ablin, Cardoso and Gramfort, 2018). The
// preconditioner, however, does not assume that the responses are independent,
// which those of images are not: it is the Hessian's true diagonal.
//
// The phase's matrices are V, the preconditioner, and for each past step D and
// the change of the gradient. Its values are log det V and the signs, with which
// each component's contrast is minimized or maximized.
type descent struct {
	*phase
	objective *objective
}

// A point is V with the objective there.
type point struct {
	v        matrix
	logDet   float64
	moments  moments
	value    float64
	gradient matrix // with respect to D
}

// minimize anneals the matrix that start returns, and then descends from there.
func (r *run) minimize(name string, a annealing, o *objective, tolerance float64, start func() matrix) (matrix, error) {
	v, err := r.anneal(name+", annealing", a, o, start)
	if err != nil {
		return matrix{}, err
	}
	return r.descend(name, o, tolerance, v)
}

// descend returns the minimum that a descent from v reaches.
func (r *run) descend(name string, o *objective, tolerance float64, v matrix) (_ matrix, err error) {
	plan := schedule{first: samplesPerComponent * v.Rows, all: o.samples, tolerance: tolerance}
	d := descent{objective: o}
	d.phase, err = r.begin(name, func(p *phase) {
		p.Samples, p.matrices = plan.start(), []matrix{v, linalg.Identity(v.Rows)}
		p.Values = append([]float64{0}, slices.Repeat([]float64{1}, v.Rows)...)
	}, func(p *phase) bool {
		return p.square(v.Rows) && (p.Done || len(p.matrices)%2 == 0 && len(p.Values) == 1+v.Rows && plan.holds(p))
	})
	if err != nil {
		return matrix{}, err
	}
	var at point
	for fresh := true; !d.Done; {
		if err := r.pause(d.phase); err != nil {
			return matrix{}, err
		}
		adapt := o.adapt != nil && (len(d.Trail) == 0 || d.Step%trailSteps == 0)
		if adapt {
			o.adapt(d.matrices[0], o.first(d.Samples))
		}
		if fresh || adapt {
			at = d.evaluate(d.matrices[0], d.Values[0], len(d.Trail) == 0)
		}
		if adapt { // only what the steps gain counts as a fall
			floats.AddConst(at.value/float64(v.Rows)-d.Objective, d.Trail)
		}
		fall := 0.0
		if next, moved := d.step(at, leastPromise*plan.toleranceAt(d.phase)); moved {
			at, d.matrices[0], d.Values[0] = next, next.v, next.logDet
			fall = d.fall(at.value / float64(at.v.Rows))
		} else {
			d.Objective = at.value / float64(at.v.Rows)
			if len(d.matrices) > 2 {
				d.matrices, fall = d.matrices[:2], math.Inf(1)
			}
		}
		fresh = plan.advance(d.phase, fall, r.Steps)
	}
	d.matrices = d.matrices[:1]
	return d.matrices[0], nil
}

func (d *descent) signs() []float64 { return d.Values[1:] }

// evaluate returns the point v, and on refresh makes a preconditioner for it.
func (d *descent) evaluate(v matrix, logDet float64, refresh bool) point {
	p := point{v: v, logDet: logDet, moments: d.objective.evaluate(v, d.objective.first(d.Samples), refresh)}
	if refresh && len(d.Trail) == 0 {
		d.refresh(p)
	}
	d.weigh(&p)
	return p
}

// weigh works out a point's value and gradient under the present signs.
func (d *descent) weigh(p *point) {
	p.value, p.gradient = -p.logDet, p.moments.gradient.Clone()
	for i, sign := range d.signs() {
		p.value += sign * p.moments.values[i]
		kernel.Scale(p.gradient.Row(i), p.gradient.Row(i), float32(sign))
	}
	if d.objective.free {
		linalg.AddDiagonal(p.gradient, -1)
	} else {
		p.gradient = linalg.Combine(0.5, p.gradient, -0.5, p.gradient.Transpose())
	}
}

// refresh sets the signs and the preconditioner from a point's moments.
func (d *descent) refresh(p point) {
	n, signs := p.v.Rows, d.signs()
	for i := range n {
		// Zero for a Gaussian; for log cosh, positive for a sparse component.
		excess := p.moments.slopes[i] - float64(p.moments.gradient.Row(i)[i])
		if !d.objective.free && d.objective.separate() && excess*signs[i] < 0 {
			signs[i] = -signs[i]
			d.matrices, d.Trail = d.matrices[:2], nil
		}
	}
	if d.objective.free {
		d.matrices[1] = p.moments.cross
		return
	}
	// The second derivative of a rotation in the plane (i, j), halved because D
	// holds each angle twice.
	h := kernel.NewMatrix(n, n)
	for i := range n {
		for j := range i + 1 {
			ii, jj := p.moments.gradient.Row(i)[i], p.moments.gradient.Row(j)[j]
			c := float32(signs[i])*(p.moments.cross.Row(i)[j]-ii) + float32(signs[j])*(p.moments.cross.Row(j)[i]-jj)
			c = max(c, -c, leastCurvature*(max(ii, -ii)+max(jj, -jj)), 1e-6) / 2
			h.Row(i)[j], h.Row(j)[i] = 1/c, 1/c
		}
	}
	d.matrices[1] = h
}

// precondition returns the Newton step for a gradient, without its sign.
func (d *descent) precondition(g matrix) matrix {
	h, step := d.matrices[1], kernel.NewMatrix(g.Rows, g.Cols)
	if !d.objective.free {
		kernel.Product(step.Data, h.Data, g.Data)
		return step
	}
	// D[i][j] and D[j][i] are coupled by the block [[a, 1], [1, b]].
	for i := range g.Rows {
		step.Row(i)[i] = g.Row(i)[i] / (h.Row(i)[i] + 1)
		for j := range i {
			a, b := h.Row(i)[j], h.Row(j)[i]
			lowest := (a + b - float32(math.Hypot(float64(a-b), 2))) / 2
			lift := max(0, 2*leastCurvature-lowest)
			a, b = a+lift, b+lift
			x, y := g.Row(i)[j], g.Row(j)[i]
			step.Row(i)[j], step.Row(j)[i] = (b*x-y)/(a*b-1), (a*y-x)/(a*b-1)
		}
	}
	return step
}

// direction is L-BFGS's two-loop recursion.
func (d *descent) direction(gradient matrix) matrix {
	past := d.matrices[2:]
	q, weights := gradient.Clone(), make([]float32, len(past))
	for k := len(past) - 2; k >= 0; k -= 2 {
		s, y := past[k].Data, past[k+1].Data
		weights[k+1] = 1 / kernel.Dot(s, y)
		weights[k] = kernel.Dot(s, q.Data) * weights[k+1]
		kernel.Axpy(q.Data, y, -weights[k])
	}
	q = d.precondition(q)
	if k := len(past) - 2; k >= 0 {
		y := past[k+1]
		q = linalg.Scaled(1/(weights[k+1]*kernel.Dot(y.Data, d.precondition(y).Data)), q)
	}
	for k := 0; k < len(past); k += 2 {
		s, y := past[k].Data, past[k+1].Data
		kernel.Axpy(q.Data, s, weights[k]-kernel.Dot(y, q.Data)*weights[k+1])
	}
	return linalg.Scaled(-1, q)
}

// step looks for a lower point, and remembers the way there. It does not look if the
// slope promises no more than the least gain for each component.
func (d *descent) step(from point, least float64) (point, bool) {
	way := d.direction(from.gradient)
	if math.Abs(float64(kernel.Dot(way.Data, from.gradient.Data))) <= least*float64(way.Rows) {
		return from, false
	}
	if turn := math.Sqrt(kernel.SumOfSquares(way.Data) / float64(way.Rows)); turn > maxTurn {
		way = linalg.Scaled(float32(maxTurn/turn), way)
	}
	refresh := len(d.Trail) > 0 && d.Step%refreshSteps == 0
	for range maxHalvings {
		v := linalg.Mul(linalg.Exp(way), from.v)
		if !d.objective.free {
			v, _ = linalg.NewtonSchulz(v)
		}
		to := d.evaluate(v, from.logDet+linalg.Trace(way), refresh)
		if !(to.value < from.value) {
			way = linalg.Scaled(0.4, way)
			continue
		}
		change := linalg.Combine(1, to.gradient, -1, from.gradient)
		if kernel.Dot(way.Data, change.Data) > 1e-20 {
			d.matrices = append(d.matrices, way, change)
			if len(d.matrices) > 2+2*memory {
				d.matrices = slices.Delete(d.matrices, 2, 4)
			}
		}
		if refresh {
			d.refresh(to)
			d.weigh(&to)
		}
		return to, true
	}
	return from, false
}
