package estimate

import (
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"gonum.org/v1/gonum/floats"
)

const (
	// adamJobs is the number of parts in a batch, and so the most cores in use.
	adamJobs = 8
	// The shares that the running means of the gradient and of its square keep.
	adamMomentum, adamMemory = 0.8, 0.98
)

// A parameter is a contiguous matrix that adam learns.
type parameter struct {
	start matrix
	rate  float64 // about how far a value moves in an early step
	unit  bool    // each row is held to unit length
}

// A partGradient returns the mean of an objective over part number n of an
// endless stream of samples, and sets its gradient for each parameter.
type partGradient func(gradients, values []matrix, n int) float64

// adam minimizes an objective by Adam, with a new batch each time and steps
// that shrink to zero. usual is their number at the default tolerance. Each
// worker calls newWorker once.
//
// The phase's matrices are the parameters, then the running means of their
// gradients, and then those of the gradients' squares.
func (r *run) adam(usual int, parameters []parameter, newWorker func() partGradient) ([]matrix, error) {
	n := len(parameters)
	zeros := func() (like []matrix) {
		for _, q := range parameters {
			like = append(like, kernel.NewMatrix(q.start.Rows, q.start.Cols))
		}
		return like
	}
	var state []matrix
	size := 0
	for _, q := range parameters {
		q.project(q.start)
		state, size = append(state, q.start), size+len(q.start.Data)
	}
	if ram.Check(4*(adamJobs+2)*float64(size)) != nil {
		return nil, fmt.Errorf("%w: ask for fewer components", ram.ErrShort)
	}
	p, err := r.beginWith(string(r.Kind), slices.Concat(state, zeros(), zeros())...)
	if err != nil {
		return nil, err
	}
	values, means, squares := p.matrices[:n], p.matrices[n:2*n], p.matrices[2*n:]
	workers := make([]partGradient, parallel.Workers(adamJobs))
	for i := range workers {
		workers[i] = newWorker()
	}
	var gradients [adamJobs][]matrix
	for job := range gradients {
		gradients[job] = zeros()
	}
	steps := min(r.scheduleSteps(usual), r.Steps)
	for !p.Done {
		if err := r.pause(p); err != nil {
			return nil, err
		}
		var objectives [adamJobs]float64
		parallel.For(adamJobs, func(worker, job int) {
			objectives[job] = workers[worker](gradients[job], values, p.Step*adamJobs+job)
		})
		parallel.For(n, func(_, i int) {
			sum := gradients[0][i]
			for _, other := range gradients[1:] {
				kernel.Axpy(sum.Data, other[i].Data, 1)
			}
			parameters[i].step(values[i], means[i], squares[i], sum, p)
		})
		p.Step++
		p.Objective += (floats.Sum(objectives[:])/adamJobs - p.Objective) / float64(min(p.Step, 20))
		p.Share, p.Done, p.Converged = float64(p.Step)/float64(steps), p.Step >= steps, steps == r.scheduleSteps(usual)
	}
	return values, nil
}

// scheduleSteps returns the length of a schedule that is usual steps long at the
// default tolerance. A tenth of the tolerance doubles it.
func (r *run) scheduleSteps(usual int) int {
	return int(min(float64(usual)*math.Pow(2, math.Log10(DefaultTolerance/r.Tolerance)), 1<<30) + 0.5)
}

// step moves value against the gradient, which it uses up.
func (q parameter) step(value, mean, square, gradient matrix, p *phase) {
	for k := 0; k < value.Rows && q.unit; k++ {
		kernel.Axpy(gradient.Row(k), value.Row(k), -kernel.Dot(gradient.Row(k), value.Row(k)))
	}
	kernel.Combine(mean.Data, mean.Data, gradient.Data, adamMomentum, 1-adamMomentum)
	kernel.Adam(gradient.Data, square.Data, gradient.Data, mean.Data,
		min(adamMemory, float32(p.Step)/float32(p.Step+1)), 1e-8)
	kernel.Axpy(value.Data, gradient.Data, float32(-q.rate*min(1, (1-p.Share)/coolShare)))
	q.project(value)
}

func (q parameter) project(m matrix) {
	for k := 0; k < m.Rows && q.unit; k++ {
		kernel.Scale(m.Row(k), m.Row(k), float32(1/kernel.Norm(m.Row(k))))
	}
}
