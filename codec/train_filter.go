package codec

import (
	"context"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/shrinkage"
	"github.com/natprior/natprior/prior"
)

// filterShape is as large as the time for decoding allows.
var filterShape = prior.StackShape{Hidden: 16, Stages: []prior.StageShape{
	{Offset: [2]int{2, 2}, Guided: true, Luma: 48, Chroma: 16, Dilations: []int{}},
}}

const (
	// The post-filter takes filterSteps for each step of the classes, on squares
	// of pairSide out of at most maxFilterCrops decoded crops.
	filterSteps    = 16
	pairSide       = 64
	maxFilterCrops = 800
	filterRate     = 5e-3
)

// trainFilter fits a stack to undo the errors of the present model.
func (t *trainer) trainFilter(ctx context.Context, steps int, progress prior.ProgressFunc) (*prior.Stack, error) {
	crops := make([]*encoder, min(cropsPerStep+steps/2, maxFilterCrops))
	searchers := make([]*searcher, parallel.Workers(len(crops)))
	err := parallel.Try(ctx, len(crops), func(worker, i int) error {
		e := t.crops.draw(t.model, t.random(i))
		e.searchers[0], crops[i] = searchers[worker], e
		err := e.codeTiles(ctx)
		searchers[worker], e.searchers = e.searchers[0], nil
		return err
	})
	if err != nil {
		return nil, err
	}
	stack, err := prior.NewStack(filterShape)
	if err != nil {
		return nil, err
	}
	shrinkage.Start(stack, t.Seed)
	opts := shrinkage.TrainOptions{Seed: t.Seed, Steps: filterSteps * steps, Rate: filterRate}
	if progress != nil {
		opts.Progress = func(p prior.Progress) {
			p.Stage = "post-filter"
			progress(p)
		}
	}
	_, err = shrinkage.Train(ctx, stack, func() shrinkage.Draw { return (&pairDrawer{crops: crops}).draw }, opts)
	return stack, err
}

// A pairDrawer cuts pairs out of crops and their decodings.
type pairDrawer struct {
	crops         []*encoder
	noisy, target [3]kernel.Matrix
	rows          rowBuffer
}

// greyShare of the pairs from colour images are their luma alone.
const greyShare = 0.1

func (d *pairDrawer) draw(rng *rand.Rand) *shrinkage.Pair {
	e := d.crops[rng.IntN(len(d.crops))]
	width, height, planes := min(pairSide, e.size.X), min(pairSide, e.size.Y), e.channels()
	// Pairs keep the place of the blocks' edges.
	block := e.model.Block
	x, y := rng.IntN(e.size.X-width+1)/block*block, rng.IntN(e.size.Y-height+1)/block*block
	read := func(into []kernel.Matrix, from pyramid.Source) {
		yuv := make([][]float32, planes)
		for i := range height {
			for c := range yuv {
				into[c].Resize(height, width)
				yuv[c] = into[c].Row(i)
			}
			from(yuv, x, y+i)
		}
	}
	read(d.noisy[:], e.rough.read)
	read(d.target[:], func(yuv [][]float32, x, y int) {
		d.rows.read(yuv, e.source, x, y, e.relativeOrigin(), 1/(filterUnit*e.relativeStep()))
	})
	if rng.Float64() < greyShare {
		planes = 1
	}
	return &shrinkage.Pair{Noisy: d.noisy[:planes], Target: d.target[:planes], Spectra: prior.WhiteSpectra(planes), Weight: float32(planes) / 3}
}
