package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// A filtering is the work on one file of a command that turns each page into a page like it.
// It lacks only the report.
type filtering struct {
	job
	decode raster.DecodeOptions
	encode raster.EncodeOptions
	filter pageFunc
	// firstOnly passes over all pages but the first.
	firstOnly bool

	reader  *raster.Reader
	image   *raster.Image // the only page, and then its result
	leftOut []string
}

// newFiltering leaves the filter to be set.
func newFiltering(cmd *cli.Command, b *batch, j job) filtering {
	f := filtering{job: j, decode: decodeOptions(cmd), encode: encodeOptions(cmd)}
	f.encode.Sibling = b.siblings(j)
	return f
}

func (f *filtering) read(ctx context.Context) (err error) {
	if f.reader, err = openImage(ctx, f.input.Path(), f.decode); err != nil {
		return err
	}
	f.encode.Format = cmp.Or(f.format, f.reader.Info.OutputFormat())
	if f.stack() == nil {
		f.image, err = loadPage(ctx, f.reader, 0)
		return err
	}
	if f.format == raster.PNG || f.format == raster.JPEG {
		return fmt.Errorf("%s: has %d pages, and %v holds only one: write a TIFF",
			f.input.Path(), f.pageCount(), f.format)
	}
	return nil
}

// pageCount returns how many pages are filtered, once the file has been opened.
func (f *filtering) pageCount() int {
	if f.firstOnly {
		return 1
	}
	return f.reader.Stack.Pages
}

func (f *filtering) Close() error {
	if f.reader == nil {
		return nil
	}
	return f.reader.Close()
}

func (f *filtering) compute(ctx context.Context, progress func(float64)) (err error) {
	f.image, err = f.filter(ctx, 0, f.image, progress)
	return err
}

func (f *filtering) write(w io.Writer) error {
	return f.writePages(w, func(out *raster.Writer) error { return out.WritePage(f.image) })
}

func (f *filtering) stack() *raster.Reader {
	if f.pageCount() == 1 {
		return nil
	}
	return f.reader
}

func (f *filtering) stream(ctx context.Context, w io.Writer, progress func(float64)) error {
	return f.writePages(w, func(out *raster.Writer) error {
		return mapPages(ctx, f.input.Path(), f.reader, out, f.filter, progress)
	})
}

func (f *filtering) writePages(w io.Writer, write func(*raster.Writer) error) error {
	out, err := raster.NewWriter(w, f.reader.Stack, f.encode)
	if err != nil {
		return err
	}
	err = write(out)
	f.leftOut = slices.Concat(f.reader.Omitted(), out.Omitted())
	return cmp.Or(err, out.Close())
}

// reportOtherParts tells what became of the parts of the input that are not pages.
func (f *filtering) reportOtherParts(screen *console) {
	if others := f.reader.Stack.Unchanged; others != nil && !f.encode.Strip &&
		(f.encode.Format == raster.FITS || f.encode.Format == raster.GzipFITS) {
		screen.note("%s: copied unchanged: %s", f.input.Path(), strings.Join(others, ", "))
	}
	screen.warnLeftOut(f.input.Path(), f.leftOut)
}
