package denoise

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// Plain rounding would turn a smooth background of 2.4 counts into 2. Adding an
// even pattern of fractions first keeps its mean. The pattern is a lattice that
// repeats every ditherPeriod pixels and moves by ditherShift from row to row.
const (
	ditherPeriod, ditherStep, ditherShift = 233, 176, 153
	// ditherCounts is the 8-bit value above which half a count is under 1%, and
	// plain rounding, which has less error, takes over.
	ditherCounts = 50
)

type dither struct {
	pattern []float32
	below   float32 // 1 is full scale
}

// newDither returns the dither for rows of img, or nil for floats.
func newDither(img *raster.Image) *dither {
	if img.Depth() == raster.Float32 {
		return nil
	}
	d := &dither{pattern: make([]float32, img.Width+ditherPeriod), below: 2}
	if img.Depth() == raster.Uint8 {
		d.below = ditherCounts / float32(img.FullScale())
	}
	for i := range d.pattern {
		// It stays clear of half a count, so that a whole value keeps.
		d.pattern[i] = 0.98 * ((float32(i*ditherStep%ditherPeriod)+0.5)/ditherPeriod - 0.5) / float32(img.FullScale())
	}
	return d
}

// add dithers a row that starts at (x, y). scratch is as long as the row.
func (d *dither) add(row, scratch []float32, x, y int) {
	kernel.Affine(scratch, row, -1, d.below)
	kernel.WherePositive(scratch, d.pattern[(x+y%ditherPeriod*ditherShift)%ditherPeriod:], scratch)
	kernel.Axpy(row, scratch, 1)
}
