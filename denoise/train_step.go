package denoise

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
)

const (
	// batchSize examples make a step. It is also the most cores that a step
	// can keep busy.
	batchSize = 4
	// A gradient is cut to clipFactor times the running mean of the norms, so
	// that one odd crop cannot undo many steps.
	clipFactor = 2
	// The rate rises over warmUpSteps and falls to zero over the last
	// decayShare of the steps.
	warmUpSteps = 40
	decayShare  = 0.8
)

// trainer takes gradient steps on a stack.
type trainer struct {
	stack      *prior.Stack
	prepared   *prior.PreparedStack
	optimizers []*estimate.SOAP
	// draw makes an example from a stream of random numbers of its own.
	draw      func(*example, *rand.Rand)
	learners  []*learner
	gradients [batchSize]*prior.Stack
	arrays    [batchSize][]prior.Array // of the gradients
	trainerState
}

// trainerState is what a checkpoint holds beside the arrays.
type trainerState struct {
	Seed        uint64
	Step, Steps int
	Rate        float64
	// Loss and Norm are running means of the loss and the gradient's norm.
	Loss, Norm float64
}

// learner is one worker's memory.
type learner struct {
	example   example
	tile      pyramid.Pyramid
	pass      *prior.StackPass
	dEstimate [3]kernel.Matrix
}

func newTrainer(stack *prior.Stack, draw func(*example, *rand.Rand), state trainerState) *trainer {
	t := &trainer{stack: stack, prepared: stack.Prepare(true), draw: draw, trainerState: state}
	for _, a := range stack.Arrays() {
		t.optimizers = append(t.optimizers, estimate.NewSOAP(a))
	}
	for i := range t.gradients {
		t.gradients[i] = stack.Zero()
		t.arrays[i] = t.gradients[i].Arrays()
		t.learners = append(t.learners, &learner{pass: t.prepared.NewPass()})
	}
	return t
}

// step takes one step. Which worker takes which example changes nothing.
func (t *trainer) step() {
	var losses [batchSize]float64
	parallel.For(batchSize, func(worker, i int) {
		l := t.learners[worker]
		t.draw(&l.example, rand.New(rand.NewPCG(t.Seed, uint64(t.Step*batchSize+i))))
		for _, a := range t.arrays[i] {
			clear(a.Data)
		}
		losses[i] = l.loss()
		l.pass.Back(t.gradients[i], l.dEstimate[:len(l.example.noisy)])
	})
	sum, squares := t.arrays[0], make([]float32, len(t.optimizers))
	parallel.For(len(sum), func(_, i int) {
		for _, other := range t.arrays[1:] {
			kernel.Axpy(sum[i].Data, other[i].Data, 1)
		}
		squares[i] = kernel.Dot(sum[i].Data, sum[i].Data)
	})
	var loss, norm float64
	for _, l := range losses {
		loss += l / batchSize
	}
	for _, s := range squares {
		norm += float64(s)
	}
	// A gradient that overflowed is passed over.
	if norm = math.Sqrt(norm); norm > 0 && !math.IsInf(norm, 0) {
		t.descend(sum, loss, norm)
	}
	t.Step++
}

func (t *trainer) descend(gradient []prior.Array, loss, norm float64) {
	clipped := norm
	if t.Norm > 0 {
		clipped = min(norm, clipFactor*t.Norm)
	}
	t.Norm += (clipped - t.Norm) / float64(min(t.Step+1, 50))
	t.Loss += (loss - t.Loss) / float64(min(t.Step+1, 500))
	rate := t.Rate * min(1, float64(t.Step+1)/warmUpSteps, float64(t.Steps-t.Step)/(decayShare*float64(t.Steps)))
	parallel.For(len(gradient), func(_, i int) {
		kernel.Scale(gradient[i].Data, gradient[i].Data, float32(clipped/norm))
		t.optimizers[i].Step(gradient[i].Matrix, t.Step, float32(rate))
	})
	t.refresh()
}

func (t *trainer) refresh() {
	parallel.For(len(t.stack.Shape.Stages), func(_, stage int) { t.prepared.Refresh(stage) })
}

// loss denoises the learner's example, and returns its weighted mean squared
// error with the gradient in dEstimate.
func (l *learner) loss() (loss float64) {
	e, size := &l.example, image.Pt(fieldSide, fieldSide)
	l.tile.Plan(size, len(e.noisy), image.Rectangle{Max: size}, l.pass.Reach())
	l.tile.Fill(func(planes [][]float32, x, y int) {
		for c, row := range planes {
			copy(row, e.noisy[c].Row(y)[x:])
		}
	})
	l.tile.SetPrecision(e.precision)
	l.pass.Run(&l.tile, &e.spectra)
	weight := e.weight / float32(len(e.noisy)*fieldSide*fieldSide)
	for c, plane := range l.tile.Level[0].Estimate {
		d := &l.dEstimate[c]
		d.Resize(plane.Rows, plane.Cols)
		clear(d.Data)
		for y := range fieldSide {
			row := d.Row(pyramid.Margin + y)[pyramid.Margin:][:fieldSide]
			kernel.Combine(row, plane.Row(pyramid.Margin + y)[pyramid.Margin:], e.target[c].Row(y), 1, -1)
			loss += float64(weight * kernel.Dot(row, row))
			kernel.Scale(row, row, 2*weight)
		}
	}
	return loss
}
