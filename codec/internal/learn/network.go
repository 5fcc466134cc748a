package learn

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/train"
)

// A batch of samples is an image of one row.
var points = nn.Grid{Step: 1}

// A graph is a network of a draft, whose tables are its parameters.
type graph struct {
	*nn.Graph
	weights nn.Weights
	inputs  []*nn.Node
	// links are by the name of the parameter.
	links map[string]link
}

// A link makes a parameter a function of other weights, which the descent changes in its place. The
// gradient is not converted, as each weight's steps do not depend on its scale.
type link func(parameter, free []float32)

func newGraph() *graph {
	g := &graph{links: map[string]link{}}
	g.Graph = nn.NewGraph(&g.weights, 1)
	return g
}

func (g *graph) input(width int) *nn.Node {
	g.inputs = append(g.inputs, g.Input(points, width))
	return g.inputs[len(g.inputs)-1]
}

// bank adds a parameter from which samples pick, and which is a function of free weights that start so.
func (g *graph) bank(name string, size int, start nn.Start, l link) *nn.Node {
	g.links[name] = l
	return g.Parameter(name, 1, size, start)
}

// slowed makes weights learn at a share of the rate.
func slowed(share float32) link {
	return func(parameter, free []float32) { kernel.Scale(parameter, free, share) }
}

// positive makes weights powers of two.
func positive(parameter, free []float32) {
	kernel.Clamp(free, free, -14, 2)
	kernel.Exp2(parameter, free, 20)
}

// maxNeighbours is the most rows of an embedding that a node picks.
const maxNeighbours = 11

// network adds the inputs, the features and any neighbours as inputs, and returns the outputs.
func (g *graph) network(s lossy.NetworkShape, startFilters nn.Start) *nn.Node {
	layer := func(i int, x *nn.Node, width int, gain float64) *nn.Node {
		name := s.Prefix + lossy.LayerNames[i]
		weights := g.Parameter(name, x.Width, width, nn.Normal(gain/math.Sqrt(float64(x.Width))))
		return g.Linear(x, weights, g.Parameter(name+"_bias", 1, width, nil))
	}
	x := g.Linear(g.input(s.Inputs), g.Parameter(s.Prefix+"filters", s.Inputs, s.Energies, startFilters), nil)
	x = layer(0, g.Log2(g.Magnitude(g.Join(x, g.input(s.Features))), 1), s.Hidden, 0.5)
	if s.Embedding > 0 {
		embedding := g.bank(s.Prefix+"embedding", s.Embedding*s.Hidden, nil, slowed(0.4))
		x = g.Add(x, g.Embed(g.input(maxNeighbours), embedding, s.Hidden))
	}
	return layer(2, g.Relu(layer(1, g.Relu(x), s.Hidden, 1)), s.Outputs, 0.1)
}

// A task is what a graph is to learn from samples of type S.
type task[S any] struct {
	*graph
	outputs []*nn.Node
	// fill sets a sample's row of each input, which is zero before.
	fill func(s *S, rows [][]float32)
	// judge returns a sample's loss in bits, and sets its gradient at each output, which is zero before.
	judge func(s *S, outputs, gradients [][]float32) float32
}

// A fitter takes passes of descent over samples.
type fitter[S any] struct {
	task[S]
	descent *train.Descent[int]
	program *nn.Program
	// samples are those of the present step of the descent.
	samples []*S
}

// A pass takes stepsInPass steps, each on halves parts of its samples.
const stepsInPass, halves = 6, 2

// largestWeight keeps a model valid however long it learns. Adam takes whole steps on the least of slopes, so the
// logarithm of a scale that should be zero would sink for ever.
const largestWeight = 64

