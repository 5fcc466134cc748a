package denoise

import (
	"math"

	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// clipping describes white noise that was cut off at black and white when the
// image was stored as integers. Near those rails the noise is weaker, and its
// mean is not zero: a true 0 reads as 0.4 deviations. Values are in deviations.
type clipping struct {
	white float32
	// By the mean of the stored values, in equal steps from black to white:
	truth    [clipSteps + 2]float32 // the true value
	variance [clipSteps + 2]float32
	atRail   [clipSteps + 2]float32 // the share of samples that are black or white
}

const (
	clipSteps = 1024
	// Below minClippedCounts of deviation the bias is lost in rounding, and
	// zeros are more likely to be true counts.
	minClippedCounts = 2.5
	// minClippedVariance is the least variance assumed at a rail.
	minClippedVariance = 0.3
)

func newClipping(deviation float64) *clipping {
	white := 1 / deviation
	c := &clipping{white: float32(white)}
	// moments gives the mean, mean square and share at the rails for a true
	// value t.
	moments := func(t float64) (mean, square, atRail float64) {
		density := func(z float64) float64 { return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) }
		black, over := math.Erfc(t/math.Sqrt2)/2, math.Erfc((white-t)/math.Sqrt2)/2
		between := 1 - black - over
		mean = t*between + density(t) - density(white-t) + white*over
		square = (t*t+1)*between + t*density(t) - (white+t)*density(white-t) + white*white*over
		return mean, square, black + over
	}
	// Newton's method, from the last step's answer; the slope of the mean is
	// the share between the rails. Means that no value in range gives go
	// straight to the rail.
	t := 0.0
	for i := range c.truth {
		stored := white * float64(i) / clipSteps
		var mean, square, atRail float64
		for range 3 {
			mean, square, atRail = moments(t)
			t = min(max(t+(stored-mean)/(1-atRail), 0), white)
		}
		c.truth[i], c.atRail[i] = float32(t), float32(atRail)
		c.variance[i] = float32(max(square-mean*mean, minClippedVariance*min(1, white*white/16)))
	}
	return c
}

func (c *clipping) lookUp(table *[clipSteps + 2]float32, stored float32) float32 {
	at := min(max(stored/c.white, 0), 1) * clipSteps
	i := int(at)
	return table[i] + (table[i+1]-table[i])*(at-float32(i))
}

// precision is for Pyramid.SetPrecision. Each plane gets the mean variance of
// the channels.
func (c *clipping) precision(rows [][]float32) {
	rgb := rowPlanes(len(rows), len(rows[0]))
	yuv.ToRGB(rgb, rows)
	for i := range rows[0] {
		var sum float32
		for _, channel := range rgb {
			sum += c.lookUp(&c.variance, channel[i])
		}
		for _, row := range rows {
			row[i] = float32(len(rows)) / sum
		}
	}
}

// restore replaces denoised luma/chroma rows, which are means of stored
// values, by the true values. rgb is scratch memory.
func (c *clipping) restore(planes, rgb [][]float32) {
	yuv.ToRGB(rgb, planes)
	for _, row := range rgb {
		for i, stored := range row {
			row[i] = c.lookUp(&c.truth, stored)
		}
	}
	yuv.ToLumaChroma(planes, rgb)
}

// clipping returns how white noise of the given deviation was clipped, or nil
// if the image does not have the samples at the rails that this would leave.
func (s *source) clipping(deviation float64) *clipping {
	if s.Depth() == raster.Float32 || deviation*s.FullScale() < minClippedCounts || deviation > 1 {
		return nil
	}
	const run, rows = 16, 256
	c, channels := newClipping(deviation), rowPlanes(s.Channels, s.Width)
	var expected, found, beside float32
	near := float32(0.45 * deviation)
	for y := 0; y < s.Height; y += 1 + s.Height/rows {
		s.ReadRow(channels, 0, y)
		for _, row := range channels {
			for ; len(row) >= run; row = row[run:] {
				var sum, atRail, nearRail float32
				for _, v := range row[:run] {
					if sum += v; v <= 0 || v >= 0.99999 {
						atRail++
					} else if min(v, 1-v) < near {
						nearRail++
					}
				}
				// A run that is all black or white is a border, not noise.
				if share := c.lookUp(&c.atRail, sum/run*c.white); atRail < run && share > 0.02 {
					expected, found, beside = expected+share*run, found+atRail, beside+nearRail
				}
			}
		}
	}
	// Scaled photon counts also pile up at zero, but leave a gap beside it.
	if found <= 0.6*expected || beside < 0.15*found {
		return nil
	}
	return c
}
