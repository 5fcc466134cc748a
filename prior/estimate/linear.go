package estimate

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/mat"
)

// densitySetting is taken by the kinds that give a [prior.Linear] model.
var densitySetting = &Setting{
	Name: "density", Usage: "`FAMILY` gaussian, laplace, logistic, generalized-gaussian, power-law or student",
	Default: "the best fit",
	choices: texts(prior.Gaussian, prior.Laplace, prior.Logistic, prior.GeneralizedGaussian,
		prior.PowerLaw, prior.Student),
}

// linearKind completes a kind that whitens, unmixes, and fits densities.
func linearKind(k kind) kind {
	k.learn, k.likelihood = (*run).linear, true
	k.takes = append(k.takes, densitySetting, gainControlSetting, keepMeanSetting)
	return k
}

// structure returns the pooling of n components, the sizes of the groups that
// get a density, and the grid if there is one.
func (r *run) structure(n int) (pooling, []int, *prior.Grid) {
	var pools pooling = subspaces(1)
	if r.kind.pooling != nil {
		pools = r.kind.pooling(r, n)
	}
	if grid, ok := pools.(neighbourhoods); ok {
		return pools, subspaces(1).sizes(n), (*prior.Grid)(&grid)
	}
	return pools, pools.(subspaces).sizes(n), nil
}

// unmix returns the filters V for white samples z.
func (r *run) unmix(z matrix) (matrix, error) {
	if r.kind.unmix == nil || z.Cols == 1 {
		return linalg.Identity(z.Cols), nil
	}
	return r.kind.unmix(r, z)
}

// linear learns a linear model.
func (r *run) linear(data matrix, layout prior.Layout) (prior.Params, error) {
	x, learn, p, err := r.prepare(data, layout, layout.Dims())
	if err != nil {
		return nil, err
	}
	n := r.Dims
	filters, features := p.scaled(-1), p.scaled(1)
	z := learn.project(linalg.RowRange(filters, 0, n))
	l := &prior.Linear{Layout: layout, Mean: x.mean, GainControl: learn.epsilon, LogDet: p.logDet()}
	if !r.GainControl && layout.Planes == 0 {
		x = samples{} // from here on z serves, and the optimizer's copy of it can take their place
		runtime.GC()
	}
	v, err := r.unmix(z)
	if err != nil {
		return nil, err
	}
	dual := v // the transpose of its inverse
	if r.Method == Likelihood {
		var logDet float64
		if v, dual, logDet, err = normalize(v); err != nil {
			return nil, err
		}
		l.LogDet += logDet
	}
	if _, _, grid := r.structure(n); r.kind.unmix != nil && grid == nil {
		order := byEnergy(linalg.Mul(dual, linalg.RowRange(features, 0, n)), max(1, r.Subspace))
		v, dual = linalg.PickRows(v, order), linalg.PickRows(dual, order)
	}
	kernel.Copy(filters, linalg.Mul(v, linalg.RowRange(filters, 0, n)))
	kernel.Copy(features, linalg.Mul(dual, linalg.RowRange(features, 0, n)))
	l.Basis = features.Transpose()

	var responses matrix
	dropped := slices.Repeat([]float64{1}, filters.Rows-n)
	if !r.GainControl {
		responses = linalg.Mul(z, v.Transpose())
	} else {
		responses = x.project(linalg.RowRange(filters, 0, n))
		rest := x.project(linalg.RowRange(filters, n, filters.Rows))
		for k, d := range fitDensities(rest, subspaces(1).sizes(rest.Cols), prior.Gaussian, nil) {
			dropped[k] = d.Scale
		}
	}
	l.Transform = r.describe(filters, responses, dropped, r.noise.in(filters, layout.Patch))
	if l.Grid != nil {
		l.Chain = fitChain(*l.Grid, responses, r.Density)
	}
	for plane := range layout.Planes {
		t, err := r.orthogonal(x, plane, l, p)
		if err != nil {
			return nil, err
		}
		l.Orthogonal = append(l.Orthogonal, t)
	}
	return l, nil
}

// describe gives filters their densities: fitted to the responses of the leading
// ones, and Gaussian with the given deviations for the rest.
func (r *run) describe(filters, responses matrix, dropped, noise []float64) prior.Transform {
	_, sizes, grid := r.structure(responses.Cols)
	t := prior.Transform{Filters: filters, Components: responses.Cols, Grid: grid}
	t.Densities = fitDensities(responses, sizes, r.Density, noise)
	for k, deviation := range dropped {
		if noise != nil {
			deviation = denoised(deviation, noise[t.Components+k])
		}
		t.Densities = append(t.Densities, prior.Density{Family: prior.Gaussian, Dims: 1, Scale: deviation})
	}
	return t
}

// denoised takes noise of the given variance out of a standard deviation.
func denoised(deviation, noise float64) float64 {
	return math.Sqrt(max(deviation*deviation-noise, leastSignal*leastSignal*noise))
}

// normalize scales the rows of v to give unit variance, and returns them with
// the transpose of their inverse and their log determinant.
func normalize(v matrix) (_, dual matrix, logDet float64, _ error) {
	v = v.Clone()
	for i := range v.Rows {
		kernel.Scale(v.Row(i), v.Row(i), float32(1/kernel.Norm(v.Row(i))))
	}
	var inverse mat.Dense
	if inverse.Inverse(linalg.ToDense(v)) != nil {
		return v, v, 0, errors.New("the filters became dependent: use more samples or fewer dimensions")
	}
	logDet, _ = mat.LogDet(linalg.ToDense(v))
	return v, linalg.FromDense(inverse.T()), logDet, nil
}

// byEnergy orders whole groups of q rows by falling energy. A last, smaller
// group stays last.
func byEnergy(m matrix, q int) (order []int) {
	groups, energies := make([]int, m.Rows/q), make([]float64, m.Rows/q)
	for k := range groups {
		groups[k], energies[k] = k, kernel.SumOfSquares(linalg.RowRange(m, k*q, (k+1)*q).Data)
	}
	slices.SortStableFunc(groups, func(a, b int) int { return cmp.Compare(energies[b], energies[a]) })
	for i := range m.Rows {
		if i/q < len(groups) {
			i = groups[i/q]*q + i%q
		}
		order = append(order, i)
	}
	return order
}
