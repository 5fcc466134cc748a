package analysis

import (
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/mat"
)

// A Shape is the class of a unit's spatial pattern.
type Shape string

// The shapes.
const (
	ShapeGabor   Shape = "gabor"   // localized, oriented and close to a Gabor function
	ShapeBlob    Shape = "blob"    // localized and not oriented
	ShapeFourier Shape = "fourier" // spread out, and close to one grating or a few
	ShapeOther   Shape = "other"   // none of these, as noise is
)

// The borders between the shapes.
const (
	// wellExplained is the share of the variance from which a Gabor fit is good.
	wellExplained = 0.7
	// localSpread lies between a Gabor function a third as wide as the patch, with
	// 0.6, and gratings and noise, with 1.
	localSpread = 0.8
	// leastOriented lies between a round blob, with 0, and its derivative, with 0.5.
	leastOriented = 0.3
	// fewGratings lies between noise on 8x8 pixels, with 0.15, and a plaid, with 0.5.
	fewGratings = 0.3
)

// A GaborFit is the least-squares fit of
//
//	Gain exp(-u²/Across² - v²/Along²) cos(2π Frequency u + Phase) + Offset
//
// where u runs across the stripes and v along them, in pixels from (X, Y). Angle is
// as in [prior.Cell], and Explained is the share of the variance that is fitted.
type GaborFit = gabor.Fit

// A UnitTuning describes the spatial pattern of one unit.
type UnitTuning struct {
	Shape Shape `json:"shape"`
	GratingTuning
	// Spread is the deviation of position under the squared weights, as a geometric
	// mean over its two axes, relative to that of the whole patch.
	Spread float64  `json:"spread"`
	Gabor  GaborFit `json:"gabor"`
}

// spatial returns one grey pattern for each row of vectors, and its side: the
// strongest view or frame, along its strongest direction of colour.
func (u units) spatial(vectors prior.Matrix) (patterns prior.Matrix, side int, err error) {
	w := u.Geometry()
	if w.Side == 0 {
		w.Side, w.Planes = int(math.Sqrt(float64(u.Columns))), 1
		if w.Side*w.Side != u.Columns || w.Side < 2 {
			return patterns, 0, fmt.Errorf("%v are no square patches: use a model of images or video", u.Layout)
		}
	}
	patterns = kernel.NewMatrix(vectors.Rows, w.Side*w.Side)
	for i, vector := range kernel.Rows(vectors) {
		planes := strongestTile(vector, w)
		axis, _ := strongestColour(planes)
		for p, weight := range axis {
			kernel.Axpy(patterns.Row(i), planes.Row(p), float32(weight))
		}
	}
	return patterns, w.Side, nil
}

// strongestTile returns the planes, one a row, of the view or frame of a vector that
// has the largest norm.
func strongestTile(vector []float32, w prior.Window) (planes prior.Matrix) {
	most := -1.0
	for _, tile := range kernel.Rows(kernel.View(w.Tiles(), len(vector)/w.Tiles(), vector)) {
		if energy := kernel.SumOfSquares(tile); energy > most {
			planes, most = kernel.View(w.Planes, w.Side*w.Side, tile), energy
		}
	}
	return planes
}

// strongestColour returns the unit vector of colour along which planes have the most
// energy, with its largest entry positive, and the share of the energy along it.
func strongestColour(planes prior.Matrix) (axis []float64, share float64) {
	values := mat.NewDense(planes.Rows, planes.Cols, asFloat64s(planes.Data))
	var svd mat.SVD
	norm := mat.Norm(values, 2)
	if planes.Rows == 1 || norm == 0 || !svd.Factorize(values, mat.SVDThinU) {
		return append([]float64{1}, make([]float64, planes.Rows-1)...), 1
	}
	var axes mat.Dense
	svd.UTo(&axes)
	if first := axes.ColView(0); mat.Max(first) < -mat.Min(first) {
		axes.Scale(-1, &axes)
	}
	return mat.Col(nil, 0, &axes), min(1, math.Pow(svd.Values(nil)[0]/norm, 2))
}

// tunePatterns describes patterns of side x side values, one a row.
func tunePatterns(ctx context.Context, patterns prior.Matrix, side int) ([]UnitTuning, gratingTable, error) {
	table, err := probeGratings(ctx, patterns, side)
	if err != nil {
		return nil, table, err
	}
	tunings := make([]UnitTuning, patterns.Rows)
	return tunings, table, parallel.Try(ctx, len(tunings), func(_, i int) error {
		t := UnitTuning{GratingTuning: table.tuning(i)}
		start, spread := envelopeOf(table.patterns.Row(i), side, t.Angle)
		start.Frequency = t.Frequency
		t.Spread, t.Gabor = spread, start.FitTo(patterns.Row(i), side)
		// Faint tails widen the moments, and so can lead the fit astray.
		start.Across, start.Along = start.Across/2, start.Along/2
		if t.Gabor.Explained < wellExplained {
			start.X, start.Y = strongestPixel(patterns.Row(i), side)
			if second := start.FitTo(patterns.Row(i), side); second.Explained > t.Gabor.Explained {
				t.Gabor = second
			}
		}
		t.Shape = t.shape()
		tunings[i] = t
		return nil
	})
}

func (t UnitTuning) shape() Shape {
	switch local := t.Spread > 0 && t.Spread < localSpread; {
	case !local && t.GratingShare >= fewGratings:
		return ShapeFourier
	case local && t.Orientedness < leastOriented:
		return ShapeBlob
	case local && t.Gabor.Explained >= wellExplained:
		return ShapeGabor
	}
	return ShapeOther
}

// envelopeOf returns the envelope at an angle that has the moments of the squares of
// a pattern of norm 1, and the pattern's spread, which is zero if it is blank.
func envelopeOf(pattern []float32, side int, angle float64) (g gabor.Function, spread float64) {
	const ofPixel = 1.0 / 12 // the variance of position within one
	var x, y, xx, xy, yy float64
	for i, v := range pattern {
		weight, column, row := float64(v)*float64(v), float64(i%side), float64(i/side)
		x, y = x+weight*column, y+weight*row
		xx, xy, yy = xx+weight*column*column, xy+weight*column*row, yy+weight*row*row
	}
	xx, xy, yy = xx-x*x+ofPixel, xy-x*y, yy-y*y+ofPixel
	sin, cos := math.Sincos(angle)
	across := sin*sin*xx + 2*sin*cos*xy + cos*cos*yy
	g = gabor.Function{X: x, Y: y, Angle: angle, Across: 2 * math.Sqrt(across), Along: 2 * math.Sqrt(xx+yy-across)}
	return g, kernel.Norm(pattern) * math.Pow(max(0, xx*yy-xy*xy), 0.25) / math.Sqrt(ofPixel) / float64(side)
}

func strongestPixel(pattern []float32, side int) (x, y float64) {
	best := 0
	for i, v := range pattern {
		if max(v, -v) > max(pattern[best], -pattern[best]) {
			best = i
		}
	}
	return float64(best % side), float64(best / side)
}

// angleBetween returns the difference of two orientations, from 0 to π/2.
func angleBetween(a, b float64) float64 { return math.Abs(math.Remainder(a-b, math.Pi)) }
