package pyramid

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

const (
	sqrt3 = 1.7320508075688772
	sqrt6 = math.Sqrt2 * sqrt3
)

// toLumaChroma is orthonormal, so white noise stays white and errors keep
// their size. Its rows are Y, U and V; its columns R, G and B.
var toLumaChroma = [3][3]float32{
	{1 / sqrt3, 1 / sqrt3, 1 / sqrt3},
	{1 / math.Sqrt2, 0, -1 / math.Sqrt2},
	{1 / sqrt6, -2 / sqrt6, 1 / sqrt6},
}

// ToLumaChroma sets the rows yuv from the rows rgb, which are other memory.
// A single, grey row is copied.
func ToLumaChroma(yuv, rgb [][]float32) {
	mixRows(yuv, rgb, func(i, j int) float32 { return toLumaChroma[i][j] })
}

// ToRGB undoes ToLumaChroma.
func ToRGB(rgb, yuv [][]float32) {
	mixRows(rgb, yuv, func(i, j int) float32 { return toLumaChroma[j][i] })
}

// ToGrey sets grey, which may be the red row, to the luminance that
// raster.Image.Grey gives.
func ToGrey(grey []float32, rgb [][]float32) {
	kernel.Combine(grey, rgb[0], rgb[1], 0.299, 0.587)
	kernel.Axpy(grey, rgb[2], 0.114)
}

// LumaOfWhite returns the value of the first plane where every channel is 1.
func LumaOfWhite(planes int) float32 {
	if planes == 1 {
		return 1
	}
	return sqrt3
}

func mixRows(dst, src [][]float32, weight func(i, j int) float32) {
	if len(dst) == 1 {
		copy(dst[0], src[0])
		return
	}
	for i, row := range dst {
		kernel.Combine(row, src[0], src[1], weight(i, 0), weight(i, 1))
		kernel.Axpy(row, src[2], weight(i, 2))
	}
}
