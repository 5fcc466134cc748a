package denoise

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/denoise/internal/merge"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// A job is the denoising of a region of one source.
type job struct {
	Options
	part   *raster.Image
	source *source
	field  *field
	region image.Rectangle
	result *raster.Image // of the region; starts as the input
	slides bool          // is set by a method whose passes go down their tiles in bands
	// If there are unmerged planes, those of the source, the model is given the merged ones.
	merged   merge.Result
	unmerged []tiling.Map
}

// strength returns the factor on a plane's noise, and the share of its change that is applied.
func (j *job) strength(plane int) (factor float64, share float32) {
	s := valueOf(j.Strength)
	if plane > 0 {
		s *= valueOf(j.Chroma)
	}
	return max(s, 1), float32(min(s, 1))
}

func (j *job) run(ctx context.Context, m method, progress func(done, tiles int)) error {
	// Less noise than this is less than a float32 can tell.
	if math.Sqrt(j.field.variance()) < 0x1p-24 {
		return nil
	}
	newPass, err := m(j)
	if err != nil {
		return err
	}
	tiles := tiling.Cut(j.region, j.tileSide)
	if j.slides {
		tiles = tiling.Strips(j.region, j.tileSide)
	}
	newWorker := func() tiling.Worker { return &worker{job: j, pass: newPass(), reader: reader{source: j.source}} }
	if err := tiling.Run(ctx, tiles, newWorker, func(done int) { progress(done, len(tiles)) }); err != nil {
		return err
	}
	j.fillTransients()
	for y := j.region.Min.Y; y < j.region.Max.Y && j.HotPixels != nil; y++ {
		spikes := slices.Clone(j.source.spikesIn(j.region.Min.X, y, j.region.Dx()))
		missing := j.source.missing.Row(0, y)
		spikes = slices.DeleteFunc(spikes, func(s spike) bool {
			return missing != nil && missing[s.x] != raster.Present
		})
		*j.HotPixels += len(slices.CompactFunc(spikes, func(a, b spike) bool { return a.x == b.x }))
	}
	return nil
}

// A worker denoises tiles of one job.
type worker struct {
	*job
	pass           pass
	reader         reader
	planes, change rowBuffer
}

func (w *worker) Plan(tile image.Rectangle) { w.pass.Plan(w.source.size(), tile) }

func (w *worker) Run(tile image.Rectangle) {
	rows := tile.Dy()
	if w.slides {
		rows = tiling.BandRows
	}
	for y := tile.Min.Y; y < tile.Max.Y; y += rows {
		w.addChange(image.Rect(tile.Min.X, y, tile.Max.X, min(y+rows, tile.Max.Y)))
	}
}

// addChange adds to the result what the pass does to a band.
func (w *worker) addChange(band image.Rectangle) {
	if w.unmerged != nil {
		w.pass.denoise(band, tiling.Planes(w.merged.Planes))
	} else {
		w.pass.denoise(band, w.reader.read)
	}
	s, x := w.source, band.Min.X
	planes, change := w.planes.get(s.Channels, band.Dx()), w.change.get(s.Channels, band.Dx())
	_, lumaShare := w.strength(0)
	for y := band.Min.Y; y < band.Max.Y; y++ {
		for c, row := range planes {
			_, share := w.strength(c)
			w.pass.change(row, &w.reader, c, x, y, share)
			if w.unmerged != nil {
				kernel.Axpy(row, w.merged.Planes[c].Row(y)[x:], share)
				kernel.Axpy(row, w.unmerged[c].Run(y, x, band.Max.X), -share)
			}
		}
		yuv.ToRGB(change, planes)
		w.reader.dither(change, x, y)
		w.reader.undoCorrections(change, x, y, lumaShare, w.HotPixels != nil)
		w.result.AddRow(change, s.span.Span(), x-w.region.Min.X, y-w.region.Min.Y, s.missing.Row(x, y))
	}
}

// difference sets row to gain times the estimate less the noisy plane, from (x, y) on.
func difference(row []float32, estimate, noisy tiling.Map, x, y int, gain float32) {
	kernel.Combine(row, estimate.Run(y, x, x+len(row)), noisy.Run(y, x, x+len(row)), 1, -1)
	if gain != 1 {
		kernel.Scale(row, row, gain)
	}
}
