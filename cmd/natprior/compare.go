package main

import (
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "print the PSNR and SSIM of an image or an .npi file",
		ArgsUsage: "REFERENCE IMAGE",
		Flags: withCommonFlags(
			&cli.FloatFlag{
				Name: "peak", Usage: "take `V`, in the reference's counts, as the peak value",
				DefaultText: "full scale",
				Validator:   between(1e-30, 1e30),
			},
			modelFlag("decode an .npi file with `MODEL`, unless that is built in"), maxPixelsFlag(),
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
}

func runCompare(ctx context.Context, cmd *cli.Command) error {
	paths := cmd.Args().Slice()
	if len(paths) != 2 || paths[0] == walk.Stdin && paths[1] == walk.Stdin {
		return usagef("name two images: the reference, then the one to measure")
	}
	opts := codec.DecodeOptions{MaxPixels: decodeOptions(cmd).MaxPixels}
	if cmd.IsSet("model") {
		var err error
		if opts.Model, err = loadCodingModel(cmd.String("model")); err != nil {
			return err
		}
	}
	var pages [2][]*raster.Image
	for i, path := range paths {
		file, err := readImageOrCoded(ctx, path, opts)
		if err != nil {
			return err
		}
		pages[i] = file.Pages
	}
	if len(pages[0]) != len(pages[1]) {
		return fmt.Errorf("%s has %s, but %s has %d", paths[0], count(len(pages[0]), "page"), paths[1], len(pages[1]))
	}
	screen := newConsole(cmd)
	for i, reference := range pages[0] {
		c, err := interruptible(ctx, func() (comparison, error) {
			return compare(reference, pages[1][i], cmd.Float("peak"))
		})
		if err != nil {
			return fmt.Errorf("%s and %s: %w", paths[0], paths[1], err)
		}
		c.Reference, c.Image = paths[0], paths[1]
		if len(pages[0]) > 1 {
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
	c.SSIM, err = raster.SSIM(reference, image, peak)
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
	return fmt.Sprintf("%sPSNR %s dB  SSIM %.4f\n", page, psnr, c.SSIM)
}
