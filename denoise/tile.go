package denoise

import (
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// maxChange is the most that a value may move, in deviations of its noise.
// Whatever a model makes of an image unlike those it learned from, it can then
// do little more harm than the noise did.
const maxChange = 6

// job is what the workers on one image share.
type job struct {
	source  *source
	region  image.Rectangle
	result  *raster.Image // of the region; starts as the input
	noise   *Noise
	spectra stack.Spectra
	share   []float32 // by plane: how much of the change is applied
	clipped *clipping // nil unless white noise was cut off at black and white
	dither  *dither   // nil for floats
	spots   bool      // the sums of spots are to be kept
}

func newJob(ctx context.Context, source *source, region image.Rectangle, opts Options) (*job, error) {
	strength, err := factor("strength", opts.Strength)
	if err != nil {
		return nil, err
	}
	chroma, err := factor("chroma", opts.Chroma)
	if err != nil {
		return nil, err
	}
	noise, planes := opts.Noise, source.Channels
	if !(noise.deviation >= 0) || math.IsInf(noise.deviation, 0) {
		return nil, fmt.Errorf("sigma must be a finite number, zero or more, not %g", noise.Sigma())
	}
	if !noise.White() && len(noise.densities) != planes {
		return nil, errNoiseChannels
	}
	j := &job{source: source, region: region, result: source.original.Crop(region), noise: noise, spectra: noise.spectra(planes)}
	for c, s := range []float64{strength, strength * chroma, strength * chroma}[:planes] {
		j.share = append(j.share, float32(min(s, 1)))
		for _, level := range j.spectra {
			kernel.Scale(level[c][:], level[c][:], float32(max(s*s, 1)))
		}
	}
	if j.idle() {
		return j, nil
	}
	j.dither = newDither(source.Image)
	if noise.White() {
		j.clipped = source.clipping(noise.deviation)
	}
	if !noise.correlated {
		windows, err := source.survey(ctx, 0)
		if err != nil {
			return nil, err
		}
		j.spots = hasSpots(windows)
	}
	return j, nil
}

// idle reports whether the result is the input: there is nothing to remove, or
// less than a float32 can tell.
func (j *job) idle() bool {
	return j.share[0] == 0 || j.noise.deviation <= max(j.source.peak*0x1p-24, 1e-37)
}

// worker denoises tiles of one job.
type worker struct {
	*job
	pass    pass
	pyramid pyramid.Pyramid
	rows    kernel.Matrix
	keeper  spotKeeper
}

// scratch returns three sets of a row for each plane.
func (w *worker) scratch(width int) (a, b, c [][]float32) {
	planes := w.source.Channels
	w.rows.Resize(3*planes, width)
	rows := kernel.Rows(w.rows)
	return rows[:planes], rows[planes : 2*planes], rows[2*planes:]
}

func (w *worker) denoise(tile image.Rectangle) {
	area := tile
	if w.spots {
		area = tile.Inset(-spotReach).Intersect(w.source.Bounds())
	}
	w.pyramid.Plan(w.source.Bounds().Size(), w.source.Channels, area, w.pass.Reach())
	var rgb [][]float32
	w.pyramid.Fill(func(planes [][]float32, x, y int) {
		if rgb == nil {
			rgb, _, _ = w.scratch(len(planes[0]))
		}
		w.source.readPlanes(planes, rgb, x, y, float32(1/w.noise.deviation))
	})
	switch {
	case w.clipped != nil:
		w.pyramid.SetPrecision(w.clipped.precision)
	case w.noise.curve != nil:
		w.pyramid.SetPrecision(w.noise.curve.precision)
	default:
		w.pyramid.SetPrecision(nil)
	}
	w.pass.Run(&w.pyramid, &w.spectra)
	if w.spots {
		w.keeper.keepSums(&w.pyramid.Level[0], area)
	}
	w.write(tile)
}

// write adds the change that the pass made to the result.
func (w *worker) write(tile image.Rectangle) {
	level := &w.pyramid.Level[0]
	corner := tile.Min.Sub(level.Pixels().Min)
	change, rgb, out := w.scratch(tile.Dx())
	var limits [3]float32
	for c := range change {
		limits[c] = w.limit(c)
	}
	for i := range tile.Dy() {
		y := corner.Y + i
		for c, row := range change {
			copy(row, level.Estimate[c].Row(y)[corner.X:])
		}
		if w.clipped != nil {
			w.clipped.restore(change, rgb)
		}
		for c, row := range change {
			kernel.Axpy(row, level.Noisy[c].Row(y)[corner.X:], -1)
			kernel.Clamp(row, row, -limits[c], limits[c])
			kernel.Scale(row, row, w.share[c]*float32(w.noise.deviation))
		}
		yuv.ToRGB(rgb, change)
		w.source.original.ReadRow(out, tile.Min.X, tile.Min.Y+i)
		for c, row := range out {
			w.source.clearHidden(rgb[c], tile.Min.X, tile.Min.Y+i)
			kernel.Axpy(row, rgb[c], 1)
			if w.dither != nil {
				w.dither.add(row, rgb[c], tile.Min.X, tile.Min.Y+i)
			}
		}
		w.result.WriteRow(out, tile.Min.X-w.region.Min.X, tile.Min.Y+i-w.region.Min.Y)
	}
}

// limit returns how far a value of a plane may move.
func (j *job) limit(plane int) float32 {
	variance := j.spectra[0][plane].Variance()
	if j.noise.curve != nil {
		variance *= slices.Max(j.noise.curve.factors)
	}
	return maxChange * float32(math.Sqrt(float64(variance)))
}
