package raster

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// Convert returns a copy with samples of the given type, on that type's full
// scale. Integer samples are rounded and clipped.
func (m *Image) Convert(depth Depth) *Image {
	if depth == m.Depth() && m.MaxValue == 0 {
		return m.Clone()
	}
	return m.remake(m.Channels, m.Alpha, depth, 0, nil)
}

// Grey returns the luminance, 0.299 R + 0.587 G + 0.114 B, at the same depth
// and with the same alpha. A grey image is copied.
func (m *Image) Grey() *Image {
	if m.Channels == 1 {
		return m.Clone()
	}
	out := m.remake(1, m.Alpha, m.Depth(), m.MaxValue, func(planes [][]float32) {
		for i, r := range planes[0] {
			planes[0][i] = float32(0.299*r) + float32(0.587*planes[1][i]) + float32(0.114*planes[2][i])
		}
	})
	out.Meta.ICC, out.Meta.native.pngColour = nil, nil
	return out
}

// remake passes m through float rows into a new image of another layout.
// change, if not nil, may alter each row: m's colour planes, then its opacity.
func (m *Image) remake(channels int, alpha bool, depth Depth, maxValue int, change func(planes [][]float32)) *Image {
	out := New(m.Width, m.Height, channels, alpha, depth)
	out.Bands, out.MaxValue, out.Meta = m.Bands, maxValue, m.Meta
	scratch := make([][][]float32, parallel.Workers(m.Height))
	for i := range scratch {
		scratch[i] = newPlanes(m.Channels+1, m.Width)
	}
	parallel.For(m.Height, func(worker, y int) {
		planes := scratch[worker]
		m.ReadRow(planes, 0, y)
		m.ReadAlpha(planes[m.Channels], 0, y)
		if change != nil {
			change(planes)
		}
		out.WriteRow(planes, 0, y)
		if alpha {
			out.write(planes[m.Channels:], y*m.Width*out.Samples()+channels)
		}
	})
	return out
}

func newPlanes(count, length int) [][]float32 { return kernel.Rows(kernel.NewMatrix(count, length)) }
