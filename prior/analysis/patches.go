package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
)

// Defaults of [PatchOptions], unless an analysis states others.
const DefaultPatch, DefaultPatches = 32, 50_000

// PatchOptions say which patches an analysis of images draws.
type PatchOptions struct {
	// Patch is their side, from 4 to 64, and Samples their number.
	Patch, Samples int
	Seed           uint64
}

// A PatchCount says which patches an analysis drew.
type PatchCount struct {
	Patch   int `json:"patch"`
	Samples int `json:"samples"`
}

func (c PatchCount) fact() Fact {
	return Fact{"patches", fmt.Sprintf("%d of %dx%[2]d pixels", c.Samples, c.Patch)}
}

// draw returns patches with their means, and their layout without. The options
// override the usual side and number; zero planes follow the images.
func (o PatchOptions) draw(
	ctx context.Context, set *dataset.Set, usual PatchCount, planes int,
) (prior.Matrix, prior.Layout, error) {
	side := cmp.Or(o.Patch, usual.Patch)
	if side < 4 || side*side > prior.MaxInputs {
		return prior.Matrix{}, prior.Layout{}, fmt.Errorf("the patch size must be from 4 to %.0f",
			math.Sqrt(prior.MaxInputs))
	}
	kept := prior.Layout{Columns: side * side, Window: prior.Window{Side: side, Planes: planes}}
	count := cmp.Or(o.Samples, usual.Samples)
	x, err := dataset.DrawPatches(ctx, set, dataset.PatchOptions{Layout: kept, Count: count, Seed: o.Seed})
	if err == nil && x.Rows <= x.Cols {
		err = fmt.Errorf("%d patches are too few for their %d values: give more images or samples, "+
			"or a smaller patch", x.Rows, x.Cols)
	}
	return x.Matrix, prior.Layout{Patch: side, Planes: x.Layout.Window.Planes}, err
}

// centreCorrelations returns the correlation of each pixel in the patches' first
// plane with that in row and column side/2.
func centreCorrelations(patches prior.Matrix, side int) []float64 {
	n, centre := side*side, side/2*(side+1)
	sums, squares, products := make([]float64, n), make([]float64, n), make([]float64, n)
	origin := float64(patches.Row(0)[centre])
	for _, patch := range kernel.Rows(patches) {
		c := float64(patch[centre]) - origin
		for i, value := range patch[:n] {
			v := float64(value) - origin
			sums[i] += v
			squares[i] += v * v
			products[i] += v * c
		}
	}
	rows := float64(patches.Rows)
	spread := func(i int) float64 { return math.Sqrt(max(squares[i]-sums[i]*sums[i]/rows, leastPower)) }
	for i := range products {
		products[i] = (products[i] - sums[i]*sums[centre]/rows) / (spread(i) * spread(centre))
	}
	return products
}

// removeMeans takes each plane's mean out of each patch.
func removeMeans(patches prior.Matrix, layout prior.Layout) {
	for _, patch := range kernel.Rows(patches) {
		layout.RemoveDC(patch)
	}
}

// aroundCentre is the mean of the four values at a distance along the row and the
// column side/2 of a square.
func aroundCentre[T float32 | float64](square []T, side, distance int) float64 {
	centre := side / 2 * (side + 1)
	return float64(square[centre-distance]+square[centre+distance]+square[centre-distance*side]+
		square[centre+distance*side]) / 4
}

// centreOffsets returns the distance of each column from column side/2.
func centreOffsets(side int) []float64 {
	return floats.Span(make([]float64, side), float64(-(side / 2)), float64((side-1)/2))
}
