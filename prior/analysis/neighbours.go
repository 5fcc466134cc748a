package analysis

import (
	"math"
	"math/cmplx"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/prior"
)

// An arrangement says which units are pooled: those in a subspace, or on a grid those
// in a neighbourhood.
type arrangement struct {
	group int
	grid  *prior.Grid
}

func arrangementOf(m *prior.Model) arrangement {
	if l, ok := m.Params.(*prior.Linear); ok {
		return arrangement{l.Densities[0].Dims, l.Grid}
	}
	_, grid := m.Units()
	return arrangement{1, grid}
}

// pools returns the members of each pool of two or more among n units.
func (a arrangement) pools(n int) (pools [][]int) {
	for i := 0; i < n; i += a.group {
		var members []int
		if a.grid != nil && i < a.grid.Cells {
			members = a.grid.Neighbours(i)
		}
		for j := i; a.grid == nil && j < min(n, i+a.group); j++ {
			members = append(members, j)
		}
		if len(members) > 1 {
			pools = append(pools, members)
		}
	}
	return pools
}

// together reports whether two units share a subspace, or one is in the other's
// neighbourhood.
func (a arrangement) together(i, j int) bool {
	if a.grid != nil {
		return a.distance(i, j) <= a.grid.Radius
	}
	return i/a.group == j/a.group
}

// distance counts the steps between two units on the torus, diagonal ones as one.
func (a arrangement) distance(i, j int) int {
	around := func(d, size int) int { return min((d+size)%size, (size-d)%size) }
	return max(around(i/a.grid.Cols-j/a.grid.Cols, a.grid.Rows), around(i%a.grid.Cols-j%a.grid.Cols, a.grid.Cols))
}

// A unitPair is two units, with i < j.
type unitPair struct{ i, j int }

// pairsOf returns the pairs among n units that pass a test.
func pairsOf(n int, test func(i, j int) bool) (pairs []unitPair) {
	for j := range n {
		for i := range j {
			if test(i, j) {
				pairs = append(pairs, unitPair{i, j})
			}
		}
	}
	return pairs
}

// byDistance sorts pairs into those 1, 2, ... steps apart. It is nil without a grid.
func (a arrangement) byDistance(pairs []unitPair) (rings [][]unitPair) {
	for i := 0; a.grid != nil && i < len(pairs); i++ {
		if d := a.distance(pairs[i].i, pairs[i].j); d > 0 {
			rings = append(rings, make([][]unitPair, max(0, d-len(rings)))...)
			rings[d-1] = append(rings[d-1], pairs[i])
		}
	}
	return rings
}

func distanceSeries(name string, values []float64) figure.Series {
	s := figure.Series{Name: name, Style: figure.Marked, Y: values}
	for i := range values {
		s.X = append(s.X, float64(i+1))
	}
	return s
}

// Likeness holds the correlations of four properties between paired units: 1 if they
// are the same, and about 0 for units paired at random.
type Likeness struct {
	Orientation float64 `json:"orientation"` // of exp(2i angle)
	Frequency   float64 `json:"frequency"`   // of its logarithm
	Position    float64 `json:"position"`    // of the Gabor function's centre
	Phase       float64 `json:"phase"`       // of cos 2φ about that centre, which ignores the sign
}

func likenessOf(units []UnitTuning, pairs []unitPair) Likeness {
	correlation := func(property func(UnitTuning) complex128) float64 {
		values := make([]complex128, len(units))
		var mean complex128
		for i, t := range units {
			values[i] = property(t)
			mean += values[i] / complex(float64(len(units)), 0)
		}
		product := func(i, j int) float64 { return real((values[i] - mean) * cmplx.Conj(values[j]-mean)) }
		variance := meanOf(pairs, func(p unitPair) float64 { return (product(p.i, p.i) + product(p.j, p.j)) / 2 })
		return meanOf(pairs, func(p unitPair) float64 { return product(p.i, p.j) }) / max(variance, 1e-9)
	}
	return Likeness{
		Orientation: correlation(func(t UnitTuning) complex128 { return cmplx.Rect(1, 2*t.Angle) }),
		Frequency:   correlation(func(t UnitTuning) complex128 { return complex(math.Log(t.Frequency), 0) }),
		Position:    correlation(func(t UnitTuning) complex128 { return complex(t.Gabor.X, t.Gabor.Y) }),
		Phase:       correlation(func(t UnitTuning) complex128 { return complex(math.Cos(2*t.Gabor.Phase), 0) }),
	}
}

func (f *facts) likeness(name string, l Likeness) {
	f.add(name, "correlate by %.2f in orientation, %.2f in frequency, %.2f in position, %.2f in phase",
		l.Orientation, l.Frequency, l.Position, l.Phase)
}
