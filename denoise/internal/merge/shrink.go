package merge

import (
	"context"
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
)

// The change that the mean makes is noise where the frames agree. Where they do not, as at aliased
// edges or at an event of one frame, the excess lies in a few coefficients of a patch. A Wiener
// gain takes it out there, and leaves the other frequencies merged.

const (
	coefficients = nn.PatchSide * nn.PatchSide

	// A gain is 1 / (1 + firmness excess), with the excess of the energy over beyondNoise times the noise's.
	firmness, beyondNoise = 0.5, 1.4
)

// A shrinker is the graph that does so.
type shrinker struct {
	changes []*nn.Node
	// precision has, in its first lane, one over the variance of the change's noise.
	precision *nn.Node
	// The outputs are the changes, and then the usual gain of luma in the first lane.
	outputs []*nn.Node
}

func newShrinker(spectra []stack.Spectrum) *shrinker {
	g, patches := nn.NewGraph(new(nn.Weights), block), nn.Patches{Stride: cell, Offset: image.Pt(-2, -2)}
	frame, grid := stack.Frame(), nn.Grid{Step: 1, Margin: nn.PatchSide}
	analysis, synthesis := g.Constant(frame.Transpose()), g.Constant(frame)
	s := &shrinker{precision: g.Input(stack.PatchGrid(0), nn.Lanes)}
	binomial, near := kernel.NewMatrix(9, coefficients), kernel.NewMatrix(coefficients, coefficients)
	for t, tap := range []float32{1, 2, 1, 2, 4, 2, 1, 2, 1} {
		kernel.Fill(binomial.Row(t), tap/16)
		for k := range coefficients {
			near.Row(tiling.Mirror(k/8+t/3-1, 8)*8 + tiling.Mirror(k%8+t%3-1, 8))[k] += tap / 16
		}
	}
	var lumaLoss *nn.Node
	for c, spectrum := range spectra {
		scale := kernel.NewMatrix(nn.Lanes, coefficients)
		for k, variance := range spectrum.Variances(frame, nn.PatchSide) {
			scale.Data[k] = 1 / variance
		}
		change := g.Input(grid, 1)
		s.changes = append(s.changes, change)
		u := g.Analyse(patches, change, nil, analysis, nil)
		ratio := g.Multiply(g.Multiply(u, u), g.Linear(s.precision, g.Constant(scale), nil))
		ratio = g.Linear(g.Depthwise(ratio, g.Constant(binomial), 1, nil), g.Constant(near), nil)
		excess := g.Relu(g.Affine(ratio, firmness, -firmness*beyondNoise))
		loss := g.Divide(excess, g.Affine(excess, 1, 1))
		if c == 0 {
			lumaLoss = loss
		}
		s.outputs = append(s.outputs, g.Synthesise(patches, change, g.Multiply(g.Affine(loss, -1, 0), u), synthesis))
	}
	mean := kernel.NewMatrix(coefficients, nn.Lanes)
	for k := range coefficients {
		mean.Row(k)[0] = -1. / coefficients
	}
	s.outputs = append(s.outputs, g.Affine(g.Linear(lumaLoss, g.Constant(mean), nil), 1, 1))
	return s
}

// changeVariance returns that of the noise in the change in a cell.
func (m *Merger) changeVariance(i int) float32 {
	// Patches reach from cells without weight into others.
	const least = 0.02
	total := m.total.Data[i]
	return m.variances.Data[i] * ((total*total+m.squares.Data[i])/((1+total)*(1+total)) + least)
}

// shrinkBroad takes out of a plane's change what is too faint for a patch to show, but broad enough
// to stand out of the noise, as a slow change of light is.
func (m *Merger) shrinkBroad(p int) {
	// So many rounds of smoothing leave that share of the variance of the cells' means.
	const rounds, left = 4, 0.0386
	broad, energy := kernel.NewMatrix(m.cells.Y, m.cells.X), kernel.NewMatrix(m.cells.Y, m.cells.X)
	spare := kernel.NewMatrix(m.cells.Y, m.cells.X)
	blur := func(values kernel.Matrix) {
		for range rounds / 2 {
			smooth(spare, values)
			smooth(values, spare)
		}
	}
	row := make([]float32, m.cells.X*cell)
	for cy := range m.cells.Y {
		cellMeans(broad.Row(cy), row, inner(&m.sums[p]), cy)
	}
	blur(broad)
	for i, v := range broad.Data {
		energy.Data[i] = v * v / (left * m.noise.Spectra[2][p][0] * m.changeVariance(i))
	}
	blur(energy)
	for i, e := range energy.Data {
		excess := firmness / 2 * max(e-beyondNoise, 0)
		broad.Data[i] *= excess / (1 + excess)
	}
	for y := range m.cells.Y * cell {
		if y%cell == 0 {
			spread(row, broad.Row(y/cell))
		}
		kernel.Axpy(m.sums[p].Run(y, 0, len(row)), row, -1)
	}
}

// shrink sets planes to the reference plus the shrunk changes, and gains to the usual one in each cell.
func (m *Merger) shrink(ctx context.Context, planes []kernel.Matrix, gains kernel.Matrix) error {
	s := newShrinker(m.noise.Spectra[0])
	program := nn.Compile(s.outputs, nn.Options{})
	return tiling.Run(ctx, tiling.Cut(image.Rectangle{Max: m.cells}, 96), func() tiling.Worker {
		return &shrinkWorker{Merger: m, shrinker: s, pass: program.NewPass(), planes: planes, gains: gains}
	}, nil)
}

// A shrinkWorker takes tiles of cells.
type shrinkWorker struct {
	*Merger
	*shrinker
	pass       *nn.Pass
	planes     []kernel.Matrix
	gains      kernel.Matrix
	precisions tiling.Map
}

func (w *shrinkWorker) Plan(cells image.Rectangle) {
	var wanted []image.Rectangle
	for range w.planes {
		wanted = append(wanted, tiling.Grow(cells, cell))
	}
	w.pass.Plan(w.cells.Mul(cell), append(wanted, cells)...)
	w.precisions.Reshape(w.pass.Needs(w.precision), nn.Lanes)
}

func (w *shrinkWorker) Run(cells image.Rectangle) {
	clear(w.precisions.Data)
	r := w.precisions.Rect
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row, first := w.precisions.Row(y-r.Min.Y), min(max(y, 0), w.cells.Y-1)*w.cells.X
		for x := r.Min.X; x < r.Max.X; x++ {
			row[(x-r.Min.X)*nn.Lanes] = 1 / w.changeVariance(first+min(max(x, 0), w.cells.X-1))
		}
	}
	w.pass.Set(w.precision, w.precisions)
	for c, change := range w.changes {
		w.pass.Set(change, w.sums[c])
	}
	w.pass.Run()
	pixels := tiling.Grow(cells, cell)
	for c, plane := range w.planes {
		change := w.pass.Value(w.outputs[c])
		for y := pixels.Min.Y; y < pixels.Max.Y; y++ {
			kernel.Combine(plane.Row(y)[pixels.Min.X:pixels.Max.X], change.Run(y, pixels.Min.X, pixels.Max.X),
				w.reference.Planes[c].Run(y, pixels.Min.X, pixels.Max.X), 1, 1)
		}
	}
	gains := w.pass.Value(w.outputs[len(w.planes)])
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for x := cells.Min.X; x < cells.Max.X; x++ {
			w.gains.Row(y)[x] = gains.At(x, y)[0]
		}
	}
}
