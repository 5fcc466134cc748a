package estimate

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The columns of a matrix may each have their own unit. The eigenvectors of such a graded
// covariance lose the small columns in the rounding of the large ones. A square root of
// it has half the range, and can be found from the standardized columns.

// resolution is the least deviation of a principal component, relative to the first,
// that float32 eigenvectors give to three digits.
const resolution = 1e-4

// gradedComponents returns the principal components again, if the samples vary in
// more dimensions than the plain ones resolve.
func gradedComponents(ctx context.Context, s samples, layout prior.Layout, plain pca) (pca, error) {
	even, scales := s.standardized()
	if floats.Min(scales) > math.Sqrt(resolution)*floats.Max(scales) {
		return plain, nil
	}
	p, err := principalComponents(ctx, even, layout)
	if err != nil || plain.deviations[max(1, p.rank)-1] >= resolution*plain.deviations[0] {
		return plain, err
	}
	root := linalg.ToDense(linalg.RowRange(p.scaled(1), 0, p.rank))
	root.Apply(func(_, j int, v float64) float64 { return v * scales[j] }, root)
	deviations, axes, err := linalg.SingularAxes(root)
	if err != nil {
		return plain, err
	}
	// Along the other axes the samples vary by the rounding of the columns that those hold.
	for _, axis := range kernel.Rows(axes)[p.rank:] {
		var along float64
		for j, v := range axis {
			along += math.Pow(float64(v)*scales[j], 2)
		}
		deviations = append(deviations, math.Sqrt(roundingLevel*along))
	}
	return pca{axes: axes, deviations: deviations, rank: p.rank, graded: true}, nil
}

// standardized returns the view in which each column that varies has unit variance,
// and the deviations that it divides by. A constant column gets the least of those.
func (s samples) standardized() (samples, []float64) {
	scales, row := make([]float64, s.Cols), kernel.NewMatrix(1, s.Cols)
	for i := range s.Rows {
		s.load(row, i, 1)
		for j, v := range row.Data {
			scales[j] += float64(v) * float64(v) / float64(s.Rows)
		}
	}
	s.weights = make([]float32, s.Cols)
	varying := slices.DeleteFunc(slices.Clone(scales), func(v float64) bool { return v < 1/(maxValue*maxValue) })
	least := slices.Min(varying)
	for j, variance := range scales {
		scales[j] = math.Sqrt(max(variance, least))
		s.weights[j] = float32(1 / scales[j])
	}
	return s, scales
}

// unwhiten returns the variances and principal axes of samples whose covariance is c
// once they are whitened.
func (p pca) unwhiten(ctx context.Context, c matrix) (variances []float64, axes matrix, err error) {
	n, covariance := c.Rows, linalg.ToDense(c)
	if p.graded {
		var factors mat.Cholesky
		if !factors.Factorize(mat.NewSymDense(n, covariance.RawMatrix().Data)) {
			return nil, axes, errors.New("a class of the mixture collapsed: use more samples, or fewer classes")
		}
		var root mat.Dense
		root.Product(factors.RawU(), mat.NewDiagDense(n, p.deviations), linalg.ToDense(p.axes))
		variances, axes, err = linalg.SingularAxes(&root)
		floats.Mul(variances, variances)
		return variances, axes, err
	}
	covariance.Apply(func(i, j int, v float64) float64 { return v * p.deviations[i] * p.deviations[j] }, covariance)
	if variances, axes, err = linalg.Eigen(ctx, covariance.RawMatrix().Data, n); err != nil {
		return nil, axes, err
	}
	for i, v := range variances {
		variances[i] = max(v, 1e-14*variances[0])
	}
	return variances, linalg.Mul(axes, p.axes), nil
}
