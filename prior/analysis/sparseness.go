package analysis

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

// smoothing is the ε of -sqrt(u + ε), as in the learning of subspaces.
const smoothing = 0.1

// UnitSparseness holds measures of responses s of mean 0 and variance 1. All but the
// skewness are higher for sparser ones.
type UnitSparseness struct {
	Kurtosis float64 `json:"kurtosis"`  // E s⁴ - 3: 0 if Gaussian, 3 if Laplace
	Skewness float64 `json:"skewness"`  // E s³
	Sqrt     float64 `json:"sqrt"`      // -E |s|: -0.798 if Gaussian
	SoftSqrt float64 `json:"soft_sqrt"` // -E sqrt(s² + 0.1)
	LogCosh  float64 `json:"log_cosh"`  // -E log cosh s: -0.375 if Gaussian
}

// CodeSparseness describes the components of one code that are not constant.
type CodeSparseness struct {
	Components int `json:"components"`
	// UnitSparseness holds the means of the lifetime measures, which run over the
	// samples. Its skewness is the mean magnitude, since signs are arbitrary.
	UnitSparseness
	MedianKurtosis float64 `json:"median_kurtosis"`
	// PopulationKurtosis and PopulationHoyer run over the components, and are means
	// over the samples. Neither depends on a sample's contrast; without that they
	// would add up to the same as the lifetime measures.
	PopulationKurtosis float64 `json:"population_kurtosis"`
	PopulationHoyer    float64 `json:"population_hoyer"`

	units      []UnitSparseness
	magnitudes Shares
}

// Sparseness is the result of [MeasureSparseness].
type Sparseness struct {
	Samples int `json:"samples"`
	// CodeSparseness and Units are the model's.
	CodeSparseness
	Pixels CodeSparseness `json:"pixels"`
	// PCA is as many principal components as the model has units, if there are so
	// many, and Random is a random rotation of these after whitening.
	PCA    CodeSparseness   `json:"pca"`
	Random CodeSparseness   `json:"random"`
	Units  []UnitSparseness `json:"units"`
}

// MeasureSparseness measures how sparse a model's responses to the rows of x are,
// beside the values of x, their principal components and random components.
func MeasureSparseness(ctx context.Context, m *prior.Model, x prior.Matrix, opts ResponseOptions) (*Sparseness, error) {
	learned, err := modelCode(m, x)
	if err != nil {
		return nil, err
	}
	pca, err := principalModel(ctx, x, learned.Rows)
	if err != nil {
		return nil, err
	}
	s := &Sparseness{Samples: x.Rows, CodeSparseness: learned.sparseness(), Pixels: codeOf(x).sparseness()}
	white, err := modelCode(&prior.Model{Params: pca}, x)
	if err != nil {
		return nil, err
	}
	s.Units, s.PCA = s.units, white.sparseness()
	rotateRows(white.Matrix, opts.Seed)
	s.Random = white.sparseness()
	return s, ctx.Err()
}

func (c code) sparseness() CodeSparseness {
	const reach, bins = 10, 40
	units, n := make([]UnitSparseness, c.Rows), float64(c.Cols)
	counts, scratch := make([][bins + 1]int, c.Rows), kernel.NewMatrix(parallel.Workers(c.Rows), 3*c.Cols)
	parallel.For(c.Rows, func(worker, i int) {
		s, spare := c.Row(i), kernel.Rows(kernel.View(3, c.Cols, scratch.Row(worker)))
		if c.deviations[i] == 0 {
			return
		}
		kernel.Product(spare[0], s, s)
		units[i] = UnitSparseness{kernel.SumOfSquares(spare[0])/n - 3, float64(kernel.Dot(spare[0], s)) / n,
			-meanMagnitude(s),
			-float64(kernel.Root(spare[1], spare[2], spare[0], smoothing)) / n,
			-float64(kernel.LogCosh(spare[1], spare[2], s)) / n}
		for _, v := range s {
			counts[i][min(bins, int(math.Abs(float64(v))*bins/reach))]++
		}
	})
	// A constant unit keeps its place, with zeros.
	live := slices.DeleteFunc(slices.Clone(units), func(u UnitSparseness) bool { return u.Sqrt == 0 })
	kurtosis := func(u UnitSparseness) float64 { return u.Kurtosis }
	s := CodeSparseness{Components: len(live), MedianKurtosis: medianOf(live, kurtosis),
		units: units, UnitSparseness: UnitSparseness{
			Kurtosis: meanOf(live, kurtosis),
			Skewness: meanOf(live, func(u UnitSparseness) float64 { return math.Abs(u.Skewness) }),
			Sqrt:     meanOf(live, func(u UnitSparseness) float64 { return u.Sqrt }),
			SoftSqrt: meanOf(live, func(u UnitSparseness) float64 { return u.SoftSqrt }),
			LogCosh:  meanOf(live, func(u UnitSparseness) float64 { return u.LogCosh }),
		}}
	s.PopulationKurtosis, s.PopulationHoyer = populationSparseness(c.varying(), c.Cols)
	s.magnitudes = Shares{High: reach, Shares: make([]float64, bins)}
	for _, unit := range counts {
		for b, count := range unit[:bins] {
			s.magnitudes.Shares[b] += float64(count) / n / float64(len(live))
		}
	}
	return s
}

