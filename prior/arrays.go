package prior

import (
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
)

// A slot is where an array of a model belongs, and its shape.
type slot struct {
	name       string
	matrix     *Matrix
	rows, cols int // negative for any
}

// rowVector views x as a matrix of one row.
func rowVector(x []float32) Matrix { return kernel.View(1, len(x), x) }

// arrays returns views of the model's matrices under their names in the file.
func (l *Linear) arrays() []Array {
	n, dims, inputs := l.Components, l.Dims(), l.Inputs()
	arrays := []Array{
		{Name: "mean", Matrix: rowVector(l.Mean)},
		{Name: "filters", Matrix: l.Filters.Slice(0, n, 0, inputs)},
		{Name: "basis", Matrix: l.Basis.Slice(0, inputs, 0, n)},
	}
	if n < dims {
		arrays = append(arrays,
			Array{Name: "dropped_filters", Matrix: l.Filters.Slice(n, dims, 0, inputs)},
			Array{Name: "dropped_basis", Matrix: l.Basis.Slice(0, inputs, n, dims)})
	}
	for p, t := range l.Orthogonal {
		arrays = append(arrays, Array{Name: fmt.Sprint("orthogonal_", p), Matrix: t.Filters})
	}
	return l.Observed.addTo(arrays)
}

// load gives a model that has only its description its matrices.
func (l *Linear) load(archive *npy.Archive, layout Layout) error {
	if err := checkRoom(archive, layout, 2); err != nil {
		return err
	}
	if len(l.Orthogonal) != layout.Planes {
		return fmt.Errorf("%d orthogonal bases do not suit %v", len(l.Orthogonal), layout)
	}
	l.Layout, l.Mean = layout, make([]float32, layout.Inputs())
	l.Filters, l.Basis = kernel.NewMatrix(l.Dims(), l.Inputs()), kernel.NewMatrix(l.Inputs(), l.Dims())
	for p := range l.Orthogonal {
		l.Orthogonal[p].Filters = kernel.NewMatrix(l.Pixels()-1, l.Pixels())
	}
	l.Observed.allocate(min(len(l.learned()), l.Dims()))
	if err := l.check(); err != nil {
		return err
	}
	return archive.Fill(l.arrays())
}

func (m *Mixture) arrays() []Array {
	arrays := []Array{{Name: "mean", Matrix: rowVector(m.Mean)}}
	for k, c := range m.Classes {
		arrays = append(arrays,
			Array{Name: fmt.Sprint("filters_", k), Matrix: c.Filters},
			Array{Name: fmt.Sprint("scales_", k), Matrix: rowVector(c.Scales)})
	}
	return m.Observed.addTo(arrays)
}

func (m *Mixture) load(archive *npy.Archive, layout Layout) error {
	if err := checkRoom(archive, layout, len(m.Classes)); err != nil {
		return err
	}
	m.Layout, m.Mean = layout, make([]float32, layout.Inputs())
	for k := range m.Classes {
		m.Classes[k].Filters, m.Classes[k].Scales = kernel.NewMatrix(m.Dims(), m.Inputs()), make([]float32, m.Dims())
	}
	m.Observed.allocate(len(m.Classes))
	return archive.Fill(m.arrays())
}

// checkRoom reports whether the archive is large enough for so many complete
// sets of filters, before memory is taken for them.
func checkRoom(archive *npy.Archive, layout Layout, sets int) error {
	if err := layout.Check(); err != nil {
		return err
	}
	if 4*int64(sets)*int64(layout.Dims())*int64(layout.Inputs()) > archive.Size {
		return fmt.Errorf("its arrays are too small for %v", layout)
	}
	return nil
}
