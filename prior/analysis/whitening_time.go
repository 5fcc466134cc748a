package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math/cmplx"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
)

const (
	// DefaultCourses is the number of time courses that are measured.
	DefaultCourses = 100_000
	// usualRate is taken for video that states none.
	usualRate = 25
)

// TemporalWhiteningOptions are the settings of [MeasureTemporalWhitening].
type TemporalWhiteningOptions struct {
	// Frames is the length of a pixel's time course, as in [SpaceTimeOptions], and
	// Samples their number.
	Frames, Samples int
	// Cutoff is the frequency at which noise is taken to have as much power as the
	// signal, in Hz. The default is 0.28 of the frame rate, which is taken to be 25 Hz
	// if the video does not state it.
	Cutoff float64
	Seed   uint64
}

// TemporalWhitening is the causal filter that whitens the time courses of pixels
// and stops their noise. The curves are against cycles a frame.
type TemporalWhitening struct {
	Samples int     `json:"samples"`
	Frames  int     `json:"frames"`
	Rate    float64 `json:"rate"`
	Cutoff  float64 `json:"cutoff_hz"`
	// Peak is the frequency of the greatest gain, and StillGain the gain for what
	// does not change, over that.
	Peak      float64 `json:"peak_hz"`
	StillGain float64 `json:"still_gain"`
	// Flatness describes the power of the filtered courses, and Before that of the input.
	Flatness
	Before Flatness `json:"before"`
	// Taps are the weights of the present frame, of the one before, and so on.
	Taps       []float64  `json:"taps"`
	Unfiltered PowerCurve `json:"unfiltered"`
	Filtered   PowerCurve `json:"filtered"`

	gain figure.Series
}

// MeasureTemporalWhitening designs the filter of minimum phase from the power of
// pixels' time courses, and applies it to them.
func MeasureTemporalWhitening(
	ctx context.Context, clips *dataset.Clips, opts TemporalWhiteningOptions,
) (*TemporalWhitening, error) {
	frames, err := opts.Frames, checkBlockLength("number of frames", opts.Frames)
	if frames == 0 {
		frames, err = fittingLength(func(n int) (float64, error) { return clips.Volume(ctx, 1, n) })
	}
	if err != nil {
		return nil, err
	}
	courses, err := dataset.DrawBlocks(ctx, clips, prior.Window{Side: 1, Frames: frames}, 1,
		cmp.Or(opts.Samples, DefaultCourses), opts.Seed)
	if err != nil {
		return nil, err
	}
	if clips.Still() {
		return nil, errStillVideo
	}
	w := &TemporalWhitening{Samples: courses.Rows, Frames: frames, Rate: cmp.Or(clips.Rate(), usualRate)}
	cutoff := cmp.Or(opts.Cutoff/w.Rate, spectral.TemporalCutoff)
	w.Cutoff = cutoff * w.Rate
	if !(cutoff > 0 && cutoff <= 0.5) {
		return nil, fmt.Errorf("the cutoff must be above 0 and at most %.4g Hz, half the frame rate", w.Rate/2)
	}
	power := spectral.CoursePower(courses)
	// An odd number of taps leaves an even number of frames.
	w.Taps = spectral.CausalWhitener(power, cutoff, min(spectral.TemporalTaps, (frames/2-1)|1))
	last := len(w.Taps) - 1
	filtered := kernel.NewMatrix(courses.Rows, frames-last)
	for i := range courses.Rows {
		for lag, tap := range w.Taps {
			kernel.Axpy(filtered.Row(i), courses.Row(i)[last-lag:], float32(tap))
		}
	}
	w.Unfiltered, w.Filtered = courseCurve(power), courseCurve(spectral.CoursePower(filtered))
	w.Flatness = flatnessOf(w.Filtered, w.Filtered.Frequency[0], cutoff)
	w.Before = flatnessOf(w.Unfiltered, w.Unfiltered.Frequency[0], cutoff)

	const points = 512
	response := make([]complex128, points)
	for lag, tap := range w.Taps {
		response[lag] = complex(tap, 0)
	}
	spectral.NewFFT(points).Forward(response)
	w.gain = figure.Series{X: floats.Span(make([]float64, points/2+1), 0, w.Rate/2),
		Y: valuesOf(response[:points/2+1], cmplx.Abs)}
	peak := floats.MaxIdx(w.gain.Y)
	w.Peak, w.StillGain = w.gain.X[peak], w.gain.Y[0]/max(w.gain.Y[peak], leastPower)
	return w, nil
}

// courseCurve returns what spectral.CoursePower measured, but for frequency zero.
func courseCurve(power []float64) PowerCurve {
	n := len(power) - 1
	return PowerCurve{
		floats.Span(make([]float64, n), 0.5/float64(n), 0.5),
		valuesOf(power[1:], func(p float64) float64 { return max(p, leastPower) }),
	}
}

// Facts implements [Result].
func (w *TemporalWhitening) Facts() []Fact {
	var f facts
	f.add("filter", "%d taps, cutoff %.3g Hz; the gain peaks at %.2g Hz, and is %.2g of that at 0 Hz",
		len(w.Taps), w.Cutoff, w.Peak, w.StillGain)
	f.add("unfiltered", "%s", w.Before.inWords())
	f.add("filtered", "%s", w.inWords())
	f.add("time courses", "%d of %d frames, at %.4g Hz", w.Samples, w.Frames, w.Rate)
	return f
}

// Pictures implements [Result].
func (w *TemporalWhitening) Pictures() []Picture {
	inHertz := func(title string, c PowerCurve) figure.Plot {
		c.Frequency = valuesOf(c.Frequency, func(f float64) float64 { return f * w.Rate })
		return powerPlot(title, "second", c.series(""))
	}
	lags := floats.Span(make([]float64, len(w.Taps)), 0, 1000*float64(len(w.Taps)-1)/w.Rate)
	return plotPictures("temporal-whitening", 2,
		figure.Plot{Title: "Filter", XLabel: "milliseconds into the past", YLabel: "weight",
			Series: []figure.Series{{Style: figure.Marked, X: lags, Y: w.Taps}}},
		figure.Plot{Title: "Amplitude response", XLabel: "cycles a second", YLabel: "gain",
			Series: []figure.Series{w.gain}},
		inHertz("Before filtering", w.Unfiltered), inHertz("After filtering", w.Filtered))
}