// populationSparseness returns the mean over the columns of the kurtosis about zero,
// and of (√n - L1/L2) / (√n - 1).
func populationSparseness(rows [][]float32, samples int) (kurtosis, hoyer float64) {
	type sums struct{ first, second, fourth float64 }
	columns, n := make([]sums, samples), float64(len(rows))
	for _, row := range rows {
		for t, v := range row {
			u, c := float64(v)*float64(v), &columns[t]
			c.first, c.second, c.fourth = c.first+math.Abs(float64(v)), c.second+u, c.fourth+u*u
		}
	}
	columns = slices.DeleteFunc(columns, func(c sums) bool { return c.second == 0 || n < 2 })
	return meanOf(columns, func(c sums) float64 { return n*c.fourth/(c.second*c.second) - 3 }),
		meanOf(columns, func(c sums) float64 {
			return (math.Sqrt(n) - c.first/math.Sqrt(c.second)) / (math.Sqrt(n) - 1)
		})
}

func (s *Sparseness) each(visit func(name string, c CodeSparseness)) {
	visit("model", s.CodeSparseness)
	visit("pixels", s.Pixels)
	visit("PCA", s.PCA)
	visit("random", s.Random)
}

// Facts implements [Result].
func (s *Sparseness) Facts() []Fact {
	var f facts
	f.add("responses", "%d units that vary, on %d samples", s.Components, s.Samples)
	s.each(func(name string, c CodeSparseness) {
		f.add(name, "kurtosis %.1f (population %.2f), |skewness| %.2f, -|s| %.3f, -log cosh %.3f",
			c.Kurtosis, c.PopulationKurtosis, c.Skewness, c.Sqrt, c.LogCosh)
	})
	f.add("Gaussian", "kurtosis 0, -|s| -0.798, -log cosh -0.375")
	return f
}

// Pictures returns each code's density, and its components' kurtoses in order.
func (s *Sparseness) Pictures() []Picture {
	densities := figure.Plot{XLabel: "|response| / deviation", YLabel: "density", LogY: true, YMin: 1e-5, YMax: 5}
	ranks := figure.Plot{XLabel: "share of components", YLabel: "kurtosis"}
	gaussian := figure.Series{Name: "Gaussian"}
	s.each(func(name string, c CodeSparseness) {
		density, width := figure.Series{Name: name}, c.magnitudes.High/float64(len(c.magnitudes.Shares))
		for b, share := range c.magnitudes.Shares {
			density.X, density.Y = append(density.X, (float64(b)+0.5)*width), append(density.Y, share/width)
		}
		rank := figure.Series{Y: slices.Sorted(
			slices.Values(valuesOf(c.units, func(u UnitSparseness) float64 { return u.Kurtosis })))}
		for i := range rank.Y {
			rank.X = append(rank.X, (float64(i)+0.5)/float64(len(rank.Y)))
		}
		densities.Series, ranks.Series = append(densities.Series, density), append(ranks.Series, rank)
		gaussian.X = density.X
	})
	gaussian.Y = valuesOf(gaussian.X, func(x float64) float64 {
		return rmsDensity(prior.Density{Family: prior.Gaussian, Dims: 1}, x)
	})
	densities.Series = append(densities.Series, gaussian)
	return plotPictures("sparseness", 2, densities, ranks)
}
