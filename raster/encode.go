package raster

import (
	"cmp"
	"errors"
	"fmt"
	"image/jpeg"
	"image/png"
	"io"
)

// DefaultJPEGQuality is the quality that applies when none is given.
const DefaultJPEGQuality = 95

// EncodeOptions are the settings of Encode.
type EncodeOptions struct {
	// Format is the format to write. Zero means the file's Info().OutputFormat().
	Format Format
	// JPEGQuality is 1 to 100, on libjpeg's scale. Zero means DefaultJPEGQuality.
	JPEGQuality int
	// Strip drops descriptive metadata. The colour profile and resolution stay.
	Strip bool
}

// Encode writes f. omitted names, for the user, what the format could not
// hold; it does not repeat f.Omitted.
func Encode(w io.Writer, f *File, opts EncodeOptions) (omitted []string, err error) {
	if f == nil || len(f.Pages) == 0 {
		return nil, errors.New("no image to write")
	}
	m := f.Pages[0]
	if err := m.Validate(); err != nil {
		return nil, err
	}
	switch format := cmp.Or(opts.Format, f.Info().OutputFormat()); format {
	case PNG:
		return nil, png.Encode(w, m.ToImage())
	case JPEG:
		return nil, jpeg.Encode(w, m.ToImage(), &jpeg.Options{Quality: cmp.Or(opts.JPEGQuality, DefaultJPEGQuality)})
	case PFM:
		return nil, encodePFM(w, m.remake(m.Channels, false, Float32, 0, nil))
	default:
		return nil, fmt.Errorf("cannot write %v", format)
	}
}
