package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
			"beside the input, as photo.npi. Unless it is lossless, the channels lose detail;\n" +
			"alpha, metadata, outliers and pixels without data are kept exactly.",
		Flags: withCommonFlags(append(batchFlags(),
			modelFlag("use `MODEL`: a .prior file, which decompress will need too, or dct-matched, dct, ica or isa"),
			&cli.FloatFlag{Name: "quality", Usage: "code at quality `Q`, from 1, very small, to 100, visually lossless",
				DefaultText: fmt.Sprint(codec.DefaultQuality), Validator: between[float64](1, 100)},
			&cli.FloatFlag{Name: "psnr", Usage: "reach a PSNR of `DB` decibels", HideDefault: true,
				Validator: between[float64](1, 200)},
			&cli.FloatFlag{Name: "ssimulacra2",
				Usage:       "reach a score of `S`: 50 is medium, 70 high, 90 visually lossless",
				HideDefault: true, Validator: between(1, 99.9)},
			&cli.FloatFlag{Name: "bpp", Usage: "take at most `B` bits per pixel", HideDefault: true,
				Validator: between(1e-6, 1e6)},
			&cli.BoolFlag{Name: "lossless", Usage: "keep every sample"},
			&cli.StringFlag{Name: "tune", Usage: "aim at `GOAL`: looks, or psnr for measurements",
				DefaultText: "looks, or psnr with --psnr",
				Validator:   func(word string) error { return codec.Options{Tune: codec.Tuning(word)}.Check() }},
			effortFlag(), stripFlag(), axesFlag(), maxPixelsFlag(),
		)...),
		Action: runCompress,
	}
}

func effortFlag() cli.Flag {
	return &cli.IntFlag{Name: "effort", Usage: "trade time for size at effort `N`, from 1, quick, to 9, small",
		DefaultText: fmt.Sprint(codec.DefaultEffort), Validator: between(codec.LeastEffort, codec.MostEffort)}
}

