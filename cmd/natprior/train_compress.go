package main

import (
	"context"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/prior"
)

// learnCoder learns a coding model.
func (t *training) learnCoder(ctx context.Context) (*prior.Model, error) {
	set, err := t.images()
	if err != nil {
		return nil, err
	}
	return codec.Train(ctx, set, codec.TrainOptions{
		Steps: t.cmd.Int("steps"), Budget: t.cmd.Duration("budget"), Seed: t.cmd.Uint64("seed"),
		DCT: t.cmd.String("basis") == "dct", Symmetric: t.cmd.Bool("symmetric"),
		Checkpoint: t.checkpoint, Resume: t.resume, Progress: t.show,
	})
}
