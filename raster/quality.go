package raster

import (
	"errors"
	"fmt"
	"image"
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
				p.read(x, y, 0, row, c)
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
	across, down := gaussian(p.a.Width), gaussian(p.a.Height)
	width, height := p.a.Width-across.size+1, p.a.Height-down.size+1
	total, err := sumBands(height, func(top, bottom int) (sum float64) {
		for c := range a.Channels {
			for left := 0; left < width; left += stripColumns {
				sum += p.similarity(image.Rect(left, top, min(width, left+stripColumns), bottom), c, &across, &down)
			}
		}
		return sum
	})
	return total / float64(width*height*a.Channels), err
}

// stripColumns keeps the rows under a window in the first-level cache.
const stripColumns = 64

// similarity sums the index over the windows whose top left corners are in r.
func (p pair) similarity(r image.Rectangle, channel int, across, down *window) (sum float64) {
	// A place has four moments: x, y, x² + y² and xy.
	const moments, room = 4, stripColumns + ssimWindow
	var x, y [room]float64
	var raw, means [moments * room]float64
	var ring [ssimWindow][moments * stripColumns]float64 // the last rows, filtered across
	var shifted, rows [ssimWindow][]float64
	for k := range shifted {
		shifted[k] = raw[moments*k:]
	}
	n, read := moments*r.Dx(), r.Dx()+across.size-1
	for i := range r.Dy() + down.size - 1 {
		p.read(x[:read], y[:read], r.Min.X, r.Min.Y+i, channel)
		for j, u := range x[:read] {
			m, v := raw[moments*j:][:moments], y[j]
			m[0], m[1], m[2], m[3] = u, v, u*u+v*v, u*v
		}
		across.filter(ring[i%ssimWindow][:n], &shifted)
		if i+1 < down.size {
			continue
		}
		for k := range rows {
			rows[k] = ring[(i+1-down.size+k)%ssimWindow][:]
		}
		down.filter(means[:n], &rows)
		for m := means[:n]; len(m) >= moments; m = m[moments:] {
			cross, power := m[0]*m[1], m[0]*m[0]+m[1]*m[1]
			sum += (2*cross + ssimC1) * (2*(m[3]-cross) + ssimC2) / ((power + ssimC1) * (m[2] - power + ssimC2))
		}
	}
	return sum
}

// A window has size weights that sum to 1, and then zeros.
type window struct {
	size    int
	weights [ssimWindow]float64
}

// gaussian returns the window for a side of the given length.
func gaussian(length int) window {
	w, sum := window{size: min(ssimWindow, length)}, 0.0
	for i := range w.size {
		d := (float64(i) - float64(w.size-1)/2) / ssimSigma
		w.weights[i] = math.Exp(-d * d / 2)
		sum += w.weights[i]
	}
	for i := range w.size {
		w.weights[i] /= sum
	}
	return w
}

// filter sets dst to the weighted sum of rows. It is in float64, and so not a
// kernel, because a variance is a small difference of two such sums.
func (w *window) filter(dst []float64, rows *[ssimWindow][]float64) {
	n, k := len(dst), w.weights
	r0, r1, r2, r3, r4, r5 := rows[0][:n], rows[1][:n], rows[2][:n], rows[3][:n], rows[4][:n], rows[5][:n]
	r6, r7, r8, r9, r10 := rows[6][:n], rows[7][:n], rows[8][:n], rows[9][:n], rows[10][:n]
	k0, k1, k2, k3, k4, k5, k6, k7, k8, k9, k10 := k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7], k[8], k[9], k[10]
	for i := range dst {
		dst[i] = (k0*r0[i] + k1*r1[i] + k2*r2[i] + k3*r3[i] + k4*r4[i] + k5*r5[i]) + (k6*r6[i] + k7*r7[i] + k8*r8[i] + k9*r9[i] + k10*r10[i])
	}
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

// read fetches one channel of a row, from column left on, from both images, in units of the peak.
func (p pair) read(x, y []float64, left, row, channel int) {
	p.a.readPrecisely(x, left, row, channel, p.peak)
	p.b.readPrecisely(y, left, row, channel, p.peak)
}

func (m *Image) readPrecisely(dst []float64, left, row, channel int, peak float64) {
	step, full := m.Samples(), m.FullScale()
	switch at := (row*m.Width+left)*step + channel; m.Depth() {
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
