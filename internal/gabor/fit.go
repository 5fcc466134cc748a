package gabor

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/mat"
)

// A Fit is Gain times a function, plus Offset.
type Fit struct {
	Function
	Gain   float64 `json:"gain"`
	Offset float64 `json:"offset"`
	// Explained is the share of the patch's variance that the fit accounts for.
	Explained float64 `json:"explained"`
}

// Draw sets a square patch, row by row, to the fit's values.
func (f Fit) Draw(patch []float32, side int) {
	f.Function.Draw(patch, side)
	kernel.Affine(patch, patch, float32(f.Gain), float32(f.Offset))
}

const (
	// A fit ends after fitSteps trials, or with a step that explains less than
	// leastGain more. Finer limits change the parameters, but hardly the fit.
	fitSteps, leastGain = 60, 1e-5
	// narrowest, in pixels, and widest, in sides of the patch, bound the widths,
	// which the pixels no longer determine beyond them.
	narrowest, widest = 0.4, 4
)

// The parameters of a fit. Two gains stand for gain and phase, so that the
// problem is linear in them.
const (
	atX = iota
	atY
	atAngle
	atFrequency
	atLogAcross
	atLogAlong
	atCos
	atSin
	atOffset
	parameterCount
)

type parameters [parameterCount]float64

func (p parameters) function() Function {
	return Function{p[atX], p[atY], p[atAngle], p[atFrequency], 0, math.Exp(p[atLogAcross]), math.Exp(p[atLogAlong])}
}

// bounded keeps the centre on the patch, and the widths within their limits.
func (p parameters) bounded(side float64) parameters {
	for k := range 2 {
		p[atX+k] = min(max(p[atX+k], -0.5), side-0.5)
		p[atLogAcross+k] = min(max(p[atLogAcross+k], math.Log(narrowest)), math.Log(widest*side))
	}
	return p
}

// linearize sets a row of terms to the derivative of the fit by each parameter, and
// the last to the patch less the fit. It returns the squared error.
func (p parameters) linearize(terms kernel.Matrix, patch []float32, side int) float64 {
	g := p.function()
	sinA, cosA := math.Sincos(g.Angle)
	w, perU, perV := 2*math.Pi*g.Frequency, 2/(g.Across*g.Across), 2/(g.Along*g.Along)
	g.each(side, func(i int, u, v, cos, sin float64) {
		value, turned := p[atCos]*cos+p[atSin]*sin, p[atSin]*cos-p[atCos]*sin
		dU, dV := w*turned-u*perU*value, -v*perV*value
		for k, term := range [...]float64{-dU*sinA - dV*cosA, dV*sinA - dU*cosA, dU*v - dV*u, 2 * math.Pi * u * turned,
			u * u * perU * value, v * v * perV * value, cos, sin, 1, float64(patch[i]) - value - p[atOffset]} {
			terms.Data[k*terms.Stride+i] = float32(term)
		}
	})
	return kernel.SumOfSquares(terms.Row(parameterCount))
}

// step returns the parameters after a damped Gauss-Newton step.
func (p parameters) step(terms kernel.Matrix, damping float64) parameters {
	normal, slope := mat.NewSymDense(parameterCount, nil), mat.NewVecDense(parameterCount, nil)
	for k := range p {
		slope.SetVec(k, float64(kernel.Dot(terms.Row(k), terms.Row(parameterCount))))
		for l := range k {
			normal.SetSym(k, l, float64(kernel.Dot(terms.Row(k), terms.Row(l))))
		}
		// The constant holds back parameters that have next to no effect.
		normal.SetSym(k, k, (1+damping)*kernel.SumOfSquares(terms.Row(k))+0.01*damping)
	}
	var factor mat.Cholesky
	if factor.Factorize(normal) && factor.SolveVecTo(slope, slope) == nil {
		for k := range p {
			p[k] += slope.AtVec(k)
		}
	}
	return p
}

// FitTo returns the least-squares fit to a square patch that the Levenberg-Marquardt
// method reaches from g, whose phase plays no part. The fit has an angle from 0 to
// π, and neither a negative frequency nor a negative gain.
func (g Function) FitTo(patch []float32, side int) Fit {
	var mean float64
	for _, v := range patch {
		mean += float64(v) / float64(len(patch))
	}
	target := make([]float32, len(patch))
	kernel.Affine(target, patch, 1, float32(-mean))
	p := parameters{g.X, g.Y, g.Angle, g.Frequency, math.Log(g.Across), math.Log(g.Along)}.bounded(float64(side))
	norm, residual := kernel.Norm(target), 1.0
	if norm > 0 {
		for i, v := range target {
			target[i] = float32(float64(v) / norm)
		}
		p, residual = p.descend(target, side)
	}
	f := Fit{p.function(), norm * math.Hypot(p[atCos], p[atSin]), mean + norm*p[atOffset], max(0, 1-residual)}
	f.Phase = math.Atan2(-p[atSin], p[atCos])
	// A negative frequency, like half a turn, reverses u.
	turns := math.Floor(f.Angle / math.Pi)
	if (f.Frequency < 0) != (math.Mod(turns, 2) != 0) {
		f.Phase = -f.Phase
	}
	f.Angle, f.Frequency = f.Angle-turns*math.Pi, math.Abs(f.Frequency)
	return f
}

// descend returns the best parameters for a patch of norm 1, and their squared error.
func (p parameters) descend(patch []float32, side int) (parameters, float64) {
	terms, trial := kernel.NewMatrix(parameterCount+1, len(patch)), kernel.NewMatrix(parameterCount+1, len(patch))
	residual, damping := p.linearize(terms, patch, side), 0.01
	for range fitSteps {
		next := p.step(terms, damping).bounded(float64(side))
		gain := residual - next.linearize(trial, patch, side)
		if !(gain > 0) {
			damping *= 8
			continue
		}
		p, residual, terms, trial, damping = next, residual-gain, trial, terms, max(damping/4, 1e-4)
		if gain < leastGain {
			break
		}
	}
	return p, residual
}
