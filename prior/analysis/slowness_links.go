package analysis

import (
	"context"
	"math"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/prior"
)

// linkBins is the number of bins in which M is averaged for a plot.
const linkBins = 9

// A Linkage compares the units that the M of an autoregressive model links.
type Linkage struct {
	// LinkedDegrees and LinkedPixels are the median differences in orientation and
	// position between each unit and its strongest link. PairDegrees and PairPixels
	// are those of all pairs.
	LinkedDegrees float64 `json:"linked_degrees"`
	LinkedPixels  float64 `json:"linked_pixels"`
	PairDegrees   float64 `json:"pair_degrees"`
	PairPixels    float64 `json:"pair_pixels"`
	// Separation is the share of the horizontal and vertical units whose nearest such
	// unit, in the layout by multidimensional scaling, is of their own kind.
	Separation       float64 `json:"layout_separation"`
	ChanceSeparation float64 `json:"chance_separation"`

	plots []figure.Plot
}

// A unitLink is two units: how far apart they are, and their entry of M.
type unitLink struct{ degrees, pixels, weight float64 }

func (p unitLink) inDegrees() float64 { return p.degrees }
func (p unitLink) inPixels() float64  { return p.pixels }

// measureLinkage takes a unit's orientation from the best grating of its filter, and
// its position from the centroid of the squared weights.
func measureLinkage(ctx context.Context, u units, m prior.Matrix, side int) (*Linkage, error) {
	table, err := probeGratings(ctx, u.filters, side)
	if err != nil {
		return nil, err
	}
	cells := make([]prior.Cell, m.Rows)
	for i := range cells {
		envelope, _ := envelopeOf(table.patterns.Row(i), side, 0)
		cells[i] = prior.Cell{X: envelope.X, Y: envelope.Y, Angle: table.tuning(i).Angle}
	}
	var linked, all []unitLink
	for i, a := range cells {
		for _, j := range linksOf(m, i) {
			b := cells[j]
			all = append(all, unitLink{inDegrees(angleBetween(a.Angle, b.Angle)), math.Hypot(a.X-b.X, a.Y-b.Y),
				float64(m.Row(i)[j])})
		}
		linked = append(linked, all[i*(m.Rows-1)])
	}
	l := &Linkage{
		LinkedDegrees: medianOf(linked, unitLink.inDegrees), LinkedPixels: medianOf(linked, unitLink.inPixels),
		PairDegrees: medianOf(all, unitLink.inDegrees), PairPixels: medianOf(all, unitLink.inPixels),
		plots: []figure.Plot{
			meanWeightPlot(all, unitLink.inDegrees, 90, "difference in orientation, degrees"),
			meanWeightPlot(all, unitLink.inPixels, float64(side), "distance, pixels"),
		},
	}
	l.separate(cells, scaleCoupling(m))
	return l, nil
}

// meanWeightPlot draws the mean of M against a difference that goes up to high.
func meanWeightPlot(pairs []unitLink, difference func(unitLink) float64, high float64, label string) figure.Plot {
	series, counts := figure.Series{Style: figure.Marked, Y: make([]float64, linkBins)}, make([]float64, linkBins)
	for _, p := range pairs {
		bin := min(linkBins-1, int(difference(p)/high*linkBins))
		series.Y[bin] += p.weight
		counts[bin]++
	}
	for bin, count := range counts {
		series.X, series.Y[bin] = append(series.X, (float64(bin)+0.5)*high/linkBins), series.Y[bin]/count
	}
	return figure.Plot{XLabel: label, YLabel: "mean of M", Series: []figure.Series{series}}
}

// separate measures the layout, for the units within 22.5 degrees of an axis.
func (l *Linkage) separate(cells []prior.Cell, places [][2]float64) {
	var upright []int
	for i, c := range cells {
		if angleBetween(2*c.Angle, 0) <= math.Pi/4 {
			upright = append(upright, i)
		}
	}
	alike := func(i, j int) bool {
		return i != j && angleBetween(cells[i].Angle, 0) < math.Pi/4 == (angleBetween(cells[j].Angle, 0) < math.Pi/4)
	}
	l.Separation = shareOf(upright, func(i int) bool {
		nearest, least := i, math.Inf(1)
		for _, j := range upright {
			if d := math.Hypot(places[i][0]-places[j][0], places[i][1]-places[j][1]); j != i && d < least {
				nearest, least = j, d
			}
		}
		return alike(i, nearest)
	})
	n := float64(len(upright))
	l.ChanceSeparation = meanOf(upright, func(i int) float64 {
		return shareOf(upright, func(j int) bool { return alike(i, j) }) * n / max(1, n-1)
	})
}
