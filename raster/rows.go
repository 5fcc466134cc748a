package raster

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

type sample interface{ uint8 | uint16 | float32 }

// ReadRow copies len(planes[0]) pixels, from (x, y) to the right, into one
// slice for each colour channel. Full scale becomes 1.
func (m *Image) ReadRow(planes [][]float32, x, y int) {
	switch at := (y*m.Width + x) * m.Samples(); {
	case !m.plainBytes():
		m.read(planes[:m.Channels], at)
	case m.Channels == 1:
		kernel.Widen(planes[0], m.U8[at:], fromBytes[0][0])
	default:
		kernel.SplitPixels(planes[0], planes[1], planes[2], m.U8[at:], &fromBytes)
	}
}

// ReadAlpha copies the opacity of len(dst) pixels, from (x, y) to the right.
// Opaque is 1, as is every pixel of an image without alpha.
func (m *Image) ReadAlpha(dst []float32, x, y int) {
	if !m.Alpha {
		for i := range dst {
			dst[i] = 1
		}
		return
	}
	m.read([][]float32{dst}, (y*m.Width+x)*m.Samples()+m.Channels)
}

// WriteRow is the inverse of ReadRow. Integer samples are rounded and clipped,
// floats are stored as they are, and alpha is left alone. Calls that write
// different pixels may run at the same time.
func (m *Image) WriteRow(planes [][]float32, x, y int) {
	switch at := (y*m.Width + x) * m.Samples(); {
	case !m.plainBytes():
		m.write(planes[:m.Channels], at)
	case m.Channels == 1:
		kernel.Narrow(m.U8[at:], planes[0], toBytes[0][0])
	default:
		kernel.JoinPixels(m.U8[at:], planes[0], planes[1], planes[2], &toBytes)
	}
}

var (
	fromBytes = kernel.ColourMatrix{{0: 1.0 / 255}, {1: 1.0 / 255}, {2: 1.0 / 255}}
	toBytes   = kernel.ColourMatrix{{0: 255}, {1: 255}, {2: 255}}
)

// plainBytes reports whether m has the layout that the vector kernels handle.
func (m *Image) plainBytes() bool { return m.U8 != nil && !m.Alpha && m.MaxValue == 0 }

// read fills plane c from sample number at+c and those whole pixels after it.
func (m *Image) read(planes [][]float32, at int) {
	n, step, scale := len(planes[0]), m.Samples(), float32(1/m.FullScale())
	if n == 0 {
		return
	}
	for c, plane := range planes {
		switch m.Depth() {
		case Uint8:
			widen(plane[:n], m.U8[at+c:], step, scale)
		case Uint16:
			widen(plane[:n], m.U16[at+c:], step, scale)
		default:
			widen(plane[:n], m.F32[at+c:], step, scale)
		}
	}
}

// write is the inverse of read.
func (m *Image) write(planes [][]float32, at int) {
	n, step, scale := len(planes[0]), m.Samples(), float32(m.FullScale())
	if n == 0 {
		return
	}
	for c, plane := range planes {
		switch m.Depth() {
		case Uint8:
			narrow(m.U8[at+c:], plane[:n], step, scale)
		case Uint16:
			narrow(m.U16[at+c:], plane[:n], step, scale)
		default:
			for i, v := range plane[:n] {
				m.F32[at+c+i*step] = v
			}
		}
	}
}

func widen[F float32 | float64, T sample](dst []F, src []T, step int, scale F) {
	for i := range dst {
		dst[i] = F(src[i*step]) * scale
	}
}

// narrow rounds src*scale to the nearest of 0…scale, ties to even. NaN becomes 0.
func narrow[T uint8 | uint16](dst []T, src []float32, step int, scale float32) {
	for i, v := range src {
		v *= scale
		if !(v > 0) {
			v = 0
		} else if v > scale {
			v = scale
		}
		dst[i*step] = T(math.Float32bits(float32(v) + 1<<23)) // the sum's low bits hold the rounded value
	}
}
