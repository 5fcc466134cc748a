package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"strconv"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/restore"
	"github.com/natprior/natprior/synth"
	"github.com/urfave/cli/v3"
)

// readBlur returns the kernel that --blur describes or names.
func readBlur(ctx context.Context, cmd *cli.Command) (*restore.Kernel, error) {
	text := cmd.String("blur")
	if _, err := os.Stat(text); err != nil && text != walk.Stdin && !hasImageExtension(text) {
		k, err := parseBlur(text)
		if err != nil {
			return nil, usagef("--blur %s: %w", text, err)
		}
		return k, nil
	}
	psf, err := readAid(ctx, cmd, text)
	if err != nil {
		return nil, err
	}
	k, err := restore.KernelOf(psf)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	return k, nil
}

var errBlurForm = errors.New("must be auto, gaussian:SIGMA, disk:RADIUS, motion:LENGTH,ANGLE or an image file")

func parseBlur(text string) (*restore.Kernel, error) {
	kind, list, _ := strings.Cut(strings.ToLower(text), ":")
	var numbers []float64
	for field := range strings.SplitSeq(list, ",") {
		number, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return nil, errBlurForm
		}
		numbers = append(numbers, number)
	}
	switch {
	case kind == "gaussian" && len(numbers) == 1:
		return restore.Gaussian(numbers[0])
	case kind == "gaussian" && len(numbers) == 3:
		return restore.Ellipse{Major: numbers[0], Minor: numbers[1], Angle: numbers[2]}.Kernel()
	case kind == "disk" && len(numbers) == 1:
		return restore.Disk(numbers[0])
	case kind == "motion" && len(numbers) == 2:
		return restore.Motion(numbers[0], numbers[1])
	}
	return nil, errBlurForm
}

// readAid reads a mask or a kernel. The flags that describe the inputs' layout do not apply to it.
func readAid(ctx context.Context, cmd *cli.Command, path string) (*raster.Image, error) {
	opts := decodeOptions(cmd)
	opts.Axes, opts.Bayer = "", ""
	file, pages, err := readFirstPage(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	if pages > 1 {
		return nil, fmt.Errorf("%s: has %d pages, but must be one image, which serves every page", path, pages)
	}
	return file.Pages[0], nil
}

// A mask is the image of --mask.
type mask struct {
	size   image.Point // as it is displayed
	hole   *image.Alpha
	pixels int // in the hole
}

func readMask(ctx context.Context, cmd *cli.Command) (*mask, error) {
	picture, err := readAid(ctx, cmd, cmd.String("mask"))
	if err != nil {
		return nil, err
	}
	m := &mask{size: displayedSize(picture)}
	if m.hole, err = synth.HoleOf(picture); err != nil {
		return nil, fmt.Errorf("%s: %w", cmd.String("mask"), err)
	}
	for _, v := range m.hole.Pix {
		m.pixels += int(min(v, 1))
	}
	return m, nil
}

func (m *mask) fits(page *raster.Image) error {
	if size := displayedSize(page); size != m.size {
		return fmt.Errorf("the mask has %dx%d pixels, but the image %dx%d", m.size.X, m.size.Y, size.X, size.Y)
	}
	return nil
}

func displayedSize(m *raster.Image) image.Point {
	if o := m.Meta.Orientation; o >= 5 && o <= 8 { // these transpose
		return image.Pt(m.Height, m.Width)
	}
	return m.Bounds().Size()
}
