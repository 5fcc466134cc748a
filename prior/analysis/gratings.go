package analysis

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

// Gratings are tried at gratingAngles orientations, and at frequencies that lie
// gratingFineness times as close as the DFT's. Time grows with their product.
const gratingAngles, gratingFineness = 72, 4

// A GratingTuning says how a unit, or the summed energy of several, responds to
// gratings of equal contrast. Bandwidths are full widths at half the largest energy.
type GratingTuning struct {
	// Angle and Frequency are those of the best grating, as in [prior.Cell].
	Angle     float64 `json:"angle"`
	Frequency float64 `json:"frequency"`
	// Phase is the best φ of cos(2π Frequency u + φ), where u is zero at the centre
	// of the patch.
	Phase float64 `json:"phase"`
	// FrequencyBandwidth is in octaves, and AngleBandwidth in radians.
	FrequencyBandwidth float64 `json:"frequency_bandwidth"`
	AngleBandwidth     float64 `json:"angle_bandwidth"`
	// Modulation is (most - least) / (most + least) of the energy over the phases of
	// the best grating: 1 for a linear unit, 0 for a pair in quadrature.
	Modulation float64 `json:"modulation"`
	// Orientedness is the length of the mean of exp(2i angle) over the power
	// spectrum: 0 for a round pattern, 1 for stripes.
	Orientedness float64 `json:"orientedness"`
	// GratingShare is the share of the squared weights that the best grating takes.
	GratingShare float64 `json:"grating_share"`

	// The tuning curves, each with a peak of 1.
	byFrequency, byAngle, byPhase figure.Series
}

// A gratingTable holds the energy with which square patterns respond to gratings,
// summed over two phases in quadrature.
type gratingTable struct {
	side, steps int
	patterns    prior.Matrix // of norm 1
	// weights are the patterns' squared norms as they came, with which they are pooled.
	weights []float64
	// energies has a row for each pattern, with the steps of frequency at each angle.
	energies prior.Matrix
}

func (t gratingTable) frequency(step int) float64 {
	return float64(step+1) / float64(gratingFineness*t.side)
}

func gratingAngle(a int) float64 { return math.Pi * float64(a) / gratingAngles }

// unaliased returns the number of steps that the pixels can show at an angle.
func (t gratingTable) unaliased(a int) int {
	sin, cos := math.Sincos(gratingAngle(a))
	return int(0.5 / max(sin, math.Abs(cos)) / t.frequency(0) * (1 + 1e-9))
}

// probeGratings measures patterns of side x side values, one a row.
func probeGratings(ctx context.Context, patterns prior.Matrix, side int) (gratingTable, error) {
	t := gratingTable{side: side, patterns: patterns.Clone()}
	t.steps = t.unaliased(gratingAngles / 4)
	if err := ram.Check(4 * float64(patterns.Rows) * float64(t.steps*gratingAngles)); err != nil {
		return t, err
	}
	for _, row := range kernel.Rows(t.patterns) {
		norm := kernel.Norm(row)
		t.weights = append(t.weights, norm*norm)
		if norm > 1e-37 {
			kernel.Scale(row, row, float32(1/norm))
		}
	}
	t.energies = kernel.NewMatrix(patterns.Rows, t.steps*gratingAngles)
	return t, parallel.Try(ctx, gratingAngles, func(_, a int) error {
		gratings, responses := kernel.NewMatrix(2*t.steps, side*side), kernel.NewMatrix(patterns.Rows, 2*t.steps)
		for s := range t.steps {
			gabor.Grating(side, gratingAngle(a), t.frequency(s), 0).DrawPair(gratings.Row(s),
				gratings.Row(t.steps+s), side)
		}
		kernel.MulTB(responses, t.patterns, gratings)
		for i, r := range kernel.Rows(responses) {
			kernel.Product(r, r, r)
			kernel.Combine(t.energies.Row(i)[a*t.steps:][:t.steps], r[:t.steps], r[t.steps:], 1, 1)
		}
		return nil
	})
}

