package raster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/spool"
)

// A Reader reads the pages of a file one at a time and in any order, so that a
// long stack takes no more memory than a short one. Its errors name the file,
// if it has a name. It is not for use by several goroutines at once.
type Reader struct {
	// Info describes the first page.
	Info Info
	// Stack says how many pages there are, and how they are arranged. It can be
	// passed to [NewWriter] while the Reader is open.
	Stack Stack
	d     *decoder
}

// Open reads the headers of the named file, whose format it recognizes by
// content. ctx ends a converter, or the unpacking of a gzipped file.
func Open(ctx context.Context, path string, opts DecodeOptions) (*Reader, error) {
	return (&decoder{options: opts}).openFile(ctx, path)
}

// NewReader is Open for a stream, which it reads to its end. A large stack waits
// in a temporary file. The name is for errors, and may be empty.
func NewReader(ctx context.Context, r io.Reader, name string, opts DecodeOptions) (*Reader, error) {
	d := &decoder{path: name, options: opts}
	if err := d.takeStream(r); err != nil {
		return nil, d.fail(err)
	}
	return d.reader(ctx)
}

func (d *decoder) openFile(ctx context.Context, path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d.path, d.held = path, append(d.held, file)
	stat, err := file.Stat()
	if err == nil && stat.Mode().IsRegular() {
		d.r = io.NewSectionReader(file, 0, stat.Size())
	} else if err == nil {
		err = d.takeStream(file)
	}
	if err != nil {
		return nil, d.fail(err)
	}
	return d.reader(ctx)
}

// takeStream makes all that r holds the file to decode.
func (d *decoder) takeStream(r io.Reader) error {
	head, format, err := readHead(r)
	if err != nil {
		return err
	}
	if slices.Contains([]Format{PNG, JPEG, WebP, BMP}, format) {
		data, err := ram.AppendAll(head, r)
		d.r = sectionOf(data)
		return err
	}
	s := new(spool.Spool)
	d.held = append(d.held, s)
	_, err = io.Copy(s, io.MultiReader(bytes.NewReader(head), r))
	d.r = s.Reader()
	return err
}

func (d *decoder) reader(ctx context.Context) (*Reader, error) {
	var err error
	if d.options.Axes != "" {
		err = CheckAxes(d.options.Axes)
	}
	if err == nil && d.options.Bayer != "" {
		d.options.Bayer, err = ParseBayer(string(d.options.Bayer))
	}
	if err == nil {
		err = d.open(ctx)
	}
	if err != nil {
		return nil, d.fail(err)
	}
	d.stack.source = d.format
	d.stack.nameAxes(d.options.Axes)
	return &Reader{Info: d.first, Stack: d.stack, d: d}, nil
}

// Page reads page i, counted from 0.
func (r *Reader) Page(i int) (*Image, error) {
	d := r.d
	if i < 0 || i >= d.stack.Pages {
		return nil, d.named(fmt.Errorf("it has no page %d", i+1))
	}
	m, err := d.page(i)
	if err == nil && d.options.Bayer != "" {
		m.Meta.Bayer = d.options.Bayer
		if m.Channels != 1 {
			err = fmt.Errorf("it has %d channels, and a Bayer mosaic has one", m.Channels)
		}
	}
	if err != nil && d.stack.Pages > 1 {
		return nil, d.named(fmt.Errorf("page %d: %w", i+1, d.inFormat(err)))
	} else if err != nil {
		return nil, d.named(d.inFormat(err))
	}
	m.Meta = m.Meta.withoutPreviews(&d.omissions)
	return m, nil
}

// Omitted names, for the user, the parts of the file that were not read, as far
// as the pages read until now show.
func (r *Reader) Omitted() []string { return slices.Clone(r.d.omissions) }

// ReadAll reads every page into memory.
func (r *Reader) ReadAll() (*File, error) {
	d := r.d
	err := d.checkPixels(d.pixels, float64(cmp.Or(d.options.MaxPixels, DefaultMaxPixels)), Info{})
	if err == nil && d.stack.Pages > 1 {
		if err = ram.Check(d.stack.bytes + workingCopies*d.first.bytes()); err != nil {
			err = fmt.Errorf("its pages together are too large: %w", err)
		}
	}
	f := &File{Format: r.Info.Format, Lossless: r.Info.Lossless}
	if err == nil {
		f.Stack, err = r.Stack.inMemory()
	}
	if err != nil {
		return nil, d.named(err)
	}
	for i := range d.stack.Pages {
		m, err := r.Page(i)
		if err != nil {
			return nil, err
		}
		f.Pages = append(f.Pages, m)
	}
	f.Omitted = r.Omitted()
	return f, nil
}

// Close closes the file, and removes any temporary one.
func (r *Reader) Close() error { return r.d.close() }
