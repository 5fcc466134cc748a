package denoise

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/natprior/natprior/raster"
)

// Merged is the result of Merge.
type Merged struct {
	Image *raster.Image
	// Noise is that of the reference.
	Noise *Noise
	// Frames counts all that were read. LeftOut has the numbers of those that show something else.
	Frames  int
	LeftOut []int
}

// Merge makes one picture from a burst or from astronomical frames. read gives them as it does for
// [NewSequence], and only two are held at a time. The result has the geometry, the exposure and the
// metadata of frame 0, and what has moved since is where that shows it. Hot pixels, and thin bright
// trails that no other frame has, are taken out.
func Merge(ctx context.Context, read func(i int) (*raster.Image, error), opts Options) (m Merged, _ error) {
	s := frames{Options: opts}
	s.HotPixels = cmp.Or(opts.HotPixels, new(0))
	var reference *frame
	for ; ; m.Frames++ {
		f, err := s.load(ctx, read, m.Frames)
		switch {
		case err == io.EOF && reference == nil:
			return m, errors.New("there are no frames to merge")
		case err == io.EOF:
			m.Noise = reference.noise
			m.Image, err = s.finish(ctx, reference)
			return m, err
		case err != nil:
			return m, err
		case reference == nil:
			reference = f
			s.start(reference, true)
			continue
		}
		belonging, err := s.add(ctx, []*frame{f})
		if err != nil {
			return m, err
		}
		s.release(f)
		if belonging == 0 {
			m.LeftOut = append(m.LeftOut, m.Frames)
		}
	}
}

// fillTransients gives each the result on the darker of its two sides, which has less of its skirt.
func (j *job) fillTransients() {
	var buffers [3]rowBuffer
	_, share := j.strength(0)
	for _, t := range j.merged.Transients {
		for i := range buffers {
			p := t.At.Add(t.Side.Mul(i - 1))
			j.result.ReadRowIn(j.source.span, buffers[i].get(j.source.Channels, 1), p.X, p.Y)
		}
		own := buffers[1].memory.Data
		for c, v := range own {
			own[c] = share * (min(buffers[0].memory.Data[c], buffers[2].memory.Data[c]) - v)
		}
		j.result.AddRow(buffers[1].rows, j.source.span.Span(), t.At.X, t.At.Y, j.source.missing.Row(t.At.X, t.At.Y))
	}
}
