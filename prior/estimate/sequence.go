package estimate

import (
	"cmp"
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

// The kinds that learn from change take pairs of patches, of this side and number.
const temporalPatch, temporalPairs = 11, 200_000

var sequenceSettings = []*Setting{
	{Name: "unfiltered", Usage: "leave out temporal whitening", Video: true},
	{Name: "shuffled", Usage: "as a control, pair frames at random", Video: true},
}

// temporalKind completes a kind that learns from change over time.
func temporalKind(k kind) kind {
	k.input, k.takes = sequences, append(k.takes, sequenceSettings...)
	k.defaults.Patch, k.defaults.Samples = temporalPatch, cmp.Or(k.defaults.Samples, temporalPairs)
	return k
}

// inOrder returns the view of the rows of x as they are.
func inOrder(x matrix) samples {
	s := samples{matrix: x, order: make([]int, x.Rows), mean: make([]float32, x.Cols)}
	for i := range s.order {
		s.order[i] = i
	}
	return s
}

// A sequence is white frames, and the spans of time that are learned from.
type sequence struct {
	whitening
	layout prior.Layout // of one frame
	place  []int        // the row of z that holds each frame, in order of time
	starts []int        // the first frame of each span, in random order
	// A span has length frames, which lie step apart.
	length, step int
}

// sequence whitens the frames of x, as [run.whiten] does. If the rows of x are
// blocks of video, the spans are all runs of length frames within a block.
// Otherwise each row is a frame, and those of a span lie r.Lag rows apart.
func (r *run) sequence(x matrix, layout prior.Layout, length, usualDims int) (sequence, error) {
	r.Lag = max(1, r.Lag)
	s, unbroken := sequence{layout: layout, length: length, step: r.Lag}, x.Rows
	if w := layout.Window; w.Frames > 0 {
		s.layout, s.step, unbroken = prior.Layout{Patch: w.Side, Planes: w.Planes}, 1, w.Frames
	}
	if (unbroken-1)/s.step < length-1 {
		return s, fmt.Errorf("%d rows are too few for %d that lie %d apart: give a longer sequence, "+
			"or a smaller lag or frames", unbroken, length, s.step)
	}
	// The frames are held centred and white, and the spans both ways round.
	size := s.layout.Inputs()
	count := x.Rows * (x.Cols / size)
	spans := count / unbroken * (unbroken - (length-1)*s.step)
	if err := checkMemory(size*2*(count+spans*length), "samples or frames"); err != nil {
		return s, err
	}
	frames, times := withoutGaps(kernel.View(count, size, x.Clone().Data))
	present := make([]bool, count)
	for i, time := range times {
		s.layout.RemoveDC(frames.Row(i))
		present[time] = true
	}
	for _, start := range times {
		whole := start%unbroken+(length-1)*s.step < unbroken
		for f := 1; f < length && whole; f++ {
			whole = present[start+f*s.step]
		}
		if whole {
			s.starts = append(s.starts, start)
		}
	}
	if len(s.starts) == 0 {
		return s, fmt.Errorf("no %d rows that lie %d apart are all free of NaN and infinities", length, s.step)
	}
	r.random("spans").Shuffle(len(s.starts), func(i, j int) { s.starts[i], s.starts[j] = s.starts[j], s.starts[i] })
	// A few scenes lack the symmetry that gives patches of photographs a mean of zero.
	mean := r.centre(frames, prior.Layout{Columns: size}).mean
	for i := range frames.Rows {
		kernel.Axpy(frames.Row(i), mean, -1)
	}
	var err error
	if s.whitening, err = r.whiten(frames, s.layout, usualDims); err != nil {
		return s, err
	}
	s.mean, s.place = mean, make([]int, count)
	for row, frame := range s.order {
		if r.Shuffled {
			frame = row
		}
		s.place[times[frame]] = row
	}
	return s, nil
}

// withoutGaps moves the finite rows of frames up, and returns them with their former numbers.
func withoutGaps(frames matrix) (kept matrix, times []int) {
	for i := range frames.Rows {
		if dataset.Finite(frames.Row(i)) {
			copy(frames.Row(len(times)), frames.Row(i))
			times = append(times, i)
		}
	}
	return linalg.RowRange(frames, 0, len(times)), times
}

// spans returns those from the i-th up to the j-th, one a row, with their white
// frames side by side.
func (s sequence) spans(i, j int) matrix {
	n := s.z.Cols
	z := kernel.NewMatrix(j-i, s.length*n)
	parallel.For((z.Rows+sumRows-1)/sumRows, func(_, job int) {
		for k := job * sumRows; k < min(z.Rows, (job+1)*sumRows); k++ {
			for f := range s.length {
				copy(z.Row(k)[f*n:], s.z.Row(s.place[s.starts[i+k]+f*s.step]))
			}
		}
	})
	return z
}

// objective returns one of all the spans, whose contrast is still open.
func (s sequence) objective() *objective {
	z := s.spans(0, len(s.starts))
	return inChunks(z, inOrder(z).order, s.length)
}

// units returns the model whose filters, for white frames, are the orthonormal
// rows of v.
func (s sequence) units(v matrix) *prior.Features {
	return &prior.Features{Layout: s.layout, Form: prior.FormLinear, Mean: s.mean,
		Filters: linalg.Mul(v, s.filters), Basis: linalg.Mul(v, s.features).Transpose()}
}

// strongestFirst orders the rows of v by the energy of their features, as in ICA.
func (s sequence) strongestFirst(v matrix) matrix {
	return linalg.PickRows(v, byEnergy(linalg.Mul(v, s.features), 1))
}
