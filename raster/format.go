package raster

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Format is a file format. The zero value is none.
type Format int

// The formats that are read. Those up to PFM are written too, and so are FITS
// and NPY. PNM stands for PBM, PGM and PPM. Those from HEIC on are read through
// other programs: see [DecodeOptions.Convert].
const (
	PNG Format = iota + 1
	JPEG
	TIFF
	PNM
	PAM
	PFM
	WebP
	BMP
	FITS
	GzipFITS
	NPY
	HEIC
	AVIF
	JPEGXL
	JPEG2000
	OpenEXR
	CameraRAW
)

var formats = [...]struct {
	name string
	// A file with one of the first extensions is written in this format, and one
	// with any of them is expected to be in it.
	written, others string
}{
	{name: "unknown format"},
	PNG:      {"PNG", ".png", ""},
	JPEG:     {"JPEG", ".jpg .jpeg .jpe .jfif", ""},
	TIFF:     {"TIFF", ".tif .tiff .btf", ".stk .lsm"},
	PNM:      {"PNM", ".pnm .ppm .pgm", ".pbm"},
	PAM:      {"PAM", ".pam", ""},
	PFM:      {"PFM", ".pfm", ""},
	WebP:     {"WebP", "", ".webp"},
	BMP:      {"BMP", "", ".bmp"},
	FITS:     {"FITS", ".fits .fit .fts", ".fits.fz .fit.fz .fz"},
	GzipFITS: {"gzipped FITS", ".fits.gz .fit.gz .fts.gz", ""},
	NPY:      {"NumPy array", ".npy", ""},
	HEIC:     {"HEIC", "", ".heic .heif .hif"},
	AVIF:     {"AVIF", "", ".avif"},
	JPEGXL:   {"JPEG XL", "", ".jxl"},
	JPEG2000: {"JPEG 2000", "", ".jp2 .j2k .j2c .jpf .jpx"},
	OpenEXR:  {"OpenEXR", "", ".exr"},
	CameraRAW: {"camera RAW", "",
		".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .raf .orf .rw2 .rwl .pef .srw .x3f " +
			".mrw .iiq .3fr .erf .kdc .dcr .mos"},
}

func (f Format) known() Format {
	if f < 0 || int(f) >= len(formats) {
		return 0
	}
	return f
}

// String returns the format's usual name.
func (f Format) String() string { return formats[f.known()].name }

func (f Format) extensions() []string {
	return strings.Fields(formats[f.known()].written + " " + formats[f.known()].others)
}

// Extension returns the format's usual file name extension, with the dot.
func (f Format) Extension() string { return append(f.extensions(), "")[0] }

// Writable reports whether Encode writes the format.
func (f Format) Writable() bool { return formats[f.known()].written != "" }

var formatByExtension = func() map[string]Format {
	all := map[string]Format{}
	for f := range Format(len(formats)) {
		for _, ext := range f.extensions() {
			all[ext] = f
		}
	}
	return all
}()

// Ext is [filepath.Ext] that takes a double extension such as ".fits.gz" for one.
func Ext(path string) string {
	ext := filepath.Ext(path)
	if double := filepath.Ext(strings.TrimSuffix(path, ext)) + ext; formatByExtension[strings.ToLower(double)] != 0 {
		return double
	}
	return ext
}

// FormatNamed returns the format that the extension of path, in either case,
// stands for, or zero. Reading goes by a file's content instead.
func FormatNamed(path string) Format { return formatByExtension[strings.ToLower(Ext(path))] }

// FormatFor returns the format that the extension of path, in either case,
// asks for. It is an error if Encode cannot write that format.
func FormatFor(path string) (Format, error) {
	if f := FormatNamed(path); slices.Contains(strings.Fields(formats[f].written), strings.ToLower(Ext(path))) {
		return f, nil
	}
	const choices = ".png, .jpg, .tif, .fits, .npy, .pnm, .pam or .pfm"
	return 0, fmt.Errorf("%s: the name must end in %s, to pick a format that can be written", path, choices)
}

// Info is what a file's header says about its first page. For a format that is
// read through another program it may lack the size, and the rest is an estimate.
type Info struct {
	Format        Format
	Width, Height int
	Channels      int
	Alpha         bool
	Depth         Depth
	// Lossless says that the file's compression kept every sample.
	Lossless bool
	// Bands is that of an [Image].
	Bands bool
}

// OutputFormat returns the format in which to write a result made from this
// file: its own if that can be written, and TIFF for RAW, OpenEXR and JPEG 2000.
// Otherwise it is JPEG, or PNG if the file is lossless, deep or transparent.
func (i Info) OutputFormat() Format {
	switch {
	case i.Format.Writable():
		return i.Format
	case i.Format == CameraRAW, i.Format == OpenEXR, i.Format == JPEG2000:
		return TIFF
	case i.Depth > Float32 || i.Bands || i.Channels == 2 || i.Channels > 3:
		return TIFF
	case i.Lossless || i.Alpha || i.Depth != Uint8:
		return PNG
	}
	return JPEG
}

func (m *Image) info() Info {
	return Info{Width: m.Width, Height: m.Height, Channels: m.Channels, Alpha: m.Alpha,
		Depth: m.Depth(), Bands: m.Bands}
}

// shell returns an image of this shape that has no samples yet.
func (i Info) shell() *Image {
	return &Image{Width: i.Width, Height: i.Height, Channels: i.Channels, Alpha: i.Alpha, Bands: i.Bands}
}

func (i Info) pixels() float64 { return float64(i.Width) * float64(i.Height) }

func (i Info) bytes() float64 {
	return i.pixels() * float64(i.shell().Samples()) * float64(i.Depth.Bits()/8)
}

// alike reports whether two pages have the same size and samples.
func (i Info) alike(other Info) bool {
	i.Format, i.Lossless = other.Format, other.Lossless
	return i == other
}
