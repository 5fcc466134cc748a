package v1

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/prior"
)

// A function is one of an orthonormal basis for blocks.
type function struct {
	values    []float64
	deviation float64
	// index is its place in the model, from 1, and kin has those of the functions
	// that the model pools it with.
	index int
	kin   []int
	// traits are its frequency across and down, its slant, and its centre across
	// and down, each scaled so that functions 1 apart are much less alike.
	traits [5]float64
}

func constant(n int) []float64 { return slices.Repeat([]float64{1 / math.Sqrt(float64(n))}, n) }

func (f *function) describe(n int) {
	var across, down, slant, centreX, centreY float64
	for i, v := range f.values {
		x, y := i%n, i/n
		dx, dy := f.values[y*n+min(x+1, n-1)]-v, f.values[min(y+1, n-1)*n+x]-v
		across, down, slant = across+times(dx, dx), down+times(dy, dy), slant+times(dx, dy)
		centreX, centreY = centreX+times(times(v, v), float64(x)), centreY+times(times(v, v), float64(y))
	}
	const frequencyUnit, centreUnit = 0.6, 0.2
	side := times(centreUnit, float64(n))
	f.traits = [...]float64{math.Sqrt(across) / frequencyUnit, math.Sqrt(down) / frequencyUnit,
		slant / (math.Sqrt(across+down) + 0.01), centreX / side, centreY / side}
}

// likeness says how much another function's magnitude tells of this one's.
func (f *function) likeness(other *function) float64 {
	spread := 1.0
	for i, t := range f.traits {
		spread += times(t-other.traits[i], t-other.traits[i])
	}
	likeness := 0.01 + 1/times(spread, spread)
	if slices.Contains(f.kin, other.index) {
		likeness += 0.5
	}
	return likeness
}

func widen(x []float32, gain float64) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = times(float64(v), gain)
	}
	return wide
}

// linearFunctions returns the functions of an orthogonal transform, with the
// members of its subspaces or its neighbours on a grid as kin.
func linearFunctions(t *prior.Transform) (functions []function) {
	for _, density := range t.Densities {
		first := len(functions)
		for j := first; j < first+density.Dims; j++ {
			f := function{values: widen(t.Filters.Row(j), 1), deviation: density.Scale, index: j + 1}
			for k := range density.Dims {
				f.kin = append(f.kin, first+k+1)
			}
			if t.Grid != nil && j < t.Grid.Cells {
				for _, k := range t.Grid.Neighbours(j) {
					f.kin = append(f.kin, k+1)
				}
			}
			functions = append(functions, f)
		}
	}
	return functions
}

func dot(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += times(v, b[i])
	}
	return sum
}

// mixtureFunctions returns a basis for one plane of a class: the parts of its
// principal axes in that plane, the largest first, made orthonormal. For a grey
// mixture these are the axes themselves.
func mixtureFunctions(c *prior.Class, plane, pixels int) []function {
	axes := make([]function, len(c.Scales))
	for j, scale := range c.Scales {
		part := widen(c.Filters.Row(j)[plane*pixels:][:pixels], float64(scale))
		axes[j] = function{values: part, deviation: math.Sqrt(dot(part, part))}
	}
	slices.SortStableFunc(axes, func(a, b function) int { return cmp.Compare(b.deviation, a.deviation) })
	basis := []function{{values: constant(pixels)}}
	// offer adds what is new in v, if that is at least the given length.
	offer := func(v []float64, least float64) {
		if len(basis) == pixels {
			return
		}
		for _, b := range basis {
			shared := dot(v, b.values)
			for i := range v {
				v[i] -= times(shared, b.values[i])
			}
		}
		if length := math.Sqrt(dot(v, v)); length > least {
			for i := range v {
				v[i] /= length
			}
			basis = append(basis, function{values: v})
		}
	}
	for _, axis := range axes {
		offer(slices.Clone(axis.values), times(axis.deviation, 0.25))
	}
	for i := range pixels {
		pixel := make([]float64, pixels)
		pixel[i] = 1
		offer(pixel, 0.5/float64(pixels))
	}
	for j := range basis {
		variance := 0x1p-100
		for _, axis := range axes {
			along := dot(axis.values, basis[j].values)
			variance += times(along, along)
		}
		basis[j].deviation = math.Sqrt(variance)
	}
	return basis[1:]
}
