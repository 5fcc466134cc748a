package estimate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

const (
	// twoLayerSteps is the length of the schedule, which starts from ICA.
	twoLayerSteps = 800
	// A step turns a filter, which starts near its place, by about firstTurn
	// radians, and the roots of a pool's weights by poolTurn.
	firstTurn, poolTurn = 0.05, 0.1
	// A pool starts with this share of its weight on a filter of its own. Without
	// one, all pools would start alike.
	poolSeed = 0.3
)

func init() {
	pools := &Setting{Name: "pools", Usage: "`N` units in the second layer", Default: "by size", most: prior.MaxUnits}
	register(prior.KindTwoLayer, kind{
		learn: (*run).twoLayer, takes: []*Setting{componentsSetting, pools, gainControlSetting, keepMeanSetting},
		defaults: Options{Patch: 16}, descends: true,
	})
}

// twoLayer learns log p(z) = -Σ α[i] sqrt(energyFloor + Σ π[i][k] (v[k]·z)²) - log Z
// for white z and |v[k]| = 1. Each pool's weights are the squares of a row of
// unit length, so they are not negative and add up to 1.
func (r *run) twoLayer(x matrix, layout prior.Layout) (prior.Params, error) {
	w, err := r.whitenForFilters(x, layout, 1)
	if err != nil {
		return nil, err
	}
	r.Pools = cmp.Or(r.Pools, (r.Components+1)/2)
	independent, err := r.anneal("ica, annealing", mildAnnealing, newObjective(w.z, kernel.LogCosh, nil),
		r.randomStart(r.Dims))
	if err != nil {
		return nil, err
	}
	filters, roots := r.randomFilters(r.Components, r.Dims), kernel.NewMatrix(r.Pools, r.Components)
	kernel.Copy(linalg.RowRange(filters, 0, r.Dims), independent)
	kernel.Affine(roots.Data, roots.Data, 0, float32(math.Sqrt((1-poolSeed)/float64(r.Components))))
	for i := range roots.Rows {
		roots.Row(i)[i%roots.Cols] = float32(math.Sqrt(poolSeed))
	}
	values, err := r.adam(twoLayerSteps, []parameter{
		unitFilters(filters, firstTurn), unitFilters(roots, poolTurn), logWeights(r.Pools,
			float64(r.Dims)/float64(r.Pools)),
	}, func() partGradient { return (&poolMatching{z: w.z, random: r.random}).gradient })
	if err != nil {
		return nil, err
	}
	pooling := values[1].Clone()
	kernel.Product(pooling.Data, pooling.Data, pooling.Data)
	f := w.energy(layout, values[0], linalg.Scaled(float32(math.Sqrt(energyFloor)), weightsOf(values[2])))
	f.Coupling = linalg.Scaled(1/energyFloor, pooling)
	return f, nil
}

// A poolMatching is score matching for E = Σ α h(c), with c = π s² and
// h(c) = sqrt(energyFloor + c). With r = πᵀ (α h'), and * for the product of values,
//
//	∂E/∂s = 2 s * r        ΔE = 2 Σ r + 4 Σ α[i] h″[i] |Vᵀ (π[i] * s)|²
//
// The last norm would take a product with V for each pool and sample. It is the
// mean of t[i]² over vectors of random signs, where t = π (s * V signs), so one
// such vector for each sample gives J without bias.
type poolMatching struct {
	matching
	z      matrix
	random func(purpose string) *rand.Rand

	pooling, signs             matrix
	squares, r, u, su, dr, dsu matrix // a row for each filter; u = V signs
	c, first, second, t, dc    matrix // a row for each pool; α h' and α h″
}

