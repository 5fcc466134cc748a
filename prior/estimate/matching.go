package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

// A matching is the memory for score matching of a density exp(-E(W x))/Z, and
// the steps that do not depend on E. The objective is
//
//	J = |∇E|²/2 - ΔE
//
// with the derivatives taken by x. Up to a constant, its mean is half the mean
// squared gap between the gradients of the model's and the data's log densities.
// Every matrix has a column for each sample.
type matching struct {
	x     matrix // the samples
	s     matrix // W x
	f     matrix // ∂E/∂s
	e     matrix // Wᵀ f, which is ∇E
	d     matrix // ∂J/∂f, and then ∂J/∂s
	other matrix
}

// take sets x to part number n of the rows of z, which repeat without end.
func (m *matching) take(z matrix, n int) {
	m.other.Resize(min(chunkSamples, z.Rows), z.Cols)
	for i := range m.other.Rows {
		copy(m.other.Row(i), z.Row((n*m.other.Rows+i)%z.Rows))
	}
	m.x.Resize(z.Cols, m.other.Rows)
	kernel.TransposeTo(m.x, m.other)
}

// respond sets s, and gives f and the extra matrices its shape.
func (m *matching) respond(w matrix, extra ...*matrix) {
	for _, a := range append(extra, &m.s, &m.f, &m.d) {
		a.Resize(w.Rows, m.x.Cols)
	}
	kernel.Mul(m.s, w, m.x)
}

// score sets e from f.
func (m *matching) score(w matrix) {
	m.e.Resize(m.x.Rows, m.x.Cols)
	kernel.MulTA(m.e, w, m.f)
}

// scoreNorm sets e from f, and d to the gradient of the sum of |e|²/2, which it returns.
func (m *matching) scoreNorm(w matrix) float64 {
	m.score(w)
	kernel.Mul(m.d, w, m.e)
	return float64(kernel.Dot(m.e.Data, m.e.Data)) / 2
}

// filterGradient sets dw to the gradient that reaches W through e and through s.
func (m *matching) filterGradient(dw matrix) {
	clear(dw.Data)
	m.addOuter(dw, m.f, m.e)
	m.addOuter(dw, m.d, m.x)
}

// addOuter adds a bᵀ to sum.
func (m *matching) addOuter(sum, a, b matrix) {
	m.other.Resize(b.Cols, b.Rows)
	kernel.TransposeTo(m.other, b)
	kernel.MulAdd(sum, a, m.other)
}

// perSample turns sums over count samples into means.
func perSample(value float64, gradients []matrix, count int) float64 {
	for _, g := range gradients {
		kernel.Scale(g.Data, g.Data, 1/float32(count))
	}
	return value / float64(count)
}

// weightRate is the step of a weight's logarithm. Higher rates find the weights
// sooner, and let more units die before their filters have settled.
const weightRate = 0.03

// logWeights returns the parameter that keeps n weights positive.
func logWeights(n int, start float64) parameter {
	row := kernel.NewMatrix(1, n)
	kernel.Affine(row.Data, row.Data, 0, float32(math.Log(start)))
	return parameter{start: row, rate: weightRate}
}

// weightsOf undoes logWeights.
func weightsOf(logs matrix) matrix {
	weights := logs.Clone()
	for k, v := range weights.Data {
		weights.Data[k] = float32(math.Exp(float64(v)))
	}
	return weights
}

// randomFilters returns a matrix of Gaussian values.
func (r *run) randomFilters(count, length int) matrix {
	return linalg.Gaussian(r.random("filters"), count, length)
}
