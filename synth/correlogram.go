package synth

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/spectral"
)

const (
	// A patch from an offset at which a picture is uncorrelated counts as strangerFactor times as far
	// from its target. Higher carries a band further across a hole, and repeats the hole's rim more.
	strangerFactor = 8
	// Correlations shrink to half where only fewPairs of the pixels have a partner.
	fewPairs = 0.2
)

// A correlogram says from which offsets a hole should be filled: those at which its surroundings are
// like themselves. Beside a shore these run along the shore, so water stays out of the sky even where
// both have one colour.
type correlogram struct {
	// factors multiply a patch's distance. They are indexed by the offset, on a torus.
	factors matrix
	level   int
}

// newCorrelogram measures the known pixels of a level.
func newCorrelogram(levels pyramid, level int) *correlogram {
	p := levels[level]
	torus := spectral.NewTorus(2*p.width, 2*p.height)
	// addProducts adds to sums the autocorrelation of a function of the known values of a plane.
	addProducts := func(sums, plane matrix, f func(float32) float32) {
		padded := kernel.NewMatrix(torus.Height, torus.Width)
		for y, row := range kernel.Rows(plane) {
			for x, v := range row {
				if !isHole(v) {
					padded.Row(y)[x] = f(v)
				}
			}
		}
		mirrored := torus.Response(padded.Data)
		kernel.Scale(mirrored.Im, mirrored.Im, -1)
		torus.Filter(padded.Data, padded.Data, mirrored)
		kernel.Axpy(sums.Data, padded.Data, 1)
	}
	sums, pairs := kernel.NewMatrix(torus.Height, torus.Width), kernel.NewMatrix(torus.Height, torus.Width)
	addProducts(pairs, p.plane(0), func(float32) float32 { return 1 })
	for c := range p.planes {
		mean := meanOf(slices.DeleteFunc(p.plane(c).Data, isHole))
		addProducts(sums, p.plane(c), func(v float32) float32 { return v - mean })
	}
	kernel.Quotient(sums.Data, sums.Data, pairs.Data, fewPairs*pairs.Data[0])
	variance := sums.Data[0] + tiny
	for i, covariance := range sums.Data {
		sums.Data[i] = float32(math.Pow(strangerFactor, float64(1-max(covariance/variance, 0))))
	}
	return &correlogram{sums, level}
}

// factor returns that of the offset between two patches of a level.
func (g *correlogram) factor(from, to corner, level int) float32 {
	index := func(offset int32, n int) int { return inside((int(offset)<<level+1<<g.level/2)>>g.level, n, true) }
	return g.factors.Row(index(from.y-to.y, g.factors.Rows))[index(from.x-to.x, g.factors.Cols)]
}
