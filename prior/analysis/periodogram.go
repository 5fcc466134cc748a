package analysis

import (
	"context"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
)

const (
	// leastTile is the smallest side that has enough rings for a slope.
	leastTile = 8
	// tilesAcross limits the tiles along either side of an image, and so the time
	// that a large one takes.
	tilesAcross = 16
	// mendedRun is the longest run of missing pixels that is bridged. Dead pixels
	// would leave no tile whole, and longer bridges lack the high frequencies.
	mendedRun = 4
)

// A tiler measures the power spectra of images, as the mean over tiles that overlap
// by half, each under a Hann window.
type tiler struct{ waves kernel.Matrix }

// measure returns the spectrum of an image's luminance in the order of an FFT, and
// the side of the tiles: the largest even one up to limit that fits the image, halved
// until some tile is free of holes. The spectrum is nil if none is, or all are flat.
func (t *tiler) measure(ctx context.Context, m dataset.Image, limit int) (power []float64, side int, _ error) {
	for side = min(limit, m.Width, m.Height) &^ 1; side >= leastTile; side = side / 2 &^ 1 {
		if t.waves.Cols != side {
			t.waves = spectral.Waves(side)
		}
		columns, rows := tileStarts(m.Width, side), tileStarts(m.Height, side)
		sums, counts := make([][]float64, len(rows)), make([]float64, len(rows))
		err := parallel.Try(ctx, len(rows), func(_, row int) error {
			periodogram, values := spectral.NewPeriodogram(t.waves), make([]float32, m.Channels*side*side)
			sums[row] = make([]float64, side*side)
			for _, x := range columns {
				whole := m.Read(values, x, rows[row], side, side)
				if tile := kernel.View(side, side, luminanceOf(values, m.Channels)); whole || interpolateHoles(tile) {
					kernel.Affine(tile.Data, tile.Data, 1, -tile.Data[0])
					periodogram.Add(sums[row], tile)
					counts[row]++
				}
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
		power = sums[0]
		for _, sum := range sums[1:] {
			floats.Add(power, sum)
		}
		power[0] = 0
		if floats.Max(power) > 0 {
			floats.Scale(1/floats.Sum(counts), power)
			return power, side, nil
		}
	}
	return nil, 0, nil
}

// tileStarts spreads tiles evenly from one end of a length to the other.
func tileStarts(length, side int) []int {
	steps := min(tilesAcross-1, (2*(length-side)+side-1)/side)
	starts := make([]int, steps+1)
	for i := range starts {
		starts[i] = i * (length - side) / max(1, steps)
	}
	return starts
}

// luminanceOf turns the first of the channels in values into luminance, and returns it.
func luminanceOf(values []float32, channels int) []float32 {
	planes := kernel.Rows(kernel.View(channels, len(values)/channels, values))
	if channels == 3 {
		yuv.ToGrey(planes[0], planes)
	}
	return planes[0]
}

// interpolateHoles interpolates over short runs of NaN along rows, and reports whether none is left.
func interpolateHoles(tile kernel.Matrix) bool {
	for _, row := range kernel.Rows(tile) {
		for first := 0; first < len(row); first++ {
			end := first
			for end < len(row) && math.IsNaN(float64(row[end])) {
				end++
			}
			if end-first > mendedRun {
				return false
			}
			before, after := first-1, end
			if first == 0 {
				before = after
			} else if end == len(row) {
				after = before
			}
			for x := first; x < end; x++ {
				row[x] = row[before] + (row[after]-row[before])*float32(x-first+1)/float32(end-first+1)
			}
		}
	}
	return true
}
