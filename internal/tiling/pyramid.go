package tiling

import (
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// A Pyramid holds parts of an image at full size, at half, and so on. Each level is
// the 2×2 mean of the one before, and past its edges the image is mirrored. The zero
// value is ready for Plan, and keeps its memory from tile to tile.
type Pyramid struct {
	// Levels has the planes of each level.
	Levels [][]Map

	strips [][]kernel.Matrix // by level and plane: two rows, as wide as the widest level
	unread int               // is the first row that the planes have not taken in
}

// A Source sets a row of each plane from (x, y) rightwards, inside the image.
type Source func(planes [][]float32, x, y int)

// Plan gives each level so many planes over its rectangle, which may be empty.
func (p *Pyramid) Plan(planes int, levels ...image.Rectangle) {
	resize(&p.Levels, len(levels))
	p.unread = math.MinInt
	for level, r := range levels {
		resize(&p.Levels[level], planes)
		for c := range planes {
			p.Levels[level][c].Reshape(r, 1)
		}
	}
}

// Slide moves the levels down to rectangles with the same columns, so that Fill reads only new rows.
// An empty rectangle leaves its level where it is.
func (p *Pyramid) Slide(levels ...image.Rectangle) {
	coarsest, bottom := 1<<(len(p.Levels)-1), p.unread
	for level, r := range levels {
		if !r.Empty() {
			bottom = max(bottom, Grow(Shrink(Grow(r, 1<<level), coarsest), coarsest).Max.Y)
		}
	}
	for level, r := range levels {
		for c := 0; c < len(p.Levels[level]) && !r.Empty(); c++ {
			r.Max.Y = bottom >> level
			p.Levels[level][c].Slide(r, 1)
		}
	}
}

// resize keeps the elements that a shorter length hides, with their memory.
func resize[T any](s *[]T, n int) { *s = slices.Grow((*s)[:0], n)[:n] }

// Fill sets all planes from an image of the given size.
func (p *Pyramid) Fill(size image.Point, read Source) {
	var area image.Rectangle
	for level, planes := range p.Levels {
		area = area.Union(Grow(planes[0].Rect, 1<<level))
	}
	coarsest := 1 << (len(p.Levels) - 1)
	area = Grow(Shrink(area, coarsest), coarsest)
	// The area must hold the columns that its mirrored ones come from.
	area.Min.X = min(area.Min.X, max(2*size.X-area.Max.X, 0)/coarsest*coarsest)
	area.Max.X = max(area.Max.X, (min(-area.Min.X, size.X)+coarsest-1)/coarsest*coarsest)

	inside := make([][]float32, len(p.Levels[0]))
	resize(&p.strips, len(p.Levels))
	for level := range p.strips {
		resize(&p.strips[level], len(inside))
		for c := range inside {
			p.strips[level][c].Resize(2, area.Dx()>>level)
		}
	}
	left, from, to := area.Min.X, max(area.Min.X, 0), min(area.Max.X, size.X)
	for p.unread = max(p.unread, area.Min.Y); p.unread < area.Max.Y; p.unread++ {
		y := p.unread
		for c, strip := range p.strips[0] {
			inside[c] = strip.Row(y & 1)[from-left : to-left]
		}
		read(inside, from, Mirror(y, size.Y))
		for c, strip := range p.strips[0] {
			row := strip.Row(y & 1)
			for x := left; x < from; x++ {
				row[x-left] = row[Mirror(x, size.X)-left]
			}
			for x := to; x < area.Max.X; x++ {
				row[x-left] = row[Mirror(x, size.X)-left]
			}
			p.keep(0, c, left, y)
		}
	}
}

// keep copies row y of a level's strip, which starts at x, into the level's plane,
// and passes every finished pair of rows on to the next level.
func (p *Pyramid) keep(level, plane, x, y int) {
	strip, m := p.strips[level][plane], &p.Levels[level][plane]
	if m.Rect.Min.Y <= y && y < m.Rect.Max.Y {
		copy(m.Row(y-m.Rect.Min.Y), strip.Row(y & 1)[m.Rect.Min.X-x:])
	}
	if y&1 == 1 && level+1 < len(p.Levels) {
		kernel.Halve(p.strips[level+1][plane].Row(y>>1&1), strip.Row(0), strip.Row(1))
		p.keep(level+1, plane, x>>1, y>>1)
	}
}

// Planes returns a Source that reads whole planes.
func Planes(planes []kernel.Matrix) Source {
	return func(rows [][]float32, x, y int) {
		for c, row := range rows {
			copy(row, planes[c].Row(y)[x:])
		}
	}
}

// Interpolate sets row to the points from (x, y) rightwards of the map that is twice as
// large as coarse, bilinearly. It reads one point of coarse beyond those under the row.
func Interpolate(row []float32, coarse *Map, x, y int, scratch *kernel.Matrix) {
	width := coarse.Width
	from, to := (x-1)>>1, (x+len(row)/width)>>1+1
	scratch.Resize(2, 2*(to-from)*width)
	narrow, wide := scratch.Row(0)[:(to-from)*width], scratch.Row(1)[:2*(to-from-1)*width]
	kernel.Combine(narrow, coarse.Run(y>>1, from, to), coarse.Run(y>>1+2*(y&1)-1, from, to), 0.75, 0.25)
	if width == 1 {
		kernel.Stretch(wide, narrow)
	} else {
		for i := 0; i+width < len(narrow); i += width {
			kernel.Combine(wide[2*i:][:width], narrow[i:], narrow[i+width:], 0.75, 0.25)
			kernel.Combine(wide[2*i+width:][:width], narrow[i:], narrow[i+width:], 0.25, 0.75)
		}
	}
	copy(row, wide[(x-2*from-1)*width:])
}
