package raster

import (
	"math"

	"github.com/natprior/natprior/raster/internal/fits"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

// Metadata is what a file says about an image besides its pixels. A copy also
// carries the parts that only the file's own format can hold.
type Metadata struct {
	// Orientation is how the stored pixels are turned for display, 1 to 8 as
	// in EXIF; 0 and 1 mean not at all. It overrides the value in EXIF.
	Orientation int
	Resolution  Resolution
	// ICC is the colour profile.
	ICC []byte
	// EXIF is a TIFF structure, starting at its byte order mark.
	EXIF []byte
	// XMP is the XMP packet.
	XMP []byte
	// IPTC is a sequence of IPTC IIM records.
	IPTC     []byte
	Comments []string
	// Stack is a TIFF page's ImageJ, OME or tifffile description, which says how
	// the pages form a stack.
	Stack string
	// Bayer is the pattern of an image that is a sensor's mosaic.
	Bayer Bayer

	native native
}

// native holds what only one or two formats have a place for.
type native struct {
	// These affect the way the image looks.
	pngColour []pngChunk
	tiff      *tiffOrigin
	planar    bool // the channels were stored one after another

	// These are descriptive.
	extendedXMP  []byte
	photoshop    []byte // image resources, without the IPTC records
	jpegSegments []jpeg.Segment
	pngChunks    []pngChunk
	tiffFields   ifd.Dir
	secondStack  string // Micro-Manager describes a stack for both OME and ImageJ
	fits         fits.Header
}

// Resolution is the number of pixels in a unit of length, across and down the
// stored image. It is zero if unknown.
type Resolution struct {
	X, Y float64
	Unit Unit
}

// Unit is the length that a Resolution refers to.
type Unit int

// With NoUnit, a Resolution gives only the shape of a pixel.
const (
	NoUnit Unit = iota
	Inch
	Centimetre
)

const centimetresPerInch = 2.54

func (r Resolution) known() bool { return min(r.X, r.Y) > 0 && max(r.X, r.Y) <= math.MaxUint32 }

// informative is false for no more than square pixels.
func (r Resolution) informative() bool { return r.known() && (r.Unit != NoUnit || r.X != r.Y) }

// in converts between inches and centimetres.
func (r Resolution) in(unit Unit) Resolution {
	switch {
	case r.Unit == Inch && unit == Centimetre:
		return Resolution{r.X / centimetresPerInch, r.Y / centimetresPerInch, unit}
	case r.Unit == Centimetre && unit == Inch:
		return Resolution{r.X * centimetresPerInch, r.Y * centimetresPerInch, unit}
	}
	return r
}

func perMetre(x, y uint32) Resolution {
	if x == 0 || y == 0 {
		return Resolution{}
	}
	return Resolution{float64(x) / 100, float64(y) / 100, Centimetre}
}

// stripped keeps only what affects the way the image is shown, printed or measured.
func (m Metadata) stripped() Metadata {
	n := m.native
	return Metadata{
		Orientation: m.Orientation, Resolution: m.Resolution, ICC: m.ICC, Bayer: m.Bayer,
		native: native{pngColour: n.pngColour, tiff: n.tiff, planar: n.planar, fits: strippedFITS(n.fits)},
	}
}

// upright describes an image of the given size after its pixels have been turned for display.
func (m Metadata) upright(width, height int) Metadata {
	o := m.Orientation
	if o >= 5 {
		m.Resolution.X, m.Resolution.Y = m.Resolution.Y, m.Resolution.X
	}
	m.Orientation, m.EXIF = 1, uprightEXIF(m.EXIF, o, width, height)
	m.XMP, m.native.extendedXMP = uprightXMP(m.XMP, o), uprightXMP(m.native.extendedXMP, o)
	return m
}
