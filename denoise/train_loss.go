package denoise

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/denoise/internal/simulate"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/train"
)

// The loss on an example is the logarithm of the stack's squared error, plus these shares of the
// estimator's own losses.
const (
	// codeShare keeps the code a true variance, which reports and other models rely on.
	codeShare = 0.15
	// stackSay is the share of the stack's gradient that reaches those variances. It has the traits
	// for all else that it wants to be told.
	stackSay = 0.4
	// verdictShare is that of the verdicts' cross entropy.
	verdictShare = 0.3
	// fluxShare counts the error of a cell's sum so many more times around spots.
	fluxShare = 12
	// levelShare does so for the mean of a measurement, so that faint backgrounds keep their level.
	levelShare = 30
)

// maxPull is how many times harder too low a variance can pull than too high a one.
const maxPull = 6

// A drawer makes the picture for an example. fraction is spread evenly over the examples of a run.
type drawer func(fraction float64, rng *rand.Rand) simulate.Picture

// learningGraphs are a blind stack compiled for training, for one number of planes and one precision.
type learningGraphs struct {
	estimator  *stack.Estimator
	estimating *nn.Program
	// The networks are for any noise, and for white noise.
	networks  [2]*stack.BlindNetwork
	denoising [2]*nn.Program
}

// newDescent returns the job of training a stack. Each worker calls newDrawer once.
func newDescent(blind *stack.Blind, rate float64, newDrawer func() drawer) *train.Descent[example] {
	var graphs [4]learningGraphs
	var programs []*nn.Program
	for i := range graphs {
		g, planes, opts := &graphs[i], 1+i%2*2, nn.Options{Training: true}
		if i < 2 {
			opts.Precision = kernel.Reduced
		}
		g.estimator = blind.Estimator(planes)
		g.estimating = nn.Compile([]*nn.Node{g.estimator.Code, g.estimator.Verdicts}, opts)
		for k, white := range []bool{false, true} {
			g.networks[k] = blind.Network(planes, white)
			g.denoising[k] = g.networks[k].Compile(opts)
		}
		programs = append(programs, g.estimating, g.denoising[0], g.denoising[1])
	}
	return train.NewDescent(train.Problem[example]{
		Weights: blind.Arrays(), Batch: batch, Rate: rate, Refresh: func() { nn.Refresh(programs...) },
		Decay: decay, Part: stack.PartOf,
		NewWorker: func() train.Worker[example] {
			w := &learner{draw: newDrawer()}
			w.maker.meters = [2]*stack.Meter{stack.NewMeter(1), stack.NewMeter(3)}
			for i, g := range graphs {
				w.passes[i] = learningPasses{learningGraphs: g, estimate: g.estimating.NewPass()}
				for k, network := range g.networks {
					w.passes[i].denoise[k] = network.NewPass(g.denoising[k])
				}
			}
			return w
		},
	})
}

type learningPasses struct {
	learningGraphs
	estimate *nn.Pass
	denoise  [2]*stack.Pass
}

// A learner is one worker's memory.
type learner struct {
	draw    drawer
	maker   exampleMaker
	passes  [4]learningPasses // for grey and for colour, then again for pictures of wide range
	feeder  stack.EstimatorFeeder
	code    tiling.Map
	scratch kernel.Matrix
}

func (l *learner) Draw(e *example, i int, clock train.Clock, rng *rand.Rand) {
	// Each batch has one example from each of as many equal shares of the kinds of picture.
	_, turn := math.Modf(float64(clock.Step) * math.Phi)
	l.maker.make(e, l.draw((float64(i)+turn)/batch, rng), rng)
}

