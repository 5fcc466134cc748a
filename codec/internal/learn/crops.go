package learn

import (
	"context"
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"golang.org/x/image/draw"
)

const (
	cropSide = 256
	// poolBytes is the most pixels that are kept to cut crops from.
	poolBytes = 1200 << 20
	// Training covers the steps of these qualities.
	lowestQuality, highestQuality = 20, 86
)

// Of the crops, looksShare are tuned for looks. In a varied run, drawnShare are drawn, and softShare are
// enlarged and given noise, as a camera's pixels are.
const looksShare, drawnShare, softShare = 0.4, 0.08, 0.1

// A cropper draws crops from a set of images.
type cropper struct {
	// Each piece has the range of its whole image, as the encoder takes it.
	pieces            *dataset.Pool[raster.Range]
	symmetric, varied bool
}

func newCropper(ctx context.Context, set *dataset.Set, opts Options) (*cropper, error) {
	pieces, _, err := dataset.FillPools(ctx, set, dataset.PoolOptions[raster.Range]{
		Bytes: poolBytes, Measure: func(m *dataset.Image) (raster.Range, error) {
			levels := opts.Levels(m.Image)
			m.Image = m.Filled(m.Missing())
			return levels, nil
		},
	})
	return &cropper{pieces, opts.Symmetric, opts.Varied}, err
}

// A crop is a small image, with the samples that the encoder takes for 0 and 1.
type crop struct {
	*raster.Image
	levels raster.Range
}

func (c *cropper) cut(side int, rng *rand.Rand) crop {
	p := c.pieces.Pick(rng)
	m := p.Crop(randomSquare(p.Bounds().Size(), side, rng))
	m.Meta = (raster.Metadata{})
	if c.symmetric {
		m.Meta.Orientation = 1 + rng.IntN(8)
	}
	return crop{m.Upright(), p.Whole}
}

func (c *cropper) draw(rng *rand.Rand) crop {
	switch share := rng.Float64(); {
	case !c.varied || share > drawnShare+softShare:
		return c.cut(cropSide, rng)
	case share < drawnShare:
		return crop{raster.FromImage(drawScreen(cropSide, c.cut(cropSide/2, rng).picture(), rng)),
			raster.Range{High: 255}}
	default:
		return c.soft(rng)
	}
}

func (c *cropper) soft(rng *rand.Rand) crop {
	return soften(c.cut(int(cropSide/(1.3+1.7*rng.Float64())), rng).picture(), rng)
}

// picture returns the crop in 8 bits.
func (c crop) picture() image.Image {
	m := raster.New(c.Width, c.Height, c.Channels, false, raster.Uint8)
	row := kernel.Rows(kernel.NewMatrix(c.Channels, c.Width))
	for y := range c.Height {
		c.ReadRowIn(c.levels, row, 0, y)
		m.WriteRow(row, 0, y)
	}
	return m.ToImage()
}

// soften enlarges a picture to a crop, and adds noise that is somewhat smooth, and partly coloured.
func soften(small image.Image, rng *rand.Rand) crop {
	large := image.NewRGBA(image.Rect(0, 0, cropSide, cropSide))
	draw.CatmullRom.Scale(large, large.Bounds(), small, small.Bounds(), draw.Src, nil)
	m := raster.FromImage(large)
	deviation, colour, memory := 0.7*math.Pow(9, rng.Float64()), 0.7*rng.Float64(), 0.4*rng.Float64()
	above := make([]float64, 3*(cropSide+1))
	for i := 0; i < len(m.U8); i += 3 {
		grey, at := rng.NormFloat64(), (i/3%cropSide+1)*3
		for c := range 3 {
			above[at+c] = memory*(above[at+c]+above[at+c-3]) + (1-memory)*(grey+colour*rng.NormFloat64())
			m.U8[i+c] = uint8(min(max(float64(m.U8[i+c])+deviation*above[at+c]+0.5, 0), 255))
		}
	}
	return crop{m, raster.Range{High: 255}}
}

// job returns the crop as the encoder takes it, with random settings.
func (c crop) job(rng *rand.Rand) (lossy.Picture, lossy.Settings) {
	p := lossy.Picture{Size: c.Bounds().Size(), Channels: c.Channels, Read: func(channels [][]float32, x, y int) {
		c.ReadRowIn(c.levels, channels, x, y)
	}}
	s := lossy.Settings{Tuning: lossy.PSNR, Effort: trainingEffort, Drawn: lossy.IsDrawn(p)}
	if rng.Float64() < looksShare {
		s.Tuning = lossy.Looks
	}
	s.Step = s.Tuning.Step(lowestQuality + (highestQuality-lowestQuality)*rng.Float64())
	return p, s
}

// trainingEffort trades the number of steps against how well each chooses.
const trainingEffort = 6
