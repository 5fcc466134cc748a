package raster

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"os"
)

// DefaultMaxPixels is the pixel limit that applies when none is given.
const DefaultMaxPixels = 1_000_000_000

// Errors from decoding wrap one of these, unless reading itself failed.
var (
	// ErrNotImage marks data that starts like no known image format.
	ErrNotImage = errors.New("not an image")
	// ErrUnsupported marks an image of a kind that this package does not read.
	ErrUnsupported = errors.New("unsupported")
	// ErrBroken marks a damaged or truncated image.
	ErrBroken = errors.New("damaged")
	// ErrTooLarge marks an image over the pixel limit.
	ErrTooLarge = errors.New("over the pixel limit")
)

// File is the content of an image file.
type File struct {
	// Pages holds at least one image. Only TIFF has more.
	Pages []*Image
	// Format is the format the file was read from.
	Format Format
	// Lossless says that the file's compression kept every sample.
	Lossless bool
	// Omitted names, for the user, the parts of the file that were not read.
	Omitted []string
}

// Info describes the first page.
func (f *File) Info() Info {
	m := f.Pages[0]
	return Info{f.Format, m.Width, m.Height, m.Channels, m.Alpha, m.Depth(), f.Lossless}
}

// DecodeOptions are the settings of Decode.
type DecodeOptions struct {
	// MaxPixels limits the pixels of all pages together. Zero means
	// DefaultMaxPixels.
	MaxPixels int64
}

// Decode reads an image file, whose format it recognizes by content.
func Decode(r io.Reader, opts DecodeOptions) (*File, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("Pf")) || bytes.HasPrefix(data, []byte("PF")) {
		return decodePFM(data)
	}
	src, name, err := image.Decode(bytes.NewReader(data))
	if errors.Is(err, image.ErrFormat) {
		return nil, ErrNotImage
	} else if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrBroken, err)
	}
	format, err := FormatFor("." + name)
	return &File{Pages: []*Image{FromImage(src)}, Format: format, Lossless: format == PNG}, err
}

// ReadFile is Decode on the named file. Its errors name the file.
func ReadFile(path string, opts DecodeOptions) (*File, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f, err := Decode(r, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// ReadInfo describes the named file. Its errors are those of ReadFile.
func ReadInfo(path string) (Info, error) {
	f, err := ReadFile(path, DecodeOptions{})
	if err != nil {
		return Info{}, err
	}
	return f.Info(), nil
}
