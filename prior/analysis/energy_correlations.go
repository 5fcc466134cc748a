package analysis

import (
	"context"
	"errors"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/stat"
)

// PairCorrelations sum up corr(f(s[i]), f(s[j])) over all pairs of units.
type PairCorrelations struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
	// Positive is the share of pairs above zero.
	Positive float64 `json:"positive"`

	histogram Shares
}

// Dependence describes the pairs of units that are not constant, at variance 1.
type Dependence struct {
	// Kurtosis is the mean of the single units'.
	Kurtosis float64 `json:"kurtosis"`
	// The correlations for f = s, |s|, s², [|s| > 1], sign s and s³.
	Linear    PairCorrelations `json:"linear"`
	Magnitude PairCorrelations `json:"magnitude"`
	Square    PairCorrelations `json:"square"`
	Active    PairCorrelations `json:"active"`
	Sign      PairCorrelations `json:"sign"`
	Cube      PairCorrelations `json:"cube"`
	// Within and Between are the mean correlations of squares in the same subspace or
	// neighbourhood, and in different ones, if the model has them.
	Within  float64 `json:"within,omitzero"`
	Between float64 `json:"between,omitzero"`
	// ByDistance is the same for units 1, 2, ... steps apart on a grid.
	ByDistance []float64 `json:"by_distance,omitempty"`
	// BowTie is the deviation of a unit's closest partner where the unit has |s| > 1.5,
	// over that where it has |s| < 0.5. Independence gives 1.
	BowTie float64 `json:"bow_tie"`

	joint *jointHistogram
}

// EnergyCorrelations is the result of [MeasureEnergyCorrelations].
type EnergyCorrelations struct {
	Samples int `json:"samples"`
	// Dependence is that for the samples as they are.
	Dependence
	// GainControlled is that of the same units, for samples divided by their contrast.
	GainControlled Dependence `json:"gain_controlled"`
}

// MeasureEnergyCorrelations measures the dependence that is left between a model's
// responses to the rows of x, without and with gain control.
func MeasureEnergyCorrelations(
	ctx context.Context, m *prior.Model, x prior.Matrix, _ ResponseOptions,
) (*EnergyCorrelations, error) {
	plain, err := dependenceOf(ctx, m, x)
	if err != nil {
		return nil, err
	}
	controlled, err := dependenceOf(ctx, m, estimate.ControlGain(x, m.Layout()))
	if err != nil {
		return nil, err
	}
	return &EnergyCorrelations{x.Rows, plain, controlled}, nil
}

// A pairFunction is a function f, with the place of its correlations.
type pairFunction struct {
	name   string
	result *PairCorrelations
	apply  func(dst, s []float32)
}

func (d *Dependence) functions() []pairFunction {
	// step is low where s is below zero, and 1 where it is above.
	step := func(dst, s []float32, low float32) {
		kernel.Scale(dst, s, 1e20)
		kernel.Clamp(dst, dst, low, 1)
	}
	return []pairFunction{
		{"|s|", &d.Magnitude, func(dst, s []float32) { kernel.Relu(dst, s); kernel.Combine(dst, dst, s, 2, -1) }},
		{"s²", &d.Square, func(dst, s []float32) { kernel.Product(dst, s, s) }},
		{"|s| > 1", &d.Active, func(dst, s []float32) {
			kernel.Product(dst, s, s)
			kernel.Affine(dst, dst, 1, -1)
			step(dst, dst, 0)
		}},
		{"s", &d.Linear, func(dst, s []float32) { copy(dst, s) }},
		{"sign s", &d.Sign, func(dst, s []float32) { step(dst, s, -1) }},
		{"s³", &d.Cube, func(dst, s []float32) { kernel.Product(dst, s, s); kernel.Product(dst, dst, s) }},
	}
}

