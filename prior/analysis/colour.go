package analysis

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

// A ColourClass names one of three orthogonal axes of colour.
type ColourClass string

// The classes, with their axes in RGB.
const (
	Achromatic ColourClass = "achromatic"  // (1, 1, 1)
	BlueYellow ColourClass = "blue-yellow" // (1, 1, -2)
	RedGreen   ColourClass = "red-green"   // (1, -1, 0)
)

var colourClasses = []ColourClass{Achromatic, BlueYellow, RedGreen}

// colourAxes has the unit vector of each class in a row.
var colourAxes = [...]float32{0.57735027, 0.57735027, 0.57735027, 0.40824829, 0.40824829,
	-0.81649658, 0.70710678, -0.70710678, 0}

// A feature is pure, or carries the mean colour, from these shares of its energy on.
const purePurity, flatFlatness = 0.8, 0.9

// A FeatureColour describes one feature. Shares are those of its squared values.
type FeatureColour struct {
	// Class is achromatic if grey has a larger share than any hue and its opposite.
	// Otherwise it is the axis that is nearer to the strongest hue.
	Class ColourClass `json:"class"`
	// Purity is the share of grey, or of that hue and its opposite: from 1/3 to 1.
	Purity float64 `json:"purity"`
	// Hue is in degrees from the blue-yellow axis. Orange is at 30, red at 60, and
	// green at -60.
	Hue float64 `json:"hue"`
	// Flatness is the share in the planes' means.
	Flatness float64 `json:"flatness"`
	// Frequency and Orientedness are those of the unit's filter, as in [GratingTuning].
	Frequency    float64 `json:"frequency"`
	Orientedness float64 `json:"orientedness"`
}

// A ClassSummary describes the features of a class by their medians.
type ClassSummary struct {
	Class        ColourClass `json:"class"`
	Features     int         `json:"features"`
	Purity       float64     `json:"purity"`
	Frequency    float64     `json:"frequency"`
	Orientedness float64     `json:"orientedness"`
}

// Colour is the result of [MeasureColour].
type Colour struct {
	AchromaticShare float64 `json:"achromatic_share"`
	BlueYellowShare float64 `json:"blue_yellow_share"`
	RedGreenShare   float64 `json:"red_green_share"`
	// PureShare is the share of features with a purity of 0.8 or more.
	PureShare float64 `json:"pure_share"`
	// MeanColour lists the features, from 0, whose flatness is 0.9 or more.
	MeanColour []int           `json:"mean_colour"`
	Classes    []ClassSummary  `json:"classes"`
	Features   []FeatureColour `json:"features"`

	sheet mosaic.Sheet
}

// MeasureColour classes the features of a colour model. Of stereo and video it takes
// the strongest view or frame.
func MeasureColour(ctx context.Context, m *prior.Model) (*Colour, error) {
	u, err := unitsOf(m)
	if err != nil {
		return nil, err
	}
	if u.Geometry().Planes != 3 {
		return nil, fmt.Errorf("the model describes %v, which have no colour: learn one from colour images", u.Layout)
	}
	patterns, side, err := u.spatial(u.filters)
	if err != nil {
		return nil, err
	}
	table, err := probeGratings(ctx, patterns, side)
	if err != nil {
		return nil, err
	}
	c := &Colour{MeanColour: []int{}, sheet: sheetOf(u.Layout, u.features)}
	for i, feature := range kernel.Rows(u.features) {
		f, g := colourOf(strongestTile(feature, u.Geometry())), table.tuning(i)
		f.Frequency, f.Orientedness = g.Frequency, g.Orientedness
		c.Features = append(c.Features, f)
		if f.Flatness >= flatFlatness {
			c.MeanColour = append(c.MeanColour, i)
		}
	}
	c.PureShare = shareOf(c.Features, func(f FeatureColour) bool { return f.Purity >= purePurity })
	for k, share := range []*float64{&c.AchromaticShare, &c.BlueYellowShare, &c.RedGreenShare} {
		members := c.members(colourClasses[k])
		*share = float64(len(members)) / float64(len(c.Features))
		c.Classes = append(c.Classes, ClassSummary{colourClasses[k], len(members),
			medianOf(members, func(f FeatureColour) float64 { return f.Purity }),
			medianOf(members, func(f FeatureColour) float64 { return f.Frequency }),
			medianOf(members, func(f FeatureColour) float64 { return f.Orientedness })})
	}
	return c, nil
}

