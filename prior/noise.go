package prior

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// Spectrum describes stationary noise in one plane by the variance of each
// coefficient of an orthonormal 8×8 DCT, row by row from the lowest vertical
// frequency. White noise has the same variance in all of them.
type Spectrum [64]float32

// Spectra holds the spectrum of the noise in each luma/chroma plane, for the
// image at full, half and quarter size (by 2×2 means).
type Spectra [3][]Spectrum

// WhiteSpectra returns the spectra of white noise of variance 1.
func WhiteSpectra(planes int) (spectra Spectra) {
	for level := range spectra {
		spectra[level] = make([]Spectrum, planes)
		for p := range planes {
			kernel.Affine(spectra[level][p][:], spectra[level][p][:], 0, 1/float32(int(1)<<(2*level)))
		}
	}
	return spectra
}

// Variance returns the variance of the noise in one pixel.
func (s *Spectrum) Variance() (v float32) {
	for _, d := range s {
		v += d / 64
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
	kernel.MulTB(response, filters, Cosines(patch))
	kernel.Product(response.Data, response.Data, response.Data)
	v := make([]float32, filters.Rows)
	for f := range v {
		v[f] = kernel.Dot(response.Row(f), power)
	}
	return v
}

// Cosines returns the orthonormal DCT-II of n×n patches. Row n u + v has
// vertical frequency u and horizontal frequency v, in half cycles per patch.
func Cosines(n int) kernel.Matrix { return kernel.Separable(LineCosines(n)) }

// LineCosines returns the orthonormal DCT-II of n points, a frequency a row.
func LineCosines(n int) kernel.Matrix {
	m := kernel.NewMatrix(n, n)
	for k := range n {
		norm := math.Sqrt(float64(min(k+1, 2)) / float64(n))
		for i := range n {
			m.Row(k)[i] = float32(norm * math.Cos(math.Pi*float64(k*(2*i+1))/float64(2*n)))
		}
	}
	return m
}
