package denoise

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// cropper cuts training crops out of images. It holds scratch memory.
type cropper struct {
	rgb, weights, half kernel.Matrix
}

// crop sets planes to a random square of img, enlarged by zoom and randomly
// mirrored. An image smaller than the square is continued by its reflections.
func (c *cropper) crop(planes []kernel.Matrix, img *raster.Image, zoom float64, rng *rand.Rand) {
	side := int(math.Ceil(fieldSide / zoom))
	size := image.Pt(min(side, img.Width), min(side, img.Height))
	at := image.Pt(rng.IntN(img.Width-size.X+1), rng.IntN(img.Height-size.Y+1))
	flipX, flipY := rng.IntN(2) == 0, rng.IntN(2)*size.Y
	c.rgb.Resize(img.Channels, side)
	rgb, read, lines := kernel.Rows(c.rgb), kernel.Rows(c.rgb.Slice(0, img.Channels, 0, size.X)), make([][]float32, len(planes))
	for y := range side {
		img.ReadRow(read, at.X, at.Y+tiling.Mirror(y+flipY, size.Y))
		for _, row := range rgb {
			if flipX {
				slices.Reverse(row[:size.X])
			}
			for x := size.X; x < side; x++ {
				row[x] = row[tiling.Mirror(x, size.X)]
			}
		}
		for p, plane := range planes {
			lines[p] = plane.Row(y)[:side]
		}
		if len(planes) < len(rgb) {
			yuv.ToGrey(rgb[0], rgb)
		}
		yuv.ToLumaChroma(lines, rgb)
	}
	if side < fieldSide {
		c.enlarge(planes, side)
	}
}

// enlarge stretches the top left side × side pixels of each plane over all of
// it, with Catmull-Rom interpolation.
func (c *cropper) enlarge(planes []kernel.Matrix, side int) {
	c.weights.Resize(side, fieldSide)
	c.half.Resize(side, fieldSide)
	clear(c.weights.Data)
	for x := range fieldSide {
		at := (float64(x)+0.5)*float64(side)/fieldSide - 0.5
		for i := int(math.Floor(at)) - 1; float64(i) < at+2; i++ {
			d := math.Abs(float64(i) - at)
			w := (1.5*d-2.5)*d*d + 1
			if d > 1 {
				w = ((2.5-0.5*d)*d-4)*d + 2
			}
			c.weights.Row(tiling.Mirror(i, side))[x] += float32(w)
		}
	}
	for _, plane := range planes {
		kernel.Mul(c.half, plane.Slice(0, side, 0, side), c.weights)
		kernel.MulTA(plane, c.weights, c.half)
	}
}

// soften takes planes to half their resolution and back.
func (c *cropper) soften(planes []kernel.Matrix) {
	for _, plane := range planes {
		for y := range fieldSide / 2 {
			kernel.Halve(plane.Row(y)[:fieldSide/2], plane.Row(2*y), plane.Row(2*y+1))
		}
	}
	c.enlarge(planes, fieldSide/2)
}

func (c *cropper) transpose(planes []kernel.Matrix) {
	c.half.Resize(fieldSide, fieldSide)
	for _, plane := range planes {
		kernel.TransposeTo(c.half, plane)
		kernel.Copy(plane, c.half)
	}
}
