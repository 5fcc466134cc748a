package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"strconv"
	"strings"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// A sigma is the value of --sigma.
type sigma struct {
	value    float64
	inCounts bool
}

func sigmaFlag() cli.Flag {
	return &cli.StringFlag{Name: "sigma", Usage: "assume white noise of deviation `S`, in 1/255 of full scale, " +
		"or in the file's counts as in 20dn", DefaultText: "estimated"}
}

// sigmaOf returns nil if --sigma is not given.
func sigmaOf(cmd *cli.Command) (*sigma, error) {
	if !cmd.IsSet("sigma") {
		return nil, nil
	}
	s, err := parseSigma(cmd.String("sigma"))
	if err != nil {
		return nil, usagef("--sigma %s: %w", cmd.String("sigma"), err)
	}
	return s, nil
}

func parseSigma(text string) (*sigma, error) {
	number, inCounts := strings.CutSuffix(strings.ToLower(text), "dn")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(value >= 0 && value <= math.MaxFloat32) {
		return nil, errors.New("must be a number from 0 up, such as 25 or 20dn")
	}
	return &sigma{value, inCounts}, nil
}

// noise returns the noise that is assumed in samples of some full scale. A nil sigma gives nil,
// which has it estimated.
func (s *sigma) noise(fullScale float64) *denoise.Noise {
	switch {
	case s == nil:
		return nil
	case s.inCounts:
		return denoise.WhiteNoise(s.value * 255 / fullScale)
	}
	return denoise.WhiteNoise(s.value)
}

const (
	// A given sigma is doubted if it is so many times below or above the estimate. Less
	// than that is a matter of taste, or the estimate's own error.
	farBelow, farAbove = 5, 30
	// doubtSide is the side of the part of a page that this is judged on, for speed.
	doubtSide = 192
)

// doubtSigma returns a warning if the given noise is so unlike the page's that its unit
// was probably mistaken. In an 8-bit image there is only one unit, and a high sigma is meant.
func doubtSigma(ctx context.Context, page *raster.Image, given *denoise.Noise) string {
	corner := image.Pt(page.Width-doubtSide, page.Height-doubtSide).Div(2)
	centre := image.Rect(0, 0, doubtSide, doubtSide).Add(corner).Intersect(page.Bounds())
	found, err := denoise.EstimateNoise(ctx, page.Crop(centre))
	if err != nil || given.Sigma() == 0 {
		return ""
	}
	span := 255 * page.Range().Span() / page.FullScale()
	side := "below"
	switch {
	case farBelow*given.Sigma() < found.Sigma():
	case page.FullScale() != 255 && given.Sigma() > max(farAbove*found.Sigma(), span/2):
		side = "above"
	default:
		return ""
	}
	return fmt.Sprintf("--sigma %s is far %s the noise that the image seems to have, about %s",
		describeSigma(given.Sigma(), page.FullScale()), side, describeSigma(found.Sigma(), page.FullScale()))
}

// describeSigma gives a deviation as --sigma takes it: in 1/255 of full scale, and
// in counts where those are known and differ.
func describeSigma(sigma, fullScale float64) string {
	if fullScale == 255 || fullScale == 0 {
		return fmt.Sprint(fourDigits(sigma))
	}
	if fullScale > math.MaxUint16 { // no instrument fills such a scale
		return fmt.Sprintf("%vdn", fourDigits(sigma*fullScale/255))
	}
	return fmt.Sprintf("%v (%vdn)", fourDigits(sigma), fourDigits(sigma*fullScale/255))
}

// fourDigits rounds x, so that it prints as 12850 where %.4g gives 1.285e+04.
func fourDigits(x float64) float64 {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.4g", x), 64)
	return rounded
}
