package main

import (
	"context"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
)

// learnDenoiser learns a shrinkage stack.
func (t *training) learnDenoiser(ctx context.Context) (*prior.Model, error) {
	cmd := t.cmd
	opts := denoise.TrainOptions{
		Size: cmd.String("size"), Scratch: cmd.String("from") == "scratch",
		Steps: cmd.Int("steps"), Budget: cmd.Duration("budget"), Seed: cmd.Uint64("seed"),
		Checkpoint: t.checkpoint, Resume: t.resume, Progress: t.show,
	}
	if cmd.IsSet("from") && !opts.Scratch {
		var err error
		if opts.From, err = loadModel(cmd.String("from")); err != nil {
			return nil, err
		}
	}
	set, err := t.images()
	if err != nil {
		return nil, err
	}
	return denoise.Train(ctx, set, opts)
}
