package synth

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

const (
	// The features of a patch are its leading components and two pooled energies,
	// of the components before and after coarseDims. The energies tell a smooth
	// patch from a busy one of the same colour.
	leadingDims = prior.TextureFeatures - 2
	coarseDims  = 16
	// slack is by how many standard errors a class may miss its share of patches.
	slack = 0.5
	// blockSamples is the number of samples in one parallel job.
	blockSamples = 256
)

// An analyser takes patches to the components and features of a level.
type analyser struct {
	*prior.TextureLevel
	filters matrix // the transpose of Basis
	origin  matrix // the components of a patch of zeros
}

func newAnalyser(l *prior.TextureLevel) analyser {
	a := analyser{l, l.Basis.Transpose(), kernel.NewMatrix(1, l.Dims)}
	kernel.Mul(a.origin, l.Mean, a.filters)
	kernel.Scale(a.origin.Data, a.origin.Data, -1)
	return a
}

// analyse sets a row of z and of features for each patch.
func (a analyser) analyse(z, features, patches matrix) {
	kernel.MulPlus(z, kernel.Repeat(z.Rows, a.origin.Data), patches, a.filters)
	var buffer [4 * side * side]float32
	weighted := buffer[:a.Dims]
	for i := range z.Rows {
		kernel.Product(weighted, z.Row(i), a.Emphasis.Data)
		f := features.Row(i)
		copy(f, weighted[:leadingDims])
		f[leadingDims] = norm(weighted[a.Mean.Cols/(side*side) : coarseDims])
		f[leadingDims+1] = norm(weighted[coarseDims:])
	}
}

func norm(x []float32) float32 { return float32(math.Sqrt(float64(kernel.Dot(x, x)))) }

// eachBlock calls job, in parallel, on consecutive ranges that cover n samples.
func eachBlock(n int, job func(worker, from, to int)) {
	parallel.For((n+blockSamples-1)/blockSamples, func(worker, b int) {
		job(worker, b*blockSamples, min(n, (b+1)*blockSamples))
	})
}

// A powerDiagram finds for a vector f the site c with the least |f - c|² + price. With
// all prices zero that is its nearest neighbour.
type powerDiagram struct {
	// The columns of sites are -2c, and prices holds |c|² + price. Both are filled
	// up to whole panels of the matrix product, with sites that are never chosen.
	sites  matrix
	prices []float32
}

// newPowerDiagram returns the diagram of the rows of sites, with prices of zero.
func newPowerDiagram(sites matrix) powerDiagram {
	const panel = 16
	m := powerDiagram{sites: kernel.NewMatrix(sites.Cols, (sites.Rows+panel-1)/panel*panel)}
	kernel.TransposeTo(m.sites, sites)
	kernel.Scale(m.sites.Data, m.sites.Data, -2)
	for k := range m.sites.Cols {
		m.prices = append(m.prices, math.MaxFloat32)
		if k < sites.Rows {
			m.prices[k] = kernel.Dot(sites.Row(k), sites.Row(k))
		}
	}
	return m
}

// choose sets the choice of each row of features. costs is scratch memory.
func (m powerDiagram) choose(choices []int, features matrix, costs *matrix) {
	costs.Resize(features.Rows, m.sites.Cols)
	kernel.Mul(*costs, features, m.sites)
	for i := range features.Rows {
		choices[i] = kernel.Cheapest(costs.Row(i), m.prices)
	}
}

// chooseAll is choose for many rows, in parallel.
func (m powerDiagram) chooseAll(features matrix) []int {
	choices, costs := make([]int, features.Rows), make([]matrix, parallel.Workers(features.Rows))
	eachBlock(features.Rows, func(worker, from, to int) {
		m.choose(choices[from:], linalg.RowRange(features, from, to), &costs[worker])
	})
	return choices
}

// fitTransportPrices moves the prices until each site is chosen by about its share of the
// rows of features, and returns the choices. These prices are the dual variables
// of the optimal transport from the rows to the sites. The step of each grows
// while it keeps its direction. Equal rows can only change sides together, which
// may overshoot, so the best prices that were met are kept.
func (m powerDiagram) fitTransportPrices(features matrix, shares, steps []float32, rounds int) (best []int) {
	costs := kernel.NewMatrix(features.Rows, m.sites.Cols)
	eachBlock(features.Rows, func(_, from, to int) {
		kernel.Mul(linalg.RowRange(costs, from, to), linalg.RowRange(features, from, to), m.sites)
	})
	prices, steps, last := slices.Clone(m.prices), slices.Clone(steps), make([]float32, len(shares))
	choices, least := make([]int, features.Rows), float32(math.MaxFloat32)
	for range rounds {
		eachBlock(features.Rows, func(_, from, to int) {
			for i := from; i < to; i++ {
				choices[i] = kernel.Cheapest(costs.Row(i), prices)
			}
		})
		excess := make([]float32, len(prices))
		for _, k := range choices {
			excess[k]++
		}
		var imbalance float32
		for k, share := range shares {
			wanted := share * float32(features.Rows)
			// A count within chance of its share is left alone.
			chance, over := slack*float32(math.Sqrt(float64(wanted))), excess[k]-wanted
			over -= min(max(over, -chance), chance)
			excess[k], imbalance = over/(excess[k]+wanted+1), imbalance+max(over, -over)
		}
		if imbalance < least {
			least, best = imbalance, append(best[:0], choices...)
			copy(m.prices, prices)
		}
		for k := range shares {
			if excess[k]*last[k] < 0 {
				steps[k] *= 0.5
			} else if excess[k]*last[k] > 0 {
				steps[k] *= 1.4
			}
			prices[k] += steps[k] * excess[k]
		}
		last = excess
	}
	return best
}

// membersOf returns, for each of n classes, the samples that chose it.
func membersOf(choices []int, n int) [][]int {
	members := make([][]int, n)
	for i, k := range choices {
		members[k] = append(members[k], i)
	}
	return members
}

// meanRow sets mean to the mean of the given rows of m.
func meanRow(mean []float32, m matrix, which []int) {
	clear(mean)
	for _, row := range which {
		kernel.Axpy(mean, m.Row(row), 1/float32(len(which)))
	}
}
