package raster

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// The constants of Wang, Bovik, Sheikh and Simoncelli (2004), for a peak of 1.
const (
	ssimWindow = 11
	ssimSigma  = 1.5
	ssimC1     = 0.01 * 0.01
	ssimC2     = 0.03 * 0.03
)

const (
	// tileColumns keeps a band's tile in the second-level cache.
	tileColumns = 112
	// One matrix product filters so many columns, or rows. Fewer would leave the
	// kernel's registers empty, and more would multiply mostly zeros.
	productColumns, productRows = 16, 12
)

// SSIM returns the mean structural similarity of Wang et al. (2004): an 11×11
// Gaussian window of deviation 1.5 at every place where it fits, averaged over
// the colour channels. The window is cut down for a smaller image. The
// arguments are those of PSNR. Values count from a's black level, and windows
// whose centre has no data are left out.
func SSIM(a, b *Image, peak float64) (float64, error) {
	p, err := newPair(a, b, peak)
	if err != nil {
		return 0, err
	}
	size := image.Pt(min(ssimWindow, p.a.Width), min(ssimWindow, p.a.Height))
	across, down := slidingGaussian(size.X, productColumns).Transpose(), slidingGaussian(size.Y, productRows)
	width, height := p.a.Width-size.X+1, p.a.Height-size.Y+1
	p.a, p.b = p.a.Filled(p.missing), p.b.Filled(p.missing)
	windows := width * height
	for y := 0; p.missing != nil && y < height; y++ {
		windows -= (&Mask{width, p.missing.Row(size.X/2, y+size.Y/2)[:width]}).Count()
	}
	if windows == 0 { // only the edges have data, which now fills the rest
		windows, p.missing = width*height, nil
	}
	total, err := sumBands(height, func(top, bottom int) (sum float64) {
		t := ssimTile{across: across, down: down, reach: size.Sub(image.Pt(1, 1))}
		for left := 0; left < width; left += tileColumns {
			t.read(p, image.Rect(left, top, min(width, left+tileColumns), bottom))
			for c := range a.Channels {
				sum += t.similarity(c)
			}
		}
		return sum
	})
	return total / float64(windows*a.Channels), err
}

// slidingGaussian is sliding for the window of SSIM.
func slidingGaussian(size, n int) kernel.Matrix {
	weights, sum := make([]float64, size), 0.0
	for i := range weights {
		d := (float64(i) - float64(size-1)/2) / ssimSigma
		weights[i] = math.Exp(-d * d / 2)
		sum += weights[i]
	}
	window := make([]float32, size)
	for i, w := range weights {
		window[i] = float32(w / sum)
	}
	return sliding(window, n)
}

// sliding returns n rows, each with the window one place further on.
func sliding(window []float32, n int) kernel.Matrix {
	m := kernel.NewMatrix(n, n+len(window)-1)
	for row := range n {
		copy(m.Row(row)[row:], window)
	}
	return m
}

// An ssimTile holds the pixels under the windows whose top left corners are in a
// rectangle.
type ssimTile struct {
	across, down kernel.Matrix
	reach, size  image.Point      // of a window past its corner, and of the rectangle
	pixels       [2]kernel.Matrix // of each image, a channel a row
	absent       []Absence        // of the windows' centres; empty if all have data
	// These hold four moments, one below the other: as read, filtered across,
	// and filtered both ways.
	raw, half, means kernel.Matrix
}

