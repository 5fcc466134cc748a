package posterior

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/lasso"
)

const (
	// sparseWeight is that of the log prior times the √2 of a Laplace density.
	// More removes more noise, and more texture.
	sparseWeight = 0.85
	// The search for a sparse code stops at sparseTolerance, or after sparseSteps
	// for each dimension. An exact one takes three times as long, and is no better.
	sparseTolerance, sparseSteps = 0.2, 2
	// Log cosh is a parabola for responses of up to one deviation, where those of
	// photographs have a peak. They are multiplied by energySharpness, and the
	// energy by energyWeight, which takes it nearer to a sum of magnitudes.
	energySharpness, energyWeight = 2.6, 0.5
	// energySteps is the number of steps. Further ones gain under 0.01 dB each.
	energySteps = 3
	// No component moves by more than mostNoise deviations of its noise. What is
	// further from the estimate is detail that the bank has no units for.
	mostNoise = 3
)

// An inference sets estimate to the MAP estimates, under a bank, of the columns of
// noisy. Both count in deviations of the noise, and each column has its contrast.
// estimate starts as that under a Gaussian.
type inference func(w *bankSpace, estimate, noisy kernel.Matrix, contrast []float32)

// A bankSpace is the memory for inference.
type bankSpace struct {
	solver             lasso.Solver
	noisy, estimate, a kernel.Matrix // of the size of the first group
	s, b               kernel.Matrix // of the size of the bank
	factors            kernel.Matrix // rows of a value for each patch
}

// shrinkJointly replaces the responses of the first group by their changes.
func (w *workspace) shrinkJointly(b noisyBasis, x batch) {
	contrast, row, n := w.rows.Row(0), w.rows.Row(1), b.groups[0].end
	w.noisy.Resize(n, len(row))
	w.estimate.Resize(n, len(row))
	for i, variance := range b.variances[:n] {
		gain := float32(1 / math.Sqrt(float64(variance)))
		kernel.Scale(w.noisy.Row(i), w.u.Row(i), gain)
		kernel.Scale(row, contrast, b.shares[i])
		kernel.Wiener(w.u.Row(i), x.kept, row, variance)
		kernel.Combine(w.estimate.Row(i), w.noisy.Row(i), w.u.Row(i), 1, gain)
	}
	b.infer(&w.bankSpace, w.estimate, w.noisy, contrast)
	for i, variance := range b.variances[:n] {
		change, deviation := w.u.Row(i), float32(math.Sqrt(float64(variance)))
		kernel.Combine(change, w.estimate.Row(i), w.noisy.Row(i), deviation, -deviation)
		kernel.Clamp(change, change, -mostNoise*deviation, mostNoise*deviation)
	}
}

// under returns inference for noise of the given variance in each component.
func (b *bank) under(variances []float32) inference {
	if b.weights != nil {
		filters := b.filters.Transpose()
		scaleRows(filters, variances, 0.5)
		return energyInference(filters.Transpose(), b.weights)
	}
	features := b.features.Clone()
	scaleRows(features, variances, -0.5)
	return sparseInference(features)
}

// scaleRows multiplies each row of m by a power of its factor.
func scaleRows(m kernel.Matrix, factors []float32, power float64) {
	for i, row := range kernel.Rows(m) {
		kernel.Scale(row, row, float32(math.Pow(float64(factors[i]), power)))
	}
}

// sparseInference minimizes |y - A s|²/2 + sparseWeight Σ|s| / sqrt(contrast), and
// takes A s for the estimate.
func sparseInference(features kernel.Matrix) inference {
	basis, synthesis := lasso.NewBasis(features, false), features.Transpose()
	return func(w *bankSpace, estimate, noisy kernel.Matrix, contrast []float32) {
		w.a.Resize(noisy.Cols, noisy.Rows)
		w.s.Resize(noisy.Cols, features.Cols)
		w.factors.Resize(1, noisy.Cols)
		for j, c := range contrast {
			w.factors.Data[j] = float32(sparseWeight / math.Sqrt(float64(c)))
		}
		kernel.TransposeTo(w.a, noisy)
		w.solver.Tolerance, w.solver.Steps = sparseTolerance, sparseSteps*noisy.Rows
		w.solver.Solve(w.s, w.a, basis, w.factors.Data...)
		kernel.Mul(w.a, w.s, synthesis)
		kernel.TransposeTo(estimate, w.a)
	}
}

// energyInference minimizes |y - x|²/2 + energyWeight Σ α log cosh(g w·x), where
// g is energySharpness / sqrt(contrast). The curvature of that sum is greatest at
// zero, and diagonal there. Each step goes to the minimum of the parabola that has it.
func energyInference(filters kernel.Matrix, weights []float32) inference {
	forces := filters.Clone()
	scaleRows(forces, weights, 1)
	kernel.Scale(forces.Data, forces.Data, energyWeight)
	forces = forces.Transpose()
	curvatures := make([]float32, forces.Rows)
	for i, column := range kernel.Rows(filters.Transpose()) {
		curvatures[i] = kernel.Dot(column, forces.Row(i))
	}
	return func(w *bankSpace, x, noisy kernel.Matrix, contrast []float32) {
		w.a.Resize(x.Rows, x.Cols)
		w.s.Resize(filters.Rows, x.Cols)
		w.b.Resize(filters.Rows, x.Cols)
		w.factors.Resize(4, x.Cols)
		gain, variance, unused := w.factors.Row(0), w.factors.Row(1), w.factors.Row(2)
		for j, c := range contrast {
			gain[j] = float32(energySharpness / math.Sqrt(float64(c)))
			variance[j] = 1 / (gain[j] * gain[j])
		}
		for range energySteps {
			for i := range x.Rows {
				kernel.Product(w.a.Row(i), x.Row(i), gain)
			}
			kernel.Mul(w.s, filters, w.a)
			for k := range w.s.Rows {
				kernel.LogCosh(w.b.Row(k), unused, w.s.Row(k))
			}
			kernel.Mul(w.a, forces, w.b)
			for i, curvature := range curvatures {
				// Wiener leaves the slope times g - 1, for g = 1 / (1 + curvature gain²).
				slope := w.factors.Row(3)
				kernel.Combine(slope, x.Row(i), noisy.Row(i), 1, -1)
				kernel.AddProduct(slope, w.a.Row(i), gain)
				kernel.Axpy(x.Row(i), slope, -1)
				kernel.Wiener(slope, unused, variance, curvature)
				kernel.Axpy(x.Row(i), slope, -1)
			}
		}
	}
}
