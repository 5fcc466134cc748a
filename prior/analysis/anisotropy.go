package analysis

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
)

// circleAngles divides 180 degrees of direction.
const circleAngles = 36

// Directions are correlations between pixels that are equally far apart.
type Directions struct {
	Radius     float64 `json:"radius"`
	Horizontal float64 `json:"horizontal"`
	Vertical   float64 `json:"vertical"`
	Oblique    float64 `json:"oblique"` // the mean of both diagonals
	// PeakAngle is the direction of the highest correlation.
	PeakAngle float64 `json:"peak_angle"`
}

// A Circle has the correlation with its centre at each of [Anisotropy]'s angles.
type Circle struct {
	Directions
	Correlation []float64 `json:"correlation"`
}

// Anisotropy is how the correlation of pixels depends on their direction.
type Anisotropy struct {
	PatchCount
	Directions // of the largest circle
	// Angle is in degrees anticlockwise from horizontal, from 0 to 180.
	Angle   []float64 `json:"angle"`
	Circles []Circle  `json:"circles"`
}

// MeasureAnisotropy correlates the centre of patches with the pixels on circles of
// 1, 1/2 and 1/4 times the largest radius that fits. The patches keep their means.
func MeasureAnisotropy(ctx context.Context, set *dataset.Set, opts PatchOptions) (*Anisotropy, error) {
	x, layout, err := opts.draw(ctx, set, PatchCount{DefaultPatch, DefaultPatches}, 1)
	if err != nil {
		return nil, err
	}
	side, correlations := layout.Patch, centreCorrelations(x, layout.Patch)
	// Between pixels the correlation is interpolated.
	at := func(dx, dy float64) (sum float64) {
		for i, c := range correlations {
			sum += c * max(0, 1-math.Abs(float64(i%side-side/2)-dx)) * max(0, 1-math.Abs(float64(i/side-side/2)-dy))
		}
		return sum
	}
	a := &Anisotropy{PatchCount: PatchCount{side, x.Rows}, Angle: floats.Span(make([]float64, circleAngles+1), 0, 180)}
	largest := float64((side - 1) / 2)
	// A whole radius meets pixels on the axes, where the peaks are.
	for _, radius := range slices.Compact([]float64{largest, math.Round(largest / 2), max(1, math.Round(largest/4))}) {
		c := valuesOf(a.Angle, func(degrees float64) float64 {
			sin, cos := math.Sincos(degrees * math.Pi / 180)
			return (at(radius*cos, -radius*sin) + at(-radius*cos, radius*sin)) / 2
		})
		a.Circles = append(a.Circles, Circle{Directions{
			radius, c[0], c[circleAngles/2], (c[circleAngles/4] + c[3*circleAngles/4]) / 2,
			a.Angle[floats.MaxIdx(c[:circleAngles])],
		}, c})
	}
	a.Directions = a.Circles[0].Directions
	return a, nil
}

// Facts implements [Result].
func (a *Anisotropy) Facts() []Fact {
	var f facts
	for _, c := range a.Circles {
		f.add(fmt.Sprint("radius ", c.Radius), "horizontal %.3f, vertical %.3f, oblique %.3f; highest at %.0f°",
			c.Horizontal, c.Vertical, c.Oblique, c.PeakAngle)
	}
	return append(f, a.fact())
}

// Pictures implements [Result].
func (a *Anisotropy) Pictures() []Picture {
	var plots []figure.Plot
	for _, c := range a.Circles {
		plots = append(plots, figure.Plot{Title: fmt.Sprint("Radius ", c.Radius),
			XLabel: "degrees from horizontal", YLabel: "correlation",
			Series: []figure.Series{{X: a.Angle, Y: c.Correlation}}})
	}
	return plotPictures("anisotropy", len(plots), plots...)
}
