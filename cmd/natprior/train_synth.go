package main

import (
	"context"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/synth"
)

// learnTexture learns a texture model. That takes seconds, so there is no
// checkpoint, and no use for a budget.
func (t *training) learnTexture(ctx context.Context) (*prior.Model, error) {
	set, err := t.images()
	if err != nil {
		return nil, err
	}
	return synth.Train(ctx, set, synth.TrainOptions{
		Seed: t.cmd.Uint64("seed"), Steps: t.cmd.Int("steps"), Progress: t.show,
	})
}
