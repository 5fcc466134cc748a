// Package tiling runs work over an image in tiles, and holds the part of the
// image that a tile needs at several sizes.
//
// All coordinates are those of the whole image, and every value depends on them
// alone. Results therefore do not change with the tiles or the number of threads.
package tiling

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
)

// A Map holds a vector of Width values for each point of a rectangle. Its matrix
// has a row for each row of points. A plane of pixels has a Width of 1.
type Map struct {
	Rect  image.Rectangle
	Width int
	kernel.Matrix
}

// NewMap returns a map of zeros.
func NewMap(r image.Rectangle, width int) Map {
	return Map{Rect: r, Width: width, Matrix: kernel.NewMatrix(r.Dy(), r.Dx()*width)}
}

// Reshape gives m a new rectangle and width, reusing its memory where that is large
// enough. The contents are unspecified.
func (m *Map) Reshape(r image.Rectangle, width int) {
	m.Rect, m.Width = r, width
	m.Resize(r.Dy(), r.Dx()*width)
}

// Slide is Reshape for a rectangle that has the same columns and lies no higher. It keeps the rows
// that both have, and returns the first of the others.
func (m *Map) Slide(r image.Rectangle, width int) (firstNew int) {
	var kept []float32
	both := m.Rect.Intersect(r)
	if !both.Empty() {
		kept = m.Data[(both.Min.Y-m.Rect.Min.Y)*m.Stride:][:both.Dy()*m.Stride]
	}
	m.Reshape(r, width)
	copy(m.Data, kept)
	return r.Min.Y + both.Dy()
}

// Run returns the vectors from (x0, y) up to (x1, y).
func (m *Map) Run(y, x0, x1 int) []float32 {
	return m.Data[(y-m.Rect.Min.Y)*m.Stride+(x0-m.Rect.Min.X)*m.Width:][:(x1-x0)*m.Width]
}

// At returns the vector at (x, y).
func (m *Map) At(x, y int) []float32 { return m.Run(y, x, x+1) }

// View returns the part of m inside r, which must lie within it.
func (m *Map) View(r image.Rectangle) Map {
	in := r.Sub(m.Rect.Min)
	return Map{Rect: r, Width: m.Width, Matrix: m.Slice(in.Min.Y, in.Max.Y, in.Min.X*m.Width, in.Max.X*m.Width)}
}

// CopyFrom copies the points that src has in common with m.
func (m *Map) CopyFrom(src Map) {
	if both := m.Rect.Intersect(src.Rect); !both.Empty() {
		kernel.Copy(m.View(both).Matrix, src.View(both).Matrix)
	}
}

// Shrink returns the squares of the given side that r touches.
func Shrink(r image.Rectangle, side int) image.Rectangle {
	return image.Rect(FloorDiv(r.Min.X, side), FloorDiv(r.Min.Y, side),
		FloorDiv(r.Max.X+side-1, side), FloorDiv(r.Max.Y+side-1, side))
}

// Grow returns the points that the squares r of the given side cover.
func Grow(r image.Rectangle, side int) image.Rectangle {
	return image.Rectangle{Min: r.Min.Mul(side), Max: r.Max.Mul(side)}
}

// FloorDiv returns a/n rounded down, for a positive n.
func FloorDiv(a, n int) int {
	if a < 0 {
		a -= n - 1
	}
	return a / n
}

// Mirror maps any i into [0, n) by reflecting at the ends, repeating the end values.
func Mirror(i, n int) int {
	if i < 0 {
		i = -1 - i
	}
	if i < n {
		return i
	}
	i %= 2 * n
	return min(i, 2*n-1-i)
}
