package main

import (
	"context"
	"fmt"

	"github.com/natprior/natprior/prior/analysis"
	"github.com/urfave/cli/v3"
)

func spaceTimeTopics() []topic {
	length := func(name, usage string) cli.Flag {
		return &cli.IntFlag{Name: name, Usage: usage, DefaultText: fmt.Sprint(analysis.DefaultBlock,
			" if there is room"), Validator: between(8, analysis.MaxBlock)}
	}
	return []topic{{
		name: "spacetime", usage: "the power spectrum of video, in space and time",
		args: "VIDEO...", example: "clip.y4m",
		flags: []cli.Flag{
			length("patch", "measure blocks of `N`xN pixels"), length("frames", "measure blocks of `N` frames"),
			&cli.IntFlag{Name: "samples", Usage: "measure `N` blocks", DefaultText: "by the amount of video",
				Validator: atLeastOne},
		},
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			clips, err := videoClips(s.cmd, s.screen, s.inputs)
			if err != nil {
				return nil, err
			}
			return analysis.MeasureSpaceTime(ctx, clips, analysis.SpaceTimeOptions{
				Patch: s.cmd.Int("patch"), Frames: s.cmd.Int("frames"), Samples: s.cmd.Int("samples"),
				Seed: s.cmd.Uint64("seed"), Progress: s.show,
			})
		},
	}, {
		name: "temporal-whitening", usage: "the causal filter that whitens video in time",
		args: "VIDEO...", example: "clip.y4m",
		flags: []cli.Flag{
			length("frames", "follow each pixel for `N` frames"), samplesFlag("time courses", analysis.DefaultCourses),
			&cli.FloatFlag{Name: "cutoff", Usage: "take noise to equal the signal at `HZ`",
				DefaultText: "7 at 25 frames/s", Validator: between(1e-6, 1e9)},
		},
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			clips, err := videoClips(s.cmd, s.screen, s.inputs)
			if err != nil {
				return nil, err
			}
			return analysis.MeasureTemporalWhitening(ctx, clips, analysis.TemporalWhiteningOptions{
				Frames: s.cmd.Int("frames"), Samples: s.cmd.Int("samples"), Cutoff: s.cmd.Float("cutoff"),
				Seed: s.cmd.Uint64("seed"),
			})
		},
	}}
}
