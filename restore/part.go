package restore

import (
	"image"

	"github.com/natprior/natprior/raster"
)

// A part is a grey or RGB image that is restored by itself: a whole picture, one band of
// measurements, or one of the four sites of a Bayer mosaic.
type part struct {
	*raster.Image
	// index counts up to count.
	index, count int
	// Pixel p of the part is pixel offset + step p of the whole.
	offset image.Point
	step   int
}

func isMosaic(m *raster.Image) bool { return m.Meta.Bayer != "" && min(m.Width, m.Height) > 1 }

// eachPart lets change alter the parts of m in place.
func eachPart(m *raster.Image, change func(part) error) error {
	switch {
	case isMosaic(m):
		for i := range 4 {
			p := part{m.Site(i%2, i/2), i, 4, image.Pt(i%2, i/2), 2}
			if err := change(p); err != nil {
				return err
			}
			m.SetSite(i%2, i/2, p.Image)
		}
	case m.Channels == 1 || m.RGB():
		return change(part{Image: m, count: 1, step: 1})
	default:
		for c := range m.Channels {
			p := part{Image: m.Channel(c), index: c, count: m.Channels, step: 1}
			if err := change(p); err != nil {
				return err
			}
			m.SetChannel(c, p.Image)
		}
	}
	return nil
}

// maskOf returns the part's share of a mask of the whole, or nil for none.
func (p part) maskOf(whole *image.Alpha) *image.Alpha {
	if p.step == 1 || whole == nil {
		return whole
	}
	mask := image.NewAlpha(p.Bounds())
	for at := range marked(whole) {
		if own := at.Div(p.step); own.Mul(p.step).Add(p.offset) == at {
			mask.Pix[mask.PixOffset(own.X, own.Y)] = 1
		}
	}
	return mask
}
