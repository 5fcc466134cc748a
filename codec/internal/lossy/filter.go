package lossy

import (
	"image"
	"math"
	"sync"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/prior"
)

const (
	// filterUnit is the post-filter's noise level, in steps.
	filterUnit = 0.5
	// Each square of regionSide pixels has its own strengths of the filter. It keeps a worker's planes
	// small, as fresh memory costs more than the margins that each region repeats.
	regionSide = 256
	// maxReach limits the tiles that a region needs.
	maxReach = 512
)

// strengths are the shares of the filter's change that a plane of a region may take.
var strengths = [4]float32{0, 0.4, 0.75, 1}

// reachOf returns a bound on the distance from which a stack's result depends on its input.
func reachOf(shape prior.StackShape) (reach int) {
	for _, s := range shape.Stages {
		patches := 5
		for _, d := range s.Dilations {
			patches += d
		}
		reach += stack.Stride * patches << s.Level
	}
	return reach + 8*stack.Stride<<shape.Stages[0].Level
}

type postFilter struct {
	network *stack.PlainNetwork
	program func() *nn.Program
	spectra stack.Spectra
	reach   int
}

func newPostFilter(filter *prior.Stack, h *header) *postFilter {
	f := &postFilter{network: filter.Weights().Network(h.channels), spectra: h.spectra(),
		reach: reachOf(filter.Shape())}
	f.program = sync.OnceValue(func() *nn.Program { return f.network.Compile(nn.Options{}) })
	return f
}

// spectra describe the quantizer's errors as noise.
func (h *header) spectra() stack.Spectra {
	spectra := stack.WhiteSpectra(h.channels)
	for level := range spectra {
		for p := range spectra[level] {
			for k := range spectra[level][p] {
				cycles := max(math.Hypot(float64(k%8), float64(k/8)), 0.5) / float64(int(16)<<level)
				spectra[level][p][k] *= exact.Exp2(2 * h.tuning.logStep(p, frequencyAt(float32(math.Log2(cycles)))))
			}
		}
	}
	return spectra
}

// tileAt returns the tile that holds a pixel, and the pixel's place in it.
func (f *frame) tileAt(x, y int) (*roughTile, int, int) {
	side := f.tileSize
	return &f.rough[y/side.Y*f.tiles().across()+x/side.X], x % side.X, y % side.Y
}

// readRough sets rows to gain times the samples from (x, y).
func (f *frame) readRough(planes [][]float32, x, y int, gain float32) {
	for done := 0; done < len(planes[0]); {
		t, column, row := f.tileAt(x+done, y)
		n := min(len(planes[0])-done, f.tileSize.X-column)
		for p, to := range planes {
			kernel.Scale(to[done:][:n], t.samples[p][row*t.stride+column:], gain)
		}
		done += n
	}
}

// prepare readies a pass to filter the rectangle r of the picture.
func (f *frame) prepare(pass *stack.PlainPass, spectra *stack.Spectra, r image.Rectangle) {
	pass.Plan(f.size, r)
	pass.Fill(func(planes [][]float32, x, y int) { f.readRough(planes, x, y, 1/filterUnit) })
	if !f.tuning.Varies() {
		pass.Tell(spectra, nil)
		return
	}
	pass.Tell(spectra, func(level int, precision *tiling.Map) {
		spacing, points := stack.Stride<<level, precision.Rect
		for y := points.Min.Y; y < points.Max.Y; y++ {
			row := precision.Run(y, points.Min.X, points.Max.X)
			for i := range row {
				t, x, y := f.tileAt(min(max((points.Min.X+i)*spacing, 0), f.size.X-1),
					min(max(y*spacing, 0), f.size.Y-1))
				row[i] = exact.Exp2(float32(t.steps.thirds[y/stepSide*t.steps.cols+x/stepSide]) * (-2.0 / 3))
			}
		}
	})
}

// A renderer turns one region after another into final pixels.
type renderer struct {
	*frame
	*converter
	sink Rows
	pass *stack.PlainPass
}

func (f *frame) newRenderer() *renderer {
	return &renderer{frame: f, converter: f.header.newConverter(), sink: f.picture.NewSink()}
}

func (w *renderer) render(region int) {
	r, choices := w.regions().rectangle(region), byte(0)
	w.resize(r.Dx())
	if encoding := w.picture.Read != nil; w.post != nil && (encoding || w.strengths[region] != 0) {
		if w.pass == nil {
			w.pass = w.post.network.NewPass(w.post.program())
		}
		w.prepare(w.pass, &w.post.spectra, r)
		w.pass.Run()
		if encoding {
			w.strengths[region] = w.chooseStrengths(r)
		}
		choices = w.strengths[region]
	}
	rows := kernel.Rows(w.planes)
	for y := r.Min.Y; y < r.Max.Y; y++ {
		if choices == 0 {
			w.readRough(rows, r.Min.X, y, 1)
		}
		for p := 0; p < len(rows) && choices != 0; p++ {
			rough, filtered := w.rowsOf(p, r, y)
			share := strengths[choices>>(2*p)&3]
			kernel.Combine(rows[p], rough, filtered, filterUnit*(1-share), filterUnit*share)
		}
		w.write(w.sink, r.Min.X, y)
	}
}

// rowsOf returns a row of a plane of the region r, before and after the filter.
func (w *renderer) rowsOf(plane int, r image.Rectangle, y int) (rough, filtered []float32) {
	before, after := w.pass.Noisy(plane), w.pass.Estimate(plane)
	return before.Run(y, r.Min.X, r.Max.X), after.Run(y, r.Min.X, r.Max.X)
}

// leastGainOfFilter is the share of a plane's error that the filter must take away to be worth a
// decoder's time.
const leastGainOfFilter = 0.005

// chooseStrengths returns the strengths with the least squared error, in two bits for each plane.
func (w *renderer) chooseStrengths(r image.Rectangle) (choices byte) {
	var errors, crosses, changes [3]float32
	change := make([]float32, r.Dx())
	for y := r.Min.Y; y < r.Max.Y; y += 2 {
		w.read(w.picture.Read, r.Min.X, y+y/2%2*min(r.Max.Y-y-1, 1))
		for p := range w.planes.Rows {
			rough, filtered := w.rowsOf(p, r, y+y/2%2*min(r.Max.Y-y-1, 1))
			wanted := w.planes.Row(p)
			kernel.Combine(wanted, wanted, rough, 1/filterUnit, -1)
			kernel.Combine(change, filtered, rough, 1, -1)
			errors[p] += kernel.Dot(wanted, wanted)
			crosses[p] += kernel.Dot(wanted, change)
			changes[p] += kernel.Dot(change, change)
		}
	}
	for p := range w.planes.Rows {
		most, best := leastGainOfFilter*errors[p], 0
		for i, share := range strengths {
			if gain := share * (2*crosses[p] - share*changes[p]); gain > most {
				most, best = gain, i
			}
		}
		choices |= byte(best) << (2 * p)
	}
	return choices
}
