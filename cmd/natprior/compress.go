package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

func compressCommand() *cli.Command {
	return &cli.Command{
		Name:      "compress",
		Usage:     "write images as small .npi files",
		ArgsUsage: "INPUT...",
		Description: "An INPUT is a file, a folder or - for standard input. Without -o the result goes\n" +
			"beside the input, as photo.npi. Colours lose detail; alpha is kept exactly.",
		Flags: withCommonFlags(append(batchFlags(),
			modelFlag("use `MODEL`: a .prior file, which decompress will need too, or dct-matched, dct, ica or isa"),
			&cli.FloatFlag{Name: "quality", Usage: "code at quality `Q`, from 1, very small, to 100, visually lossless",
				DefaultText: fmt.Sprint(codec.DefaultQuality), Validator: between[float64](1, 100)},
			&cli.FloatFlag{Name: "psnr", Usage: "reach a PSNR of `DB` decibels", HideDefault: true,
				Validator: between[float64](1, 200)},
			&cli.FloatFlag{Name: "bpp", Usage: "take at most `B` bits per pixel", HideDefault: true,
				Validator: between(1e-6, 1e6)},
			stripFlag(), axesFlag(), maxPixelsFlag(),
		)...),
		Action: runCompress,
	}
}

func runCompress(ctx context.Context, cmd *cli.Command) error {
	opts := codec.Options{Quality: cmd.Float("quality"), PSNR: cmd.Float("psnr"), BitsPerPixel: cmd.Float("bpp")}
	if opts.Check() != nil {
		return usagef("give only one of --quality, --psnr and --bpp")
	}
	b, err := newBatch(cmd, "compressing", destination{writes: codec.Extension}, func(j job) work {
		return &compressing{job: j, options: opts, decode: decodeOptions(cmd), strip: cmd.Bool("strip")}
	})
	if err != nil {
		return err
	}
	name := codec.DefaultModel
	if cmd.IsSet("model") {
		name = cmd.String("model")
	}
	if opts.Model, err = loadCodingModel(name); err != nil {
		return err
	}
	return b.run(ctx)
}

// loadCodingModel is loadModel for compress and decompress.
func loadCodingModel(name string) (*codec.Model, error) {
	model, err := loadModel(name)
	if err != nil {
		return nil, err
	}
	ready, err := codec.NewModel(model)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return ready, nil
}

// A compressing is the work on one file.
type compressing struct {
	job
	options codec.Options
	decode  raster.DecodeOptions
	strip   bool
	file    *raster.File
	coded   bytes.Buffer
	result  codec.Result
}

func (c *compressing) read(ctx context.Context) error {
	file, pages, err := readFirstPage(ctx, c.input.Path(), c.decode)
	if err != nil {
		return err
	} else if pages > 1 {
		return fmt.Errorf("%s: has %d pages, and an .npi file holds only one: split it first", c.input.Path(), pages)
	}
	image, err := file.Pages[0].Picture()
	if err != nil {
		return fmt.Errorf("%s: %w, and an .npi file cannot hold them", c.input.Path(), err)
	} else if depth := image.Depth(); depth > raster.Float32 {
		return fmt.Errorf("%s: %v samples cannot be compressed: convert the image to 16 bits first",
			c.input.Path(), depth)
	}
	if image != file.Pages[0] {
		file.Omitted = append(file.Omitted, "extra channels")
	}
	if c.strip {
		image = image.Stripped()
	}
	image, omitted := image.Portable()
	c.file, file.Pages[0], file.Omitted = file, image, append(file.Omitted, omitted...)
	return nil
}

func (c *compressing) compute(ctx context.Context, progress func(float64)) (err error) {
	c.options.Progress = func(p prior.Progress) { progress(p.Share()) }
	progress(0)
	c.result, err = codec.Encode(ctx, &c.coded, c.file.Pages[0], c.options)
	return err
}

func (c *compressing) write(w io.Writer) error {
	_, err := c.coded.WriteTo(w)
	return err
}

func (c *compressing) report(screen *console, r report) error {
	quality, psnr := "exact", (*float64)(nil)
	if !math.IsInf(c.result.PSNR, 1) {
		quality, psnr = fmt.Sprintf("PSNR %.2f dB", c.result.PSNR), &c.result.PSNR
	}
	screen.note("%s -> %s: %d bytes, %.3f bits per pixel, %s",
		r.Input, r.Output, c.result.Bytes, c.result.BitsPerPixel, quality)
	screen.warnLeftOut(r.Input, c.file.Omitted)
	if !screen.json {
		return nil
	}
	return printJSON(screen, struct {
		report
		Width        int      `json:"width"`
		Height       int      `json:"height"`
		Bytes        int      `json:"bytes"`
		BitsPerPixel float64  `json:"bits_per_pixel"`
		PSNR         *float64 `json:"psnr"` // null if exact
		ModelHash    string   `json:"model_hash"`
		LeftOut      []string `json:"left_out,omitempty"`
	}{r, c.file.Pages[0].Width, c.file.Pages[0].Height, c.result.Bytes, c.result.BitsPerPixel, psnr,
		c.options.Model.Hash().String(), c.file.Omitted})
}
