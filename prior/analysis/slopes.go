package analysis

import (
	"context"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/stat"
)

// Slopes are those of the mean spectrum of a set, and of each image in it.
type Slopes struct {
	Slope
	// Mean, Median and Deviation describe the power slopes of the images.
	Mean      float64      `json:"mean_power_slope"`
	Median    float64      `json:"median_power_slope"`
	Deviation float64      `json:"power_slope_deviation"`
	Images    []ImageSlope `json:"images"`

	spectrum *Spectrum
}

// MeasureSlopes fits a power law to each image's spectrum, and to [MeasureSpectrum]'s.
func MeasureSlopes(ctx context.Context, set *dataset.Set, opts SpectrumOptions) (*Slopes, error) {
	spectrum, err := MeasureSpectrum(ctx, set, opts)
	if err != nil {
		return nil, err
	}
	s := &Slopes{Slope: spectrum.Slope, Images: spectrum.each, spectrum: spectrum}
	s.Mean, s.Deviation = stat.PopMeanStdDev(valuesOf(s.Images, ImageSlope.power), nil)
	s.Median = medianOf(s.Images, ImageSlope.power)
	return s, nil
}

func (m ImageSlope) power() float64 { return m.PowerSlope }

// Facts implements [Result].
func (s *Slopes) Facts() []Fact {
	const listed = 20
	f := s.Slope.facts()
	if len(s.Images) == 1 {
		return f
	}
	f.add("each image", "power slope %.2f ± %.2f over %d images, median %.2f",
		s.Mean, s.Deviation, len(s.Images), s.Median)
	for _, m := range s.Images[:min(listed, len(s.Images))] {
		f.add("", "%5.2f (amplitude %5.2f)  %s", m.PowerSlope, m.AmplitudeSlope, m.Name)
	}
	if len(s.Images) > listed {
		f.add("", "and %d more, which the JSON lists", len(s.Images)-listed)
	}
	return f
}

// Pictures implements [Result].
func (s *Slopes) Pictures() []Picture {
	slopes := slices.Sorted(slices.Values(valuesOf(s.Images, ImageSlope.power)))
	return plotPictures("slope", 2, s.spectrum.radialPlot(), figure.Plot{
		Title: "Each image", XLabel: "power slope", YLabel: "rank",
		Series: []figure.Series{{Style: figure.Points, X: slopes, Y: countFromOne(len(slopes))}},
	})
}

// countFromOne returns 1, 2, ... n.
func countFromOne(n int) []float64 {
	counts := make([]float64, n)
	for i := range counts {
		counts[i] = float64(i + 1)
	}
	return counts
}
