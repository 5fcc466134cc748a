package raster

import (
	"encoding/binary"
	"image"
	"image/color"

	"github.com/natprior/natprior/raster/internal/packed"
)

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
	return fromImage(src, channels, channels == 3 && !(ok && o.Opaque()), depth)
}

// fromImage copies src into the given layout. With one channel it takes red.
func fromImage(src image.Image, channels int, alpha bool, depth Depth) *Image {
	b := src.Bounds()
	m := New(b.Dx(), b.Dy(), channels, alpha, depth)
	picks := m.placesInRGBA()
	pix, stride, step := straightPixels(src, alpha)
	for y := range m.Height {
		at, end := y*m.Width*len(picks), (y+1)*m.Width*len(picks)
		switch {
		case pix != nil && depth == Uint8:
			pick(m.U8[at:end], pix[y*stride:], step, picks)
		case pix != nil:
			for from := y * stride; at < end; from += 2 * step {
				for _, c := range picks {
					m.U16[at] = binary.BigEndian.Uint16(pix[from+2*c:])
					at++
				}
			}
		default:
			for x := range m.Width {
				samples := straight(src.At(b.Min.X+x, b.Min.Y+y))
				for _, c := range picks {
					if depth == Uint8 {
						m.U8[at] = uint8(samples[c] >> 8)
					} else {
						m.U16[at] = samples[c]
					}
					at++
				}
			}
		}
	}
	return m
}

// placesInRGBA returns where each of a pixel's samples is among those four.
func (m *Image) placesInRGBA() []int {
	places := []int{0, 1, 2}[:m.Channels]
	if m.Alpha {
		places = append(places, 3)
	}
	return places
}

// straightPixels returns src's own buffer if its samples are not premultiplied,
// with the bytes in a row and the samples in a pixel.
func straightPixels(src image.Image, alpha bool) (pix []uint8, stride, step int) {
	switch s := src.(type) {
	case *image.Gray:
		return s.Pix, s.Stride, 1
	case *image.Gray16:
		return s.Pix, s.Stride, 1
	case *image.NRGBA:
		return s.Pix, s.Stride, 4
	case *image.NRGBA64:
		return s.Pix, s.Stride, 4
	case *image.RGBA:
		pix, stride = s.Pix, s.Stride
	case *image.RGBA64:
		pix, stride = s.Pix, s.Stride
	}
	if alpha {
		return nil, 0, 0
	}
	return pix, stride, 4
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
// [image.NRGBA64]. Deeper samples are converted to 16 bits. Of bands it takes the
// first three, or else the first. Orientation is not applied.
func (m *Image) ToImage() image.Image {
	if m.Channels == 2 || m.Channels > 3 {
		m = m.firstChannels()
	}
	if m.Depth() > Uint16 || m.MaxValue != 0 {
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
	return packed.Encoding{Bits: 16, Order: binary.BigEndian}.Append(nil,
		(*typed[uint16])(&src).bytes(), 0, 1, len(src))
}
