package synth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Fill returns the image, upright, with a hole filled by the texture around it.
// The mask has the image's size, and is white in the hole and black elsewhere. A
// mask with only one colour and some transparency marks the hole by its opaque part.
// Pixels outside the hole keep their values, and those inside play no part. The
// metadata is [raster.Metadata.Retouched]. Of the options only Seed and Progress apply.
func Fill(ctx context.Context, img, holes *raster.Image, opts Options) (*raster.Image, error) {
	image, err := newSource(img)
	mask, maskErr := newSource(holes)
	if err := cmp.Or(err, maskErr); err != nil {
		return nil, err
	}
	if mask.Bounds() != image.Bounds() {
		return nil, fmt.Errorf("the mask has %dx%d pixels, but the image %dx%d",
			mask.Width, mask.Height, image.Width, image.Height)
	}
	opts.Width, opts.Height, opts.Tile = image.Width, image.Height, false
	if err := opts.Check(); err != nil {
		return nil, err
	}
	inHole := holeOf(mask)
	if !slices.Contains(inHole, true) {
		return nil, errors.New("the mask marks no hole: paint the hole white, on black")
	}
	if image.Depth() != raster.Uint8 { // the measures must not depend on what is in the hole
		around := image.Filled(maskOf(inHole, image))
		image.measure(around, around.Levels())
	}
	known, err := toPicture(image, planesOf(inHole, image))
	if err != nil {
		return nil, err
	}
	for i := range inHole {
		if inHole[i] {
			pixel := known.pixel(i%known.width, i/known.width)
			kernel.Scale(pixel, pixel, hole)
		}
	}
	levels, err := newPyramid(known, prior.MaxTextureLevels)
	if err != nil {
		return nil, err
	}
	c, err := fill(ctx, levels, opts)
	if err != nil {
		return nil, err
	}
	result, filled := image.Clone(), c.into(image.blank(image.Width, image.Height), image.levels)
	for i, chosen := range inHole {
		if chosen {
			result.CopyPixels(filled, i%image.Width, i/image.Width, 1)
		}
	}
	result.Meta, _ = result.Meta.Retouched()
	return result, nil
}

// maskOf marks a hole, and the pixels that have no data anyway.
func maskOf(inHole []bool, image source) *raster.Mask {
	mask := &raster.Mask{Width: image.Width, Pixels: make([]raster.Absence, len(inHole))}
	if image.missing != nil {
		copy(mask.Pixels, image.missing.Pixels)
	}
	for i, chosen := range inHole {
		if chosen {
			mask.Pixels[i] = raster.NoValue
		}
	}
	return mask
}

// holeOf returns, for each pixel, whether the mask marks it.
func holeOf(mask source) []bool {
	white, opaque := make([]bool, 0, mask.Width*mask.Height), make([]bool, 0, mask.Width*mask.Height)
	line := newLine(mask.Width)
	for y := range mask.Height {
		line.read(mask, y)
		for x, opacity := range line.alpha {
			bright := max(line.rgb[0][x], line.rgb[1][x], line.rgb[2][x]) >= 0.5
			white, opaque = append(white, bright && opacity >= 0.5), append(opaque, opacity >= 0.5)
		}
	}
	if !slices.Contains(white, true) && slices.Contains(opaque, false) {
		return opaque
	}
	return white
}

func fill(ctx context.Context, levels pyramid, opts Options) (*canvas, error) {
	levels, waves := levels.regular(guidedPeriod)
	for len(levels) > 1 && !slices.ContainsFunc(levels[len(levels)-1].values.Data, isHole) {
		levels, waves = levels[:len(levels)-1], nil
	}
	top := len(levels) - 1
	c, err := newCanvas(ctx, opts, levels[0].planes, side, top)
	if err != nil {
		return nil, err
	}
	if err := c.drawField(learnField(levels[top:], waves), waves); err != nil {
		return nil, err
	}
	// The field is bent to meet the known pixels.
	kernel.Combine(c.sums.values.Data, levels[top].values.Data, c.values.Data, 1, -1)
	c.sums.diffuseIntoHoles()
	kernel.Axpy(c.values.Data, c.sums.values.Data, 1)

	return c, c.assemble(levels, c.newLattice(waves, 0), true)
}

// diffuseIntoHoles fills the holes of a picture smoothly, with values that fade to zero a
// few pixels in.
func (p picture) diffuseIntoHoles() {
	const rounds, fade = 16, 0.95
	var holes []int
	for i, v := range p.values.Data {
		if isHole(v) {
			holes, p.values.Data[i] = append(holes, i), 0
		}
	}
	for range rounds {
		for _, i := range holes {
			x, y, c := i/p.planes%p.width, i/p.values.Stride, i%p.planes
			p.values.Data[i] = fade / 4 * (p.pixel(max(x-1, 0), y)[c] + p.pixel(min(x+1, p.width-1), y)[c] +
				p.pixel(x, max(y-1, 0))[c] + p.pixel(x, min(y+1, p.height-1))[c])
		}
	}
}
