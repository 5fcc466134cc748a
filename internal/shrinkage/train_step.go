package shrinkage

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
)

const (
	// batchSize pairs make a step. It is also the most cores that a step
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
	prepared   *Prepared
	optimizers []*train.Optimizer
	learners   []*learner
	gradients  [batchSize]*weights
	arrays     [batchSize][]prior.Array // of the gradients
	runState
}

// runState is what a checkpoint holds beside the arrays.
type runState struct {
	Shape       prior.StackShape
	Inputs      string
	Seed        uint64
	Step, Steps int
	Rate        float64
	// Loss and Norm are running means of the loss and the gradient's norm.
	Loss, Norm float64
}

// learner is one worker's memory.
type learner struct {
	draw      Draw
	tile      pyramid.Pyramid
	pass      *Pass
	dEstimate [3]kernel.Matrix
}

func newTrainer(stack *prior.Stack, newDraw func() Draw, state runState) *trainer {
	t := &trainer{stack: stack, prepared: prepare(stack, true), runState: state}
	for _, a := range stack.Arrays() {
		t.optimizers = append(t.optimizers, train.NewOptimizer(a))
	}
	for i := range t.gradients {
		t.gradients[i] = newGradient(stack)
		t.arrays[i] = t.gradients[i].Arrays()
		t.learners = append(t.learners, &learner{draw: newDraw(), pass: t.prepared.NewPass()})
	}
	return t
}

// step takes one step. Which worker takes which pair changes nothing.
func (t *trainer) step() {
	var losses [batchSize]float64
	parallel.For(batchSize, func(worker, i int) {
		l := t.learners[worker]
		pair := l.draw(rand.New(rand.NewPCG(t.Seed, uint64(t.Step*batchSize+i))))
		for _, a := range t.arrays[i] {
			clear(a.Data)
		}
		losses[i] = l.loss(pair)
		l.pass.back(t.gradients[i], l.dEstimate[:len(pair.Noisy)])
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
	parallel.For(len(t.stack.Shape().Stages), func(_, stage int) { t.prepared.refresh(stage) })
}

// loss denoises a pair, and returns its weighted mean squared error with the
// gradient in dEstimate.
func (l *learner) loss(pair *Pair) (loss float64) {
	estimate := pair.Denoise(l.pass, &l.tile)
	weight := pair.Weight / float32(len(estimate)*estimate[0].Rows*estimate[0].Cols)
	for c, plane := range estimate {
		d, padded := &l.dEstimate[c], l.tile.Level[0].Estimate[c]
		d.Resize(padded.Rows, padded.Cols)
		clear(d.Data)
		for y := range plane.Rows {
			row := d.Row(pyramid.Margin + y)[pyramid.Margin:][:plane.Cols]
			kernel.Combine(row, plane.Row(y), pair.Target[c].Row(y), 1, -1)
			loss += float64(weight * kernel.Dot(row, row))
			kernel.Scale(row, row, 2*weight)
		}
	}
	return loss
}
