package analysis

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/prior"
)

// TuningOptions are the settings of [MeasureTuning], [MeasurePhaseInvariance] and
// [MeasureTopography].
type TuningOptions struct {
	// Basis measures the features that generate a patch, not the filters.
	Basis bool
	// Seed chooses the random control, where there is one.
	Seed uint64
}

// A TuningSummary tells Gabor-like units from others. Frequencies and bandwidths are
// those of [GratingTuning], and lengths are in pixels.
type TuningSummary struct {
	// The shares of the four shapes.
	GaborShare   float64 `json:"gabor_share"`
	BlobShare    float64 `json:"blob_share"`
	FourierShare float64 `json:"fourier_share"`
	OtherShare   float64 `json:"other_share"`
	// WellFitted is the share of units, of any shape, of which a Gabor function
	// explains 70% or more.
	WellFitted float64 `json:"well_fitted"`
	// HorizontalShare and VerticalShare are within 7.5° of these orientations. Chance
	// gives each a twelfth.
	HorizontalShare float64 `json:"horizontal_share"`
	VerticalShare   float64 `json:"vertical_share"`

	MedianExplained    float64 `json:"median_explained"`
	MedianSpread       float64 `json:"median_spread"`
	MedianOrientedness float64 `json:"median_orientedness"`
	MedianAcross       float64 `json:"median_across"`
	MedianAlong        float64 `json:"median_along"`
	MedianFrequency    float64 `json:"median_frequency"`
	MedianOctaves      float64 `json:"median_bandwidth_octaves"`
	MedianDegrees      float64 `json:"median_bandwidth_degrees"`

	// Frequencies are in cycles a pixel, and Orientations in degrees.
	Frequencies  Shares `json:"frequencies"`
	Orientations Shares `json:"orientations"`
}

func summarizeTuning(units []UnitTuning) TuningSummary {
	share := func(s Shape) float64 { return shareOf(units, func(t UnitTuning) bool { return t.Shape == s }) }
	frequency := func(t UnitTuning) float64 { return t.Frequency }
	// A bin holds six angles of the grid, and its edges lie between two.
	const bins, first = 12, -8.75
	orientations := sharesOf(valuesOf(units, func(t UnitTuning) float64 {
		return math.Mod(inDegrees(t.Angle)-first, 180) + first
	}), first, first+180, bins)
	return TuningSummary{
		GaborShare: share(ShapeGabor), BlobShare: share(ShapeBlob), FourierShare: share(ShapeFourier),
		OtherShare:      share(ShapeOther),
		WellFitted:      shareOf(units, func(t UnitTuning) bool { return t.Gabor.Explained >= wellExplained }),
		HorizontalShare: orientations.Shares[0], VerticalShare: orientations.Shares[bins/2],
		MedianExplained:    medianOf(units, func(t UnitTuning) float64 { return t.Gabor.Explained }),
		MedianSpread:       medianOf(units, func(t UnitTuning) float64 { return t.Spread }),
		MedianOrientedness: medianOf(units, func(t UnitTuning) float64 { return t.Orientedness }),
		MedianAcross:       medianOf(units, func(t UnitTuning) float64 { return t.Gabor.Across }),
		MedianAlong:        medianOf(units, func(t UnitTuning) float64 { return t.Gabor.Along }),
		MedianFrequency:    medianOf(units, frequency),
		MedianOctaves:      medianOf(units, func(t UnitTuning) float64 { return t.FrequencyBandwidth }),
		MedianDegrees:      medianOf(units, func(t UnitTuning) float64 { return inDegrees(t.AngleBandwidth) }),
		Frequencies:        sharesOf(valuesOf(units, frequency), 0, 0.75, 24), Orientations: orientations,
	}
}

func (s TuningSummary) facts(side int) (f facts) {
	f.add("shapes", "%.0f%% Gabor-like, %.0f%% blobs, %.0f%% Fourier-like, %.0f%% other",
		100*s.GaborShare, 100*s.BlobShare, 100*s.FourierShare, 100*s.OtherShare)
	f.add("Gabor fits", "explain a median of %.0f%% of the variance, and %.0f%% or more in %.0f%% of units",
		100*s.MedianExplained, 100*wellExplained, 100*s.WellFitted)
	f.add("envelope", "median widths %.1f x %.1f pixels; median spread %.2f of the patch's",
		s.MedianAcross, s.MedianAlong, s.MedianSpread)
	f.add("frequency", "median %.3f cycles/pixel (%.1f a patch); median bandwidth %.2f octaves",
		s.MedianFrequency, s.MedianFrequency*float64(side), s.MedianOctaves)
	f.add("orientation", "%.0f%% horizontal, %.0f%% vertical (chance 8%%); median bandwidth %.0f degrees",
		100*s.HorizontalShare, 100*s.VerticalShare, s.MedianDegrees)
	return f
}

// Tuning is the result of [MeasureTuning].
type Tuning struct {
	Patch int `json:"patch"`
	TuningSummary
	Units []UnitTuning `json:"units"`

	patterns prior.Matrix
}

// MeasureTuning probes each unit of a model with gratings, and fits a Gabor function
// to it. Of colour, stereo and video it takes the strongest view or frame, along its
// strongest direction of colour.
func MeasureTuning(ctx context.Context, m *prior.Model, opts TuningOptions) (*Tuning, error) {
	u, err := unitsOf(m)
	if err != nil {
		return nil, err
	}
	t, _, err := u.tune(ctx, opts)
	return t, err
}

func (u units) tune(ctx context.Context, opts TuningOptions) (*Tuning, gratingTable, error) {
	vectors := u.filters
	if opts.Basis {
		vectors = u.features
	}
	patterns, side, err := u.spatial(vectors)
	if err != nil {
		return nil, gratingTable{}, err
	}
	tunings, table, err := tunePatterns(ctx, patterns, side)
	if err != nil {
		return nil, table, err
	}
	return &Tuning{side, summarizeTuning(tunings), tunings, patterns}, table, nil
}

// Facts implements [Result].
func (t *Tuning) Facts() []Fact {
	var f facts
	f.add("units", "%d, of %dx%[2]d pixels", len(t.Units), t.Patch)
	return append(f, t.facts(t.Patch)...)
}

// Pictures returns the curves of a few units with the histograms of all, and each
// unit beside its Gabor function.
func (t *Tuning) Pictures() []Picture {
	var shown []GratingTuning
	for i := range min(5, len(t.Units)) {
		shown = append(shown, t.Units[i*len(t.Units)/min(5, len(t.Units))].GratingTuning)
	}
	explained := sharesOf(valuesOf(t.Units, func(t UnitTuning) float64 { return t.Gabor.Explained }), 0, 1, 20)
	plots := append(tuningCurvePlots(shown), t.Frequencies.plot("best frequency, cycles / pixel"),
		t.Orientations.plot("best orientation, degrees from horizontal"),
		explained.plot("variance that a Gabor function explains"))
	fits := mosaic.Sheet{Width: t.Patch, Height: t.Patch, Group: 2}
	for i, pattern := range kernel.Rows(t.patterns) {
		fit := slices.Clone(pattern)
		t.Units[i].Gabor.Draw(fit, t.Patch)
		fits.Patches = append(fits.Patches, pattern, fit)
	}
	return append(plotPictures("tuning", 3, plots...), sheetPicture("gabor-fits", fits))
}
