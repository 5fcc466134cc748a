package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/video"
	"github.com/urfave/cli/v3"
)

// maxStrength bounds --strength and --chroma, well beyond any useful value.
const maxStrength = 10

func denoiseCommand() *cli.Command {
	return &cli.Command{
		Name:      "denoise",
		Usage:     "remove noise from images and video",
		ArgsUsage: "INPUT...",
		Description: "An INPUT is a file, a folder or - for standard input. Without -o the result goes\n" +
			"beside the input, as photo.denoised.jpg. The noise is estimated from each image.",
		Flags: withCommonFlags(slices.Concat(batchFlags(), denoiserFlags(), []cli.Flag{
			&cli.IntFlag{Name: "frames", Usage: "use `N` neighbours on each side in a stack, a video or numbered files",
				DefaultText: fmt.Sprint(denoise.DefaultNeighbours, " in video, otherwise none"),
				Validator:   between(0, denoise.MaxNeighbours)},
			&cli.BoolFlag{Name: "hot-pixels", Usage: "also replace isolated hot and dead pixels, and count them"},
			&cli.BoolFlag{Name: "preview", Usage: "write only a sheet of 100% crops at several strengths"},
			formatFlag("by the name in -o, or as the input"), jpegQualityFlag(),
			stripFlag(), axesFlag(), bayerFlag(), maxPixelsFlag(),
		})...),
		Action: runDenoise,
	}
}

// denoiserFlags are those that newDenoiser reads.
func denoiserFlags() []cli.Flag {
	return []cli.Flag{
		modelFlag("use `MODEL`: a .prior file, or ica, isa or dct"),
		&cli.BoolFlag{Name: "best", Usage: "use the larger, slower built-in model"},
		sigmaFlag(),
		&cli.FloatFlag{Name: "strength", Value: 1, Usage: "scale the effect by `X`",
			Validator: between[float64](0, maxStrength)},
		&cli.FloatFlag{Name: "chroma", Value: 1, Usage: "scale the effect on colour by `X`",
			Validator: between[float64](0, maxStrength)},
	}
}

// newDenoiser leaves the model to be loaded.
func newDenoiser(cmd *cli.Command) (d denoiser, err error) {
	if cmd.Bool("best") && cmd.IsSet("model") {
		return d, usagef("give --best or --model, not both")
	}
	d = denoiser{
		model:   cmp.Or(cmd.String("model"), "default"),
		options: denoise.Options{Strength: new(cmd.Float("strength")), Chroma: new(cmd.Float("chroma"))},
		json:    cmd.Bool("json"),
	}
	if cmd.Bool("best") {
		d.model = "best"
	}
	d.sigma, err = sigmaOf(cmd)
	return d, err
}

func runDenoise(ctx context.Context, cmd *cli.Command) error {
	d, err := newDenoiser(cmd)
	if err != nil {
		return err
	}
	d.preview, d.hotPixels = cmd.Bool("preview"), cmd.Bool("hot-pixels")
	if cmd.IsSet("frames") {
		d.neighbours = new(cmd.Int("frames"))
	}
	dest := destination{tag: resultTag, video: true}
	if d.preview {
		dest.tag = previewTag
	}
	if d.preview && d.merges() {
		return usagef("--preview shows one image alone: leave out --frames")
	}
	if dest.format, err = outputFormat(cmd); err != nil {
		return err
	}
	var b *batch
	piped := false
	b, err = newBatch(cmd, "denoising", dest, func(j job) work {
		if piped || isVideo(j.input) || video.Writable(filepath.Ext(j.output)) {
			return &videoDenoising{denoiser: d, job: j, settings: video.Options{
				MaxPixels: decodeOptions(cmd).MaxPixels, Convert: true, Strip: cmd.Bool("strip"),
			}}
		}
		w := &denoising{denoiser: d, filtering: newFiltering(cmd, b, j), memory: &b.memory}
		w.filter = w.page
		return w
	})
	if err != nil {
		return err
	}
	if d.options.Model, err = loadModel(d.model); err != nil {
		return err
	}
	piped = pipedY4M(ctx, cmd.Args().Slice())
	if d.merges() {
		d.files = newNumberedFiles(ctx, b.jobs, *d.neighbours, decodeOptions(cmd))
	}
	return b.run(ctx)
}

