package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/urfave/cli/v3"
)

func imageTopics() []topic {
	patchFlags := func(side string, samples int, more ...cli.Flag) []cli.Flag {
		return append([]cli.Flag{
			&cli.IntFlag{Name: "patch", Usage: "measure patches of `N`xN pixels", DefaultText: side,
				Validator: between(4, 64)},
			samplesFlag("patches", samples),
		}, more...)
	}
	usual := fmt.Sprint(analysis.DefaultPatch)
	return []topic{
		imageTopic("spectrum", "the power spectrum, by frequency and orientation", spectrumFlags(),
			analysis.MeasureSpectrum, (*study).spectrumOptions),
		imageTopic("slope", "the slope of the spectrum, of each image and of all", spectrumFlags(),
			analysis.MeasureSlopes, (*study).spectrumOptions),
		imageTopic("anisotropy", "the correlation of pixels in each direction",
			patchFlags(usual, analysis.DefaultPatches), analysis.MeasureAnisotropy, (*study).patchOptions),
		{name: "phase-swap", usage: "exchange the Fourier phases of two images", args: "IMAGE IMAGE",
			example: "a.png b.png", run: swapPhases},
		imageTopic("pca", "principal components, and correlations of pixels",
			patchFlags(fmt.Sprintf("%s, or %d in colour", usual, analysis.DefaultColourPatch), analysis.DefaultPatches,
				&cli.BoolFlag{Name: "grey", Aliases: []string{"gray"}, Usage: "measure luminance alone"}),
			analysis.MeasurePCA, func(s *study) analysis.PCAOptions {
				return analysis.PCAOptions{PatchOptions: s.patchOptions(), Grey: s.cmd.Bool("grey")}
			}),
		imageTopic("aliasing", "which fine gratings survive dimension reduction",
			patchFlags(usual, analysis.DefaultPatches), analysis.MeasureAliasing, (*study).patchOptions),
		imageTopic("whitening", "symmetric and noise-aware whitening filters",
			patchFlags(fmt.Sprint(analysis.DefaultWhiteningPatch), analysis.DefaultWhiteningPatches,
				&cli.FloatFlag{Name: "cutoff", Usage: "take noise to equal the signal at `F` cycles a pixel",
					Value: analysis.DefaultCutoff, Validator: between(0.01, 0.5)}),
			analysis.MeasureWhitening, func(s *study) analysis.WhiteningOptions {
				return analysis.WhiteningOptions{PatchOptions: s.patchOptions(), Cutoff: s.cmd.Float("cutoff")}
			}),
	}
}

// imageTopic returns the topic of an analysis that takes a set of images.
func imageTopic[O any, R analysis.Result](
	name, usage string, flags []cli.Flag, measure func(context.Context, *dataset.Set, O) (R, error),
	options func(*study) O,
) topic {
	return topic{name: name, usage: usage, args: "IMAGES...", example: "photos/", flags: flags,
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			set, err := s.images()
			if err != nil {
				return nil, err
			}
			return measure(ctx, set, options(s))
		}}
}

func (s *study) patchOptions() analysis.PatchOptions {
	return analysis.PatchOptions{Patch: s.cmd.Int("patch"), Samples: s.cmd.Int("samples"), Seed: s.cmd.Uint64("seed")}
}

func spectrumFlags() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "patch", Usage: "measure in tiles of up to `N`xN pixels", Value: analysis.DefaultTile,
			Validator: between(8, analysis.MaxTile)},
		&cli.FloatFlag{Name: "min-frequency", Usage: "fit the slope from `F` cycles a pixel",
			DefaultText: "4 cycles a tile", Validator: between(1e-4, 0.5)},
		&cli.FloatFlag{Name: "max-frequency", Usage: "fit the slope up to `F` cycles a pixel",
			DefaultText: "0.25", Validator: between(1e-4, 0.5)},
	}
}

func (s *study) spectrumOptions() analysis.SpectrumOptions {
	return analysis.SpectrumOptions{Tile: s.cmd.Int("patch"), MinFrequency: s.cmd.Float("min-frequency"),
		MaxFrequency: s.cmd.Float("max-frequency"), Progress: s.show}
}

func swapPhases(ctx context.Context, s *study) (analysis.Result, error) {
	paths, err := findImages(s.screen, s.inputs)
	if err != nil {
		return nil, err
	}
	if len(paths) != 2 {
		return nil, usagef("phase-swap takes two different images, not %d", len(paths))
	}
	var parents [2]dataset.Image
	for i, path := range paths {
		set, cause := dataset.NewSet(path), dataset.ErrNoImages
		set.Decode, set.Skipped = decodeOptions(s.cmd), func(err error) { cause = err }
		err := set.Each(ctx, func(m dataset.Image) error {
			if parents[i].Image == nil {
				parents[i] = m
			}
			return nil
		})
		if errors.Is(err, dataset.ErrNoImages) {
			return nil, explainReading(path, cause)
		} else if err != nil {
			return nil, err
		}
	}
	return interruptible(ctx, func() (analysis.Result, error) {
		return analysis.SwapPhases(ctx, parents[0], parents[1])
	})
}
