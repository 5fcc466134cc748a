package raster

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/parallel"
)

// PSNR returns the peak signal-to-noise ratio of b against a in decibels, over
// all channels; it is +Inf for equal images. peak is in a's own counts, and zero
// means the span of its [Image.Levels], which for a picture is full scale.
// Pictures of different depth are compared as fractions of their full scales,
// measurements as the numbers that they are, and images of different
// orientation as they are displayed. Alpha is not compared, nor are pixels that
// have no data in either image.
func PSNR(a, b *Image, peak float64) (float64, error) {
	p, err := newPair(a, b, peak)
	if err != nil {
		return 0, err
	}
	// Each image is multiplied by the other's unit, which is exact: v/255 equals 257v/65535.
	total, err := sumBands(p.a.Height, func(top, bottom int) (sum float64) {
		x, y := make([]float64, p.a.Width), make([]float64, p.a.Width)
		for row := top; row < bottom; row++ {
			for c := range a.Channels {
				p.a.readPrecisely(x, row, c)
				p.b.readPrecisely(y, row, c)
				for i, why := range p.missing.Row(0, row) {
					if why != Present {
						x[i], y[i] = 0, 0
					}
				}
				for i := range x {
					d := float64(x[i]*p.unitB) - float64(y[i]*p.unitA)
					sum += d * d
				}
			}
		}
		return sum
	})
	return 20*math.Log10(p.unitB*p.peak) - 10*math.Log10(total/float64(p.pixels*a.Channels)), err
}

// pair is two images of one shape.
type pair struct {
	a, b *Image
	// A sample of a over unitA is comparable to one of b over unitB.
	unitA, unitB float64
	// black and peak are in a's counts.
	black, peak float64
	// missing marks the pixels that either lacks, and pixels counts the others.
	missing *Mask
	pixels  int
}

func newPair(a, b *Image, peak float64) (pair, error) {
	if err := errors.Join(a.Validate(), b.Validate()); err != nil {
		return pair{}, err
	}
	if a.Meta.Orientation != b.Meta.Orientation {
		a, b = a.Upright(), b.Upright()
	}
	switch {
	case a.Bounds() != b.Bounds():
		return pair{}, fmt.Errorf("the sizes differ: %dx%d and %dx%d", a.Width, a.Height, b.Width, b.Height)
	case a.Channels+b.Channels == 4 && a.Channels != 2:
		return pair{}, errors.New("one image is grey and the other is in colour")
	case a.Channels != b.Channels:
		return pair{}, fmt.Errorf("one image has %d channels and the other %d", a.Channels, b.Channels)
	case !(peak >= 0) || math.IsInf(peak, 0):
		return pair{}, fmt.Errorf("the peak must be a positive number, not %g", peak)
	}
	if a.negative() != b.negative() {
		a, b = a.positive(), b.positive()
	}
	levels := a.Levels()
	p := pair{a: a, b: b, unitA: 1, unitB: 1, black: levels.Low, peak: cmp.Or(peak, levels.Span())}
	if a.FullScale() != b.FullScale() && asFractions(a, b) {
		p.unitA, p.unitB = a.FullScale(), b.FullScale()
	}
	p.missing = union(a.Missing(), b.Missing())
	if p.pixels = a.Width*a.Height - p.missing.Count(); p.pixels == 0 {
		return p, errors.New("no pixel has data in both images")
	}
	return p, nil
}

// asFractions reports whether two images are to be compared as fractions of their
// full scales. If one may hold measurements, that goes by which reading makes
// their values more alike.
func asFractions(a, b *Image) bool {
	if a.Depth() <= Uint16 && b.Depth() <= Uint16 {
		return true
	}
	size := func(r Range) float64 { return math.Log(max(-r.Low, r.High)) }
	ratio := size(a.Range()) - size(b.Range())
	return !(math.Abs(ratio) < math.Abs(ratio-math.Log(a.FullScale()/b.FullScale())))
}

// positive returns m with its lowest sample as black.
func (m *Image) positive() *Image {
	if !m.negative() {
		return m
	}
	levels := m.Levels()
	out := m.mapped(Float64, func(v float64) float64 { return (levels.High - v) / levels.Span() })
	out.Meta.native.tiff = nil
	return out
}

func union(a, b *Mask) *Mask {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	for i, why := range b.Pixels {
		a.Pixels[i] = max(a.Pixels[i], why)
	}
	return a
}

// bandRows trades the rows that SSIM filters twice against cache.
const bandRows = 72

// sumBands adds up band(top, bottom) over the rows, in a fixed order.
func sumBands(rows int, band func(top, bottom int) float64) (total float64, err error) {
	sums := make([]float64, (rows+bandRows-1)/bandRows)
	parallel.For(len(sums), func(_, i int) { sums[i] = band(i*bandRows, min(rows, (i+1)*bandRows)) })
	for _, s := range sums {
		total += s
	}
	if math.IsNaN(total) || math.IsInf(total, 0) {
		return 0, errors.New("the images hold values too large to compare")
	}
	return total, nil
}
