package raster

import (
	"math"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/tiff"
)

func ramp(depth Depth, from, to float64) *Image {
	return filledWith(New(101, 50, 1, false, depth), func(i int) float64 { return from + (to-from)*float64(i%101)/100 })
}

func TestMeasurementsAreStretchedForPictureFormats(t *testing.T) {
	negative, hot := ramp(Float32, 0, 1), ramp(Float32, 100, 500)
	negative.Meta.native.tiff = &tiffOrigin{encoding: packed.Encoding{Bits: 32, Float: true},
		photometric: tiff.MinIsWhite}
	hot.F32[200], hot.F32[201] = 1e6, float32(math.NaN())
	for says, c := range map[string]struct {
		m           *Image
		format      Format
		left, right float64
	}{
		"-1 is now black and 0 white":      {ramp(Float32, -1, 0), PNG, 0, 1},
		"64 is now black and 4080 white":   {ramp(Uint32, 64, 4080), PNG, 0, 1},
		"-400 is now black and 8000 white": {ramp(Int16, -400, 8000), PNM, 0, 1},
		"0 is now black and 1e-06 white":   {ramp(Float64, 0, 1e-6), PNG, 0, 1},
		"100 is now black and 900 white":   {ramp(Uint16, 100, 900), JPEG, 0, 1},
		"outside 100 to 500 (clipped)":     {hot, PNG, 0, 1},
		"float precision":                  {negative, PNG, 1, 0},
		"64-bit float precision":           {ramp(Float64, 0.25, 0.5), PNG, 0.25, 0.5},
		"32-bit precision":                 {ramp(Uint32, 1<<30, 1<<31), PNG, 0.25, 0.5},
	} {
		f, omitted := through(t, single(c.m), EncodeOptions{Format: c.format, JPEGQuality: 100})
		row := newPlanes(1, 101)
		f.Pages[0].ReadRow(row, 0, 0)
		if math.Abs(float64(row[0][0])-c.left)+math.Abs(float64(row[0][100])-c.right) > 0.01 ||
			!strings.Contains(omitted, says) {
			t.Errorf("%s: the ramp runs from %g to %g, without %q", says, row[0][0], row[0][100], omitted)
		}
	}
}

func TestConversionKeepsGapsApartFromData(t *testing.T) {
	m := &Image{Width: 3, Height: 1, Channels: 1, U16: []uint16{0, 1, 65535}, NoData: new(0.)}
	for _, depth := range []Depth{Uint8, Float32, Int32} {
		if out := m.Convert(depth); out.Missing().Count() != 1 || out.store().value(2) != out.FullScale() {
			t.Errorf("%v gives %v", depth, out.store())
		}
	}
}

func TestQualityOfMeasurementsLeavesOutGaps(t *testing.T) {
	a, b := ramp(Int32, 2e9, 2e9+1000), ramp(Float64, 2e9+10, 2e9+1010)
	whole := must(SSIM(a, b, 0))(t)
	a.NoData, a.I32[2000], b.F64[3000] = new(0.), 0, math.NaN()
	if db, ssim := must(PSNR(a, b, 0))(t), must(SSIM(a, b, 0))(t); math.Abs(db-40) > 1e-9 ||
		math.Abs(ssim-whole) > 1e-4 {
		t.Errorf("got %g dB, and SSIM %g for %g", db, ssim, whole)
	}
}

func TestFloatsAreComparedAsFractionsOrAsCounts(t *testing.T) {
	for _, c := range []struct {
		counts, floats *Image
		db             float64
	}{
		{ramp(Uint8, 0, 100), ramp(Float32, -0.1, 100./255-0.1), 20},
		{ramp(Uint16, 0, 100), ramp(Float32, 0.001, 100./65535+0.001), 60},
		{ramp(Uint16, 1000, 2000), ramp(Float32, 1065.535, 2065.535), 60},
	} {
		if db := must(PSNR(c.counts, c.floats, 0))(t); math.Abs(db-c.db) > 1e-3 {
			t.Errorf("%v against %v gives %g dB", c.counts.Range(), c.floats.Range(), db)
		}
	}
}
