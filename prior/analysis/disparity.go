package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

// A DisparityClass is a shape of tuning curve.
type DisparityClass string

// The classes.
const (
	TunedExcitatory DisparityClass = "excitatory"   // a peak at zero
	TunedInhibitory DisparityClass = "inhibitory"   // a dip at zero, or a trough alone
	TunedNear       DisparityClass = "near"         // a peak at crossed disparity
	TunedFar        DisparityClass = "far"          // a peak at uncrossed disparity
	Untuned         DisparityClass = "unclassified" // nearly flat
)

const (
	// leastCycles per patch sets apart the units whose curves fit within the patch.
	leastCycles = 1.5
	// leastSwing is the range, in one-eye responses, below which a curve is flat.
	leastSwing = 0.25
	// nearTop is the share of a curve's range within which a value counts as its
	// peak: that of Gabor functions whose phases differ by about 45 degrees.
	nearTop = 0.15
	// shownCurves is the most curves of one class that are drawn.
	shownCurves = 6
)

// DisparityTuning says how the binocular, localized, high-frequency units of a
// stereo model respond to disparity.
type DisparityTuning struct {
	Excitatory   int `json:"excitatory"`
	Inhibitory   int `json:"inhibitory"`
	Near         int `json:"near"`
	Far          int `json:"far"`
	Unclassified int `json:"unclassified"`
	// LeftOut counts the other units.
	LeftOut int `json:"left_out"`
	// Disparities are in pixels. A positive one is crossed: the pattern lies
	// further right in the left view, as that of a near object does.
	Disparities []float64       `json:"disparities"`
	Units       []DisparityUnit `json:"units"`
}

// A DisparityUnit is the tuning of one unit.
type DisparityUnit struct {
	Unit      int            `json:"unit"`
	Class     DisparityClass `json:"class"`
	Preferred float64        `json:"preferred"`
	// Curve is the response at each disparity, over the best to one eye alone.
	Curve []float64 `json:"curve"`
}

// MeasureDisparity shows each half of a unit's feature to both eyes of its filter,
// at each disparity and in the best place, and averages the two curves.
func MeasureDisparity(ctx context.Context, m *prior.Model) (*DisparityTuning, error) {
	u, err := stereoUnits(m)
	if err != nil {
		return nil, err
	}
	patterns, side, _ := u.spatial(u.filters) // a window has a geometry
	tunings, _, err := tunePatterns(ctx, patterns, side)
	if err != nil {
		return nil, err
	}
	d := &DisparityTuning{Units: []DisparityUnit{}}
	for shift := -side / 2; shift <= side/2; shift++ {
		d.Disparities = append(d.Disparities, float64(shift))
	}
	for i, t := range tunings {
		if isBinocular(ocularDominance(u.features.Row(i))) && t.Spread < localSpread &&
			t.Frequency*float64(side) >= leastCycles {
			d.Units = append(d.Units, DisparityUnit{Unit: i})
		}
	}
	err = parallel.Try(ctx, len(d.Units), func(_, i int) error {
		unit := &d.Units[i]
		unit.Curve = disparityCurve(u.filters.Row(unit.Unit), u.features.Row(unit.Unit), side)
		unit.Class, unit.Preferred = disparityClass(unit.Curve), d.Disparities[floats.MaxIdx(unit.Curve)]
		return nil
	})
	d.Excitatory, d.Inhibitory, d.Near = len(d.of(TunedExcitatory)), len(d.of(TunedInhibitory)), len(d.of(TunedNear))
	d.Far, d.Unclassified, d.LeftOut = len(d.of(TunedFar)), len(d.of(Untuned)), len(tunings)-len(d.Units)
	return d, err
}

func (d *DisparityTuning) of(class DisparityClass) []DisparityUnit {
	return slices.DeleteFunc(slices.Clone(d.Units), func(u DisparityUnit) bool { return u.Class != class })
}

// disparityCurve covers the disparities up to half the side.
func disparityCurve(filter, feature []float32, side int) []float64 {
	curve, oneEye, reach := make([]float64, side/2*2+1), 0.0, side/2
	for stimulus := range slices.Chunk(feature, side*side) {
		left := responseByPlace(filter[:side*side], stimulus, side)
		right := responseByPlace(filter[side*side:], stimulus, side)
		oneEye += float64(max(slices.Max(left.Data), slices.Max(right.Data)))
		for i := range curve {
			var best float32
			for y := range left.Rows {
				for x := reach; x < left.Cols-reach; x++ {
					best = max(best, left.Row(y)[x+i-reach]+right.Row(y)[x])
				}
			}
			curve[i] += float64(best)
		}
	}
	if oneEye > 0 {
		floats.Scale(1/oneEye, curve)
	}
	return curve
}

// responseByPlace returns the response of a filter to a stimulus at each shift, with
// none in the middle. It reaches twice the side to the left and to the right.
func responseByPlace(filter, stimulus []float32, side int) prior.Matrix {
	responses := kernel.NewMatrix(2*side+1, 4*side+1)
	for i, v := range stimulus {
		for y := range side {
			kernel.Axpy(responses.Row(side + y - i/side)[2*side-i%side:][:side], filter[y*side:], v)
		}
	}
	return responses
}

func disparityClass(curve []float64) DisparityClass {
	zero, peak := len(curve)/2, floats.MaxIdx(curve)
	swing := curve[peak] - floats.Min(curve)
	lesserPeak := min(floats.Max(curve[:zero]), floats.Max(curve[zero+1:]))
	switch {
	case swing < leastSwing:
		return Untuned
	case curve[zero] >= curve[peak]-nearTop*swing:
		return TunedExcitatory
	case curve[zero] <= min(curve[zero-1], curve[zero+1]) && lesserPeak-curve[zero] >= (curve[peak]-curve[zero])/2:
		return TunedInhibitory
	case curve[peak] < 1+leastSwing: // a trough with no peak beside it
		return TunedInhibitory
	case peak > zero:
		return TunedNear
	}
	return TunedFar
}

// Facts implements [Result].
func (d *DisparityTuning) Facts() []Fact {
	var f facts
	f.add("units", "%d binocular, localized and of high frequency; %d others", len(d.Units), d.LeftOut)
	f.add("tuned", "%d excitatory, %d inhibitory", d.Excitatory, d.Inhibitory)
	f.add("in depth", "%d near, %d far", d.Near, d.Far)
	f.add("unclassified", "%d", d.Unclassified)
	return f
}

// Pictures implements [Result].
func (d *DisparityTuning) Pictures() []Picture {
	var plots []figure.Plot
	reach := floats.Max(d.Disparities)
	for _, class := range []DisparityClass{TunedExcitatory, TunedInhibitory, TunedNear, TunedFar} {
		units := d.of(class)
		plot := figure.Plot{Title: fmt.Sprintf("%s: %d", class, len(units)),
			XLabel: "disparity in pixels, crossed to the right", YLabel: "response / one eye's",
			YMax: 2.1, Series: []figure.Series{{X: []float64{-reach, reach}, Y: []float64{1, 1}}}}
		for i := range min(shownCurves, len(units)) {
			plot.Series = append(plot.Series,
				figure.Series{X: d.Disparities, Y: units[i*len(units)/min(shownCurves, len(units))].Curve})
		}
		plots = append(plots, plot)
	}
	return plotPictures("disparity", 2, plots...)
}
