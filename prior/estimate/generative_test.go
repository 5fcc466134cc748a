package estimate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

// sparseMixtures returns samples that are each the sum of about two of the unit
// features, one a row. Parts have few values, and nothing in them is negative.
func sparseMixtures(count, units, n int, parts bool) (x, features matrix) {
	rng := rand.New(rand.NewPCG(3, 3))
	features, s := linalg.Gaussian(rng, units, n), linalg.Gaussian(rng, count, units)
	for i, v := range s.Data {
		if parts {
			s.Data[i] = max(v, -v)
		}
		if rng.IntN(units) >= 2 {
			s.Data[i] = 0
		}
	}
	for _, feature := range kernel.Rows(features) {
		if parts {
			kernel.Relu(feature, feature)
		}
		linalg.ToUnitNorm(feature, feature)
	}
	return linalg.Mul(s, features), features
}

func fitMatrix(t testing.TB, x matrix, opts Options) *prior.Model {
	t.Helper()
	m, err := Fit(t.Context(), x, prior.Layout{Columns: x.Cols}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// bestOfSeeds returns the lowest of a few local minima. Which one a seed reaches
// depends on how the processor rounds.
func bestOfSeeds(t testing.TB, x matrix, opts Options) (best *prior.Model) {
	for opts.Seed = range 4 {
		if m := fitMatrix(t, x, opts); best == nil || m.Training.Objective < best.Training.Objective {
			best = m
		}
	}
	return best
}

// generativeObjective computes the objective of a model from its responses.
func generativeObjective(m *prior.Model, x matrix) float64 {
	s, _ := m.Responses(x)
	sum := math.Pow(distance(m.Params.(*prior.Features).Input(x),
		linalg.Mul(s, m.Params.(*prior.Features).Basis.Transpose())), 2) / 2
	for _, v := range s.Data {
		sum += m.Params.(*prior.Features).Penalty * math.Abs(float64(v))
	}
	return sum / float64(x.Rows)
}

func hoyerSparseness(v []float32) float64 {
	var sum float64
	for _, value := range v {
		sum += math.Abs(float64(value))
	}
	root := math.Sqrt(float64(len(v)))
	return (root - sum/kernel.Norm(v)) / (root - 1)
}

func ExampleFit_nonNegative() {
	// Each sample is a sum of the parts (1, 1, 0, 0) and (0, 0, 3, 4).
	x := prior.Matrix{Rows: 3, Cols: 4, Stride: 4, Data: []float32{1, 1, 0, 0, 0, 0, 3, 4, 2, 2, 6, 8}}
	m, err := Fit(context.Background(), x, prior.Layout{Columns: 4}, Options{Kind: prior.KindNMF, Components: 2})
	if err != nil {
		panic(err)
	}
	parts := m.Params.(*prior.Features).Basis.Transpose()
	fmt.Printf("%.2f %.2f\n", parts.Row(0), parts.Row(1))
	// Output: [0.00 0.00 0.60 0.80] [0.71 0.71 0.00 0.00]
}

func TestGenerativeKindsRecoverPlantedFeatures(t *testing.T) {
	for _, opts := range []Options{
		{Kind: prior.KindOvercomplete, Components: 24, Penalty: 0.2},
		{Kind: prior.KindNMF, Components: 7},
		{Kind: prior.KindNMF, Components: 7, Penalty: 0.02},
		{Kind: prior.KindNMF, Components: 7, Sparseness: 0.58},
	} {
		x, planted := sparseMixtures(600, opts.Components, 18, opts.Kind == prior.KindNMF)
		m := bestOfSeeds(t, x, opts)
		for k, cosines := range kernel.Rows(linalg.Mul(planted, m.Params.(*prior.Features).Basis)) {
			if best := max(slices.Max(cosines), -slices.Min(cosines)); best < 0.99 || best > 1.0001 {
				t.Errorf("%+v: feature %d is matched to %.3f", opts.settings(), k, best)
			}
		}
		recorded, want := m.Training.Objective, generativeObjective(m, x)
		if !m.Training.Converged || opts.Sparseness == 0 && math.Abs(recorded-want) > 1e-3*want+1e-8 {
			t.Errorf("%+v: %s at %g, but the responses give %g", opts.settings(), m.Training.Ending, recorded, want)
		}
	}
}

func TestDictionaryGradientMatchesFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, features := linalg.Gaussian(rng, 200, 6), linalg.Scaled(0.4, linalg.Gaussian(rng, 9, 6))
	along := linalg.Gaussian(rng, 9, 6)
	d := newDictionaryFit(unitSamples{x, rng.Perm(x.Rows), 1, 0.5})
	const h = 2e-3
	above, _, _ := d.measure(linalg.Combine(1, features, h, along), 0, x.Rows, 1e-4)
	below, _, _ := d.measure(linalg.Combine(1, features, -h, along), 0, x.Rows, 1e-4)
	_, descent, _ := d.measure(features, 0, x.Rows, 1e-4)
	got, want := -float64(kernel.Dot(descent.Clone().Data, along.Data))/float64(x.Rows), (above-below)/(2*h)
	if math.Abs(got-want) > 5e-3*math.Abs(want) {
		t.Errorf("the slope is %g, and by differences %g", got, want)
	}
}

func TestSparsenessProjectionIsTheNearestAllowedVector(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		n, sparseness := rapid.IntRange(2, 60).Draw(t, "n"), rapid.Float64Range(0.01, 0.99).Draw(t, "sparseness")
		vectors, project := linalg.Gaussian(drawRandom(t), 10, n), toSparseness(n, sparseness)
		v := vectors.Row(0)
		if levels := rapid.IntRange(0, 3).Draw(t, "levels"); levels > 0 { // with ties
			for i := range v {
				v[i] = float32(i % levels)
			}
		}
		allowed := kernel.NewMatrix(vectors.Rows, n)
		for i, p := range kernel.Rows(allowed) {
			project(p, slices.Clone(vectors.Row(i)))
			if slices.Min(p) < 0 ||
				!(math.Abs(kernel.Norm(p)-1) < 1e-4 && math.Abs(hoyerSparseness(p)-sparseness) < 5e-3) {
				t.Fatalf("%v has sparseness %g", p, hoyerSparseness(p))
			}
			if kernel.Dot(p, v) > kernel.Dot(allowed.Row(0), v)+5e-3*float32(kernel.Norm(v)) {
				t.Fatalf("%v is nearer to %v than %v", p, v, allowed.Row(0))
			}
		}
	})
}

