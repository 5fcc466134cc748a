package raster

import (
	"errors"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/parallel"
)

// PSNR returns the peak signal-to-noise ratio of b against a in decibels, over
// all colour samples; it is +Inf for equal images. peak is in a's own counts,
// and zero means full scale. Images of different depth are compared as
// fractions of their full scales, and images of different orientation as they
// are displayed. Alpha is not compared.
func PSNR(a, b *Image, peak float64) (float64, error) {
	p, err := newPair(a, b, peak)
	if err != nil {
		return 0, err
	}
	// Each image is multiplied by the other's full scale, which is exact: v/255
	// equals 257v/65535.
	fullA, fullB := a.FullScale(), b.FullScale()
	total, err := sumBands(p.a.Height, func(top, bottom int) (sum float64) {
		x, y := make([]float64, p.a.Width), make([]float64, p.a.Width)
		for row := top; row < bottom; row++ {
			for c := range a.Channels {
				p.a.readPrecisely(x, row, c)
				p.b.readPrecisely(y, row, c)
				for i := range x {
					d := float64(x[i]*fullB) - float64(y[i]*fullA)
					sum += d * d
				}
			}
		}
		return sum
	})
	return 20*math.Log10(fullA*fullB*p.peak) - 10*math.Log10(total/float64(a.Width*a.Height*a.Channels)), err
}

// pair is two images of one shape, and their peak as a fraction of full scale.
type pair struct {
	a, b *Image
	peak float64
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
	case a.Channels != b.Channels:
		return pair{}, errors.New("one image is grey and the other is in colour")
	case !(peak >= 0) || math.IsInf(peak, 0):
		return pair{}, fmt.Errorf("the peak must be a positive number, not %g", peak)
	case peak == 0:
		return pair{a, b, 1}, nil
	}
	return pair{a, b, peak / a.FullScale()}, nil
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
		return 0, errors.New("an image holds samples that are infinite or not a number")
	}
	return total, nil
}
