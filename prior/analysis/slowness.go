package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// DefaultSlownessSamples is the number of pairs of frames that are measured.
const DefaultSlownessSamples = 20_000

// A quadratic unit counts as invariant to phase up to invariantModulation, and as
// oriented from orientedSelectivity.
const invariantModulation, orientedSelectivity = 0.3, 0.5

// SlownessOptions are the settings of [MeasureSlowness].
type SlownessOptions struct {
	Samples int
	// Lag is the number of frames from the first of a pair to the second. The
	// default is the model's own, or 1.
	Lag int
	// Unfiltered leaves out temporal whitening, as is done anyway for a model that
	// was learned without.
	Unfiltered bool
	Seed       uint64
}

// A UnitSlowness says how one unit's response s changes from frame to frame.
type UnitSlowness struct {
	// Change is the mean of (s(t) - s(t - lag))² over the variance of s: 0 for a
	// constant, and 2 if the frames are unrelated.
	Change float64 `json:"change"`
	// MagnitudeCorrelation is the correlation of |s(t)| and |s(t - lag)|.
	MagnitudeCorrelation float64 `json:"magnitude_correlation"`
	// Tuning is given for quadratic units.
	Tuning *QuadraticTuning `json:"tuning,omitempty"`
}

// Slowness says how a model's responses to video change over time.
type Slowness struct {
	Samples                    int     `json:"samples"`
	Lag                        int     `json:"lag"`
	LeastChange                float64 `json:"least_change"`
	MedianChange               float64 `json:"median_change"`
	MedianMagnitudeCorrelation float64 `json:"median_magnitude_correlation"`
	// Linkage is nil unless the model is autoregressive, and Invariance unless it
	// is quadratic.
	*Linkage
	*Invariance
	Units []UnitSlowness `json:"units"`
}

// Invariance sums up the tuning of quadratic units.
type Invariance struct {
	MedianModulation   float64 `json:"median_modulation"`
	MedianSelectivity  float64 `json:"median_selectivity"`
	MedianOrientedness float64 `json:"median_orientedness"`
	MedianPairing      float64 `json:"median_pairing"`
	// InvariantShare is that of the units with a modulation of at most 0.3, and
	// ComplexShare that of those which also have a selectivity of at least 0.5.
	InvariantShare float64 `json:"invariant_share"`
	ComplexShare   float64 `json:"complex_share"`

	stimuli mosaic.Sheet
}

// MeasureSlowness measures a model of grey patches on pairs of frames, which are
// prepared as [estimate.DrawSequences] says.
func MeasureSlowness(
	ctx context.Context, m *prior.Model, clips *dataset.Clips, opts SlownessOptions,
) (*Slowness, error) {
	layout, trained := m.Layout(), m.Training.Settings
	if _, err := m.Responses(kernel.NewMatrix(1, max(1, layout.Inputs()))); err != nil {
		return nil, err
	}
	side := layout.Geometry().Side
	if side*side != layout.Inputs() {
		return nil, fmt.Errorf("the model describes %v, not grey patches of one frame: "+
			"use one that is learned from video, such as the kind sfa", layout)
	}
	s := &Slowness{Lag: cmp.Or(opts.Lag, trained.Lag, 1)}
	pairs, _, err := estimate.DrawSequences(ctx, clips, estimate.Options{Patch: side, Lag: s.Lag, Seed: opts.Seed,
		Samples: cmp.Or(opts.Samples, DefaultSlownessSamples), Unfiltered: opts.Unfiltered || trained.Unfiltered})
	if err != nil {
		return nil, err
	}
	if s.Samples = pairs.Rows; s.Samples < 3 {
		return nil, fmt.Errorf("%d pairs of frames are too few: give more video or samples", s.Samples)
	}
	if s.Units, err = unitSlowness(ctx, m, pairs); err != nil {
		return nil, err
	}
	s.LeastChange = floats.Min(valuesOf(s.Units, UnitSlowness.change))
	s.MedianChange = medianOf(s.Units, UnitSlowness.change)
	s.MedianMagnitudeCorrelation = medianOf(s.Units, UnitSlowness.magnitudeCorrelation)
	f, ok := m.Params.(*prior.Features)
	if !ok {
		return s, nil
	}
	if isQuadratic(f) {
		err = s.measureInvariance(ctx, f, side)
	} else if u, nonlinear := unitsOf(m); nonlinear == nil && hasLinks(f) {
		s.Linkage, err = measureLinkage(ctx, u, f.Coupling, side)
	}
	return s, err
}

func (u UnitSlowness) change() float64               { return u.Change }
func (u UnitSlowness) magnitudeCorrelation() float64 { return u.MagnitudeCorrelation }

