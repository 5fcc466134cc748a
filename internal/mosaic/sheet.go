// Package mosaic draws sheets of patches.
package mosaic

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// A Sheet shows patches side by side, row by row. Zero is mid-grey.
type Sheet struct {
	// Patches each hold one grey plane, or a red, a green and a blue one, of
	// Height rows of Width values. A nil patch leaves its place empty.
	Patches       [][]float32
	Width, Height int
	// Columns is the number of patches in a row. Zero makes the sheet about
	// square, with whole groups in a row and if possible no row short.
	Columns int
	// Group, if above 1, sets every so many patches apart from the next.
	Group int
	// Limit is the value that shows as white, and its negative as black. Zero
	// scales each patch by its own largest magnitude.
	Limit float32
}

// PixelSheet returns the sheet of square patches, one a row, whose pixels hold their
// planes side by side. A second or fourth plane is alpha, and is not shown.
func PixelSheet(patches kernel.Matrix, side int) Sheet {
	sheet, pixels, planes := Sheet{Width: side, Height: side}, side*side, patches.Cols/(side*side)
	for i := range patches.Rows {
		planar := kernel.View(pixels, planes, patches.Row(i)).Transpose()
		sheet.Patches = append(sheet.Patches, planar.Data[:pixels*(planes-1+planes%2)])
	}
	return sheet
}

// sheetSide is about how many pixels small sheets are enlarged to.
const sheetSide = 900

// Image draws the sheet, with each value as a square of pixels.
func (s Sheet) Image() (*image.RGBA, error) {
	if len(s.Patches) == 0 || s.Width < 1 || s.Height < 1 {
		return nil, errors.New("there are no patches to draw")
	}
	group, columns := max(s.Group, 1), s.Columns
	if columns < 1 {
		columns = s.squareColumns(group)
	}
	rows := (len(s.Patches) + columns - 1) / columns
	zoom := min(max(sheetSide/max(columns*s.Width, rows*s.Height), 1), 16)
	gap, apart := max(zoom/3, 1), 0
	if group > 1 {
		apart = 4 * gap
	}
	corner := func(i int) image.Point {
		column, row := i%columns, i/columns
		return image.Pt(column*(s.Width*zoom+gap)+(column/group)*apart, row*(s.Height*zoom+gap+apart)).Add(
			image.Pt(gap+apart, gap+apart))
	}
	last := corner(rows*columns - 1)
	out := image.NewRGBA(image.Rect(0, 0, last.X+s.Width*zoom+gap+apart, last.Y+s.Height*zoom+gap+apart))
	draw.Draw(out, out.Rect, image.White, image.Point{}, draw.Src)
	pixels := s.Width * s.Height
	for i, patch := range s.Patches {
		if patch == nil {
			continue
		}
		if len(patch) != pixels && len(patch) != 3*pixels {
			return nil, fmt.Errorf("%d values are no patch of %dx%d pixels", len(patch), s.Width, s.Height)
		}
		limit := max(s.Limit, math.SmallestNonzeroFloat32)
		if s.Limit == 0 {
			for _, v := range patch {
				limit = max(limit, v, -v)
			}
		}
		for k := range pixels {
			shade := func(plane int) uint8 {
				return uint8(128 + 127.5*min(max(patch[(plane*pixels+k)%len(patch)]/limit, -1), 1))
			}
			at := corner(i).Add(image.Pt(k%s.Width, k/s.Width).Mul(zoom))
			square := image.Rectangle{Min: at, Max: at.Add(image.Pt(zoom, zoom))}
			draw.Draw(out, square, image.NewUniform(color.RGBA{shade(0), shade(1), shade(2), 255}),
				image.Point{}, draw.Src)
		}
	}
	return out, nil
}

// squareColumns returns the number of columns, in whole groups, that makes the sheet
// about square. It goes up to 1.6 times as far either way to fill the last row.
func (s Sheet) squareColumns(group int) int {
	ideal := math.Sqrt(float64(len(s.Patches)*s.Height) / float64(s.Width))
	best, miss := group*int(math.Ceil(ideal/float64(group))), 1.6
	for columns := group; columns <= len(s.Patches); columns += group {
		if ratio := max(float64(columns)/ideal, ideal/float64(columns)); len(s.Patches)%columns == 0 &&
			ratio <= miss+1e-9 {
			best, miss = columns, ratio
		}
	}
	return best
}

// WritePNG writes the sheet as a PNG file.
func (s Sheet) WritePNG(w io.Writer) error {
	img, err := s.Image()
	if err != nil {
		return err
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, img)
}
