package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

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
			&cli.BoolFlag{Name: "strip", Usage: "drop descriptive metadata (EXIF, XMP, IPTC)"},
			maxPixelsFlag(),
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
		encode:  raster.EncodeOptions{JPEGQuality: cmd.Int("jpeg-quality"), Strip: cmd.Bool("strip")},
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
	b, err := newBatch(cmd, "denoising", dest, func(j job) work { return &denoising{denoiser: d, job: j} })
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
	model   string
	sigma   *sigma // nil: estimated
	preview bool
	options denoise.Options
	decode  raster.DecodeOptions
	encode  raster.EncodeOptions
}

// A denoising is the work on one file.
type denoising struct {
	denoiser
	job
	file    *raster.File
	pages   []pageReport
	leftOut []string
	doubt   string // about --sigma
}

func (d *denoising) read(ctx context.Context) (err error) {
	if d.file, err = readImage(ctx, d.input.Path(), d.decode); err != nil {
		return err
	}
	if d.preview {
		d.file = &raster.File{Pages: []*raster.Image{d.file.Pages[0]}, Format: raster.PNG}
	}
	if pages := len(d.file.Pages); pages > 1 && (d.format == raster.PNG || d.format == raster.JPEG) {
		return fmt.Errorf("%s: has %d pages, and %v holds only one: write a TIFF", d.input.Path(), pages, d.format)
	}
	return nil
}

// compute replaces each page by its result.
func (d *denoising) compute(ctx context.Context, progress func(float64)) error {
	process, file := denoise.Image, d.file
	if d.preview {
		process = denoise.Preview
	}
	reports := make([]pageReport, len(file.Pages))
	for i, page := range file.Pages {
		opts := d.options
		opts.Progress = func(p prior.Progress) {
			progress((float64(i) + p.Share()) / float64(len(reports)))
		}
		opts.Progress(prior.Progress{})
		var err error
		if opts.Noise, err = d.sigma.noise(ctx, page); err == nil {
			if i == 0 && d.sigma != nil {
				d.doubt = doubtSigma(ctx, page, opts.Noise)
			}
			file.Pages[i], err = process(ctx, page, opts)
		}
		if err != nil && len(reports) > 1 {
			return fmt.Errorf("page %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
		reports[i] = pageReport{
			Width: page.Width, Height: page.Height, Model: d.model, Noise: opts.Noise, Estimated: d.sigma == nil,
			Sigma: opts.Noise.Sigma(), SigmaDN: opts.Noise.Sigma() * page.FullScale() / 255,
			fullScale: page.FullScale(),
		}
	}
	d.pages = reports
	return nil
}

func (d *denoising) write(w io.Writer) error {
	d.encode.Format = d.format
	omitted, err := raster.Encode(w, d.file, d.encode)
	d.leftOut = slices.Concat(d.file.Omitted, omitted)
	return err
}

func (d *denoising) report(screen *console, r report) error {
	screen.note("%s -> %s: %s", r.Input, r.Output, describeNoise(d.pages))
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