func runCompress(ctx context.Context, cmd *cli.Command) error {
	opts := codec.Options{
		Quality: cmd.Float("quality"), PSNR: cmd.Float("psnr"), SSIMULACRA2: cmd.Float("ssimulacra2"),
		BitsPerPixel: cmd.Float("bpp"), Lossless: cmd.Bool("lossless"),
		Tune: codec.Tuning(cmd.String("tune")), Effort: cmd.Int("effort"),
	}
	if opts.Check() != nil {
		return usagef("give only one of --quality, --psnr, --ssimulacra2, --bpp and --lossless")
	}
	b, err := newBatch(cmd, "compressing", destination{writes: codec.Extension}, func(j job) work {
		return &compressing{job: j, options: opts, decode: decodeOptions(cmd), strip: cmd.Bool("strip")}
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

// A compressing is the work on one file.
type compressing struct {
	job
	options codec.Options
	decode  raster.DecodeOptions
	strip   bool
	reader  *raster.Reader
	image   *raster.Image // the only page
	coded   bytes.Buffer  // and its result

	model codec.Hash
	// total has the bytes of all pages, and the lowest of their qualities.
	total         codec.Result
	pixels        float64
	width, height int
}

func (c *compressing) read(ctx context.Context) (err error) {
	if c.reader, err = openImage(ctx, c.input.Path(), c.decode); err == nil && c.stack() == nil {
		c.image, err = loadPage(ctx, c.reader, 0)
	}
	return err
}

func (c *compressing) Close() error {
	if c.reader == nil {
		return nil
	}
	return c.reader.Close()
}

func (c *compressing) stack() *raster.Reader {
	if c.reader.Stack.Pages == 1 {
		return nil
	}
	return c.reader
}

func (c *compressing) compute(ctx context.Context, progress func(float64)) error {
	return c.writePages(ctx, &c.coded, progress, func(int) (*raster.Image, error) { return c.image, nil })
}

func (c *compressing) write(w io.Writer) error {
	_, err := c.coded.WriteTo(w)
	return err
}

func (c *compressing) stream(ctx context.Context, w io.Writer, progress func(float64)) error {
	out := &watchedWriter{Writer: w}
	err := c.writePages(ctx, out, progress, func(i int) (*raster.Image, error) {
		page, err := loadPage(ctx, c.reader, i)
		if err != nil {
			return nil, inputError{err}
		}
		return page, nil
	})
	if err == nil || out.failed || errors.As(err, new(inputError)) {
		return err
	}
	return inputError{fmt.Errorf("%s: %w", c.input.Path(), err)}
}

// A watchedWriter tells an output's errors from others.
type watchedWriter struct {
	io.Writer
	failed bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.failed = w.failed || err != nil
	return n, err
}

func (c *compressing) writePages(
	ctx context.Context, w io.Writer, progress func(float64), load func(page int) (*raster.Image, error),
) error {
	opts, stack, done := c.options, c.reader.Stack, 0
	opts.Source = c.reader.Info.Format
	opts.Progress = func(p prior.Progress) { progress((float64(done) + p.Share()) / float64(stack.Pages)) }
	progress(0)
	if c.strip {
		stack = stack.Stripped()
	}
	out, err := codec.NewWriter(w, stack, opts)
	if err != nil {
		return err
	}
	c.model, c.total = out.Model(), codec.Result{PSNR: math.Inf(1), SSIMULACRA2: math.Inf(1)}
	for done < stack.Pages {
		pages := make([]*raster.Image, min(pagesAtOnce(c.reader.Info.Width, c.reader.Info.Height), stack.Pages-done))
		for i := range pages {
			if pages[i], err = load(done + i); err != nil {
				return err
			}
			if c.strip {
				pages[i] = pages[i].Stripped()
			}
			c.width, c.height = cmp.Or(c.width, pages[i].Width), cmp.Or(c.height, pages[i].Height)
			c.pixels += float64(pages[i].Width * pages[i].Height)
		}
		results, err := out.WritePages(ctx, pages)
		if err != nil {
			return err
		}
		for _, r := range results {
			c.total.Bytes += r.Bytes
			if r.PSNR < c.total.PSNR {
				c.total.PSNR, c.total.Headroom = r.PSNR, r.Headroom
			}
			c.total.SSIMULACRA2 = min(c.total.SSIMULACRA2, r.SSIMULACRA2)
		}
		done += len(pages)
	}
	c.total.BitsPerPixel = 8 * float64(c.total.Bytes) / c.pixels
	return nil
}

func (c *compressing) report(screen *console, r report) error {
	quality, psnr, pages := "exact", (*float64)(nil), c.reader.Stack.Pages
	if !math.IsInf(c.total.PSNR, 1) {
		quality, psnr = fmt.Sprintf("PSNR %.2f dB", c.total.PSNR), &c.total.PSNR
	}
	if c.total.Headroom > 0 && psnr != nil {
		quality += fmt.Sprintf(" (%.2f dB over the range in use)", c.total.PSNR-c.total.Headroom)
	}
	if c.options.SSIMULACRA2 > 0 {
		quality += fmt.Sprintf(", SSIMULACRA2 %.2f", c.total.SSIMULACRA2)
	}
	if pages > 1 && psnr != nil {
		quality += fmt.Sprintf(" on the worst of %d pages", pages)
	}
	screen.note("%s -> %s: %d bytes, %.3f bits per pixel, %s",
		r.Input, r.Output, c.total.Bytes, c.total.BitsPerPixel, quality)
	if c.total.Headroom > 0 && c.options.PSNR > 0 {
		screen.warn("%s: the target refers to full scale, of which the image uses only 1/%.0f: "+
			"--quality refers to the range in use", r.Input, math.Pow(10, c.total.Headroom/20))
	}
	if info := c.input.Info; !c.options.Lossless && info != nil && info.Mode().IsRegular() &&
		int64(c.total.Bytes) > info.Size() {
		screen.warn("%s: the result is larger than the input's %d bytes: keep the input, or lower the quality",
			r.Input, info.Size())
	}
	screen.warnLeftOut(r.Input, c.reader.Omitted())
	if !screen.json {
		return nil
	}
	return printJSON(screen, struct {
		report
		Width        int      `json:"width"`
		Height       int      `json:"height"`
		Pages        int      `json:"pages"`
		Bytes        int      `json:"bytes"`
		BitsPerPixel float64  `json:"bits_per_pixel"`
		SSIMULACRA2  float64  `json:"ssimulacra2,omitzero"` // if it was the target
		PSNR         *float64 `json:"psnr"`                 // null if exact
		ModelHash    string   `json:"model_hash"`
		LeftOut      []string `json:"left_out,omitempty"`
	}{r, c.width, c.height, pages, c.total.Bytes, c.total.BitsPerPixel, c.total.SSIMULACRA2, psnr, c.model.String(),
		c.reader.Omitted()})
}
