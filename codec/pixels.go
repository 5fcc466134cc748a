package codec

import (
	"context"
	"image"
	"math"

	"github.com/natprior/natprior/codec/internal/integer"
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

// read sets rows of luma and chroma to gain times the pixels from (x, y), less
// origin. Full scale is 1.
func (b *rowBuffer) read(planes [][]float32, m *raster.Image, x, y int, origin, gain float64) {
	b.resize(m.Channels, len(planes[0]))
	m.ReadRow(b.rgb, x, y)
	rgb := b.memory.Data[:m.Channels*len(planes[0])]
	kernel.Affine(rgb, rgb, float32(gain), float32(-origin*gain))
	yuv.ToLumaChroma(planes, b.rgb)
}

func (h *header) relativeOrigin() float64 { return float64(h.origin) / float64(h.fullScale()) }

// setSource readies the searcher for rectangle r of m. The last row and column
// are repeated to fill whole cells.
func (s *searcher) setSource(h *header, m *raster.Image, r image.Rectangle) {
	s.resize(r.Size(), m.Channels)
	resizePlanes(&s.source, m.Channels, len(s.samples[0]))
	var b rowBuffer
	b.resize(m.Channels, r.Dx())
	for y := range s.rows * s.Block {
		b.read(b.planes, m, r.Min.X, min(r.Min.Y+y, r.Max.Y-1), h.relativeOrigin(), (1<<pixelBits)/h.relativeStep())
		for p, from := range b.planes {
			row := s.source[p][y*s.stride:][:s.stride]
			for x, v := range from {
				const rounder = 3 << 22 // leaves the nearest integer in the lowest bits
				row[x] = int32(math.Float32bits(v+rounder) - math.Float32bits(rounder))
			}
			fill(row[r.Dx():], row[r.Dx()-1])
		}
	}
}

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
			integer.ToFloats(kernel.View(1, n, row[done:]), t.samples[p][y%side.Y*t.stride+column:], t.stride, 0, 1/(filterUnit*(1<<pixelBits)))
		}
		done += n
	}
}

// filterUnit is the post-filter's noise level, in steps.
const filterUnit = 0.5

// A sink takes rows of the final image from (x, y), with full scale 1.
type sink func(rgb [][]float32, x, y int)

// render passes the rough image, through the filter unless that is nil, to one
// sink for each worker.
func (r rough) render(ctx context.Context, filter *prior.Stack, newSink func() sink) error {
	newPass := func() *stack.PlainPass { return nil }
	if filter != nil {
		network := filter.Weights().Network(r.channels())
		program := network.Compile(nn.Options{})
		newPass = func() *stack.PlainPass { return network.NewPass(program) }
	}
	return tiling.Run(ctx, tiling.Cut(image.Rectangle{Max: r.size}, renderSide), func() tiling.Worker {
		return &renderer{rough: r, sink: newSink(), pass: newPass(), spectra: stack.WhiteSpectra(r.channels())}
	}, nil)
}

type renderer struct {
	rough   rough
	sink    sink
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
		w.sink(w.rgb, region.Min.X, y)
	}
}

// renderSide keeps a worker's planes small, as fresh memory costs more than the
// margins that each region repeats.
const renderSide = 260