func (l *learner) Learn(e *example, gradient []kernel.Matrix) (loss float64) {
	p := &l.passes[e.source.Channels/3+2*min(e.weights.Rows, 1)]
	if e.told {
		loss, _ = l.stackLoss(p, e, &e.code, gradient)
		return loss
	}
	size := e.source.size()
	p.estimate.Plan(size, p.estimator.Code.Domain(size), oneCell)
	l.feeder.Feed(p.estimator, p.estimate, size, (&reader{source: e.source}).read)
	p.estimate.Run()
	p.estimate.ClearGradients()
	code, dCode := p.estimate.Value(p.estimator.Code), p.estimate.Gradient(p.estimator.Code)
	// The weights for any noise learn white noise too, since a verdict can be wrong.
	loss, fromStack := l.stackLoss(p, e, &code, gradient)
	dCode.CopyFrom(fromStack)
	if e.verdicts[stack.White] {
		scaleVariances(&dCode, 0)
		loss += whiteLoss(&dCode, &code, &e.code)
	} else {
		scaleVariances(&dCode, stackSay)
		loss += l.codeLoss(&dCode, &code, e)
	}
	logits, dLogits := p.estimate.Value(p.estimator.Verdicts).Data, p.estimate.Gradient(p.estimator.Verdicts).Data
	for v, holds := range e.verdicts {
		sign := 1.0
		if holds {
			sign = -1
		}
		odds := math.Exp(min(sign*float64(logits[v]), 50))
		loss += verdictShare * math.Log1p(odds)
		dLogits[v] = float32(verdictShare * sign * odds / (1 + odds))
	}
	p.estimate.Backward(gradient)
	return loss
}

func scaleVariances(code *tiling.Map, factor float32) {
	for cell := range slices.Chunk(code.Data, stack.CodeWidth) {
		kernel.Scale(cell[:stack.Variances], cell, factor)
	}
}

// stackLoss runs the stack on the window, and returns its loss and the gradient of that for the code.
func (l *learner) stackLoss(p *learningPasses, e *example, code *tiling.Map,
	gradient []kernel.Matrix) (float64, tiling.Map) {
	pass, input, size := p.denoise[0], p.networks[0].Code, e.window.Size()
	if e.told {
		pass, input = p.denoise[1], p.networks[1].Code
	}
	pass.Plan(size, image.Rectangle{Max: size})
	pass.Fill(tiling.Planes(e.noisy))
	cells, shift := pass.Needs(input), e.window.Min.Div(stack.Cell)
	l.code.Reshape(cells, stack.CodeWidth)
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for x := cells.Min.X; x < cells.Max.X; x++ {
			copy(l.code.At(x, y), nearest(code, x+shift.X, y+shift.Y))
		}
	}
	pass.Set(input, l.code)
	loss := l.imageLoss(e, pass.Errors(e.target))
	pass.Backward(gradient)
	dCode := pass.Gradient(input)
	dCode = dCode.View(cells)
	dCode.Rect = cells.Add(shift)
	return loss, dCode
}

// whiteLoss returns Huber's loss on the level of white noise, and a little of it on each of the
// variances that the level is the mean of. It adds their gradient to dCode.
func whiteLoss(dCode, code, truth *tiling.Map) float64 {
	// With these, the loss is about what a wrong level adds to that of the stack.
	const knee, slope = 0.05, 1
	cells, want := truth.Rect, truth.Data[0]
	wrong, share := stack.WhiteLevel(code, cells)-want, slope/float32(cells.Dx()*cells.Dy()*stack.Variances)
	pull := min(max(wrong/knee, -1), 1)
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for x := cells.Min.X; x < cells.Max.X; x++ {
			d := dCode.At(x, y)
			for i, v := range code.At(x, y)[:stack.Variances] {
				d[i] += share * (pull + min(max(v-want, -1), 1))
			}
		}
	}
	return float64(slope * pull * (wrong - pull*knee/2))
}

