package analysis

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"pgregory.net/rapid"
)

// mixedSources returns orthogonal mixtures of n sources that draw fills, and the
// model that undoes them.
func mixedSources(samples, n int, draw func(*rand.Rand, []float32)) (*prior.Model, prior.Matrix) {
	s, x, basis := kernel.NewMatrix(samples, n), kernel.NewMatrix(samples, n), kernel.NewMatrix(n, n)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		basis.Row(i)[i] = 1
	}
	rotateRows(basis, 5)
	for _, row := range kernel.Rows(s) {
		draw(rng, row)
	}
	kernel.Mul(x, s, basis)
	return &prior.Model{Params: &prior.Linear{Layout: prior.Layout{Columns: n},
		Mean: make([]float32, n), Basis: basis.Transpose(),
		Transform: prior.Transform{Filters: basis, Components: n, Densities: []prior.Density{{Dims: 1}}}}}, x
}

func drawLaplace(rng *rand.Rand, s []float32) {
	for i := range s {
		s[i] = float32(rng.ExpFloat64() - rng.ExpFloat64())
	}
}

// drawScaled gives each four Gaussian sources a common variance of 0.2 or 1.8.
func drawScaled(rng *rand.Rand, s []float32) {
	for group := range slices.Chunk(s, 4) {
		deviation := math.Sqrt(0.2 + 1.6*float64(rng.IntN(2)))
		for i := range group {
			group[i] = float32(deviation * rng.NormFloat64())
		}
	}
}

func TestLaplaceSources(t *testing.T) {
	m, x := mixedSources(20_000, 16, drawLaplace)
	s, err := MeasureSparseness(t.Context(), m, x, ResponseOptions{})
	wantFinite(t, s, err)
	wantWithin(t, "kurtosis", s.Kurtosis, 3, 0.2)
	wantWithin(t, "-|s|", s.Sqrt, -math.Sqrt(0.5), 0.003)
	wantWithin(t, "kurtosis of random mixtures", s.Random.Kurtosis, 3*3.0/18, 0.15)
	wantWithin(t, "their population kurtosis", s.Random.PopulationKurtosis, -6.0/18, 0.1)

	n, err := MeasureNonlinearity(t.Context(), m, x, ResponseOptions{})
	wantFinite(t, n, err)
	wantWithin(t, "exponent", n.MedianExponent, 1, 0.02)
	wantWithin(t, "convexity", n.Convexity, 1, 0.15)
	wantWithin(t, "misfit of -sqrt(u)", n.Misfits.Sqrt, 0, 0.03)

	e, err := MeasureEntropy(t.Context(), m, x, ResponseOptions{})
	wantFinite(t, e, err)
	laplace, fine := math.Log2(math.Sqrt2*math.E), e.Quantized[0]
	wantWithin(t, "differential entropy", e.Differential, laplace, 0.01)
	wantWithin(t, "bits", fine.Bits, laplace+5, 0.01)
	wantWithin(t, "signal to error", fine.SNR, 10*math.Log10(12*32*32), 0.2)
	wantWithin(t, "saving", e.Saving, e.Pixels.Quantized[0].Bits-fine.Bits, 0.01)
}

func TestEntropyOfAKnownCode(t *testing.T) {
	values := slices.Repeat([]float32{0, 0, 0, 0, 1, 1, -1, 2}, 1000)
	wantWithin(t, "entropy", quantizedEntropy(values, 1), 1.75, 1e-3)
}

// Among Gaussian samples PCA saves half the logarithm of the correlations' determinant.
func TestPCASavesTheMutualInformation(t *testing.T) {
	m, x := mixedSources(20_000, 2, func(rng *rand.Rand, s []float32) {
		s[0], s[1] = float32(rng.NormFloat64()), float32(rng.NormFloat64())
	})
	for _, row := range kernel.Rows(x) {
		row[1] = 0.8*row[0] + 0.6*row[1]
	}
	e, err := MeasureEntropy(t.Context(), m, x, ResponseOptions{})
	wantFinite(t, e, err)
	wantWithin(t, "saving", e.PCA.Saving, -math.Log2(1-0.64)/4, 0.015)
}

