package raster

import (
	"encoding/binary"
	"image"
	"image/color"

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
	out.Meta.ICC = nil
	return out
}

// remake passes m through float rows into a new image of another layout.
// change, if not nil, may alter each row: m's colour planes, then its opacity.
func (m *Image) remake(channels int, alpha bool, depth Depth, maxValue int, change func(planes [][]float32)) *Image {
	out := New(m.Width, m.Height, channels, alpha, depth)
	out.MaxValue, out.Meta = maxValue, m.Meta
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

func newPlanes(count, length int) [][]float32 {
	planes := make([][]float32, count)
	for c := range planes {
		planes[c] = make([]float32, length)
	}
	return planes
}

// FromImage copies src. The result is grey or 16-bit if src's colour model is,
// and has alpha unless src is opaque.
func FromImage(src image.Image) *Image {
	channels, depth := 3, Uint8
	switch src.ColorModel() {
	case color.GrayModel:
		channels = 1
	case color.Gray16Model:
		channels, depth = 1, Uint16
	case color.RGBA64Model, color.NRGBA64Model, color.Alpha16Model:
		depth = Uint16
	}
	o, ok := src.(interface{ Opaque() bool })
	b := src.Bounds()
	m := New(b.Dx(), b.Dy(), channels, channels == 3 && !(ok && o.Opaque()), depth)
	n := m.Samples()
	pix, stride, step := straightPixels(src, m.Alpha)
	for y := range m.Height {
		for x := range m.Width {
			at := (y*m.Width + x) * n
			if pix != nil {
				from := pix[y*stride+x*step:]
				for c := range n {
					m.U8[at+c] = from[c]
				}
				continue
			}
			samples := straight(src.At(b.Min.X+x, b.Min.Y+y))
			for c, v := range samples[:n] {
				if depth == Uint8 {
					m.U8[at+c] = uint8(v >> 8)
				} else {
					m.U16[at+c] = v
				}
			}
		}
	}
	return m
}

// straightPixels returns src's own buffer if it holds straight 8-bit samples.
func straightPixels(src image.Image, alpha bool) (pix []uint8, stride, step int) {
	switch s := src.(type) {
	case *image.Gray:
		return s.Pix, s.Stride, 1
	case *image.NRGBA:
		return s.Pix, s.Stride, 4
	case *image.RGBA:
		if !alpha {
			return s.Pix, s.Stride, 4
		}
	}
	return nil, 0, 0
}

// straight returns c's red, green, blue and opacity. A straight colour does
// not go through RGBA, whose premultiplying destroys it under low alpha.
func straight(c color.Color) [4]uint16 {
	if s, ok := c.(color.NRGBA); ok {
		return [4]uint16{uint16(s.R) * 257, uint16(s.G) * 257, uint16(s.B) * 257, uint16(s.A) * 257}
	}
	s := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	return [4]uint16{s.R, s.G, s.B, s.A}
}

// ToImage copies m into an [image.Gray], [image.Gray16], [image.NRGBA] or
// [image.NRGBA64]. Floats are clipped to 16 bits. Orientation is not applied.
func (m *Image) ToImage() image.Image {
	if m.Depth() == Float32 || m.MaxValue != 0 {
		m = m.Convert(min(m.Depth(), Uint16))
	}
	grey := m.Samples() == 1
	if m.Depth() == Uint8 {
		if grey {
			return &image.Gray{Pix: m.Clone().U8, Stride: m.Width, Rect: m.Bounds()}
		}
		return &image.NRGBA{Pix: toRGBA(m, m.U8), Stride: 4 * m.Width, Rect: m.Bounds()}
	}
	if grey {
		return &image.Gray16{Pix: bigEndian(m.U16), Stride: 2 * m.Width, Rect: m.Bounds()}
	}
	return &image.NRGBA64{Pix: bigEndian(toRGBA(m, m.U16)), Stride: 8 * m.Width, Rect: m.Bounds()}
}

func toRGBA[T uint8 | uint16](m *Image, src []T) []T {
	dst := make([]T, 0, 4*m.Width*m.Height)
	next := m.Channels / 3
	for i := 0; i < len(src); i += m.Samples() {
		alpha := ^T(0)
		if m.Alpha {
			alpha = src[i+m.Channels]
		}
		dst = append(dst, src[i], src[i+next], src[i+2*next], alpha)
	}
	return dst
}

func bigEndian(src []uint16) []byte {
	dst := make([]byte, 0, 2*len(src))
	for _, v := range src {
		dst = binary.BigEndian.AppendUint16(dst, v)
	}
	return dst
}
