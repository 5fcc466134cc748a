package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
	"pgregory.net/rapid"
)

var greyWindow = prior.Window{Side: 16, Planes: 1}

// stripesAt is a Gabor function on 16x16 pixels, with a round envelope.
func stripesAt(x0, y0, angle, frequency, phase, width float64) []float32 {
	pattern := make([]float32, 16*16)
	for i := range pattern {
		x, y := float64(i%16)-x0, float64(i/16)-y0
		pattern[i] = float32(math.Exp(-(x*x+y*y)/(width*width)) * math.Cos(
			2*math.Pi*frequency*(x*math.Sin(angle)+y*math.Cos(angle))+phase))
	}
	return pattern
}

func TestTuningOfKnownShapes(t *testing.T) {
	noise := gaussianSamples(256, prior.Layout{Columns: 1}).Data
	got, err := MeasureTuning(t.Context(), windowModel(greyWindow, stripesAt(7.5, 7.5, math.Pi/6, 0.25, 1, 3.5),
		stripesAt(5, 9, 0, 0, 0, 2), stripesAt(0, 0, math.Pi/2, 0.125, 0, 1e9), noise,
		make([]float32, 256)), TuningOptions{})
	wantFinite(t, got, err)
	for i, want := range []Shape{ShapeGabor, ShapeBlob, ShapeFourier, ShapeOther, ShapeOther} {
		if got.Units[i].Shape != want {
			t.Errorf("unit %d is %s, want %s", i, got.Units[i].Shape, want)
		}
	}
	// The energy at a distance d from the best frequency is exp(-2 (π width d)²).
	u, half := got.Units[0], math.Sqrt(math.Ln2/2)/(math.Pi*3.5)
	wantWithin(t, "angle", u.Angle, math.Pi/6, 1e-6)
	wantWithin(t, "frequency", u.Frequency, 0.25, 1e-6)
	wantWithin(t, "phase", u.Phase, 1, 0.01)
	wantWithin(t, "fitted phase", u.Gabor.Phase, 1, 0.01)
	wantWithin(t, "width", u.Gabor.Across, 3.5, 0.01)
	wantWithin(t, "octaves", u.FrequencyBandwidth, math.Log2((0.25+half)/(0.25-half)), 0.01)
	wantWithin(t, "angular bandwidth", u.AngleBandwidth, 4*math.Asin(half/0.5), 0.01)
	wantWithin(t, "angle of upright stripes", got.Units[2].Angle, math.Pi/2, 1e-6)
}

// pooledModel has subspaces of the given size.
func pooledModel(size int, patterns ...[]float32) *prior.Model {
	filters := windowModel(greyWindow, patterns...).Params.(*prior.Features).Filters
	return &prior.Model{Params: &prior.Linear{Layout: greyWindow.Layout(), Basis: filters.Transpose(),
		Transform: prior.Transform{Filters: filters, Components: filters.Rows,
			Densities: []prior.Density{{Dims: size}}}}}
}

func TestOnlyQuadraturePairsAreInvariant(t *testing.T) {
	for _, shift := range []float64{math.Pi / 2, math.Pi / 6} {
		var patterns [][]float32
		for k := range 12 {
			x, y, angle, frequency := float64(5+k%4*2), float64(5+k/4*3), float64(k)*math.Pi/12, 0.25+0.05*float64(k%3)
			patterns = append(patterns, stripesAt(x, y, angle, frequency, float64(k), 3),
				stripesAt(x, y, angle, frequency, float64(k)+shift, 3))
		}
		got, err := MeasurePhaseInvariance(t.Context(), pooledModel(2, patterns...), TuningOptions{})
		wantFinite(t, got, err)
		wantWithin(t, "modulation", got.Modulation, math.Cos(shift), 0.01)
		wantWithin(t, "complex share", got.ComplexShare, math.Round(math.Sin(shift)-0.1), 1e-9)
		wantWithin(t, "modulation of single units", got.Single.Modulation, 1, 1e-4)
		wantWithin(t, "orientedness of random pools", got.Random.Orientedness, 0.2, 0.2)
		wantWithin(t, "likeness", min(got.Members.Orientation, got.Members.Frequency, got.Members.Position), 1, 0.01)
	}
}

