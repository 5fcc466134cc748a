package analysis

import (
	"math"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// A normDensity is exp(peak - r^exponent / spread), for the norm r of a subspace.
// Large subspaces need exponents far below those of a [prior.Density], whose width
// would then underflow.
type normDensity struct{ exponent, spread, peak float64 }

const (
	// The exponents that are tried lie exponentRatio apart, from leastExponent to 20.
	leastExponent, exponentRatio, exponentCount = 0.001, 1.02, 500
	// exponentSamples are enough to find the exponent to within that ratio.
	exponentSamples = 10_000
)

func logNorm(s []float32) float64 { return math.Log(kernel.SumOfSquares(s)+1e-24) / 2 }

func (d normDensity) log(logNorm float64) float64 {
	return d.peak - math.Exp(d.exponent*logNorm)/d.spread
}

// fitNorms returns the likeliest density of the rows of s.
func fitNorms(s prior.Matrix) normDensity {
	all, q := valuesOf(kernel.Rows(s), logNorm), float64(s.Cols)
	var some []float64
	for t := 0; t < len(all); t += 1 + len(all)/exponentSamples {
		some = append(some, all[t])
	}
	// For an exponent α the best spread is α E[r^α] / q, and the mean of log p is then
	// peak - q/α.
	fit := func(step int, logNorms []float64) (normDensity, float64) {
		a := leastExponent * math.Pow(exponentRatio, float64(step))
		spread := a / q * meanOf(logNorms, func(l float64) float64 { return math.Exp(a * l) })
		radial, _ := math.Lgamma(q / a)
		sphere, _ := math.Lgamma(q / 2)
		d := normDensity{a, spread, math.Log(a/2) - q/a*math.Log(spread) - radial + sphere - q/2*math.Log(math.Pi)}
		return d, d.peak - q/a
	}
	d, _ := fit(sort.Search(exponentCount, func(step int) bool {
		_, here := fit(step, some)
		_, next := fit(step+1, some)
		return next <= here
	}), all)
	return d
}
