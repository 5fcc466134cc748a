package posterior

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// A rule is MAP shrinkage under one shape of density, at every scale.
type rule struct {
	// gains holds Shrink(r, v)/r by the energy r²/Dims and by the density's
	// variance, both over v.
	gains kernel.GainTable
	// weight is that of the log prior against the log-likelihood. The mode of a
	// sharply peaked density stays at zero long after most of the posterior's
	// mass has left it, so the weight falls with the height of the peak.
	weight float32
}

// A density of q components has weight 1/2 where twice its fall from the peak
// to a typical norm exceeds a Gaussian's by halfWeight + halfWeightEach q.
// Higher values remove more noise, and more texture.
const halfWeight, halfWeightEach = 3.6, 1.5

// shapeSteps is the number of shapes to a doubling that get a rule of their own.
const shapeSteps = 16

// ruleFor returns the density of unit scale whose rule serves for d.
func ruleFor(d prior.Density) prior.Density {
	if low, high := d.Family.ShapeRange(); high > 0 {
		d.Shape = min(max(math.Exp2(math.Round(shapeSteps*math.Log2(d.Shape))/shapeSteps), low), high)
	}
	d.Scale = 1
	return d
}

// newRule tabulates a density of unit scale. It inverts r = s + v slope(s), which
// holds at every mode s of the posterior, along one list of s. That is a hundred
// times quicker than a search for each entry.
func newRule(d prior.Density) *rule {
	curve, q := d.Curve(), float64(d.Dims)
	excess := max(0, 2*curve.Penalty(math.Sqrt(q))-q)
	t := &rule{weight: float32(1 / (1 + excess/(halfWeight+halfWeightEach*q)))}

	type point struct{ s, penalty, slope float64 }
	points := []point{{}}
	for s, ratio := 0x1p-12, math.Exp2(0.125); s < 0x1p19; s *= ratio {
		points = append(points, point{s, curve.Penalty(s), curve.Slope(s)})
	}
	t.gains.Fill(func(gains []float32, variance float64, energies []float64) {
		v := 1 / variance
		observed := func(k int) float64 { return points[k].s + v*points[k].slope }
		// mode returns the mode for r between points k and k+1, and its cost.
		mode := func(r float64, k int) (s, cost float64) {
			a, b := points[k], points[k+1]
			part := (r - observed(k)) / (observed(k+1) - observed(k))
			s = a.s + part*(b.s-a.s)
			return s, (r-s)*(r-s)*variance/2 + a.penalty + part*(b.penalty-a.penalty)
		}
		// A posterior has at most two modes. Going up finds the lower, going
		// down the higher.
		costs, k := make([]float64, len(gains)), 0
		for i, energy := range energies {
			r := math.Sqrt(q * v * energy)
			for observed(k+1) < r {
				k++
			}
			gains[i], costs[i] = 0, r*r*variance/2 // at the cusp, if there is one
			if s, cost := mode(r, k); cost < costs[i] {
				gains[i], costs[i] = float32(s/r), cost
			}
		}
		k = len(points) - 2
		for i := len(gains) - 1; i >= 0; i-- {
			r := math.Sqrt(q * v * energies[i])
			for observed(k) >= r {
				k--
			}
			if s, cost := mode(r, k); cost < costs[i] {
				gains[i] = float32(s / r)
			}
		}
		// The last column serves for all higher energies, where noise is negligible.
		gains[len(gains)-1] = 1
	})
	return t
}
