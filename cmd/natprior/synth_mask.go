package main

import (
	"context"
	"fmt"

	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/restore"
	"github.com/natprior/natprior/synth"
	"github.com/urfave/cli/v3"
)

// fillMask returns the first page of a file with the hole of --mask filled, and notes in the file
// which metadata that drops. Its errors name the inputs.
func fillMask(ctx context.Context, cmd *cli.Command, file *raster.File, opts synth.Options) (*raster.Image, error) {
	mask, err := readMask(ctx, cmd)
	if err != nil {
		return nil, err
	}
	page := file.Pages[0].Upright()
	if err = mask.fits(page); err == nil {
		page, err = restore.Image(ctx, page, restore.Options{Mask: mask.hole, Seed: opts.Seed, Progress: opts.Progress})
	}
	if err != nil {
		return nil, fmt.Errorf("%s with %s: %w", cmd.Args().First(), cmd.String("mask"), err)
	}
	if !cmd.Bool("strip") {
		_, dropped := file.Pages[0].Meta.Retouched()
		file.Omitted = append(file.Omitted, dropped...)
	}
	return page, nil
}
