package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

const (
	// Complex cells lie about cellSpacing pixels apart, on at most cellsAcross rows
	// and columns, with cellAngles orientations at each place.
	cellSpacing, cellsAcross, cellAngles = 4, 6, 4
	// cellWidth, in periods, gives a bandwidth of 1.5 octaves, and a cell is
	// cellAspect times as long.
	cellWidth, cellAspect = 0.554, 1.5
	// The components of cells emerge slowly, so they are annealed for cellSteps. A descent
	// beyond cellTolerance gains less, for its time, than longer annealing does.
	cellSteps, cellTolerance = 700, 1e-4
	// flatShare of the usual contrast is added to that of a patch before dividing
	// by it, so that rounding noise is not raised to full contrast.
	flatShare = 0.01
)

func init() {
	bands := &Setting{Name: "bands", Usage: "`N` frequency bands, 1 or 3", Default: "3", choices: []string{"1", "3"}}
	register(prior.KindComplex, kind{
		learn: (*run).complex, takes: append([]*Setting{bands}, icaSettings...), check: checkICA,
		defaults: Options{Patch: 24, Bands: 3, Method: LBFGS, Tolerance: cellTolerance}, input: singleImages,
		unmix: func(r *run, z matrix) (matrix, error) { return r.ica(z, hotAnnealing.withSteps(cellSteps)) },
	})
}

// cellBands are the frequencies, in cycles a pixel, for each number of bands.
var cellBands = map[int][]float64{1: {0.21}, 3: {0.1, 0.21, 0.42}}

// complexCells returns the cells for patches of a side: by band, row, column and
// orientation.
func complexCells(side, bands int) *prior.Front {
	across := min(side/cellSpacing, cellsAcross)
	place := func(i int) float64 { return (float64(i)+0.5)*float64(side)/float64(across) - 0.5 }
	front := &prior.Front{Expansion: prior.Energies,
		Filters: kernel.NewMatrix(2*bands*across*across*cellAngles, side*side)}
	for _, frequency := range cellBands[bands] {
		for i := range across * across * cellAngles {
			c := prior.Cell{X: place(i / cellAngles % across), Y: place(i / cellAngles / across),
				Angle: math.Pi * float64(i%cellAngles) / cellAngles, Frequency: frequency}
			g := gabor.Function{X: c.X, Y: c.Y, Angle: c.Angle, Frequency: frequency, Across: cellWidth / frequency,
				Along: cellAspect * cellWidth / frequency}
			g.DrawPair(front.Filters.Row(2*len(front.Cells)), front.Filters.Row(2*len(front.Cells)+1), side)
			front.Cells = append(front.Cells, c)
		}
	}
	return front
}

// complex learns the independent components of the outputs of fixed complex cells.
func (r *run) complex(x matrix, layout prior.Layout) (prior.Params, error) {
	if layout.Planes != 1 {
		return nil, fmt.Errorf("complex cells look at grey patches of single images, not at %v", layout)
	}
	if layout.Patch < 2*cellSpacing {
		return nil, fmt.Errorf("complex cells need a patch of at least %d", 2*cellSpacing)
	}
	if r.Method != Likelihood {
		r.Nonlinearity = cmp.Or(r.Nonlinearity, RobustSkew)
	}
	f := &prior.Features{Layout: layout, Form: prior.FormLinear, Mean: make([]float32, x.Cols),
		Front: complexCells(layout.Patch, r.Bands)}
	for _, patch := range kernel.Rows(x) {
		f.Front.Floor += flatShare * kernel.Norm(patch) / float64(layout.Patch*x.Rows)
	}
	if f.Front.Floor < 1/maxValue {
		return nil, errors.New("the patches are flat, or their values too small for float32 arithmetic")
	}
	c := f.Input(x)
	standardizeCells(c, f.Front)
	w, err := r.whiten(c, prior.Layout{Columns: c.Cols}, c.Cols)
	if err != nil {
		return nil, err
	}
	v, err := r.unmix(w.z)
	if err != nil {
		return nil, err
	}
	v, dual, _, err := normalize(v)
	if err != nil {
		return nil, err
	}
	filters, features := linalg.Mul(v, w.filters), linalg.Mul(dual, w.features)
	for i, a := range kernel.Rows(features) {
		if slices.Max(a) < -slices.Min(a) {
			kernel.Scale(a, a, -1)
			kernel.Scale(filters.Row(i), filters.Row(i), -1)
		}
	}
	order := byEnergy(features, 1)
	f.Filters, f.Basis = linalg.PickRows(filters, order), linalg.PickRows(features, order).Transpose()
	f.Front.Offset = kernel.View(1, c.Cols, w.mean)
	return f, nil
}

// standardizeCells scales the cells' outputs c to unit variance, and their filters
// so that they give these outputs.
func standardizeCells(c matrix, front *prior.Front) {
	sums, squares, gains := make([]float64, c.Cols), make([]float64, c.Cols), make([]float32, c.Cols)
	for _, row := range kernel.Rows(c) {
		for k, v := range row {
			sums[k] += float64(v) / float64(c.Rows)
			squares[k] += float64(v) * float64(v) / float64(c.Rows)
		}
	}
	for k := range gains {
		gain := 1 / math.Sqrt(max(squares[k]-sums[k]*sums[k], 1e-12))
		pair := linalg.RowRange(front.Filters, 2*k, 2*k+2).Data
		kernel.Scale(pair, pair, float32(math.Sqrt(gain)))
		gains[k] = float32(gain)
	}
	for _, row := range kernel.Rows(c) {
		kernel.Product(row, row, gains)
	}
}
