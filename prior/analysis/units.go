package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
)

// units are the learned components of a model as patterns of its inputs.
type units struct {
	prior.Layout
	// filters and features have a row for each unit. A model that has only one of
	// them gives it for both.
	filters, features prior.Matrix
	group             int         // the size of a subspace, or 1
	grid              *prior.Grid // nil unless the model is topographic
}

// unitsOf refuses a model whose units are not linear in the pixels.
func unitsOf(m *prior.Model) (units, error) {
	if l, ok := m.Params.(*prior.Linear); ok {
		n := l.Components
		return units{l.Layout, l.Filters.Slice(0, n, 0, l.Inputs()), l.Basis.Slice(0, l.Inputs(), 0, n).Transpose(),
			l.Densities[0].Dims, l.Grid}, nil
	}
	f, _ := m.Params.(*prior.Features)
	if f == nil || f.Front != nil && f.Front.Expansion != prior.Plain && f.Front.Expansion != prior.OnOff {
		return units{}, fmt.Errorf("this %s model has no single set of linear features: "+
			"use one of the kind ica", m.Kind)
	}
	u := units{Layout: f.Layout, filters: f.Filters, group: 1, grid: f.Grid}
	if f.Basis.Rows > 0 {
		u.features = f.Basis.Transpose()
	}
	if front := f.Front; front != nil {
		u.filters = throughFront(u.filters, front.Filters)
		if front.Basis.Rows > 0 {
			u.features = throughFront(u.features, front.Basis.Transpose())
		} else {
			u.features = throughFront(u.features, front.Filters)
		}
	}
	if u.filters.Rows == 0 {
		u.filters = u.features
	} else if u.features.Rows == 0 {
		u.features = u.filters
	}
	return u, nil
}

// throughFront returns the patterns, one a row, weighted by each row of weights.
// Twice as many weights are those of ON and then of OFF channels.
func throughFront(weights, patterns prior.Matrix) prior.Matrix {
	if weights.Rows == 0 {
		return weights
	}
	n := patterns.Rows
	net := weights.Slice(0, weights.Rows, 0, n).Clone()
	for i := 0; i < net.Rows && weights.Cols > n; i++ {
		kernel.Axpy(net.Row(i), weights.Row(i)[n:], -1)
	}
	return linalg.Mul(net, patterns)
}

// sheet lays out vectors, a row for each unit: by subspace, or on the grid.
func (u units) sheet(vectors prior.Matrix) mosaic.Sheet {
	sheet := sheetOf(u.Layout, vectors)
	if u.grid != nil {
		sheet.Columns = u.grid.Cols
	} else if u.group < vectors.Rows {
		sheet.Group = u.group
	}
	return sheet
}

// sheetOf shows each row of vectors, in RGB if it has colour, with its views or
// frames side by side. Samples of unknown geometry are drawn as squares if their
// length allows, and as rows otherwise.
func sheetOf(layout prior.Layout, vectors prior.Matrix) mosaic.Sheet {
	w := layout.Geometry()
	if w.Side == 0 {
		if w.Side = int(math.Sqrt(float64(layout.Columns))); w.Side*w.Side != layout.Columns {
			return mosaic.Sheet{Width: layout.Columns, Height: 1, Patches: kernel.Rows(vectors)}
		}
		w.Planes = 1
	}
	sheet := mosaic.Sheet{Width: w.Tiles()*(w.Side+1) - 1, Height: w.Side}
	planes := func(x []float32) [][]float32 { return slices.Collect(slices.Chunk(x, w.Side*w.Side)) }
	rgb := kernel.NewMatrix(w.Planes*w.Side, w.Side)
	for _, vector := range kernel.Rows(vectors) {
		patch := kernel.NewMatrix(rgb.Rows, sheet.Width)
		for t := range w.Tiles() {
			yuv.ToRGB(planes(rgb.Data), planes(vector[t*len(rgb.Data):][:len(rgb.Data)]))
			kernel.Copy(patch.Slice(0, rgb.Rows, t*(w.Side+1), t*(w.Side+1)+w.Side), rgb)
		}
		sheet.Patches = append(sheet.Patches, patch.Data)
	}
	return sheet
}
