package raster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
)

// DefaultMaxPixels is the pixel limit that applies when none is given.
const DefaultMaxPixels = 1_000_000_000

// Errors from decoding wrap one of these, unless reading itself failed or the
// system does not grant the memory.
var (
	// ErrNotImage marks data that starts like no known image format.
	ErrNotImage = errors.New("not an image")
	// ErrUnsupported marks an image of a kind that this package does not read.
	ErrUnsupported = fault.ErrUnsupported
	// ErrBroken marks a damaged or truncated image.
	ErrBroken = fault.ErrBroken
	// ErrTooLarge marks an image over the pixel limit.
	ErrTooLarge = fault.ErrTooLarge
	// ErrAxes marks an array whose axes are ambiguous, or do not fit [DecodeOptions.Axes].
	ErrAxes = errors.New("its axes are unclear")
)

// ErrVideo marks a video. It wraps [ErrNotImage].
var ErrVideo = fmt.Errorf("%w but a video", ErrNotImage)

// File is the content of an image file.
type File struct {
	// Pages holds at least one image. TIFF, FITS, NPY, PNM and PAM can have more.
	Pages []*Image
	// Format is the format the file was read from.
	Format Format
	// Lossless says that the file's compression kept every sample.
	Lossless bool
	// Omitted names, for the user, the parts of the file that were not read.
	Omitted []string
	// Stack says how the pages are arranged. Encode ignores it if it is for
	// another number of pages, as its zero value is.
	Stack Stack
}

// Info describes the first page.
func (f *File) Info() Info {
	info := f.Pages[0].info()
	info.Format, info.Lossless = f.Format, f.Lossless
	return info
}

// DecodeOptions are the settings of Decode.
type DecodeOptions struct {
	// MaxPixels limits the pixels of all pages together. It is checked against
	// the header, before memory is taken. Zero means DefaultMaxPixels, except that
	// a [Reader] then takes a longer stack if the file is large enough to hold it.
	MaxPixels int64
	// Axes names the axes of a NumPy or FITS array, slowest first, as in "tyx" or
	// "yxc": see [CheckAxes]. It also names those of another file's pages.
	Axes string
	// Bayer, unless empty, says that grey pages are mosaics with this pattern.
	Bayer Bayer
	// Convert allows other programs to be run, for the files that need one:
	// HEIC, AVIF, JPEG XL, JPEG 2000, OpenEXR, camera RAW, and rare kinds of
	// JPEG, TIFF and FITS.
	Convert bool
}

// Decode reads an image file, whose format it recognizes by content. It holds
// the whole file in memory, which ReadFile avoids where it can.
func Decode(r io.Reader, opts DecodeOptions) (*File, error) {
	head, _, err := readHead(r)
	if err != nil {
		return nil, err
	}
	data, err := ram.AppendAll(head, r)
	if err != nil {
		return nil, err
	}
	d := &decoder{r: sectionOf(data), options: opts}
	return readAll(d.reader(context.Background()))
}

// readHead reads as much as tells the format.
func readHead(r io.Reader) ([]byte, Format, error) {
	head, err := io.ReadAll(io.LimitReader(r, sniffBytes))
	if err != nil {
		return nil, 0, err
	}
	format, err := sniff(string(head))
	return head, format, err
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// ReadFile is Decode on the named file. Its errors name the file.
func ReadFile(path string, opts DecodeOptions) (*File, error) {
	return readAll(Open(context.Background(), path, opts))
}

func readAll(r *Reader, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.ReadAll()
}

// ReadInfo describes the named file from its header. Its errors are those of
// ReadFile, but it applies no pixel limit, runs no program and does not see
// damage further on.
func ReadInfo(path string) (Info, error) {
	d := &decoder{headerOnly: true}
	if _, err := d.openFile(context.Background(), path); !errors.Is(err, errHeaderRead) {
		return Info{}, err
	}
	return d.first, nil
}
