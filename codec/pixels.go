package codec

import (
	"context"
	"image"
	"math"

	"github.com/natprior/natprior/codec/internal/integer"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/shrinkage"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// rowBuffer holds a row of each channel, in RGB and in luma and chroma.
type rowBuffer struct {
	memory   kernel.Matrix
	rgb, yuv [][]float32
}

func (b *rowBuffer) resize(channels, width int) {
	b.memory.Resize(2*channels, width)
	b.rgb, b.yuv = b.rgb[:0], b.yuv[:0]
	for c := range channels {
		b.rgb, b.yuv = append(b.rgb, b.memory.Row(c)), append(b.yuv, b.memory.Row(channels+c))
	}
}

// read sets rows of luma and chroma to gain times the pixels from (x, y), less
// origin. Full scale is 1.
func (b *rowBuffer) read(yuv [][]float32, m *raster.Image, x, y int, origin, gain float64) {
	b.resize(m.Channels, len(yuv[0]))
	m.ReadRow(b.rgb, x, y)
	rgb := b.memory.Data[:m.Channels*len(yuv[0])]
	kernel.Affine(rgb, rgb, float32(gain), float32(-origin*gain))
	pyramid.ToLumaChroma(yuv, b.rgb)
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
		b.read(b.yuv, m, r.Min.X, min(r.Min.Y+y, r.Max.Y-1), h.relativeOrigin(), (1<<pixelBits)/h.relativeStep())
		for p, from := range b.yuv {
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
func (r rough) read(yuv [][]float32, x, y int) {
	side := r.tileSize
	tiles := r.tiles[y/side.Y*((r.size.X+side.X-1)/side.X):]
	for done := 0; done < len(yuv[0]); {
		t, column := &tiles[(x+done)/side.X], (x+done)%side.X
		n := min(len(yuv[0])-done, side.X-column)
		for p, row := range yuv {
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
	type worker struct {
		rowBuffer
		sink    sink
		pass    *shrinkage.Pass
		pyramid pyramid.Pyramid
	}
	var prepared *shrinkage.Prepared
	if filter != nil {
		prepared = shrinkage.Prepare(filter)
	}
	regions, spectra := pyramid.Cut(image.Rectangle{Max: r.size}, renderSide), prior.WhiteSpectra(r.channels())
	unit, origin := filterUnit*r.relativeStep(), r.relativeOrigin()
	workers := make([]worker, parallel.Workers(len(regions)))
	for i := range workers {
		if workers[i].sink = newSink(); filter != nil {
			workers[i].pass = prepared.NewPass()
			workers[i].pyramid.Unused = pyramid.Levels - 1 - filter.Shape.Stages[0].Level
			workers[i].pyramid.Reserve(r.size, r.channels(), regions, workers[i].pass.Reach())
		}
	}
	return parallel.Try(ctx, len(regions), func(worker, i int) error {
		w, region := &workers[worker], regions[i]
		if filter != nil {
			w.pyramid.Plan(r.size, r.channels(), region, w.pass.Reach())
			w.pyramid.Fill(r.read)
			w.pyramid.SetPrecision(nil)
			w.pass.Run(&w.pyramid, &spectra)
		}
		w.resize(r.channels(), region.Dx())
		level, rgb := &w.pyramid.Level[0], w.memory.Data[:r.channels()*region.Dx()]
		for y := region.Min.Y; y < region.Max.Y; y++ {
			if filter == nil {
				r.read(w.yuv, region.Min.X, y)
			} else {
				at := image.Pt(region.Min.X, y).Sub(level.Pixels().Min)
				for c, plane := range level.Estimate {
					w.yuv[c] = plane.Row(at.Y)[at.X:][:region.Dx()]
				}
			}
			pyramid.ToRGB(w.rgb, w.yuv)
			kernel.Affine(rgb, rgb, float32(unit), float32(origin))
			w.sink(w.rgb, region.Min.X, y)
		}
		return nil
	})
}

// renderSide keeps a worker's planes small, as fresh memory costs more than the
// margins that each region repeats.
const renderSide = 260
