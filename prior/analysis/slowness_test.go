package analysis

import (
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster/testimage"
	"pgregory.net/rapid"
)

// slownessOf measures units of 12x12 patches on noise whose frames correlate by 0.9.
func slownessOf(t *testing.T, f *prior.Features, lag int) *Slowness {
	t.Helper()
	f.Layout, f.Form, f.Mean = prior.Layout{Patch: 12, Planes: 1}, prior.FormLinear, make([]float32, 144)
	m := &prior.Model{Info: prior.Info{Kind: prior.KindSFA}, Params: f}
	s, err := MeasureSlowness(t.Context(), m, dataset.ClipsOf(testimage.Flicker(48, 60, 0.9)),
		SlownessOptions{Samples: 3000, Lag: lag, Unfiltered: true})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(s); err != nil {
		t.Error(err)
	}
	for _, p := range append(temporalPictures(m, f), s.Pictures()[1:]...) {
		if err := p.Write(io.Discard); err != nil {
			t.Errorf("%s: %v", p.Name, err)
		}
	}
	return s
}

func TestSlownessAndLinksOfKnownUnits(t *testing.T) {
	// Units 2k and 2k+1 are parallel and 2 pixels apart. They are linked strongly,
	// and weakly to the other units of their orientation.
	f := &prior.Features{Filters: kernel.NewMatrix(8, 144), Coupling: kernel.NewMatrix(8, 8)}
	for i := range 8 {
		gabor.Function{X: float64(4 + 2*(i%2)), Y: float64(3 + 5*(i/2%2)), Angle: float64(i/4) * math.Pi / 2,
			Frequency: 0.3, Across: 2, Along: 2}.Draw(f.Filters.Row(i), 12)
		for j := i / 4 * 4; j < i/4*4+4; j++ {
			f.Coupling.Row(i)[j] = 0.1
		}
		f.Coupling.Row(i)[i], f.Coupling.Row(i)[i^1] = 0.4, 0.2
	}
	s, r := slownessOf(t, f, 2), 0.9*0.9
	magnitudes := (r*math.Asin(r) + math.Sqrt(1-r*r) - 1) / (math.Pi/2 - 1) // of two Gaussians
	if math.Abs(s.MedianChange-2*(1-r)) > 0.04 || math.Abs(s.MedianMagnitudeCorrelation-magnitudes) > 0.04 {
		t.Errorf("change %.3f and correlation %.3f, want %.3f and %.3f",
			s.MedianChange, s.MedianMagnitudeCorrelation, 2*(1-r), magnitudes)
	}
	if l := s.Linkage; l.LinkedDegrees > 3 || math.Abs(l.LinkedPixels-2) > 0.1 || l.PairDegrees < 87 ||
		l.Separation != 1 || math.Abs(l.ChanceSeparation-3./7) > 1e-9 {
		t.Errorf("%v", s.Facts())
	}
}

func TestOnlyTheEnergyOfAQuadraturePairIsInvariant(t *testing.T) {
	front := &prior.Front{Expansion: prior.Quadratic, Filters: kernel.NewMatrix(2, 144)}
	gabor.Function{X: 5.5, Y: 5.5, Angle: 0.5, Frequency: 0.25, Across: 3, Along: 3}.DrawPair(front.Filters.Row(0),
		front.Filters.Row(1), 12)
	// The terms are even, odd, even², even odd and odd².
	s := slownessOf(t, &prior.Features{Front: front, Filters: kernel.View(5, 5, []float32{
		0, 0, 1, 0, 1,
		0, 0, -1, 0, -1,
		0, 0, 1, 0, 0,
		0, 1, 0, 0, 0,
		0, 0, 0, 0, 0})}, 1)
	for i, u := range s.Units[:4] {
		got, energy := u.Tuning, float64(1-i/2)
		if math.Abs(got.Modulation+energy-1) > 0.05 || math.Abs(got.Pairing-energy) > 0.05 ||
			angleBetween(got.Angle, 0.5) > 0.05 || i < 3 && got.Selectivity < 0.95 {
			t.Errorf("unit %d: %+v", i, got)
		}
	}
	if s.ComplexShare != 0.4 {
		t.Errorf("%v", s.Facts())
	}
}

func TestNoInputOfTheSameNormGoesBeyondTheExtremes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		n, rng := rapid.IntRange(1, 4).Draw(t, "inputs"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		front, variance := &prior.Front{Expansion: prior.Quadratic, Filters: kernel.NewMatrix(n, n)}, 0.0
		for k := range n {
			front.Filters.Row(k)[k] = float32(1 + k)
			variance += 1 / float64((1+k)*(1+k))
		}
		f := &prior.Features{Layout: prior.Layout{Columns: n}, Mean: make([]float32, n), Front: front,
			Filters: kernel.NewMatrix(1, front.Size())}
		for i := range f.Filters.Data {
			f.Filters.Data[i] = float32(rapid.IntRange(-2, 2).Draw(t, "weight"))
		}
		q, x := quadraticForms(f)[0], kernel.NewMatrix(200, n)
		for i := range x.Data {
			x.Data[i] = float32(rng.NormFloat64())
		}
		copy(x.Row(0), q.exciting)
		copy(x.Row(1), q.inhibiting)
		for _, row := range kernel.Rows(x) {
			kernel.Scale(row, row, float32(math.Sqrt(variance)/kernel.Norm(row)))
		}
		s, _ := (&prior.Model{Params: f}).Responses(x)
		for _, v := range s.Data {
			if !(v <= max(s.Data[0], s.Data[1])+1e-3 && v >= min(s.Data[0], s.Data[1])-1e-3 &&
				max(v, -v) <= max(s.Data[0], -s.Data[0])+1e-3) {
				t.Fatalf("%g lies beyond %g and %g", v, s.Data[0], s.Data[1])
			}
		}
	})
}
