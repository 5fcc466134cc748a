package posterior

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// fieldSteps is the number of steps towards a field's MAP estimate. Time and the
	// border of a tile grow with it.
	fieldSteps = 4
	// A field knows images with noise as strong as that to be removed. Sharpened by
	// a factor, it knows those with so many times less. The factor grows from
	// firstSharpness to lastSharpness: a quicker rise leaves specks of noise.
	firstSharpness, lastSharpness = 1.8, 4.2
	// fieldWeight is that of the log prior against the log-likelihood. More removes
	// more noise, and more texture.
	fieldWeight = 2
)

// A noisyField is a Markov random field whose responses count in deviations of
// their noise.
type noisyField struct {
	filters kernel.Matrix
	// forces has a column for each filter: the energy's gradient for each unit of
	// s/(1 + s²), times the number of patches that a sweep averages.
	forces kernel.Matrix
}

// fieldUnder rescales a field from the noise that it was learned with to that of
// the spectrum.
func fieldUnder(f *prior.Features, spectrum *prior.Spectrum) noisyField {
	filters := f.Filters.Clone()
	kernel.Scale(filters.Data, filters.Data, float32(f.Noise))
	forces := filters.Clone()
	for k, variance := range spectrum.Variances(filters, f.Patch) {
		deviation := float32(math.Sqrt(float64(variance)/max(kernel.SumOfSquares(filters.Row(k)), minVariance) +
			minVariance))
		kernel.Scale(filters.Row(k), filters.Row(k), 1/deviation)
		kernel.Scale(forces.Row(k), forces.Row(k), 2*f.Weights.Row(0)[k]*deviation*float32(f.Pixels()))
	}
	return noisyField{filters, forces.Transpose()}
}

// descend sets the estimate in the sweep's region by gradient steps on
// |x - y|²/2 + fieldWeight E(a x). The energy E has many minima, so its sharpness a
// starts low. A step's length is one over the curvature, 1 + fieldWeight a², that
// the sum has on noise alone.
func (p *Pass) descend(s sweep, f noisyField) {
	s.lattice = lattice{patch: p.patch, period: 1, offsets: []image.Point{{}}}
	y, targets := s.source, [2]kernel.Matrix{s.level.estimate[s.plane].Matrix, p.first}
	for later := fieldSteps - 1; later >= 0; later-- {
		a := float32(lastSharpness * math.Pow(firstSharpness/lastSharpness, float64(later)/(fieldSteps-1)))
		s.shrink = func(x batch) { p.push(f, x, a) }
		x, length := targets[later%2], 1/(1+fieldWeight*a*a)
		p.run(s.widened(later), x)
		kernel.Combine(x.Data, x.Data, y.Data, 1-length, length)
		s.source = x
	}
}

// push replaces patches by their terms of the gradient of -E(a x)/a².
func (w *workspace) push(f noisyField, x batch, a float32) {
	w.u.Resize(f.filters.Rows, x.noisy.Cols)
	w.rows.Resize(1, x.noisy.Cols)
	kernel.Mul(w.u, f.filters, x.noisy)
	clear(x.kept)
	for k := range w.u.Rows {
		// Wiener's change to s under a signal of variance s² is -s/(1 + a² s²).
		s, square := w.u.Row(k), w.rows.Row(0)
		kernel.Product(square, s, s)
		kernel.Wiener(s, x.kept, square, 1/(a*a))
	}
	kernel.Mul(x.noisy, f.forces, w.u)
	for j := range x.kept {
		x.kept[j] = 1 // all patches weigh the same
	}
}
