package codec

import (
	"context"
	"image"
	"math/rand/v2"

	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

const (
	cropSide = 256
	// Images are kept as pieces of at most pieceSide, and of those a random
	// maxPieces: 1.2 GB in 8-bit colour.
	pieceSide = 640
	maxPieces = 1000
	// Training covers the steps of these qualities.
	lowestQuality, highestQuality = 24, 82
)

// A cropper draws crops from a set of images.
type cropper struct {
	pieces    []piece
	symmetric bool
}

type piece struct {
	*raster.Image
	// spread is that of the whole image, as the encoder takes it.
	spread float64
}

func newCropper(ctx context.Context, set *estimate.Set, symmetric bool) (*cropper, error) {
	c, rng, seen := &cropper{symmetric: symmetric}, rand.New(rand.NewPCG(0, 0)), 0
	err := set.Each(ctx, func(m estimate.Image) error {
		if m.HeldOut {
			return nil
		}
		whole := m.Image
		if whole.Depth() == raster.Float32 {
			whole = whole.Convert(raster.Uint16)
		}
		spread := newEncoder(nil, whole).spread
		across, down := (m.Width+pieceSide-1)/pieceSide, (m.Height+pieceSide-1)/pieceSide
		for i := range across * down {
			x, y, place := i%across, i/across, len(c.pieces)
			if seen++; place < maxPieces {
				c.pieces = append(c.pieces, piece{})
			} else if place = rng.IntN(seen); place >= maxPieces {
				continue
			}
			c.pieces[place] = piece{whole.Crop(image.Rect(x*m.Width/across, y*m.Height/down, (x+1)*m.Width/across, (y+1)*m.Height/down)), spread}
		}
		return nil
	})
	return c, err
}

// draw returns an encoder for a random crop, set to a random step.
func (c *cropper) draw(model *Model, rng *rand.Rand) *encoder {
	p := c.pieces[rng.IntN(len(c.pieces))]
	size := image.Pt(min(cropSide, p.Width), min(cropSide, p.Height))
	at := image.Pt(rng.IntN(p.Width-size.X+1), rng.IntN(p.Height-size.Y+1))
	crop := p.Crop(image.Rectangle{Min: at, Max: at.Add(size)})
	if c.symmetric {
		crop.Meta.Orientation = 1 + rng.IntN(8)
		crop = crop.Upright()
	}
	e := newEncoder(model, crop)
	e.effort, e.spread = thorough, p.spread
	e.setStep(stepFor(lowestQuality + (highestQuality-lowestQuality)*rng.Float64()))
	return e
}
