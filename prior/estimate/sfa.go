package estimate

import (
	"cmp"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// Quadratic SFA keeps quadraticUnits functions of quadraticDims principal
	// components. Its time grows as the fourth power of the latter.
	quadraticDims, quadraticUnits = 30, 48
	// Sparse SFA looks for its units among sparseReach times as many of the slowest
	// functions. A wider search costs more, and fits more accidents.
	sparseReach = 3
	// expandRows is how many frames or pairs are expanded at once.
	expandRows = 8 * sumRows
	// leastExpanded is the variance, relative to the largest, below which a
	// combination of products counts as constant.
	leastExpanded = 1e-6
)

func init() {
	register(prior.KindSFA, temporalKind(kind{learn: (*run).slowFeatures, takes: []*Setting{
		componentsSetting,
		{Name: "quadratic", Usage: "learn quadratic functions", Video: true},
		{Name: "sparse", Usage: "make changes sparse, not small", Video: true},
	}}))
}

// slowFeatures finds the uncorrelated functions of unit variance whose mean
// squared change is least, and puts the slowest first.
func (r *run) slowFeatures(x matrix, layout prior.Layout) (prior.Params, error) {
	usualDims, usualUnits, expansion := prior.MaxInputs, prior.MaxUnits, prior.Plain
	if r.Quadratic {
		usualDims, usualUnits, expansion = quadraticDims, quadraticUnits, prior.Quadratic
	}
	s, err := r.sequence(x, layout, 2, usualDims)
	if err != nil {
		return nil, err
	}
	front := &prior.Front{Expansion: expansion, Filters: linalg.Identity(r.Dims)}
	switch size := front.Size(); {
	case size > prior.MaxInputs:
		return nil, fmt.Errorf("%d dimensions have %d terms, over the limit of %d: ask for fewer dimensions",
			r.Dims, size, prior.MaxInputs)
	case size >= len(s.starts):
		return nil, fmt.Errorf("%d pairs are too few for %d terms: give more data or samples, "+
			"or ask for fewer dimensions", len(s.starts), size)
	}
	v, err := r.slowest(s, front)
	if err != nil {
		return nil, err
	}
	if r.Components = cmp.Or(r.Components, min(usualUnits, v.Rows)); r.Components > v.Rows {
		return nil, fmt.Errorf("these samples have only %d uncorrelated features: ask for fewer components", v.Rows)
	}
	if r.Sparse {
		if v, err = r.sparsest(s, front, linalg.RowRange(v, 0, min(v.Rows, sparseReach*r.Components))); err != nil {
			return nil, err
		}
	}
	v = linalg.RowRange(v, 0, r.Components)
	if !r.Quadratic {
		return s.units(v), nil
	}
	front.Filters, front.Basis = s.filters, s.features.Transpose()
	return &prior.Features{Layout: s.layout, Form: prior.FormLinear, Mean: s.mean, Front: front, Filters: v}, nil
}

// changes returns the change of the front's output over the pairs from i up to j.
func (s sequence) changes(front *prior.Front, i, j int) matrix {
	n, pairs := s.z.Cols, s.spans(i, j)
	zero := make([]float32, n)
	before, after := front.Apply(pairs.Slice(0, j-i, 0, n), zero), front.Apply(pairs.Slice(0, j-i, n, 2*n), zero)
	kernel.Axpy(after.Data, before.Data, -1)
	return after
}

