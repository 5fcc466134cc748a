package estimate

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/mat"
)

// energyFloor smooths sqrt(c) at zero, for pooled energies c of unit-variance
// components. Lower is closer to a Laplace density, and slower to converge.
const energyFloor = 0.1

// wideGrid is the number of components from which neighbourhoods are 5x5.
const wideGrid = 144

// structure returns the pooling of n components, the sizes of the groups that
// get a density, and the grid if there is one.
func (r *run) structure(n int) (pooling, []int, *prior.Grid) {
	size := subspaces(1)
	switch r.Kind {
	case prior.KindISA:
		size = subspaces(min(r.Subspace, n))
	case prior.KindSpherical:
		size = subspaces(n)
	case prior.KindTICA, prior.KindBubbles:
		grid := prior.NewGrid(n, cmp.Or(r.Radius, 1+min(1, n/wideGrid)))
		return neighbourhoods(grid), size.sizes(n), &grid
	}
	return size, size.sizes(n), nil
}

// rotates reports whether the kind turns the principal components.
func (r *run) rotates() bool {
	return slices.Contains([]prior.Kind{prior.KindICA, prior.KindISA, prior.KindTICA, prior.KindComplex}, r.Kind)
}

// unmix returns the filters V for white samples z.
func (r *run) unmix(z matrix) (matrix, error) {
	start := r.randomStart(z.Cols)
	if !r.rotates() || z.Cols == 1 {
		return linalg.Identity(z.Cols), nil
	}
	o := newObjective(z, contrasts[cmp.Or(r.Nonlinearity, LogCosh)], nil)
	switch {
	case r.Method == FastICA:
		return r.symmetricFastICA(o, start)
	case r.Method == Deflation:
		return r.deflationFastICA(o, start)
	case r.Kind == prior.KindISA || r.Kind == prior.KindTICA:
		return r.unmixPooled(z, o, o)
	case r.Method == Likelihood:
		o.contrast = logistic
	}
	return r.minimize(string(r.Kind), o, r.Method == Likelihood, r.Tolerance, start)
}

func (r *run) randomStart(n int) func() matrix {
	return func() matrix { return linalg.RandomRotation(n, r.random("rotation")) }
}

// unmixPooled gives o the kind's pooling, and minimizes it. It starts from the
// independent components of z, whose objective is ica, put in a good order.
func (r *run) unmixPooled(z matrix, ica, o *objective) (matrix, error) {
	steps := annealSteps
	if r.Kind == prior.KindTICA {
		steps = roughSteps
	}
	v, err := r.anneal("ica, annealing", steps, ica, r.randomStart(z.Cols))
	if err != nil {
		return matrix{}, err
	}
	o.pooling, _, _ = r.structure(z.Cols)
	o.contrast = func(score, slope, c []float32) float32 { return kernel.Root(score, slope, c, energyFloor) }
	return r.minimize(string(r.Kind), o, false, r.Tolerance, func() matrix {
		return arrange(v, z, o.pooling, r.random("arrangement"))
	})
}

// linear learns a linear model of x from the view learn, whose principal
// components are p.
func (r *run) linear(x, learn samples, p pca, layout prior.Layout) (*prior.Linear, error) {
	n := r.Dims
	filters, features := p.scaled(-1), p.scaled(1)
	z := learn.project(linalg.RowRange(filters, 0, n))
	v, err := r.unmix(z)
	if err != nil {
		return nil, err
	}
	l := &prior.Linear{Layout: layout, Mean: x.mean}
	for _, d := range p.deviations {
		l.LogDet -= math.Log(d)
	}
	dual := v // the transpose of its inverse
	if r.Method == Likelihood {
		var logDet float64
		if v, dual, logDet, err = normalize(v); err != nil {
			return nil, err
		}
		l.LogDet += logDet
	}
	if r.Kind == prior.KindICA || r.Kind == prior.KindISA {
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
	l.Transform = r.describe(filters, responses, dropped, noiseIn(filters, r.noise, layout.Patch))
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

// fitChain finds the floor under which the innovations are cheapest to code with
// Laplace densities, and then fits their densities.
func fitChain(grid prior.Grid, responses matrix, family prior.Family) *prior.Chain {
	const searchSamples, fitSamples = 500, 10_000
	innovate := func(floor float64, n int) (innovations matrix, logDet float64) {
		innovations = linalg.RowRange(responses, 0, min(n, responses.Rows)).Clone()
		each := grid.Innovate(floor)
		for i := range innovations.Rows {
			logDet += each(innovations.Row(i)) / float64(innovations.Rows)
		}
		return innovations, logDet
	}
	chain, highest := new(prior.Chain), math.Inf(-1)
	variance := kernel.SumOfSquares(responses.Data) / float64(len(responses.Data))
	for floor := 4 * variance; floor > 1e-6*variance; floor /= 3 {
		innovations, score := innovate(floor, searchSamples)
		for row := range slices.Chunk(innovations.Transpose().Data, innovations.Rows) {
			sum := 1 / maxValue
			for _, v := range row {
				sum += math.Abs(float64(v))
			}
			score -= math.Log(sum)
		}
		if score > highest {
			chain.Floor, highest = floor, score
		}
	}
	innovations, _ := innovate(chain.Floor, fitSamples)
	chain.Innovations = fitDensities(innovations, subspaces(1).sizes(grid.Cells), family, nil)
	return chain
}

// dct fits densities to the cosine basis.
func (r *run) dct(x samples, layout prior.Layout) (*prior.Linear, error) {
	if layout.Planes == 0 {
		return nil, errors.New("the DCT needs image patches, not plain samples")
	}
	m, err := prior.DCT(layout.Patch, layout.Planes)
	if err != nil {
		return nil, err
	}
	l := m.Params.(*prior.Linear)
	l.Transform = r.describe(l.Filters, x.project(l.Filters), nil, noiseIn(l.Filters, r.noise, l.Patch))
	for p := range l.Orthogonal {
		l.Orthogonal[p].Densities = l.Densities[p*(l.Pixels()-1):][:l.Pixels()-1]
	}
	return l, nil
}
