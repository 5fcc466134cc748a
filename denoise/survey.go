package denoise

import (
	"context"
	"math"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/prior"
)

// Noise is measured in square windows, by the mean power of their DCT
// coefficients in rings of frequency.
const (
	windowSide = 16
	rings      = 8
)

// ringEdges are in half cycles per window. What lies below the first is mostly
// shading.
var ringEdges = [rings + 1]float64{1.4, 2.5, 3.7, 5.2, 7.4, 10.2, 13.4, 17, 22}

// windowCounts is the most windows measured at each level of the pyramid.
var windowCounts = [pyramid.Levels]int{4096, 640, 256}

// ringPowers has a value for each plane and ring.
type ringPowers [3][rings]float32

// window is what was measured in one place.
type window struct {
	mean [3]float32 // by plane
	// power has two independent measurements, from alternate coefficients. One
	// can pick flat windows without biasing the other.
	power [2]ringPowers
	// visible is false where noise cannot be seen, and usable also where it
	// cannot be all there is.
	visible, usable bool
	// drawn marks sharp detail on a ground that is exactly flat.
	drawn bool
	// contrast and skew are the second and third moments of smoothed luma.
	contrast, skew float32
	railed         float32 // the share of samples at black or white
}

type windowTables struct {
	cosines, transposed kernel.Matrix
	average             kernel.Matrix // coefficient × (half, ring)
	frequency           [rings]float64
	ramp                [windowSide]float32 // the DCT of a straight line, of length 1
}

var tables = sync.OnceValue(func() *windowTables {
	t := &windowTables{cosines: prior.LineCosines(windowSide), average: kernel.NewMatrix(windowSide*windowSide, 2*rings)}
	t.transposed = t.cosines.Transpose()
	var count [2 * rings]float32
	for k := range t.average.Rows {
		u, v := k/windowSide, k%windowSide
		radius := math.Hypot(float64(u), float64(v))
		for r := range rings {
			if ringEdges[r] <= radius && radius < ringEdges[r+1] {
				t.average.Row(k)[(u+v)%2*rings+r] = 1
				count[(u+v)%2*rings+r]++
				t.frequency[r] += radius / (2 * windowSide)
			}
		}
	}
	for r := range rings {
		t.frequency[r] /= float64(count[r] + count[rings+r])
	}
	for i := range t.average.Data {
		t.average.Data[i] /= count[i%(2*rings)]
	}
	for k := range t.ramp {
		for i, c := range t.cosines.Row(k) {
			t.ramp[k] += c * (float32(i) - 7.5) / float32(math.Sqrt(340))
		}
	}
	return t
})

// scale is the factor that brings the image's values to about 1.
func (s *source) scale() float64 {
	if s.F32 == nil {
		return 1
	}
	return 1 / max(s.peak, 1e-30)
}

// survey measures windows spread evenly over the image at one level of the
// pyramid, with values multiplied by s.scale. It keeps the result.
func (s *source) survey(ctx context.Context, level int) ([]*window, error) {
	side, scale := windowSide<<level, float32(s.scale())
	if s.surveys[level] != nil || level > 0 && min(s.Width, s.Height) < side {
		return s.surveys[level], nil
	}
	// Odd strides keep clear of the block grid of JPEG.
	stride := max(side/2, int(math.Sqrt(float64(s.Width)*float64(s.Height)/float64(windowCounts[level])))) | 1
	spanX, spanY := max(s.Width-side, 0), max(s.Height-side, 0)
	across, down := spanX/stride+1, spanY/stride+1
	across, down = min(across, windowCounts[level]), min(down, windowCounts[level])
	windows, surveyors := make([]*window, across*down), make([]surveyor, parallel.Workers(down))
	s.surveys[level] = windows
	return windows, parallel.Try(ctx, down, func(worker, i int) error {
		for j := range across {
			x, y := j*spanX/max(across-1, 1), i*spanY/max(down-1, 1)
			windows[i*across+j] = surveyors[worker].measure(s, x, y, level, scale)
		}
		return nil
	})
}

// surveyor holds one worker's memory.
type surveyor struct {
	rgb, planes, half, coefficients kernel.Matrix
}

