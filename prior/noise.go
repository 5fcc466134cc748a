package prior

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// Spectrum describes stationary noise in one plane by the variance of each
// coefficient of an orthonormal 8×8 DCT, row by row from the lowest vertical
// frequency. White noise has the same variance in all of them.
type Spectrum [64]float32

// WhiteSpectrum returns the spectrum of white noise.
func WhiteSpectrum(variance float32) (s Spectrum) {
	for k := range s {
		s[k] = variance
	}
	return s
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
func Cosines(n int) kernel.Matrix { return separable(LineCosines(n)) }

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

// separable returns the square patches that are products of two rows of line.
func separable(line kernel.Matrix) kernel.Matrix {
	n := line.Rows
	m := kernel.NewMatrix(n*n, n*n)
	for k := range m.Rows {
		for i, v := range line.Row(k / n) {
			kernel.Scale(m.Row(k)[i*n:][:n], line.Row(k%n), v)
		}
	}
	return m
}