// imageLoss returns the logarithm of the weighted squared errors, and turns them into its gradient.
func (l *learner) imageLoss(e *example, errors []kernel.Matrix) float64 {
	size := e.window.Size()
	l.scratch.Resize(2, size.X)
	var total float64
	for _, plane := range errors {
		level := levelShare * weightedMean(plane, e.weights)
		for top := 0; top < size.Y; top += stack.Cell {
			strip := plane.Slice(top, min(top+stack.Cell, size.Y), 0, size.X)
			flux, weighted := l.scratch.Row(0), l.scratch.Row(1)
			total += fluxErrors(flux, strip, e, top)
			for y, row := range kernel.Rows(strip) {
				kernel.Affine(weighted, row, 1, level)
				if e.weights.Rows > 0 {
					kernel.Product(weighted, weighted, e.weights.Row(top+y))
				}
				total += float64(kernel.Dot(row, weighted))
				kernel.Combine(row, weighted, flux, 1, 1)
			}
		}
	}
	total += e.floor * float64(len(errors)*size.X*size.Y)
	for _, plane := range errors {
		for _, row := range kernel.Rows(plane) {
			kernel.Scale(row, row, float32(2/total))
		}
	}
	return math.Log(total / (e.floor * float64(len(errors)*size.X*size.Y)))
}

// weightedMean returns 0 if there are no weights.
func weightedMean(plane, weights kernel.Matrix) (mean float32) {
	var total float32
	for _, w := range weights.Data {
		total += w
	}
	for y, row := range kernel.Rows(weights) {
		mean += kernel.Dot(row, plane.Row(y)) / total
	}
	return mean
}

// fluxErrors returns the weighted squares of the errors in the sums of a strip's cells around spots,
// and sets half their gradient for each column.
func fluxErrors(gradient []float32, strip kernel.Matrix, e *example, top int) (total float64) {
	clear(gradient)
	for x := 0; x < strip.Cols && e.spots.Rows > 0; x += stack.Cell {
		cell := strip.Slice(0, strip.Rows, x, min(x+stack.Cell, strip.Cols))
		var mean, weight float32
		for y := range cell.Rows {
			for i, v := range cell.Row(y) {
				mean += v / float32(cell.Rows*cell.Cols)
				weight += float32(fluxShare) * e.spots.Row(top + y)[x+i] * e.weights.Row(top + y)[x+i]
			}
		}
		total += float64(weight * mean * mean)
		kernel.Fill(gradient[x:][:cell.Cols], weight*mean/float32(cell.Rows*cell.Cols))
	}
	return total
}

// codeLoss returns the Itakura-Saito divergence of the code's variances from the energies that the
// noise had, which is least at their mean, and adds its gradient to dCode.
func (l *learner) codeLoss(dCode, code *tiling.Map, e *example) (loss float64) {
	r, least := e.code.Rect, float32(usualVariance)
	if e.weights.Rows > 0 {
		least = cleanVariance
	}
	share := codeShare / float64(r.Dx()*r.Dy()*stack.Variances)
	l.scratch.Resize(4, r.Dx()*stack.CodeWidth)
	ratios, logs, variances, mask := l.scratch.Row(0), l.scratch.Row(1), l.scratch.Row(2), l.scratch.Row(3)
	clear(mask)
	for x := range r.Dx() {
		kernel.Fill(mask[x*stack.CodeWidth:][:stack.Variances], 1)
	}
	for y := r.Min.Y; y < r.Max.Y; y++ {
		stack.DecodeAll(variances, code.Run(y, r.Min.X, r.Max.X))
		kernel.Affine(ratios, e.code.Row(y-r.Min.Y), 1, least)
		kernel.Quotient(ratios, ratios, variances, 0)
		kernel.Log2(logs, ratios, 0)
		kernel.Affine(ratios, ratios, 1, -1)
		kernel.Clamp(ratios, ratios, -1, maxPull)
		// Past maxPull this is not the loss of the gradient, but it is only reported.
		loss += share * math.Abs(float64(kernel.Dot(ratios, mask))-math.Ln2*float64(kernel.Dot(logs, mask)))
		kernel.Product(ratios, ratios, mask)
		kernel.Axpy(dCode.Run(y, r.Min.X, r.Max.X), ratios, float32(-share*math.Ln2*stack.CodeOctaves))
	}
	return loss
}
