package raster

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
)

// Depth is the type of an image's samples.
type Depth int

// The sample types, from the least precise to the most.
const (
	Uint8 Depth = iota
	Uint16
	Float32
)

// String returns "8-bit", "16-bit" or "float".
func (d Depth) String() string {
	switch d {
	case Uint8:
		return "8-bit"
	case Uint16:
		return "16-bit"
	}
	return "float"
}

// Image is a grey or RGB image with its origin at (0, 0).
type Image struct {
	Width, Height int
	// Channels counts the colour channels: 1 or 3.
	Channels int
	// Alpha says that each pixel ends in one more sample, its opacity. The
	// colours are straight, not premultiplied.
	Alpha bool
	// Exactly one of these holds the samples: interleaved, top row first,
	// with no padding.
	U8  []uint8
	U16 []uint16
	F32 []float32
	// MaxValue is the integer sample that stands for white where the file
	// says it is less than the type's largest, such as 4095 in a 12-bit PGM.
	// It is zero otherwise.
	MaxValue int
	Meta     Metadata
}

// New returns an image whose samples are all zero.
func New(width, height, channels int, alpha bool, depth Depth) *Image {
	m := &Image{Width: width, Height: height, Channels: channels, Alpha: alpha}
	switch n := width * height * m.Samples(); depth {
	case Uint8:
		m.U8 = make([]uint8, n)
	case Uint16:
		m.U16 = make([]uint16, n)
	default:
		m.F32 = make([]float32, n)
	}
	return m
}

// Depth returns the type of the samples.
func (m *Image) Depth() Depth {
	switch {
	case m.U8 != nil:
		return Uint8
	case m.U16 != nil:
		return Uint16
	}
	return Float32
}

// Samples returns the number of samples in a pixel, alpha included.
func (m *Image) Samples() int {
	if m.Alpha {
		return m.Channels + 1
	}
	return m.Channels
}

// FullScale returns the sample value that stands for white: MaxValue if it is
// set, otherwise 255, 65535 or, for floats, 1.
func (m *Image) FullScale() float64 {
	switch {
	case m.Depth() == Float32:
		return 1
	case m.MaxValue > 0:
		return float64(m.MaxValue)
	}
	return float64(m.Depth().largest())
}

func (d Depth) largest() int {
	if d == Uint8 {
		return math.MaxUint8
	}
	return math.MaxUint16
}

// Bounds returns the rectangle from (0, 0) to (Width, Height).
func (m *Image) Bounds() image.Rectangle { return image.Rect(0, 0, m.Width, m.Height) }

// Validate reports whether the fields agree with each other. Images from this
// package are always valid.
func (m *Image) Validate() error {
	switch {
	case m == nil:
		return errors.New("no image")
	case m.Width < 1 || m.Height < 1:
		return fmt.Errorf("the image is empty (%dx%d)", m.Width, m.Height)
	case m.Channels != 1 && m.Channels != 3:
		return fmt.Errorf("the image has %d colour channels, not 1 or 3", m.Channels)
	case (m.U8 != nil && m.U16 != nil) || (m.Depth() != Float32 && m.F32 != nil):
		return errors.New("the image has samples of more than one type")
	case m.MaxValue < 0 || m.MaxValue > m.Depth().largest():
		return fmt.Errorf("a MaxValue of %d does not fit %v samples", m.MaxValue, m.Depth())
	}
	n := len(m.U8) + len(m.U16) + len(m.F32)
	if m.Width > n/m.Height || n != m.Width*m.Height*m.Samples() {
		return fmt.Errorf("%d samples do not make %dx%d pixels of %d", n, m.Width, m.Height, m.Samples())
	}
	return nil
}

// Clone returns a copy with samples of its own. The metadata's slices are
// shared; this package never writes to them.
func (m *Image) Clone() *Image {
	c := *m
	c.U8, c.U16, c.F32 = slices.Clone(m.U8), slices.Clone(m.U16), slices.Clone(m.F32)
	return &c
}

// blank returns an image like m, of another size, whose samples are zero.
func (m *Image) blank(width, height int) *Image {
	out := New(width, height, m.Channels, m.Alpha, m.Depth())
	out.MaxValue, out.Meta = m.MaxValue, m.Meta
	return out
}

// Crop returns a copy of the part of m that lies inside r.
func (m *Image) Crop(r image.Rectangle) *Image {
	r = r.Intersect(m.Bounds())
	out := m.blank(r.Dx(), r.Dy())
	out.gather(m, r.Min.Y*m.Width+r.Min.X, 1, m.Width)
	return out
}

func (d Depth) bits() int { return 8 << d }