// newFitter starts the graph's weights, and makes them the tables.
func newFitter[S any](t task[S], tables map[string][]float32, rate float64, seed uint64) *fitter[S] {
	f := &fitter[S]{task: t, program: nn.Compile(t.outputs, nn.Options{Training: true})}
	t.weights.Start(seed)
	parameters := t.weights.Arrays()
	free := make([]npy.Array, len(parameters))
	for i, p := range parameters {
		tables[p.Name], free[i] = p.Data, p
		if t.links[p.Name] != nil {
			free[i].Matrix = p.Clone()
		}
	}
	refresh := func() {
		for i, p := range parameters {
			kernel.Clamp(free[i].Data, free[i].Data, -largestWeight, largestWeight)
			if link := t.links[p.Name]; link != nil {
				link(p.Data, free[i].Data)
			}
		}
		nn.Refresh(f.program)
	}
	f.descent = train.NewDescent(train.Problem[int]{
		Weights: free, Refresh: refresh, Batch: halves, Rate: rate,
		NewWorker: func() train.Worker[int] { return &batchWorker[S]{fitter: f, pass: f.program.NewPass()} },
	})
	refresh()
	return f
}

// learn passes once over the samples.
func (f *fitter[S]) learn(samples []*S, c train.Clock, rng *rand.Rand) {
	rng.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	for i := range stepsInPass {
		if f.samples = samples[i*len(samples)/stepsInPass : (i+1)*len(samples)/stepsInPass]; len(f.samples) > 0 {
			f.descent.Step(subStep(c, i, stepsInPass))
		}
	}
}

// subStep returns the clock of step i of the n that make each of c's.
func subStep(c train.Clock, i, n int) train.Clock {
	return train.Clock{Seed: c.Seed, Step: c.Step*n + i, Steps: c.Steps * n}
}

type batchWorker[S any] struct {
	*fitter[S]
	pass *nn.Pass
	maps []tiling.Map
}

func (*batchWorker[S]) Draw(half *int, i int, _ train.Clock, _ *rand.Rand) { *half = i }

func (w *batchWorker[S]) Learn(half *int, gradient []kernel.Matrix) (loss float64) {
	samples := w.samples[*half*len(w.samples)/halves : (*half+1)*len(w.samples)/halves]
	if len(samples) == 0 {
		return 0
	}
	all := image.Rect(0, 0, len(samples), 1)
	w.pass.Plan(all.Max, slices.Repeat([]image.Rectangle{all}, len(w.outputs))...)
	if w.maps == nil {
		w.maps = make([]tiling.Map, len(w.inputs))
	}
	for i, input := range w.inputs {
		w.maps[i].Reshape(all, input.Width)
		clear(w.maps[i].Data)
	}
	rows, slopes := make([][]float32, len(w.inputs)), make([][]float32, len(w.outputs))
	for x, s := range samples {
		for i := range rows {
			rows[i] = w.maps[i].At(x, 0)
		}
		w.fill(s, rows)
	}
	for i, input := range w.inputs {
		w.pass.Set(input, w.maps[i])
	}
	w.pass.Run()
	w.pass.ClearGradients()
	var values, gradients []tiling.Map
	for _, output := range w.outputs {
		values, gradients = append(values, w.pass.Value(output)), append(gradients, w.pass.Gradient(output))
	}
	rows = rows[:len(slopes)]
	for x, s := range samples {
		for i := range rows {
			rows[i], slopes[i] = values[i].At(x, 0), gradients[i].At(x, 0)
		}
		loss += float64(w.judge(s, rows, slopes))
	}
	w.pass.Backward(gradient)
	return loss / float64(len(samples))
}

// leastChance is the label smoothing. It holds the logit of what never happens about where the coder's weights end.
const leastChance = 1.0 / (1 << exact.WeightBits)

// judgeFlag returns the bits of a flag with the given log odds, and their slope.
func judgeFlag(logit float32, set bool) (bits, slope float32) {
	p := 1 / (1 + exact.Exp2(-logit))
	if set {
		return -rangecoder.Log2(p), p - (1 - leastChance)
	}
	return -rangecoder.Log2(max(1-p, 1e-7)), p - leastChance
}

// judgeSymbol returns the bits of a symbol, and sets their slopes at the logits, which may be the same memory.
func judgeSymbol(slopes, logits []float32, symbol int) float32 {
	kernel.Affine(slopes, logits, 1, -slices.Max(logits))
	kernel.Exp2(slopes, slopes, 30)
	var total float32
	for _, weight := range slopes {
		total += weight
	}
	bits := -rangecoder.Log2(max(slopes[symbol]/total, 1e-7))
	kernel.Affine(slopes, slopes, 1/total, -leastChance)
	slopes[symbol] -= 1 - leastChance*float32(len(slopes))
	return bits
}
