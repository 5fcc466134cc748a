package stack

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

// A Spectrum describes stationary noise in one plane by the variance of each coefficient of
// an orthonormal 8×8 DCT, row by row from the lowest vertical frequency. White noise has
// the same variance in all of them.
type Spectrum [coefficients]float32

// Spectra holds the spectrum of the noise in each plane, at each level.
type Spectra [Levels][]Spectrum

// WhiteSpectra returns the spectra of white noise of variance 1.
func WhiteSpectra(planes int) (spectra Spectra) {
	for level := range spectra {
		spectra[level] = make([]Spectrum, planes)
		for p := range planes {
			kernel.Fill(spectra[level][p][:], 1/float32(int(1)<<(2*level)))
		}
	}
	return spectra
}

// Variance returns the variance of the noise in one pixel.
func (s *Spectrum) Variance() (v float32) {
	for _, d := range s {
		v += d / coefficients
	}
	return v
}

// Variances returns the variance of the noise in the output of each filter.
// The filters are rows, and cover patch×patch pixels of the plane.
func (s *Spectrum) Variances(filters kernel.Matrix, patch int) []float32 {
	power := make([]float32, patch*patch)
	for k := range power {
		power[k] = s[min(7, (16*(k/patch)+patch)/(2*patch))*8+min(7, (16*(k%patch)+patch)/(2*patch))]
	}
	response := kernel.NewMatrix(filters.Rows, patch*patch)
	kernel.MulTB(response, filters, linalg.Cosines(patch))
	kernel.Product(response.Data, response.Data, response.Data)
	v := make([]float32, filters.Rows)
	for f := range v {
		v[f] = kernel.Dot(response.Row(f), power)
	}
	return v
}

// The coefficients are grouped in rings of frequency.
const rings = 5

// ringLimits are the squared frequencies at which the rings end.
var ringLimits = [rings]int{2, 9, 25, 49, 98}

func ringOf(k int) (ring int) {
	for radius2(k) > ringLimits[ring] {
		ring++
	}
	return ring
}
