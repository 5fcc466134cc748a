package estimate

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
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

// typicalNoise returns the median, coefficient by coefficient, of the spectra
// of several images, for a model with the given planes.
func typicalNoise(measured [][]prior.Spectrum, planes int) []prior.Spectrum {
	typical, values := make([]prior.Spectrum, planes), make([]float32, len(measured))
	for p := range typical {
		for k := range typical[p] {
			clear(values)
			for i, image := range measured {
				if p < len(image) { // the luma of a colour image is √3 times its grey
					values[i] = image[p][k] * float32(planes) / float32(len(image))
				}
			}
			slices.Sort(values)
			typical[p][k] = values[(len(values)-1)/2]
		}
	}
	return typical
}

// noiseIn returns the variance of the noise in the response of each filter,
// which spans one plane for each spectrum. It is nil without spectra.
func noiseIn(filters matrix, spectra []prior.Spectrum, patch int) []float64 {
	if spectra == nil {
		return nil
	}
	sum := make([]float64, filters.Rows)
	for p := range spectra {
		// Unit filters keep the squares in range, whatever the unit of the data.
		plane := filters.Slice(0, filters.Rows, p*patch*patch, (p+1)*patch*patch).Clone()
		energies := make([]float64, filters.Rows)
		for i := range energies {
			if energies[i] = kernel.SumOfSquares(plane.Row(i)); energies[i] > 0 {
				kernel.Scale(plane.Row(i), plane.Row(i), float32(1/math.Sqrt(energies[i])))
			}
		}
		for i, v := range spectra[p].Variances(plane, patch) {
			sum[i] += float64(v) * energies[i]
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