func (v *surveyor) measure(s *source, x, y, level int, scale float32) *window {
	w := new(window)
	side := windowSide << level
	width, height := min(side, s.Width), min(side, s.Height)
	v.rgb.Resize(s.Channels, side*side)
	v.planes.Resize(s.Channels, side*side)
	var rows [3][]float32
	for i := range side {
		for c := range s.Channels {
			rows[c] = v.rgb.Row(c)[i*side:][:width]
		}
		s.ReadRow(rows[:s.Channels], x, y+pyramid.Mirror(i, height))
		for _, row := range rows[:s.Channels] {
			for j := width; j < side; j++ {
				row[:side][j] = row[pyramid.Mirror(j, width)]
			}
		}
	}
	if level == 0 && s.F32 == nil {
		w.railed = railShare(v.rgb.Data)
	}
	kernel.Scale(v.rgb.Data, v.rgb.Data, scale)
	pyramid.ToLumaChroma(rowsOf(v.planes), rowsOf(v.rgb))
	var count float32
	if s.F32 == nil {
		count = scale / float32(s.FullScale())
	}
	if !s.anyHidden(x, y, width, height) {
		w.classify(kernel.View(side, side, v.planes.Row(0)), count)
	}

	t := tables()
	v.half.Resize(windowSide, windowSide)
	v.coefficients.Resize(windowSide, windowSide)
	for c := range s.Channels {
		pixels := kernel.View(side, side, v.planes.Row(c))
		for ; pixels.Rows > windowSide; pixels = pixels.Slice(0, pixels.Rows/2, 0, pixels.Cols/2) {
			for i := range pixels.Rows / 2 {
				kernel.Halve(pixels.Row(i)[:pixels.Cols/2], pixels.Row(2*i), pixels.Row(2*i+1))
			}
		}
		if c == 0 {
			w.contrast, w.skew = moments(pixels)
		}
		kernel.Mul(v.half, t.cosines, pixels)
		kernel.Mul(v.coefficients, v.half, t.transposed)
		d := v.coefficients.Data
		w.mean[c] = d[0] / windowSide
		// A slope, taken as the lowest cosine gives it, is not noise.
		for k := 3; k < windowSide; k += 2 {
			d[k] -= d[1] * t.ramp[k] / t.ramp[1]
			d[k*windowSide] -= d[windowSide] * t.ramp[k] / t.ramp[1]
		}
		d[0] = 0
		kernel.Product(d, d, d)
		var power [2 * rings]float32
		kernel.Mul(kernel.View(1, 2*rings, power[:]), kernel.View(1, len(d), d), t.average)
		w.power[0][c], w.power[1][c] = [rings]float32(power[:rings]), [rings]float32(power[rings:])
	}
	return w
}

func railShare(samples []float32) float32 {
	n := 0
	for _, v := range samples {
		if v <= 0 || v >= 0.99999 {
			n++
		}
	}
	return float32(n) / float32(len(samples))
}

// minEvenness is the least (mean |d|)² / mean d², for differences d between
// neighbours, that noise has. Gaussian noise gives 0.64, noise clipped at its
// mean 0.5, and text, lines and edges on a plain ground far less.
const minEvenness = 0.4

// classify looks at the differences between neighbours in luma. Noise leaves no
// part constant, as borders and blown highlights are, and its differences are
// not those of a drawing. count is the step between stored values.
func (w *window) classify(luma kernel.Matrix, count float32) {
	var absolute, square, equal, n float32
	step, flatLines := luma.Rows/windowSide, 0
	for i := 0; i+1 < luma.Rows; i += step {
		row, below := luma.Row(i), luma.Row(i+1)
		var line float32
		for j := 0; j+1 < len(row); j += step {
			across, down := row[j+1]-row[j], below[j]-row[j]
			sum := max(across, -across) + max(down, -down)
			if sum == 0 {
				equal += 2
			}
			line, square, n = line+sum, square+across*across+down*down, n+2
		}
		if absolute += line; line == 0 {
			flatLines++
		}
	}
	// Noise of about one count is uneven from rounding alone.
	rounding := square < 2*n*count*count
	w.visible = square > 0 && (rounding || flatLines == 0)
	w.usable = w.visible && (rounding || absolute*absolute > minEvenness*square*n)
	w.drawn = !w.usable && equal > n/3 && square > 400*n*count*count
}

func (s *source) anyHidden(x, y, width, height int) bool {
	for i := 0; i < height && s.hidden != nil; i++ {
		for _, hidden := range s.hidden[(y+i)*s.Width+x:][:width] {
			if hidden {
				return true
			}
		}
	}
	return false
}
