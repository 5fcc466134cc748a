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
	if mirrorsX(o) {
		first, across = m.Width-1, -1
	}
	if mirrorsY(o) {
		first, down = first+(m.Height-1)*m.Width, -m.Width
	}
	var out *Image
	if o < 5 {
		out = m.blank(m.Width, m.Height)
	} else {
		out = m.blank(m.Height, m.Width)
		across, down = down, across
	}
	out.Meta = m.Meta.upright(m.Width, m.Height)
	out.Meta.Bayer = m.Meta.Bayer.moved(first%m.Width, first/m.Width, o >= 5)
	out.gather(m, first, across, down)
	return out
}

// An orientation mirrors the stored columns, or rows, and from 5 on then transposes.
func mirrorsX(o int) bool { return o == 2 || o == 3 || o == 7 || o == 8 }
func mirrorsY(o int) bool { return o == 3 || o == 4 || o == 6 || o == 7 }

// gatherTile is the side of the squares in which pixels are moved: the source
// rows that one of them touches stay in the cache.
const gatherTile = 64

// gather sets pixel (x, y) of m to pixel number first + x*across + y*down of src.
func (m *Image) gather(src *Image, first, across, down int) {
	to, from, n := m.store(), src.store(), m.Samples()
	if across == 1 {
		for y := range m.Height {
			to.copyFrom(run{y * m.Width * n, 1}, from, run{(first + y*down) * n, 1}, m.Width*n)
		}
		return
	}
	parallel.For((m.Height+gatherTile-1)/gatherTile, func(_, band int) {
		for x := 0; x < m.Width; x += gatherTile {
			for y := band * gatherTile; y < min(m.Height, (band+1)*gatherTile); y++ {
				for c := range n {
					source := run{(first+x*across+y*down)*n + c, across * n}
					to.copyFrom(run{(y*m.Width+x)*n + c, n}, from, source, min(gatherTile, m.Width-x))
				}
			}
		}
	})
}