func TestPlantedMap(t *testing.T) {
	var patterns [][]float32
	grid, rng := prior.NewGrid(64, 1), rand.New(rand.NewPCG(1, 1))
	for i := range 64 {
		sin, cos := math.Sincos(float64(i/8) * math.Pi / 4)
		patterns = append(patterns, stripesAt(7.5+2*cos, 7.5+2*sin, float64(i%8)*math.Pi/8,
			0.2+0.1*float64(min(1, i/8)), 7*rng.Float64(), 3))
	}
	m := windowModel(greyWindow, patterns...)
	m.Params.(*prior.Features).Grid = &grid
	got, err := MeasureTopography(t.Context(), m, TuningOptions{})
	wantFinite(t, got, err)
	// Each property turns by an eighth of its circle along one axis, and not along the other.
	wantWithin(t, "orientation", got.Orientation, (1+math.Cos(math.Pi/4))/2, 0.01)
	wantWithin(t, "position", got.Position, (1+math.Cos(math.Pi/4))/2, 0.01)
	wantWithin(t, "phase", got.Phase, 0, 0.25)
	wantWithin(t, "cluster", got.LowFrequencyCluster, 1, 0)
}

func TestPlantedColours(t *testing.T) {
	var features [][]float32
	edge, flat := stripesAt(7, 7, 1, 0.2, 1.5, 3), stripesAt(0, 0, 0, 0, 0, 1e9)
	for i, colour := range [][3]float32{{1, 1, 1}, {-1, -1, 2}, {1, -1, 0}, {1, 0, -1}, {3, 1, 2}} {
		rgb, feature := kernel.NewMatrix(3, 256), kernel.NewMatrix(3, 256)
		kernel.Mul(rgb, kernel.View(3, 1, colour[:]), kernel.View(1, 256, [][]float32{edge, flat}[i/4]))
		yuv.ToLumaChroma(kernel.Rows(feature), kernel.Rows(rgb))
		features = append(features, feature.Data)
	}
	got, err := MeasureColour(t.Context(), windowModel(prior.Window{Side: 16, Planes: 3}, features...))
	wantFinite(t, got, err)
	for i, want := range []ColourClass{Achromatic, BlueYellow, RedGreen, BlueYellow, Achromatic} {
		if f := got.Features[i]; f.Class != want || math.Abs(f.Purity-[]float64{1, 12.0 / 14}[i/4]) > 1e-4 {
			t.Errorf("feature %d is %+v, want %s", i, f, want)
		}
	}
	wantWithin(t, "hue of orange", got.Features[3].Hue, 30, 0.01)
	if !slices.Equal(got.MeanColour, []int{4}) {
		t.Errorf("the mean colour is in %v", got.MeanColour)
	}
}

func TestAnyPatternsGiveFiniteNumbers(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		w := prior.Window{Side: rapid.IntRange(2, 3).Draw(t, "side"), Planes: 3,
			Views: 2 * rapid.IntRange(0, 1).Draw(t, "stereo")}
		values := rapid.SampledFrom([]float32{0, 0, 0, 1, -1, 1e-30, 1e20})
		m := windowModel(w, rapid.SliceOfN(rapid.SliceOfN(values, w.Layout().Columns, w.Layout().Columns), 2, 3).Draw(t,
			"patterns")...)
		m.Params.(*prior.Features).Grid = new(prior.NewGrid(m.Params.(*prior.Features).Units(), 1))
		topography, err := MeasureTopography(t.Context(), m, TuningOptions{})
		wantFinite(t, topography, err)
		colour, err := MeasureColour(t.Context(), m)
		wantFinite(t, colour, err)
	})
}

func BenchmarkTuning(b *testing.B) {
	layout := prior.Layout{Patch: 32, Planes: 1}
	m := &prior.Model{Params: &prior.Features{Layout: layout, Filters: gaussianSamples(256, layout)}}
	for b.Loop() {
		if _, err := MeasureTuning(b.Context(), m, TuningOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
