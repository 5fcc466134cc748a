package denoise

import (
	"context"
	"image"
	"math"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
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
	drawn    bool
	evenness float32 // see minEvenness
	// contrast and skew are the second and third moments of smoothed luma, at level 0.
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
	t := &windowTables{cosines: linalg.LineCosines(windowSide), average: kernel.NewMatrix(windowSide*windowSide, 2*rings)}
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
		v, y := &surveyors[worker], i*spanY/max(down-1, 1)
		left := func(j int) int { return j * spanX / max(across-1, 1) }
		for first := 0; first < across; first += runWindows {
			run, end := windows[i*across:][first:min(first+runWindows, across)], 0
			v.squares.Resize(len(run)*s.Channels, windowSide*windowSide)
			for j := range run {
				// Windows that overlap are read together.
				if x := left(first + j); x+side > end {
					if end = x + side; stride < side {
						end = left(first+len(run)-1) + side
					}
					v.read(s, image.Rect(x, y, end, y+side), scale)
				}
				run[j] = v.measure(s, left(first+j), j*s.Channels, scale)
			}
			v.average(run, s.Channels)
		}
		return nil
	})
}

// runWindows is how many windows of a row are measured together: enough to fill
// the matrix kernel, few enough for the first-level cache.
const runWindows = 8

// surveyor holds one worker's memory.
type surveyor struct {
	// rgb and planes have a row for each channel, which holds the pixels of area.
	area                image.Rectangle
	rgb, scaled, planes kernel.Matrix
	halved, half        kernel.Matrix
	// squares has the squared coefficients of each plane of each window of a
	// run, and powers their means by half and ring.
	squares, powers kernel.Matrix
}

// read fetches an area, which is mirrored where it leaves the image.
func (v *surveyor) read(s *source, area image.Rectangle, scale float32) {
	v.area = area
	inside, n := area.Intersect(s.Bounds()).Size(), area.Dx()
	for _, m := range []*kernel.Matrix{&v.rgb, &v.scaled, &v.planes} {
		m.Resize(s.Channels, n*area.Dy())
	}
	var rows [3][]float32
	for i := range area.Dy() {
		for c := range s.Channels {
			rows[c] = v.rgb.Data[c*v.rgb.Stride+i*n:][:inside.X]
		}
		s.ReadRow(rows[:s.Channels], area.Min.X, area.Min.Y+tiling.Mirror(i, inside.Y))
		for j := inside.X; j < n; j++ {
			for _, row := range rows[:s.Channels] {
				row[:n][j] = row[tiling.Mirror(j, inside.X)]
			}
		}
	}
	kernel.Scale(v.scaled.Data, v.rgb.Data, scale)
	yuv.ToLumaChroma(kernel.Rows(v.planes), kernel.Rows(v.scaled))
}

// pixels returns a channel of the window that starts at column x of the image.
func (v *surveyor) pixels(channel []float32, x int) kernel.Matrix {
	side := v.area.Dy()
	return kernel.Matrix{Rows: side, Cols: side, Stride: v.area.Dx(), Data: channel[x-v.area.Min.X:]}
}

// measure returns the window at column x without its powers, and sets the rows
// of v.squares from first on.
func (v *surveyor) measure(s *source, x, first int, scale float32) *window {
	w, side := new(window), v.area.Dy()
	var count float32
	if s.F32 == nil {
		count = scale / float32(s.FullScale())
	}
	if side == windowSide && s.F32 == nil {
		railed := 0
		for c := range s.Channels {
			railed += atRails(v.pixels(v.rgb.Row(c), x))
		}
		w.railed = float32(railed) / float32(s.Channels*side*side)
	}
	if !s.anyHidden(x, v.area.Min.Y, min(side, s.Width), min(side, s.Height)) {
		w.classify(v.pixels(v.planes.Row(0), x), count)
	}
	t := tables()
	v.half.Resize(windowSide, windowSide)
	v.halved.Resize(side/2, side/2)
	for c := range s.Channels {
		pixels := v.pixels(v.planes.Row(c), x)
		for n := side / 2; n >= windowSide; n /= 2 {
			for i := range n {
				kernel.Halve(v.halved.Row(i)[:n], pixels.Row(2*i), pixels.Row(2*i+1))
			}
			pixels = v.halved.Slice(0, n, 0, n)
		}
		if c == 0 && side == windowSide {
			w.contrast, w.skew = moments(pixels)
		}
		d := v.squares.Row(first + c)
		kernel.Mul(v.half, t.cosines, pixels)
		kernel.Mul(kernel.View(windowSide, windowSide, d), v.half, t.transposed)
		w.mean[c] = d[0] / windowSide
		// A slope, taken as the lowest cosine gives it, is not noise.
		for k := 3; k < windowSide; k += 2 {
			d[k] -= d[1] * t.ramp[k] / t.ramp[1]
			d[k*windowSide] -= d[windowSide] * t.ramp[k] / t.ramp[1]
		}
		d[0] = 0
		kernel.Product(d, d, d)
	}
	return w
}

// average gives the windows of a run their powers.
func (v *surveyor) average(run []*window, planes int) {
	v.powers.Resize(v.squares.Rows, 2*rings)
	kernel.Mul(v.powers, v.squares, tables().average)
	for j, w := range run {
		for c := range planes {
			power := v.powers.Row(j*planes + c)
			w.power[0][c], w.power[1][c] = [rings]float32(power[:rings]), [rings]float32(power[rings:])
		}
	}
}

// atRails counts the samples of an integer image that are black or white.
func atRails(samples kernel.Matrix) (n int) {
	// Less one, the bits of zero wrap around to above those of white.
	white := math.Float32bits(0.99999) - 1
	for i := range samples.Rows {
		for _, v := range samples.Row(i) {
			if math.Float32bits(v)-1 >= white {
				n++
			}
		}
	}
	return n
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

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
			sum := abs(across) + abs(down)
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
	if w.visible {
		w.evenness = absolute * absolute / (square * n)
	}
	w.usable = w.visible && (rounding || w.evenness > minEvenness)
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
