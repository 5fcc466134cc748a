package main

import (
	"context"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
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
	paths, err := findImages(t.screen, cmd.Args().Slice())
	if err != nil {
		return nil, err
	}
	// A few names that match by chance make no set of pairs.
	pairs := dataset.FindPairs(paths)
	unpaired := len(paths) - 2*len(pairs)
	if unpaired >= 2*len(pairs) {
		return denoise.Train(ctx, t.use(dataset.NewSet(paths...)), opts)
	}
	t.screen.note("learning from %s, such as %s and %s", count(len(pairs), "pair"), pairs[0].Noisy, pairs[0].Partner)
	if unpaired > 0 {
		t.screen.warn("passed over %s without a partner", count(unpaired, "image"))
	}
	t.skipped += unpaired
	return denoise.Train(ctx, t.use(dataset.PairedSet(pairs)), opts)
}
