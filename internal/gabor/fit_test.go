package gabor

import (
	"math"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"pgregory.net/rapid"
)

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	const side, h = 7, 1e-3
	p, patch := parameters{2.5, 3.2, 0.7, 0.15, 0.6, 0.9, 0.8, -0.5, 0.1}, make([]float32, side*side)
	terms := func(k int, change float64) kernel.Matrix {
		moved, m := p, kernel.NewMatrix(parameterCount+1, side*side)
		moved[k] += change
		moved.linearize(m, patch, side)
		return m
	}
	for k := range p {
		below, above := terms(k, -h).Row(parameterCount), terms(k, h).Row(parameterCount)
		for i, got := range terms(k, 0).Row(k) {
			if want := float64(below[i]-above[i]) / (2 * h); math.Abs(float64(got)-want) > 1e-3 {
				t.Fatalf("parameter %d, pixel %d: got %g, want %g", k, i, got, want)
			}
		}
	}
}

func TestFitRecoversAFunction(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const side = 14
		from := func(name string, low, high float64) float64 { return rapid.Float64Range(low, high).Draw(t, name) }
		want := Fit{Function: Function{from("x", 5, 8), from("y", 5, 8), from("angle", -7, 7),
			from("frequency", 0.15, 0.35),
			from("phase", -3, 3), from("across", 2, 3), from("along", 2, 4)}, Gain: math.Pow(10, from("gain", -9, 9))}
		want.Offset = 0.1 * want.Gain
		patch, again := make([]float32, side*side), make([]float32, side*side)
		want.Draw(patch, side)
		got := Function{want.X + 0.5, want.Y - 0.5, want.Angle + 0.1, -1.1 * want.Frequency, 0, 3, 3}.FitTo(patch, side)
		got.Draw(again, side)
		kernel.Axpy(again, patch, -1)
		if got.Explained < 0.999 || kernel.Norm(again) > 0.03*kernel.Norm(patch) ||
			got.Angle < 0 || got.Angle > math.Pi ||
			math.Abs(got.Frequency-want.Frequency) > 0.01 || math.Abs(got.Along-want.Along) > 0.1 {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
