package denoise

import (
	"image"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// A mirroredPass is the mean of a pass over the image and one over its mirror image, whose errors
// partly cancel: a self-ensemble. The noise must be the same at every place.
type mirroredPass struct {
	straight, mirrored pass
	width              int
	row                rowBuffer
}

func (p *mirroredPass) mirror(r image.Rectangle) image.Rectangle {
	return image.Rect(p.width-r.Max.X, r.Min.Y, p.width-r.Min.X, r.Max.Y)
}

func (p *mirroredPass) Plan(size image.Point, tile image.Rectangle) {
	p.width = size.X
	p.straight.Plan(size, tile)
	p.mirrored.Plan(size, p.mirror(tile))
}

func (p *mirroredPass) denoise(band image.Rectangle, read tiling.Source) {
	p.straight.denoise(band, read)
	p.mirrored.denoise(p.mirror(band), func(planes [][]float32, x, y int) {
		read(planes, p.width-x-len(planes[0]), y)
		for _, row := range planes {
			slices.Reverse(row)
		}
	})
}

func (p *mirroredPass) change(row []float32, r *reader, plane, x, y int, share float32) {
	other := p.row.get(1, len(row))[0]
	p.straight.change(row, r, plane, x, y, share/2)
	p.mirrored.change(other, r, plane, p.width-x-len(row), y, share/2)
	slices.Reverse(other)
	kernel.Axpy(row, other, 1)
}
