package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

func generativeLearners() map[prior.Kind]learner {
	return map[prior.Kind]learner{
		prior.KindOvercomplete: {grey: true, learn: (*run).overcomplete},
		prior.KindNMF:          {patch: 12, grey: true, learn: (*run).nonNegative},
	}
}

// overcomplete learns a sparse basis of whitened patches, or of plain samples as
// they are.
func (r *run) overcomplete(x matrix, layout prior.Layout) (*prior.Features, error) {
	f := &prior.Features{Layout: layout, Form: prior.FormSparse, Mean: make([]float32, x.Cols)}
	if layout.Geometry().Side > 0 || r.Dims > 0 {
		w, err := r.whiten(x, layout, layout.Dims())
		if err != nil {
			return nil, err
		}
		f.Mean = w.mean
		f.Front = &prior.Front{Expansion: prior.Plain, Filters: w.filters, Basis: w.features.Transpose()}
		x, r.Penalty = w.z, cmp.Or(r.Penalty, 1)
	}
	if r.Penalty == 0 {
		// Samples that are all alike have only their size to go by.
		r.Penalty = cmp.Or(typicalValue(r.centre(x, layout)), typicalValue(r.centre(x, prior.Layout{})))
	}
	u, err := r.nearUnit(x)
	if err != nil {
		return nil, err
	}
	r.Components = cmp.Or(r.Components, min(wholePanels(2*x.Cols), prior.MaxUnits))
	if err := checkFactorMemory(r.Components, x.Cols, 0); err != nil {
		return nil, err
	}
	features, err := r.dictionary(u)
	f.Basis, f.Penalty = features.Transpose(), r.Penalty
	return f, err
}

// typicalValue returns the root mean square of the samples' values.
func typicalValue(s samples) float64 {
	return floats.Norm(s.norms(s.Rows), 2) / math.Sqrt(float64(s.Rows*s.Cols))
}

// nonNegative factorizes the ON and OFF channels of whitened patches, or plain
// samples as they are.
func (r *run) nonNegative(x matrix, layout prior.Layout) (*prior.Features, error) {
	f := &prior.Features{Layout: layout, Form: prior.FormNonNegative, Mean: make([]float32, x.Cols), Penalty: r.Penalty}
	r.Components = cmp.Or(r.Components, max(1, min(x.Cols/2, x.Rows/4, usualParts)))
	switch {
	case layout.Columns == 0:
		var err error
		if f.Front, err = r.onOffFront(x, layout); err != nil {
			return nil, err
		}
		// Every other patch is negated, as the other kinds too take a patch and its negative
		// to be equally likely. Otherwise bright specks can claim most of the features.
		x = f.Input(x)
		for i := 1; i < x.Rows; i += 2 {
			on, off := x.Row(i)[:layout.Inputs()], x.Row(i)[layout.Inputs():]
			for j := range on {
				on[j], off[j] = off[j], on[j]
			}
		}
	case r.Dims > 0:
		return nil, errors.New("NMF takes these values as they are, since whitening would make some negative: " +
			"set the number of components, not that of dimensions")
	}
	if err := checkNonNegative(x, layout); err != nil {
		return nil, err
	}
	u, err := r.nearUnit(x)
	if err != nil {
		return nil, err
	}
	if err := checkFactorMemory(r.Components, x.Cols, x.Rows); err != nil {
		return nil, err
	}
	features, err := r.factorize(u)
	f.Basis = features.Transpose()
	return f, err
}

// onOffFront whitens symmetrically, so that each channel belongs to one pixel. By
// default it drops the weaker half of the dimensions, without which the channels of
// neighbouring pixels would have little in common.
func (r *run) onOffFront(x matrix, layout prior.Layout) (*prior.Front, error) {
	w, err := r.whiten(x, layout, layout.Inputs()/2)
	if err != nil {
		return nil, err
	}
	axes := w.features.Clone()
	linalg.NormalizeRows(axes)
	return &prior.Front{Expansion: prior.OnOff, Filters: linalg.Mul(axes.Transpose(), w.filters),
		Basis: linalg.Mul(w.features.Transpose(), axes)}, nil
}

// usualParts is the default number of features in NMF: half the pixels of its
// default patch.
const usualParts = 72

func checkNonNegative(x matrix, layout prior.Layout) error {
	for i := range x.Rows {
		switch j := slices.IndexFunc(x.Row(i), func(v float32) bool { return v < 0 }); {
		case j < 0:
		case layout.Window.Side > 0:
			return fmt.Errorf("NMF needs values that are not negative, but the pictures have one of %.3g: "+
				"shift them, or learn from ON and OFF channels, which do not keep the mean", x.Row(i)[j])
		default:
			return fmt.Errorf("NMF needs values that are not negative, but row %d, column %d (counted from 0) holds "+
				"%g: shift or clip the data, or use the kind overcomplete", i, j, x.Row(i)[j])
		}
	}
	return nil
}

// checkFactorMemory reports whether there is memory for the features, for each
// worker's sums, and, if held is not zero, for so many samples with their responses.
func checkFactorMemory(units, inputs, held int) error {
	sums := float64(units*(units+inputs)) * float64(8+parallel.Workers(math.MaxInt))
	if ram.Check(4*(sums+float64(held)*float64(3*units+inputs))) != nil {
		return fmt.Errorf("%w: use fewer components or samples", ram.ErrShort)
	}
	return nil
}

// unitSamples are samples in random order, and a power of two near their typical
// value. Generative models are learned in that unit, so that float32 holds their
// products.
type unitSamples struct {
	matrix
	order   []int
	unit    float64
	penalty float32 // in that unit
}

func (r *run) nearUnit(x matrix) (unitSamples, error) {
	var sum float64
	for i := range x.Rows {
		sum += linalg.SquaredNorm(x.Row(i))
	}
	typical := math.Sqrt(sum / float64(x.Rows*x.Cols))
	switch {
	case !(typical > 0):
		return unitSamples{}, errors.New("the samples are all zero: there is nothing to learn from them")
	case typical < 1e-25 || typical > 1e25:
		return unitSamples{}, errors.New("the values are too large or too small for float32 arithmetic: rescale them")
	}
	unit := math.Exp2(math.Round(math.Log2(typical)))
	return unitSamples{x, r.random("order").Perm(x.Rows), unit, float32(min(r.Penalty/unit, 1e15))}, nil
}

// read sets dst to the samples from first on, in their unit. The first follows the last.
func (u unitSamples) read(dst matrix, first int) {
	for i := range dst.Rows {
		kernel.Scale(dst.Row(i), u.Row(u.order[(first+i)%u.Rows]), float32(1/u.unit))
	}
}
