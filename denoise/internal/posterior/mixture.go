package posterior

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// guideNoise is the share of the noise's variance that a first estimate is
// taken to have left when its patches are classified.
const guideNoise = 0.1

// classBasis prepares a class for one plane. Once a patch's contrast is known, a
// Student density is Gaussian.
func classBasis(c prior.Class, layout prior.Layout, plane int) (*basis, error) {
	filters, scales, err := marginal(c, layout, plane)
	if err != nil {
		return nil, err
	}
	b := newBasis(filters, scales, layout.Patch)
	b.addGroup(len(scales), nil, nil)
	b.cost = float32(-2 * math.Log(c.Weight))
	return b, nil
}

// marginal returns the principal axes of the class within one plane, and the
// deviations along them up to a common factor.
func marginal(c prior.Class, layout prior.Layout, plane int) (filters kernel.Matrix, scales []float32, _ error) {
	if layout.Planes == 1 {
		return c.Filters, c.Scales, nil
	}
	// Working in the cosines that sum to zero keeps the plane's mean out.
	n := layout.Pixels()
	cosines, root := linalg.Cosines(layout.Patch).Slice(1, n, 0, n), kernel.NewMatrix(c.Filters.Rows, n-1)
	kernel.MulTB(root, c.Filters.Slice(0, root.Rows, plane*n, (plane+1)*n), cosines)
	total := float32(kernel.Norm(c.Scales))
	for i, s := range c.Scales {
		kernel.Scale(root.Row(i), root.Row(i), s/total)
	}
	return principalAxes(root, cosines)
}

// classify sets w.classes to the most probable class of each patch, at the
// contrast that suits the class. The patches hold the given share of the
// noise's variance.
func (w *workspace) classify(classes []noisyBasis, patches kernel.Matrix, noise float32) {
	w.classes = append(w.classes[:0], make([]int, patches.Cols)...)
	w.rows.Resize(3, patches.Cols)
	lowest, cost, contrast := w.rows.Row(0), w.rows.Row(1), w.rows.Row(2)
	for k, b := range classes {
		w.analyse(b, patches)
		w.contrast(contrast, b, noise)
		clear(cost)
		for i, share := range b.shares {
			kernel.GaussianCost(cost, w.u.Row(i), contrast, share, noise*b.variances[i])
		}
		for j, c := range cost {
			if c += b.cost; k == 0 || c < lowest[j] {
				lowest[j], w.classes[j] = c, k
			}
		}
	}
}

// shrinkByClass is shrink with each patch in the basis of its class.
func (w *workspace) shrinkByClass(classes []noisyBasis, x batch) {
	if len(classes) == 1 {
		w.shrink(classes[0], x)
		return
	}
	if x.guided {
		w.classify(classes, x.guide, guideNoise)
	} else {
		w.classify(classes, x.noisy, 1)
	}
	columns, m := make([]int, 0, chunk), &w.members
	take := func(dst, src kernel.Matrix) {
		for i := range dst.Rows {
			to, from := dst.Row(i), src.Row(i)
			for k, j := range columns {
				to[k] = from[j]
			}
		}
	}
	put := func(dst, src kernel.Matrix) {
		for i := range dst.Rows {
			to, from := dst.Row(i), src.Row(i)
			for k, j := range columns {
				to[j] = from[k]
			}
		}
	}
	for k, b := range classes {
		columns = columns[:0]
		for j, class := range w.classes {
			if class == k {
				columns = append(columns, j)
			}
		}
		if len(columns) == 0 {
			continue
		}
		for len(columns)%lanes != 0 {
			columns = append(columns, columns[0])
		}
		m.resize(x.noisy.Rows, len(columns), x.guided)
		take(m.noisy, x.noisy)
		if x.guided {
			take(m.guide, x.guide)
		}
		w.shrink(b, *m)
		put(x.noisy, m.noisy)
		put(kernel.View(1, len(x.kept), x.kept), kernel.View(1, len(m.kept), m.kept))
	}
}
