package linalg

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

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
