package stack

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
)

// A blind stack is told about the noise by a code for each cell of 8×8 pixels. The code has,
// for each of three planes and each band of frequencies, the logarithm of the variance that
// white noise of the same power there would have. Then come traits, whose meaning the
// estimator and the stack learn together, and which are zero for white Gaussian noise.
const (
	// Cell is the side of the pixels that share a code.
	Cell = 8
	// Bands is the number of bands of a plane. From the lowest frequency up they are: the mean
	// and the lowest ring of the DCT at level 2, the lowest ring at level 1, and the rings at
	// level 0.
	Bands = 3 + rings
	// Variances is the number of values before the traits, and CodeWidth that of all.
	Variances = 3 * Bands
	CodeWidth = 32
)

// CodeGrid is the grid of the code. Its margin reaches under that of the coarsest patches.
var CodeGrid = nn.Grid{Step: Cell, Margin: 2}

// cellGrid is that of a level's squares of 8×8 points, and cellPlanes that of the planes under them.
func cellGrid(level int) nn.Grid {
	return nn.Grid{Step: Cell << level, Margin: max(1, CodeGrid.Margin>>level)}
}
func cellPlanes(level int) nn.Grid {
	return nn.Grid{Step: 1 << level, Margin: Cell * cellGrid(level).Margin}
}

// BandOf returns the band that holds most of coefficient k of the DCT at a level.
func BandOf(level, k int) int {
	switch r2 := radius2(k); {
	case level == 0:
		return 3 + ringOf(k)
	case r2 <= ringLimits[0] && (level == 1 || k > 0):
		return 3 - level
	case r2 == 0:
		return 0
	case level == 2 && r2 <= ringLimits[1]:
		return 2
	default:
		ring := 0
		for r2>>(2*level) > ringLimits[ring] {
			ring++
		}
		return 3 + ring
	}
}

// A code is (log2 variance + codeZero) / CodeOctaves, where the range in use is 1, so that
// those of usual noise lie within ±2.
const (
	codeZero    = 12
	CodeOctaves = 4
)

// Encode returns the code of a variance.
func Encode(variance float64) float32 { return float32((math.Log2(variance) + codeZero) / CodeOctaves) }

// Decode returns the variance of a code.
func Decode(code float32) float64 { return math.Exp2(float64(code)*CodeOctaves - codeZero) }

// DecodeAll sets the variances of many codes.
func DecodeAll(variances, codes []float32) {
	kernel.Affine(variances, codes, CodeOctaves, -codeZero)
	kernel.Exp2(variances, variances, 60)
}

// WhiteLevel returns the one code that stands for all variances of some cells, if the noise is white.
func WhiteLevel(code *tiling.Map, cells image.Rectangle) float32 {
	var sum float64
	sums := make([]float32, CodeWidth)
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		clear(sums)
		kernel.AddRows(sums, code.Run(y, cells.Min.X, cells.Max.X))
		for _, v := range sums[:Variances] {
			sum += float64(v)
		}
	}
	return float32(sum / float64(cells.Dx()*cells.Dy()*Variances))
}
