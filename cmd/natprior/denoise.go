package main

import (
	"cmp"
	"context"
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
			sigmaFlag(),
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
		json:    cmd.Bool("json"),
	}
	if cmd.Bool("best") {
		d.model = "best"
	}
	var err error
	if d.sigma, err = sigmaOf(cmd); err != nil {
		return err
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
		w := &denoising{denoiser: d, filtering: newFiltering(cmd, b, j)}
		w.filter = w.page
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
}

// A denoising is the work on one file.
type denoising struct {
	denoiser
	filtering
	pages []pageReport
	doubt string // about --sigma
}

func (d *denoising) read(ctx context.Context) error {
	if d.preview {
		d.firstOnly, d.format = true, cmp.Or(d.format, raster.PNG)
	}
	if err := d.filtering.read(ctx); err != nil {
		return err
	}
	d.pages = make([]pageReport, d.pageCount())
	return nil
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

func (d *denoising) write(w io.Writer) error {
	if d.preview {
		_, err := raster.Encode(w, &raster.File{Pages: []*raster.Image{d.image}, Format: raster.PNG}, d.encode)
		return err
	}
	return d.filtering.write(w)
}

func (d *denoising) report(screen *console, r report) error {
	screen.note("%s -> %s: %s", r.Input, r.Output, describeNoise(d.pages))
	if d.doubt != "" {
		screen.warn("%s: %s", r.Input, d.doubt)
	}
	d.reportOtherParts(screen)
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
