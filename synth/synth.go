package synth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// The default size of a result, and the limits on it.
const (
	DefaultSize = 1024
	MaxSide     = 32768
	MaxPixels   = 16384 * 8192
)

// Options are the settings of a synthesis.
type Options struct {
	// Width and Height are the size of the result. Zero means DefaultSize.
	Width, Height int
	// Tile makes the result wrap around without a seam.
	Tile bool
	// KeepLight keeps an exemplar's slow changes of brightness and colour, which are
	// otherwise taken for uneven light and evened out.
	KeepLight bool
	// Seed picks the variation.
	Seed uint64
	// Progress, if not nil, is told how far the work is.
	Progress prior.ProgressFunc
}

// Check reports whether a result can have this size.
func (o Options) Check() error {
	o = o.withDefaults()
	if min(o.Width, o.Height) < 1 || max(o.Width, o.Height) > MaxSide || o.Width*o.Height > MaxPixels {
		return fmt.Errorf("cannot make %dx%d pixels: a side is from 1 to %d, "+
			"and the whole at most %d million (16384x8192)", o.Width, o.Height, MaxSide, MaxPixels/1_000_000)
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Width, o.Height = cmp.Or(o.Width, DefaultSize), cmp.Or(o.Height, DefaultSize)
	return o
}

// trim is the border that is drawn from a texture model and then cut off, because
// few patches hold its pixels in place.
const trim = 16

// FromModel returns an image that follows a model: a texture model, which also
// gives it its sample type and colour profile, or a linear or mixture model of
// patches, which gives 8-bit samples around mid-grey.
func FromModel(ctx context.Context, model *prior.Model, opts Options) (*raster.Image, error) {
	if err := cmp.Or(opts.Check(), checkModel(model)); err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	t, ok := model.Params.(*prior.Texture)
	if !ok {
		return fromPatchModel(ctx, model, opts)
	}
	kept := image.Rect(0, 0, opts.Width, opts.Height)
	if !opts.Tile {
		kept = kept.Add(image.Pt(trim, trim))
		opts.Width, opts.Height = opts.Width+2*trim, opts.Height+2*trim
	}
	c, err := newCanvas(ctx, opts, t.Planes, side, len(t.Levels)-1)
	if err != nil {
		return nil, err
	}
	if err := c.drawField(t, c.newLattice(t.Waves, opts.Seed).placed); err != nil {
		return nil, err
	}
	for {
		l := &t.Levels[c.level]
		// Coarse levels are cheap and decide the layout, so they get more and denser moves.
		moves, stride := min(6+4*c.level, 16), max(4-c.level, 2)
		c.addNoise(fineDeviation(l))
		transport := newTransport(l)
		for i := range moves {
			if err := transport.apply(c, stride, 1); err != nil {
				return nil, err
			}
			c.report(i, moves)
		}
		if c.level == 0 {
			break
		}
		c.descend()
	}
	if err := c.checkFinite(); err != nil {
		return nil, err
	}
	c.matchHistogram(t.Quantiles)
	return c.toImage(opts.Width, opts.Height, t.Samples).Crop(kept), nil
}

// checkFinite finds what a model with absurd weights leaves behind.
func (c *canvas) checkFinite() error {
	if slices.ContainsFunc(c.values.Data, func(v float32) bool { return !(v*v < math.MaxFloat32) }) {
		return errors.New("the model is damaged: its values are too large to compute with")
	}
	return nil
}

// fineDeviation returns the typical deviation of a component half way down a grey
// patch's: about what enlarging a coarser level lacks.
func fineDeviation(l *prior.TextureLevel) (deviation float32) {
	for k, weight := range l.Weights.Data {
		deviation += weight * l.Scales.Row(k)[l.Rank+prior.TextureFeatures-1]
	}
	return deviation
}

// checkModel reports whether images can be drawn from a model.
func checkModel(model *prior.Model) error {
	if model == nil {
		return errors.New("there is no model")
	}
	switch _, texture := model.Params.(*prior.Texture); {
	case texture:
	case !model.HasLikelihood():
		return fmt.Errorf("%w: a %s model cannot synthesize", prior.ErrKind, model.Kind)
	case model.Layout().Planes == 0:
		return fmt.Errorf("%w: a model of %v cannot synthesize images", prior.ErrKind, model.Layout())
	}
	return model.Check()
}
