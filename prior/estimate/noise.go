package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/floats"
)

const (
	// noiseImages is about how many images of a set have their noise measured.
	noiseImages = 16
	// noisyShare is the part of the patches' variance that must be noise for a
	// set to count as noisy. Below it lies the grain of clean photographs, which
	// belongs to what they look like.
	noisyShare = 0.04
)

// A noise is the spectrum of each plane, in a unit that keeps its variances within float32.
type noise struct {
	spectra []prior.Spectrum
	unit    float64
}

// measureNoise returns what measure finds in an image, which it sees in that unit.
func measureNoise(m *raster.Image, measure func(*raster.Image) []prior.Spectrum) noise {
	const octaves = 32 // from one unit to the next, so that ordinary images keep theirs
	unit := math.Exp2(octaves * math.Round(math.Log2(m.Range().Span()/m.FullScale())/octaves))
	if unit != 1 {
		m = m.Convert(raster.Float32).Clone()
		for pixel := range slices.Chunk(m.F32, m.Samples()) {
			for c, v := range pixel[:m.Channels] {
				pixel[c] = float32(float64(v) / unit)
			}
		}
	}
	return noise{measure(m), unit}
}

// typicalNoise returns the median, coefficient by coefficient, of the noise in
// several images, for a model with the given planes.
func typicalNoise(measured []noise, planes int) noise {
	slices.SortStableFunc(measured, func(a, b noise) int { return cmp.Compare(a.unit, b.unit) })
	typical := noise{make([]prior.Spectrum, planes), measured[(len(measured)-1)/2].unit}
	values := make([]float64, len(measured))
	for p := range planes {
		for k := range typical.spectra[p] {
			clear(values)
			for i, n := range measured {
				if p < len(n.spectra) { // the luma of a colour image is √3 times its grey
					gain := math.Pow(n.unit/typical.unit, 2) * float64(planes) / float64(len(n.spectra))
					values[i] = gain * float64(n.spectra[p][k])
				}
			}
			slices.Sort(values)
			typical.spectra[p][k] = float32(values[(len(values)-1)/2])
		}
	}
	return typical
}

// variance returns the mean over the planes.
func (n noise) variance() (v float64) {
	for _, spectrum := range n.spectra {
		v += float64(spectrum.Variance()) * n.unit * n.unit / float64(len(n.spectra))
	}
	return v
}

// plane returns the noise of one plane.
func (n noise) plane(p int) noise {
	if n.spectra != nil {
		n.spectra = n.spectra[p : p+1]
	}
	return n
}

// in returns the variance of the noise in the response of each filter,
// which spans one plane for each spectrum. It is nil without spectra.
func (n noise) in(filters matrix, patch int) []float64 {
	if n.spectra == nil {
		return nil
	}
	sum := make([]float64, filters.Rows)
	for p, spectrum := range n.spectra {
		// Unit filters keep the squares in range, whatever the unit of the data.
		plane := filters.Slice(0, filters.Rows, p*patch*patch, (p+1)*patch*patch).Clone()
		energies := make([]float64, filters.Rows)
		for i := range energies {
			if energies[i] = kernel.SumOfSquares(plane.Row(i)); energies[i] > 0 {
				kernel.Scale(plane.Row(i), plane.Row(i), float32(1/math.Sqrt(energies[i])))
			}
		}
		for i, v := range spectrum.Variances(plane, patch) {
			sum[i] += float64(v) * energies[i] * n.unit * n.unit
		}
	}
	return sum
}

// noisyLogLikelihood is logLikelihood for groups of q components to which white
// noise of the given variance was added. The clean density is put into bins, and
// these are blurred as the noise blurs a norm.
func (h *histogram) noisyLogLikelihood(q int, noise float64) func(prior.Density) float64 {
	// Clean norms run from far below the noise to beyond all that were seen.
	low, high := binOf(noise/(1<<30)), binOf(noise*float64(q+50))
	for bin, w := range h.weights {
		if w > 0 {
			high = max(high, bin+8)
		}
	}
	n, sigma := min(high, bins-1)-low, math.Sqrt(noise)
	norms, logShells := make([]float64, n), make([]float64, n) // a shell is a bin's volume
	logGamma, _ := math.Lgamma(float64(q) / 2)
	for i := range norms {
		inner, outer := binEdge(low+i), binEdge(low+i+1)
		norms[i] = (inner + outer) / 2
		logShells[i] = math.Log(2*(outer-inner)/norms[i]) + float64(q)*math.Log(math.SqrtPi*norms[i]) - logGamma
	}
	// blur[seen][clean] is the probability of one bin given the other. The rare
	// norms far below the noise count as one bin.
	merged := max(0, binOf(noise/64)-low)
	blur, column := make([][]float64, n), make([]float64, n)
	counts := slices.Clone(h.weights[low : low+n])
	counts[merged] = floats.Sum(h.weights[:low+merged+1])
	for seen := merged; seen < n; seen++ {
		blur[seen] = make([]float64, n)
	}
	for clean, r := range norms {
		for seen, s := range norms {
			column[seen] = logShells[seen] - s*s/(2*noise) + logMeanExp(q, r/sigma*s/sigma)
		}
		total := floats.LogSumExp(column)
		for seen, v := range column {
			blur[max(seen, merged)][clean] += math.Exp(v - total)
		}
	}
	floats.Scale(1/floats.Sum(h.weights[:]), counts)
	masses := make([]float64, n)
	return func(d prior.Density) (sum float64) {
		curve := d.Curve()
		for i, r := range norms {
			masses[i] = math.Exp(logShells[i] + curve.Log(r))
		}
		// A density with a sharp edge can gain mass by being put into bins.
		total := max(1, floats.Sum(masses))
		for seen := merged; seen < n; seen++ {
			if counts[seen] > 0 {
				sum += counts[seen] * math.Log(floats.Dot(blur[seen], masses)/total+1e-300)
			}
		}
		return sum
	}
}

// logMeanExp returns, up to a constant, the log of the mean of exp(k u[0]) over
// unit vectors u in q dimensions. It is exact for q = 1. Otherwise it integrates
// the approximation k/(a + sqrt(k² + b²)) of its derivative, a ratio of Bessel
// functions, with the a and b that are right for small and for large k.
func logMeanExp(q int, k float64) float64 {
	if q == 1 {
		return k + math.Log1p(math.Exp(-2*k))
	}
	a, b := float64(q-1)/2, float64(q+1)/2
	root := math.Hypot(k, b)
	return root - a*math.Log(a+root)
}
