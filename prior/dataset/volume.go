package dataset

import (
	"context"
	"slices"
)

// Volume returns the number of pixels, summed over the frames, that blocks of a
// side and a span of frames can be drawn from. It is zero if none fits.
func (c *Clips) Volume(ctx context.Context, side, span int) (pixels float64, _ error) {
	f, err := c.read(ctx, max(1, side), max(1, span))
	if err != nil {
		return 0, err
	}
	b := &blocks{side: side, span: span, starts: []int{0}}
	for _, p := range f.pieces {
		b.addStretches(p)
	}
	for _, s := range b.stretches {
		pixels += float64(len(s.frames)) * float64((s.corners.Dx()+side-1)*(s.corners.Dy()+side-1))
	}
	return pixels, nil
}

// Still reports, once blocks have been drawn, whether each clip repeats one frame.
// Its blocks then change by their dequantization alone.
func (c *Clips) Still() bool {
	return c.footage != nil && !slices.ContainsFunc(c.footage.pieces, func(p *piece) bool {
		return slices.ContainsFunc(p.frames, func(frame Image) bool {
			return Hash(frame.Image) != Hash(p.frames[0].Image)
		})
	})
}
