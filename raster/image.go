package raster

import (
	"errors"
	"fmt"
	"image"
)

// Image is a grid of pixels with its origin at (0, 0).
type Image struct {
	Width, Height int
	// Channels counts a pixel's samples, without alpha: 1 for grey, 3 for RGB,
	// and any number for bands.
	Channels int
	// Bands says that three channels are separate measurements, such as stains
	// or spectral bands, and not red, green and blue. Two channels, or more
	// than three, always are.
	Bands bool
	// Alpha says that each pixel ends in one more sample, its opacity. The
	// colours are straight, not premultiplied.
	Alpha bool
	// Exactly one of these holds the samples: interleaved, top row first,
	// with no padding.
	U8  []uint8
	U16 []uint16
	F32 []float32
	I8  []int8
	I16 []int16
	I32 []int32
	U32 []uint32
	I64 []int64
	U64 []uint64
	F64 []float64
	// MaxValue is the integer sample that stands for white where the file
	// says it is less than the type's largest, such as 4095 in a 12-bit PGM.
	// It is zero otherwise.
	MaxValue int
	// NoData, unless nil, is the value of samples that hold no measurement.
	NoData *float64
	Meta   Metadata
}

// New returns an image whose samples are all zero.
func New(width, height, channels int, alpha bool, depth Depth) *Image {
	m := &Image{Width: width, Height: height, Channels: channels, Alpha: alpha}
	m.storeOf(depth).allocate(width * height * m.Samples())
	return m
}

// RGB reports whether the channels are red, green and blue.
func (m *Image) RGB() bool { return m.Channels == 3 && !m.Bands }

// Samples returns the number of samples in a pixel, alpha included.
func (m *Image) Samples() int {
	if m.Alpha {
		return m.Channels + 1
	}
	return m.Channels
}

// Bytes returns the memory that the samples take.
func (m *Image) Bytes() int { return len(m.store().bytes()) }

// FullScale returns the sample value that stands for white: MaxValue if it is
// set, otherwise the type's largest integer or, for floats, 1. Measurements may
// use any part of their type: see [Image.Range].
func (m *Image) FullScale() float64 {
	switch depth := m.Depth(); {
	case depth.Float():
		return 1
	case m.MaxValue > 0:
		return float64(m.MaxValue)
	default:
		return depth.largest()
	}
}

// Bounds returns the rectangle from (0, 0) to (Width, Height).
func (m *Image) Bounds() image.Rectangle { return image.Rect(0, 0, m.Width, m.Height) }

// Validate reports whether the fields agree with each other. Images from this
// package are always valid.
func (m *Image) Validate() error {
	if m == nil {
		return errors.New("no image")
	}
	depth, n := m.Depth(), m.store().length()
	for other := range Depth(len(depths)) {
		if other != depth && m.storeOf(other).present() {
			return errors.New("the image has samples of more than one type")
		}
	}
	switch {
	case m.Width < 1 || m.Height < 1:
		return fmt.Errorf("the image is empty (%dx%d)", m.Width, m.Height)
	case m.Channels < 1:
		return fmt.Errorf("the image has %d channels", m.Channels)
	case m.MaxValue < 0 || (!depth.Float() && float64(m.MaxValue) > depth.largest()):
		return fmt.Errorf("a MaxValue of %d does not fit %v samples", m.MaxValue, depth)
	case m.Width > n/m.Height/m.Channels || n != m.Width*m.Height*m.Samples():
		return fmt.Errorf("%d samples do not make %dx%d pixels of %d", n, m.Width, m.Height, m.Samples())
	case m.Meta.Bayer != "" && (m.Channels != 1 || !m.Meta.Bayer.valid()):
		return fmt.Errorf("an image of %d channels cannot have the Bayer pattern %q", m.Channels, m.Meta.Bayer)
	}
	return nil
}

// Clone returns a copy with samples of its own. The metadata's slices are
// shared; this package never writes to them.
func (m *Image) Clone() *Image {
	c := *m
	c.store().detach()
	return &c
}

// blank returns an image like m, of another size, whose samples are zero.
func (m *Image) blank(width, height int) *Image {
	return m.reshaped(width, height, m.Channels, m.Alpha)
}

// reshaped returns an image with m's kind of samples, all zero, and its metadata.
func (m *Image) reshaped(width, height, channels int, alpha bool) *Image {
	out := New(width, height, channels, alpha, m.Depth())
	out.Bands, out.MaxValue, out.NoData, out.Meta = m.Bands && channels > 1, m.MaxValue, m.NoData, m.Meta
	return out
}

// Crop returns a copy of the part of m that lies inside r.
func (m *Image) Crop(r image.Rectangle) *Image {
	r = r.Intersect(m.Bounds())
	out := m.blank(r.Dx(), r.Dy())
	out.gather(m, r.Min.Y*m.Width+r.Min.X, 1, m.Width)
	out.Meta.Bayer = m.Meta.Bayer.moved(r.Min.X, r.Min.Y, false)
	return out
}

// Channel returns a copy of one channel as a grey image, with m's alpha and
// metadata. [Image.SetChannel] puts it back.
func (m *Image) Channel(c int) *Image {
	out := m.reshaped(m.Width, m.Height, 1, m.Alpha)
	out.copyChannel(0, m, c)
	if m.Alpha {
		out.copyChannel(1, m, m.Channels)
	}
	if m.Channels > 1 {
		out.Meta.ICC, out.Meta.native.pngColour = nil, nil
	}
	return out
}

// SetChannel sets channel c to the first channel of src, which must have m's
// size and sample type.
func (m *Image) SetChannel(c int, src *Image) { m.copyChannel(c, src, 0) }

// CopyPixels copies n pixels, from (x, y) to the right, out of an image that has
// m's size, channels and sample type.
func (m *Image) CopyPixels(src *Image, x, y, n int) {
	place := run{(y*m.Width + x) * m.Samples(), 1}
	m.store().copyFrom(place, src.store(), place, n*m.Samples())
}

func (m *Image) copyChannel(to int, src *Image, from int) {
	m.store().copyFrom(run{to, m.Samples()}, src.store(), run{from, src.Samples()}, m.Width*m.Height)
}
