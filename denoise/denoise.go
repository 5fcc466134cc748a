package denoise

import (
	"context"
	"errors"
	"fmt"
	"image"
	"sync"

	"github.com/natprior/natprior/denoise/internal/posterior"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/shrinkage"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/raster"
)

// Options are the settings of Image. The zero value denoises blindly with the
// default model.
type Options struct {
	// Model is the prior to use. Nil means the built-in default.
	Model *prior.Model
	// Noise is the noise to remove. Nil means what EstimateNoise finds.
	Noise *Noise
	// Strength scales the effect, and Chroma its colour part; nil means 1.
	// Below 1, that share of the noise is removed. Above 1, the noise is taken
	// to be so many times stronger.
	Strength, Chroma *float64
	// Region, unless empty, is the only part to compute and return. It equals
	// that crop of the whole result.
	Region image.Rectangle
	// Progress is called after each tile.
	Progress prior.ProgressFunc

	tileSide int // replaces the choice by memory, in tests
}

// MaxStrength is the largest Strength and the largest Chroma.
const MaxStrength = 100

// Image returns img with its noise removed. The result has img's sample type,
// alpha and metadata. Transparent pixels and those that are not finite keep
// their values and have no effect on others.
func Image(ctx context.Context, img *raster.Image, opts Options) (*raster.Image, error) {
	if err := img.Validate(); err != nil {
		return nil, err
	}
	region := img.Bounds()
	if !opts.Region.Empty() {
		if region = region.Intersect(opts.Region); region.Empty() {
			return nil, fmt.Errorf("the region %v is outside the image", opts.Region)
		}
	}
	newPass, err := passesOf(opts.Model, img.Channels)
	if err != nil {
		return nil, err
	}
	source := newSource(img)
	if opts.Noise == nil {
		if opts.Noise, err = source.estimate(ctx); err != nil {
			return nil, err
		}
	}
	job, err := newJob(ctx, source, region, opts)
	if err != nil {
		return nil, err
	}
	if job.idle() {
		return job.result, nil
	}
	tiles := pyramid.Cut(region, opts.tileSide)
	workers := make([]*worker, parallel.Workers(len(tiles)))
	var mu sync.Mutex
	done := 0
	err = parallel.Try(ctx, len(tiles), func(w, i int) error {
		if workers[w] == nil {
			workers[w] = &worker{job: job, pass: newPass()}
			workers[w].pyramid.Reserve(img.Bounds().Size(), img.Channels, tiles, workers[w].pass.Reach())
		}
		workers[w].denoise(tiles[i])
		mu.Lock()
		defer mu.Unlock()
		done++
		opts.Progress.Count("denoising", done, len(tiles))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return job.result, nil
}

// A pass denoises one tile after another with some kind of model.
type pass interface {
	// Reach returns, for each level, how many cells away its input can still
	// change its estimate.
	Reach() [pyramid.Levels]int
	// Run sets the estimate of level 0 in its needed cells, from the noisy
	// planes and the precision.
	Run(*pyramid.Pyramid, *stack.Spectra)
}

// passesOf returns a function that makes a pass of the model for each worker.
func passesOf(model *prior.Model, planes int) (func() pass, error) {
	if model == nil {
		var err error
		if model, err = builtin.Load("default"); err != nil {
			return nil, err
		}
	}
	if err := model.Check(); err != nil {
		return nil, err
	}
	stack, ok := model.Params.(*prior.Stack)
	if !ok {
		shrinker, err := posterior.New(model, planes)
		return func() pass { return shrinker.NewPass() }, err
	}
	prepared := shrinkage.Prepare(stack)
	return func() pass { return prepared.NewPass() }, nil
}

// factor returns the value of an optional factor.
func factor(name string, f *float64) (float64, error) {
	if f == nil {
		return 1, nil
	}
	if !(*f >= 0 && *f <= MaxStrength) {
		return 0, fmt.Errorf("%s must be from 0 to %d, not %g", name, MaxStrength, *f)
	}
	return *f, nil
}

var errNoiseChannels = errors.New("the noise was estimated from an image with another number of channels")
