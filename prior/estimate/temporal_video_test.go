package estimate

import (
	"math"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster/testimage"
)

func TestSequencesAreWhitenedInTimeAndNormalized(t *testing.T) {
	clips := ClipsOf(testimage.Flicker(24, 80, 0.9))
	for _, c := range []struct {
		opts      Options
		low, high float64 // of the correlation of the two frames
	}{
		{Options{Unfiltered: true}, 0.88, 0.92}, {Options{Unfiltered: true, Lag: 3}, 0.7, 0.76},
		// The filter passes the slow half of the spectrum, and makes that flat.
		{Options{}, 0.3, 0.7}, {Options{Lag: 4}, -0.1, 0.15}, {Options{Lag: 15}, -0.1, 0.1},
	} {
		c.opts.Patch, c.opts.Samples = 6, 2000
		x, window, err := DrawSequences(t.Context(), clips, c.opts)
		if err != nil || window != (prior.Window{Side: 6, Planes: 1, Frames: 2}) || x.Rows != 2000 {
			t.Fatalf("%d rows of %v, error %v", x.Rows, window, err)
		}
		var products float64
		for _, pair := range kernel.Rows(x) {
			products += float64(kernel.Dot(pair[:36], pair[36:]))
			if sum, norm := kernel.Dot(pair[36:], ones[:]), kernel.Norm(pair[36:]); math.Abs(float64(sum)) > 1e-4 ||
				norm > 1 || norm < 0.3 {
				t.Fatalf("a frame has sum %g and norm %g", sum, norm)
			}
		}
		if got := 2 * products / kernel.SumOfSquares(x.Data); got < c.low || got > c.high {
			t.Errorf("lag %d, unfiltered %t: correlation %.2f", c.opts.Lag, c.opts.Unfiltered, got)
		}
	}
}

func TestShortClipsGetAShorterFilterOrAnError(t *testing.T) {
	for frames := 1; frames <= 7; frames++ {
		m, err := TrainVideo(t.Context(), ClipsOf(testimage.Flicker(16, frames, 0.9)),
			Options{Kind: prior.KindSFA, Patch: 3})
		if frames == 1 {
			if err == nil || !strings.Contains(err.Error(), "only one frame") {
				t.Errorf("one frame: error %v", err)
			}
		} else if err != nil || m.Layout() != (prior.Layout{Patch: 3, Planes: 1}) ||
			m.Training.Settings.Unfiltered != (frames < 4) {
			t.Errorf("%d frames: error %v", frames, err)
		}
	}
}

func TestSpaceTimeFeaturesMoveWithTheVideo(t *testing.T) {
	const side = 5
	m, err := TrainVideo(t.Context(), ClipsOf(testimage.Pan(48, 20, 1)),
		Options{Patch: side, Frames: 2, Dims: 12, Samples: 3000, Tolerance: 1e-3})
	if err != nil {
		t.Fatal(err)
	}
	for k, feature := range kernel.Rows(m.Params.(*prior.Linear).Basis.Transpose())[:12] {
		for i, v := range feature[side*side:] {
			if i%side < side-1 && math.Abs(float64(v-feature[i+1])) > 0.05*kernel.Norm(feature) {
				t.Fatalf("the second frame of feature %d is not the first moved left: %v", k, feature)
			}
		}
	}
}
