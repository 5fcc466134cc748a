package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// Topography is the result of [MeasureTopography].
type Topography struct {
	Grid prior.Grid `json:"grid"`
	// Likeness is that of each unit and its right-hand or lower neighbour.
	Likeness
	// MedianTurn is the median difference of their orientations, in degrees. Chance
	// gives 45.
	MedianTurn float64 `json:"median_turn"`
	// LowFrequencyCluster is, of the tenth of the units with the lowest frequencies,
	// the share in the largest group that hangs together, also diagonally.
	LowFrequencyCluster float64 `json:"low_frequency_cluster"`
	// ByDistance is the likeness of units 1, 2, ... steps apart, also diagonally.
	ByDistance []Likeness `json:"by_distance"`
	// Units go row by row.
	Units []UnitTuning `json:"units"`

	side  int
	sheet mosaic.Sheet
}

// MeasureTopography maps the tuning of the units on a model's grid.
func MeasureTopography(ctx context.Context, m *prior.Model, opts TuningOptions) (*Topography, error) {
	u, err := unitsOf(m)
	if err != nil {
		return nil, err
	}
	if u.grid == nil || u.grid.Cells < 2 {
		return nil, fmt.Errorf("this %s model has no grid of units: use one of the kind tica",
			m.Kind)
	}
	tuning, _, err := u.tune(ctx, opts)
	if err != nil {
		return nil, err
	}
	a, g, units := arrangementOf(m), *u.grid, tuning.Units[:u.grid.Cells]
	adjacent := pairsOf(g.Cells, func(i, j int) bool {
		return a.distance(i, j) == 1 && (i/g.Cols == j/g.Cols || i%g.Cols == j%g.Cols)
	})
	t := &Topography{Grid: g, Likeness: likenessOf(units, adjacent), LowFrequencyCluster: lowFrequencyCluster(a, units),
		Units: units, side: tuning.Patch, sheet: u.sheet(u.features)}
	t.MedianTurn = inDegrees(medianOf(adjacent, func(p unitPair) float64 {
		return angleBetween(units[p.i].Angle, units[p.j].Angle)
	}))
	for _, ring := range a.byDistance(pairsOf(g.Cells, func(int, int) bool { return true })) {
		t.ByDistance = append(t.ByDistance, likenessOf(units, ring))
	}
	return t, nil
}

func lowFrequencyCluster(a arrangement, units []UnitTuning) float64 {
	lowest := make([]int, len(units))
	for i := range lowest {
		lowest[i] = i
	}
	slices.SortStableFunc(lowest, func(i, j int) int { return cmp.Compare(units[i].Frequency, units[j].Frequency) })
	lowest = lowest[:(len(units)+9)/10]
	links, largest := simple.NewUndirectedGraph(), 1
	for _, p := range pairsOf(len(lowest), func(i, j int) bool { return a.distance(lowest[i], lowest[j]) == 1 }) {
		links.SetEdge(simple.Edge{F: simple.Node(p.i), T: simple.Node(p.j)})
	}
	for _, cluster := range topo.ConnectedComponents(links) {
		largest = max(largest, len(cluster))
	}
	return float64(largest) / float64(len(lowest))
}

// Facts implements [Result].
func (t *Topography) Facts() []Fact {
	var f facts
	f.add("units", "%d%s", len(t.Units), onGrid(&t.Grid))
	f.likeness("neighbours", t.Likeness)
	f.add("orientation", "turns by a median of %.0f degrees from one to the next (chance 45)", t.MedianTurn)
	f.add("frequency", "%.0f%% of the lowest tenth lie in one cluster", 100*t.LowFrequencyCluster)
	return f
}

// Pictures returns the maps with the likeness against distance, and the features.
func (t *Topography) Pictures() []Picture {
	chart := func(title string, high float64, cyclic bool, value func(UnitTuning) float64) figure.Plot {
		return figure.Plot{Title: title, Map: figure.Map{
			Values: valuesOf(t.Units, value), Columns: t.Grid.Cols, High: high, Cyclic: cyclic,
		}}
	}
	frequency := func(u UnitTuning) float64 { return u.Frequency }
	falling := func(name string, value func(Likeness) float64) figure.Series {
		return distanceSeries(name, valuesOf(t.ByDistance, value))
	}
	return append(plotPictures("topography", 3,
		chart("orientation, degrees", 180, true, func(u UnitTuning) float64 { return inDegrees(u.Angle) }),
		chart("frequency, cycles / pixel", slices.Max(valuesOf(t.Units, frequency)), false, frequency),
		chart("phase, degrees", 180, true, func(u UnitTuning) float64 {
			return math.Mod(inDegrees(u.Gabor.Phase)+180, 180)
		}),
		chart("column of the centre", float64(t.side-1), false, func(u UnitTuning) float64 { return u.Gabor.X }),
		chart("row of the centre", float64(t.side-1), false, func(u UnitTuning) float64 { return u.Gabor.Y }),
		figure.Plot{XLabel: "steps on the grid", YLabel: "correlation", Series: []figure.Series{
			falling("orientation", func(l Likeness) float64 { return l.Orientation }),
			falling("frequency", func(l Likeness) float64 { return l.Frequency }),
			falling("position", func(l Likeness) float64 { return l.Position }),
			falling("phase", func(l Likeness) float64 { return l.Phase }),
		}}), sheetPicture("grid", t.sheet))
}
