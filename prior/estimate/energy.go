package estimate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// energyDims is the usual number of dimensions, and energyExcess the number of
	// filters for each.
	energyDims, energyExcess = 128, 4
	// energySteps is the length of the schedule. More steps give cleaner filters.
	energySteps = 1000
	// A step turns a filter by about energyTurn radians. Less leaves the plateau
	// of a random start more slowly, and much more melts the filters.
	energyTurn = 0.15
)

func init() {
	register(prior.KindEnergy, kind{
		learn: (*run).energy, takes: []*Setting{componentsSetting, gainControlSetting, keepMeanSetting},
		defaults: Options{Patch: 16}, descends: true,
	})
}

// whitenForFilters whitens x, and sets the number of filters, to excess times
// that of the dimensions unless one was asked for.
func (r *run) whitenForFilters(x matrix, layout prior.Layout, excess int) (whitening, error) {
	if r.Components > 0 && r.Components < r.Dims {
		return whitening{}, fmt.Errorf("%d filters give no density in %d dimensions: "+
			"ask for more components or fewer dimensions", r.Components, r.Dims)
	}
	w, err := r.whiten(x, layout, min(energyDims, cmp.Or(r.Components, energyDims)))
	r.Components = cmp.Or(r.Components, min(excess*r.Dims, prior.MaxUnits))
	return w, err
}

// unitFilters returns the parameter of unit-length filters, one a row.
func unitFilters(start matrix, turn float64) parameter {
	return parameter{start: start, rate: turn / math.Sqrt(float64(start.Cols)), unit: true}
}

// energy learns log p(z) = -Σ α[k] log cosh(w[k]·z) - log Z for white z and |w[k]| = 1.
func (r *run) energy(x matrix, layout prior.Layout) (prior.Params, error) {
	w, err := r.whitenForFilters(x, layout, energyExcess)
	if err != nil {
		return nil, err
	}
	values, err := r.adam(energySteps, []parameter{
		unitFilters(r.randomFilters(r.Components, r.Dims), energyTurn),
		logWeights(r.Components, 2*float64(r.Dims)/float64(r.Components)),
	}, func() partGradient { return (&energyMatching{z: w.z}).gradient })
	if err != nil {
		return nil, err
	}
	return w.energy(layout, values[0], weightsOf(values[1])), nil
}

// energy returns the model whose filters act on the whitened samples.
func (w whitening) energy(layout prior.Layout, filters, weights matrix) *prior.Features {
	return &prior.Features{Layout: layout, Form: prior.FormEnergy, Mean: w.mean, Filters: filters, Weights: weights,
		Front: &prior.Front{Expansion: prior.Plain, Filters: w.filters, Basis: w.features.Transpose()}}
}

// An energyMatching is score matching for E = Σ α log cosh s.
type energyMatching struct {
	matching
	z           matrix
	tanh, slope matrix // the first two derivatives of log cosh
}

// gradient takes W and log α. As the filters have unit length, ΔE = Σ α slope.
func (m *energyMatching) gradient(gradients, values []matrix, n int) float64 {
	w, weights := values[0], weightsOf(values[1]).Data
	m.take(m.z, n)
	m.respond(w, &m.tanh, &m.slope)
	kernel.LogCosh(m.tanh.Data, m.slope.Data, m.s.Data)
	for k, weight := range weights {
		kernel.Scale(m.f.Row(k), m.tanh.Row(k), weight)
	}
	value, ones := m.scoreNorm(w), slices.Repeat([]float32{1}, m.x.Cols)
	for k, weight := range weights {
		d, slope := m.d.Row(k), m.slope.Row(k)
		laplacian := weight * kernel.Dot(slope, ones)
		value -= float64(laplacian)
		gradients[1].Data[k] = kernel.Dot(d, m.f.Row(k)) - laplacian
		// The third derivative of log cosh is -2 tanh slope.
		kernel.Combine(d, d, m.f.Row(k), weight, 2)
		kernel.Product(d, d, slope)
	}
	m.filterGradient(gradients[0])
	return perSample(value, gradients, m.x.Cols)
}
