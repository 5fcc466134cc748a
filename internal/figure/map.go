package figure

import (
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	colours "gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
)

// A Map shows values on a grid as colours, with a key beside it.
type Map struct {
	// Values go row by row from the top. The last row may be short.
	Values  []float64
	Columns int
	// Low and High are the ends of the scale. On a Cyclic one they look the same.
	Low, High float64
	Cyclic    bool
}

// The scale has mapShades colours, of which the key shows mapKeys.
const mapShades, mapKeys = 61, 5

// cells adapts a map to the library's grid.
type cells struct{ Map }

func (m cells) Dims() (columns, rows int) {
	return m.Columns, (len(m.Values) + m.Columns - 1) / m.Columns
}
func (cells) X(column int) float64 { return float64(column) }
func (cells) Y(row int) float64    { return float64(row) }

func (m cells) Z(column, row int) float64 {
	_, rows := m.Dims()
	i := (rows-1-row)*m.Columns + column
	if i >= len(m.Values) {
		return math.NaN()
	}
	if m.High <= m.Low {
		return 0.5
	}
	return min(max((m.Values[i]-m.Low)/(m.High-m.Low), 0), 1)
}

func (m Map) add(out *plot.Plot) {
	scale := moreland.BlackBody().Palette(mapShades)
	if m.Cyclic {
		scale = colours.Rainbow(mapShades, 0, 1, 0.7, 0.95, 1)
	}
	out.Add(&plotter.HeatMap{GridXYZ: cells{m}, Palette: scale, Max: 1, NaN: color.White})
	out.X.Max += 0.35 * float64(m.Columns) // room for the key
	shades := plotter.PaletteThumbnailers(scale)
	for k := mapKeys - 1; k >= 0; k-- {
		value := m.Low + (m.High-m.Low)*float64(k)/(mapKeys-1)
		out.Legend.Add(strconv.FormatFloat(value, 'g', 3, 64), shades[k*(mapShades-1)/(mapKeys-1)])
	}
}
