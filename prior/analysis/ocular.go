package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// ocularEdges divide ocular dominance into the seven groups of Hubel and Wiesel.
var ocularEdges = [6]float64{-0.85, -0.5, -0.15, 0.15, 0.5, 0.85}

// binocularLimit is the ocular dominance within which a unit counts as binocular.
const binocularLimit = 0.5

// Ocularity says how the features of a stereo model divide between the eyes.
type Ocularity struct {
	// Groups counts the units by ocular dominance, from those of the right eye
	// alone to those of the left alone.
	Groups [7]int `json:"groups"`
	// BinocularShare is the share of groups 3 to 5, and MonocularShare that of 1 and 7.
	BinocularShare float64 `json:"binocular_share"`
	MonocularShare float64 `json:"monocular_share"`
	// These compare the best gratings of the two halves of binocular units.
	MedianAngleDifference     float64 `json:"median_angle_difference_degrees"`
	MedianFrequencyDifference float64 `json:"median_frequency_difference_octaves"`
	// Dominance is (|left| - |right|) / (|left| + |right|) of each unit's feature,
	// with each half less its mean.
	Dominance []float64 `json:"dominance"`
	// PrincipalLikeness is 2 left·right / (|left|² + |right|²) of the principal
	// components that the features span, by falling variance: 1 for equal halves,
	// -1 for opposite ones, and 0 for one eye alone. EarlyPrincipal and LatePrincipal
	// are the means of its magnitude over the first and the last quarter.
	PrincipalLikeness []float64 `json:"principal_likeness"`
	EarlyPrincipal    float64   `json:"early_principal"`
	LatePrincipal     float64   `json:"late_principal"`

	units     units
	principal prior.Matrix
}

// stereoUnits refuses a model that is not of stereo pairs.
func stereoUnits(m *prior.Model) (units, error) {
	u, err := unitsOf(m)
	if err == nil && (u.Window.Views != 2 || u.Window.Planes != 1) {
		err = fmt.Errorf("the model describes %v, not stereo pairs: learn one from such pairs",
			u.Layout)
	}
	return u, err
}

// ocularDominance is 1 for a pattern of the left eye alone, and -1 for one of the
// right. The means go first: brightness varies so much that its chance correlation
// with a response would pass for input from the other eye.
func ocularDominance(pattern []float32) float64 {
	left := stat.PopStdDev(asFloat64s(pattern[:len(pattern)/2]), nil)
	right := stat.PopStdDev(asFloat64s(pattern[len(pattern)/2:]), nil)
	return (left - right) / cmp.Or(left+right, 1)
}

func isBinocular(dominance float64) bool { return math.Abs(dominance) < binocularLimit }

// MeasureOcularity measures the ocular dominance of a stereo model's features.
func MeasureOcularity(ctx context.Context, m *prior.Model) (*Ocularity, error) {
	u, err := stereoUnits(m)
	if err != nil {
		return nil, err
	}
	o := &Ocularity{units: u, Dominance: valuesOf(kernel.Rows(u.features), ocularDominance),
		principal: spannedAxes(u.features)}
	side := u.Window.Side
	eyes, err := probeGratings(ctx, kernel.View(2*u.features.Rows, side*side, u.features.Clone().Data), side)
	if err != nil {
		return nil, err
	}
	var halves [][2]GratingTuning
	for i, dominance := range o.Dominance {
		group, _ := slices.BinarySearch(ocularEdges[:], dominance)
		o.Groups[group]++
		if left, right := eyes.tuning(2*i), eyes.tuning(2*i+1); isBinocular(dominance) &&
			min(left.Frequency, right.Frequency) > 0 {
			halves = append(halves, [2]GratingTuning{left, right})
		}
	}
	o.BinocularShare = shareOf(o.Dominance, isBinocular)
	o.MonocularShare = float64(o.Groups[0]+o.Groups[6]) / float64(len(o.Dominance))
	o.MedianAngleDifference = medianOf(halves, func(h [2]GratingTuning) float64 {
		return angleBetween(h[0].Angle, h[1].Angle) * 180 / math.Pi
	})
	o.MedianFrequencyDifference = medianOf(halves, func(h [2]GratingTuning) float64 {
		return math.Abs(math.Log2(h[0].Frequency / h[1].Frequency))
	})

	o.PrincipalLikeness = valuesOf(kernel.Rows(o.principal), func(axis []float32) float64 {
		return 2 * float64(kernel.Dot(axis[:side*side], axis[side*side:]))
	})
	n := len(o.PrincipalLikeness)
	o.EarlyPrincipal = meanOf(o.PrincipalLikeness[:(n+3)/4], math.Abs)
	o.LatePrincipal = meanOf(o.PrincipalLikeness[n-(n+3)/4:], math.Abs)
	return o, nil
}

// spannedAxes returns the right singular vectors of features, one a row. As the
// responses are white, these are the leading principal components of the data.
func spannedAxes(features prior.Matrix) prior.Matrix {
	var svd mat.SVD
	if !svd.Factorize(mat.NewDense(features.Rows, features.Cols, asFloat64s(features.Clone().Data)), mat.SVDThinV) {
		return prior.Matrix{}
	}
	var v mat.Dense
	svd.VTo(&v)
	axes := kernel.NewMatrix(min(features.Rows, features.Cols), features.Cols)
	for i := range axes.Data {
		axes.Data[i] = float32(v.At(i%axes.Cols, i/axes.Cols))
	}
	return axes
}

// Facts implements [Result].
func (o *Ocularity) Facts() []Fact {
	var f facts
	f.add("groups", "%v, from the right eye alone to the left alone", o.Groups)
	f.add("units", "%d: %.0f%% binocular (groups 3 to 5), %.0f%% monocular (1 and 7)",
		len(o.Dominance), 100*o.BinocularShare, 100*o.MonocularShare)
	if o.BinocularShare > 0 {
		f.add("halves", "differ by a median of %.1f degrees and %.2f octaves in binocular units",
			o.MedianAngleDifference, o.MedianFrequencyDifference)
	}
	f.add("principal components", "mean |likeness of halves| %.2f in the first quarter, %.2f in the last",
		o.EarlyPrincipal, o.LatePrincipal)
	return f
}

// Pictures implements [Result].
func (o *Ocularity) Pictures() []Picture {
	groups := Shares{Low: 0.5, High: 7.5}
	for _, n := range o.Groups {
		groups.Shares = append(groups.Shares, float64(n)/float64(len(o.Dominance)))
	}
	principal := figure.Series{Style: figure.Points, Y: o.PrincipalLikeness}
	for i := range principal.Y {
		principal.X = append(principal.X, float64(i+1))
	}
	sorted := kernel.Rows(o.units.features)
	slices.SortStableFunc(sorted, func(a, b []float32) int {
		return cmp.Compare(ocularDominance(b), ocularDominance(a))
	})
	return append(plotPictures("ocular", 2, groups.plot("ocular dominance group, right to left"),
		figure.Plot{XLabel: "principal component", YLabel: "likeness of the halves", YMin: -1.05,
			YMax: 1.05, Series: []figure.Series{principal}}),
		sheetPicture("ocular_features", sheetOf(o.units.Layout,
			kernel.View(len(sorted), o.units.Columns, slices.Concat(sorted...)))),
		sheetPicture("ocular_principal", sheetOf(o.units.Layout, o.principal)))
}
