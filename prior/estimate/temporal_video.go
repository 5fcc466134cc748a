package estimate

import (
	"cmp"
	"context"
	"errors"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

// DrawSequences returns blocks of video as the kinds that learn from change take
// them, and their window. Each pixel is whitened in time by a causal filter, unless
// opts.Unfiltered is set or the shots are too short. Then each frame loses its mean,
// and is divided by its contrast as in gain control. The other options that count are
// Kind, which is coherence by default, Patch, Samples, Frames, Lag and Seed.
func DrawSequences(ctx context.Context, clips *Clips, opts Options) (prior.Matrix, prior.Window, error) {
	opts.Kind = cmp.Or(opts.Kind, prior.KindCoherence)
	if err := opts.Check(); err != nil {
		return prior.Matrix{}, prior.Window{}, err
	}
	return (&run{Options: opts.withDefaults(), ctx: ctx}).drawSequences(clips)
}

// trainTemporal is TrainVideo for the kinds that learn from change.
func (r *run) trainTemporal(clips *Clips) (*prior.Model, error) {
	x, window, err := r.drawSequences(clips)
	if err != nil {
		return nil, err
	}
	return r.fit(x, window.Layout())
}

func (r *run) drawSequences(clips *Clips) (x matrix, w prior.Window, _ error) {
	r.Lag, w = max(1, r.Lag), prior.Window{Side: r.Patch, Planes: 1, Frames: cmp.Or(r.Frames, 2)}
	if r.Kind == prior.KindBubbles {
		w.Frames = cmp.Or(r.Frames, bubbleFrames)
	}
	if w.Frames < 2 {
		return x, w, errors.New("change needs at least two frames")
	}
	x, filtered, err := dataset.DrawSequences(r.ctx, clips, dataset.SequenceOptions{
		Window: w, Lag: r.Lag, Count: r.Samples, Seed: r.Seed, Unfiltered: r.Unfiltered, Progress: r.Progress,
	})
	if err != nil {
		return x, w, err
	}
	r.Unfiltered = !filtered
	frames := kernel.View(x.Rows*w.Frames, w.Side*w.Side, x.Data)
	controlled, _ := inOrder(frames).gainControlled()
	for i, gain := range controlled.gains {
		kernel.Scale(frames.Row(i), frames.Row(i), gain)
	}
	return x, w, nil
}
