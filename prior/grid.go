package prior

import (
	"fmt"
	"math"
	"slices"
)

// MaxRadius limits a grid's neighbourhoods to 17x17 cells.
const MaxRadius = 8

// A Grid lays the components of a topographic model out on a torus, row by
// row. The last cells of the last row may be empty.
type Grid struct {
	Rows   int `json:"rows"`
	Cols   int `json:"cols"`
	Cells  int `json:"cells"`  // number of components on the grid
	Radius int `json:"radius"` // a neighbourhood is a square of side 2*Radius+1
}

// NewGrid returns the squarest grid that n components fill, or, if that is over twice as
// wide as high or has under three rows, the squarest that holds them. The radius is reduced
// until a neighbourhood does not wrap around to meet itself.
func NewGrid(n, radius int) Grid {
	least := int(math.Ceil(math.Sqrt(float64(n))))
	cols := least
	for n%cols != 0 {
		cols++
	}
	if cols*cols > 2*n || n/cols < 3 {
		cols = least
	}
	rows := (n + cols - 1) / cols
	return Grid{Rows: rows, Cols: cols, Cells: n, Radius: min(radius, MaxRadius, (rows-1)/2)}
}

// Neighbours returns the components around component i, itself included, in
// rising order.
func (g Grid) Neighbours(i int) []int {
	var near []int
	for dy := -g.Radius; dy <= g.Radius; dy++ {
		for dx := -g.Radius; dx <= g.Radius; dx++ {
			if j := (i/g.Cols+dy+g.Rows)%g.Rows*g.Cols + (i%g.Cols+dx+g.Cols)%g.Cols; j < g.Cells {
				near = append(near, j)
			}
		}
	}
	slices.Sort(near)
	return near
}

func (g Grid) check(components int) error {
	if g.Cells < 1 || g.Cells > components || g.Cols < 1 || g.Cols > g.Cells ||
		g.Rows != (g.Cells+g.Cols-1)/g.Cols || g.Radius < 0 || g.Radius > min(MaxRadius, (min(g.Rows, g.Cols)-1)/2) {
		return fmt.Errorf("impossible grid: %+v", g)
	}
	return nil
}

// A Chain is the normalized density of the components on a grid. The density
// that topographic ICA optimizes has no known normalizer, so the components
// are instead taken in order, each scaled by its neighbours that came before:
//
//	s[i] = e[i] * sqrt(Floor + mean of s[j]² over neighbours j < i)
//
// with independent innovations e[i].
type Chain struct {
	Floor       float64   `json:"floor"`
	Innovations []Density `json:"innovations"`
}

// Innovate returns a function that replaces the responses on the grid by
// their innovations, and returns the log determinant of that map.
func (g Grid) Innovate(floor float64) func(responses []float32) float64 {
	earlier := make([][]int, g.Cells)
	for i := range earlier {
		near := g.Neighbours(i)
		earlier[i] = near[:slices.Index(near, i)]
	}
	return func(s []float32) (logDet float64) {
		for i, near := range slices.Backward(earlier) {
			var energy float64
			for _, j := range near {
				energy += float64(s[j]) * float64(s[j])
			}
			spread := math.Sqrt(floor + energy/float64(max(1, len(near))))
			s[i] = float32(float64(s[i]) / spread)
			logDet -= math.Log(spread)
		}
		return logDet
	}
}
