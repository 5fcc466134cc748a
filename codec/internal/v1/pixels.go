package v1

import (
	"context"
	"image"

	"github.com/natprior/natprior/codec/internal/v1/integer"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// rowBuffer holds a row of each channel, in RGB and in luma and chroma.
type rowBuffer struct {
	memory      kernel.Matrix
	rgb, planes [][]float32
}

func (b *rowBuffer) resize(channels, width int) {
	b.memory.Resize(2*channels, width)
	b.rgb, b.planes = b.rgb[:0], b.planes[:0]
	for c := range channels {
		b.rgb, b.planes = append(b.rgb, b.memory.Row(c)), append(b.planes, b.memory.Row(channels+c))
	}
}

func (h *header) relativeOrigin() float64 { return float64(h.origin) / float64(h.fullScale()) }

// A rough image is the reconstruction before the post-filter.
type rough struct {
	*header
	tiles []roughTile
}

// A roughTile holds the decoded samples of each plane of a tile.
type roughTile struct {
	samples [][]int32
	stride  int
}

// read sets rows to the samples from (x, y), in the post-filter's units.
func (r rough) read(planes [][]float32, x, y int) {
	side := r.tileSize
	tiles := r.tiles[y/side.Y*((r.size.X+side.X-1)/side.X):]
	for done := 0; done < len(planes[0]); {
		t, column := &tiles[(x+done)/side.X], (x+done)%side.X
		n := min(len(planes[0])-done, side.X-column)
		for p, row := range planes {
			integer.ToFloats(kernel.View(1, n, row[done:]), t.samples[p][y%side.Y*t.stride+column:],
				t.stride, 0, 1/(filterUnit*(1<<pixelBits)))
		}
		done += n
	}
}

// filterUnit is the post-filter's noise level, in steps.
const filterUnit = 0.5

// render writes the rough image to m, through the filter unless that is nil.
func (r rough) render(ctx context.Context, filter *prior.Stack, m *raster.Image) error {
	newPass := func() *stack.PlainPass { return nil }
	if filter != nil {
		network := filter.Weights().Network(r.channels())
		program := network.Compile(nn.Options{})
		newPass = func() *stack.PlainPass { return network.NewPass(program) }
	}
	return tiling.Run(ctx, tiling.Cut(image.Rectangle{Max: r.size}, renderSide), func() tiling.Worker {
		return &renderer{rough: r, image: m, pass: newPass(), spectra: stack.WhiteSpectra(r.channels())}
	}, nil)
}

type renderer struct {
	rough   rough
	image   *raster.Image
	pass    *stack.PlainPass // nil without a filter
	spectra stack.Spectra
	rowBuffer
}

func (w *renderer) Plan(region image.Rectangle) {
	if w.pass != nil {
		w.pass.Plan(w.rough.size, region)
	}
}

func (w *renderer) Run(region image.Rectangle) {
	r := w.rough
	if w.pass != nil {
		w.pass.Fill(r.read)
		w.pass.Tell(&w.spectra, nil)
		w.pass.Run()
	}
	w.resize(r.channels(), region.Dx())
	rgb := w.memory.Data[:r.channels()*region.Dx()]
	for y := region.Min.Y; y < region.Max.Y; y++ {
		if w.pass == nil {
			r.read(w.planes, region.Min.X, y)
		}
		for c := 0; c < len(w.planes) && w.pass != nil; c++ {
			estimate := w.pass.Estimate(c)
			w.planes[c] = estimate.Run(y, region.Min.X, region.Max.X)
		}
		yuv.ToRGB(w.rgb, w.planes)
		kernel.Affine(rgb, rgb, float32(filterUnit*r.relativeStep()), float32(r.relativeOrigin()))
		w.image.WriteRow(w.rgb, region.Min.X, y)
	}
}

// renderSide keeps a worker's planes small, as fresh memory costs more than the
// margins that each region repeats.
const renderSide = 260
