package estimate

import (
	"context"
	"fmt"

	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// PrincipalAxes returns the principal components of the rows of x, which are as
// for [Fit]: orthonormal axes, one a row, and the falling variances along them.
// Directions in which the samples vary by no more than rounding are left out.
func PrincipalAxes(
	ctx context.Context, x prior.Matrix, layout prior.Layout,
) (axes prior.Matrix, variances []float64, _ error) {
	if err := layout.Check(); err != nil {
		return axes, nil, err
	}
	if x.Rows < 2 || x.Cols != layout.Inputs() {
		return axes, nil, fmt.Errorf("%d rows of %d values are not two or more %v", x.Rows, x.Cols, layout)
	}
	p, err := principalComponents(ctx, new(run).centre(x, layout), layout)
	if err != nil {
		return axes, nil, err
	}
	for _, d := range p.deviations[:max(1, p.rank)] {
		variances = append(variances, d*d)
	}
	return linalg.RowRange(p.axes, 0, len(variances)), variances, nil
}