func TestSharedScales(t *testing.T) {
	m, x := mixedSources(20_000, 16, drawScaled)
	m.Params.(*prior.Linear).Densities[0].Dims = 4
	e, err := MeasureEnergyCorrelations(t.Context(), m, x, ResponseOptions{})
	wantFinite(t, e, err)
	// The variance of the scale's square is 0.64.
	wantWithin(t, "kurtosis", e.Kurtosis, 3*0.64, 0.1)
	wantWithin(t, "within", e.Within, 0.64/(2+3*0.64), 0.01)
	wantWithin(t, "between", e.Between, 0, 0.005)
	wantWithin(t, "odd functions", max(e.Linear.Deviation, e.Sign.Deviation, e.Cube.Deviation), 0, 0.015)
	if e.BowTie < 1.3 || e.Active.Mean < 0.02 || e.Magnitude.Mean < 0.03 ||
		e.GainControlled.Square.Mean > e.Square.Mean-0.02 {
		t.Errorf("got %v", e.Facts())
	}
}

func TestPlantedSubspaceSize(t *testing.T) {
	m, x := mixedSources(3000, 8, drawScaled)
	s, err := MeasureSubspaceSize(t.Context(), x, m.Layout(), SubspaceSizeOptions{Sizes: []int{8, 4, 2}})
	wantFinite(t, s, err)
	if s.BestSize != 4 {
		t.Errorf("got %v", s.Facts())
	}
}

func TestNormDensityIsTheGeneralizedGaussian(t *testing.T) {
	_, x := mixedSources(5000, 4, drawScaled)
	d := fitNorms(x)
	gamma := func(n float64) float64 { return math.Gamma(n / d.exponent) }
	scale := math.Pow(d.spread, 1/d.exponent) * math.Sqrt(gamma(6)/gamma(4)/4)
	wantWithin(t, "deviation", scale, 1, 0.05)
	wantWithin(t, "log density", d.log(math.Log(3)),
		prior.Density{Family: prior.GeneralizedGaussian, Dims: 4, Scale: scale, Shape: d.exponent}.Curve().Log(3), 1e-9)
}

func responseResults(ctx context.Context, t rapid.TB, m *prior.Model, x prior.Matrix) []Result {
	s, errS := MeasureSparseness(ctx, m, x, ResponseOptions{})
	e, errE := MeasureEntropy(ctx, m, x, ResponseOptions{})
	n, errN := MeasureNonlinearity(ctx, m, x, ResponseOptions{})
	c, errC := MeasureEnergyCorrelations(ctx, m, x, ResponseOptions{})
	results := []Result{s, e, n, c}
	for i, err := range []error{errS, errE, errN, errC} {
		wantFinite(t, results[i], err)
	}
	return results
}

func TestOddSamplesGiveFiniteNumbers(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m, x := mixedSources(100, 3, drawLaplace)
		unit := rapid.SampledFrom([]float32{1e-20, 1, 1e20}).Draw(t, "unit")
		flat := rapid.IntRange(0, 98).Draw(t, "flat rows")
		kernel.Scale(x.Data, x.Data, unit)
		clear(x.Data[:3*flat])
		if rapid.Bool().Draw(t, "constant") {
			clear(m.Params.(*prior.Linear).Filters.Row(0))
			kernel.Copy(x.Slice(0, 100, 1, 2), kernel.Repeat(100, []float32{unit}))
		}
		responseResults(t.Context(), t, m, x)
	})
}

func TestResponseAnalysesDoNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	m, x := mixedSources(500, 70, drawScaled)
	var texts []string
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		text, _ := json.Marshal(responseResults(t.Context(), t, m, x))
		texts = append(texts, string(text))
	}
	if texts[0] != texts[1] {
		t.Error("the results differ")
	}
}

func TestGainControlKeepsDirectionsAndEvensNorms(t *testing.T) {
	x := kernel.View(4, 2, []float32{11, 5, 9, 5, 10, 8, 10, 2})
	// The norms about the mean are 1, 1, 3 and 3, so ε is 1, and they become 2:3.
	unit := math.Sqrt(10.0 / 13)
	for i, want := range []float64{10 + 2*unit, 5, 10 - 2*unit, 5, 10, 5 + 3*unit, 10, 5 - 3*unit} {
		wantWithin(t, "value", float64(estimate.ControlGain(x, prior.Layout{Columns: 2}).Data[i]), want, 1e-5)
	}
}
