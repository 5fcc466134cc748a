package synth

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// sheetPatches is the number of patches on a sheet.
const sheetPatches = 144

// Patches returns a sheet of patches drawn independently from a model. Those of a
// linear or mixture model have no mean colour, and are shown around mid-grey at
// one common contrast. A texture model gives those of its finest level.
func Patches(ctx context.Context, model *prior.Model, seed uint64) (*raster.Image, error) {
	if err := checkModel(model); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	var sheet mosaic.Sheet
	if t, ok := model.Params.(*prior.Texture); ok {
		patches := drawTexturePatches(&t.Levels[0], sheetPatches, rng)
		kernel.Affine(patches.Data, patches.Data, 1, -0.5)
		sheet = mosaic.PixelSheet(patches, side)
		sheet.Limit = 0.5
	} else {
		patches := toPixels(drawModelPatches(model, sheetPatches, rng), model.Layout())
		sheet = mosaic.PixelSheet(patches, model.Layout().Patch)
		sheet.Limit = magnitude(patches.Data, 0.99)
	}
	drawn, err := sheet.Image()
	if err != nil {
		return nil, fmt.Errorf("drawing the sheet: %w", err)
	}
	return raster.FromImage(drawn), ctx.Err()
}

// drawTexturePatches returns patches of a level's mixture, one a row.
func drawTexturePatches(l *prior.TextureLevel, count int, rng *rand.Rand) matrix {
	weights := make([]float64, l.Classes)
	for k, w := range l.Weights.Data {
		weights[k] = float64(w)
	}
	classes := distuv.NewCategorical(weights, rng)
	z, parts := kernel.NewMatrix(count, l.Dims), make([]float32, l.Rank+l.Dims)
	for i := range count {
		class := newClass(l, int(classes.Rand()))
		for j, scale := range class.scales {
			parts[j] = scale * float32(rng.NormFloat64())
		}
		kernel.Combine(z.Row(i), class.mean, parts[l.Rank:], 1, 1)
		kernel.MulAdd(linalg.RowRange(z, i, i+1), kernel.View(1, l.Rank, parts), class.axes)
	}
	patches := kernel.NewMatrix(count, l.Mean.Cols)
	kernel.MulPlus(patches, kernel.Repeat(count, l.Mean.Data), z, l.Basis)
	return patches
}

// drawModelPatches returns patches of a linear or mixture model, in its layout.
func drawModelPatches(model *prior.Model, count int, rng *rand.Rand) matrix {
	layout := model.Layout()
	patches, s := kernel.NewMatrix(count, layout.Inputs()), kernel.NewMatrix(count, layout.Dims())
	if l, ok := model.Params.(*prior.Linear); ok {
		drawResponses(s, l, rng)
		kernel.MulTB(patches, s, l.Basis)
		return patches
	}
	mixture := model.Params.(*prior.Mixture)
	var weights []float64
	var radii []radius
	for _, c := range mixture.Classes {
		weights, radii = append(weights, c.Weight), append(radii, newRadius(c.Density()))
	}
	classes := distuv.NewCategorical(weights, rng)
	for i := range count {
		k := int(classes.Rand())
		radii[k].draw(s.Row(i), rng)
		kernel.Product(s.Row(i), s.Row(i), mixture.Classes[k].Scales)
		for j, v := range s.Row(i) {
			kernel.Axpy(patches.Row(i), mixture.Classes[k].Filters.Row(j), v)
		}
	}
	return patches
}

// drawResponses sets each row of s to responses of a linear model: independent
// groups, or on a grid the model's [prior.Chain].
func drawResponses(s matrix, l *prior.Linear, rng *rand.Rand) {
	densities, first := l.Densities, 0
	if l.Chain != nil {
		densities = slices.Concat(l.Chain.Innovations, densities[l.Grid.Cells:])
	}
	for _, d := range densities {
		r := newRadius(d)
		for i := range s.Rows {
			r.draw(s.Row(i)[first:][:d.Dims], rng)
		}
		first += d.Dims
	}
	if l.Chain == nil {
		return
	}
	for cell := range l.Grid.Cells {
		near := l.Grid.Neighbours(cell)
		near = near[:slices.Index(near, cell)]
		for i := range s.Rows {
			row, energy := s.Row(i), 0.0
			for _, j := range near {
				energy += float64(row[j]) * float64(row[j])
			}
			row[cell] *= float32(math.Sqrt(l.Chain.Floor + energy/float64(max(1, len(near)))))
		}
	}
}

// A radius is the distribution of the norm of a spherical density, tabulated
// over its logarithm.
type radius struct {
	cumulative  []float64
	least, step float64
}

func newRadius(d prior.Density) radius {
	const bins, below, above = 1024, 12, 7 // the range is in powers of e around the typical norm
	r := radius{least: math.Log(d.Scale*math.Sqrt(float64(d.Dims))) - below, step: float64(below+above) / bins}
	curve, weights := d.Curve(), make([]float64, bins)
	for i := range weights {
		logNorm := r.least + (float64(i)+0.5)*r.step
		weights[i] = curve.Log(math.Exp(logNorm)) + float64(d.Dims)*logNorm
	}
	highest := slices.Max(weights)
	for i, w := range weights {
		weights[i] = math.Exp(w - highest)
	}
	r.cumulative = floats.CumSum(weights, weights)
	return r
}

// draw sets a group to a point of the density.
func (r radius) draw(group []float32, rng *rand.Rand) {
	for j := range group {
		group[j] = float32(rng.NormFloat64())
	}
	bin, _ := slices.BinarySearch(r.cumulative, rng.Float64()*r.cumulative[len(r.cumulative)-1])
	length := math.Exp(r.least + (float64(bin)+rng.Float64())*r.step)
	kernel.Scale(group, group, float32(length/(float64(norm(group))+math.SmallestNonzeroFloat32)))
}

// toPixels returns rows of luma and chroma planes as rows of RGB pixels. The map
// is orthonormal, so it serves for filters as well as for patches.
func toPixels(m matrix, layout prior.Layout) matrix {
	pixels, rgb, n := kernel.NewMatrix(m.Rows, m.Cols), make([]float32, m.Cols), layout.Pixels()
	for i := range m.Rows {
		yuv.ToRGB(slices.Collect(slices.Chunk(rgb, n)), slices.Collect(slices.Chunk(m.Row(i), n)))
		kernel.TransposeTo(kernel.View(n, layout.Planes, pixels.Row(i)), kernel.View(layout.Planes, n, rgb))
	}
	return pixels
}
