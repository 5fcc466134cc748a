package estimate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"pgregory.net/rapid"
)

// unmixed learns a model of mixed sources, and returns for each component the
// share of its energy that comes from each source.
func unmixed(
	t *testing.T, n, samples int, opts Options, draw func(rng *rand.Rand, s []float32),
) (*prior.Model, matrix) {
	t.Helper()
	rng := rand.New(rand.NewPCG(5, 5))
	sources := kernel.NewMatrix(samples, n)
	mixing := linalg.Combine(1, linalg.Gaussian(rng, n, n), 4, linalg.RandomRotation(n, rng))
	for i := range samples {
		draw(rng, sources.Row(i))
	}
	x := linalg.Mul(sources, mixing.Transpose())
	kernel.Affine(x.Data, x.Data, 1, 30)
	m, err := Fit(t.Context(), x, prior.Layout{Columns: n}, opts)
	if err != nil {
		t.Fatal(err)
	}
	if !m.Training.Converged {
		t.Error(m.Training.Ending)
	}
	shares := linalg.Mul(m.Params.(*prior.Linear).Filters, mixing)
	for i := range n {
		row := shares.Row(i)
		kernel.Scale(row, row, float32(1/kernel.Norm(row)))
		kernel.Product(row, row, row)
	}
	return m, shares
}

func strongest(shares []float32) int { return slices.Index(shares, slices.Max(shares)) }

func TestICARecoversPlantedSources(t *testing.T) {
	skewed := func(rng *rand.Rand, s []float32) {
		for i := range s {
			s[i] = float32(rng.ExpFloat64() - 1)
		}
	}
	sparseAndFlat := func(rng *rand.Rand, s []float32) {
		for i := range s {
			s[i] = 3.5 * (rng.Float32() - 0.5)
			if i%2 == 0 {
				s[i] = float32(rng.ExpFloat64()-rng.ExpFloat64()) * 0.7
			}
		}
	}
	check := func(opts Options, draw func(*rand.Rand, []float32)) {
		t.Run(fmt.Sprint(opts.Method, "/", opts.Nonlinearity), func(t *testing.T) {
			_, shares := unmixed(t, 6, 6000, opts, draw)
			found := map[int]bool{}
			for i := range shares.Rows {
				found[strongest(shares.Row(i))] = slices.Max(shares.Row(i)) > 0.97
			}
			for source := range shares.Cols {
				if !found[source] {
					t.Errorf("source %d was not recovered: %.2f", source, shares.Data)
				}
			}
		})
	}
	check(Options{Method: Likelihood}, skewed)
	for _, method := range []Method{LBFGS, FastICA, Deflation} {
		for _, g := range []Nonlinearity{LogCosh, Gauss, Kurtosis} {
			check(Options{Method: method, Nonlinearity: g}, sparseAndFlat)
		}
		for _, g := range []Nonlinearity{Skew, RobustSkew} {
			check(Options{Method: method, Nonlinearity: g}, skewed)
		}
	}
}

func TestISARecoversPlantedSubspaces(t *testing.T) {
	for _, q := range []int{2, 3, 4} {
		m, shares := unmixed(t, 12, 6000, Options{Kind: prior.KindISA, Subspace: q}, func(rng *rand.Rand, s []float32) {
			for group := range slices.Chunk(s, q) {
				scale := rng.ExpFloat64()
				for i := range group {
					group[i] = float32(scale * rng.NormFloat64())
				}
			}
		})
		for i := range shares.Rows {
			source := strongest(shares.Row(i/q*q)) / q * q // where the subspace's first member lies
			if inside := kernel.Dot(shares.Row(i)[source:source+q], ones[:]); inside < 0.97 {
				t.Errorf("size %d: component %d has %.2f of its energy in its subspace", q, i, inside)
			}
		}
		if d := m.Params.(*prior.Linear).Densities; len(d) != 12/q || d[0].Dims != q {
			t.Errorf("size %d: densities %v", q, d)
		}
	}
}

func TestTopographicICAPutsDependentSourcesSideBySide(t *testing.T) {
	grid := prior.NewGrid(36, 1)
	near := make([][]int, grid.Cells)
	for i := range near {
		near[i] = grid.Neighbours(i)
	}
	_, shares := unmixed(t, grid.Cells, 8000, Options{Kind: prior.KindTICA}, func(rng *rand.Rand, s []float32) {
		clear(s)
		for i := range s {
			burst := float32(math.Pow(rng.NormFloat64(), 4))
			for _, j := range near[i] {
				s[j] += burst
			}
		}
		for i := range s {
			s[i] *= float32(rng.NormFloat64())
		}
	})
	kept := 0
	for i := range near {
		for _, j := range near[i] {
			if j != i && slices.Contains(near[strongest(shares.Row(i))], strongest(shares.Row(j))) {
				kept++
			}
		}
	}
	// Chance would keep 8 in 35.
	if share := float64(kept) / float64(8*grid.Cells); share < 0.6 {
		t.Errorf("%.2f of the neighbours are neighbours among the sources", share)
	}
}

