package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/synth"
	"github.com/urfave/cli/v3"
)

const jobCategory = "Models for one job"

// A trainingJob is one value of --for.
type trainingJob struct {
	name  string
	flags []cli.Flag // its own
	learn func(*training, context.Context) (*prior.Model, error)
	// quick says that it takes seconds, and so keeps no checkpoint.
	quick bool
	use   string // the command that uses the model, which stands for %s
}

func trainingJobs() []trainingJob {
	return []trainingJob{{
		name: "denoise", learn: (*training).learnDenoiser, use: "denoise IMAGE -m %s",
		flags: []cli.Flag{
			&cli.StringFlag{Name: "from", Usage: "denoise: start from `MODEL`, or from scratch",
				DefaultText: "the built-in model", Category: jobCategory},
			jobChoice("size", "denoise: `SIZE` of the stack, default or best", "default", "best"),
		},
	}, {
		name: "compress", learn: (*training).learnCoder, use: "compress IMAGE -m %s",
		flags: []cli.Flag{
			jobChoice("basis", "compress: `BASIS` learned, or dct for a matched baseline", "learned", "dct"),
			&cli.BoolFlag{Name: "symmetric", Category: jobCategory,
				Usage: "compress: learn from turned and mirrored copies too, which suits photographs"},
			&cli.BoolFlag{Name: "varied", Category: jobCategory,
				Usage: "compress: learn from noisy enlargements, and from text and graphics that it draws, too"},
		},
	}, {
		name: "synth", learn: (*training).learnTexture, quick: true, use: "synth -m %s -o texture.png",
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "keep-light", Category: jobCategory, Usage: "synth: do not even out the light"},
		},
	}}
}

// jobChoice returns a flag that takes one of some words, of which the first is the default.
func jobChoice(name, usage string, choices ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: choices[0], Category: jobCategory,
		Validator: func(word string) error {
			if !slices.Contains(choices, word) {
				return fmt.Errorf("unknown %s: --%[1]s takes %s", name, strings.Join(choices, " or "))
			}
			return nil
		},
	}
}

// learnCoder learns a coding model.
func (t *training) learnCoder(ctx context.Context) (*prior.Model, error) {
	set, err := t.images()
	if err != nil {
		return nil, err
	}
	return codec.Train(ctx, set, codec.TrainOptions{
		Steps: t.cmd.Int("steps"), Budget: t.cmd.Duration("budget"), Seed: t.cmd.Uint64("seed"),
		DCT: t.cmd.String("basis") == "dct", Symmetric: t.cmd.Bool("symmetric"), Varied: t.cmd.Bool("varied"),
		Checkpoint: t.checkpoint, Resume: t.resume, Progress: t.show,
	})
}

// learnTexture learns a texture model.
func (t *training) learnTexture(ctx context.Context) (*prior.Model, error) {
	set, err := t.images()
	if err != nil {
		return nil, err
	}
	return synth.Train(ctx, set, synth.TrainOptions{
		Seed: t.cmd.Uint64("seed"), Steps: t.cmd.Int("steps"), KeepLight: t.cmd.Bool("keep-light"), Progress: t.show,
	})
}