// gradient takes V, the roots of π, and log α.
func (m *poolMatching) gradient(gradients, values []matrix, n int) float64 {
	v, roots, weights := values[0], values[1], weightsOf(values[2]).Data
	m.take(m.z, n)
	m.respond(v, &m.squares, &m.r, &m.u, &m.su, &m.dr, &m.dsu)
	m.prepare(roots, n)
	kernel.Product(m.squares.Data, m.s.Data, m.s.Data)
	kernel.Mul(m.c, m.pooling, m.squares)
	kernel.Root(m.first.Data, m.second.Data, m.c.Data, energyFloor)
	// The third derivative of h is -6 h'² h″, so c goes on as h'².
	kernel.Product(m.c.Data, m.first.Data, m.first.Data)
	for i, weight := range weights {
		kernel.Scale(m.first.Row(i), m.first.Row(i), weight)
		kernel.Scale(m.second.Row(i), m.second.Row(i), weight)
	}
	kernel.MulTA(m.r, m.pooling, m.first)
	kernel.Scale(m.r.Data, m.r.Data, 2)
	kernel.Product(m.f.Data, m.s.Data, m.r.Data)
	kernel.Mul(m.u, v, m.signs)
	kernel.Product(m.su.Data, m.s.Data, m.u.Data)
	kernel.Mul(m.t, m.pooling, m.su)
	value := m.scoreNorm(v)

	// Back to the pools. dc starts as the gradient by α h', and t ends as its own.
	kernel.Product(m.dr.Data, m.s.Data, m.d.Data)
	kernel.Affine(m.dr.Data, m.dr.Data, 2, -2)
	kernel.Mul(m.dc, m.pooling, m.dr)
	bend, ones := make([]float32, m.x.Cols), slices.Repeat([]float32{1}, m.x.Cols)
	for i := range weights {
		t, dc, second := m.t.Row(i), m.dc.Row(i), m.second.Row(i)
		kernel.Product(bend, t, t)
		across := 4 * kernel.Dot(bend, second)
		gradients[2].Data[i] = kernel.Dot(dc, m.first.Row(i)) - across
		value -= float64(across)
		kernel.Product(bend, bend, m.c.Row(i))
		kernel.Axpy(dc, bend, 24)
		kernel.Product(dc, dc, second)
		kernel.Product(t, t, second)
		kernel.Scale(t, t, -8)
	}
	for _, r := range kernel.Rows(m.r) {
		value -= float64(kernel.Dot(r, ones))
	}
	dRoots := gradients[1]
	clear(dRoots.Data)
	m.addOuter(dRoots, m.first, m.dr)
	m.addOuter(dRoots, m.t, m.su)
	m.addOuter(dRoots, m.dc, m.squares)
	kernel.Product(dRoots.Data, dRoots.Data, roots.Data)
	kernel.Scale(dRoots.Data, dRoots.Data, 2)

	// Back to the filters, through f, t and c, and through u.
	kernel.Product(m.d.Data, m.d.Data, m.r.Data)
	kernel.MulTA(m.dsu, m.pooling, m.t)
	kernel.AddProduct(m.d.Data, m.dsu.Data, m.u.Data)
	kernel.Scale(m.dc.Data, m.dc.Data, 2)
	kernel.MulTA(m.squares, m.pooling, m.dc)
	kernel.AddProduct(m.d.Data, m.squares.Data, m.s.Data)
	m.filterGradient(gradients[0])
	kernel.Product(m.dsu.Data, m.dsu.Data, m.s.Data)
	m.addOuter(gradients[0], m.dsu, m.signs)
	return perSample(value, gradients, m.x.Cols)
}

// prepare sets the pooling and the signs of part n, and shapes the pools' matrices.
func (m *poolMatching) prepare(roots matrix, n int) {
	m.pooling.Resize(roots.Rows, roots.Cols)
	kernel.Product(m.pooling.Data, roots.Data, roots.Data)
	for _, a := range []*matrix{&m.c, &m.first, &m.second, &m.t, &m.dc} {
		a.Resize(roots.Rows, m.x.Cols)
	}
	m.signs.Resize(m.x.Rows, m.x.Cols)
	rng := m.random(fmt.Sprint("signs ", n))
	for word := range slices.Chunk(m.signs.Data, 64) {
		bits := rng.Uint64()
		for i := range word {
			word[i] = float32(int(bits>>i&1)*2 - 1)
		}
	}
}
