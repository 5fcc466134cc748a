package synth

import (
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

const (
	// A model of patches says nothing of anything larger. Natural images look alike
	// at all scales, so it is imposed on patchModelLevels, in patchModelMoves each.
	patchModelLevels, patchModelMoves = 3, 12
	// referenceValues bounds the values in the patches that stand for the model,
	// and in those that stand for the canvas.
	referenceValues = 1 << 20
	// gainBins is the number of steps in the curve that corrects one energy.
	gainBins = 256
	// topRank is the highest rank that is matched. Beyond it the samples are too few.
	topRank = 0.999
	// seedNoise, relative to the model's contrast, is added at each level, for the
	// moves to shape into detail.
	seedNoise = 0.1
)

// A view is a complete set of filters, and the pools of their responses whose
// energies are to be distributed as in the model.
type view struct {
	filters, features matrix // values x responses, and responses x values
	pools             []pool
}

// A pool is responses whose joint energy decides the gain of the first few.
type pool struct {
	members []int
	scaled  int
	wanted  []float32 // the model's norms, rising
}

func span(first, n int) pool {
	p := pool{scaled: n}
	for i := range n {
		p.members = append(p.members, first+i)
	}
	return p
}

func (p *pool) norm(responses []float32) float32 {
	var energy float32
	for _, j := range p.members {
		energy += responses[j] * responses[j]
	}
	return float32(math.Sqrt(float64(energy)))
}

// viewOf returns the view for one move, without its wanted norms. A linear model is seen through its own
// filters and groups, and every other time through the neighbourhoods of its grid.
// A mixture is seen along the axes of each class in turn, and every other time by
// the contrast of whole patches.
func viewOf(model *prior.Model, move int) (v view) {
	layout := model.Layout()
	if mixture, ok := model.Params.(*prior.Mixture); ok {
		v.features = toPixels(mixture.Classes[move/2%len(mixture.Classes)].Filters, layout)
		v.filters, v.pools = v.features.Transpose(), []pool{span(0, layout.Dims())}
		if move%2 == 1 {
			v.pools = nil
			for j := range layout.Dims() {
				v.pools = append(v.pools, span(j, 1))
			}
		}
		return v
	}
	l := model.Params.(*prior.Linear)
	v.filters, v.features = toPixels(l.Filters, layout).Transpose(), toPixels(l.Basis.Transpose(), layout)
	first := 0
	for _, d := range l.Densities {
		p := span(first, d.Dims)
		if l.Grid != nil && first < l.Grid.Cells && move%2 == 0 {
			p.members = append(p.members, slices.DeleteFunc(l.Grid.Neighbours(first), func(j int) bool {
				return j == first
			})...)
		}
		v.pools, first = append(v.pools, p), first+d.Dims
	}
	return v
}

// newView returns the view for one move, with the norms of the reference patches.
func newView(model *prior.Model, move int, reference matrix) view {
	v := viewOf(model, move)
	responses := kernel.NewMatrix(reference.Rows, v.filters.Cols)
	eachBlock(reference.Rows, func(_, from, to int) {
		kernel.Mul(linalg.RowRange(responses, from, to), linalg.RowRange(reference, from, to), v.filters)
	})
	parallel.For(len(v.pools), func(_, k int) {
		p := &v.pools[k]
		for i := range responses.Rows {
			p.wanted = append(p.wanted, p.norm(responses.Row(i)))
		}
		slices.Sort(p.wanted)
	})
	return v
}

// squash maps a pool's norms to [0, 1), with the typical ones in the middle.
func (p *pool) squash(norm float32) float32 { return norm / (norm + p.typical()) }

func (p *pool) typical() float32 { return p.wanted[len(p.wanted)/2] + math.SmallestNonzeroFloat32 }

// gains returns, at even steps of squash, the factor that takes a norm among the
// responses to the wanted norm of the same rank.
func (p *pool) gains(responses matrix) []float32 {
	gains := make([]float32, gainBins+1)
	for i := range responses.Rows {
		gains[min(max(int(p.squash(p.norm(responses.Row(i)))*gainBins+0.5), 0), gainBins)]++
	}
	var below float32
	for i, count := range gains {
		at := min(max(float32(i), 0.25), gainBins-0.25)
		wanted := interpolate(p.wanted, min((below+count/2)/float32(responses.Rows), topRank))
		gains[i], below = min(wanted/(p.typical()*at/(gainBins-at)), maxGain), below+count
	}
	return gains
}

// matchMarginals makes one move of the canvas towards the wanted norms of a view.
func (c *canvas) matchMarginals(v view) error {
	g := c.newGrid(max(1, c.patch/2))
	found := kernel.NewMatrix(min(len(v.pools[0].wanted), g.patches()), v.filters.Cols)
	err := c.sample(g, found.Rows, func(_, first int, patches matrix) {
		kernel.Mul(linalg.RowRange(found, first, first+patches.Rows), patches, v.filters)
	})
	if err != nil {
		return err
	}
	gains := make([][]float32, len(v.pools))
	parallel.For(len(gains), func(_, k int) { gains[k] = v.pools[k].gains(found) })
	scratch := make([]struct{ responses, changes matrix }, runtime.GOMAXPROCS(0))
	return c.run(sweep{grid: g, sharpness: 1, change: func(worker int, b batch) {
		responses, changes := &scratch[worker].responses, &scratch[worker].changes
		responses.Resize(b.patches.Rows, v.filters.Cols)
		changes.Resize(b.patches.Rows, v.filters.Cols)
		kernel.Mul(*responses, b.patches, v.filters)
		for i := range responses.Rows {
			s, change := responses.Row(i), changes.Row(i)
			for k := range v.pools {
				p := &v.pools[k]
				gain := interpolate(gains[k], p.squash(p.norm(s)))
				for _, j := range p.members[:p.scaled] {
					change[j] = (gain - 1) * s[j]
				}
			}
		}
		kernel.MulAdd(b.patches, *changes, v.features)
	}})
}

// fromPatchModel is [FromModel] for a linear or mixture model.
func fromPatchModel(ctx context.Context, model *prior.Model, opts Options) (*raster.Image, error) {
	// Edges, which few patches cover, would collect the extreme responses.
	opts.Tile = true
	layout := model.Layout()
	c, err := newCanvas(ctx, opts, layout.Planes, layout.Patch, patchModelLevels-1)
	if err != nil {
		return nil, err
	}
	reference := toPixels(drawModelPatches(model, min(max(referenceValues/layout.Inputs(), 1024), 8192), c.rng), layout)
	// Fitted tails go on far beyond what fits between black and white.
	for i := range reference.Rows {
		patch := reference.Row(i)
		kernel.Scale(patch, patch, 1/max(1, slices.Max(patch)-slices.Min(patch)))
	}
	views := make([]view, 2)
	if _, ok := model.Params.(*prior.Mixture); ok {
		views = make([]view, patchModelMoves)
	}
	for move := range views {
		views[move] = newView(model, move, reference)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	contrast := magnitude(reference.Data, 0.8)
	for {
		c.addNoise(contrast * seedNoise)
		for move := range patchModelMoves {
			if err := c.matchMarginals(views[move%len(views)]); err != nil {
				return nil, err
			}
			c.report(move, patchModelMoves)
		}
		if c.level == 0 {
			break
		}
		c.descend()
	}
	if err := c.checkFinite(); err != nil {
		return nil, err
	}
	kernel.Affine(c.values.Data, c.values.Data, 1, 0.5)
	return c.toImage(opts.Width, opts.Height, prior.Samples{Channels: layout.Planes, Bits: 8}), nil
}

// magnitude returns the size that a share of the values stay below, from a sample.
func magnitude(values []float32, share float32) float32 {
	sizes := make([]float32, min(len(values), histogramPixels))
	for i := range sizes {
		v := values[spaced(i, len(sizes), len(values), 0)]
		sizes[i] = max(v, -v)
	}
	slices.Sort(sizes)
	return interpolate(sizes, share)
}
