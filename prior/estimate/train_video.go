package estimate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

const (
	stereoPatch = 16
	// Blocks of video are smaller for the kinds that take several times as long for a dimension.
	largeBlockSide, largeBlockFrames = 11, 9
	smallBlockSide, smallBlockFrames = 8, 5
	// Below largeBlockTolerance a descent on such blocks mostly fits the sample's accidents.
	largeBlockTolerance = 1e-4
	defaultBlocks       = 100_000
)

// TrainStereo learns a model of the patches of [dataset.DrawPairs]: by default of 16x16
// pixels, in 5 of every 16 dimensions.
func TrainStereo(ctx context.Context, pairs *Pairs, opts Options) (*prior.Model, error) {
	r, err := newRun(ctx, opts, func(*kind) Options { return Options{Patch: stereoPatch} })
	if err != nil {
		return nil, err
	}
	window := prior.Window{Side: r.Patch, Planes: 1, Views: 2}
	if err := r.checkWindow(window, 5.0/16); err != nil {
		return nil, err
	}
	x, err := dataset.DrawPairs(ctx, pairs, r.Patch, r.Samples, r.Seed)
	if err != nil {
		return nil, err
	}
	return r.fitWindows(x, window, pairs.Hashes())
}

// TrainVideo learns a model of video. The temporal kinds learn how patches change
// from frame to frame. The others learn from space-time blocks, which keep their
// means, and by default from half of their dimensions. Those of ICA and PCA are 11x11
// pixels by 9 frames, and those of the other kinds 8x8 by 5.
func TrainVideo(ctx context.Context, clips *Clips, opts Options) (*prior.Model, error) {
	r, err := newRun(ctx, opts, blockDefaults)
	if err != nil {
		return nil, err
	}
	var x matrix
	window := prior.Window{Side: r.Patch, Planes: 1, Frames: r.Frames}
	if r.kind.input == sequences {
		x, window, err = r.drawSequences(clips)
	} else if err = r.checkWindow(window, 0.5); err == nil {
		x, err = dataset.DrawBlocks(ctx, clips, window, r.Lag, r.Samples, r.Seed)
	}
	if err != nil {
		return nil, err
	}
	return r.fitWindows(x, window, clips.Hashes())
}

func blockDefaults(k *kind) Options {
	o := Options{Patch: smallBlockSide, Frames: smallBlockFrames, Lag: 1, Samples: defaultBlocks}
	switch {
	case k.input == sequences:
		return Options{Lag: 1}
	case k.largeBlocks:
		o.Patch, o.Frames = largeBlockSide, largeBlockFrames
		o.Tolerance = largeBlockTolerance
	}
	return o
}

// checkWindow reports whether the kind can learn from a window, and keeps a share of
// its dimensions unless their number was given.
func (r *run) checkWindow(window prior.Window, share float64) error {
	layout := window.Layout()
	switch r.kind.input {
	case singleImages:
		return fmt.Errorf("the kind %s learns from single images, not from %v", r.Kind, layout)
	case sequences:
		return fmt.Errorf("the kind %s learns from video, not from %v", r.Kind, layout)
	}
	if err := layout.Check(); err != nil {
		return fmt.Errorf("%w: use smaller ones", err)
	}
	if !r.kind.allDims {
		r.Dims = cmp.Or(r.Dims, int(share*float64(layout.Columns)))
	}
	return nil
}

func (r *run) fitWindows(x matrix, window prior.Window, hashes []string) (*prior.Model, error) {
	if r.Kind == prior.KindNMF { // dequantization takes black below zero
		kernel.Relu(x.Data, x.Data)
	}
	m, err := r.fit(x, window.Layout())
	if err == nil {
		m.Training.Images = hashes
	}
	return m, err
}

// DrawSequences returns blocks of video as the kinds that learn from change take them,
// and their window: those of [dataset.DrawSequences], with each frame divided by its
// contrast as in gain control. The options that count are Kind, which is coherence by
// default, Patch, Samples, Frames, Lag, Unfiltered and Seed.
func DrawSequences(ctx context.Context, clips *Clips, opts Options) (prior.Matrix, prior.Window, error) {
	opts.Kind = cmp.Or(opts.Kind, prior.KindCoherence)
	r, err := newRun(ctx, opts, nil)
	if err != nil {
		return prior.Matrix{}, prior.Window{}, err
	}
	return r.drawSequences(clips)
}

func (r *run) drawSequences(clips *Clips) (matrix, prior.Window, error) {
	w := prior.Window{Side: r.Patch, Planes: 1, Frames: cmp.Or(r.Frames, 2)}
	x, filtered, err := dataset.DrawSequences(r.ctx, clips, dataset.SequenceOptions{
		Window: w, Lag: r.Lag, Count: r.Samples, Seed: r.Seed, Unfiltered: r.Unfiltered, Progress: r.Progress,
	})
	if err != nil {
		return x, w, err
	}
	r.Unfiltered = !filtered
	frames := kernel.View(x.Rows*w.Frames, w.Side*w.Side, x.Data)
	for i, gain := range inOrder(frames).gainControlled().gains {
		kernel.Scale(frames.Row(i), frames.Row(i), gain)
	}
	return x, w, nil
}
