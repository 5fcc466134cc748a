package raster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// DefaultJPEGQuality is the quality that applies when none is given.
const DefaultJPEGQuality = 95

// EncodeOptions are the settings of Encode.
type EncodeOptions struct {
	// Format is the format to write. Zero means the file's Info().OutputFormat().
	Format Format
	// JPEGQuality is 1 to 100, on libjpeg's scale. Zero means DefaultJPEGQuality.
	JPEGQuality int
	// Strip drops descriptive metadata. The colour profile and resolution stay,
	// and the pixels are turned upright.
	Strip bool
	// Quick writes a smooth picture as PNG faster, and somewhat larger.
	Quick bool
	// History is the line that a FITS header gains. Empty means one that names this library.
	History string
	// Sibling is for OME-TIFF that is spread over several files, which name each
	// other. It maps the name of a file beside the input to that of its result
	// beside the output, or to nothing if it will have none. Unless all have one,
	// the output describes only its own pages.
	Sibling func(name string) string
}

// Encode writes f, which it does not change. omitted names, for the user, what
// the format could not hold; it does not repeat f.Omitted. A format that would
// lose pages or bands is an error.
func Encode(w io.Writer, f *File, opts EncodeOptions) (omitted []string, err error) {
	if f == nil || len(f.Pages) == 0 {
		return nil, errors.New("no image to write")
	}
	stack := f.Stack
	if stack.Pages != len(f.Pages) {
		stack = Stack{Pages: len(f.Pages)}
	}
	stack.source, stack.varied, stack.bytes = f.Format, false, 0
	for _, m := range f.Pages {
		if err := m.Validate(); err != nil {
			return nil, err
		}
		stack.varied = stack.varied || !m.storedLike(f.Pages[0])
		stack.bytes += float64(m.Bytes())
	}
	opts.Format = cmp.Or(opts.Format, f.Info().OutputFormat())
	out, err := NewWriter(w, stack, opts)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	for _, m := range f.Pages {
		if err := out.WritePage(m); err != nil {
			return nil, err
		}
	}
	return out.Omitted(), nil
}

func (m *Image) storedLike(other *Image) bool {
	return m.info().alike(other.info()) && m.MaxValue == other.MaxValue &&
		(m.Meta.Orientation >= 5) == (other.Meta.Orientation >= 5)
}

// A Writer writes the pages of a file one after another, and holds none of them.
// It never seeks, so it can write to a pipe.
type Writer struct {
	opts    EncodeOptions
	out     io.Writer
	stack   Stack
	written int
	page    pageWriter
	// levels are what the first page takes for black and white, if it had to be asked.
	levels *Range
	zipper *gzip.Writer
	held   []io.Closer
	omissions
}

// A pageWriter writes the next page, which fits the format.
type pageWriter func(*Image) error

var errUnlikePages = errors.New("the pages differ in size or type")

// NewWriter starts a file of stack.Pages pages, which is whole once the last has
// been written. The stack is a [Reader]'s, with pages of the same sizes, or else
// one whose pages are all alike. opts must name the format.
func NewWriter(out io.Writer, stack Stack, opts EncodeOptions) (*Writer, error) {
	opts.JPEGQuality = cmp.Or(opts.JPEGQuality, DefaultJPEGQuality)
	w := &Writer{opts: opts, out: out, stack: stack}
	unknown := func(a Axis) bool { return a.Size < 1 || tifffileLetters[a.Kind] == "" }
	switch {
	case !opts.Format.Writable():
		return nil, fmt.Errorf("cannot write %v", opts.Format)
	case opts.JPEGQuality < 1 || opts.JPEGQuality > 100:
		return nil, fmt.Errorf("the JPEG quality must be from 1 to 100, not %d", opts.JPEGQuality)
	case stack.Pages < 1:
		return nil, errors.New("no image to write")
	case stack.Axes != nil && (slices.ContainsFunc(stack.Axes, unknown) || pagesIn(stack.Axes) != stack.Pages):
		return nil, fmt.Errorf("the axes do not make %d pages", stack.Pages)
	case stack.Pages > 1 && (w.writes(PNG, JPEG) || (w.writes(PFM) && stack.source != PFM)):
		return nil, fmt.Errorf("the image has %d pages and %v holds one; write TIFF", stack.Pages, opts.Format)
	}
	if w.writes(GzipFITS) {
		w.zipper, _ = gzip.NewWriterLevel(out, gzip.DefaultCompression) // fails only for an unknown level
		w.out = w.zipper
	}
	w.omitIf(stack.HasOtherParts() && !opts.Strip && !w.writes(FITS, GzipFITS), "the other FITS extensions")
	return w, nil
}

func (w *Writer) writes(formats ...Format) bool { return slices.Contains(formats, w.opts.Format) }

// grid returns the axes of an array that holds all pages.
func (w *Writer) grid() []Axis {
	if w.stack.Axes != nil {
		return w.stack.Axes
	}
	return withoutUnitAxes([]Axis{{IndexAxis, w.stack.Pages}})
}

// WritePage writes the next page, which it does not change.
func (w *Writer) WritePage(m *Image) (err error) {
	if w.written == w.stack.Pages {
		return fmt.Errorf("the file already has its %d pages", w.stack.Pages)
	}
	if err := m.Validate(); err != nil {
		return err
	}
	if m, err = w.fitChannels(m); err != nil {
		return err
	}
	m = w.fitSamples(w.fitMetadata(m))
	if w.page == nil {
		if w.page, err = w.start(m); err != nil {
			return err
		}
	}
	if err := w.page(m); err != nil {
		return err
	}
	w.written++
	if w.written == w.stack.Pages && w.zipper != nil {
		return w.zipper.Close()
	}
	return nil
}

func (w *Writer) start(first *Image) (pageWriter, error) {
	switch w.opts.Format {
	case PNG:
		return func(m *Image) error { return writePNG(w.out, m, w.opts.Quick) }, nil
	case JPEG:
		return w.writeJPEG, nil
	case TIFF:
		return w.tiffWriter(first), nil
	case FITS, GzipFITS:
		return w.fitsWriter(), nil
	case NPY:
		return w.npyWriter(first)
	}
	return func(m *Image) error { return writeNetpbm(w.out, m, w.opts.Format) }, nil
}

// Omitted names, for the user, what the format could not hold of the pages so far.
func (w *Writer) Omitted() []string { return slices.Clone(w.omissions) }

// Close removes any temporary file. It is an error if pages are missing.
func (w *Writer) Close() (err error) {
	for _, c := range w.held {
		err = cmp.Or(err, c.Close())
	}
	w.held = nil
	if err == nil && w.written < w.stack.Pages {
		return fmt.Errorf("only %d of %d pages were written", w.written, w.stack.Pages)
	}
	return err
}
