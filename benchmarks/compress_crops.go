package benchmarks

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster"
)

const (
	cropSide = 160
	// Each codec has sizeAttempts to come within sizeTolerance of a size.
	sizeAttempts  = 4
	sizeTolerance = 0.015
)

// A crop is part of an image as one codec decoded it. The original's has no point.
type crop struct {
	Point
	name   string
	pixels *raster.Image
}

// cropsAtEqualSize returns the busiest square of the original, and of each
// codec's file that is nearest in size to the first codec's second.
func cropsAtEqualSize(ctx context.Context, s *subject, codecs []Codec, points [][]Point) ([]crop, error) {
	square, size := busiest(s.Image), float64(points[0][1].Bytes)
	miss := func(p Point) float64 { return math.Log(float64(p.Bytes) / size) }
	crops := make([]crop, 1+len(codecs))
	crops[0] = crop{name: "original", pixels: s.Crop(square)}
	return crops, parallel.Try(ctx, len(codecs), func(_, i int) error {
		c, best, known := &codecs[i], &crops[1+i], slices.Clone(points[i])
		for range sizeAttempts {
			// The secant through the two nearest points gives the next setting.
			slices.SortStableFunc(known, func(a, b Point) int {
				return cmp.Compare(math.Abs(miss(a)), math.Abs(miss(b)))
			})
			setting := known[0].Setting
			if rise := miss(known[1]) - miss(known[0]); rise != 0 {
				setting = c.nearest(setting - miss(known[0])*(known[1].Setting-setting)/rise)
			}
			p, decoded, err := c.roundTrip(ctx, s, setting)
			if err != nil {
				return err
			}
			if best.pixels == nil || math.Abs(miss(p)) < math.Abs(miss(best.Point)) {
				*best = crop{p, c.Name, decoded.Crop(square)}
			}
			if math.Abs(miss(p)) < sizeTolerance ||
				slices.ContainsFunc(known, func(k Point) bool { return k.Setting == setting }) {
				break
			}
			known = append(known, p)
		}
		return nil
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
