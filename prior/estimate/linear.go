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
	if k.unmix != nil {
		k.takes = append(k.takes, componentsSetting)
	}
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
	reduced := r.Dims > 0
	x, learn, p, err := r.prepare(data, layout, layout.Dims())
	if err != nil {
		return nil, err
	}
	if r.kind.unmix != nil && !reduced {
		r.Components = cmp.Or(r.Components, r.usualComponents(layout))
	}
	n, filters, features := r.Dims, p.scaled(-1), p.scaled(1)
	z := learn.project(linalg.RowRange(filters, 0, n))
	l := &prior.Linear{Layout: layout, Mean: x.mean, GainControl: learn.epsilon, LogDet: p.logDet()}
	const worthCollecting = 1 << 22 // values; a texture fits hundreds of smaller models
	if !r.GainControl && layout.Planes == 0 && data.Rows*data.Cols >= worthCollecting {
		x = samples{} // from here on z serves, and the optimizer's copy of it can take their place
		runtime.GC()
	}
	l.Filters, l.Components = filters, min(n, cmp.Or(r.Components, n))
	learnBand := func(from, to int) error {
		white, band := z.Slice(0, z.Rows, from, to), linalg.RowRange(filters, from, to)
		v, logDet, err := r.turn(white, band, linalg.RowRange(features, from, to))
		if err != nil {
			return err
		}
		var responses matrix
		if r.GainControl {
			responses = x.project(band)
		} else {
			responses = white
			turnInPlace(responses, v)
		}
		t := r.describe(band, responses, layout.Patch, r.noise)
		l.LogDet, l.Densities = l.LogDet+logDet, append(l.Densities, t.Densities...)
		if t.Grid != nil {
			l.Grid, l.Chain = t.Grid, fitChain(*t.Grid, responses, r.Density)
		}
		return nil
	}
	if err = learnBand(0, l.Components); err == nil && l.Components < n {
		err = r.asDetail(func() error { return learnBand(l.Components, n) })
	}
	if err != nil {
		return nil, err
	}
	l.Basis = features.Transpose()

	dropped := linalg.RowRange(filters, n, filters.Rows)
	deviations := slices.Repeat([]float64{1}, dropped.Rows)
	if r.GainControl {
		for k, d := range fitDensities(x.project(dropped), subspaces(1).sizes(dropped.Rows), prior.Gaussian, nil) {
			deviations[k] = d.Scale
		}
	}
	l.Densities = append(l.Densities, gaussians(deviations, r.noise.in(dropped, layout.Patch))...)
	for plane := range layout.Planes {
		t, err := r.orthogonal(x, plane, l, p)
		if err != nil {
			return nil, err
		}
		l.Orthogonal = append(l.Orthogonal, t)
	}
	return l, nil
}

// turnInPlace replaces each row of z by the responses of the filters v to it.
func turnInPlace(z, v matrix) {
	columns := v.Transpose()
	for first := 0; first < z.Rows; first += sumRows {
		block := linalg.RowRange(z, first, min(z.Rows, first+sumRows))
		kernel.Copy(block, linalg.Mul(block, columns))
	}
}

// coarseShare is the part of a colour patch's dimensions that holds its luma and the
// chroma that cameras resolve. The rest has a fiftieth of the variance. Whitened with
// the others it would dominate every filter, and its own features look like speckle.
const coarseShare = 3.0 / 8

// usualComponents returns how many of all dimensions are unmixed ahead of the finer
// detail: in whole subspaces, and so many that they fill a grid. Zero means all.
func (r *run) usualComponents(layout prior.Layout) int {
	group, most := max(1, r.Subspace), r.Dims
	if layout.Planes == 3 {
		most = min(most, int(coarseShare*float64(layout.Inputs())))
	} else if layout.Planes == 0 || group == 1 {
		return 0
	}
	for n := most / group * group; 8*n > 7*most; n -= group {
		if grid := prior.NewGrid(n, 0); grid.Rows*grid.Cols == n {
			return n
		}
	}
	return 0
}

// asDetail calls learn with the kind and settings that suit the finer detail.
func (r *run) asDetail(learn func() error) error {
	opts, k := r.Options, r.kind
	defer func() { r.Options, r.kind, r.stagePrefix = opts, k, "" }()
	r.Options, r.stagePrefix = opts.withDefaults(k.detail), "detail: "
	r.Kind = cmp.Or(k.detail.Kind, r.Kind)
	r.kind = kinds[r.Kind]
	if checkGroupDensity(r.Options, r.Subspace > 1) != nil {
		r.Density = ""
	}
	return learn()
}

// turn unmixes white samples z, and turns their filters and features to match. It returns
// the map V from z to the components, and its log determinant.
func (r *run) turn(z, filters, features matrix) (v matrix, logDet float64, err error) {
	if v, err = r.unmix(z); err != nil {
		return v, 0, err
	}
	dual := v // the transpose of its inverse
	if r.Method == Likelihood {
		if v, dual, logDet, err = normalize(v); err != nil {
			return v, 0, err
		}
	}
	if _, _, grid := r.structure(v.Rows); r.kind.unmix != nil && grid == nil {
		order := byEnergy(linalg.Mul(dual, features), max(1, r.Subspace))
		v, dual = linalg.PickRows(v, order), linalg.PickRows(dual, order)
	}
	kernel.Copy(filters, linalg.Mul(v, filters))
	kernel.Copy(features, linalg.Mul(dual, features))
	return v, logDet, nil
}

// describe gives filters their densities, fitted to their responses.
func (r *run) describe(filters, responses matrix, patch int, n noise) prior.Transform {
	_, sizes, grid := r.structure(responses.Cols)
	densities := fitDensities(responses, sizes, r.Density, n.in(filters, patch))
	return prior.Transform{Filters: filters, Components: responses.Cols, Grid: grid, Densities: densities}
}

// gaussians returns the densities of dropped components, less their noise unless that is nil.
func gaussians(deviations, noise []float64) (densities []prior.Density) {
	for k, deviation := range deviations {
		if noise != nil {
			deviation = denoised(deviation, noise[k])
		}
		densities = append(densities, prior.Density{Family: prior.Gaussian, Dims: 1, Scale: deviation})
	}
	return densities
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
