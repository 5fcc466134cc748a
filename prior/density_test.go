package prior

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

var families = []Family{Gaussian, Laplace, Logistic, GeneralizedGaussian, PowerLaw, Student}

func drawDensity(t *rapid.T) Density {
	d := Density{Family: rapid.SampledFrom(families).Draw(t, "family"), Dims: 1,
		Scale: rapid.Float64Range(0.1, 10).Draw(t, "scale")}
	if d.Family != Logistic {
		d.Dims = rapid.SampledFrom([]int{1, 1, 2, 4, 9, 63}).Draw(t, "dims")
	}
	if low, high := d.Family.ShapeRange(); high > 0 {
		d.Shape = low * math.Pow(high/low, rapid.Float64Range(0, 0.999).Draw(t, "shape"))
	}
	return d
}

func TestDensitiesIntegrateToOneAndHaveTheirScale(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		d := drawDensity(t)
		curve, q := d.Curve(), float64(d.Dims)
		logSphere := math.Log(2 * math.Pow(math.Pi, q/2) / math.Gamma(q/2))
		var mass, energy float64
		const step = 0.01 // in log r, out to where the heaviest tail has no variance left
		for u := -50.0; u < 200; u += step {
			shell := logSphere + q*u + curve.Log(math.Exp(u))
			mass += step * math.Exp(shell)
			energy += step * math.Exp(shell+2*u)
		}
		if scale := math.Sqrt(energy / q); math.Abs(mass-1) > 1e-4 || math.Abs(scale/d.Scale-1) > 1e-3 {
			t.Fatalf("%+v has mass %g and standard deviation %g", d, mass, scale)
		}
	})
}

func TestShrinkFindsThePosteriorMaximum(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		curve := drawDensity(t).Curve()
		for range 5 {
			y, v := rapid.Float64Range(-20, 20).Draw(t, "y"), rapid.Float64Range(0.01, 9).Draw(t, "v")
			posterior := func(s float64) float64 { return curve.Log(s) - (y-s)*(y-s)/(2*v) }
			got := curve.Shrink(y, v)
			for i := range 2001 {
				if s := y * math.Pow(float64(i)/2000, 2); !(posterior(got) >= posterior(s)-1e-6) {
					t.Fatalf("Shrink(%g, %g) = %g, but %g is more probable", y, v, got, s)
				}
			}
		}
	})
}

func TestSphericalShrinkageMatchesASearchOfThePlane(t *testing.T) {
	const y0, y1, v = 1.2, -1.6, 0.4
	for _, d := range []Density{{Laplace, 2, 1, 0}, {PowerLaw, 2, 1, 1}, {GeneralizedGaussian, 2, 1, 0.5},
		{Student, 2, 1, 3}} {
		curve, highest := d.Curve(), math.Inf(-1)
		var best0, best1 float64
		for i := range 401 * 401 {
			s0, s1 := float64(i/401-200)/100, float64(i%401-200)/100
			if p := curve.Log(math.Hypot(s0, s1)) - ((y0-s0)*(y0-s0)+(y1-s1)*(y1-s1))/(2*v); p > highest {
				highest, best0, best1 = p, s0, s1
			}
		}
		if gain := curve.Shrink(2, v) / 2; math.Hypot(gain*y0-best0, gain*y1-best1) > 0.015 {
			t.Errorf("%+v: gain %g, but the maximum is at (%g, %g)", d, gain, best0, best1)
		}
	}
}
