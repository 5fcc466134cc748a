package estimate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
)

// The temporal whitening filter is designed on courseCount time courses of single
// pixels, of at most courseFrames frames. More make its spectrum smoother and finer.
const courseCount, courseFrames = 20_000, 64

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
		return x, w, errors.New("change needs at least two --frames")
	}
	taps, err := r.temporalFilter(clips, w)
	if err != nil {
		return x, w, err
	}
	var offsets []int
	for i := range w.Frames * len(taps) {
		offsets = append(offsets, i/len(taps)*r.Lag+i%len(taps))
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	b, err := newBlocks(r.ctx, clips, w.Side, offsets, r.Samples, r.Seed)
	if err != nil {
		return x, w, err
	}
	r.Progress(Progress{Stage: "cutting blocks", Total: 1})
	frame := prior.Layout{Patch: w.Side, Planes: 1}
	pixels := frame.Pixels()
	x, err = b.matrix(r.ctx, w.Frames*pixels, func(row, block []float32) {
		for f := range w.Frames {
			now, _ := slices.BinarySearch(offsets, f*r.Lag+len(taps)-1)
			patch := row[f*pixels:][:pixels]
			for k, tap := range taps {
				kernel.Axpy(patch, block[(now-k)*pixels:], float32(tap))
			}
			frame.RemoveDC(patch)
		}
	})
	if err != nil {
		return x, w, err
	}
	frames := kernel.View(x.Rows*w.Frames, pixels, x.Data)
	controlled, _ := inOrder(frames).gainControlled()
	for i, gain := range controlled.gains {
		kernel.Scale(frames.Row(i), frames.Row(i), gain)
	}
	return x, w, nil
}

// temporalFilter returns the taps that whiten the clips in time, for blocks of the
// window. Short shots get fewer, and one tap, which is recorded as unfiltered, if
// they have no frames to spare.
func (r *run) temporalFilter(clips *Clips, w prior.Window) ([]float64, error) {
	b, err := evenBlocks(r.ctx, clips, w, r.Lag, 1, r.Seed)
	if err != nil {
		return nil, err
	}
	if clips.Still() {
		return nil, errors.New("every frame of the video is the same: give one in which something moves")
	}
	shot := b.typicalShot()
	taps := min(spectral.TemporalTaps, 1+(shot-b.span)/2)
	if r.Unfiltered = r.Unfiltered || taps < 2; r.Unfiltered {
		return []float64{1}, nil
	}
	courses, err := DrawBlocks(r.ctx, clips, prior.Window{Side: 1, Frames: min(courseFrames, shot&^1)}, 1, courseCount, r.Seed)
	if err != nil {
		return nil, err
	}
	return spectral.CausalWhitener(spectral.CoursePower(courses), spectral.TemporalCutoff, taps), nil
}

// typicalShot returns the most frames such that three quarters of the places lie in
// stretches that have so many.
func (b *blocks) typicalShot() int {
	places := map[int]int{}
	for i, s := range b.stretches {
		places[len(s.frames)] += b.starts[i+1] - b.starts[i]
	}
	length := 0
	for shorter := 0; 4*shorter <= b.starts[len(b.stretches)]; shorter += places[length] {
		length++
	}
	return length
}
