package raster

import "github.com/natprior/natprior/internal/parallel"

// Upright returns the image as it is meant to be displayed: m itself if
// Meta.Orientation asks for nothing, otherwise a turned or mirrored copy.
func (m *Image) Upright() *Image {
	o := m.Meta.Orientation
	if o < 2 || o > 8 {
		return m
	}
	first, across, down := 0, 1, m.Width
	if o == 2 || o == 3 || o == 7 || o == 8 {
		first, across = m.Width-1, -1
	}
	if o == 3 || o == 4 || o == 6 || o == 7 {
		first, down = first+(m.Height-1)*m.Width, -m.Width
	}
	var out *Image
	if o < 5 {
		out = m.blank(m.Width, m.Height)
	} else {
		out = m.blank(m.Height, m.Width)
		across, down = down, across
	}
	out.gather(m, first, across, down)
	out.Meta = m.Meta.upright()
	return out
}

// gather sets pixel (x, y) of m to pixel number first + x*across + y*down of src.
func (m *Image) gather(src *Image, first, across, down int) {
	switch m.Depth() {
	case Uint8:
		gather(m, m.U8, src.U8, first, across, down)
	case Uint16:
		gather(m, m.U16, src.U16, first, across, down)
	default:
		gather(m, m.F32, src.F32, first, across, down)
	}
}

// gatherTile is the side of the squares in which pixels are moved: the source
// rows that one of them touches stay in the cache.
const gatherTile = 64

func gather[T sample](m *Image, dst, src []T, first, across, down int) {
	n := m.Samples()
	if across == 1 {
		for y := range m.Height {
			copy(dst[y*m.Width*n:][:m.Width*n], src[(first+y*down)*n:])
		}
		return
	}
	parallel.For((m.Height+gatherTile-1)/gatherTile, func(_, band int) {
		for x := 0; x < m.Width; x += gatherTile {
			for y := band * gatherTile; y < min(m.Height, (band+1)*gatherTile); y++ {
				row := dst[(y*m.Width+x)*n:][:min(gatherTile, m.Width-x)*n]
				for c := range n {
					from := (first+x*across+y*down)*n + c
					for i := c; i < len(row); i += n {
						row[i] = src[from]
						from += across * n
					}
				}
			}
		}
	})
}
