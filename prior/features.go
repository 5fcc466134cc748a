package prior

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/lasso"
)

// MaxUnits limits the number of [Features].
const MaxUnits = 4096

// A Form says what [Features] claim about their input u.
type Form string

// The forms. Where there are filters, the responses are s = Filters u.
const (
	// FormLinear claims no density. Basis, if there is one, undoes the filters.
	FormLinear Form = "linear"
	// FormSparse is u = Basis s + noise. Its responses are the s that minimize
	// |u - Basis s|²/2 + Penalty Σ|s|.
	FormSparse Form = "sparse"
	// FormNonNegative is the same, with no s below zero.
	FormNonNegative Form = "non-negative"
	// FormEnergy is log p = -Σ Weights[k] log cosh s[k] - log Z, or, with a Coupling
	// π, log p = -Σ Weights[i] sqrt(1 + Σ π[i][k] s[k]²) - log Z.
	FormEnergy Form = "energy"
	// FormField is log p = -Σ Weights[k] log(1 + s[k]²) - log Z, summed over every
	// patch of an image.
	FormField Form = "field"
)

// Features are units of any number, after an optional fixed layer. Unlike a
// [Linear] model they have no normalized density.
type Features struct {
	Layout `json:"-"`
	Form   Form `json:"form"`
	// Mean has length Inputs, and is subtracted first.
	Mean []float32 `json:"-"`
	// Front, unless nil, turns what is left into the units' input u.
	Front *Front `json:"front,omitempty"`
	// Filters has a row for each unit, and Basis a column. One may be empty.
	Filters Matrix `json:"-"`
	Basis   Matrix `json:"-"`
	// Penalty belongs to the forms without filters, and Weights, which is one
	// row, to energies and fields.
	Penalty float64 `json:"penalty,omitzero"`
	Weights Matrix  `json:"-"`
	// Noise belongs to a field, which describes images that have had white
	// noise of this deviation added.
	Noise float64 `json:"noise,omitzero"`
	// Coupling, unless empty, has a column for each unit. It is the pooling of
	// an energy, or, in the linear form, the M of |s(t)| ≈ M |s(t-1)|.
	Coupling Matrix `json:"-"`
	// Grid is set if the units were learned on one.
	Grid *Grid `json:"grid,omitempty"`
}

func (f *Features) check() error {
	if err := f.Layout.Check(); err != nil {
		return err
	}
	size, units, terms := f.Inputs(), f.Units(), f.Units()
	if f.Front != nil {
		if err := f.Front.check(size); err != nil {
			return err
		}
		size = f.Front.Size()
	}
	pooled := f.Form == FormEnergy && f.Coupling.Rows > 0
	if pooled {
		terms = f.Coupling.Rows
	}
	if units < 1 || max(units, terms) > MaxUnits || len(f.Mean) != f.Inputs() || !emptyOr(f.Filters, units, size) ||
		!emptyOr(f.Basis, size, units) || !emptyOr(f.Weights, 1, terms) || !emptyOr(f.Coupling, terms, units) {
		return fmt.Errorf("the arrays of %d features do not suit %v", units, f.Layout)
	}
	if f.Grid != nil {
		if err := f.Grid.check(units); err != nil {
			return err
		}
	}
	if f.Filters.Rows > 0 && f.Basis.Rows > 0 && !undoes(f.Filters, f.Basis.Transpose()) {
		return errors.New("the basis does not undo the filters")
	}
	energy := f.Filters.Rows > 0 && f.Weights.Rows > 0 && nonNegative(f.Weights, f.Coupling)
	generative := f.Filters.Rows == 0 && (f.Penalty == 0 || usableScale(f.Penalty))
	whole := map[Form]bool{
		FormLinear: f.Filters.Rows > 0, FormSparse: generative, FormNonNegative: generative && nonNegative(f.Basis),
		FormEnergy: energy, FormField: energy && f.Front == nil && f.Planes > 0 && usableScale(f.Noise),
	}
	if !whole[f.Form] {
		return fmt.Errorf("the form %.40q is unknown, or lacks what it needs", f.Form)
	}
	return nil
}

// slots returns the places of the matrices that a model may have.
func (f *Features) slots() []slot {
	slots := []slot{{name: "filters", matrix: &f.Filters}, {name: "basis", matrix: &f.Basis},
		{name: "weights", matrix: &f.Weights}, {name: "coupling", matrix: &f.Coupling}}
	if front := f.Front; front != nil {
		slots = append(slots, slot{name: "front_filters", matrix: &front.Filters},
			slot{name: "front_basis", matrix: &front.Basis}, slot{name: "front_offset", matrix: &front.Offset})
	}
	return slots
}

func init() { register(func() Params { return new(Features) }) }

func (*Features) architecture() string { return "features/1" }

func (f *Features) write(to *contents) { to.add("features", f, f.arrays()...) }

func (f *Features) read(from *source) error {
	if err := from.section("features", f); err != nil {
		return err
	}
	mean, err := from.Matrix("mean")
	f.Layout, f.Mean = from.layout, mean.Data
	for _, s := range f.slots() {
		if err == nil && from.Has(s.name) {
			*s.matrix, err = from.Matrix(s.name)
		}
	}
	return err
}

func (f *Features) arrays() []Array {
	arrays := []Array{{Name: "mean", Matrix: rowVector(f.Mean)}}
	for _, s := range f.slots() {
		if s.matrix.Rows > 0 {
			arrays = append(arrays, Array{Name: s.name, Matrix: *s.matrix})
		}
	}
	return arrays
}

// Input returns the units' input u for each row of x.
func (f *Features) Input(x Matrix) Matrix {
	if f.Front != nil {
		return f.Front.Apply(x, f.Mean)
	}
	u := x.Clone()
	for row := range slices.Chunk(u.Data, u.Cols) {
		kernel.Axpy(row, f.Mean, -1)
	}
	return u
}

// Units returns the number of features.
func (f *Features) Units() int { return max(f.Filters.Rows, f.Basis.Cols) }

func (f *Features) grid() *Grid { return f.Grid }

func (f *Features) unitResponses(x Matrix) Matrix {
	if f.Filters.Rows == 0 {
		return lasso.NewBasis(f.Basis, f.Form == FormNonNegative).Responses(f.Input(x), float32(f.Penalty))
	}
	return respond(f.Input(x), make([]float32, f.Filters.Cols), f.Filters)
}
