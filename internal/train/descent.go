package train

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/parallel"
)

// A Problem is a loss to minimize over examples of type E.
type Problem[E any] struct {
	// Weights are contiguous arrays, which the descent changes in place. It calls Refresh
	// before each step's gradients.
	Weights []npy.Array
	Refresh func()
	// Batch examples make a step. That many cores can compute gradients, while as many more
	// draw the next examples.
	Batch int
	// Rate is the highest learning rate: about how far a weight moves in a step.
	Rate float64
	// NewWorker returns what one core works with.
	NewWorker func() Worker[E]
}

// A Worker makes examples and learns from them, reusing its memory.
type Worker[E any] interface {
	// Draw sets e, which may hold an earlier example, to example number i of the clock's
	// step. That depends on its arguments alone.
	Draw(e *E, i int, clock Clock, rng *rand.Rand)
	// Learn returns the loss on e, and adds its gradient to arrays shaped like the weights.
	Learn(e *E, gradient []kernel.Matrix) float64
}

const (
	// A gradient is cut to clipFactor times the running mean of the norms, so that one odd
	// example cannot undo many steps.
	clipFactor = 2
	// The rate rises over warmUpSteps and falls to zero over the last decayShare of the steps.
	warmUpSteps = 40
	decayShare  = 0.8
	// The running means of the norm and of the loss remember about so many steps.
	normMemory, lossMemory = 50, 500
)

// Schedule returns the share of the highest learning rate that suits a step.
func Schedule(c Clock) float64 { return min(1, float64(c.Step+1)/warmUpSteps, c.Left()/decayShare) }

// A Descent is the Job of minimizing a Problem by minibatch gradient descent.
type Descent[E any] struct {
	Problem[E]
	optimizers []*Optimizer
	workers    []Worker[E]
	// Each example has its own gradient, so that they are added in a fixed order.
	gradients     [][]kernel.Matrix
	present, next []E
	drawn         Clock         // whose examples are present
	means         kernel.Matrix // of the gradient's norm and of the loss
}

// NewDescent returns a descent from the present weights.
func NewDescent[E any](p Problem[E]) *Descent[E] {
	d := &Descent[E]{
		Problem: p, present: make([]E, p.Batch), next: make([]E, p.Batch), means: kernel.NewMatrix(1, 2),
		gradients: make([][]kernel.Matrix, p.Batch),
	}
	for _, a := range p.Weights {
		d.optimizers = append(d.optimizers, NewOptimizer(a))
		for i := range d.gradients {
			d.gradients[i] = append(d.gradients[i], kernel.NewMatrix(a.Rows, a.Cols))
		}
	}
	for range parallel.Workers(2 * p.Batch) {
		d.workers = append(d.workers, p.NewWorker())
	}
	return d
}

// State returns the weights and the optimizers' memory.
func (d *Descent[E]) State() []npy.Array {
	state := []npy.Array{{Name: "running_means", Matrix: d.means}}
	for _, o := range d.optimizers {
		state = append(state, o.State()...)
	}
	return state
}

// Step takes one step. Which worker takes which example changes nothing.
func (d *Descent[E]) Step(c Clock) (stage string, objective float64) {
	draw := func(worker int, into []E, i int, c Clock) {
		d.workers[worker].Draw(&into[i], i, c, rand.New(rand.NewPCG(c.Seed, uint64(c.Step*d.Batch+i))))
	}
	if d.drawn != c {
		parallel.For(d.Batch, func(worker, i int) { draw(worker, d.present, i, c) })
	}
	d.drawn = Clock{Seed: c.Seed, Step: c.Step + 1, Steps: c.Steps}
	d.Refresh()
	losses := make([]float64, d.Batch)
	parallel.For(min(2, c.Steps-c.Step)*d.Batch, func(worker, i int) {
		if i >= d.Batch {
			draw(worker, d.next, i-d.Batch, d.drawn)
			return
		}
		for _, g := range d.gradients[i] {
			clear(g.Data)
		}
		losses[i] = d.workers[worker].Learn(&d.present[i], d.gradients[i])
	})
	d.present, d.next = d.next, d.present

	sum, squares := d.gradients[0], make([]float32, len(d.Weights))
	parallel.For(len(sum), func(_, i int) {
		for _, other := range d.gradients[1:] {
			kernel.Axpy(sum[i].Data, other[i].Data, 1)
		}
		squares[i] = kernel.Dot(sum[i].Data, sum[i].Data)
	})
	var loss, norm float64
	for _, l := range losses {
		loss += l / float64(d.Batch)
	}
	for _, s := range squares {
		norm += float64(s)
	}
	// A gradient that overflowed is passed over.
	if norm = math.Sqrt(norm); norm > 0 && norm+math.Abs(loss) < math.MaxFloat32 {
		d.descend(c, sum, float32(loss), float32(norm))
	}
	return "training", float64(d.means.Data[1])
}

func (d *Descent[E]) descend(c Clock, gradient []kernel.Matrix, loss, norm float32) {
	meanNorm, meanLoss, clipped := &d.means.Data[0], &d.means.Data[1], norm
	if *meanNorm > 0 {
		clipped = min(norm, clipFactor**meanNorm)
	} else {
		*meanNorm, *meanLoss = norm, loss
	}
	*meanNorm += (clipped - *meanNorm) / float32(min(c.Step+1, normMemory))
	*meanLoss += (loss - *meanLoss) / float32(min(c.Step+1, lossMemory))
	parallel.For(len(gradient), func(_, i int) {
		kernel.Scale(gradient[i].Data, gradient[i].Data, clipped/norm)
		d.optimizers[i].Step(gradient[i], c.Step, float32(d.Rate*Schedule(c)))
	})
}

// Err returns an error if the descent has learned nothing.
func (d *Descent[E]) Err() error {
	if d.means.Data[0] == 0 {
		return errors.New("no step had a finite gradient: check the range of the input's values")
	}
	return nil
}
