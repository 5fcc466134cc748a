package estimate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

// Defaults of [TrainVideo] for ICA and PCA.
const (
	DefaultBlockSide   = 11
	DefaultBlockFrames = 9
	DefaultBlocks      = 100_000
)

// The other kinds take several times as long for a dimension, and get smaller blocks.
const smallBlockSide, smallBlockFrames = 8, 5

// TrainVideo learns a model of video. The temporal kinds learn how patches change
// from frame to frame. The others learn from space-time blocks, which keep their
// means, and by default from half of their dimensions.
func TrainVideo(ctx context.Context, clips *Clips, opts Options) (m *prior.Model, err error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	if opts.Temporal() {
		m, err = (&run{Options: opts.withDefaults(), ctx: ctx}).trainTemporal(clips)
	} else {
		m, err = trainBlocks(ctx, clips, opts)
	}
	if err != nil {
		return nil, err
	}
	m.Training.Images = clips.Hashes()
	return m, nil
}

func trainBlocks(ctx context.Context, clips *Clips, opts Options) (*prior.Model, error) {
	side, frames := smallBlockSide, smallBlockFrames
	if kind := cmp.Or(opts.Kind, prior.KindICA); kind == prior.KindICA || kind == prior.KindPCA {
		side, frames = DefaultBlockSide, DefaultBlockFrames
	}
	window := prior.Window{Side: cmp.Or(opts.Patch, side), Planes: 1, Frames: cmp.Or(opts.Frames, frames)}
	if window.Frames < 2 {
		return nil, errors.New("a block of video has at least 2 frames")
	}
	opts.Lag = cmp.Or(opts.Lag, 1)
	return trainWindows(ctx, window, DefaultBlocks, window.Layout().Columns/2, opts, func(count int) (matrix, error) {
		return dataset.DrawBlocks(ctx, clips, window, opts.Lag, count, opts.Seed)
	})
}

// trainWindows learns from the samples that draw returns, by default so many and
// in so many dimensions.
func trainWindows(
	ctx context.Context, window prior.Window, samples, dims int, opts Options, draw func(count int) (matrix, error),
) (*prior.Model, error) {
	layout := window.Layout()
	switch opts.Kind {
	case prior.KindDCT, prior.KindMRF, prior.KindComplex:
		return nil, fmt.Errorf("the kind %s learns from single images, not from %v", opts.Kind, layout)
	case prior.KindNMF, prior.KindPCA:
	default:
		opts.Dims = cmp.Or(opts.Dims, dims)
	}
	if err := layout.Check(); err != nil {
		return nil, fmt.Errorf("%w: use smaller ones", err)
	}
	count := cmp.Or(opts.Samples, learners[opts.Kind].samples, samples)
	x, err := draw(count)
	if err == nil {
		err = ram.Check(3 * 4 * float64(len(x.Data))) // learning takes up to three more copies
	}
	if err != nil {
		return nil, err
	}
	if opts.Kind == prior.KindNMF { // dequantization takes black below zero
		kernel.Relu(x.Data, x.Data)
	}
	return (&run{Options: opts.withDefaults(), ctx: ctx}).fit(x, layout)
}