func TestMixtureRecoversPlantedClasses(t *testing.T) {
	const n, freedom = 6, 5
	rng := rand.New(rand.NewPCG(3, 3))
	truth := &prior.Mixture{Layout: prior.Layout{Columns: n}, Mean: make([]float32, n)}
	for _, weight := range []float64{0.7, 0.3} {
		truth.Classes = append(truth.Classes, prior.Class{Weight: weight, Freedom: freedom,
			Filters: linalg.RandomRotation(n, rng), Scales: []float32{8, 4, 2, 1, 0.5, 0.25}})
	}
	x := linalg.Gaussian(rng, 10_000, n)
	for i := range x.Rows {
		c, s := truth.Classes[i%10/7], linalg.RowRange(x, i, i+1)
		kernel.Product(s.Data, s.Data, c.Scales)
		kernel.Copy(s, linalg.Scaled(float32(math.Sqrt(
			(freedom-2)/kernel.SumOfSquares(linalg.Gaussian(rng, 1, freedom).Data))), linalg.Mul(s, c.Filters)))
	}
	m, err := Fit(t.Context(), x, truth.Layout, Options{Kind: prior.KindMixture, Classes: 2})
	if err != nil {
		t.Fatal(err)
	}
	for k, c := range m.Params.(*prior.Mixture).Classes {
		want := truth.Classes[k]
		if math.Abs(c.Weight-want.Weight) > 0.02 || math.Abs(c.Freedom-freedom) > 0.7 ||
			math.Abs(float64(c.Scales[0])-8) > 0.5 ||
			turned(c.Filters, want.Filters) > 0.01 {
			t.Errorf("class %d has weight %.3f, freedom %.2f and scales %.2f", k, c.Weight, c.Freedom, c.Scales)
		}
	}
	got, _ := m.Score(x)
	if want, _ := (&prior.Model{Params: truth}).Score(x); math.Abs(got-want) > 0.02 {
		t.Errorf("score %.3f, that of the truth %.3f", got, want)
	}
}

func TestDensitiesAreRecoveredThroughNoise(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, q := range []int{1, 4} {
		for _, noise := range []float64{0, 4} {
			// A Gaussian times the root of a gamma variate is a spherical Laplace.
			x := linalg.Gaussian(rng, 40_000, q)
			for i := range x.Rows {
				scale := 2 * math.Sqrt(kernel.SumOfSquares(linalg.Gaussian(rng, 1, q+1).Data)/float64(q+1))
				kernel.Combine(x.Row(i), x.Row(i), linalg.Gaussian(rng, 1, q).Data, float32(scale),
					float32(math.Sqrt(noise)))
			}
			d := fitDensities(x, []int{q}, prior.GeneralizedGaussian, slices.Repeat([]float64{noise}, q))[0]
			if math.Abs(d.Scale-2) > 0.06 || math.Abs(d.Shape-1) > 0.1 {
				t.Errorf("with noise of variance %g: %+v, want scale 2 and shape 1", noise, d)
			}
		}
	}
}

// Infomax maximizes log|det B| + Σ E log φ'(b·x) for the logistic function φ. Its
// natural gradient is I - E[tanh(u/2) uᵀ], with u = B x.
func TestMaximumLikelihoodIsInfomax(t *testing.T) {
	const n = 4
	rng := rand.New(rand.NewPCG(6, 6))
	x := linalg.Gaussian(rng, 2000, n)
	kernel.Product(x.Data, x.Data, linalg.Gaussian(rng, x.Rows, n).Data)
	r, _ := newRun(t.Context(), Options{Method: Likelihood, Tolerance: 1e-7, Steps: 100}, nil)
	v, err := r.unmix(x)
	if err != nil {
		t.Fatal(err)
	}
	u := linalg.Mul(x, linalg.Scaled(2, v).Transpose())
	scores := u.Clone()
	for i, value := range u.Data {
		scores.Data[i] = float32(math.Tanh(float64(value)/2)) / float32(x.Rows)
	}
	if got := linalg.Mul(scores.Transpose(), u); distance(got, linalg.Identity(n)) > 2e-3 {
		t.Errorf("E[tanh(u/2) uᵀ] is %.3f, not the identity", got.Data)
	}
}

func distance(a, b matrix) float64 {
	return math.Sqrt(kernel.SumOfSquares(linalg.Combine(1, a, -1, b).Data))
}

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func TestUnitsOfColumnsDoNotMatter(t *testing.T) {
	const n = 12
	rng := rand.New(rand.NewPCG(4, 4))
	sources, mixing := linalg.Gaussian(rng, 6000, n), linalg.Gaussian(rng, n+2, n)
	for i := range sources.Data {
		sources.Data[i] *= float32(rng.ExpFloat64())
	}
	// One column is constant, and another is a sum of the rest.
	clear(mixing.Row(3))
	var scores []float64
	for _, scale := range []float32{1, 1e-6, 1e-10, 1e8} {
		graded := mixing.Clone()
		half := linalg.RowRange(graded, 8, n+2).Data
		kernel.Scale(half, half, scale)
		m := fitMatrix(t, linalg.Mul(sources, graded.Transpose()), Options{})
		l := m.Params.(*prior.Linear)
		shares := unitRows(linalg.Mul(linalg.RowRange(l.Filters, 0, l.Components), graded))
		kernel.Product(shares.Data, shares.Data, shares.Data)
		if l.Components != n || worstMatch(shares) < 0.98 {
			t.Errorf("scale %g: %d components, matched to %.3f", scale, l.Components, worstMatch(shares))
		}
		x := linalg.Mul(sources, linalg.RowRange(graded, 4, n+2).Transpose())
		score, _ := fitMatrix(t, x, Options{Kind: prior.KindMixture, Classes: 2, Tolerance: 1e-4}).Score(x)
		scores = append(scores, score+0.6*math.Log2(float64(scale)))
	}
	if slices.Max(scores)-slices.Min(scores) > 0.03 {
		t.Errorf("mixtures score %.3f, allowing for the scale", scores)
	}
}
