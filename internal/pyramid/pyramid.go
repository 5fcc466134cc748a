// Package pyramid holds one tile of an image at full, half and quarter size,
// with as much of its surroundings as a coarse-to-fine denoiser needs.
//
// Each level is the 2×2 mean of the one before. Past its edges the image is
// mirrored. All coordinates are those of the whole image at the level's size,
// and every value depends on them alone, not on the tile.
package pyramid

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
)

const (
	// Levels is the number of sizes.
	Levels = 3
	// Cell is the side, in a level's pixels, of the squares that windows are
	// made of.
	Cell = 4
	// Margin is how many pixels the planes reach past their window.
	Margin = 2 * Cell
	// Block is the side of a cell of the coarsest level, in image pixels.
	Block = Cell << (Levels - 1)
)

// Level is the tile at one size.
type Level struct {
	// Cells is the window, and Needed the part of it in which the estimate
	// must come out right. Both count cells.
	Cells, Needed image.Rectangle
	// Noisy and Estimate have a matrix for each luma/chroma plane, covering
	// Pixels.
	Noisy, Estimate []kernel.Matrix
	// Precision has, for each plane, one over the factor by which the noise
	// variance at a place differs from the plane's spectrum. Element (i, j)
	// stands for the 12×12 pixels from element (4i, 4j) of the planes.
	Precision []kernel.Matrix
}

// Pixels returns the pixels that the level's planes cover.
func (l *Level) Pixels() image.Rectangle {
	return image.Rectangle{Min: l.Cells.Min.Mul(Cell), Max: l.Cells.Max.Mul(Cell)}.Inset(-Margin)
}

// Pyramid is a tile at all sizes. The zero value is ready for Plan, and a
// pyramid keeps its memory from tile to tile.
type Pyramid struct {
	Level [Levels]Level
	// Unused is the number of coarsest levels that Fill may leave unset.
	Unused int

	size  image.Point
	strip [Levels][]kernel.Matrix // two rows of each plane, as wide as the coarsest window
	rows  kernel.Matrix
}

// Plan lays the pyramid out for a tile of an image of the given size. reach is
// how many cells away a level's input can still change its estimate.
func (p *Pyramid) Plan(size image.Point, planes int, tile image.Rectangle, reach [Levels]int) {
	p.size = size
	whole := Shrink(image.Rectangle{Max: size}, Block)
	needed := Shrink(tile, Cell)
	for i := range p.Level {
		l := &p.Level[i]
		all := image.Rectangle{Max: whole.Max.Mul(Block / Cell >> i)}
		l.Needed = needed.Intersect(all)
		l.Cells = needed.Inset(-reach[i]).Intersect(all)
		pixels := l.Pixels()
		resize(&l.Noisy, planes, pixels.Dy(), pixels.Dx())
		resize(&l.Estimate, planes, pixels.Dy(), pixels.Dx())
		resize(&l.Precision, planes, l.Cells.Dy()+2, l.Cells.Dx()+2)
		needed = Shrink(l.Cells, 2).Inset(-1)
	}
}

// Shrink returns the squares of the given side that r, which has no negative
// coordinates, touches.
func Shrink(r image.Rectangle, side int) image.Rectangle {
	return image.Rectangle{Min: r.Min.Div(side), Max: r.Max.Add(image.Pt(side-1, side-1)).Div(side)}
}

func resize(planes *[]kernel.Matrix, n, rows, cols int) {
	if len(*planes) != n {
		*planes = make([]kernel.Matrix, n)
	}
	for i := range *planes {
		(*planes)[i].Resize(rows, cols)
	}
}

// Source reads luma/chroma planes from (x, y) rightwards, inside the image.
type Source func(planes [][]float32, x, y int)

// Fill sets the noisy planes of every level.
func (p *Pyramid) Fill(read Source) {
	coarsest := Levels - 1 - p.Unused
	planes, top := len(p.Level[0].Noisy), p.Level[coarsest].Pixels()
	area := image.Rectangle{Min: top.Min.Mul(1 << coarsest), Max: top.Max.Mul(1 << coarsest)}
	for i := range p.strip {
		resize(&p.strip[i], planes, 2, area.Dx()>>i)
	}
	from, to := max(area.Min.X, 0), min(area.Max.X, p.size.X)
	inside := make([][]float32, planes)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for c, strip := range p.strip[0] {
			inside[c] = strip.Row(y & 1)[from-area.Min.X : to-area.Min.X]
		}
		read(inside, from, Mirror(y, p.size.Y))
		for c, strip := range p.strip[0] {
			row := strip.Row(y & 1)
			for x := area.Min.X; x < from; x++ {
				row[x-area.Min.X] = row[Mirror(x, p.size.X)-area.Min.X]
			}
			for x := to; x < area.Max.X; x++ {
				row[x-area.Min.X] = row[Mirror(x, p.size.X)-area.Min.X]
			}
			p.keep(0, c, area.Min.X, y)
		}
	}
}

// keep copies row y of a level's strip, which starts at x, into the level's
// plane, and passes every finished pair of rows on to the next level.
func (p *Pyramid) keep(level, plane, x, y int) {
	strip, l := p.strip[level][plane], &p.Level[level]
	if r := l.Pixels(); r.Min.Y <= y && y < r.Max.Y {
		copy(l.Noisy[plane].Row(y-r.Min.Y), strip.Row(y & 1)[r.Min.X-x:])
	}
	if y&1 == 1 && level+1 < Levels-p.Unused {
		kernel.Halve(p.strip[level+1][plane].Row(y>>1&1), strip.Row(0), strip.Row(1))
		p.keep(level+1, plane, x>>1, y>>1)
	}
}

// Mirror maps any i into [0, n) by reflecting at the ends, repeating the end
// values.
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
