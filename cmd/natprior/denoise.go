package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// maxStrength bounds --strength and --chroma, well beyond any useful value.
const maxStrength = 10

func denoiseCommand() *cli.Command {
	return &cli.Command{
		Name:      "denoise",
		Usage:     "remove noise from images",
		ArgsUsage: "INPUT...",
		Description: "An INPUT is a file, a folder or - for standard input. Without -o the result goes\n" +
			"beside the input, as photo.denoised.jpg. The noise is estimated from each image.",
		Flags: withCommonFlags(append(batchFlags(),
			modelFlag("use `MODEL`: a .prior file, or ica, isa or dct"),
			&cli.BoolFlag{Name: "best", Usage: "use the larger, slower built-in model"},
			&cli.StringFlag{Name: "sigma", Usage: "assume white noise of deviation `S`, in 1/255 of full scale, " +
				"or in the file's counts as in 20dn", DefaultText: "estimated"},
			&cli.FloatFlag{Name: "strength", Value: 1, Usage: "scale the effect by `X`",
				Validator: between[float64](0, maxStrength)},
			&cli.FloatFlag{Name: "chroma", Value: 1, Usage: "scale the effect on colour by `X`",
				Validator: between[float64](0, maxStrength)},
			&cli.BoolFlag{Name: "preview", Usage: "write only a sheet of 100% crops at several strengths"},
			formatFlag("by the name in -o, or as the input"), jpegQualityFlag(),
			stripFlag(), axesFlag(), bayerFlag(), maxPixelsFlag(),
		)...),
		Action: runDenoise,
	}
}

func runDenoise(ctx context.Context, cmd *cli.Command) error {
	if cmd.Bool("best") && cmd.IsSet("model") {
		return usagef("give --best or --model, not both")
	}
	d := denoiser{
		model:   cmp.Or(cmd.String("model"), "default"),
		preview: cmd.Bool("preview"),
		options: denoise.Options{Strength: new(cmd.Float("strength")), Chroma: new(cmd.Float("chroma"))},
		decode:  decodeOptions(cmd),
		encode:  encodeOptions(cmd),
		json:    cmd.Bool("json"),
	}
	if cmd.Bool("best") {
		d.model = "best"
	}
	var err error
	if cmd.IsSet("sigma") {
		if d.sigma, err = parseSigma(cmd.String("sigma")); err != nil {
			return usagef("--sigma %s: %w", cmd.String("sigma"), err)
		}
	}
	dest := destination{tag: resultTag}
	if d.preview {
		dest.tag = previewTag
	}
	if dest.format, err = outputFormat(cmd); err != nil {
		return err
	}
	var b *batch
	b, err = newBatch(cmd, "denoising", dest, func(j job) work {
		w := &denoising{denoiser: d, job: j}
		w.encode.Sibling = b.siblings(j)
		return w
	})
	if err != nil {
		return err
	}
	if d.options.Model, err = loadModel(d.model); err != nil {
		return err
	}
	return b.run(ctx)
}

// A pageReport says what was found in one image.
type pageReport struct {
	Width     int            `json:"width"`
	Height    int            `json:"height"`
	Model     string         `json:"model"`
	Sigma     float64        `json:"sigma"`    // in 1/255 of full scale
	SigmaDN   float64        `json:"sigma_dn"` // in the file's counts
	Estimated bool           `json:"estimated"`
	Noise     *denoise.Noise `json:"noise"`

	fullScale float64
}

// describeNoise gives the noise level of a file, or its range over the pages.
func describeNoise(pages []pageReport) string {
	bySigma := func(a, b pageReport) int { return cmp.Compare(a.Sigma, b.Sigma) }
	level := func(p pageReport) string { return describeSigma(p.Sigma, p.fullScale) }
	low, high := level(slices.MinFunc(pages, bySigma)), level(slices.MaxFunc(pages, bySigma))
	text := "sigma " + low
	if high != low {
		text += " to " + high
	}
	if pages[0].Estimated {
		text = "estimated " + text
	}
	if len(pages) > 1 {
		text = count(len(pages), "page") + ", " + text
	}
	return text
}

// A denoiser holds the settings that apply to every image of a run.
type denoiser struct {
	model         string
	sigma         *sigma // nil: estimated
	preview, json bool
	options       denoise.Options
	decode        raster.DecodeOptions
	encode        raster.EncodeOptions
}

