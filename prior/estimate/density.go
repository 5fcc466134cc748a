package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// A histogram's bins are the leading bits of a float64 energy r²: eight bins for
// each doubling of r, from 2^-128 to 2^128.
const (
	binShift = 50
	firstBin = (1023 - 256) << (52 - binShift)
	bins     = 512 << (52 - binShift)
)

// A histogram counts the norms r of a group of components.
type histogram struct {
	weights, energies [bins]float64
	_                 [72]float64 // keeps the busy bins of neighbouring histograms in different cache sets
}

func binOf(energy float64) int {
	return min(bins-1, max(0, int(math.Float64bits(energy)>>binShift)-firstBin))
}

// binEdge returns the least norm in a bin.
func binEdge(bin int) float64 {
	return math.Sqrt(math.Float64frombits(uint64(bin+firstBin) << binShift))
}

func (h *histogram) add(energy, weight float64) {
	bin := binOf(energy)
	h.weights[bin] += weight
	h.energies[bin] += weight * energy
}

// logLikelihood returns the function that gives a density's mean log-likelihood.
func (h *histogram) logLikelihood() func(prior.Density) float64 {
	// Norms so small that they are rare are taken together, up to this share.
	const rare = 0.01
	var norms, shares []float64
	var weight, energy float64
	total := floats.Sum(h.weights[:])
	for bin, w := range h.weights {
		weight, energy = weight+w, energy+h.energies[bin]
		if w > 0 && (len(norms) > 0 || weight >= rare*total) {
			norms, shares = append(norms, math.Sqrt(energy/weight)), append(shares, weight/total)
			weight, energy = 0, 0
		}
	}
	return func(d prior.Density) (sum float64) {
		curve := d.Curve()
		for i, r := range norms {
			sum += shares[i] * curve.Log(r)
		}
		return sum
	}
}

// leastSignal is the smallest deviation that a density is given, relative to
// that of the noise which was taken out of it. Less cannot be told from none.
const leastSignal = 0.15

// fit returns the likeliest density of a family for a group of q components,
// which were observed under white noise of the given variance. No family means
// the better of the two that suit images.
func (h *histogram) fit(family prior.Family, q int, noise float64) prior.Density {
	variance := floats.Sum(h.energies[:]) / floats.Sum(h.weights[:]) / float64(q)
	floor := max(leastSignal*math.Sqrt(noise), 1e-6*math.Sqrt(variance), 1/maxValue)
	start := prior.Density{Family: family, Dims: q, Scale: max(floor, math.Sqrt(max(0, variance-noise)))}
	if family == prior.Gaussian {
		return start
	}
	likelihood := h.logLikelihood()
	if noise > 0 {
		likelihood = h.noisyLogLikelihood(q, noise)
	}
	families := []prior.Family{family}
	if family == "" {
		families = []prior.Family{prior.GeneralizedGaussian, prior.PowerLaw}
	}
	best, highest := prior.Density{Family: prior.Gaussian, Dims: q, Scale: start.Scale}, math.Inf(-1)
	for _, start.Family = range families {
		if d := maximize(likelihood, start, floor, noise > 0); likelihood(d) > highest {
			best, highest = d, likelihood(d)
		}
	}
	return best
}

// maximize searches for the scale, and the shape if the family has one. Where
// noise hides the shape, tails lighter than a Laplace density's are ruled out:
// images do not have them, and they would deny every strong response.
func maximize(likelihood func(prior.Density) float64, start prior.Density, floor float64, noisy bool) prior.Density {
	low, high := start.Family.ShapeRange()
	if noisy && start.Family == prior.GeneralizedGaussian {
		high = 1
	}
	density := func(x []float64) prior.Density {
		d := start
		d.Scale = max(floor, start.Scale*math.Exp(min(x[0], 10)))
		if high > 0 {
			d.Shape = min(high, low*math.Pow(high/low, (1+math.Sin(x[1]))/2))
		}
		return d
	}
	x := []float64{0, -0.2}
	if high == 0 {
		x = x[:1]
	}
	problem := optimize.Problem{Func: func(x []float64) float64 {
		return min(-likelihood(density(x)), math.MaxFloat32)
	}}
	settings := optimize.Settings{FuncEvaluations: 300,
		Converger: &optimize.FunctionConverge{Absolute: 1e-5, Iterations: 12}}
	if result, _ := optimize.Minimize(problem, x, &settings, &optimize.NelderMead{SimplexSize: 0.3}); result != nil {
		x = result.X
	}
	return density(x)
}

// fitDensities fits a density to each group of consecutive columns of the
// responses. noise, unless nil, is the variance of the noise in each column.
func fitDensities(responses matrix, sizes []int, family prior.Family, noise []float64) []prior.Density {
	// A job takes whole cache lines of each row.
	const groupsPerJob = 16
	starts := make([]int, len(sizes)+1)
	for k, q := range sizes {
		starts[k+1] = starts[k] + q
	}
	densities := make([]prior.Density, len(sizes))
	parallel.For((len(sizes)+groupsPerJob-1)/groupsPerJob, func(_, job int) {
		first := job * groupsPerJob
		histograms := make([]histogram, min(groupsPerJob, len(sizes)-first))
		for i := range responses.Rows {
			row := responses.Row(i)
			for k := range histograms {
				histograms[k].add(kernel.SumOfSquares(row[starts[first+k]:starts[first+k+1]]), 1)
			}
		}
		for k := first; k < first+len(histograms); k++ {
			var variance float64
			if noise != nil {
				variance = floats.Sum(noise[starts[k]:starts[k+1]]) / float64(sizes[k])
			}
			densities[k] = histograms[k-first].fit(family, sizes[k], variance)
		}
	})
	return densities
}
