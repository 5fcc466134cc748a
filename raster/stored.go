package raster

import (
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster/internal/icc"
	"github.com/natprior/natprior/raster/internal/packed"
)

// The functions here turn samples as files store them into those of an Image.

// holding returns an image of this shape with room for n samples of an encoding,
// whose white is maxValue.
func (i Info) holding(e packed.Encoding, n int, maxValue uint64) *Image {
	m, depth := i.shell(), depthFor(e)
	m.storeOf(depth).allocate(n)
	if !e.Float && !e.Signed && float64(maxValue) < depth.largest() {
		m.MaxValue = int(maxValue)
	}
	return m
}

// withBytes returns an image of this shape around 8-bit samples.
func (i Info) withBytes(samples []uint8) *Image {
	m := i.shell()
	m.U8 = samples
	return m
}

// depthFor returns the type that holds samples of an encoding.
func depthFor(e packed.Encoding) Depth {
	for d := range Depth(len(depths)) {
		if d.Bits() == 8*e.Held() && d.Float() == e.Float && d.Signed() == e.Signed {
			return d
		}
	}
	return Float32
}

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
	inks          *icc.Inks // nil unless CMYK has a profile
	premultiplied bool
	alphaAt       int
}

// interpret converts m's samples in place. m's other fields describe the result.
func (s storage) interpret(m *Image) { m.store().interpret(s, m) }

func (samples *typed[T]) interpret(s storage, m *Image) {
	pix, full, colours := *samples, m.FullScale(), m.Channels
	if s.cmyk {
		colours = 4
	}
	rounding := 0.5 // added before a result is truncated to a sample
	if isFloat[T]() {
		rounding = 0
	}
	if m.Alpha && s.alphaAt < colours { // bands follow it
		for pixel := range slices.Chunk(pix, s.samples) {
			alpha := pixel[s.alphaAt]
			copy(pixel[s.alphaAt:], pixel[s.alphaAt+1:])
			pixel[colours] = alpha
		}
		s.alphaAt = colours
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
		for c := i; s.cmyk && s.inks == nil && c < i+3; c++ {
			pix[c] = T(float64(pix[c])*float64(pix[i+3])/full + rounding)
		}
	}
	if s.inks != nil {
		parallel.For(m.Height, func(_, y int) {
			for p := range slices.Chunk(pix[y*m.Width*s.samples:][:m.Width*s.samples], s.samples) {
				ink := func(c int) float64 { return 1 - float64(p[c])/full }
				for c, v := range s.inks.RGB([4]float64{ink(0), ink(1), ink(2), ink(3)}) {
					p[c] = T(v*full + rounding)
				}
			}
		})
	}
	*samples = pix[:m.Width*m.Height*m.Samples()]
	if m.Samples() < s.samples {
		places := m.placesInRGBA()
		if m.Alpha {
			places[m.Channels] = s.alphaAt
		}
		pick(*samples, pix, s.samples, places)
	}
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
		out = append(out, colour[:shape.Channels]...)
		if shape.Alpha {
			i++
			out = append(out, T(float64(indices[i])*gain+0.5))
		}
	}
	return out
}
