package benchmarks

import (
	"context"
	"image"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster"
)

const cropSide = 160

// A crop is part of an image as one codec decoded it. The original's has no point.
type crop struct {
	Point
	name   string
	pixels *raster.Image
}

// cropsAtEqualSize returns the busiest square of the original, and of each codec's file that is nearest in size to
// the first codec's second. The codecs are those set for looks, if there are any.
func cropsAtEqualSize(ctx context.Context, s *subject, r *CompressReport, points [][]Point) ([]crop, error) {
	codecs := r.codecsFor(ForLooks)
	if codecs == nil {
		codecs = r.codecsFor(ForPSNR)
	}
	if codecs == nil {
		return nil, nil
	}
	square, size := busiest(s.Image), float64(points[codecs[0]][1].Bytes)
	crops := make([]crop, 1+len(codecs))
	crops[0] = crop{name: "original", pixels: s.Crop(square)}
	return crops, parallel.Try(ctx, len(codecs), func(_, i int) error {
		c := &r.Codecs[codecs[i]]
		p, decoded, err := c.atSize(ctx, s, points[codecs[i]], size)
		if err == nil {
			crops[1+i] = crop{p, c.Label, decoded.Crop(square)}
		}
		return err
	})
}

// busiest returns the square, on a coarse grid, with the most change from each
// row to the next.
func busiest(m *raster.Image) (best image.Rectangle) {
	size, most, stride := image.Pt(min(cropSide, m.Width), min(cropSide, m.Height)), -1, m.Width*m.Channels
	for y := 0; y+size.Y <= m.Height; y += cropSide / 2 {
		for x := 0; x+size.X <= m.Width; x += cropSide / 2 {
			change := 0
			for row := y + 1; row < y+size.Y; row += 2 {
				at := row*stride + x*m.Channels
				for i, v := range m.U8[at:][:size.X*m.Channels] {
					change += int(max(v, m.U8[at+i-stride]) - min(v, m.U8[at+i-stride]))
				}
			}
			if change > most {
				best, most = image.Rect(x, y, x+size.X, y+size.Y), change
			}
		}
	}
	return best
}
