package raster

// Metadata is what a file says about an image besides its pixels.
type Metadata struct {
	// Orientation is how the stored pixels are turned for display, 1 to 8 as
	// in EXIF; 0 and 1 mean not at all. It overrides the values in EXIF and XMP.
	Orientation int
	// ICC is the colour profile.
	ICC []byte
	// EXIF is a TIFF structure, starting at its byte order mark.
	EXIF []byte
	// XMP is the XMP packet.
	XMP []byte
	// IPTC is a sequence of IPTC IIM records.
	IPTC       []byte
	Resolution Resolution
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
