package lossy

import (
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// Migrate returns the model that stands for a sound one of the architecture coding/1, whose tables
// docs/npi-format-1.md describes. Files name the result by the old model's hash. So it
// is exact, and part of the format.
//
// The classes, the pooling and the post-filter are the old ones, and so is most of each network. Transposed classes
// are left unused, and there are no copies and no proposals.
func Migrate(old *prior.Coding) (*Model, error) {
	n := old.Block
	shape := prior.Coding2Shape{Cell: n, Summary: exact.Padded(old.Summary + 1), Confidence: old.Confidence}
	for kind, levels := range old.Classes {
		for _, classes := range levels {
			shape.Blocks[kind] = append(shape.Blocks[kind], prior.BlockShape{
				Core: n, Functions: exact.Padded(n * n), Lines: 2, Arm: 2*n + 2, Classes: classes,
				Energies: exact.Padded(8*n + n/2), Hidden: exact.Padded(old.Hidden),
			})
		}
	}
	layout, err := NewLayout(shape)
	if err != nil {
		return nil, err
	}
	m := migration{NewDraft(layout), old}
	for kind, families := range layout.Families {
		m.odds(kind)
		for _, f := range families {
			m.enlargement(f)
			m.input(f)
			m.layers(f)
			m.classes(f)
		}
	}
	c := m.Round()
	if old.Filter != nil {
		c.Filters = []*prior.Stack{old.Filter}
	}
	return NewModel(c)
}

type migration struct {
	*Draft
	old *prior.Coding
}

// from returns an old table whose integers have so many bits after the point.
func (m migration) from(name string, bits int) kernel.Matrix {
	t := m.old.Tables[slices.IndexFunc(m.old.Tables, func(t prior.Table) bool { return t.Name == name })]
	values := kernel.NewMatrix(t.Rows, t.Cols)
	for i, gain := range t.Gain {
		for j, v := range t.Data[i*t.Cols:][:t.Cols] {
			values.Row(i)[j] = float32(v) * (float32(gain) / float32(int(1)<<bits))
		}
	}
	return values
}

func (m migration) to(name string, cols int) kernel.Matrix {
	return kernel.View(len(m.Tables[name])/cols, cols, m.Tables[name])
}

func (m migration) odds(kind int) {
	// The old bins start two octaves lower.
	const lower = 8 * 2 * runBins
	from, to := m.from(OddsName(kind), 3), m.to(OddsName(kind), Buckets)
	for context := range Contexts {
		copy(to.Row(context), from.Row(lower+context%setContexts))
		if context >= firstFlagSet*setContexts {
			to.Row(context)[0] = exact.Log2(GuessOdds(context, 0))
		}
	}
}

func product(a, b kernel.Matrix) kernel.Matrix {
	c := kernel.NewMatrix(a.Rows, b.Cols)
	exact.MulDense(c.Data, a.Clone().Data, b.Clone().Data, a.Rows, a.Cols, b.Cols)
	return c
}

// enlargement makes the old rows orthonormal, by Newton and Schulz's iteration.
func (m migration) enlargement(f *Family) {
	if f.Level == 0 {
		return
	}
	rows := m.from(fmt.Sprint("enlarge", f.Side), 10).Slice(0, f.Core, 0, f.Side).Clone()
	kernel.Scale(rows.Data, rows.Data, float32(math.Sqrt(float64(f.Core)/float64(f.Side))))
	for range 2 {
		cubed := product(product(rows, rows.Transpose()), rows)
		exact.AddScaled(cubed.Data, cubed.Data, rows.Data, -3)
		kernel.Scale(rows.Data, cubed.Data, -0.5)
	}
	copy(m.Tables[f.Prefix+"enlarge"], rows.Data)
}

// input makes each old difference of border samples a filter. The logarithm of a sum of them becomes the
// mean of their logarithms.
func (m migration) input(f *Family) {
	from, n, top, left := m.from(f.Prefix+"input", 12), f.Core, 2, 2*f.Arm+2
	filters, to := m.to(f.Context.Prefix+"filters", f.Energies), m.to(f.Context.Prefix+"input", f.Hidden)
	// An old logarithm had a quarter of its value, and an old flag a half.
	take := func(row, old int, share float32) {
		exact.AddScaled(to.Row(row)[:from.Cols], to.Row(row), from.Row(old), share)
	}
	copy(m.Tables[f.Context.Prefix+"input_bias"], from.Row(0))
	take(f.Energies+nearbyFeature, 1, 0.25)
	take(f.Energies+trendFeature, 2, 0.25)
	for i := range 5 {
		take(f.Energies+flagFeatures+i, 3+i, 0.5)
	}
	for i := range 12 {
		take(f.Energies+pairFeatures+i, 8+i, 0.25)
	}
	energy := 0
	difference := func(a, b, old int) {
		filters.Row(a)[energy], filters.Row(b)[energy] = 8, -8
		take(energy, old, 0.25)
		energy++
	}
	for arm, near := range []int{top, left} {
		first, far := 20+arm*4*(n+1), near+f.Arm
		for i := range n {
			others := [4]int{near + i - 1, far + i - 1, far + i, far + i + 1}
			if arm == 1 && i == 0 {
				others[0], others[1] = 1, 0
			}
			for k, other := range others {
				take(energy, first+4*n+k, 0.33/float32(n))
				difference(near+i, other, first+4*i+k)
			}
		}
	}
	for i := range n / 2 {
		difference(n+3+2*i, n+1+2*i, 28+8*n+i)
	}
	m.embedding(f)
}

func (m migration) embedding(f *Family) {
	from, to := m.from(f.Prefix+"neighbours", 12), m.to(f.Context.Prefix+"embedding", f.Hidden)
	runs, old, row := []int{f.Kind, f.Kind}, 0, 0
	if f.Kind == Chroma {
		runs = append(runs, Luma, Chroma)
	}
	for _, kind := range runs {
		for range m.symbols[kind] / 2 {
			copy(to.Row(row), from.Row(old))
			old, row = old+1, row+2
		}
	}
	for ; old < from.Rows; old, row = old+oldBlends, row+BlendSymbols {
		kernel.Copy(to.Slice(row, row+oldBlends, 0, from.Cols), from.Slice(old, old+oldBlends, 0, from.Cols))
		copy(to.Row(row+oldBlends), from.Row(old+oldBlends-1))
	}
}

const oldBlends = 15

// layers moves what the constant first unit of each old layer gave into a bias. The summary gains a last value:
// the mean logit of a block's being empty.
func (m migration) layers(f *Family) {
	middle, output, summary := m.from(f.Prefix+"middle", 12), m.from(f.Prefix+"output", 12), m.old.Summary
	for unit := range m.old.Hidden {
		toMiddle := m.to(f.Context.Prefix+"middle", f.Hidden).Row(unit)
		to := m.to(f.Context.Prefix+"output", f.Context.Outputs).Row(unit)
		unused := float32(0)
		if unit == 0 {
			toMiddle, to = m.Tables[f.Context.Prefix+"middle_bias"], m.Tables[f.Context.Prefix+"output_bias"]
			unused = -64
		}
		copy(toMiddle, middle.Row(unit))
		from := output.Row(unit)
		kernel.Fill(to[:f.SummaryAt], unused)
		copy(to[f.SummaryAt:], from[:summary])
		to[f.SummaryAt] = from[summary]
		for class := range f.Classes {
			to[2*class] = from[summary+1+class]
			to[f.SummaryAt+summary] += from[summary+1+f.Classes+class] / float32(f.Classes)
		}
		for g := range f.Kind * maxGuides {
			copy(to[f.BlendAt+g*BlendSymbols:], from[summary+1+2*f.Classes+g*oldBlends:][:oldBlends])
		}
	}
}

func (m migration) classes(f *Family) {
	bases, predictors := m.from(f.Prefix+"basis", 14), m.from(f.Prefix+"predictor", 12)
	priors, pools := m.from(f.Prefix+"prior", 12), m.from(f.Prefix+"pool", 12)
	empty := m.from(f.Prefix+"output", 12).Row(0)[m.old.Summary+1+f.Classes:]
	ofClass := func(table kernel.Matrix, class int) kernel.Matrix {
		rows := table.Rows / f.Classes
		return table.Slice(class*rows, (class+1)*rows, 0, table.Cols)
	}
	n, area := f.Core, f.Core*f.Core
	for class := range f.Classes {
		basis := ofClass(bases, class).Slice(0, area, 0, area)
		predictor := ofClass(m.to(f.Prefix+"predictor", f.Functions), class)
		kernel.Copy(ofClass(m.to(f.Prefix+"basis", f.Pixels), class).Slice(0, area, 0, area), basis)
		predicted := product(ofClass(predictors, class).Slice(0, predictors.Rows/f.Classes, 0, area), basis.Transpose())
		for i := range predicted.Rows {
			// The lines to the left were shorter, and started at the block.
			row, short := i, i-2*f.Arm
			if short >= 0 {
				row = (2+short/(n+n/2))*f.Arm + 2 + short%(n+n/2)
			}
			kernel.Scale(predictor.Row(row)[:area], predicted.Row(i), float32(f.Side/n))
		}
		prior := ofClass(m.to(f.Prefix+"prior", f.Scales), class)
		bias := m.to(f.Prefix+"prior_bias", f.Scales).Row(class)
		pool := ofClass(m.to(f.Prefix+"pool", f.Scales), class)
		kernel.Copy(prior.Slice(0, m.old.Summary, 0, area), ofClass(priors, class).Slice(0, m.old.Summary, 0, area))
		kernel.Copy(pool.Slice(0, area, 0, area), ofClass(pools, class).Slice(0, area, 0, area))
		kernel.Fill(bias, -12)
		copy(bias, prior.Row(0)[:area])
		clear(prior.Row(0))
		m.flags(f, prior, pool, bias)
		prior.Row(m.old.Summary)[f.Functions] = -1
		bias[f.Functions] = m.Tables[f.Context.Prefix+"output_bias"][f.SummaryAt+m.old.Summary] - empty[class] - 1
	}
}

// flags gives each flag but the first about a quarter of the scales that follow it.
func (m migration) flags(f *Family, prior, pool kernel.Matrix, bias []float32) {
	area := f.Core * f.Core
	for first := GroupSize; first < area; first += GroupSize {
		flag, sum := f.Functions+first/GroupSize, float32(0)
		for _, log := range bias[first:area] {
			sum += exact.Exp2(log)
		}
		bias[flag] = exact.Log2(sum / 4)
		for _, row := range kernel.Rows(prior) {
			for j := first; j < area; j++ {
				row[flag] += row[j] * exact.Exp2(bias[j]) / sum
			}
		}
		for _, row := range kernel.Rows(pool)[:first] {
			for _, weight := range row[first:area] {
				row[flag] += weight / 4
			}
		}
	}
}
