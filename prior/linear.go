package prior

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// A Transform is a complete set of filters with the densities of their responses.
type Transform struct {
	// Filters holds one filter a row.
	Filters Matrix `json:"-"`
	// Components is the number of leading filters that are the model's units. The rest
	// complete it: finer detail that was learned apart, and dropped principal components.
	Components int `json:"components"`
	// Densities describe consecutive groups of responses, and cover them all.
	Densities []Density `json:"densities"`
	// Grid is set in a topographic model, whose Densities are marginals.
	Grid *Grid `json:"grid,omitempty"`
}

func (t *Transform) check(dims, inputs int) error {
	if t.Filters.Rows != dims || t.Filters.Cols != inputs || t.Components < 1 || t.Components > dims {
		return fmt.Errorf("%d of %d x %d filters do not suit %d dimensions",
			t.Components, t.Filters.Rows, t.Filters.Cols, dims)
	}
	if t.Grid != nil {
		if err := t.Grid.check(t.Components); err != nil {
			return err
		}
		grouped := func(d Density) bool { return d.Dims != 1 }
		if len(t.Densities) < t.Grid.Cells || slices.ContainsFunc(t.Densities[:t.Grid.Cells], grouped) {
			return errors.New("components on a grid need one density each")
		}
	}
	return checkDensities(t.Densities, dims)
}

// learned returns the densities of the leading Components.
func (t *Transform) learned() []Density {
	n := 0
	for covered := 0; n < len(t.Densities) && covered < t.Components; n++ {
		covered += t.Densities[n].Dims
	}
	return t.Densities[:n]
}

// A Linear model says that the responses s = Filters (x - Mean) to a patch x
// fall into independent groups, or, on a grid, follow a [Chain].
type Linear struct {
	Layout `json:"-"`
	// Transform has Dims filters of length Inputs, whitening included.
	Transform
	// Basis is Inputs x Dims, one feature a column: x = Basis s + Mean.
	Basis Matrix `json:"-"`
	// Mean has length Inputs. It is zero for image patches.
	Mean []float32 `json:"-"`
	// LogDet is log det(Filters Filtersᵀ) / 2.
	LogDet float64 `json:"log_det"`
	// GainControl, if positive, is the ε of x/(|x|+ε), which was applied to the
	// samples from which the filters were learned. The densities always
	// describe responses to samples without it.
	GainControl float64 `json:"gain_control,omitzero"`
	// Chain is set together with Grid.
	Chain *Chain `json:"chain,omitempty"`
	// Orthogonal holds, for each plane of an image model, Pixels-1 orthonormal
	// filters of length Pixels that sum to zero. They are the same kind of
	// model, learned under orthogonality in pixel space, where white noise
	// stays white and so shrinking each group is exact MAP estimation.
	Orthogonal []Transform `json:"orthogonal,omitempty"`
	Observed
}

func init() { register(func() Params { return new(Linear) }) }

func (*Linear) architecture() string { return "linear/1" }

func (l *Linear) write(to *contents) { to.add("linear", l, l.arrays()...) }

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

func (l *Linear) read(from *source) error {
	if err := from.section("linear", l); err != nil {
		return err
	}
	if err := from.checkRoom(2); err != nil {
		return err
	}
	if len(l.Orthogonal) != from.layout.Planes {
		return fmt.Errorf("%d orthogonal bases do not suit %v", len(l.Orthogonal), from.layout)
	}
	l.Layout, l.Mean = from.layout, make([]float32, from.layout.Inputs())
	l.Filters, l.Basis = kernel.NewMatrix(l.Dims(), l.Inputs()), kernel.NewMatrix(l.Inputs(), l.Dims())
	for p := range l.Orthogonal {
		l.Orthogonal[p].Filters = kernel.NewMatrix(l.Pixels()-1, l.Pixels())
	}
	l.Observed.allocate(min(len(l.learned()), l.Dims()))
	if err := l.checkShapes(); err != nil {
		return err
	}
	return from.Fill(l.arrays())
}

func (l *Linear) check() error {
	if err := l.checkShapes(); err != nil {
		return err
	}
	for p, t := range l.Orthogonal {
		if !orthonormal(t.Filters, 1) {
			return fmt.Errorf("the filters of orthogonal_%d are not orthonormal with sums of zero", p)
		}
	}
	if !undoes(l.Filters, l.Basis.Transpose()) {
		return errors.New("the basis does not undo the filters")
	}
	return nil
}

func (l *Linear) checkShapes() error {
	if err := cmp.Or(l.Layout.Check(), l.Transform.check(l.Dims(), l.Inputs())); err != nil {
		return err
	}
	if l.Basis.Rows != l.Inputs() || l.Basis.Cols != l.Dims() || len(l.Mean) != l.Inputs() ||
		len(l.Orthogonal) != l.Planes {
		return fmt.Errorf("the basis, mean or orthogonal bases do not suit %v", l.Layout)
	}
	if err := l.Observed.check(len(l.learned())); err != nil {
		return err
	}
	for _, t := range l.Orthogonal {
		if err := t.check(l.Pixels()-1, l.Pixels()); err != nil {
			return err
		}
	}
	switch {
	case (l.Grid == nil) != (l.Chain == nil):
		return errors.New("a grid and its chain must come together")
	case l.Chain == nil:
		return nil
	case !usableScale(math.Sqrt(l.Chain.Floor)):
		return fmt.Errorf("impossible chain floor %g", l.Chain.Floor)
	}
	return checkDensities(l.Chain.Innovations, l.Grid.Cells)
}

// Responses returns the filters' responses to patches, one row for each.
func (l *Linear) Responses(patches Matrix) Matrix { return respond(patches, l.Mean, l.Filters) }

func (l *Linear) logLikelihood(patches Matrix) []float64 {
	densities, innovate := l.Densities, func([]float32) float64 { return 0 }
	if l.Chain != nil {
		densities = slices.Concat(l.Chain.Innovations, densities[l.Grid.Cells:])
		innovate = l.Grid.Innovate(l.Chain.Floor)
	}
	logDensity, filters := groupLogDensity(densities), l.Filters.Transpose()
	nats := make([]float64, patches.Rows)
	eachBlock(patches, l.Mean, func(first int, block Matrix) {
		responses := kernel.NewMatrix(block.Rows, l.Dims())
		kernel.Mul(responses, block, filters)
		for i := range block.Rows {
			logDet := l.LogDet + innovate(responses.Row(i))
			nats[first+i] = logDet + logDensity(responses.Row(i))
		}
	})
	return nats
}

// Units returns the number of learned components.
func (l *Linear) Units() int { return l.Components }

func (l *Linear) grid() *Grid { return l.Grid }

func (l *Linear) unitResponses(x Matrix) Matrix {
	return respond(x, l.Mean, l.Filters.Slice(0, l.Components, 0, x.Cols))
}

func (l *Linear) learnedDensities() ([]Density, *Observed) { return l.learned(), &l.Observed }

func (l *Linear) observe(samples Matrix) {
	densities, covered := l.learned(), 0
	for _, d := range densities {
		covered += d.Dims
	}
	for _, row := range kernel.Rows(respond(samples, l.Mean, l.Filters.Slice(0, covered, 0, l.Inputs()))) {
		for k, d := range densities {
			l.count(k, kernel.SumOfSquares(row[:d.Dims])/(float64(d.Dims)*d.Scale*d.Scale))
			row = row[d.Dims:]
		}
	}
}
