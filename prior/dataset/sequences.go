package dataset

import (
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

// SequenceOptions say which blocks [DrawSequences] draws.
type SequenceOptions struct {
	// Window, Lag, Count and Seed are as for [DrawBlocks].
	Window     prior.Window
	Lag, Count int
	Seed       uint64
	// Unfiltered leaves out the temporal whitening.
	Unfiltered bool
	Progress   prior.ProgressFunc
}

// DrawSequences returns blocks of video in which each pixel is whitened in time by
// a causal filter, and each frame has lost its mean. filtered is false if that
// filter was left out, by request or because the shots are too short for it.
func DrawSequences(ctx context.Context, clips *Clips, opts SequenceOptions) (x prior.Matrix, filtered bool, _ error) {
	taps, err := opts.temporalFilter(ctx, clips)
	if err != nil {
		return x, false, err
	}
	side, frames, lag := opts.Window.Side, max(1, opts.Window.Frames), max(1, opts.Lag)
	var offsets []int
	for i := range frames * len(taps) {
		offsets = append(offsets, i/len(taps)*lag+i%len(taps))
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	b, err := newBlocks(ctx, clips, side, offsets, max(1, opts.Count), opts.Seed)
	if err != nil {
		return x, false, err
	}
	opts.Progress.Count("cutting blocks", 0, 1)
	frame, pixels := prior.Layout{Patch: side, Planes: 1}, side*side
	x, err = b.matrix(ctx, frames*pixels, func(row, block []float32) {
		for f := range frames {
			now, _ := slices.BinarySearch(offsets, f*lag+len(taps)-1)
			patch := row[f*pixels:][:pixels]
			for k, tap := range taps {
				kernel.Axpy(patch, block[(now-k)*pixels:], float32(tap))
			}
			frame.RemoveDC(patch)
		}
	})
	return x, len(taps) > 1, err
}

// temporalFilter returns the taps that whiten the clips in time, for blocks of the
// window. Short shots get fewer, and one tap if
// they have no frames to spare.
func (o SequenceOptions) temporalFilter(ctx context.Context, clips *Clips) ([]float64, error) {
	b, err := evenBlocks(ctx, clips, o.Window, o.Lag, 1, o.Seed)
	if err != nil {
		return nil, err
	}
	if clips.Still() {
		return nil, errors.New("every frame of the video is the same: give one in which something moves")
	}
	shot := b.typicalShot()
	taps := min(spectral.TemporalTaps, 1+(shot-b.span)/2)
	if o.Unfiltered || taps < 2 {
		return []float64{1}, nil
	}
	courses, err := DrawBlocks(ctx, clips, prior.Window{Side: 1, Frames: min(courseFrames, shot&^1)},
		1, courseCount, o.Seed)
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
