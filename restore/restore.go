package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Options are the settings of Image. Without a Blur or a Mask it returns a copy.
type Options struct {
	// Blur, unless nil, is the blur to remove.
	Blur *Kernel
	// Mask, unless nil, is not zero at the pixels to mend. It may cover any part of the image.
	// synth.HoleOf makes one from a picture.
	Mask *image.Alpha
	// Model is the prior: any that denoises. Nil means the built-in default.
	Model *prior.Model
	// Noise is that of a blurred image. Nil means what denoise.EstimateNoise finds. Unless it is
	// white, that of each band, and of each site of a mosaic, is estimated by itself.
	Noise *denoise.Noise
	// Seed chooses the texture of wide holes.
	Seed uint64
	// Progress is told of the stages "mending", "filling" and "deblurring".
	Progress prior.ProgressFunc
}

// Image returns img with the pixels under the mask mended, and then with its blur removed. What
// was under the mask plays no part, and without a blur no other pixel changes.
//
// The result has img's sample type, alpha, orientation and metadata; with a mask, that is
// [raster.Metadata.Retouched]. Pixels that are transparent or have no data have no effect on
// others, and keep their values unless they are masked.
func Image(ctx context.Context, img *raster.Image, opts Options) (*raster.Image, error) {
	if err := img.Validate(); err != nil {
		return nil, err
	}
	result := img.Upright()
	if err := opts.check(result.Bounds()); err != nil {
		return nil, err
	}
	if result == img {
		result = img.Clone()
	}
	meta := img.Meta
	if opts.Mask != nil {
		if err := mend(ctx, result, opts); err != nil {
			return nil, err
		}
		meta, _ = meta.Retouched()
	}
	if opts.Blur != nil {
		if err := deblur(ctx, result, opts); err != nil {
			return nil, err
		}
		// Deep in a hole there are no data, so deblurring has smoothed its texture away.
		if opts.Mask != nil {
			opts.Mask = splitByWidth(depthsOf(opts.Mask, result.Bounds()))
		}
		if opts.Mask != nil {
			if err := mend(ctx, result, opts); err != nil {
				return nil, err
			}
		}
	}
	// Each orientation undoes itself, but for the two quarter turns.
	result.Meta.Orientation = cmp.Or(map[int]int{6: 8, 8: 6}[meta.Orientation], meta.Orientation)
	result = result.Upright()
	result.Meta = meta
	return result, nil
}

func (o *Options) check(bounds image.Rectangle) error {
	if o.Mask != nil && !o.Mask.Rect.In(bounds) {
		return fmt.Errorf("the mask covers %v, but the image only %v", o.Mask.Rect, bounds)
	}
	if o.Noise != nil && !(o.Noise.Sigma() >= 0 && o.Noise.Sigma() < math.Inf(1)) {
		return fmt.Errorf("sigma must be a finite number, zero or more, not %g", o.Noise.Sigma())
	}
	if o.Blur == nil {
		return nil
	}
	size := o.Blur.Size()
	if size == (image.Point{}) {
		return errors.New("the kernel is empty")
	}
	if size.X > bounds.Dx() || size.Y > bounds.Dy() {
		return fmt.Errorf("the kernel, of %dx%d pixels, is larger than the image, of %dx%d",
			size.X, size.Y, bounds.Dx(), bounds.Dy())
	}
	return nil
}
