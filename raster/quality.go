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
	total, err := sumBands(p.a.Height, func(top, bottom int) (sum float64) {
		x, y := make([]float64, p.a.Width), make([]float64, p.a.Width)
		for row := top; row < bottom; row++ {
			for c := range a.Channels {
				p.read(x, y, row, c)
				for i := range x {
					sum += (x[i] - y[i]) * (x[i] - y[i])
				}
			}
		}
		return sum
	})
	return -10 * math.Log10(total/float64(a.Width*a.Height*a.Channels)), err
}

// The constants of Wang, Bovik, Sheikh and Simoncelli (2004), for a peak of 1.
const (
	ssimWindow = 11
	ssimSigma  = 1.5
	ssimC1     = 0.01 * 0.01
	ssimC2     = 0.03 * 0.03
)

// SSIM returns the mean structural similarity of Wang et al. (2004): an 11×11
// Gaussian window of deviation 1.5 at every place where it fits, averaged over
// the colour channels. The window is cut down for a smaller image. The
// arguments are those of PSNR.
func SSIM(a, b *Image, peak float64) (float64, error) {
	p, err := newPair(a, b, peak)
	if err != nil {
		return 0, err
	}
	across, down := gaussian(min(ssimWindow, p.a.Width)), gaussian(min(ssimWindow, p.a.Height))
	width, height := p.a.Width-len(across)+1, p.a.Height-len(down)+1
	total, err := sumBands(height, func(top, bottom int) (sum float64) {
		x, y := make([]float64, p.a.Width), make([]float64, p.a.Width)
		ring := make([]moments, len(down)*width) // the last rows, filtered across
		for c := range a.Channels {
			for row := top; row < bottom+len(down)-1; row++ {
				p.read(x, y, row, c)
				filterAcross(ring[row%len(down)*width:][:width], x, y, across)
				if first := row - len(down) + 1; first >= top {
					sum += similarityOfRow(ring, first, down)
				}
			}
		}
		return sum
	})
	return total / float64(width*height*a.Channels), err
}

// moments holds local means of x, y, x² + y² and xy.
type moments struct{ x, y, squares, product float64 }

func filterAcross(dst []moments, x, y, weights []float64) {
	for i := range dst {
		var m moments
		for k, w := range weights {
			u, v := x[i+k], y[i+k]
			m = moments{m.x + w*u, m.y + w*v, m.squares + w*(u*u+v*v), m.product + w*u*v}
		}
		dst[i] = m
	}
}

// similarityOfRow sums the index over the windows whose top row is first.
func similarityOfRow(ring []moments, first int, weights []float64) (sum float64) {
	width := len(ring) / len(weights)
	var starts [ssimWindow]int
	for k := range weights {
		starts[k] = (first + k) % len(weights) * width
	}
	for i := range width {
		var m moments
		for k, w := range weights {
			r := ring[starts[k]+i]
			m = moments{m.x + w*r.x, m.y + w*r.y, m.squares + w*r.squares, m.product + w*r.product}
		}
		cross, power := m.x*m.y, m.x*m.x+m.y*m.y
		sum += (2*cross + ssimC1) * (2*(m.product-cross) + ssimC2) / ((power + ssimC1) * (m.squares - power + ssimC2))
	}
	return sum
}

// gaussian returns n centred weights that sum to 1.
func gaussian(n int) []float64 {
	weights, sum := make([]float64, n), 0.0
	for i := range weights {
		d := (float64(i) - float64(n-1)/2) / ssimSigma
		weights[i] = math.Exp(-d * d / 2)
		sum += weights[i]
	}
	for i := range weights {
		weights[i] /= sum
	}
	return weights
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

// read fetches one channel of a row from both images, in units of the peak.
func (p pair) read(x, y []float64, row, channel int) {
	p.a.readPrecisely(x, row, channel, p.peak)
	p.b.readPrecisely(y, row, channel, p.peak)
}

func (m *Image) readPrecisely(dst []float64, row, channel int, peak float64) {
	step, full := m.Samples(), m.FullScale()
	switch at := row*m.Width*step + channel; m.Depth() {
	case Uint8:
		divide(dst, m.U8[at:], step, full, 1/peak)
	case Uint16:
		divide(dst, m.U16[at:], step, full, 1/peak)
	default:
		divide(dst, m.F32[at:], step, full, 1/peak)
	}
}

// divide is exact enough that v/255 equals 257v/65535.
func divide[T sample](dst []float64, src []T, step int, full, gain float64) {
	for i := range dst {
		dst[i] = float64(src[i*step]) / full * gain
	}
}

// bandRows trades the rows that SSIM filters twice against idle processors.
const bandRows = 128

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
