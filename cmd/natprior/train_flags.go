package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

const kindCategory, motionCategory = "Models of patches", "Stereo and video"

func trainCommand() *cli.Command {
	flags := append(kindFlags(),
		outputFlag("write the model to `MODEL`"), forceFlag(), seedFlag(), axesFlag(), maxPixelsFlag(),
		&cli.BoolFlag{Name: "grey", Aliases: []string{"gray"}, Usage: "learn from luminance"},
		&cli.BoolFlag{Name: "resume", Usage: "go on from MODEL.checkpoint, which Ctrl-C saves"},
		&cli.IntFlag{Name: "steps", Usage: "take at most `N` steps in each stage; with --for, exactly N",
			HideDefault: true, Validator: atLeastOne},
		&cli.StringFlag{Name: "for", Usage: "train the model that is best at `JOB`: denoise, compress or synth",
			Category: jobCategory},
		&cli.DurationFlag{Name: "budget", Usage: "train for about `TIME`, such as 90s or 10m",
			Value: 5 * time.Minute, Category: jobCategory},
	)
	for _, job := range trainingJobs() {
		flags = append(flags, job.flags...)
	}
	return &cli.Command{
		Name:      "train",
		Usage:     "learn a model from images, video or a .npy matrix",
		ArgsUsage: "INPUT... -o MODEL",
		Action:    runTrain,
		Flags:     withCommonFlags(flags...),
	}
}

// kindFlags are those that do not go with --for.
func kindFlags() []cli.Flag {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "kind", Usage: "`KIND` of model: " + listKinds(estimate.Kinds()),
			DefaultText: "ica", Category: kindCategory},
		&cli.BoolFlag{Name: "stereo", Usage: "the images are pairs of a left and a right view",
			Category: motionCategory},
		&cli.BoolFlag{Name: "video", Usage: "each folder holds the frames of a clip", Category: motionCategory},
	}
	for _, s := range estimate.Settings() {
		usage, category := s.Usage, kindCategory
		if kinds := s.Kinds(); kinds != nil && 5*len(kinds) < 2*len(estimate.Kinds()) {
			usage = listKinds(kinds) + ": " + usage
		}
		if s.Video {
			category = motionCategory
		}
		if s.IsSwitch() {
			flags = append(flags, &cli.BoolFlag{Name: s.Name, Usage: usage, Category: category})
		} else if s.Name != "steps" { // which the jobs take too
			flags = append(flags, &cli.StringFlag{
				Name: s.Name, Usage: usage, DefaultText: s.Default, Category: category,
			})
		}
	}
	return flags
}

func listKinds(kinds []prior.Kind) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(kinds), "[]"), " ", ", ")
}

func atLeastOne(n int) error {
	if n < 1 {
		return errors.New("must be at least 1")
	}
	return nil
}

// kindOptions returns the options that the flags spell.
func kindOptions(cmd *cli.Command) (estimate.Options, error) {
	opts := estimate.Options{Kind: prior.Kind(cmd.String("kind")), Seed: cmd.Uint64("seed")}
	for _, s := range estimate.Settings() {
		if !cmd.IsSet(s.Name) {
			continue
		}
		if err := s.Set(&opts, fmt.Sprint(cmd.Value(s.Name))); err != nil {
			return opts, fmt.Errorf("--%s %w", s.Name, err)
		}
	}
	if opts.Method == "infomax" {
		opts.Method = estimate.Likelihood
	}
	return opts, opts.Check()
}
