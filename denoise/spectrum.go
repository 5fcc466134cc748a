package denoise

import (
	"math"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/prior"
)

// fieldSide is the side of a training crop, and of the grid of frequencies on
// which a power density is laid out. Element (u, v) of such a grid is the
// variance of the cosine of u/256 cycles per pixel down and v/256 across.
const fieldSide = 128

// leaks has a fieldSide × 8 matrix for each level: how much of a cosine's
// variance each 8-point DCT coefficient gets, on average over positions.
var leaks = sync.OnceValue(func() (leak [pyramid.Levels]kernel.Matrix) {
	line := linalg.LineCosines(8)
	for level := range leak {
		leak[level] = kernel.NewMatrix(fieldSide, 8)
		width := 1 << level
		for u := range fieldSide {
			var re, im [8]float64
			for i := range 8 * width {
				sin, cos := math.Sincos(math.Pi * float64(u*i) / fieldSide)
				for k := range 8 {
					tap := float64(line.Row(k)[i/width]) / float64(width)
					re[k], im[k] = re[k]+tap*cos, im[k]+tap*sin
				}
			}
			for k := range 8 {
				leak[level].Row(u)[k] = float32((re[k]*re[k] + im[k]*im[k]) * float64(min(u+1, 2)) / (2 * fieldSide))
			}
		}
	}
	return leak
})

// spectrumOf returns the spectrum that noise of the given power density has at
// a level of the pyramid.
func spectrumOf(density kernel.Matrix, level int) (s prior.Spectrum) {
	leak, half := leaks()[level], kernel.NewMatrix(8, fieldSide)
	kernel.MulTA(half, leak, density)
	kernel.Mul(kernel.View(8, 8, s[:]), half, leak)
	return s
}

// radialDensity lays power, a function of cycles per pixel, out on the grid.
// Vertical frequencies count aspect times.
func radialDensity(dst kernel.Matrix, aspect float64, power func(frequency float64) float64) {
	table := make([]float32, int(fieldSide*math.Hypot(1, aspect))+2)
	for r := range table {
		table[r] = float32(power(float64(r) / (2 * fieldSide)))
	}
	for u := range fieldSide {
		down, row := aspect*aspect*float64(u*u), dst.Row(u)
		for v := range row {
			row[v] = table[int(math.Sqrt(down+float64(v*v))+0.5)]
		}
	}
}
