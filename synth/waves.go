package synth

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"
)

// A Gaussian field keeps its phase only as far as the exemplar reaches, so rows
// of bricks would fork. What repeats exactly is therefore taken out as waves:
// peaks of the spectrum that are as narrow as the exemplar allows.
const (
	// waveWindow bounds the sides of the part of a level that is searched.
	waveWindow = 128
	// A wave repeats at least leastCycles times, at least leastPeriod pixels apart.
	leastCycles, leastPeriod = 2.7, 2.5
	// A wave has waveContrast times the power of any frequency two bins away.
	waveContrast = 6
	// A texture is regular if one wave has mainShare of the variance and
	// leastStationarity. Its other waves need leastShare.
	mainShare, leastStationarity, leastShare = 0.08, 0.6, 0.003
	// That wave must also be resolved: by guidedPeriod pixels where guides keep the
	// pieces of an exemplar in phase, and by freePeriod where nothing does.
	guidedPeriod, freePeriod = 2.6, 3.5
	// maxPeaks is how many of the highest peaks are examined.
	maxPeaks = 32
)

// A periodogram holds a picture less its mean, under a Hann window that sums to 1.
type periodogram struct {
	width, height int
	planes        [][]float64 // the last is the mean of the others
	variance      float64     // of the last
}

func newPeriodogram(p picture) periodogram {
	g := periodogram{width: min(p.width, waveWindow), height: min(p.height, waveWindow)}
	for range p.planes + 1 {
		g.planes = append(g.planes, make([]float64, g.width*g.height))
	}
	across, down := window.NewValues(window.Hann, g.width), window.NewValues(window.Hann, g.height)
	weights, mean, total := make([]float64, g.width*g.height), make([]float64, p.planes), math.SmallestNonzeroFloat32
	for i := range weights {
		if pixel := p.pixel(i%g.width, i/g.width); !isHole(pixel[0]) {
			weights[i] = across[i%g.width] * down[i/g.width]
			total += weights[i]
			for c, v := range pixel {
				g.planes[c][i] = float64(v)
				mean[c] += weights[i] * float64(v)
			}
		}
	}
	for i, weight := range weights {
		var grey float64
		for c := range mean {
			v := g.planes[c][i] - mean[c]/total
			g.planes[c][i] = v * weight / total
			grey += v / float64(p.planes)
		}
		g.planes[p.planes][i] = grey * weight / total
		g.variance += grey * grey * weight / total
	}
	return g
}

// amplitude returns the Fourier transform of a plane at (x, y) cycles a pixel.
func (g periodogram) amplitude(plane int, x, y float64) (sum complex128) {
	cos, sin := make([]float64, g.width), make([]float64, g.width)
	for i := range cos {
		sin[i], cos[i] = math.Sincos(-2 * math.Pi * x * float64(i))
	}
	for j := range g.height {
		row := g.planes[plane][j*g.width:][:g.width]
		sum += complex(floats.Dot(row, cos), floats.Dot(row, sin)) * cmplx.Rect(1, -2*math.Pi*y*float64(j))
	}
	return sum
}

// share returns the part of the variance that a wave at (x, y) cycles a window has.
func (g periodogram) share(x, y float64) float64 {
	a := cmplx.Abs(g.amplitude(len(g.planes)-1, x/float64(g.width), y/float64(g.height)))
	return 2*a*a/g.variance + math.SmallestNonzeroFloat32
}

// A peak is a local maximum of the spectrum, in cycles a window.
type peak struct{ x, y, share float64 }

