package codec

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/train"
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
	filterBatch    = 4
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
	filter, err := prior.NewStack(filterShape)
	if err != nil {
		return nil, err
	}
	filter.Weights().Start(t.Seed)
	descent := filter.Weights().Descent(filterBatch, filterRate, func(pair *stack.Pair, rng *rand.Rand) {
		drawPair(pair, crops[rng.IntN(len(crops))], rng)
	})
	opts := train.Options{Seed: t.Seed, Steps: filterSteps * steps, Progress: func(p prior.Progress) {
		p.Stage = "post-filter"
		progress.Send(p)
	}}
	_, _, err = train.Run(ctx, func() train.Job { return descent }, opts)
	return filter, cmp.Or(err, descent.Err())
}

// greyShare of the pairs from colour images are their luma alone.
const greyShare = 0.1

// drawPair cuts a pair out of a crop and its decoding.
func drawPair(pair *stack.Pair, e *encoder, rng *rand.Rand) {
	width, height := min(pairSide, e.size.X), min(pairSide, e.size.Y)
	// Pairs keep the place of the blocks' edges.
	block := e.model.Block
	x, y := rng.IntN(e.size.X-width+1)/block*block, rng.IntN(e.size.Y-height+1)/block*block
	read := func(into []kernel.Matrix, from tiling.Source) []kernel.Matrix {
		into = slices.Grow(into[:0], 3)[:e.channels()]
		rows := make([][]float32, len(into))
		for i := range height {
			for c := range rows {
				into[c].Resize(height, width)
				rows[c] = into[c].Row(i)
			}
			from(rows, x, y+i)
		}
		return into
	}
	var buffer rowBuffer
	pair.Noisy = read(pair.Noisy, e.rough.read)
	pair.Target = read(pair.Target, func(planes [][]float32, x, y int) {
		buffer.read(planes, e.source, x, y, e.relativeOrigin(), 1/(filterUnit*e.relativeStep()))
	})
	if rng.Float64() < greyShare {
		pair.Noisy, pair.Target = pair.Noisy[:1], pair.Target[:1]
	}
}
