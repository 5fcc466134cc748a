package main

import (
	"bytes"
	"cmp"
	"context"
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
			"beside the input, as photo.png.",
		Flags: withCommonFlags(append(batchFlags(),
			modelFlag("use the `MODEL` file that compress was given; built-in models are found by themselves"),
			formatFlag("by the name in -o, or png"), jpegQualityFlag(), stripFlag(), maxPixelsFlag(),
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
	coded   *bytes.Buffer
	image   *raster.Image
	leftOut []string
}

func (d *decompressing) read(ctx context.Context) (err error) {
	d.coded, err = readInput(ctx, d.input.Path(), readCoded)
	return err
}

func (d *decompressing) compute(ctx context.Context, progress func(float64)) (err error) {
	progress(0)
	d.image, err = codec.Decode(ctx, d.coded, d.options)
	return err
}

func (d *decompressing) write(w io.Writer) (err error) {
	// Many viewers ignore the orientation tag of a PNG file.
	if cmp.Or(d.encode.Format, raster.PNG) == raster.PNG {
		d.image = d.image.Upright()
	}
	d.leftOut, err = raster.Encode(w, &raster.File{Pages: []*raster.Image{d.image}, Format: raster.PNG}, d.encode)
	return err
}

func (d *decompressing) report(screen *console, r report) error {
	screen.note("%s -> %s: %dx%d, %v", r.Input, r.Output, d.image.Width, d.image.Height, d.image.Depth())
	screen.warnLeftOut(r.Input, d.leftOut)
	if !screen.json {
		return nil
	}
	return printJSON(screen, struct {
		report
		Width   int      `json:"width"`
		Height  int      `json:"height"`
		LeftOut []string `json:"left_out,omitempty"`
	}{r, d.image.Width, d.image.Height, d.leftOut})
}
