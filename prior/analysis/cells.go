package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

// cellModel is a linear model of complex cells, which are listed by band, place
// and orientation.
type cellModel struct {
	*prior.Features
	cells                 []prior.Cell
	features              prior.Matrix // one a row
	bands, places, angles int
}

func cellsOf(m *prior.Model) (cellModel, error) {
	f, _ := m.Params.(*prior.Features)
	c := cellModel{Features: f}
	refusal := fmt.Errorf("this %s model has no grid of complex cells: "+
		"use one of the kind complex", m.Kind)
	if f == nil || f.Front == nil || f.Front.Cells == nil || f.Planes != 1 || f.Form != prior.FormLinear ||
		f.Basis.Rows == 0 || f.Front.Offset.Rows == 0 {
		return c, refusal
	}
	c.cells, c.features = f.Front.Cells, f.Basis.Transpose()
	first := c.cells[0]
	for _, cell := range c.cells {
		if cell.X == first.X && cell.Y == first.Y && cell.Angle == first.Angle {
			c.bands++
		}
		if cell.X == first.X && cell.Y == first.Y && cell.Frequency == first.Frequency {
			c.angles++
		}
	}
	if c.places = len(c.cells) / c.bands / c.angles; c.bands*c.places*c.angles != len(c.cells) {
		return c, refusal
	}
	return c, nil
}

// byBand cuts a value for each cell into those of each band.
func (c cellModel) byBand(values []float32) [][]float32 {
	return slices.Collect(slices.Chunk(values, c.places*c.angles))
}

// hotSpot returns the cell, within a band, at the place where a feature's
// coefficients sum highest, and of the orientation that sums highest there.
func (c cellModel) hotSpot(feature []float32) int {
	byPlace, byCell := make([]float64, c.places), make([]float64, c.places*c.angles)
	for k, v := range feature {
		byPlace[k/c.angles%c.places] += float64(v)
		byCell[k%len(byCell)] += float64(v)
	}
	first := floats.MaxIdx(byPlace) * c.angles
	return first + floats.MaxIdx(byCell[first:first+c.angles])
}

// needleZoom is the pixels of a drawing of cells for each pixel of their patch.
const needleZoom = 3

// needles draws each cell as a stroke along its stripes, as bright as its value,
// with the bands side by side.
func (c cellModel) needles(values prior.Matrix) mosaic.Sheet {
	side := needleZoom * c.Patch
	length := 0.33 * float64(side) / math.Sqrt(float64(c.places))
	strokes := kernel.NewMatrix(c.places*c.angles, side*side)
	for k, stroke := range kernel.Rows(strokes) {
		cell := c.cells[k]
		gabor.Function{X: needleZoom*cell.X + 1, Y: needleZoom*cell.Y + 1, Angle: cell.Angle,
			Across: 1, Along: length}.Draw(stroke, side)
	}
	byBand := kernel.View(values.Rows*c.bands, strokes.Rows, values.Clone().Data)
	drawn := kernel.NewMatrix(values.Rows*c.bands, side*side)
	kernel.Mul(drawn, byBand, strokes)
	window := prior.Window{Side: side, Planes: 1, Frames: c.bands}
	return sheetOf(window.Layout(), kernel.View(values.Rows, c.bands*side*side, drawn.Data))
}

// shownCellUnits is the most units whose cells are drawn, evenly spaced.
const shownCellUnits = 48

func (c cellModel) basisSheet() mosaic.Sheet {
	step := (c.features.Rows + shownCellUnits - 1) / shownCellUnits
	some := c.features
	some.Rows, some.Stride = some.Rows/step, some.Stride*step
	return c.needles(some)
}

// edges draws each unit as the sum of the odd filters of its hot spot, each at the
// amplitude that would give its coefficient as an energy.
func (c cellModel) edges() mosaic.Sheet {
	images := kernel.NewMatrix(c.features.Rows, c.Inputs())
	for i, feature := range kernel.Rows(c.features) {
		for k := c.hotSpot(feature); k < len(feature); k += c.places * c.angles {
			odd := c.Front.Filters.Row(2*k + 1)
			peak := max(slices.Max(odd), -slices.Min(odd), 1e-30)
			kernel.Axpy(images.Row(i), odd, float32(math.Sqrt(float64(max(feature[k], 0))))/peak)
		}
	}
	return sheetOf(c.Layout, images)
}

func cellPictures(m *prior.Model) []Picture {
	c, err := cellsOf(m)
	if err != nil {
		return nil
	}
	return []Picture{sheetPicture("basis", c.basisSheet()), sheetPicture("edges", c.edges())}
}