// tuning returns the tuning of the summed energies of the given patterns.
func (t gratingTable) tuning(members ...int) (g GratingTuning) {
	energies := kernel.NewMatrix(gratingAngles, t.steps)
	weights := valuesOf(members, func(i int) float64 { return t.weights[i] })
	floats.Scale(1/max(floats.Sum(weights), 1e-300), weights)
	for k, i := range members {
		kernel.Axpy(energies.Data, t.energies.Row(i), float32(weights[k]))
	}
	bestAngle, bestStep, peak := 0, 0, 1e-30
	var direction complex128
	total := peak
	for a, row := range kernel.Rows(energies) {
		var power float64
		for s, e := range row[:t.unaliased(a)] {
			power += float64(e) * t.frequency(s)
			if float64(e) > peak {
				bestAngle, bestStep, peak = a, s, float64(e)
			}
		}
		direction, total = direction+cmplx.Rect(power, 2*gratingAngle(a)), total+power
	}
	g.Angle, g.Frequency, g.Orientedness = gratingAngle(bestAngle), t.frequency(bestStep), cmplx.Abs(direction)/total
	g.GratingShare = min(1, 2*peak/float64(t.side*t.side))

	for s, e := range energies.Row(bestAngle)[:t.unaliased(bestAngle)] {
		g.byFrequency.X = append(g.byFrequency.X, t.frequency(s))
		g.byFrequency.Y = append(g.byFrequency.Y, float64(e)/peak)
	}
	low, high := halfHeightSpan(g.byFrequency, bestStep)
	g.FrequencyBandwidth = math.Log2(high / low)
	for a := -gratingAngles / 2; a <= gratingAngles/2; a++ {
		e := energies.Row((bestAngle + a + gratingAngles) % gratingAngles)[bestStep]
		g.byAngle.X, g.byAngle.Y = append(g.byAngle.X, inDegrees(gratingAngle(a))), append(g.byAngle.Y, float64(e)/peak)
	}
	low, high = halfHeightSpan(g.byAngle, gratingAngles/2)
	g.AngleBandwidth = (high - low) / inDegrees(1)
	t.tunePhase(&g, members, weights, peak)
	return g
}

// tunePhase uses that a pattern whose responses to the cosine and the sine are
// z = c - i s responds to the phase φ with an energy of (|z|² + Re z² exp(-2iφ)) / 2.
func (t gratingTable) tunePhase(g *GratingTuning, members []int, weights []float64, peak float64) {
	pair := kernel.NewMatrix(2, t.side*t.side)
	gabor.Grating(t.side, g.Angle, g.Frequency, 0).DrawPair(pair.Row(0), pair.Row(1), t.side)
	var z, squares complex128
	for k, i := range slices.Backward(members) {
		z = complex(float64(kernel.Dot(t.patterns.Row(i), pair.Row(0))),
			-float64(kernel.Dot(t.patterns.Row(i), pair.Row(1))))
		squares += z * z * complex(weights[k], 0)
	}
	// Of the two best phases, this is the one to which the first member responds positively.
	best := cmplx.Sqrt(squares)
	if real(best*cmplx.Conj(z)) < 0 {
		best = -best
	}
	g.Phase, g.Modulation = cmplx.Phase(best), min(1, cmplx.Abs(squares)/peak)
	g.byPhase.X = floats.Span(make([]float64, 37), -180, 180)
	for _, x := range g.byPhase.X {
		g.byPhase.Y = append(g.byPhase.Y, (1+g.Modulation*math.Cos(x*math.Pi/90))/(1+g.Modulation))
	}
}

func inDegrees(radians float64) float64 { return radians * 180 / math.Pi }

// halfHeightSpan returns where a curve, whose height at a peak is 1, first falls to
// a half on each side, or else ends.
func halfHeightSpan(curve figure.Series, peak int) (low, high float64) {
	edge := func(step int) float64 {
		i := peak
		for ; i+step >= 0 && i+step < len(curve.Y) && curve.Y[i] >= 0.5; i += step {
			if y := curve.Y[i+step]; y < 0.5 {
				return curve.X[i] + (curve.X[i+step]-curve.X[i])*(curve.Y[i]-0.5)/(curve.Y[i]-y)
			}
		}
		return curve.X[i]
	}
	return edge(-1), edge(1)
}

// tuningCurvePlots draws the three curves of each tuning, under the names that are given.
func tuningCurvePlots(tunings []GratingTuning, names ...string) []figure.Plot {
	plots := []figure.Plot{{XLabel: "cycles / pixel"}, {XLabel: "degrees from the best orientation"},
		{XLabel: "degrees from the best phase"}}
	for i, g := range tunings {
		if i < len(names) {
			g.byFrequency.Name = names[i]
		}
		for k, curve := range []figure.Series{g.byFrequency, g.byAngle, g.byPhase} {
			plots[k].Series, plots[k].YLabel, plots[k].YMax = append(plots[k].Series, curve), "relative energy", 1.02
		}
	}
	return plots
}
