package restore

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/tiling"
)

const (
	// A mask is covered in cells of coverCell pixels.
	coverCell = 16
	// sheetSide bounds a patch, and the area of a sheet.
	sheetSide = 1024
)

// window returns the part of the image that a patch is mended from.
func (p patch) window() image.Rectangle { return p.Inset(-(6 + 2*p.depth)) }

// cover returns patches that hold all of a mask of depths, and take little work.
func cover(depths *image.Alpha, workOf func(patch) int) []patch {
	var cells []patch
	grid := tiling.Shrink(depths.Rect, coverCell)
	latest := slices.Repeat([]int{-1}, grid.Dx()) // the last cell of each column
	for p := range marked(depths) {
		i := &latest[p.X/coverCell-grid.Min.X]
		if *i < 0 || cells[*i].Min.Y/coverCell != p.Y/coverCell {
			*i, cells = len(cells), append(cells, patch{})
		}
		cells[*i] = cells[*i].with(patch{pixelAt(p), int(*mark(depths, p))})
	}
	if cells == nil {
		return nil
	}
	patches, _ := coverCells(cells, workOf)
	return patches
}

// coverCells takes one patch around the cells, or those of their two halves if that is less work.
func coverCells(cells []patch, workOf func(patch) int) (patches []patch, work int) {
	var all patch
	for _, c := range cells {
		all = all.with(c)
	}
	work = workOf(all)
	if len(cells) == 1 {
		return []patch{all}, work
	}
	grid, half := tiling.Shrink(all.Rectangle, coverCell), 0
	middle := grid.Min.Add(grid.Max).Div(2).Mul(coverCell)
	for i, c := range cells {
		if grid.Dx() >= grid.Dy() && c.Min.X < middle.X || grid.Dx() < grid.Dy() && c.Min.Y < middle.Y {
			cells[i], cells[half] = cells[half], c
			half++
		}
	}
	first, firstWork := coverCells(cells[:half], workOf)
	second, secondWork := coverCells(cells[half:], workOf)
	if work <= firstWork+secondWork && max(all.Dx(), all.Dy()) <= sheetSide {
		return []patch{all}, work
	}
	return append(first, second...), firstWork + secondWork
}

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }

// A sheet lays the windows of patches side by side, so that one call of the prior serves them all.
type sheet struct {
	patches []patch
	// corners are those of the windows on the sheet.
	corners []image.Point
	size    image.Point
}

// layOut puts patches on sheets, in shelves. Those of a sheet have one depth.
func layOut(patches []patch) (sheets []sheet) {
	slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Or(a.depth-b.depth, b.Dy()-a.Dy()) })
	for len(patches) > 0 {
		count, total, width := 0, 0, 0
		for ; count < len(patches) && patches[count].depth == patches[0].depth; count++ {
			window := patches[count].window()
			if count > 0 && (total > sheetSide*sheetSide || 2*window.Dy() < patches[0].window().Dy()) {
				break
			}
			total, width = total+area(window), max(width, window.Dx())
		}
		s, at := sheet{patches: patches[:count]}, image.Point{}
		width = max(width, int(math.Sqrt(float64(total))))
		for _, p := range s.patches {
			size := p.window().Size()
			if at.X >= width {
				at = image.Pt(0, s.size.Y)
			}
			s.corners = append(s.corners, at)
			s.size = image.Pt(max(s.size.X, at.X+size.X), max(s.size.Y, at.Y+size.Y))
			at.X += size.X
		}
		sheets, patches = append(sheets, s), patches[count:]
	}
	return sheets
}
