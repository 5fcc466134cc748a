package estimate

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// energyFloor smooths sqrt(c) at zero, for pooled energies c of unit-variance
// components. Lower is closer to a Laplace density, and slower to converge.
const energyFloor = 0.1

// A pooling says which components' energies are added up before the contrast
// is taken. Its matrices have one row for each component or pool, and one
// column for each sample.
type pooling interface {
	// pools returns the number of pools of n components.
	pools(n int) int
	// pool sets dst = π src, and spread sets dst = πᵀ src.
	pool(dst, src matrix, scratch *matrix)
	spread(dst, src matrix, scratch *matrix)
	// disjoint reports whether each component is in just one pool.
	disjoint() bool
}

// subspaces pools consecutive groups of this size; the last may be smaller.
type subspaces int

func (q subspaces) pools(n int) int { return (n + int(q) - 1) / int(q) }
func (subspaces) disjoint() bool    { return true }

func (q subspaces) pool(dst, src matrix, _ *matrix) {
	clear(dst.Data)
	for i := range src.Rows {
		kernel.Axpy(dst.Row(i/int(q)), src.Row(i), 1)
	}
}

func (q subspaces) spread(dst, src matrix, _ *matrix) {
	for i := range dst.Rows {
		copy(dst.Row(i), src.Row(i/int(q)))
	}
}

// sizes returns the size of each group of n components.
func (q subspaces) sizes(n int) []int {
	sizes := make([]int, q.pools(n))
	for k := range sizes {
		sizes[k] = min(int(q), n-k*int(q))
	}
	return sizes
}

// neighbourhoods takes the mean over the window around each component of a
// grid. That is a symmetric map, and so its own transpose.
type neighbourhoods prior.Grid

func (neighbourhoods) pools(n int) int { return n }
func (neighbourhoods) disjoint() bool  { return false }

func (g neighbourhoods) spread(dst, src matrix, scratch *matrix) { g.pool(dst, src, scratch) }

func (g neighbourhoods) pool(dst, src matrix, scratch *matrix) {
	width, weight := src.Cols, 1/float32(2*g.Radius+1)
	scratch.Resize(g.Rows*g.Cols, width)
	clear(scratch.Data)
	clear(dst.Data)
	// add adds to n rows of a, from i on, the rows of b from j on that exist.
	add := func(a matrix, i int, b matrix, j, n int) {
		if n = min(n, a.Rows-i, b.Rows-j); n > 0 {
			kernel.Axpy(a.Data[i*width:][:n*width], b.Data[j*width:], weight)
		}
	}
	for top := 0; top < scratch.Rows; top += g.Cols {
		for d := -g.Radius; d <= g.Radius; d++ {
			shift := (d + g.Cols) % g.Cols
			add(*scratch, top, src, top+shift, g.Cols-shift)
			add(*scratch, top+g.Cols-shift, src, top, shift)
		}
	}
	for y := range g.Rows {
		for d := -g.Radius; d <= g.Radius; d++ {
			add(dst, y*g.Cols, *scratch, (y+d+g.Rows)%g.Rows*g.Cols, g.Cols)
		}
	}
}

// unmixPooled gives o the kind's pooling, and minimizes it. It starts from the
// independent components of z, whose objective is ica, annealed by a
// and put in a good order.
func (r *run) unmixPooled(z matrix, ica, o *objective, a annealing) (matrix, error) {
	v, err := r.anneal("ica, annealing", a, ica, r.randomStart(z.Cols))
	if err != nil {
		return matrix{}, err
	}
	o.pooling, _, _ = r.structure(z.Cols)
	o.contrast = func(score, slope, c []float32) float32 { return kernel.Root(score, slope, c, energyFloor) }
	return r.minimize(string(r.Kind), mildAnnealing, o, r.Tolerance, func() matrix {
		return arrange(v, z, o.pooling, r.random("arrangement"))
	})
}