func (t *ssimTile) read(p pair, r image.Rectangle) {
	t.size = r.Size()
	area := t.size.Add(t.reach)
	rows := make([][]float32, p.a.Channels)
	t.absent = t.absent[:0]
	for y := r.Min.Y; p.missing != nil && y < r.Max.Y; y++ {
		t.absent = append(t.absent, p.missing.Row(r.Min.X+(t.reach.X+1)/2, y+(t.reach.Y+1)/2)[:t.size.X]...)
	}
	for i, m := range []*Image{p.a, p.b} {
		counts := [2]float64{1, p.unitB / p.unitA}[i]
		levels := Range{p.black * counts, (p.black + p.peak) * counts}
		t.pixels[i].Resize(m.Channels, area.X*area.Y)
		for y := range area.Y {
			for c := range m.Channels {
				rows[c] = t.pixels[i].Row(c)[y*area.X:][:area.X]
			}
			m.ReadRowIn(levels, rows, r.Min.X, r.Min.Y+y)
		}
	}
	t.raw.Resize(4*area.Y, area.X)
	t.half.Resize(4*area.Y, t.size.X)
	t.means.Resize(4*t.size.Y, t.size.X)
}

// similarity sums the index over a channel. With the means m and variances v of
// s = x + y and d = x - y, the index is
//
//	(1 - 2 md² / (ms² + md² + 2 C1)) (1 - 2 vd / (vs + vd + 2 C2))
//
// In this form float32 is enough, since its errors scale with the distance from 1.
func (t *ssimTile) similarity(channel int) float64 {
	x, y := t.pixels[0].Row(channel), t.pixels[1].Row(channel)
	raw := kernel.View(4, len(x), t.raw.Data)
	kernel.Combine(raw.Row(0), x, y, 1, 1)
	kernel.Combine(raw.Row(1), x, y, 1, -1)
	var pedestals [2]float32
	for i := range pedestals {
		row := raw.Row(i)
		pedestals[i] = pedestal(row)
		kernel.Affine(row, row, 1, -pedestals[i])
		kernel.Product(raw.Row(2+i), row, row)
	}
	t.filter()
	means := kernel.View(4, t.size.X*t.size.Y, t.means.Data)
	for i := range pedestals {
		mean, variance, square := means.Row(i), means.Row(2+i), raw.Data[:means.Cols]
		kernel.Product(square, mean, mean)
		kernel.Axpy(variance, square, -1)
		kernel.Relu(variance, variance)
		kernel.Affine(mean, mean, 1, pedestals[i])
		kernel.Product(mean, mean, mean)
	}
	// With p and q for the two quotients, the index is 1 - 2 (p + q (1 - 2 p)).
	spare, p, vs, q := means.Row(0), means.Row(1), means.Row(2), means.Row(3)
	kernel.Axpy(spare, p, 1)
	kernel.Quotient(p, p, spare, 2*ssimC1)
	kernel.Axpy(vs, q, 1)
	kernel.Quotient(q, q, vs, 2*ssimC2)
	kernel.Affine(spare, p, -2, 1)
	kernel.AddProduct(p, q, spare)
	windows := len(p)
	for i, why := range t.absent {
		if why != Present {
			p[i], windows = 0, windows-1
		}
	}
	kernel.Fill(spare, 2)
	return float64(windows) - float64(kernel.Dot(p, spare))
}

// pedestal returns the value nearest to zero among some of x, or zero if they
// have both signs. A variance is more exact without it.
func pedestal(x []float32) float32 {
	const step = 13
	low, high := x[0], x[0]
	for i := step; i < len(x); i += step {
		low, high = min(low, x[i]), max(high, x[i])
	}
	return min(max(0, low), high)
}

// filter sets means from raw.
func (t *ssimTile) filter() {
	for x := 0; x < t.size.X; x += productColumns {
		n := min(productColumns, t.size.X-x)
		kernel.Mul(t.half.Slice(0, t.half.Rows, x, x+n), t.raw.Slice(0, t.raw.Rows, x, x+n+t.reach.X),
			t.across.Slice(0, n+t.reach.X, 0, n))
	}
	for moment := range 4 {
		for y := 0; y < t.size.Y; y += productRows {
			n, to, from := min(productRows, t.size.Y-y), moment*t.size.Y+y, moment*(t.size.Y+t.reach.Y)+y
			kernel.Mul(t.means.Slice(to, to+n, 0, t.size.X), t.down.Slice(0, n, 0, n+t.reach.Y),
				t.half.Slice(from, from+n+t.reach.Y, 0, t.size.X))
		}
	}
}
