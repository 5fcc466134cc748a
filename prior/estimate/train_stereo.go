package estimate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

// DefaultStereoPatch is the side of the patches of [TrainStereo].
const DefaultStereoPatch = 16

// TrainStereo learns a model of the patches of [dataset.DrawPairs]: by default of 16x16
// pixels, in 5 of every 16 dimensions.
func TrainStereo(ctx context.Context, pairs *Pairs, opts Options) (*prior.Model, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	if opts.Temporal() {
		return nil, fmt.Errorf("the kind %s learns from video, not from stereo pairs", opts.Kind)
	}
	window := prior.Window{Side: cmp.Or(opts.Patch, DefaultStereoPatch), Planes: 1, Views: 2}
	m, err := trainWindows(ctx, window, DefaultSamples, window.Layout().Columns*5/16, opts,
		func(count int) (prior.Matrix, error) {
			return dataset.DrawPairs(ctx, pairs, window.Side, count, opts.Seed)
		})
	if err != nil {
		return nil, err
	}
	m.Training.Images = pairs.Hashes()
	return m, nil
}