// colourOf takes the planes of luma and chroma, one a row.
func colourOf(planes prior.Matrix) (f FeatureColour) {
	rgb, opponent := kernel.NewMatrix(3, planes.Cols), kernel.NewMatrix(3, planes.Cols)
	yuv.ToRGB(kernel.Rows(rgb), kernel.Rows(planes))
	kernel.Mul(opponent, kernel.View(3, 3, colourAxes[:]), rgb)
	chroma := opponent.Slice(1, 3, 0, planes.Cols).Clone()
	total := max(kernel.SumOfSquares(opponent.Data), math.SmallestNonzeroFloat64)
	axis, share := strongestColour(chroma)
	grey, coloured := kernel.SumOfSquares(opponent.Row(0))/total, share*kernel.SumOfSquares(chroma.Data)/total
	f.Purity, f.Hue = max(grey, coloured), inDegrees(math.Atan(axis[1]/axis[0]))
	switch {
	case grey >= coloured:
		f.Class = Achromatic
	case math.Abs(f.Hue) <= 45:
		f.Class = BlueYellow
	default:
		f.Class = RedGreen
	}
	for _, plane := range kernel.Rows(opponent) {
		f.Flatness += math.Pow(floats.Sum(asFloat64s(plane)), 2) / float64(len(plane)) / total
	}
	return f
}

func (c *Colour) members(class ColourClass) []FeatureColour {
	return slices.DeleteFunc(slices.Clone(c.Features), func(f FeatureColour) bool { return f.Class != class })
}

// Facts implements [Result].
func (c *Colour) Facts() []Fact {
	var f facts
	f.add("features", "%d, of which %.0f%% have %.0f%% of their energy or more in grey or in one pair of hues",
		len(c.Features), 100*c.PureShare, 100*purePurity)
	for _, s := range c.Classes {
		f.add(string(s.Class), "%d (%.0f%%); median purity %.2f, frequency %.3f cycles/pixel, orientedness %.2f",
			s.Features, 100*float64(s.Features)/float64(len(c.Features)), s.Purity, s.Frequency, s.Orientedness)
	}
	f.add("mean colour", "carried by %d: %v", len(c.MeanColour), c.MeanColour)
	return f
}

// Pictures returns the features class by class, and their hues and purities.
func (c *Colour) Pictures() []Picture {
	sheet := c.sheet
	sheet.Patches, sheet.Columns = nil, int(math.Ceil(math.Sqrt(float64(len(c.Features)))))
	hues := figure.Plot{XLabel: "hue, degrees: -60 green, 0 yellow, 60 red, or their opposites", YLabel: "purity",
		XMin: -90, XMax: 90, YMin: 0.3, YMax: 1.02, LegendBelow: true}
	for _, class := range colourClasses {
		points := figure.Series{Name: string(class), Style: figure.Points}
		for i, f := range c.Features {
			if f.Class == class {
				points.X, points.Y = append(points.X, f.Hue), append(points.Y, f.Purity)
				sheet.Patches = append(sheet.Patches, c.sheet.Patches[i])
			}
		}
		sheet.Patches = append(sheet.Patches,
			make([][]float32, (sheet.Columns-len(sheet.Patches)%sheet.Columns)%sheet.Columns)...)
		hues.Series = append(hues.Series, points)
	}
	return append([]Picture{sheetPicture("colour", sheet)}, plotPictures("hues", 1, hues)...)
}
