package raster

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Format is a file format. The zero value is none.
type Format int

// The formats that Decode knows. Encode writes those up to PFM. PNM stands for
// PBM, PGM and PPM.
const (
	PNG Format = iota + 1
	JPEG
	TIFF
	PNM
	PAM
	PFM
	WebP
	BMP
)

var formats = [...]struct {
	name       string
	extensions []string
}{
	{"unknown format", []string{""}},
	PNG:  {"PNG", []string{".png"}},
	JPEG: {"JPEG", []string{".jpg", ".jpeg", ".jpe", ".jfif"}},
	TIFF: {"TIFF", []string{".tif", ".tiff", ".btf"}},
	PNM:  {"PNM", []string{".pnm", ".ppm", ".pgm"}},
	PAM:  {"PAM", []string{".pam"}},
	PFM:  {"PFM", []string{".pfm"}},
	WebP: {"WebP", []string{".webp"}},
	BMP:  {"BMP", []string{".bmp"}},
}

func (f Format) known() Format {
	if f < 0 || int(f) >= len(formats) {
		return 0
	}
	return f
}

// String returns the format's usual name.
func (f Format) String() string { return formats[f.known()].name }

// Extension returns the format's usual file name extension, with the dot.
func (f Format) Extension() string { return formats[f.known()].extensions[0] }

// Writable reports whether Encode writes the format.
func (f Format) Writable() bool { return f >= PNG && f <= PFM }

// FormatFor returns the format that the extension of path, in either case,
// asks for. It is an error if Encode cannot write that format.
func FormatFor(path string) (Format, error) {
	ext := filepath.Ext(path)
	for f := PNG; f.Writable(); f++ {
		if slices.Contains(formats[f].extensions, strings.ToLower(ext)) {
			return f, nil
		}
	}
	return 0, fmt.Errorf("%s: the name must end in .png, .jpg, .tif, .pnm, .pam or .pfm, to pick a format that can be written", path)
}

// Info is what a file's header says about its first page.
type Info struct {
	Format        Format
	Width, Height int
	Channels      int
	Alpha         bool
	Depth         Depth
	// Lossless says that the file's compression kept every sample.
	Lossless bool
}

// OutputFormat returns the format in which to write a result made from this
// file: its own if that can be written, otherwise JPEG, or PNG if it is
// lossless, deep or transparent.
func (i Info) OutputFormat() Format {
	switch {
	case i.Format.Writable():
		return i.Format
	case i.Lossless || i.Alpha || i.Depth != Uint8:
		return PNG
	}
	return JPEG
}
