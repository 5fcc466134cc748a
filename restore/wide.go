package restore

import (
	"context"
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// sketchWide fills the wide holes of m with their structure alone. Each is mended in a picture so
// reduced that the prior carries edges and shading across it.
func sketchWide(ctx context.Context, m *raster.Image, depths *image.Alpha, model *prior.Model) error {
	for _, hole := range components(depths) {
		depth := hole.depth
		if depth == maxDepth {
			depth = max(depth, min(hole.Dx(), hole.Dy())/2)
		}
		factor := (depth + sketchDepth - 1) / sketchDepth
		around := hole.Inset(-sketchMargin * factor).Intersect(m.Bounds())
		crop, unknown := cropAround(m, depths, around)
		span := crop.Range()
		small, mask := reduce(crop, span, unknown, factor)
		thin := capped(depthsOf(mask, small.Bounds()))
		if err := mendThin(ctx, small, mask, thin, model, func(int, int) {}); err != nil {
			return err
		}
		for range sketchRefinements {
			if err := refineThin(ctx, small, mask, thin, sketchSquares); err != nil {
				return err
			}
		}
		sketch := newPlanes(m.Channels, small.Width, small.Height)
		for y := range small.Height {
			small.ReadRow(sketch.row(0, y, small.Width), 0, y)
		}
		pixel := kernel.Rows(kernel.NewMatrix(m.Channels, 1))
		for p := range marked(depths.SubImage(hole.Rectangle).(*image.Alpha)) {
			for c, plane := range sketch {
				pixel[c][0] = interpolate(plane, p.Sub(around.Min), factor)
			}
			writePixel(m, p, span, pixel)
		}
	}
	return nil
}

const (
	// In its reduced picture a hole has a depth of sketchDepth, and sketchMargin pixels around it. A
	// greater depth keeps narrower bands, such as a far shore, and takes longer.
	sketchDepth, sketchMargin = 14, 28
	// Each of the sketchRefinements draws lines further in. More than sketchSquares would blur them.
	sketchRefinements, sketchSquares = 2, 32
)

// capped takes no depth for more than sketchDepth.
func capped(depths *image.Alpha) *image.Alpha {
	for i, d := range depths.Pix {
		depths.Pix[i] = min(d, sketchDepth)
	}
	return depths
}

// reduce returns the means of the known pixels in squares of a side, and the mask of the squares
// that are mostly unknown.
func reduce(m *raster.Image, span raster.Range, unknown *raster.Mask, side int) (*raster.Image, *image.Alpha) {
	small := raster.New((m.Width+side-1)/side, (m.Height+side-1)/side, m.Channels, false, raster.Float32)
	known, all := make([]float32, area(small.Bounds())), make([]float32, area(small.Bounds()))
	rows := kernel.Rows(kernel.NewMatrix(m.Channels, m.Width))
	for y := range m.Height {
		m.ReadRowIn(span, rows, 0, y)
		for x, absence := range unknown.Row(0, y) {
			i := y/side*small.Width + x/side
			all[i]++
			if absence == raster.Present {
				known[i]++
				for c, row := range rows {
					small.F32[i*m.Channels+c] += row[x]
				}
			}
		}
	}
	mask := image.NewAlpha(small.Bounds())
	for i, n := range known {
		pixel := small.F32[i*m.Channels:][:m.Channels]
		kernel.Scale(pixel, pixel, 1/max(n, 1))
		if 2*n < all[i] {
			mask.Pix[i] = 1
		}
	}
	return small, mask
}

// interpolate returns pixel p of a plane that is enlarged bilinearly by a factor.
func interpolate(plane kernel.Matrix, p image.Point, factor int) float32 {
	place := func(i, n int) (low, high int, share float32) {
		t := min(max((float32(i)+0.5)/float32(factor)-0.5, 0), float32(n-1))
		return int(t), min(int(t)+1, n-1), t - float32(int(t))
	}
	left, right, across := place(p.X, plane.Cols)
	top, bottom, down := place(p.Y, plane.Rows)
	mix := func(row []float32) float32 { return row[left] + across*(row[right]-row[left]) }
	return (1-down)*mix(plane.Row(top)) + down*mix(plane.Row(bottom))
}
