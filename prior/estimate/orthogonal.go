package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

// orthogonalFloor is the energy, relative to a plane's mean, below which a
// response counts as zero. It stands for the level of noise or quantization at
// which the basis will be best.
const orthogonalFloor = 0.25

// orthogonalTolerance is how much looser the tolerance is for this basis, whose
// last digits make no visible difference.
const orthogonalTolerance = 3

// orthogonal learns the sparsest basis of one plane that is orthogonal in pixel
// space. Its responses are not white, so the contrast is log(1 + c), which
// favours no scale. whole holds the principal components that l was learned from.
func (r *run) orthogonal(x samples, plane int, l *prior.Linear, whole pca) (prior.Transform, error) {
	x = x.columns(plane*l.Pixels(), l.Pixels())
	p := whole
	if l.Planes > 1 || r.GainControl {
		var err error
		if p, err = principalComponents(r.ctx, x, prior.Layout{Patch: l.Patch, Planes: 1}); err != nil {
			return prior.Transform{}, err
		}
	}
	n := max(1, min(p.rank, (r.Dims+l.Planes-1)/l.Planes))
	filters := p.axes.Clone()
	if r.kind.unmix != nil && n > 1 {
		unit := floats.Norm(p.deviations, 2) * math.Sqrt(orthogonalFloor/float64(len(p.deviations)))
		z := x.project(linalg.Scaled(float32(1/unit), linalg.RowRange(filters, 0, n)))
		pools, _, _ := r.structure(n)
		logarithm := func(score, slope, c []float32) float32 { return kernel.Logarithm(score, slope, c, 1) }
		name := "orthogonal basis" + []string{"", " of U", " of V"}[plane]
		v, err := r.minimize(name, mildAnnealing, newObjective(z, logarithm, pools),
			orthogonalTolerance*r.Tolerance, func() matrix {
				if l.Planes > 1 || n < r.Dims {
					return linalg.Identity(n)
				}
				return linalg.Orthogonalize(linalg.Mul(linalg.RowRange(l.Filters, 0, n),
					linalg.RowRange(filters, 0, n).Transpose()))
			})
		if err != nil {
			return prior.Transform{}, err
		}
		kernel.Copy(filters, linalg.Mul(v, linalg.RowRange(filters, 0, n)))
	}
	noise := r.noise.plane(plane)
	t := r.describe(filters, x.project(linalg.RowRange(filters, 0, n)), l.Patch, noise)
	dropped := noise.in(linalg.RowRange(filters, n, filters.Rows), l.Patch)
	t.Densities = append(t.Densities, gaussians(p.deviations[n:], dropped)...)
	return t, nil
}
