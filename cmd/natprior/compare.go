package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "print the PSNR, SSIM and SSIMULACRA2 of an image or an .npi file",
		ArgsUsage: "REFERENCE IMAGE",
		Flags: withCommonFlags(
			&cli.FloatFlag{
				Name: "peak", Usage: "take `V`, in the reference's counts, as the peak value",
				DefaultText: "full scale, or the range of measurements",
				Validator:   between(1e-30, 1e30),
			},
			modelFlag("decode an .npi file with `MODEL`, unless that is built in"), axesFlag(), maxPixelsFlag(),
		),
		Action: runCompare,
	}
}

// A comparison is what --json prints for one page.
type comparison struct {
	Reference string   `json:"reference"`
	Image     string   `json:"image"`
	Page      int      `json:"page,omitzero"` // from 1, if there are several
	PSNR      *float64 `json:"psnr"`          // null for equal images: JSON has no infinity
	SSIM      float64  `json:"ssim"`
	// SSIMULACRA2 is null for bands, and for images under 8 pixels a side.
	SSIMULACRA2 *float64 `json:"ssimulacra2"`
	// Peak is given if it is the range of measurements, which the user cannot know.
	Peak float64 `json:"peak,omitzero"`
	// Missing counts the pixels without data in each image, which are not compared.
	Missing [2]int `json:"missing,omitzero"`
}

func runCompare(ctx context.Context, cmd *cli.Command) error {
	paths := cmd.Args().Slice()
	if len(paths) != 2 || paths[0] == walk.Stdin && paths[1] == walk.Stdin {
		return usagef("name two images: the reference, then the one to measure")
	}
	var model *codec.Model
	var err error
	if cmd.IsSet("model") {
		if model, err = loadCodingModel(cmd.String("model")); err != nil {
			return err
		}
	}
	var files [2]pageSource
	for i, path := range paths {
		if files[i], err = openImageOrCoded(ctx, path, decodeOptions(cmd), model); err != nil {
			return err
		}
		defer files[i].close()
	}
	pages, screen := files[0].pages(), newConsole(cmd)
	if pages != files[1].pages() {
		return fmt.Errorf("%s has %s, but %s has %d", paths[0], count(pages, "page"), paths[1], files[1].pages())
	}
	for i := range pages {
		var images [2]*raster.Image
		var failures [2]error
		parallel.For(len(files), func(_, k int) { images[k], failures[k] = files[k].page(ctx, i) })
		if err := cmp.Or(failures[:]...); err != nil {
			return err
		}
		c, err := interruptible(ctx, func() (comparison, error) {
			return compare(images[0], images[1], cmd.Float("peak"))
		})
		if err != nil {
			return fmt.Errorf("%s and %s: %w", paths[0], paths[1], err)
		}
		c.Reference, c.Image = paths[0], paths[1]
		if pages > 1 {
			c.Page = i + 1
		}
		if screen.json {
			err = printJSON(screen, c)
		} else {
			err = screen.print(c.String())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func compare(reference, image *raster.Image, peak float64) (c comparison, err error) {
	psnr, err := raster.PSNR(reference, image, peak)
	if err != nil {
		return c, err
	}
	if !math.IsInf(psnr, 1) {
		c.PSNR = &psnr
	}
	if levels := reference.Levels(); peak == 0 && levels != (raster.Range{High: reference.FullScale()}) {
		c.Peak = levels.Span()
	}
	c.Missing = [2]int{reference.Missing().Count(), image.Missing().Count()}
	if c.SSIM, err = raster.SSIM(reference, image, peak); err != nil {
		return c, err
	}
	score, err := raster.SSIMULACRA2(reference, image, peak)
	if errors.Is(err, raster.ErrNoScore) {
		return c, nil
	}
	c.SSIMULACRA2 = &score
	return c, err
}

func (c comparison) String() string {
	page, psnr := "", "inf"
	if c.Page > 0 {
		page = fmt.Sprintf("page %d  ", c.Page)
	}
	if c.PSNR != nil {
		psnr = fmt.Sprintf("%.2f", *c.PSNR)
	}
	text := fmt.Sprintf("%sPSNR %s dB  SSIM %.4f", page, psnr, c.SSIM)
	if c.SSIMULACRA2 != nil {
		text += fmt.Sprintf("  SSIMULACRA2 %.2f", *c.SSIMULACRA2)
	}
	if c.Peak != 0 {
		text += fmt.Sprintf("  peak %.6g", c.Peak)
	}
	if c.Missing != [2]int{} {
		text += fmt.Sprintf("  (%d and %d pixels have no data)", c.Missing[0], c.Missing[1])
	}
	return text + "\n"
}
