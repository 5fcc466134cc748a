package codec

import (
	"context"
	"image"
	"math/rand/v2"

	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

const (
	cropSide = 256
	// poolBytes is the most pixels that are kept to cut crops from.
	poolBytes = 1200 << 20
	// Training covers the steps of these qualities.
	lowestQuality, highestQuality = 24, 82
)

// A cropper draws crops from a set of images.
type cropper struct {
	// Each piece has the spread of its whole image, as the encoder takes it.
	pieces    *dataset.Pool[float64]
	symmetric bool
}

func newCropper(ctx context.Context, set *dataset.Set, symmetric bool) (*cropper, error) {
	spread := func(m *dataset.Image) (float64, error) {
		if m.Depth() == raster.Float32 {
			m.Image = m.Convert(raster.Uint16)
		}
		return newEncoder(nil, m.Image).spread, nil
	}
	pieces, _, err := dataset.FillPools(ctx, set, dataset.PoolOptions[float64]{Bytes: poolBytes, Measure: spread})
	return &cropper{pieces, symmetric}, err
}

// draw returns an encoder for a random crop, set to a random step.
func (c *cropper) draw(model *Model, rng *rand.Rand) *encoder {
	p := c.pieces.Pick(rng)
	size := image.Pt(min(cropSide, p.Width), min(cropSide, p.Height))
	at := image.Pt(rng.IntN(p.Width-size.X+1), rng.IntN(p.Height-size.Y+1))
	crop := p.Crop(image.Rectangle{Min: at, Max: at.Add(size)})
	if c.symmetric {
		crop.Meta.Orientation = 1 + rng.IntN(8)
		crop = crop.Upright()
	}
	e := newEncoder(model, crop)
	e.effort, e.spread = thorough, p.Whole
	e.setStep(stepFor(lowestQuality + (highestQuality-lowestQuality)*rng.Float64()))
	return e
}
