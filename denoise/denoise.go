package denoise

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Options are the settings of Image. The zero value denoises blindly with the
// default model.
type Options struct {
	// Model is the prior to use. Nil means the built-in default.
	Model *prior.Model
	// Noise is the noise to remove. Nil means what EstimateNoiseWith finds.
	Noise *Noise
	// Strength scales the effect, and Chroma its colour part; nil means 1.
	// Below 1, that share of the noise is removed. Above 1, the noise is taken
	// to be so many times stronger.
	Strength, Chroma *float64
	// HotPixels, unless nil, asks for isolated outliers to be replaced, and has their number
	// added to it. Otherwise they keep their values.
	HotPixels *int
	// Shrunk leaves faint stars and spots as dim as the model makes them, which suits a solver that
	// fits the data itself. Otherwise, in images of more than 8 bits, they keep their sums.
	Shrunk bool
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
// alpha and metadata. Pixels that are transparent or have no data keep
// their values and have no effect on others.
func Image(ctx context.Context, img *raster.Image, opts Options) (*raster.Image, error) {
	if err := cmp.Or(img.Validate(), opts.check()); err != nil {
		return nil, err
	}
	if opts.Region.Empty() {
		opts.Region = img.Bounds()
	} else if !opts.Region.Overlaps(img.Bounds()) {
		return nil, fmt.Errorf("the region %v is outside the image", opts.Region)
	}
	if opts.Noise == nil {
		var err error
		if opts.Noise, err = EstimateNoiseWith(ctx, img, opts.Model); err != nil {
			return nil, err
		}
	}
	split, err := opts.Noise.splitFor(img, splitAlone(img))
	if err != nil {
		return nil, err
	}
	return opts.eachPart(ctx, img, split, func(j *job, part int) error {
		j.source = newSource(j.part)
		j.field = opts.Noise.fieldOf(img, part, j.source)
		j.source.correct(j.field)
		// A model that is only told white noise is left to give just what its formulas say.
		if !j.field.estimated && opts.HotPixels == nil && !isBlind(opts.Model) {
			return nil
		}
		return j.source.findSpikes(ctx)
	})
}

// eachPart returns the result in the region, once ready has set each part's source and field.
func (o Options) eachPart(ctx context.Context, img *raster.Image, split split,
	ready func(j *job, part int) error) (*raster.Image, error) {
	method, err := methodOf(o.Model)
	if err != nil {
		return nil, err
	}
	region := o.Region.Intersect(img.Bounds())
	result, parts := img.Crop(region), split.parts(img)
	if valueOf(o.Strength) == 0 || o.Noise.deviation == 0 {
		return result, nil
	}
	for i := range parts {
		j := &job{Options: o, part: split.part(img, i), region: split.region(region, i), result: result}
		if j.region.Empty() {
			continue
		}
		if split != whole {
			j.result = j.part.Crop(j.region)
		}
		if err := ready(j, i); err != nil {
			return nil, err
		}
		err := j.run(ctx, method, func(done, tiles int) { o.Progress.Count("denoising", i*tiles+done, parts*tiles) })
		if err != nil {
			return nil, err
		}
		if split != whole {
			split.put(result, region, i, j.result)
		}
	}
	return result, nil
}

func (o *Options) check() error {
	for i, f := range []float64{valueOf(o.Strength), valueOf(o.Chroma)} {
		if !(f >= 0 && f <= MaxStrength) {
			return fmt.Errorf("%s must be from 0 to %d, not %g", []string{"strength", "chroma"}[i], MaxStrength, f)
		}
	}
	if n := o.Noise; n != nil && (!(n.deviation >= 0) || math.IsInf(n.deviation, 0)) {
		return fmt.Errorf("sigma must be a finite number, zero or more, not %g", n.Sigma())
	}
	return nil
}

// valueOf returns the value of an optional factor.
func valueOf(f *float64) float64 {
	if f == nil {
		return 1
	}
	return *f
}