func dependenceOf(ctx context.Context, m *prior.Model, x prior.Matrix) (d Dependence, err error) {
	c, err := modelCode(m, x)
	if err != nil {
		return d, err
	}
	pairs := pairsOf(c.Rows, func(i, j int) bool { return c.deviations[i] > 0 && c.deviations[j] > 0 })
	if pairs == nil {
		return d, errors.New("only one unit's response varies, and correlations need two: use a model with more")
	}
	d.Kurtosis = meanOf(c.varying(), kurtosisOf)
	mapped := kernel.NewMatrix(c.Rows, c.Cols)
	for _, f := range d.functions() {
		parallel.For(c.Rows, func(_, i int) {
			f.apply(mapped.Row(i), c.Row(i))
			standardizeRow(mapped.Row(i))
		})
		products, err := lowerProducts(ctx, mapped)
		if err != nil {
			return d, err
		}
		correlation := func(p unitPair) float64 { return float64(products.Row(p.j)[p.i]) / float64(c.Cols) }
		values := valuesOf(pairs, correlation)
		f.result.Mean, f.result.Deviation = stat.PopMeanStdDev(values, nil)
		f.result.Positive = shareOf(values, func(v float64) bool { return v > 0 })
		f.result.histogram = sharesOf(values, -0.2, 0.6, 64)
		switch f.result {
		case &d.Square:
			d.compareNeighbours(arrangementOf(m), pairs, correlation)
		case &d.Magnitude:
			d.joint = closestPartners(c, pairs, correlation)
			d.BowTie = d.joint.widening()
		}
	}
	return d, nil
}

// lowerProducts returns m mᵀ, of which only the lower triangle is set.
func lowerProducts(ctx context.Context, m prior.Matrix) (prior.Matrix, error) {
	const strip = 64 // rows in a job
	products := kernel.NewMatrix(m.Rows, m.Rows)
	return products, parallel.Try(ctx, (m.Rows+strip-1)/strip, func(_, job int) error {
		top, bottom := job*strip, min(m.Rows, (job+1)*strip)
		kernel.MulTB(products.Slice(top, m.Rows, top, bottom), m.Slice(top, m.Rows, 0, m.Cols),
			m.Slice(top, bottom, 0, m.Cols))
		return nil
	})
}

func (d *Dependence) compareNeighbours(a arrangement, pairs []unitPair, correlation func(unitPair) float64) {
	var within, between []unitPair
	for _, p := range pairs {
		if a.together(p.i, p.j) {
			within = append(within, p)
		} else {
			between = append(between, p)
		}
	}
	if within != nil {
		d.Within, d.Between = meanOf(within, correlation), meanOf(between, correlation)
	}
	for _, ring := range a.byDistance(pairs) {
		d.ByDistance = append(d.ByDistance, meanOf(ring, correlation))
	}
}

// Facts implements [Result].
func (e *EnergyCorrelations) Facts() []Fact {
	var f facts
	f.add("samples", "%d; each line ends with its figures under gain control", e.Samples)
	a, b := e.Dependence, e.GainControlled
	for k, controlled := range b.functions() {
		plain, after := a.functions()[k].result, controlled.result
		f.add(controlled.name, "mean correlation %.3f ± %.3f, %.0f%% positive; %.3f ± %.3f, %.0f%%",
			plain.Mean, plain.Deviation, 100*plain.Positive, after.Mean, after.Deviation, 100*after.Positive)
	}
	if a.Within != 0 {
		f.add("s², pooled", "%.3f within pools, %.3f between; %.3f, %.3f", a.Within, a.Between, b.Within, b.Between)
	}
	f.add("bow-tie", "an active unit widens its closest partner %.2f times; %.2f", a.BowTie, b.BowTie)
	f.add("kurtosis", "%.1f; %.1f", a.Kurtosis, b.Kurtosis)
	return f
}

// Pictures returns the histogram for each function, the bow-ties and, on a grid, the
// correlations against distance.
func (e *EnergyCorrelations) Pictures() []Picture {
	var plots, bowTies []figure.Plot
	distances := figure.Plot{XLabel: "steps on the grid", YLabel: "correlation of squares"}
	for i, d := range []Dependence{e.Dependence, e.GainControlled} {
		name := []string{"as they are", "gain control"}[i]
		for k, f := range d.functions() {
			if i == 0 {
				plots = append(plots, figure.Plot{XLabel: "correlation of " + f.name, YLabel: "share of pairs"})
			}
			plots[k].Series = append(plots[k].Series, f.result.histogram.series(map[int]string{0: name}[k]))
		}
		bowTies = append(bowTies, d.joint.plot(name))
		distances.Series = append(distances.Series, distanceSeries(name, d.ByDistance))
	}
	plots = append(plots, bowTies...)
	if e.ByDistance != nil {
		plots = append(plots, distances)
	}
	return plotPictures("energy-correlations", 3, plots...)
}
