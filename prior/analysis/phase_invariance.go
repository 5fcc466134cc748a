package analysis

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

// A pool is like a complex cell if its modulation by phase is below mostModulation,
// and its orientedness above leastSelective. Each is half way up its scale.
const mostModulation, leastSelective = 0.5, 0.5

// Selectivity sums up the [GratingTuning] of units or pools by its medians.
type Selectivity struct {
	Modulation   float64 `json:"modulation"`
	Orientedness float64 `json:"orientedness"`
	Octaves      float64 `json:"bandwidth_octaves"`
	Degrees      float64 `json:"bandwidth_degrees"`
	// ComplexShare is the share with a modulation below a half and an orientedness
	// above it. Random pools pass the first test too, but not the second.
	ComplexShare float64 `json:"complex_share"`

	curves GratingTuning // the medians
}

// PhaseInvariance is the result of [MeasurePhaseInvariance].
type PhaseInvariance struct {
	// Size is the number of units in a whole pool.
	Size int `json:"size"`
	// Selectivity and Pools are those of the pools' energies.
	Selectivity
	// Single is that of the units alone, and Random that of pools of the same size
	// after a random rotation of all the units.
	Single Selectivity `json:"single"`
	Random Selectivity `json:"random"`
	// Members compares the units in a pool; on a grid, each with its neighbourhood.
	Members Likeness        `json:"members"`
	Pools   []GratingTuning `json:"pools"`
}

// MeasurePhaseInvariance probes the energy of each subspace of a model, or of each
// neighbourhood on its grid, with gratings.
func MeasurePhaseInvariance(ctx context.Context, m *prior.Model, opts TuningOptions) (*PhaseInvariance, error) {
	u, err := unitsOf(m)
	if err != nil {
		return nil, err
	}
	a := arrangementOf(m)
	pools := a.pools(u.filters.Rows)
	if pools == nil {
		return nil, fmt.Errorf("this %s model has neither subspaces nor neighbourhoods: "+
			"use one of the kind isa or tica", m.Kind)
	}
	single, table, err := u.tune(ctx, opts)
	if err != nil {
		return nil, err
	}
	mixed := single.patterns.Clone()
	rotateRows(mixed, opts.Seed)
	control, err := probeGratings(ctx, mixed, single.Patch)
	if err != nil {
		return nil, err
	}
	p := &PhaseInvariance{Members: likenessOf(single.Units, pairsOf(len(single.Units), a.together)),
		Pools: make([]GratingTuning, len(pools))}
	random, alone := make([]GratingTuning, len(pools)), make([]GratingTuning, len(single.Units))
	parallel.For(len(pools), func(_, k int) {
		p.Pools[k], random[k] = table.tuning(pools[k]...), control.tuning(pools[k]...)
	})
	for i, t := range single.Units {
		alone[i] = t.GratingTuning
	}
	p.Size = int(slices.Max(valuesOf(pools, func(members []int) float64 { return float64(len(members)) })))
	p.Selectivity, p.Single, p.Random = selectivityOf(p.Pools), selectivityOf(alone), selectivityOf(random)
	return p, nil
}

func selectivityOf(tunings []GratingTuning) Selectivity {
	s := Selectivity{
		Modulation:   medianOf(tunings, func(g GratingTuning) float64 { return g.Modulation }),
		Orientedness: medianOf(tunings, func(g GratingTuning) float64 { return g.Orientedness }),
		Octaves:      medianOf(tunings, func(g GratingTuning) float64 { return g.FrequencyBandwidth }),
		Degrees:      medianOf(tunings, func(g GratingTuning) float64 { return inDegrees(g.AngleBandwidth) }),
		ComplexShare: shareOf(tunings, func(g GratingTuning) bool {
			return g.Modulation < mostModulation && g.Orientedness > leastSelective
		}),
	}
	median := func(x []float64, y func(g GratingTuning, i int) float64) figure.Series {
		curve := figure.Series{X: x}
		for i := range x {
			curve.Y = append(curve.Y, medianOf(tunings, func(g GratingTuning) float64 { return y(g, i) }))
		}
		return curve
	}
	octaves := floats.Span(make([]float64, 41), -2, 2)
	s.curves.byFrequency = median(octaves, func(g GratingTuning, i int) float64 {
		if step := int(math.Round(g.Frequency*math.Exp2(octaves[i])/g.byFrequency.X[0])) -
			1; step < len(g.byFrequency.Y) {
			return g.byFrequency.Y[max(0, step)]
		}
		return 0
	})
	s.curves.byAngle = median(tunings[0].byAngle.X, func(g GratingTuning, i int) float64 { return g.byAngle.Y[i] })
	s.curves.byPhase = median(tunings[0].byPhase.X, func(g GratingTuning, i int) float64 { return g.byPhase.Y[i] })
	return s
}

var selectivityNames = []string{"pools", "single units", "random pools"}

// Facts implements [Result].
func (p *PhaseInvariance) Facts() []Fact {
	var f facts
	f.add("pooled", "%d units in each of %d pools", p.Size, len(p.Pools))
	for i, s := range []Selectivity{p.Selectivity, p.Single, p.Random} {
		f.add(selectivityNames[i], "phase modulation %.2f, orientedness %.2f, "+
			"bandwidths %.2f octaves and %.0f degrees; %.0f%% like complex cells",
			s.Modulation, s.Orientedness, s.Octaves, s.Degrees, 100*s.ComplexShare)
	}
	f.likeness("members", p.Members)
	return f
}

// Pictures returns the median tuning curves of pools, single units and random pools.
func (p *PhaseInvariance) Pictures() []Picture {
	plots := tuningCurvePlots([]GratingTuning{p.curves, p.Single.curves, p.Random.curves}, selectivityNames...)
	plots[0].XLabel = "octaves from the best frequency"
	return plotPictures("phase-invariance", 3, plots...)
}
