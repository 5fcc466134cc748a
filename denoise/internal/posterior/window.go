package posterior

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
)

const (
	// cell is the side, in a level's pixels, of the squares that share a precision.
	cell = stack.Stride
	// margin is how many pixels the planes reach past their cells.
	margin = 2 * cell
)

// A window is a tile at every level, with as much of its surroundings as the sweeps need.
type window struct {
	size    image.Point
	wanted  image.Rectangle // whole cells of level 0
	pyramid tiling.Pyramid
	levels  [stack.Levels]level
	// enlarging is scratch memory.
	enlarging kernel.Matrix
}

// A level is the window at one size.
type level struct {
	// noisy and estimate have each luma/chroma plane over pixels.
	pixels          image.Rectangle
	noisy, estimate []tiling.Map
	// precision has one over the factor by which the noise's variance in a cell differs from the
	// spectrum.
	precision tiling.Map
}

// plan lays the window out for a tile of an image. reach is how many cells away a level's input
// can still change its estimate.
func (w *window) plan(size image.Point, planes int, tile image.Rectangle, reach int) {
	w.size = size
	blocks, needed := tiling.Shrink(image.Rectangle{Max: size}, cell<<(stack.Levels-1)), tiling.Shrink(tile, cell)
	w.wanted = tiling.Grow(needed, cell)
	var pixels [stack.Levels]image.Rectangle
	for i := range w.levels {
		l := &w.levels[i]
		cells := needed.Inset(-reach).Intersect(tiling.Grow(blocks, 1<<(stack.Levels-1-i)))
		l.pixels = tiling.Grow(cells, cell).Inset(-margin)
		l.precision.Reshape(cells.Inset(-1), 1)
		if l.estimate == nil {
			l.estimate = make([]tiling.Map, planes)
		}
		for c := range l.estimate {
			l.estimate[c].Reshape(l.pixels, 1)
		}
		pixels[i], needed = l.pixels, tiling.Shrink(cells, 2).Inset(-1)
	}
	w.pyramid.Plan(planes, pixels[:]...)
	for i := range w.levels {
		w.levels[i].noisy = w.pyramid.Levels[i]
	}
}

// Fill reads the noisy planes.
func (w *window) Fill(read tiling.Source) { w.pyramid.Fill(w.size, read) }

// Noisy returns a plane that Fill read. It covers at least the tile.
func (w *window) Noisy(plane int) tiling.Map { return w.levels[0].noisy[plane] }

// Estimate returns a plane of the result of Run. It covers at least the tile.
func (w *window) Estimate(plane int) tiling.Map { return w.levels[0].estimate[plane] }
