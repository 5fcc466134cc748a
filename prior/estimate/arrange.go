package estimate

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

const (
	// arrangeSamples is the number of samples that dependence is measured on.
	arrangeSamples = 8192
	// The search tries swapsPerPair swaps for each pair of components, within
	// these bounds.
	swapsPerPair, leastSwaps, mostSwaps = 40, 1 << 17, 1 << 22
	// The search cools from the size of a random swap's effect to this share of it.
	coldest = 0.01
)

// arrange reorders independent components v of the white samples z so that those
// whose magnitudes go together share pools. Turning the filters cannot do this:
// the way from one order to a better one leads uphill.
func arrange(v, z matrix, pools pooling, rng *rand.Rand) matrix {
	n := v.Rows
	// shared counts the pools that two places have in common.
	membership, shared := kernel.NewMatrix(pools.pools(n), n), kernel.NewMatrix(n, n)
	pools.pool(membership, linalg.Identity(n), new(matrix))
	kernel.MulTA(shared, membership, membership)
	alike := magnitudeCorrelations(linalg.Mul(v, linalg.RowRange(z, 0, min(z.Rows, arrangeSamples)).Transpose()))
	order := make([]int, n)
	for i := range n {
		order[i], shared.Row(i)[i], alike.Row(i)[i] = i, 0, 0
	}
	// gain is what a swap adds to the sum of shared times alike.
	places, components := make([]float32, n), make([]float32, n)
	gain := func(a, b int) float64 {
		kernel.Combine(places, shared.Row(a), shared.Row(b), 1, -1)
		kernel.Combine(components, alike.Row(b), alike.Row(a), 1, -1)
		return float64(kernel.Dot(places, components) + 2*shared.Row(a)[b]*alike.Row(a)[b])
	}
	var temperature float64
	for range 1000 {
		temperature += math.Abs(gain(rng.IntN(n), rng.IntN(n))) / 1000
	}
	swaps := min(max(swapsPerPair*n*n/2, leastSwaps), mostSwaps)
	cooling := math.Pow(coldest, 1/float64(swaps))
	for range swaps {
		a, b := rng.IntN(n), rng.IntN(n)
		if temperature *= cooling; gain(a, b) <= -temperature*rng.ExpFloat64() {
			continue
		}
		order[a], order[b] = order[b], order[a]
		copy(components, alike.Row(a))
		copy(alike.Row(a), alike.Row(b))
		copy(alike.Row(b), components)
		for i := 0; i < len(alike.Data); i += n {
			alike.Data[i+a], alike.Data[i+b] = alike.Data[i+b], alike.Data[i+a]
		}
	}
	return linalg.PickRows(v, order)
}

// magnitudeCorrelations returns the correlations between the rows of |y|, and
// overwrites y.
func magnitudeCorrelations(y matrix) matrix {
	for i := range y.Rows {
		row, sum := y.Row(i), 0.0
		for j, v := range row {
			row[j] = max(v, -v)
			sum += float64(row[j])
		}
		kernel.Affine(row, row, 1, -float32(sum/float64(len(row))))
		kernel.Scale(row, row, float32(1/math.Sqrt(kernel.SumOfSquares(row)+1e-12)))
	}
	return linalg.Mul(y, y.Transpose())
}
