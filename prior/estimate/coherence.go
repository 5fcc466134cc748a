package estimate

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/mat"
)

const (
	// magnitudeFloor smooths |y| to sqrt(y² + magnitudeFloor) while the filters
	// turn. Lower is truer, and makes the curvature noisier.
	magnitudeFloor = 0.01
	// couplingRidge is added to the variance of each magnitude, which is about 0.4,
	// so that M stays finite where magnitudes are constant or repeat each other. It
	// grows with their sum, as the rounding error does.
	couplingRidge = 1e-5
)

func init() {
	register(prior.KindCoherence, temporalKind(kind{learn: (*run).coherence}))
	register(prior.KindAutoregressive, temporalKind(kind{learn: (*run).autoregressive}))
}

// A strength sets value to an even function g of the responses y, and score and
// slope to its first two derivatives.
type strength func(value, score, slope, y []float32)

// magnitude returns the strength sqrt(y² + floor).
func magnitude(floor float32) strength {
	return func(value, score, slope, y []float32) {
		kernel.Product(value, y, y)
		kernel.Root(score, slope, value, floor)
		kernel.Affine(value, value, 2, 2*floor)
		kernel.Product(value, value, score)
		kernel.Product(score, score, y)
		kernel.Scale(score, score, 2)
		kernel.Scale(slope, slope, -4*floor)
	}
}

// A persistence is the contrast of a pair of frames whose responses are y0 and
// then y. It is -g(y)ᵀ g(y0) without a coupling, and -bᵀ M b0 with one, where b is
// g(y) less its mean. Each chunk takes its own mean, which scales the covariances
// by 127/128 and needs no second pass.
type persistence struct {
	strength strength
	coupling matrix // M, or empty
}

// strengths sets s.pooled to g or b, and s.poolScore and s.poolSlope to g's derivatives.
func (p persistence) strengths(s *objectiveScratch) matrix {
	for _, m := range []*matrix{&s.pooled, &s.poolScore, &s.poolSlope} {
		m.Resize(s.y.Rows, s.y.Cols)
	}
	p.strength(s.pooled.Data, s.poolScore.Data, s.poolSlope.Data, s.y.Data)
	for i := 0; i < s.y.Rows && p.coupling.Rows > 0; i++ {
		row := s.pooled.Row(i)
		kernel.Affine(row, row, 1, -kernel.Dot(row, ones[:])/float32(len(row)))
	}
	return s.pooled
}

// joint is that of an objective. With a = -M b0 for the later frame and -Mᵀ b for
// the earlier,
//
//	ψ = g' a,   ψ' = g'' a.
//
// Turning a filter changes both its responses at once, which adds
// -2 M[i][i] g'(y) g'(y0) times y y0 to the cross moment.
func (p persistence) joint(values []float64, s *objectiveScratch, withCross bool) {
	n, b := s.y.Rows/2, p.strengths(s)
	earlier, later := rowBlock(s.score, 0, n), rowBlock(s.score, 1, n)
	if p.coupling.Rows > 0 {
		kernel.MulTA(earlier, p.coupling, rowBlock(b, 1, n))
		kernel.Mul(later, p.coupling, rowBlock(b, 0, n))
		kernel.Scale(s.score.Data, s.score.Data, -1)
	} else {
		kernel.Scale(earlier.Data, rowBlock(b, 1, n).Data, -1)
		kernel.Scale(later.Data, rowBlock(b, 0, n).Data, -1)
	}
	for i := range n {
		values[i] += float64(kernel.Dot(earlier.Row(i), b.Row(i)))
	}
	if withCross {
		s.slope.Resize(3*n, b.Cols)
		s.energy.Resize(3*n, b.Cols)
		kernel.Product(linalg.RowRange(s.slope, 0, 2*n).Data, s.poolSlope.Data, s.score.Data)
		kernel.Product(linalg.RowRange(s.energy, 0, 2*n).Data, s.y.Data, s.y.Data)
		for i := range n {
			both, weight := s.slope.Row(2*n+i), float32(1)
			if p.coupling.Rows > 0 {
				weight = p.coupling.Row(i)[i]
			}
			kernel.Product(both, s.poolScore.Row(i), s.poolScore.Row(n+i))
			kernel.Scale(both, both, -2*weight)
			kernel.Product(s.energy.Row(2*n+i), s.y.Row(i), s.y.Row(n+i))
		}
	}
	kernel.Product(s.score.Data, s.score.Data, s.poolScore.Data)
}

// regress sets the coupling to the least-squares M = cov(b, b0) cov(b0, b0)⁻¹ of
// the filters v, over some terms of o.
func (p persistence) regress(o *objective, v matrix, terms []term) {
	n := v.Rows
	k := o.sum(terms, 2*n, n, false, func(sum *moments, t term, s *objectiveScratch) {
		o.respond(v, t.matrix, s)
		b := p.strengths(s)
		s.addProducts(sum.gradient, b, rowBlock(b, 0, n), t.weight)
	}).gradient
	k0, k1 := rowBlock(k, 0, n), rowBlock(k, 1, n)
	linalg.AddDiagonal(k0, couplingRidge*float32(max(1, linalg.Trace(k0)/10)))
	var transposed mat.Dense
	if transposed.Solve(linalg.ToDense(k0), linalg.ToDense(k1).T()) == nil {
		kernel.Copy(p.coupling, linalg.FromDense(transposed.T()))
	}
}

// coherence maximizes the mean of Σ log cosh s(t) log cosh s(t - lag).
func (r *run) coherence(x matrix, layout prior.Layout) (prior.Params, error) {
	s, err := r.sequence(x, layout, 2, prior.MaxInputs)
	if err != nil {
		return nil, err
	}
	o := s.objective()
	o.joint = persistence{strength: kernel.LogCoshEach}.joint
	v, err := r.minimize(string(r.Kind), mildAnnealing, o, r.Tolerance, r.randomStart(r.Dims))
	if err != nil {
		return nil, err
	}
	return s.units(s.strongestFirst(v)), nil
}

// autoregressive learns |s(t)| ≈ M |s(t - lag)|. In turn it fits M by least squares,
// and turns the filters to maximize Σ M[i][j] cov(|s[i](t)|, |s[j](t - lag)|).
func (r *run) autoregressive(x matrix, layout prior.Layout) (prior.Params, error) {
	s, err := r.sequence(x, layout, 2, prior.MaxInputs)
	if err != nil {
		return nil, err
	}
	// M changes in place, in a phase of its own, so that a checkpoint holds it.
	held, err := r.beginWith("coupling", linalg.Identity(r.Dims))
	if err != nil {
		return nil, err
	}
	held.Done, held.Converged = true, true
	o, p := s.objective(), persistence{magnitude(magnitudeFloor), held.matrices[0]}
	o.joint, o.adapt = p.joint, func(v matrix, terms []term) { p.regress(o, v, terms) }
	v, err := r.minimize(string(r.Kind), mildAnnealing, o, r.Tolerance, r.randomStart(r.Dims))
	if err != nil {
		return nil, err
	}
	v = s.strongestFirst(v)
	f, exact := s.units(v), persistence{magnitude(1e-12), linalg.Identity(r.Dims)}
	exact.regress(o, v, o.first(len(s.starts)))
	f.Coupling = exact.coupling
	return f, nil
}
