package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
)

// plantedContours learns from noise that is crossed, now and then, by a line along
// one of the three rows and three columns of complex cells.
func plantedContours(t *testing.T) *prior.Model {
	layout, rng := prior.Layout{Patch: 12, Planes: 1}, rand.New(rand.NewPCG(1, 1))
	x, line := kernel.NewMatrix(3000, layout.Inputs()), make([]float32, layout.Inputs())
	for _, patch := range kernel.Rows(x) {
		for i := range patch {
			patch[i] = float32(0.3 * rng.NormFloat64())
		}
		for k := range 6 {
			at := 1.5 + 4*float64(k%3)
			if rng.IntN(8) == 0 {
				gabor.Function{X: at, Y: at, Angle: math.Pi / 2 * float64(k/3), Frequency: 0.21,
					Phase: 7 * rng.Float64(), Across: 2, Along: 100}.Draw(line, layout.Patch)
				kernel.Axpy(patch, line, 1)
			}
		}
		layout.RemoveDC(patch)
	}
	m, err := estimate.Fit(t.Context(), x, layout,
		estimate.Options{Kind: prior.KindComplex, Bands: 1, Dims: 6, Tolerance: 1e-3})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestComplexCellsRecoverPlantedContours(t *testing.T) {
	m := plantedContours(t)
	contours, err := MeasureContours(t.Context(), m, ContourOptions{})
	if err != nil {
		t.Fatal(err)
	}
	lines := map[[2]float64]bool{}
	for _, u := range contours.Units {
		sin, cos := math.Sincos(u.Angle)
		lines[[2]float64{u.Angle, math.Round(2 * (u.X*sin + u.Y*cos))}] = true
		if u.Length < 8 || u.Width > 3 || math.Abs(sin*cos) > 0.1 {
			t.Errorf("%+v is none of the lines", u)
		}
	}
	if len(lines) != 6 || contours.OneSign != 1 {
		t.Errorf("the units lie on %v, and a share of %g has one sign", lines, contours.OneSign)
	}

	feedback, err := MeasureFeedback(t.Context(), m, FeedbackOptions{Trials: 100, Noise: 1})
	if err != nil {
		t.Fatal(err)
	}
	if feedback.Collinear < 0.2 || feedback.Random > feedback.Collinear/3 {
		t.Errorf("%.2f is kept with collinear flankers and %.2f with others", feedback.Collinear, feedback.Random)
	}
}

func TestOnlyInferenceStopsAtTheEnds(t *testing.T) {
	m := GaborsInLine()
	e, err := MeasureEndStopping(t.Context(), m, 1)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.IsSorted(e.Linear) || e.Stopped != 1 {
		t.Errorf("linear responses %.2f, inferred %.2f", e.Linear, e.Inferred)
	}
	// The middle feature alone, and then the outer two together.
	features := m.Params.(*prior.Features).Basis.Transpose()
	x := kernel.NewMatrix(2, m.Params.(*prior.Features).Inputs())
	kernel.Scale(x.Row(0), features.Row(1), 5)
	kernel.Combine(x.Row(1), features.Row(0), features.Row(2), 5, 5)
	s, _ := m.Responses(x)
	outer := 5 - 1/(1+kernel.Dot(features.Row(0), features.Row(2)))
	for i, want := range []float32{0, 4, 0, outer, 0, outer} {
		if math.Abs(float64(s.Data[i]-want)) > 0.01 {
			t.Fatalf("responses %.3f: number %d should be %.3f", s.Data, i, want)
		}
	}
}
