package analysis

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/gabor"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// quadraticPhases is the number of phases at which a quadratic unit is shown a grating.
const quadraticPhases = 24

func isQuadratic(f *prior.Features) bool {
	return f.Form == prior.FormLinear && f.Front != nil && f.Front.Expansion == prior.Quadratic
}

// A quadraticForm is a unit's response, less that to a blank, as aᵀ H a + bᵀ a. The
// input is Σ a[k] times the k-th principal axis, and |a| = 1 is the root mean square
// norm of what was learned from. The sign is such that the response goes further
// up than down.
type quadraticForm struct {
	axes        prior.Matrix // orthonormal rows
	h           *mat.SymDense
	b           *mat.VecDense
	eigenvalues []float64 // of H, rising
	// exciting and inhibiting are the inputs of norm 1 with the extreme responses.
	exciting, inhibiting []float32
}

// quadraticForms describes the units behind a quadratic front that whitens.
func quadraticForms(f *prior.Features) []quadraticForm {
	axes := f.Front.Filters.Clone()
	gains, squares := make([]float64, axes.Rows), 0.0
	for k, axis := range kernel.Rows(axes) {
		gains[k] = max(kernel.Norm(axis), 1e-30)
		kernel.Scale(axis, axis, float32(1/gains[k]))
		squares += 1 / (gains[k] * gains[k])
	}
	floats.Scale(math.Sqrt(squares), gains)
	forms := make([]quadraticForm, f.Filters.Rows)
	parallel.For(len(forms), func(_, i int) {
		n, weights := axes.Rows, f.Filters.Row(i)
		q, products := quadraticForm{axes: axes, h: mat.NewSymDense(n, nil), b: mat.NewVecDense(n, nil)}, weights[n:]
		for k := range n {
			q.b.SetVec(k, float64(weights[k])*gains[k])
			for l := k; l < n; l, products = l+1, products[1:] {
				q.h.SetSym(k, l, float64(products[0])*gains[k]*gains[l]/float64(1+min(1, l-k)))
			}
		}
		q.findExtremes()
		forms[i] = q
	})
	return forms
}

// respond returns the response to an input, whose part along the axes has norm 1 at most.
func (q quadraticForm) respond(x []float32) float64 {
	a := mat.NewVecDense(q.axes.Rows, valuesOf(kernel.Rows(q.axes), func(axis []float32) float64 {
		return float64(kernel.Dot(axis, x))
	}))
	return mat.Inner(a, q.h, a) + mat.Dot(q.b, a)
}

func (q *quadraticForm) findExtremes() {
	q.exciting = q.maximize()
	up := q.respond(q.exciting)
	other := quadraticForm{axes: q.axes, h: new(mat.SymDense), b: new(mat.VecDense), inhibiting: q.exciting}
	other.h.ScaleSym(-1, q.h)
	other.b.ScaleVec(-1, q.b)
	if other.exciting = other.maximize(); other.respond(other.exciting) > up {
		*q = other
	} else {
		q.inhibiting = other.exciting
	}
}

// maximize returns the input of norm 1 with the largest response. Along the
// eigenvectors of H it is a[k] = b[k] / 2(λ - eigenvalue k), for the λ above all
// eigenvalues that gives that norm. If none does, the top eigenvector makes it up.
func (q *quadraticForm) maximize() (x []float32) {
	x = make([]float32, q.axes.Cols)
	var eigen mat.EigenSym
	q.eigenvalues = make([]float64, q.axes.Rows)
	if !eigen.Factorize(q.h, true) {
		return x
	}
	var vectors mat.Dense
	var b, along mat.VecDense
	eigen.Values(q.eigenvalues)
	eigen.VectorsTo(&vectors)
	b.MulVec(vectors.T(), q.b)
	a, top := make([]float64, b.Len()), b.Len()-1
	for low, high, step := 0.0, mat.Norm(&b, 2)+1e-30, 0; step < 60; step++ {
		above := (low + high) / 2
		for k := range a {
			a[k] = b.AtVec(k) / 2 / (above + (q.eigenvalues[top] - q.eigenvalues[k]))
		}
		if floats.Norm(a, 2) > 1 {
			low = above
		} else {
			high = above
		}
	}
	a[top] = math.Copysign(math.Sqrt(max(0, 1-floats.Dot(a[:top], a[:top]))), a[top])
	along.MulVec(&vectors, mat.NewVecDense(len(a), a))
	for k, axis := range kernel.Rows(q.axes) {
		kernel.Axpy(x, axis, float32(along.AtVec(k)))
	}
	return x
}

// A QuadraticTuning says how a quadratic unit responds to the grating that is
// closest to its most exciting input. Responses are counted from that to a blank.
type QuadraticTuning struct {
	// Angle and Frequency are those of the grating, as in [prior.Cell].
	Angle     float64 `json:"angle"`
	Frequency float64 `json:"frequency"`
	// Modulation is (most - least) / (|most| + |least|) over the grating's phases: 0
	// if the unit is invariant to phase, and 1 if some phase does not excite it.
	Modulation float64 `json:"modulation"`
	// Selectivity is 1 less the mean response to the grating turned by 90 degrees,
	// as a share of that to the grating itself, kept between 0 and 1.
	Selectivity float64 `json:"selectivity"`
	// Orientedness is that of the most exciting input, as in [GratingTuning].
	Orientedness float64 `json:"orientedness"`
	// Pairing is 2 λ₁ λ₂ / Σ λ² for the eigenvalues of the quadratic form, falling:
	// 1 for the energy of just two filters, as in a complex cell.
	Pairing float64 `json:"pairing"`
}

// tuneQuadratic measures forms whose inputs are grey patches of the given side.
func tuneQuadratic(ctx context.Context, forms []quadraticForm, side int) ([]QuadraticTuning, error) {
	stimuli := kernel.NewMatrix(len(forms), side*side)
	for i, q := range forms {
		copy(stimuli.Row(i), q.exciting)
	}
	table, err := probeGratings(ctx, stimuli, side)
	if err != nil {
		return nil, err
	}
	tunings := make([]QuadraticTuning, len(forms))
	for i, q := range forms {
		best := table.tuning(i)
		t := QuadraticTuning{Angle: best.Angle, Frequency: best.Frequency, Orientedness: best.Orientedness}
		along, across := q.byPhase(side, t.Angle, t.Frequency), q.byPhase(side, t.Angle+math.Pi/2, t.Frequency)
		most, least := slices.Max(along), slices.Min(along)
		t.Modulation = (most - least) / max(math.Abs(most)+math.Abs(least), 1e-300)
		if sum := floats.Sum(along); sum > 0 {
			t.Selectivity = min(1, max(0, 1-floats.Sum(across)/sum))
		}
		if e, n := q.eigenvalues, len(q.eigenvalues); n > 1 && e[n-2] > 0 {
			t.Pairing = 2 * e[n-1] * e[n-2] / max(floats.Dot(e, e), 1e-300)
		}
		tunings[i] = t
	}
	return tunings, nil
}

// byPhase returns the responses to a grating of mean squared norm 1, over its phases.
func (q quadraticForm) byPhase(side int, angle, frequency float64) []float64 {
	responses, grating := make([]float64, quadraticPhases), make([]float32, side*side)
	for p := range responses {
		gabor.Grating(side, angle, frequency, 2*math.Pi*float64(p)/quadraticPhases).Draw(grating, side)
		kernel.Scale(grating, grating, math.Sqrt2/float32(side))
		responses[p] = q.respond(grating)
	}
	return responses
}