func TestNMFHoldsTheSparsenessOfItsFeatures(t *testing.T) {
	x, _ := sparseMixtures(300, 7, 18, true)
	m := fitMatrix(t, x, Options{Kind: prior.KindNMF, Components: 5, BasisSparseness: 0.7, Sparseness: 0.4})
	for _, feature := range kernel.Rows(m.Params.(*prior.Features).Basis.Transpose()) {
		if got := hoyerSparseness(feature); math.Abs(got-0.7) > 1e-3 {
			t.Errorf("sparseness %g", got)
		}
	}
}

func TestGenerativeModelsDependOnNeitherThreadsNorInterruptions(t *testing.T) {
	images := pictures(2, 40, 1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, opts := range []Options{{Kind: prior.KindOvercomplete}, {Kind: prior.KindNMF},
		{Kind: prior.KindNMF, Sparseness: 0.8}} {
		opts.Patch, opts.Samples, opts.Steps = 4, 1000, 12
		runtime.GOMAXPROCS(1)
		want := learned(t, opts, images...)
		checkInterruptedRuns(t, &opts, 4, want, func(ctx context.Context) (*prior.Model, error) {
			return Train(ctx, dataset.SetOf(images...), opts)
		})
	}
}

func TestGenerativeKindsIgnoreTheUnitOfTheData(t *testing.T) {
	x, _ := sparseMixtures(100, 5, 8, true)
	for _, kind := range []prior.Kind{prior.KindOvercomplete, prior.KindNMF} {
		want := fitMatrix(t, x, Options{Kind: kind, Steps: 20}).Params.(*prior.Features)
		for _, unit := range []float32{0x1p-70, 0x1p70} {
			got := fitMatrix(t, linalg.Scaled(unit, x), Options{Kind: kind, Steps: 20}).Params.(*prior.Features)
			if d := distance(got.Basis, want.Basis); d > 1e-3 ||
				math.Abs(got.Penalty/float64(unit)-want.Penalty) > 1e-6 {
				t.Errorf("%s in units of %g: the basis differs by %g, and the penalty is %g",
					kind, unit, d, got.Penalty)
			}
		}
	}
}

func TestAwkwardSamplesGiveASoundGenerativeModel(t *testing.T) {
	ctx := t.Context()
	property.Check(t, func(t *rapid.T) {
		x := linalg.Gaussian(drawRandom(t), rapid.IntRange(1, 30).Draw(t, "rows"),
			rapid.IntRange(1, 9).Draw(t, "columns"))
		kernel.Clamp(x.Data, x.Data, rapid.SampledFrom([]float32{0, 2}).Draw(t, "lowest"), 9)
		clear(x.Data[:x.Cols*rapid.IntRange(0, x.Rows).Draw(t, "zero rows")])
		x.Data[0] += rapid.SampledFrom([]float32{1e-9, 1, 1e9}).Draw(t, "outlier")
		opts := Options{Kind: prior.KindOvercomplete, Steps: 15,
			Components: rapid.IntRange(0, 20).Draw(t, "components"),
			Penalty:    rapid.SampledFrom([]float64{0, 1e-9, 1, 1e20}).Draw(t, "penalty")}
		sparseness := rapid.SampledFrom([]float64{0, 0, 0.01, 0.99})
		if rapid.Bool().Draw(t, "nmf") {
			opts.Kind, opts.Sparseness = prior.KindNMF, sparseness.Draw(t, "of responses")
			opts.BasisSparseness = sparseness.Draw(t, "of features")
		}
		m, err := Fit(ctx, x, prior.Layout{Columns: x.Cols}, opts)
		if err != nil {
			t.Fatal(err)
		}
		fileOf(t, m)
		got, silent := generativeObjective(m, x), kernel.SumOfSquares(x.Data)/2/float64(x.Rows)
		if !(got <= 1.001*silent) {
			t.Fatalf("the objective is %g, and %g with no responses", got, silent)
		}
	})
}

func TestNMFRefusesWhatIsNegativeButNotBlack(t *testing.T) {
	x := kernel.View(2, 3, []float32{1, 2, 3, 4, 5, -6})
	if _, err := Fit(t.Context(), x, prior.Layout{Columns: 3},
		Options{Kind: prior.KindNMF}); !strings.Contains(fmt.Sprint(err), "row 1, column 2") {
		t.Errorf("a negative value: %v", err)
	}
	dot := raster.New(12, 12, 1, false, raster.Uint8)
	dot.U8[78] = 200
	m := learned(t, Options{Kind: prior.KindNMF, KeepMean: true, Patch: 3, Components: 2}, dot)
	if m.Params.(*prior.Features).Front != nil || slices.Min(m.Params.(*prior.Features).Basis.Data) < 0 {
		t.Errorf("features of pixel values: %v", m.Params.(*prior.Features).Basis.Data)
	}
}

func BenchmarkGenerative(b *testing.B) {
	patches, err := dataset.DrawPatches(b.Context(), dataset.SetOf(pictures(4, 256, 1)...),
		dataset.PatchOptions{Layout: prior.Layout{Patch: 8}, Count: 20000})
	if err != nil {
		b.Fatal(err)
	}
	for name, opts := range map[string]Options{
		"overcomplete": {Kind: prior.KindOvercomplete}, "nmf": {Kind: prior.KindNMF}, "sparse nmf": {
			Kind: prior.KindNMF, Sparseness: 0.85,
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Fit(b.Context(), patches.Matrix, patches.Layout, opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
