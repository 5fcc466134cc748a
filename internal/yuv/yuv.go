// Package yuv converts rows between RGB and the orthonormal luma/chroma planes that models work in.
package yuv

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

const (
	sqrt3 = 1.7320508075688772
	sqrt6 = math.Sqrt2 * sqrt3
)

// FromRGB is orthonormal, so white noise stays white and errors keep
// their size. Its rows are Y, U and V; its columns R, G and B.
var FromRGB = [3][3]float32{
	{1 / sqrt3, 1 / sqrt3, 1 / sqrt3},
	{1 / math.Sqrt2, 0, -1 / math.Sqrt2},
	{1 / sqrt6, -2 / sqrt6, 1 / sqrt6},
}

// ToLumaChroma sets the rows of planes from the rows rgb, which are other memory.
// A single, grey row is copied.
func ToLumaChroma(planes, rgb [][]float32) {
	mixRows(planes, rgb, func(i, j int) float32 { return FromRGB[i][j] })
}

// ToRGB undoes ToLumaChroma.
func ToRGB(rgb, planes [][]float32) {
	mixRows(rgb, planes, func(i, j int) float32 { return FromRGB[j][i] })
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
