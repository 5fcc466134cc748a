package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/restore"
	"github.com/urfave/cli/v3"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "remove blur from images, or mend scratches and holes",
		ArgsUsage: "INPUT...",
		Description: "BLUR is auto, gaussian:SIGMA, disk:RADIUS, motion:LENGTH,ANGLE or an image of the\n" +
			"point spread function. Inputs and outputs are as for denoise.",
		Flags: withCommonFlags(append(batchFlags(),
			&cli.StringFlag{Name: "blur", Usage: "remove `BLUR`, in pixels and degrees counterclockwise",
				OnlyOnce: true},
			&cli.StringFlag{Name: "mask", Usage: "mend the pixels that are white in the image `MASK`", OnlyOnce: true},
			modelFlag("use `MODEL`: a .prior file, or best, ica, isa or dct"), sigmaFlag(), seedFlag(),
			formatFlag("by the name in -o, or as the input"), jpegQualityFlag(),
			stripFlag(), axesFlag(), bayerFlag(), maxPixelsFlag(),
		)...),
		Action: runRestore,
	}
}

// A restorer holds the settings that apply to every image of a run.
type restorer struct {
	model   string
	sigma   *sigma // nil: estimated
	blind   bool   // the blur is estimated
	mask    *mask
	options restore.Options
}

func runRestore(ctx context.Context, cmd *cli.Command) (err error) {
	blur, maskName := cmd.String("blur"), cmd.String("mask")
	named := append(cmd.Args().Slice(), blur, maskName)
	switch {
	case blur == "" && maskName == "":
		return usagef("say what to restore: --blur auto, another --blur, or --mask MASK")
	case blur == "" && cmd.IsSet("sigma"):
		return usagef("--sigma is the noise under a blur: give --blur too, or use natprior denoise")
	case len(slices.DeleteFunc(named, func(name string) bool { return name != walk.Stdin })) > 1:
		return usagef("only one image can come from standard input")
	}
	r := restorer{model: cmp.Or(cmd.String("model"), "default"), blind: blur == "auto",
		options: restore.Options{Seed: cmd.Uint64("seed")}}
	if r.sigma, err = sigmaOf(cmd); err != nil {
		return err
	}
	dest := destination{tag: restoredTag, aids: []string{blur, maskName}}
	if dest.format, err = outputFormat(cmd); err != nil {
		return err
	}
	var b *batch
	b, err = newBatch(cmd, "restoring", dest, func(j job) work {
		b.memory.expectLarge() // even a small image takes many planes
		w := &restoring{restorer: r, filtering: newFiltering(cmd, b, j)}
		w.filter = w.page
		return w
	})
	if err != nil {
		return err
	}
	if blur != "" && !r.blind {
		if r.options.Blur, err = readBlur(ctx, cmd); err != nil {
			return err
		}
	}
	if maskName != "" {
		if r.mask, err = readMask(ctx, cmd); err != nil {
			return err
		}
		r.options.Mask = r.mask.hole
	}
	if r.options.Model, err = loadModel(r.model); err != nil {
		return err
	}
	return b.run(ctx)
}

// A restoring is the work on one file.
type restoring struct {
	restorer
	filtering
	pages   []restoredPage
	dropped []string // metadata that could show what was mended
}

// A restoredPage says what was found in one image.
type restoredPage struct {
	Width  int    `json:"width"`
	Height int    `json:"height"`
	Model  string `json:"model"`
	Mended int    `json:"mended,omitzero"` // pixels
	// Sharp and Blur are what --blur auto found.
	Sharp bool             `json:"sharp,omitzero"`
	Blur  *restore.Ellipse `json:"blur,omitzero"`
	// The noise under a blur, in 1/255 of full scale and in the file's counts.
	Sigma     *float64 `json:"sigma,omitzero"`
	SigmaDN   *float64 `json:"sigma_dn,omitzero"`
	Estimated bool     `json:"estimated,omitzero"`

	fullScale float64
}

func (r *restoring) read(ctx context.Context) error {
	if err := r.filtering.read(ctx); err != nil {
		return err
	}
	r.pages = make([]restoredPage, r.pageCount())
	return nil
}

// page returns the result of page i. Calls for different pages may overlap.
func (r *restoring) page(
	ctx context.Context, i int, page *raster.Image, progress func(float64),
) (_ *raster.Image, err error) {
	opts, found := r.options, &r.pages[i]
	*found = restoredPage{Width: page.Width, Height: page.Height, Model: r.model, fullScale: page.FullScale()}
	opts.Progress = func(p prior.Progress) { progress(p.Share()) }
	progress(0)
	if r.mask != nil {
		if err := r.mask.fits(page); err != nil {
			return nil, err
		}
		found.Mended = r.mask.pixels
		if i == 0 && !r.encode.Strip {
			_, r.dropped = page.Meta.Retouched()
		}
	}
	if r.blind {
		// The damage would pass for sharp edges.
		if page, err = restore.Image(ctx, page, opts); err != nil {
			return nil, err
		}
		if found.Blur, err = restore.EstimateBlur(page); found.Blur == nil {
			found.Sharp = true
			return page, err
		}
		if opts.Blur, err = found.Blur.Kernel(); err != nil {
			return nil, err
		}
	}
	// Bands have no one noise to report: restore estimates that of each.
	if opts.Blur != nil && (r.sigma != nil || page.Channels == 1 || page.RGB()) {
		if opts.Noise = r.sigma.noise(page.FullScale()); opts.Noise == nil {
			if opts.Noise, err = denoise.EstimateNoiseWith(ctx, page, opts.Model); err != nil {
				return nil, err
			}
		}
		found.Sigma, found.SigmaDN = new(opts.Noise.Sigma()), new(opts.Noise.Sigma()*page.FullScale()/255)
		found.Estimated = r.sigma == nil
	}
	return restore.Image(ctx, page, opts)
}

func (p restoredPage) String() string {
	var parts []string
	if p.Mended > 0 {
		parts = append(parts, "mended "+count(p.Mended, "pixel"))
	}
	if p.Sharp {
		parts = append(parts, "found no blur to remove")
	} else if b := p.Blur; b != nil {
		parts = append(parts, fmt.Sprintf("Gaussian blur of %.2f by %.2f pixels at %d degrees",
			b.Major, b.Minor, int(b.Angle)))
	}
	if p.Estimated {
		parts = append(parts, "estimated sigma "+describeSigma(*p.Sigma, p.fullScale))
	} else if p.Sigma != nil {
		parts = append(parts, "sigma "+describeSigma(*p.Sigma, p.fullScale))
	}
	return strings.Join(parts, ", ")
}

func (r *restoring) report(screen *console, start report) error {
	text := r.pages[0].String()
	if len(r.pages) > 1 {
		text = count(len(r.pages), "page") + "; in the first: " + text
	}
	screen.note("%s -> %s: %s", start.Input, start.Output, text)
	r.leftOut = append(r.leftOut, r.dropped...)
	r.reportOtherParts(screen)
	if !screen.json {
		return nil
	}
	full := struct {
		report
		restoredPage                // the first
		Pages        []restoredPage `json:"pages,omitempty"`
		LeftOut      []string       `json:"left_out,omitempty"`
	}{report: start, restoredPage: r.pages[0], LeftOut: r.leftOut}
	if len(r.pages) > 1 {
		full.Pages = r.pages
	}
	return printJSON(screen, full)
}
