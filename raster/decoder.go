package raster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/bits"
	"slices"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/icc"
)

// A decoder reads one file. Opening it admits every page and sets page.
type decoder struct {
	r       *io.SectionReader
	path    string // empty for a stream
	options DecodeOptions
	// headerOnly makes admit end the opening at the first page.
	headerOnly bool
	held       []io.Closer

	format Format
	first  Info
	stack  Stack
	pixels float64 // of all pages
	page   func(i int) (*Image, error)
	omissions
}

// errHeaderRead is how admit stops a decoder.
var errHeaderRead = errors.New("the header has been read")

// omissions lists what is left out, each thing once.
type omissions []string

func (o *omissions) omit(what string) {
	if !slices.Contains(*o, what) {
		*o = append(*o, what)
	}
}

func (o *omissions) omitIf(condition bool, what string) {
	if condition {
		o.omit(what)
	}
}

func (d *decoder) open(ctx context.Context) error {
	head, err := d.readAt(0, min(sniffBytes, d.r.Size()))
	if err != nil {
		return err
	}
	if d.format, err = sniff(string(head)); err != nil {
		return err
	}
	switch d.format {
	case PNG:
		return d.openPicture(d.readPNG)
	case WebP:
		return d.openPicture(d.readWebP)
	case BMP:
		return d.openPicture(d.readBMP)
	case JPEG:
		return d.openJPEG(ctx)
	case TIFF:
		return d.openTIFF(ctx)
	case FITS, GzipFITS:
		return d.openFITS(ctx)
	case NPY:
		return d.openNPY()
	case PNM, PAM, PFM:
		return d.openNetpbm()
	}
	return d.openConverted(ctx)
}

// A pictureReader reads a format that holds one image. It passes the header to
// check, and goes on to the pixels only if that returns nil.
type pictureReader func(check func(Info) error) (*Image, error)

func (d *decoder) openPicture(read pictureReader) error {
	var header Info
	_, err := read(func(info Info) error {
		header = info
		return errHeaderRead
	})
	if err != errHeaderRead {
		return err
	}
	d.page = func(int) (*Image, error) {
		return read(func(info Info) error {
			if info != header {
				return errChanged
			}
			return reserve(info)
		})
	}
	return d.admit(header, 1)
}

var errChanged = fault.Broken("it changed while it was being read")

// pixelsPerByte is far more than a stack of real pages is compressed. It keeps a
// small file from claiming endless work.
const pixelsPerByte = 100

// addressableBytes keeps every count of a page's bits within an int.
const addressableBytes = math.MaxInt >> (3 + 4*(bits.UintSize/64))

// admit must accept the header of so many pages before memory is taken for one.
func (d *decoder) admit(page Info, count int) error {
	if page.Width < 1 || page.Height < 1 {
		return fault.Broken("its size is %dx%d", page.Width, page.Height)
	}
	if d.stack.Pages == 0 {
		d.first, d.first.Format = page, d.format
	}
	if d.headerOnly {
		return errHeaderRead
	}
	if count > fault.MaxPages-d.stack.Pages {
		return fault.ErrManyPages
	}
	d.stack.Pages, d.stack.varied = d.stack.Pages+count, d.stack.varied || !page.alike(d.first)
	d.pixels, d.stack.bytes = d.pixels+float64(count)*page.pixels(), d.stack.bytes+float64(count)*page.bytes()
	limit := float64(cmp.Or(d.options.MaxPixels, DefaultMaxPixels))
	if err := d.checkPixels(page.pixels(), limit, page); err != nil {
		return err
	}
	if page.bytes() > addressableBytes {
		return fmt.Errorf("%dx%d is %w of this machine", page.Width, page.Height, ErrTooLarge)
	}
	if d.options.MaxPixels == 0 {
		limit = max(limit, pixelsPerByte*float64(d.r.Size()))
	}
	return d.checkPixels(d.pixels, limit, Info{})
}

// checkPixels is for one page, or for all if its Info is zero.
func (d *decoder) checkPixels(pixels, limit float64, page Info) error {
	switch {
	case pixels <= limit:
		return nil
	case page.Width > 0:
		return fmt.Errorf("%dx%d is %w of %g megapixels", page.Width, page.Height, ErrTooLarge, limit/1e6)
	}
	return fmt.Errorf("its pages together are %w of %g megapixels", ErrTooLarge, limit/1e6)
}

// workingCopies is how many times its own size a page needs besides, first for
// the decoder's buffers and then for a result.
const workingCopies = 2

// reserve checks that there is memory for a page.
func reserve(page Info) error {
	if err := ram.Check((1 + workingCopies) * page.bytes()); err != nil {
		return fmt.Errorf("%dx%d is too large: %w", page.Width, page.Height, err)
	}
	return nil
}

func (d *decoder) close() (err error) {
	for _, c := range slices.Backward(d.held) {
		err = cmp.Or(err, c.Close())
	}
	d.held = nil
	return err
}

// fail closes the file, and returns err as a user should see it.
func (d *decoder) fail(err error) error {
	_ = d.close() // nothing was written
	return d.named(d.inFormat(err))
}

func (d *decoder) inFormat(err error) error { return fault.In(d.format.String(), err) }

func (d *decoder) named(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); d.path == "" || ok && e.Path == d.path {
		return err
	}
	return fmt.Errorf("%s: %w", d.path, err)
}

func (d *decoder) readAt(offset, n int64) ([]byte, error) { return fault.Read(d.r, offset, n) }

// omitTrailer reports data after the end of the image, unless it is padding.
func (d *decoder) omitTrailer(trailer []byte) {
	d.omitIf(len(bytes.Trim(trailer, "\x00\xff\xd9"+blanks)) > 0, "data after the end of the image")
}

// trailerProbe is how much of what follows an image is searched for content.
const trailerProbe = 1 << 12

func (d *decoder) omitFrom(offset int64) {
	trailer, _ := d.readAt(offset, min(d.r.Size()-offset, trailerProbe))
	d.omitTrailer(trailer)
}

// takeInkProfile removes a CMYK image's profile, and returns its conversion to RGB or nil.
func (d *decoder) takeInkProfile(meta *Metadata) *icc.Inks {
	inks := icc.NewInks(meta.ICC)
	d.omit("the CMYK separation (converted to RGB)")
	d.omitIf(meta.ICC != nil && inks == nil, "a damaged CMYK colour profile")
	meta.ICC = nil
	return inks
}

var errAnimation = fault.Unsupported("it is an animation; save its frames as separate images")
