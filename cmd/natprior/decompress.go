package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

func decompressCommand() *cli.Command {
	return &cli.Command{
		Name:      "decompress",
		Usage:     "turn .npi files back into images",
		ArgsUsage: "INPUT...",
		Description: "An INPUT is a file, a folder or - for standard input. Without -o the result goes\n" +
			"beside the input, as photo.png. What PNG cannot hold, such as a stack, becomes\n" +
			"a TIFF, and FITS and .npy files get their format back.",
		Flags: withCommonFlags(append(batchFlags(),
			modelFlag("use the `MODEL` file that compress was given; built-in models are found by themselves"),
			formatFlag("by the name in -o, or one that holds the image"), jpegQualityFlag(),
			stripFlag(), maxPixelsFlag(),
		)...),
		Action: runDecompress,
	}
}

func runDecompress(ctx context.Context, cmd *cli.Command) error {
	format, err := outputFormat(cmd)
	if err != nil {
		return err
	}
	opts := codec.DecodeOptions{MaxPixels: decodeOptions(cmd).MaxPixels}
	b, err := newBatch(cmd, "decompressing", destination{reads: codec.Extension, format: format}, func(j job) work {
		d := &decompressing{job: j, options: opts, encode: encodeOptions(cmd)}
		d.encode.Format, d.encode.Quick = j.format, true
		return d
	})
	if err != nil {
		return err
	}
	if cmd.IsSet("model") {
		if opts.Model, err = loadCodingModel(cmd.String("model")); err != nil {
			return err
		}
	}
	return b.run(ctx)
}

// A decompressing is the work on one file.
type decompressing struct {
	job
	options codec.DecodeOptions
	encode  raster.EncodeOptions
	coded   *codedFile
	image   *raster.Image // the only page
	leftOut []string
}

func (d *decompressing) read(ctx context.Context) error {
	r, name, err := openInput(d.input.Path())
	if err == nil {
		d.coded, err = openCoded(ctx, r, r, name, d.options)
	}
	if err != nil {
		return explainReading(d.input.Path(), err)
	}
	d.encode.Format = cmp.Or(d.encode.Format, d.coded.Info.Format)
	if pages := d.coded.Info.Pages; pages > 1 && (d.format == raster.PNG || d.format == raster.JPEG) {
		return fmt.Errorf("%s: has %d pages, and %v holds only one: write a TIFF", name, pages, d.format)
	}
	return nil
}

func (d *decompressing) Close() error {
	if d.coded == nil {
		return nil
	}
	return d.coded.Close()
}

func (d *decompressing) compute(ctx context.Context, progress func(float64)) (err error) {
	progress(0)
	d.image, err = d.coded.NextPage(ctx)
	return err
}

func (d *decompressing) write(w io.Writer) (err error) {
	// Many viewers ignore the orientation tag of a PNG file.
	if d.encode.Format == raster.PNG {
		d.image = d.image.Upright()
	}
	file := &raster.File{Pages: []*raster.Image{d.image}, Format: d.coded.Info.Format, Stack: d.coded.Stack}
	d.leftOut, err = raster.Encode(w, file, d.encode)
	return err
}

// stack returns a reader that only describes the pages.
func (d *decompressing) stack() *raster.Reader {
	if info := d.coded.Info; info.Pages > 1 {
		return &raster.Reader{Info: raster.Info{Width: info.Width, Height: info.Height}, Stack: d.coded.Stack}
	}
	return nil
}

func (d *decompressing) stream(ctx context.Context, w io.Writer, progress func(float64)) error {
	info := d.coded.Info
	out, err := raster.NewWriter(w, d.coded.Stack, d.encode)
	if err != nil {
		return err
	}
	for done := 0; done < info.Pages && err == nil; {
		progress(float64(done) / float64(info.Pages))
		var pages []*raster.Image
		if pages, err = d.coded.next(ctx, pagesAtOnce(info.Width, info.Height)); err != nil {
			err = inputError{err}
		}
		for i := 0; i < len(pages) && err == nil; i++ {
			err, done = out.WritePage(pages[i]), done+1
		}
	}
	d.leftOut = out.Omitted()
	return cmp.Or(err, out.Close())
}

func (d *decompressing) report(screen *console, r report) error {
	info, pages := d.coded.Info, ""
	if d.image != nil {
		info.Width, info.Height = d.image.Width, d.image.Height
	} else {
		pages = ", " + count(info.Pages, "page")
	}
	screen.note("%s -> %s: %dx%d, %v%s", r.Input, r.Output, info.Width, info.Height, info.Depth, pages)
	screen.warnLeftOut(r.Input, d.leftOut)
	if !screen.json {
		return nil
	}
	return printJSON(screen, struct {
		report
		Width   int      `json:"width"`
		Height  int      `json:"height"`
		Pages   int      `json:"pages"`
		LeftOut []string `json:"left_out,omitempty"`
	}{r, info.Width, info.Height, info.Pages, d.leftOut})
}
