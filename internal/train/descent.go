package train

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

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
	// Decay draws matrices back to where they started, at the highest rate by this share over all
	// the steps. In a long run, it keeps them from wandering where the loss does not hold them.
	Decay float64
	// Part, unless nil, says which part of a model an array belongs to. An example's gradient is
	// limited in each part by itself.
	Part func(array string) string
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
	// A limit on gradients follows a quantile of their norms, by about limitPace of itself for
	// each example.
	limitQuantile, limitPace = 0.93, 0.02
	// maxDecay is the most decay in a step, which spares short runs.
	maxDecay = 1e-3
	// The rate rises over warmUpSteps and falls to zero over the last decayShare of the steps.
	warmUpSteps = 40
	decayShare  = 0.8
	// The running mean of the loss remembers about so many steps.
	lossMemory = 500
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
	drawn         Clock // whose examples are present
	// parts has each array's part, and limits the norm to which a gradient is cut in each part.
	parts            []int
	limits, meanLoss kernel.Matrix
	// start has the first weights, and sums is scratch memory.
	start, sums []kernel.Matrix
}

// NewDescent returns a descent from the present weights.
func NewDescent[E any](p Problem[E]) *Descent[E] {
	d := &Descent[E]{
		Problem: p, present: make([]E, p.Batch), next: make([]E, p.Batch),
		meanLoss:  kernel.NewMatrix(1, 1),
		gradients: make([][]kernel.Matrix, p.Batch),
	}
	var names []string
	for _, a := range p.Weights {
		name := ""
		if p.Part != nil {
			name = p.Part(a.Name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		d.parts = append(d.parts, slices.Index(names, name))
		d.optimizers, d.start = append(d.optimizers, NewOptimizer(a)), append(d.start, a.Clone())
		d.sums = append(d.sums, kernel.NewMatrix(a.Rows, a.Cols))
		for i := range d.gradients {
			d.gradients[i] = append(d.gradients[i], kernel.NewMatrix(a.Rows, a.Cols))
		}
	}
	d.limits = kernel.NewMatrix(1, len(names))
	for range parallel.Workers(2 * p.Batch) {
		d.workers = append(d.workers, p.NewWorker())
	}
	return d
}

// State returns the weights and the optimizers' memory.
func (d *Descent[E]) State() []npy.Array {
	state := []npy.Array{{Name: "limits", Matrix: d.limits}, {Name: "mean_loss", Matrix: d.meanLoss}}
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
	losses, squares := make([]float64, d.Batch), kernel.NewMatrix(d.Batch, d.limits.Cols)
	parallel.For(min(2, c.Steps-c.Step)*d.Batch, func(worker, i int) {
		if i >= d.Batch {
			draw(worker, d.next, i-d.Batch, d.drawn)
			return
		}
		losses[i] = d.workers[worker].Learn(&d.present[i], d.gradients[i])
		for array, g := range d.gradients[i] {
			squares.Row(i)[d.parts[array]] += kernel.Dot(g.Data, g.Data)
		}
	})
	d.present, d.next = d.next, d.present

	shares := d.limit(squares, c)
	parallel.For(len(d.Weights), func(_, i int) { d.descend(i, shares, c) })
	var loss float64
	for _, l := range losses {
		loss += l / float64(d.Batch)
	}
	mean := &d.meanLoss.Data[0]
	if math.Abs(loss) < math.MaxFloat32 {
		*mean += (float32(loss) - *mean) / float32(min(c.Step+1, lossMemory))
	}
	return "training", float64(*mean)
}

// limit returns the share of each example's gradient that counts in each part, given their squared
// norms. The gradients of a few examples are a hundred times the usual one, and would drown the
// others. A limit for each array would be too fine: one that only rare examples move would not learn.
func (d *Descent[E]) limit(squares kernel.Matrix, c Clock) (shares kernel.Matrix) {
	shares = kernel.NewMatrix(squares.Rows, squares.Cols)
	for i, square := range squares.Data {
		limit, norm := &d.limits.Data[i%squares.Cols], float32(math.Sqrt(float64(square)))
		// A gradient that overflowed is passed over.
		if !(norm > 0 && norm < math.MaxFloat32) {
			continue
		}
		*limit = cmp.Or(*limit, norm)
		shares.Data[i] = min(1, *limit/norm)
		move := limitQuantile
		if norm < *limit {
			move--
		}
		*limit *= float32(math.Exp(move * max(limitPace, 1/float64(c.Step+1))))
	}
	return shares
}

// descend moves one array, and clears its gradients.
func (d *Descent[E]) descend(array int, shares kernel.Matrix, c Clock) {
	sum := d.sums[array]
	clear(sum.Data)
	for i, gradients := range d.gradients {
		if share := shares.Row(i)[d.parts[array]]; share > 0 {
			kernel.Axpy(sum.Data, gradients[array].Data, share)
		}
		clear(gradients[array].Data)
	}
	w := d.Weights[array].Data
	if d.Decay > 0 && d.Weights[array].Rows >= minRows {
		share := float32(Schedule(c) * min(d.Decay/float64(c.Steps), maxDecay))
		kernel.Combine(w, w, d.start[array].Data, 1-share, share)
	}
	d.optimizers[array].Step(sum, c.Step, float32(d.Rate*Schedule(c)))
}

// Err returns an error if the descent has learned nothing.
func (d *Descent[E]) Err() error {
	if !slices.ContainsFunc(d.limits.Data, func(limit float32) bool { return limit > 0 }) {
		return errors.New("no step had a finite gradient: check the range of the input's values")
	}
	return nil
}
