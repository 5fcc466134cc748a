package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/prior"
)

const (
	// A probe grows from shortestProbe to longestProbe times the length of a unit.
	shortestProbe, longestProbe, probeLengths = 0.5, 4.0, 13
	// probeStrength is the response, in penalties, to a unit's own feature.
	probeStrength = 4
	// stoppedIndex is the fall from the best response from which a unit is end-stopped.
	stoppedIndex = 0.5
)

// EndStopping gives the responses of a generative model's units to their own Gabor
// function as it grows longer, relative to the best of them.
type EndStopping struct {
	// Lengths are in multiples of the unit's own.
	Lengths []float64 `json:"lengths"`
	// Linear and Inferred are the mean responses at each length: dot products with
	// the feature, and the most probable coefficients.
	Linear   []float64 `json:"linear"`
	Inferred []float64 `json:"inferred"`
	// An index is the share by which the response falls from the best to the longest
	// probe. Stopped is the share of the units whose inferred index is 0.5 or more.
	LinearIndex   float64 `json:"linear_index"`
	InferredIndex float64 `json:"inferred_index"`
	Stopped       float64 `json:"stopped_share"`
	// Units counts those that were probed: the ones that a Gabor function fits well.
	Units int `json:"units"`

	probes mosaic.Sheet // of the first unit
}

// GaborsInLine returns the smallest model that shows end-stopping: three equal Gabor
// features that overlap along a line.
func GaborsInLine() *prior.Model {
	const side, length = 24, 4.0
	features := kernel.NewMatrix(3, side*side)
	for i, feature := range kernel.Rows(features) {
		g := gabor.Grating(side, 0, 0.2, math.Pi/2)
		g.X, g.Across, g.Along = g.X+1.15*length*float64(i-1), 2.5, length
		g.Draw(feature, side)
		kernel.Scale(feature, feature, float32(1/kernel.Norm(feature)))
	}
	return &prior.Model{Info: prior.Info{Kind: prior.KindOvercomplete}, Params: &prior.Features{
		Layout: prior.Layout{Patch: side, Planes: 1}, Form: prior.FormSparse, Mean: make([]float32,
			side*side), Basis: features.Transpose(), Penalty: 1,
	}}
}

// MeasureEndStopping probes the units of an overcomplete model. For that of
// [GaborsInLine], pass 1 as the only unit; with none, all are probed.
func MeasureEndStopping(ctx context.Context, m *prior.Model, only ...int) (*EndStopping, error) {
	u, err := unitsOf(m)
	f, _ := m.Params.(*prior.Features)
	if err != nil || f == nil || f.Form != prior.FormSparse || f.Planes != 1 {
		return nil, fmt.Errorf("end-stopping needs a generative model of grey patches, which this %s model is not: "+
			"use one of the kind overcomplete", m.Kind)
	}
	tunings, _, err := tunePatterns(ctx, u.features, f.Patch)
	if err != nil {
		return nil, err
	}
	e := &EndStopping{Linear: make([]float64, probeLengths), Inferred: make([]float64, probeLengths)}
	for i := range probeLengths {
		e.Lengths = append(e.Lengths, shortestProbe*math.Pow(longestProbe/shortestProbe, float64(i)/(probeLengths-1)))
	}
	var probed []int
	for k, t := range tunings {
		if t.Shape == ShapeGabor && (only == nil || slices.Contains(only, k)) {
			probed = append(probed, k)
		}
	}
	if e.Units = len(probed); e.Units == 0 {
		return nil, fmt.Errorf("no feature of this %s model is close to a Gabor function, so none can be made longer",
			m.Kind)
	}
	probes, features := kernel.NewMatrix(e.Units*probeLengths, f.Inputs()), f.Basis.Transpose()
	for i, probe := range kernel.Rows(probes) {
		fit := tunings[probed[i/probeLengths]].Gabor
		g := fit.Function
		g.Along *= e.Lengths[i%probeLengths]
		g.Draw(probe, f.Patch)
		kernel.Scale(probe, probe, float32(fit.Gain*probeStrength*cmp.Or(f.Penalty, 1)))
		f.RemoveDC(probe)
	}
	inputs := f.Input(probes)
	responses, err := m.Responses(probes)
	if err != nil {
		return nil, err
	}
	for i, k := range probed {
		first := i * probeLengths
		e.LinearIndex += e.addCurve(e.Linear, func(j int) float32 {
			return kernel.Dot(inputs.Row(first+j), features.Row(k))
		}) / float64(e.Units)
		index := e.addCurve(e.Inferred, func(j int) float32 { return responses.Row(first + j)[k] })
		e.InferredIndex += index / float64(e.Units)
		if index >= stoppedIndex {
			e.Stopped += 1 / float64(e.Units)
		}
	}
	e.probes = sheetOf(f.Layout, probes.Slice(0, probeLengths, 0, probes.Cols))
	e.probes.Columns = probeLengths
	return e, nil
}

// addCurve adds a unit's share to a mean curve, and returns the unit's index.
func (e *EndStopping) addCurve(mean []float64, response func(length int) float32) float64 {
	curve := make([]float64, len(mean))
	for j := range curve {
		curve[j] = max(0, float64(response(j)))
	}
	best := slices.Max(curve)
	if best == 0 {
		return 0
	}
	for j, v := range curve {
		mean[j] += v / best / float64(e.Units)
	}
	return 1 - curve[len(curve)-1]/best
}

// Facts implements [Result].
func (e *EndStopping) Facts() []Fact {
	var f facts
	f.add("units probed", "%d", e.Units)
	f.add("linear", "falls by %.0f%% from the best length to %g times the unit's", 100*e.LinearIndex, longestProbe)
	f.add("inferred", "falls by %.0f%%", 100*e.InferredIndex)
	f.add("end-stopped", "%.0f%% of the units fall by half or more", 100*e.Stopped)
	return f
}

// Pictures implements [Result].
func (e *EndStopping) Pictures() []Picture {
	return append(plotPictures("end-stopping", 1, figure.Plot{
		XLabel: "length of the stimulus / length of the unit", YLabel: "response / best response", YMax: 1.25,
		Series: []figure.Series{
			{Name: "linear", Style: figure.Marked, X: e.Lengths, Y: e.Linear},
			{Name: "inferred", Style: figure.Marked, X: e.Lengths, Y: e.Inferred},
		},
	}), sheetPicture("stimuli", e.probes))
}