// A pageReport says what was found in one image.
type pageReport struct {
	Width     int             `json:"width"`
	Height    int             `json:"height"`
	Model     string          `json:"model"`
	Sigma     float64         `json:"sigma"`    // in 1/255 of full scale
	SigmaDN   float64         `json:"sigma_dn"` // in the file's counts
	Estimated bool            `json:"estimated"`
	Noise     json.RawMessage `json:"noise"`
	HotPixels *int            `json:"hot_pixels,omitempty"` // that were replaced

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
	if pages[0].HotPixels != nil {
		replaced := 0
		for _, p := range pages {
			replaced += *p.HotPixels
		}
		text += "; replaced " + count(replaced, "hot pixel")
	}
	return text
}

// A denoiser holds the settings that apply to every image of a run.
type denoiser struct {
	model                    string
	sigma                    *sigma // nil: estimated
	preview, json, hotPixels bool
	options                  denoise.Options
	neighbours               *int // nil: as suits the input
	files                    *numberedFiles
}

// merges reports whether frames were asked to help each other.
func (d *denoiser) merges() bool { return d.neighbours != nil && *d.neighbours > 0 }

// optionsFor returns the options for images whose samples have that full scale.
func (d *denoiser) optionsFor(fullScale float64) denoise.Options {
	opts := d.options
	opts.Noise = d.sigma.noise(fullScale)
	if d.hotPixels {
		opts.HotPixels = new(0)
	}
	return opts
}

// A denoising is the work on one file.
type denoising struct {
	denoiser
	filtering
	memory *collector
	pages  []pageReport
	doubt  string // about --sigma
	hint   string // about --frames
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
	progress(0)
	if d.merges() {
		if at, ok := d.files.places[d.input.Path()]; ok {
			return d.frameOfFiles(ctx, at, page)
		}
		d.hint = "was denoised alone: --frames needs a stack, or files whose names differ in a number"
	}
	opts := d.optionsFor(page.FullScale())
	opts.Progress = func(p prior.Progress) { progress(p.Share()) }
	var err error
	if opts.Noise == nil {
		opts.Noise, err = denoise.EstimateNoiseWith(ctx, page, opts.Model)
	} else if i == 0 {
		d.doubt = doubtSigma(ctx, page, opts.Noise)
	}
	if err != nil {
		return nil, err
	}
	if d.image != nil {
		d.memory.collect() // the result can take the place of the estimator's maps
	}
	run := denoise.Image
	if d.preview {
		run, opts.HotPixels = denoise.Preview, nil
	}
	result, err := run(ctx, page, opts)
	if err != nil {
		return nil, err
	}
	return result, d.record(i, page, opts.Noise, opts)
}

// record notes what was found in page i, and starts the count of hot pixels again.
func (d *denoising) record(i int, page *raster.Image, noise *denoise.Noise, opts denoise.Options) (err error) {
	d.pages[i] = d.reportOf(page, noise)
	if opts.HotPixels != nil {
		d.pages[i].HotPixels, *opts.HotPixels = new(*opts.HotPixels), 0
	}
	if d.json {
		// The estimate itself is as large as the page.
		d.pages[i].Noise, err = json.Marshal(noise)
	}
	return err
}

func (d *denoiser) reportOf(page *raster.Image, noise *denoise.Noise) pageReport {
	return pageReport{
		Width: page.Width, Height: page.Height, Model: d.model, Estimated: d.sigma == nil,
		Sigma: noise.Sigma(), SigmaDN: noise.Sigma() * page.FullScale() / 255, fullScale: page.FullScale(),
	}
}

func (d *denoising) stream(ctx context.Context, w io.Writer, progress func(float64)) error {
	if d.merges() {
		return d.writePages(w, func(out *raster.Writer) error { return d.streamFrames(ctx, out, progress) })
	}
	if d.neighbours == nil && hasLikePages(d.reader) {
		d.hint = fmt.Sprintf("its pages are alike: --frames %d would let them help each other",
			denoise.DefaultNeighbours)
	}
	return d.filtering.stream(ctx, w, progress)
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
	if d.hint != "" {
		screen.note("%s: %s", r.Input, d.hint)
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