// slowest returns all the slow features of the front's output, one a row. The front
// takes white frames, and is given the offset that centres its output.
func (r *run) slowest(s sequence, front *prior.Front) (matrix, error) {
	n, size := s.z.Cols, front.Size()
	white := linalg.Identity(size)
	if front.Expansion == prior.Quadratic {
		// The squares have mean 1, and all other terms mean 0.
		front.Offset = kernel.NewMatrix(1, size)
		for k, at := 0, n; k < n; k, at = k+1, at+n-k {
			front.Offset.Data[at] = 1
		}
		c, err := r.meanProducts("products", s.z.Rows, size, func(i, j int) matrix {
			return front.Apply(linalg.RowRange(s.z, i, j), make([]float32, n))
		})
		if err != nil {
			return matrix{}, err
		}
		variances, axes, err := linalg.Eigen(r.ctx, c, size)
		if err != nil {
			return matrix{}, err
		}
		p := pca{axes: axes}
		for _, variance := range variances {
			if variance > leastExpanded*variances[0] {
				p.deviations = append(p.deviations, math.Sqrt(variance))
			}
		}
		white = linalg.RowRange(p.scaled(-1), 0, len(p.deviations))
	}
	c, err := r.meanProducts("changes", len(s.starts), size, func(i, j int) matrix { return s.changes(front, i, j) })
	if err != nil {
		return matrix{}, err
	}
	// The slowest have the largest eigenvalues of the changes' negated covariance.
	negated := linalg.Mul(linalg.Mul(linalg.Scaled(-1, white), linalg.FromDense(mat.NewDense(size, size, c))),
		white.Transpose())
	_, v, err := linalg.Eigen(r.ctx, linalg.ToDense(negated).RawMatrix().Data, white.Rows)
	if err != nil {
		return matrix{}, err
	}
	return linalg.Mul(v, white), nil
}

// meanProducts returns the mean of u uᵀ over count vectors of the given size, of
// which part returns those from i up to j.
func (r *run) meanProducts(stage string, count, size int, part func(i, j int) matrix) ([]float64, error) {
	mean := make([]float64, size*size)
	for i := 0; i < count; i += expandRows {
		r.Progress.Count(stage, i, count)
		u := part(i, min(count, i+expandRows))
		c, err := inOrder(u).covariance(r.ctx)
		if err != nil {
			return nil, err
		}
		floats.AddScaled(mean, float64(u.Rows)/float64(count), c)
	}
	return mean, nil
}

// sparsest turns the slow features w so that the first r.Components have the least
// mean log cosh of their changes, and puts those in order. Changes are counted in
// the root mean square of those features' own, without which log cosh would be
// nearly a square for all that are slow.
func (r *run) sparsest(s sequence, front *prior.Front, w matrix) (matrix, error) {
	d, kept, columns := kernel.NewMatrix(len(s.starts), w.Rows), r.Components, w.Transpose()
	var squares float64
	for i := 0; i < d.Rows && r.ctx.Err() == nil; i += expandRows {
		part := linalg.RowRange(d, i, min(d.Rows, i+expandRows))
		kernel.Copy(part, linalg.Mul(s.changes(front, i, i+part.Rows), columns))
		for k := range part.Rows {
			squares += kernel.SumOfSquares(part.Row(k)[:kept])
		}
	}
	kernel.Scale(d.Data, d.Data, float32(1/math.Sqrt(max(squares/float64(d.Rows*kept), leastExpanded))))
	o := newObjective(d, nil, nil)
	o.joint = leadingLogCosh(kept)
	v, err := r.descend(string(r.Kind), o, r.Tolerance, linalg.Identity(w.Rows))
	if err != nil {
		return matrix{}, err
	}
	v, order := linalg.RowRange(v, 0, kept), make([]int, kept)
	floats.ArgsortStable(o.evaluate(v, o.first(d.Rows), false).values, order)
	return linalg.Mul(linalg.PickRows(v, order), w), nil
}

// leadingLogCosh returns the joint that sums log cosh over the first kept responses.
func leadingLogCosh(kept int) func([]float64, *objectiveScratch, bool) {
	return func(values []float64, s *objectiveScratch, _ bool) {
		for i := range kept {
			values[i] += float64(kernel.LogCosh(s.score.Row(i), s.slope.Row(i), s.y.Row(i)))
		}
		clear(s.score.Data[kept*s.y.Cols:])
		clear(s.slope.Data[kept*s.y.Cols:])
	}
}
