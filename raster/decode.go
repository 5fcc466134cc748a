package raster

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"slices"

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
)

// File is the content of an image file.
type File struct {
	// Pages holds at least one image. TIFF, PNM and PAM can have more.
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
	// MaxPixels limits the pixels of all pages together. It is checked against
	// the header, before memory is taken. Zero means DefaultMaxPixels.
	MaxPixels int64
}

// Decode reads an image file, whose format it recognizes by content. It holds
// the whole file in memory, which ReadFile avoids where it can.
func Decode(r io.Reader, opts DecodeOptions) (*File, error) {
	head, err := io.ReadAll(io.LimitReader(r, sniffBytes))
	if err != nil {
		return nil, err
	}
	if _, err := sniff(string(head)); err != nil {
		return nil, err
	}
	data, err := ram.AppendAll(head, r)
	if err != nil {
		return nil, err
	}
	d := decoder{r: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), options: opts}
	return d.decode()
}

// ReadFile is Decode on the named file. Its errors name the file.
func ReadFile(path string, opts DecodeOptions) (*File, error) {
	return (&decoder{options: opts}).decodeFile(path)
}

// ReadInfo describes the named file from its header. Its errors are those of
// ReadFile, but it applies no pixel limit and does not see damage further on.
func ReadInfo(path string) (Info, error) {
	d := decoder{headerOnly: true}
	f, err := d.decodeFile(path)
	if f != nil {
		return f.Info(), nil
	} else if !errors.Is(err, errHeaderRead) {
		return Info{}, err
	}
	return d.first, nil
}

// errHeaderRead is how ReadInfo stops a decoder.
var errHeaderRead = errors.New("the header has been read")

// A decoder reads one file.
type decoder struct {
	r          *io.SectionReader
	options    DecodeOptions
	headerOnly bool
	file       File
	first      Info
	// The pages admitted so far have these pixels, and of their bytes these
	// are not yet in memory.
	pages            int
	pixels, promised float64
	omissions
}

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

func (d *decoder) decodeFile(path string) (f *File, err error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	stat, err := r.Stat()
	if err != nil {
		return nil, err
	}
	if stat.Mode().IsRegular() {
		d.r = io.NewSectionReader(r, 0, stat.Size())
		f, err = d.decode()
	} else {
		f, err = Decode(r, d.options)
	}
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return f, err
}

func (d *decoder) decode() (*File, error) {
	head, err := fault.Read(d.r, 0, min(sniffBytes, d.r.Size()))
	if err != nil {
		return nil, err
	}
	if d.file.Format, err = sniff(string(head)); err != nil {
		return nil, err
	}
	switch d.file.Format {
	case PNG:
		err = d.readPNG()
	case JPEG:
		err = d.readJPEG()
	case TIFF:
		err = d.readTIFF()
	case WebP:
		err = d.readWebP()
	case BMP:
		err = d.readBMP()
	default:
		err = d.readNetpbm()
	}
	if err != nil {
		return nil, fault.In(d.file.Format.String(), err)
	}
	f := d.file
	f.Lossless, f.Omitted = d.first.Lossless, d.omissions
	return &f, nil
}

// admit must accept each page's header before memory is taken for the page.
func (d *decoder) admit(page Info) error {
	if page.Width < 1 || page.Height < 1 {
		return fault.Broken("its size is %dx%d", page.Width, page.Height)
	}
	size := fmt.Sprintf("%dx%d is", page.Width, page.Height)
	if d.pixels > 0 {
		size = "its pages together are"
	} else {
		d.first, d.first.Format = page, d.file.Format
	}
	if d.headerOnly {
		return errHeaderRead
	}
	d.pixels += float64(page.Width) * float64(page.Height)
	if limit := min(float64(cmp.Or(d.options.MaxPixels, DefaultMaxPixels)), addressablePixels); d.pixels > limit {
		return fmt.Errorf("%s %w of %g megapixels", size, ErrTooLarge, limit/1e6)
	}
	if d.pages++; d.pages > fault.MaxPages {
		return fault.ErrManyPages
	}
	d.promised += page.bytes()
	if err := ram.Check(d.promised + workingCopies*page.bytes()); err != nil {
		return fmt.Errorf("%s too large: %w", size, err)
	}
	return nil
}

// workingCopies is how many times its own size a page needs besides, first for
// the decoder's buffers and then for a result.
const workingCopies = 2

func (i Info) bytes() float64 {
	samples := i.Channels
	if i.Alpha {
		samples++
	}
	return float64(i.Width) * float64(i.Height) * float64(samples*i.Depth.Bits()/8)
}

// addressablePixels keeps every count of a page's bits within an int.
const addressablePixels = math.MaxInt >> (4 + 7*(bits.UintSize/64))

func (d *decoder) add(m *Image, meta Metadata) {
	m.Meta, d.promised = meta, 0
	d.file.Pages = append(d.file.Pages, m)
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

// dropInkProfile removes a CMYK image's profile, which does not describe its
// conversion to RGB.
func (d *decoder) dropInkProfile(meta *Metadata) {
	d.omit("the CMYK separation (converted to RGB)")
	d.omitIf(meta.ICC != nil, "the CMYK colour profile (not applied, so colours may differ)")
	meta.ICC = nil
}

var errAnimation = fault.Unsupported("it is an animation; save its frames as separate images")
