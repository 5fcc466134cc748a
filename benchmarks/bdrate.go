package benchmarks

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/interp"
)

// A RatePoint is a size, in any unit, and the quality that it buys.
type RatePoint struct{ Size, Quality float64 }

// BDRate returns the Bjøntegaard delta rate: by how many percent test is larger
// than reference at equal quality, as a geometric mean over the qualities that
// both reach. Curves are monotone piecewise cubics of the logarithm of the size.
// It reports false if there are no such qualities.
func BDRate(reference, test []RatePoint) (percent float64, ok bool) {
	var curves [2]interp.FritschButland
	low, high := math.Inf(-1), math.Inf(1)
	for i, points := range [][]RatePoint{reference, test} {
		qualities, logSizes := frontier(points)
		if len(qualities) < 2 || curves[i].Fit(qualities, logSizes) != nil {
			return 0, false
		}
		low, high = max(low, qualities[0]), min(high, qualities[len(qualities)-1])
	}
	if low >= high {
		return 0, false
	}
	const nodes = 64
	area := quad.Fixed(func(q float64) float64 {
		return curves[1].Predict(q) - curves[0].Predict(q)
	}, low, high, nodes, nil, 0)
	return 100 * math.Expm1(area/(high-low)), true
}

// frontier returns the points that no smaller one equals in quality.
func frontier(points []RatePoint) (qualities, logSizes []float64) {
	bySize := func(a, b RatePoint) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(b.Quality, a.Quality))
	}
	for _, p := range slices.SortedFunc(slices.Values(points), bySize) {
		if len(qualities) == 0 || p.Quality > qualities[len(qualities)-1] {
			qualities, logSizes = append(qualities, p.Quality), append(logSizes, math.Log(p.Size))
		}
	}
	return qualities, logSizes
}