// peaks returns the highest peaks on the grid of the FFT, one of each mirrored pair.
func (g periodogram) peaks() (peaks []peak) {
	spectrum := make([]complex128, g.width*g.height)
	for i, v := range g.planes[len(g.planes)-1] {
		spectrum[i] = complex(v, 0)
	}
	spectral.NewFFT(g.height, g.width).Forward(spectrum)
	share := func(x, y int) float64 {
		v := spectrum[(y+g.height)%g.height*g.width+(x+g.width)%g.width]
		return 2 * real(v*cmplx.Conj(v)) / g.variance
	}
	for y := range g.height / 2 {
		for x := 1 - g.width/2; x < g.width/2; x++ {
			highest := (y > 0 || x > 0) && share(x, y) > leastShare/2
			for i := 0; i < 9 && highest; i++ {
				highest = share(x, y) >= share(x+i%3-1, y+i/3-1)
			}
			if highest {
				peaks = append(peaks, peak{float64(x), float64(y), share(x, y)})
			}
		}
	}
	slices.SortStableFunc(peaks, func(a, b peak) int { return cmp.Compare(b.share, a.share) })
	return peaks[:min(len(peaks), maxPeaks)]
}

// refinePeak moves a peak to its summit, by parabolas through the logarithm.
func (g periodogram) refinePeak(p peak) peak {
	vertex := func(before, after float64) float64 {
		a, b, c := math.Log(before), math.Log(g.share(p.x, p.y)), math.Log(after)
		return min(max((c-a)/max(2*b-a-c, 1e-9)/4, -0.5), 0.5)
	}
	for range 2 {
		p.x += vertex(g.share(p.x-0.5, p.y), g.share(p.x+0.5, p.y))
		p.y += vertex(g.share(p.x, p.y-0.5), g.share(p.x, p.y+0.5))
	}
	p.share = g.share(p.x, p.y)
	return p
}

func (g periodogram) isNarrow(p peak) bool {
	for i := range 12 {
		sin, cos := math.Sincos(float64(i) * math.Pi / 6)
		if waveContrast*g.share(p.x+2*cos, p.y+2*sin) > p.share {
			return false
		}
	}
	return true
}

// findWaves returns the waves of p, the strongest first, or none if it is not regular.
func findWaves(p picture, mainPeriod float64) (waves []prior.Wave) {
	g, regular := newPeriodogram(p), false
	var found []peak
	for _, peak := range g.peaks() {
		if !regular && peak.share < mainShare/2 {
			break
		}
		peak = g.refinePeak(peak)
		w := prior.Wave{X: peak.x / float64(g.width), Y: peak.y / float64(g.height)}
		period := 1 / math.Hypot(w.X, w.Y)
		if math.Hypot(peak.x, peak.y) < leastCycles || period < leastPeriod ||
			peak.share < leastShare || !g.isNarrow(peak) ||
			slices.ContainsFunc(found, peak.meets) {
			continue
		}
		for c := range p.planes {
			a := 2 * g.amplitude(c, w.X, w.Y)
			w.Cos, w.Sin = append(w.Cos, float32(real(a))), append(w.Sin, float32(-imag(a)))
		}
		waves, found = append(waves, w), append(found, peak)
		regular = regular || peak.share >= mainShare && period >= mainPeriod && stationarity(p, w) >= leastStationarity
	}
	if !regular {
		return nil
	}
	return waves
}

// meets reports whether two peaks are the same wave.
func (p peak) meets(q peak) bool {
	return min(math.Hypot(p.x-q.x, p.y-q.y), math.Hypot(p.x+q.x, p.y+q.y)) < 1
}

// stationarity returns how much of a wave, which was measured mostly in the middle of
// p, is there when all of p counts alike. It is near 1 unless the pattern bends or
// changes its period.
func stationarity(p picture, w prior.Wave) float64 {
	mean, _ := p.moments()
	wave := newPicture(p.width, p.height, p.planes, 0)
	wave.paint(make([]float32, p.planes), []prior.Wave{w})
	var found, expected float64
	for i, v := range wave.values.Data {
		if !isHole(p.values.Data[i]) {
			found += float64(v) * float64(p.values.Data[i]-mean[i%p.planes])
			expected += float64(v) * float64(v)
		}
	}
	return found / expected
}