// A denoising is the work on one file.
type denoising struct {
	denoiser
	job
	reader  *raster.Reader
	image   *raster.Image // the only page, and then its result
	pages   []pageReport
	leftOut []string
	doubt   string // about --sigma
}

func (d *denoising) read(ctx context.Context) (err error) {
	if d.reader, err = openImage(ctx, d.input.Path(), d.decode); err != nil {
		return err
	}
	d.encode.Format = cmp.Or(d.format, d.reader.Info.OutputFormat())
	if d.preview {
		d.encode.Format = cmp.Or(d.format, raster.PNG)
	}
	if d.stack() == nil {
		d.pages = make([]pageReport, 1)
		d.image, err = loadPage(ctx, d.reader, 0)
		return err
	}
	d.pages = make([]pageReport, d.reader.Stack.Pages)
	if d.format == raster.PNG || d.format == raster.JPEG {
		return fmt.Errorf("%s: has %d pages, and %v holds only one: write a TIFF",
			d.input.Path(), len(d.pages), d.format)
	}
	return nil
}

func (d *denoising) Close() error {
	if d.reader == nil {
		return nil
	}
	return d.reader.Close()
}

// page returns the result of page i. Calls for different pages may overlap.
func (d *denoising) page(
	ctx context.Context, i int, page *raster.Image, progress func(float64),
) (*raster.Image, error) {
	opts := d.options
	opts.Progress = func(p prior.Progress) { progress(p.Share()) }
	progress(0)
	var err error
	if opts.Noise, err = d.sigma.noise(ctx, page); err != nil {
		return nil, err
	}
	if i == 0 && d.sigma != nil {
		d.doubt = doubtSigma(ctx, page, opts.Noise)
	}
	d.pages[i] = pageReport{
		Width: page.Width, Height: page.Height, Model: d.model, Estimated: d.sigma == nil,
		Sigma: opts.Noise.Sigma(), SigmaDN: opts.Noise.Sigma() * page.FullScale() / 255, fullScale: page.FullScale(),
	}
	if d.json {
		d.pages[i].Noise = opts.Noise
	}
	if d.preview {
		return denoise.Preview(ctx, page, opts)
	}
	return denoise.Image(ctx, page, opts)
}

func (d *denoising) compute(ctx context.Context, progress func(float64)) (err error) {
	d.image, err = d.page(ctx, 0, d.image, progress)
	return err
}

func (d *denoising) write(w io.Writer) error {
	if d.preview {
		_, err := raster.Encode(w, &raster.File{Pages: []*raster.Image{d.image}, Format: raster.PNG}, d.encode)
		return err
	}
	return d.writePages(w, func(out *raster.Writer) error { return out.WritePage(d.image) })
}

func (d *denoising) stack() *raster.Reader {
	if d.reader.Stack.Pages == 1 || d.preview {
		return nil
	}
	return d.reader
}

func (d *denoising) stream(ctx context.Context, w io.Writer, progress func(float64)) error {
	return d.writePages(w, func(out *raster.Writer) error {
		return mapPages(ctx, d.input.Path(), d.reader, out, d.page, progress)
	})
}

func (d *denoising) writePages(w io.Writer, write func(*raster.Writer) error) error {
	out, err := raster.NewWriter(w, d.reader.Stack, d.encode)
	if err != nil {
		return err
	}
	err = write(out)
	d.leftOut = slices.Concat(d.reader.Omitted(), out.Omitted())
	return cmp.Or(err, out.Close())
}

func (d *denoising) report(screen *console, r report) error {
	screen.note("%s -> %s: %s", r.Input, r.Output, describeNoise(d.pages))
	if others := d.reader.Stack.Unchanged; others != nil && !d.encode.Strip &&
		(d.encode.Format == raster.FITS || d.encode.Format == raster.GzipFITS) {
		screen.note("%s: copied unchanged: %s", r.Input, strings.Join(others, ", "))
	}
	if d.doubt != "" {
		screen.warn("%s: %s", r.Input, d.doubt)
	}
	screen.warnLeftOut(r.Input, d.leftOut)
	if !screen.json {
		return nil
	}
	full := struct {
		report
		pageReport              // of the first page
		Pages      []pageReport `json:"pages,omitempty"`
		LeftOut    []string     `json:"left_out,omitempty"`
	}{report: r, pageReport: d.pages[0], LeftOut: d.leftOut}
	if len(d.pages) > 1 {
		full.Pages = d.pages
	}
	return printJSON(screen, full)
}
