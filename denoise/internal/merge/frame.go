// Package merge takes noise out of a frame by averaging it with other frames of the same scene.
//
// Each other frame is aligned to the reference by optical flow, and weighted at each place by how
// well it then fits. The change that their mean would make is shrunk, frequency by frequency, where
// it is more than noise explains. What comes out is that change, and the share of the noise that is
// left at each place.
package merge

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

const (
	// A block of pixels shares a motion, and a cell a weight.
	block, cell = 8, 4
	// margin is how far planes go on past their last whole blocks.
	margin = 16
	// The coarsest level has at most searchSide pixels on its longer side.
	searchSide = 48
)

// A Frame has the luma/chroma planes of an image, and the pyramid that it is aligned by.
type Frame struct {
	// Planes go on, mirrored, past the image's edges.
	Planes []tiling.Map
	// Unit is what a value of 1 stands for, in any measure that all frames share.
	Unit float64
	// Variance is the mean one of the noise.
	Variance float32
	// levels has the smoothed luma at full size, half size and so on.
	levels []level
	// missing, unless nil, says for each cell whether one of its pixels has no data.
	missing []bool
}

type level struct {
	size image.Point
	luma tiling.Map
}

func blocksOf(size image.Point) image.Point {
	return tiling.Shrink(image.Rectangle{Max: size}, block).Max
}

func paddedRect(size image.Point) image.Rectangle {
	return image.Rectangle{Max: blocksOf(size).Mul(block)}.Inset(-margin)
}

// inner returns a plane without its margin.
func inner(plane *tiling.Map) kernel.Matrix { return plane.View(plane.Rect.Inset(margin)).Matrix }

func (f *Frame) size() image.Point { return f.levels[0].size }

// Read sets f to an image, reusing f's memory. missing may be nil.
func (f *Frame) Read(size image.Point, planes int, read tiling.Source, missing func(x, y int) bool) {
	if len(f.Planes) != planes {
		f.Planes = make([]tiling.Map, planes)
	}
	rows := make([][]float32, planes)
	for c := range f.Planes {
		f.Planes[c].Reshape(paddedRect(size), 1)
	}
	for y := range size.Y {
		for c := range rows {
			rows[c] = f.Planes[c].Run(y, 0, size.X)
		}
		read(rows, 0, y)
	}
	for c := range f.Planes {
		mirror(&f.Planes[c], size)
	}
	f.buildPyramid(size)

	f.missing = nil
	if missing != nil {
		cells := blocksOf(size).Mul(block / cell)
		f.missing = make([]bool, cells.X*cells.Y)
		for y := range size.Y {
			for x := range size.X {
				if missing(x, y) {
					f.missing[y/cell*cells.X+x/cell] = true
				}
			}
		}
	}
}

func (f *Frame) buildPyramid(size image.Point) {
	var halved tiling.Map
	old, from := f.levels, &f.Planes[0]
	for f.levels = nil; ; size = size.Add(image.Pt(1, 1)).Div(2) {
		l := level{size: size}
		if len(f.levels) < len(old) {
			l.luma = old[len(f.levels)].luma
		}
		if len(f.levels) > 0 {
			halved.Reshape(paddedRect(size), 1)
			for y := range size.Y {
				kernel.Halve(halved.Run(y, 0, size.X), from.Run(2*y, 0, 2*size.X), from.Run(2*y+1, 0, 2*size.X))
			}
			mirror(&halved, size)
			from = &halved
		}
		l.luma.Reshape(from.Rect, 1)
		smooth(l.luma.Matrix, from.Matrix)
		f.levels = append(f.levels, l)
		if max(size.X, size.Y) <= searchSide {
			return
		}
		from = &l.luma
	}
}

// lacks reports whether the frame has no data at a place, or in the cell around it.
func (f *Frame) lacks(x, y float32) bool {
	size := f.size()
	if !(x >= 0 && y >= 0 && x < float32(size.X) && y < float32(size.Y)) {
		return true
	}
	return f.missing != nil && f.missing[int(y)/cell*blocksOf(size).X*(block/cell)+int(x)/cell]
}

// mirror sets all of m outside an image of the given size.
func mirror(m *tiling.Map, size image.Point) {
	r := m.Rect
	for y := range size.Y {
		row := m.Run(y, r.Min.X, r.Max.X)
		for _, side := range [][2]int{{r.Min.X, 0}, {size.X, r.Max.X}} {
			for x := side[0]; x < side[1]; x++ {
				row[x-r.Min.X] = row[tiling.Mirror(x, size.X)-r.Min.X]
			}
		}
	}
	for y := r.Min.Y; y < r.Max.Y; y++ {
		if from := tiling.Mirror(y, size.Y); from != y {
			copy(m.Row(y-r.Min.Y), m.Row(from-r.Min.Y))
		}
	}
}

// smooth filters src with (1, 2, 1)/4 in both directions. It has at least two columns.
func smooth(dst, src kernel.Matrix) {
	n := src.Cols
	down := make([]float32, n+2)
	for y := range src.Rows {
		kernel.Combine(down[1:n+1], src.Row(max(y-1, 0)), src.Row(min(y+1, src.Rows-1)), 0.25, 0.25)
		kernel.Axpy(down[1:n+1], src.Row(y), 0.5)
		down[0], down[n+1] = down[1], down[n]
		kernel.Combine(dst.Row(y), down, down[2:], 0.25, 0.25)
		kernel.Axpy(dst.Row(y), down[1:], 0.5)
	}
}

// meansOf sets dst to the means of runs of so many values of row, a power of two. It spoils row.
func meansOf(dst, row []float32, run int) {
	for n := len(dst) * run / 2; n >= len(dst); n /= 2 {
		kernel.Halve(row[:n], row, row)
	}
	copy(dst, row)
}
