package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// wideGrid is the number of components from which neighbourhoods are 5x5.
const wideGrid = 144

// roughSteps find the components that topographic ICA starts from. Finished ones
// are arranged by position alone, which scatters the low frequencies over the map.
const roughSteps = 60

var radiusSetting = &Setting{Name: "radius", Usage: "neighbourhoods reach `N` cells",
	Default: "1; 2 from 144 components", most: prior.MaxRadius}

func init() {
	register(prior.KindTICA, linearKind(kind{
		takes: []*Setting{radiusSetting}, pooling: (*run).onGrid,
		// A model has only one grid. Subspaces about as large as a neighbourhood are as likely.
		detail: Options{Kind: prior.KindISA, Subspace: 13},
		unmix: func(r *run, z matrix) (matrix, error) {
			o := newObjective(z, kernel.LogCosh, nil)
			return r.unmixPooled(z, o, o, mildAnnealing.withSteps(roughSteps))
		},
	}))
}

func (r *run) onGrid(n int) pooling {
	return neighbourhoods(prior.NewGrid(n, cmp.Or(r.Radius, 1+min(1, n/wideGrid))))
}

// fitChain finds the floor under which the innovations are cheapest to code with
// Laplace densities, and then fits their densities.
func fitChain(grid prior.Grid, responses matrix, family prior.Family) *prior.Chain {
	const searchSamples, fitSamples = 500, 10_000
	innovate := func(floor float64, n int) (innovations matrix, logDet float64) {
		innovations = linalg.RowRange(responses, 0, min(n, responses.Rows)).Clone()
		each := grid.Innovate(floor)
		for i := range innovations.Rows {
			logDet += each(innovations.Row(i)) / float64(innovations.Rows)
		}
		return innovations, logDet
	}
	chain, highest := new(prior.Chain), math.Inf(-1)
	sample := linalg.RowRange(responses, 0, min(fitSamples, responses.Rows)).Clone().Data
	variance := kernel.SumOfSquares(sample) / float64(len(sample))
	for floor := 4 * variance; floor > 1e-6*variance; floor /= 3 {
		innovations, score := innovate(floor, searchSamples)
		for row := range slices.Chunk(innovations.Transpose().Data, innovations.Rows) {
			sum := 1 / maxValue
			for _, v := range row {
				sum += math.Abs(float64(v))
			}
			score -= math.Log(sum)
		}
		if score > highest {
			chain.Floor, highest = floor, score
		}
	}
	innovations, _ := innovate(chain.Floor, fitSamples)
	chain.Innovations = fitDensities(innovations, subspaces(1).sizes(grid.Cells), family, nil)
	return chain
}
