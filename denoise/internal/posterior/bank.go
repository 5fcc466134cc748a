package posterior

import (
	"errors"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

const (
	// leastAxis is the deviation, against the largest, below which a bank's units
	// count as having no part in a direction. It is above the rounding error.
	leastAxis = 1e-3
	// The directions that a bank leaves out have on average droppedShare of its own
	// least deviation, and generalized Gaussian densities of droppedShape. Higher
	// values keep more fine detail, and more noise.
	droppedShare, droppedShape = 0.9, 0.35
)

// A bank is an overcomplete model of the leading components of a basis, at a
// contrast of 1. It has either features or filters.
type bank struct {
	// features has a column for each unit, whose response has variance 1.
	features kernel.Matrix
	// filters has a row for each unit, and weights a weight of its log cosh.
	filters kernel.Matrix
	weights []float32
}

// patterns returns a row for each unit of f, in the cosines of one plane: its
// feature, or its filter times the root of its weight. It also returns the
// most dimensions that they can span.
func patterns(f *prior.Features, plane int, cosines kernel.Matrix) (_ kernel.Matrix, dims int) {
	units := f.Filters.Clone()
	if f.Form == prior.FormSparse {
		units = f.Basis.Transpose()
	} else {
		for k, weight := range f.Weights.Row(0) {
			kernel.Scale(units.Row(k), units.Row(k), float32(math.Sqrt(float64(weight))))
		}
	}
	dims = min(units.Rows, units.Cols)
	if front := f.Front; front != nil && f.Form == prior.FormSparse {
		units = product(units, front.Basis.Transpose())
	} else if front != nil {
		units = product(units, front.Filters)
	}
	return product(units.Slice(0, units.Rows, plane*cosines.Cols, (plane+1)*cosines.Cols), cosines.Transpose()), dims
}

func product(a, b kernel.Matrix) kernel.Matrix {
	c := kernel.NewMatrix(a.Rows, b.Cols)
	kernel.Mul(c, a, b)
	return c
}

// bankBasis prepares one plane of an overcomplete model. The basis starts with the
// principal axes of the units. The directions that they leave out follow, with
// densities like those of cosines, so that the finest detail is not simply lost.
func bankBasis(f *prior.Features, plane int, rules map[prior.Density]*rule) (*basis, error) {
	n := f.Pixels()
	cosines := linalg.Cosines(f.Patch).Slice(1, n, 0, n)
	units, dims := patterns(f, plane, cosines)
	norm := kernel.Norm(units.Data)
	if !(norm > 1e-37 && norm < 1e37) {
		return nil, errors.New("the model is damaged: its units are all zero, or too large")
	}
	kernel.Scale(units.Data, units.Data, float32(1/norm))
	axes, spreads, err := principalAxes(units, cosines)
	if err != nil {
		return nil, err
	}
	// The spreads rise, so the axes that the units lack come first.
	lacking := max(axes.Rows-dims, slices.IndexFunc(spreads, func(s float32) bool {
		return s > leastAxis*spreads[axes.Rows-1]
	}))
	own, spreads := axes.Slice(lacking, axes.Rows, 0, n), spreads[lacking:]
	units = product(units, product(cosines, own.Transpose()))

	// An energy's curvature at zero stands for the inverse of its covariance.
	scales := slices.Clone(spreads)
	for i := 0; i < len(scales) && f.Form == prior.FormEnergy; i++ {
		scales[i] = 1 / scales[i]
	}
	rest, restScales := kernel.NewMatrix(0, n), []float32(nil)
	if lacking > 0 {
		all := prior.Density{Dims: lacking, Scale: droppedShare * float64(slices.Min(scales))}
		rest, restScales, err = byFrequency(prior.Transform{Filters: axes.Slice(0, lacking, 0, n),
			Densities: []prior.Density{all}}, f.Patch)
		if err != nil {
			return nil, err
		}
	}
	scales = append(scales, restScales...)
	b := newBasis(stacked(own, rest), scales, f.Patch)
	b.addGroup(own.Rows, nil, nil)
	for range lacking {
		b.addGroup(1, ruleOf(prior.Density{Family: prior.GeneralizedGaussian, Dims: 1, Shape: droppedShape}, rules),
			nil)
	}
	b.bank, b.frame = newBank(f, units, float32(kernel.Norm(scales))), tightFrame(units, spreads, own, rest, f.Patch)
	return b, nil
}

// stacked returns the rows of a, and then those of b.
func stacked(a, b kernel.Matrix) kernel.Matrix {
	return kernel.View(a.Rows+b.Rows, a.Cols,
		slices.Concat(slices.Concat(kernel.Rows(a)...), slices.Concat(kernel.Rows(b)...)))
}

// newBank takes patterns under which patches have the given norm.
func newBank(f *prior.Features, units kernel.Matrix, norm float32) *bank {
	if f.Form == prior.FormSparse {
		b := &bank{features: units.Transpose()}
		kernel.Scale(b.features.Data, b.features.Data, 1/norm)
		return b
	}
	// Flat areas in the training set make all weights larger. Here the contrast
	// allows for those, so the weights are scaled to add up to the dimension, which
	// gives the responses a variance of 1.
	var sum float32
	for _, weight := range f.Weights.Row(0) {
		sum += weight
	}
	b := &bank{filters: units.Clone(), weights: make([]float32, units.Rows)}
	kernel.Scale(b.weights, f.Weights.Row(0), float32(units.Cols)/sum)
	for k, weight := range b.weights {
		kernel.Scale(b.filters.Row(k), b.filters.Row(k), norm/float32(math.Sqrt(max(float64(weight), 1e-30))))
	}
	return b
}

// tightFrame returns the patterns nearest to units whose responses add up to
// the patch again, followed by the rest. It is to an overcomplete model what the
// orthogonal basis is to a linear one.
func tightFrame(units kernel.Matrix, spreads []float32, axes, rest kernel.Matrix, patch int) *basis {
	evened := axes.Clone()
	for i, s := range spreads {
		kernel.Scale(evened.Row(i), evened.Row(i), 1/s)
	}
	filters := stacked(product(units, evened), rest)
	b := newBasis(filters, slices.Repeat([]float32{1}, filters.Rows), patch)
	for range filters.Rows {
		b.addGroup(1, nil, nil)
	}
	return b
}
