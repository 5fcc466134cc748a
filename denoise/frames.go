package denoise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/natprior/natprior/denoise/internal/merge"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/raster"
)

// A FrameError says which frame could not be used.
type FrameError struct {
	// Frame counts from zero, and the message from one.
	Frame int
	Err   error
}

func (e *FrameError) Error() string { return fmt.Sprintf("frame %d: %v", e.Frame+1, e.Err) }
func (e *FrameError) Unwrap() error { return e.Err }

// frames is what a sequence and a burst have in common. The first frame that it prepares sets the
// size and the split of all.
type frames struct {
	Options
	first   *raster.Image // without its samples
	split   split
	mergers []merge.Merger // by part
	spare   []*merge.Frame
}

// A frame is an image that is ready to be merged.
type frame struct {
	image *raster.Image
	noise *Noise
	parts []framePart
}

type framePart struct {
	source *source
	field  *field
	// planes are the corrected ones.
	planes *merge.Frame
}

// frameBytes is about the memory that a frame takes for each sample, and mergerBytes that of merging.
const frameBytes, mergerBytes = 10, 20

// load reads and prepares frame i. The errors of read are returned as they are.
func (s *frames) load(ctx context.Context, read func(i int) (*raster.Image, error), i int) (*frame, error) {
	img, err := read(i)
	if err != nil {
		return nil, err
	}
	f, err := s.prepare(ctx, img)
	if err != nil {
		return nil, &FrameError{i, err}
	}
	return f, nil
}

func (s *frames) prepare(ctx context.Context, img *raster.Image) (_ *frame, err error) {
	if err := cmp.Or(img.Validate(), s.check(), s.fits(img)); err != nil {
		return nil, err
	}
	if len(s.spare) == 0 {
		if err := ram.Check(float64((frameBytes + mergerBytes) * img.Width * img.Height * img.Channels)); err != nil {
			return nil, err
		}
	}
	f := &frame{image: img, noise: s.Noise}
	if f.noise == nil {
		split := s.split
		if s.first == nil {
			split = splitOf(img)
		}
		if f.noise, err = estimateNoise(ctx, img, s.Model, split, s.first == nil); err != nil {
			return nil, err
		}
	}
	if s.split, err = f.noise.splitFor(img, splitOf(img)); err != nil {
		return nil, err
	}
	s.first = &raster.Image{Width: img.Width, Height: img.Height, Channels: img.Channels,
		Meta: raster.Metadata{Bayer: img.Meta.Bayer}}
	for i := range s.split.parts(img) {
		p := framePart{source: newSource(s.split.part(img, i)), planes: new(merge.Frame)}
		if n := len(s.spare); n > 0 {
			p.planes, s.spare = s.spare[n-1], s.spare[:n-1]
		}
		p.field = f.noise.fieldOf(img, i, p.source)
		p.source.correct(p.field)
		if err := p.source.findSpikes(ctx); err != nil {
			return nil, err
		}
		var missing func(x, y int) bool
		if mask := p.source.missing; mask != nil {
			missing = func(x, y int) bool { return mask.Row(x, y)[0] != raster.Present }
		}
		p.planes.Read(p.source.size(), p.source.Channels, (&reader{source: p.source}).read, missing)
		p.planes.Unit, p.planes.Variance = p.field.unit, max(float32(p.field.variance()), stack.MinVariance)
		f.parts = append(f.parts, p)
	}
	return f, nil
}

func (s *frames) fits(img *raster.Image) error {
	describe := func(m *raster.Image) string {
		return fmt.Sprintf("%dx%d pixels of %d channels", m.Width, m.Height, m.Channels)
	}
	switch {
	case s.first == nil:
	case describe(img) != describe(s.first):
		return fmt.Errorf("has %s, where the others have %s", describe(img), describe(s.first))
	case img.Meta.Bayer != s.first.Meta.Bayer || s.split == whole && splitOf(img) != whole:
		return errors.New("has other colours or another mosaic than the others")
	}
	return nil
}

// release takes back the memory of a frame that is no longer needed.
func (s *frames) release(f *frame) {
	for _, p := range f.parts {
		s.spare = append(s.spare, p.planes)
	}
}

// start makes a frame the reference.
func (s *frames) start(reference *frame, transients bool) {
	if s.mergers == nil {
		s.mergers = make([]merge.Merger, len(reference.parts))
	}
	for i, p := range reference.parts {
		s.mergers[i].FindTransients = transients
		s.mergers[i].Start(p.planes, merge.Noise{
			Deviation: func(x, y int) float32 { return nearest(&p.field.deviations, x, y)[0] },
			Spectra:   p.field.spectra(1 / p.field.variance()),
		})
	}
}

// add merges groups of other frames into the reference, and returns how many of their parts belong to it.
func (s *frames) add(ctx context.Context, groups ...[]*frame) (belonging int, _ error) {
	for i := range s.mergers {
		planes := make([][]*merge.Frame, len(groups))
		for k, group := range groups {
			for _, f := range group {
				planes[k] = append(planes[k], f.parts[i].planes)
			}
		}
		n, err := s.mergers[i].Add(ctx, planes...)
		belonging += n
		if err != nil {
			return 0, err
		}
	}
	return belonging, nil
}

// finish has the model remove the noise that merging has left.
func (s *frames) finish(ctx context.Context, reference *frame) (*raster.Image, error) {
	opts := s.Options
	opts.Noise, opts.Region = reference.noise, reference.image.Bounds()
	return opts.eachPart(ctx, reference.image, s.split, func(j *job, part int) (err error) {
		if j.merged, err = s.mergers[part].Finish(ctx); err != nil {
			return err
		}
		p := reference.parts[part]
		j.source, j.field, j.unmerged = p.source, p.field.times(p.source, j.merged.Left), p.planes.Planes
		return nil
	})
}

// times returns the field with its variance at each place multiplied by a factor.
func (f *field) times(s *source, factors tiling.Map) *field {
	code := tiling.NewMap(factors.Rect, stack.CodeWidth)
	for y := range factors.Rows {
		for x, factor := range factors.Row(y) {
			to := code.At(x, y)
			copy(to, nearest(&f.code, x, y))
			kernel.Affine(to[:stack.Variances], to, 1, float32(math.Log2(float64(factor))/stack.CodeOctaves))
		}
	}
	scaled := newField(s, code, code.Rect)
	scaled.white = f.white
	return scaled
}
