package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

const (
	// separableFrom is the separability from which a unit counts as separable. A
	// drifting grating has 0.5.
	separableFrom = 0.8
	// shownMotions is the number of features in the picture.
	shownMotions = 60
)

// Motion says how the features of a model of space-time blocks change over time.
type Motion struct {
	Lag                int     `json:"lag"` // the frames from one that was used to the next
	MedianSeparability float64 `json:"median_separability"`
	SeparableShare     float64 `json:"separable_share"`
	MedianChange       float64 `json:"median_change"`
	MedianDuration     float64 `json:"median_duration"`

	Units []MotionUnit `json:"units"`

	units units
}

// A MotionUnit describes one feature, whose frames are f(t).
type MotionUnit struct {
	// Separability is the share of the energy in the best product of one pattern
	// and one time course.
	Separability float64 `json:"separability"`
	// Change is Σ|f(t+1) - f(t)|² / Σ(|f(t+1)|² + |f(t)|²): 0 for a still feature, 1
	// for unrelated frames, and 2 for frames that alternate in sign.
	Change float64 `json:"change"`
	// Duration is (Σ|f(t)|²)² / Σ|f(t)|⁴, the number of frames that share the energy.
	Duration float64 `json:"duration"`
}

// MeasureMotion measures the features of a model of space-time blocks.
func MeasureMotion(ctx context.Context, m *prior.Model) (*Motion, error) {
	u, err := unitsOf(m)
	if err != nil {
		return nil, err
	}
	if u.Window.Frames == 0 {
		return nil, fmt.Errorf("the model describes %v, not blocks of video: "+
			"learn one of the kind ica from video", u.Layout)
	}
	r := &Motion{Lag: max(1, m.Training.Settings.Lag), Units: make([]MotionUnit, u.features.Rows), units: u}
	err = parallel.Try(ctx, len(r.Units), func(_, i int) error {
		r.Units[i] = motionOf(kernel.View(u.Window.Frames, u.Columns/u.Window.Frames, u.features.Row(i)))
		return nil
	})
	r.MedianSeparability = medianOf(r.Units, func(u MotionUnit) float64 { return u.Separability })
	r.SeparableShare = shareOf(r.Units, func(u MotionUnit) bool { return u.Separability >= separableFrom })
	r.MedianChange = medianOf(r.Units, func(u MotionUnit) float64 { return u.Change })
	r.MedianDuration = medianOf(r.Units, func(u MotionUnit) float64 { return u.Duration })
	return r, err
}

// motionOf takes a frame in each row.
func motionOf(frames prior.Matrix) (u MotionUnit) {
	var changes, pairs, sum, squares float64
	difference := make([]float32, frames.Cols)
	for t, frame := range kernel.Rows(frames) {
		energy := kernel.SumOfSquares(frame)
		sum, squares = sum+energy, squares+energy*energy
		if t > 0 {
			kernel.Combine(difference, frame, frames.Row(t-1), 1, -1)
			changes, pairs = changes+kernel.SumOfSquares(difference), pairs+energy+kernel.SumOfSquares(frames.Row(t-1))
		}
	}
	_, u.Separability = strongestColour(frames) // the same rank-1 fit, with frames for planes
	u.Change, u.Duration = changes/cmp.Or(pairs, 1), sum*sum/cmp.Or(squares, 1)
	return u
}

// Facts implements [Result].
func (r *Motion) Facts() []Fact {
	var f facts
	f.add("units", "%d, of %v that lie %d apart", len(r.Units), r.units.Layout, r.Lag)
	f.add("separability", "median %.2f; %.0f%% of units are above %g",
		r.MedianSeparability, 100*r.SeparableShare, separableFrom)
	f.add("change", "median %.2f from frame to frame (0 still, 1 unrelated)", r.MedianChange)
	f.add("duration", "median %.1f frames", r.MedianDuration)
	return f
}

// Pictures implements [Result].
func (r *Motion) Pictures() []Picture {
	order := make([]int, len(r.Units))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.Units[a].Change, r.Units[b].Change) })
	shown := kernel.NewMatrix(min(shownMotions, len(order)), r.units.Columns)
	for i := range shown.Rows {
		copy(shown.Row(i), r.units.features.Row(order[i*len(order)/shown.Rows]))
	}
	histogram := func(high float64, value func(MotionUnit) float64) Shares {
		return sharesOf(valuesOf(r.Units, value), 0, high, 20)
	}
	return append(plotPictures("motion_histograms", 3,
		histogram(1, func(u MotionUnit) float64 { return u.Separability }).plot("separability"),
		histogram(2, func(u MotionUnit) float64 { return u.Change }).plot("change from frame to frame"),
		histogram(float64(r.units.Window.Frames), func(u MotionUnit) float64 {
			return u.Duration
		}).plot("duration in frames")),
		sheetPicture("motion", sheetOf(r.units.Layout, shown)))
}
