package raster

import (
	"slices"

	"github.com/natprior/natprior/raster/internal/packed"
)

// The functions here turn samples as files store them into those of an Image.

func (m *Image) samples() packed.Samples { return packed.Samples{U8: m.U8, U16: m.U16, F32: m.F32} }

// image returns an image of this shape around s, whose white is maxValue.
func (i Info) image(s packed.Samples, maxValue int) *Image {
	m := &Image{Width: i.Width, Height: i.Height, Channels: i.Channels, Alpha: i.Alpha, U8: s.U8, U16: s.U16, F32: s.F32}
	if s.F32 == nil && float64(maxValue) != m.Depth().largest() {
		m.MaxValue = maxValue
	}
	return m
}

func depthFor(e packed.Encoding) Depth { return Info{}.image(e.New(0), 0).Depth() }

// pick fills dst with the samples at the given places, which ascend, of src's
// pixels of step samples. dst may start where src does.
func pick[T sample](dst, src []T, step int, places []int) {
	switch n := len(places); {
	case n == step:
		copy(dst, src)
	case n == 3 && places[2] == 2:
		for i := range len(dst) / 3 {
			to, from := dst[3*i:3*i+3], src[step*i:step*i+3]
			to[0], to[1], to[2] = from[0], from[1], from[2]
		}
	default:
		for i := range len(dst) / n {
			for c, place := range places {
				dst[n*i+c] = src[step*i+place]
			}
		}
	}
}

// A storage says how stored pixels differ from an Image's.
type storage struct {
	samples       int // in a pixel
	inverted      bool
	cmyk          bool
	premultiplied bool
	alphaAt       int
}

// interpret converts m's samples in place. m's other fields describe the result.
func (s storage) interpret(m *Image) {
	m.U8 = interpret(s, m, m.U8, 0.5)
	m.U16 = interpret(s, m, m.U16, 0.5)
	m.F32 = interpret(s, m, m.F32, 0)
}

// interpret adds rounding before it truncates a result to a sample.
func interpret[T sample](s storage, m *Image, pix []T, rounding float64) []T {
	if pix == nil {
		return nil
	}
	full, colours := m.FullScale(), m.Channels
	if s.cmyk {
		colours = 4
	}
	for i := 0; i < len(pix) && (s.premultiplied || s.inverted || s.cmyk); i += s.samples {
		for c := i; c < i+colours; c++ {
			if alpha := float64(pix[i+s.alphaAt]); s.premultiplied && alpha > 0 {
				v := float64(pix[c]) * full / alpha
				if rounding > 0 {
					v = min(v, full)
				}
				pix[c] = T(v + rounding)
			}
			if s.inverted {
				pix[c] = T(full) - pix[c]
			}
		}
		// Each of the four now says how much light its ink lets through.
		for c := i; s.cmyk && c < i+3; c++ {
			pix[c] = T(float64(pix[c])*float64(pix[i+3])/full + rounding)
		}
	}
	places := m.placesInRGBA()
	if m.Alpha {
		places[m.Channels] = s.alphaAt
	}
	out := pix[:m.Width*m.Height*len(places)]
	if len(out) < len(pix) {
		pick(out, pix, s.samples, places)
	}
	return out
}

// A palette holds red, green and blue for each index.
type palette[T uint8 | uint16] [][3]T

// channels is 1 if all colours are grey, and otherwise 3.
func (p palette[T]) channels() int {
	if slices.ContainsFunc(p, func(c [3]T) bool { return c[0] != c[1] || c[1] != c[2] }) {
		return 3
	}
	return 1
}

// lookUp returns the samples of an image of the given shape: the colours of the
// indices, black for one outside the palette. With alpha, each index is followed
// by an opacity, which is multiplied by gain.
func lookUp[T uint8 | uint16](p palette[T], shape Info, indices []T, gain float64) []T {
	out := make([]T, 0, len(indices)*shape.Channels)
	for i := 0; i < len(indices); i++ {
		var colour [3]T
		if int(indices[i]) < len(p) {
			colour = p[indices[i]]
		}
		if out = append(out, colour[:shape.Channels]...); shape.Alpha {
			i++
			out = append(out, T(float64(indices[i])*gain+0.5))
		}
	}
	return out
}
