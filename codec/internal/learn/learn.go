// Package learn trains coding models.
//
// A step codes some crops with the model as it stands. The networks then descend on the bits of the
// encoder's choices, the classes take Newton steps towards sparser coefficients, and the post-filters
// descend on the errors that are left.
package learn

import (
	"cmp"
	"context"
	"fmt"

	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// A Shape is that of a whole model.
type Shape struct {
	prior.Coding2Shape
	Filters []prior.StackShape
}

// Options are the settings of Train, which fills in the loop's Settings.
type Options struct {
	train.Options
	// DCT fixes every basis to cosines. Symmetric also learns from turned and mirrored copies of the images,
	// and Varied from soft and noisy copies and from drawn screens.
	DCT, Symmetric, Varied bool
	// Levels returns the samples of an image that the encoder takes for 0 and 1.
	Levels func(*raster.Image) raster.Range
	// Planes returns those by which an image is coded without loss.
	Planes func(*raster.Image) lossless.Planes
}

// Train learns a model of a valid shape.
func Train(ctx context.Context, set *dataset.Set, shape Shape, opts Options) (*prior.Coding2, train.Result, error) {
	crops, err := newCropper(ctx, set, opts)
	if err != nil {
		return nil, train.Result{}, err
	}
	opts.Settings = fmt.Sprint("compress", shape, opts.DCT, opts.Symmetric, opts.Varied, set.Hashes(false))
	t, result, err := train.Run(ctx, func() *trainer { return newTrainer(crops, shape, opts) }, opts.Options)
	if err != nil {
		return nil, result, err
	}
	coding := t.coding()
	if _, err := lossy.NewModel(coding); cmp.Or(t.err, err) != nil {
		return nil, result, fmt.Errorf("the training diverged: %w", cmp.Or(t.err, err))
	}
	return coding, result, nil
}