// unitSlowness measures each unit on pairs of patches, one a row.
func unitSlowness(ctx context.Context, m *prior.Model, pairs prior.Matrix) ([]UnitSlowness, error) {
	responses, err := m.Responses(kernel.View(2*pairs.Rows, pairs.Cols/2, pairs.Data))
	if err != nil {
		return nil, err
	}
	units := make([]UnitSlowness, responses.Cols)
	byUnit := kernel.View(pairs.Rows, 2*len(units), responses.Data).Transpose()
	return units, parallel.Try(ctx, len(units), func(_, i int) error {
		before, after := asFloat64s(byUnit.Row(i)), asFloat64s(byUnit.Row(len(units)+i))
		variance := (stat.PopVariance(before, nil) + stat.PopVariance(after, nil)) / 2
		change := math.Pow(floats.Distance(before, after, 2), 2) / float64(pairs.Rows) / variance
		correlation := stat.Correlation(valuesOf(before, math.Abs), valuesOf(after, math.Abs), nil)
		if sum := change + correlation; !math.IsNaN(sum - sum) { // a unit that never responds keeps zeros
			units[i] = UnitSlowness{Change: change, MagnitudeCorrelation: correlation}
		}
		return nil
	})
}

func (s *Slowness) measureInvariance(ctx context.Context, f *prior.Features, side int) error {
	forms := quadraticForms(f)
	tunings, err := tuneQuadratic(ctx, forms, side)
	for i := range tunings {
		s.Units[i].Tuning = &tunings[i]
	}
	invariant := func(t QuadraticTuning) bool { return t.Modulation <= invariantModulation }
	s.Invariance = &Invariance{
		MedianModulation:   medianOf(tunings, func(t QuadraticTuning) float64 { return t.Modulation }),
		MedianSelectivity:  medianOf(tunings, func(t QuadraticTuning) float64 { return t.Selectivity }),
		MedianOrientedness: medianOf(tunings, func(t QuadraticTuning) float64 { return t.Orientedness }),
		MedianPairing:      medianOf(tunings, func(t QuadraticTuning) float64 { return t.Pairing }),
		InvariantShare:     shareOf(tunings, invariant),
		ComplexShare: shareOf(tunings, func(t QuadraticTuning) bool {
			return invariant(t) && t.Selectivity >= orientedSelectivity
		}),
		stimuli: stimulusSheet(f.Layout, forms),
	}
	return err
}

// Facts implements [Result].
func (s *Slowness) Facts() []Fact {
	var f facts
	f.add("measured", "%d units on %d pairs of frames at lag %d", len(s.Units), s.Samples, s.Lag)
	f.add("squared change", "%s; 2 if frames are unrelated", spread(valuesOf(s.Units, UnitSlowness.change)))
	f.add("magnitude correlation", "%s", spread(valuesOf(s.Units, UnitSlowness.magnitudeCorrelation)))
	if l := s.Linkage; l != nil {
		f.add("strongest links", "join units %.0f degrees and %.1f pixels apart (medians)",
			l.LinkedDegrees, l.LinkedPixels)
		f.add("all pairs", "are %.0f degrees and %.1f pixels apart", l.PairDegrees, l.PairPixels)
		f.add("layout", "%.0f%% of horizontal and vertical units lie next to their own kind; by chance %.0f%%",
			100*l.Separation, 100*l.ChanceSeparation)
	}
	if v := s.Invariance; v != nil {
		f.add("invariant to phase", "%.0f%% of the units; median modulation %.2f",
			100*v.InvariantShare, v.MedianModulation)
		f.add("and oriented", "%.0f%% of the units; median selectivity %.2f", 100*v.ComplexShare, v.MedianSelectivity)
		f.add("exciting inputs", "median orientedness %.2f; 1 for stripes", v.MedianOrientedness)
		f.add("pairing", "median %.2f; 1 for the energy of two filters", v.MedianPairing)
	}
	return f
}

// Pictures implements [Result].
func (s *Slowness) Pictures() (pictures []Picture) {
	byUnit := func(label string, value func(UnitSlowness) float64) figure.Plot {
		series := figure.Series{Style: figure.Points, Y: valuesOf(s.Units, value)}
		for i := range s.Units {
			series.X = append(series.X, float64(i))
		}
		return figure.Plot{XLabel: "unit", YLabel: label, Series: []figure.Series{series}}
	}
	plots := []figure.Plot{byUnit("mean squared change", UnitSlowness.change),
		byUnit("correlation of magnitudes", UnitSlowness.magnitudeCorrelation)}
	if s.Linkage != nil {
		plots = append(plots, s.Linkage.plots...)
	}
	if s.Invariance != nil {
		plots = append(plots, byUnit("modulation by phase", func(u UnitSlowness) float64 {
			return u.Tuning.Modulation
		}),
			byUnit("selectivity for orientation", func(u UnitSlowness) float64 { return u.Tuning.Selectivity }))
		pictures = append(pictures, sheetPicture("stimuli", s.stimuli))
	}
	return append(plotPictures("slowness", 2, plots...), pictures...)
}
