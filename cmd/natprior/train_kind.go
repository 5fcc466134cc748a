package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

// videoFlags mean something only where there are frames.
var videoFlags = []string{"video", "frames", "lag"}

// learnKind learns a model of patches, of stereo pairs, of video, or of the rows
// of a matrix.
func (t *training) learnKind(ctx context.Context) (*prior.Model, error) {
	opts, inputs := t.options, t.cmd.Args().Slice()
	opts.Progress, opts.Checkpoint, opts.Resume = t.show, t.checkpoint, t.resume
	switch {
	case slices.ContainsFunc(inputs, matrixTest(t.cmd)):
		return t.learnMatrix(ctx, inputs, opts)
	case t.cmd.Bool("stereo"):
		if err := t.refuse("does not go with --stereo", videoFlags...); err != nil {
			return nil, err
		}
		pairs, err := stereoPairs(t.cmd, t.screen, inputs)
		if err != nil {
			return nil, err
		}
		return estimate.TrainStereo(ctx, pairs, opts)
	case t.cmd.Bool("video") || opts.Temporal() || slices.ContainsFunc(inputs, namesVideo):
		clips, err := videoClips(t.cmd, t.screen, inputs)
		if err != nil {
			return nil, err
		}
		return t.learnVideo(ctx, clips, opts)
	}
	set, err := t.images()
	if err != nil {
		return nil, err
	}
	if set.HoldsVideo() {
		return t.learnVideo(ctx, clipsIn(t.cmd, t.screen, set), opts)
	}
	if err := t.refuse("needs video: name one, or add --video if the images are frames", "frames", "lag"); err != nil {
		return nil, err
	}
	opts.Noise = func(img *raster.Image) []prior.Spectrum {
		noise, err := denoise.EstimateNoise(ctx, img)
		if err != nil {
			return nil // the other images speak for the set
		}
		return noise.Spectra(img.Channels)
	}
	return estimate.Train(ctx, set, opts)
}

// refuse returns an error if one of the flags was given.
func (t *training) refuse(rule string, flags ...string) error {
	if i := slices.IndexFunc(flags, t.cmd.IsSet); i >= 0 {
		return usagef("--%s %s", flags[i], rule)
	}
	return nil
}

func (t *training) learnVideo(ctx context.Context, clips *dataset.Clips, opts estimate.Options) (*prior.Model, error) {
	t.source = "clip"
	return estimate.TrainVideo(ctx, clips, opts)
}

func (t *training) learnMatrix(ctx context.Context, inputs []string, opts estimate.Options) (*prior.Model, error) {
	if len(inputs) > 1 || t.cmd.IsSet("patch") || t.cmd.IsSet("grey") {
		return nil, usagef("a .npy matrix is used as it is: give it alone, without --patch or --grey")
	}
	foreign := []string{"stereo", "video", "frames", "lag"}
	read := func(path string) (prior.Matrix, error) { return readSamples(t.screen, path, opts.Samples) }
	if opts.Temporal() {
		foreign, read = foreign[:2], dataset.ReadSequence
	}
	if err := t.refuse("does not go with a .npy matrix, which is used as it is", foreign...); err != nil {
		return nil, err
	}
	samples, err := read(inputs[0])
	if err != nil {
		return nil, err
	}
	if opts.Samples > 0 {
		samples = samples.Slice(0, min(samples.Rows, opts.Samples), 0, samples.Cols)
	}
	model, err := estimate.Fit(ctx, samples, prior.Layout{Columns: samples.Cols}, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputs[0], err)
	}
	return model, nil
}

// readSamples reads up to limit rows of a .npy matrix.
func readSamples(screen *console, path string, limit int) (prior.Matrix, error) {
	samples, dropped, err := dataset.ReadSamples(path, limit)
	if err == nil && dropped > 0 {
		screen.warn("%s: left out %s with NaN or an infinity", path, count(dropped, "row"))
	}
	return samples, err
}
