package denoise

import (
	"cmp"
	"context"
	"slices"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// heldOutBytes is the most pixels that are kept to judge by.
const heldOutBytes = 20 << 20

type (
	pool  = dataset.Pool[measures]
	piece = dataset.Piece[measures]
)

// measures are those of a whole training image.
type measures struct {
	// span is the range of the image's values, which stands in for white where
	// the data fill only a part of full scale.
	span  float64
	noise *Noise
}

// grain is the noise that the image surely has, in units of 1/255 of its span.
func (m measures) grain() float64 { return m.noise.Sigma() * (1 - m.noise.doubt) / m.span }

// grainAt returns a quantile, by area, of the pieces' grain.
func grainAt(p *pool, quantile float64) float64 {
	sorted := slices.SortedStableFunc(slices.Values(p.Pieces), func(a, b *piece) int {
		return cmp.Compare(a.Whole.grain(), b.Whole.grain())
	})
	left := quantile * float64(p.Area())
	for _, piece := range sorted {
		if left -= float64(piece.Area()); left <= 0 {
			return piece.Whole.grain()
		}
	}
	return 0
}

// fillPools reads the set once and measures the noise in each image.
func fillPools(ctx context.Context, set *dataset.Set, progress prior.ProgressFunc) (learn, heldOut *pool, err error) {
	measure := func(m *dataset.Image) (measures, error) {
		source := newSource(m.Image)
		noise, err := source.estimate(ctx)
		span := source.span()
		m.Image = source.Image
		if span <= 0 {
			m.Image = nil
		}
		return measures{span, noise}, err
	}
	opts := dataset.PoolOptions[measures]{HeldOutBytes: heldOutBytes, Measure: measure, Progress: progress}
	return dataset.FillPools(ctx, set, opts)
}

// span returns 1 for an 8-bit image. For others it is the range of the values,
// less the rarest extremes if that leaves any.
func (s *source) span() float64 {
	if s.Depth() == raster.Uint8 {
		return 1
	}
	var values []float32
	row := rowPlanes(s.Channels, s.Width)
	for y := 0; y < s.Height; y += 1 + s.Width*s.Height>>16 {
		s.ReadRow(row, 0, y)
		values = append(values, slices.Concat(row...)...)
	}
	slices.Sort(values)
	last, rare := len(values)-1, len(values)/1000
	return float64(cmp.Or(values[last-rare]-values[rare], values[last]-values[0]))
}
