package codec

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"gonum.org/v1/gonum/mat"
)

// A classLearner fits the predictors and bases of a family to the blocks that
// the encoder gave each class.
//
// At first a class is a Student density: its predictor is a weighted regression
// and its basis the principal axes of what is left. Later both take Newton steps
// on Σ w c², where each coefficient's weight w falls as it or its scale grows,
// much as the cost of coding it does. That makes the coefficients sparse, as ICA
// does.
type classLearner struct {
	*draft
	*family
	cosines bool
	moments []moments
	// One class's samples, a row each.
	targets, weighted, coefficients, weights, squares kernel.Matrix
}

// moments are the sums over one class's samples.
type moments struct {
	// second is that of the targets, each weighted as a whole.
	second kernel.Matrix
	// With b the border: Σ b (wc)ᵀ, Σ (wc) cᵀ and Σ w (c²)ᵀ.
	pull, twist, stiffness kernel.Matrix
	// totals has Σ w |b|² for each coefficient, then the number of samples.
	totals kernel.Matrix
}

func (m *moments) all() []kernel.Matrix {
	return []kernel.Matrix{m.second, m.pull, m.twist, m.stiffness, m.totals}
}

func (m *moments) count() *float32 { return &m.totals.Data[len(m.totals.Data)-1] }

const (
	// studentEnergy is the residual energy at which a block counts half.
	studentEnergy = 16
	// A class is drawn towards its family's mean by so many made-up samples.
	familySamples = 100
	// The shares of a Newton step that predictors and bases take. The weights
	// follow the coefficients, so the true curvature is less than the computed.
	predictorRate = 1.5
	basisRate     = 3
	// maxTurn limits the angle by which two functions turn in one refit.
	maxTurn = 0.2
	// w = 1 / (1 + ownWeight c² + scaleWeight scale²)
	ownWeight, scaleWeight = 0.4, 0.5
)

func newClassLearner(d *draft, f *family, cosines bool) *classLearner {
	l, matrix, n := &classLearner{draft: d, family: f, cosines: cosines}, kernel.NewMatrix, d.dims+d.border
	for range f.classes {
		l.moments = append(l.moments, moments{matrix(n, n), matrix(d.border, d.dims), matrix(d.dims, d.dims), matrix(d.dims, d.dims), matrix(1, d.dims+1)})
	}
	return l
}

func (l *classLearner) state() (state []kernel.Matrix) {
	for _, m := range l.moments {
		state = append(state, m.all()...)
	}
	return state
}

// seed gives the first blocks their classes: in bands of contrast, and within a
// band by the direction of their edges.
func (l *classLearner) seed(samples []*sample) {
	type block struct {
		*sample
		energy, angle float64
	}
	var blocks []block
	for _, s := range samples {
		if s.split {
			continue
		}
		var xx, xy, yy float64
		for i, n := 0, l.Block; i < n*(n-1); i++ {
			if i%n < n-1 {
				rising, falling := float64(s.target[i+1]-s.target[i+n]), float64(s.target[i+n+1]-s.target[i])
				xx, xy, yy = xx+rising*rising, xy+rising*falling, yy+falling*falling
			}
		}
		blocks = append(blocks, block{s, xx + yy, math.Atan2(2*xy, xx-yy)})
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.energy, b.energy) })
	classes := l.family.classes
	bands := int(math.Round(math.Sqrt(float64(classes) / 5)))
	for band := range bands {
		members := blocks[band*len(blocks)/bands : (band+1)*len(blocks)/bands]
		slices.SortStableFunc(members, func(a, b block) int { return cmp.Compare(a.angle, b.angle) })
		for i, b := range members {
			b.class = (band*len(members) + i) * classes / (bands * len(members))
		}
	}
}

// observe adds blocks to their classes' moments.
func (l *classLearner) observe(samples []*sample, forward []kernel.Matrix, principal bool) {
	members := make([][]*sample, len(l.moments))
	for _, s := range samples {
		if !s.split {
			members[s.class] = append(members[s.class], s)
		}
	}
	for class, members := range members {
		m, n := &l.moments[class], len(members)
		l.targets.Resize(n, l.dims+l.border)
		l.weighted.Resize(n, l.dims+l.border)
		l.coefficients.Resize(n, l.dims)
		for i, s := range members {
			copy(l.targets.Row(i), s.target)
		}
		kernel.Mul(l.coefficients, l.targets, forward[l.firstClass+class])
		if *m.count() += float32(n); n > 0 && !principal {
			l.observeCoefficients(m, members)
			continue
		}
		for i := range members {
			c := l.coefficients.Row(i)
			kernel.Scale(l.weighted.Row(i), l.targets.Row(i), 1/(1+kernel.Dot(c, c)/studentEnergy))
		}
		kernel.MulTAAdd(m.second, l.weighted, l.targets)
	}
}

func (l *classLearner) observeCoefficients(m *moments, members []*sample) {
	n, all := len(members), l.dims+l.border
	l.weights.Resize(n, l.dims)
	l.squares.Resize(n, l.dims)
	kernel.Product(l.squares.Data, l.coefficients.Data, l.coefficients.Data)
	borders, weightedBorders, pulls := l.targets.Slice(0, n, l.dims, all), l.weighted.Slice(0, n, l.dims, all), l.weighted.Slice(0, n, 0, l.dims)
	for i, s := range members {
		w, mean := l.weights.Row(i), float32(0)
		for j, square := range l.squares.Row(i) {
			w[j] = 1 / (1 + ownWeight*square + scaleWeight*s.scales[j]*s.scales[j])
			mean += w[j] / float32(l.dims)
		}
		kernel.Product(pulls.Row(i), w, l.coefficients.Row(i))
		kernel.Scale(weightedBorders.Row(i), borders.Row(i), mean)
		kernel.Axpy(m.totals.Data[:l.dims], w, kernel.Dot(borders.Row(i), borders.Row(i)))
	}
	kernel.MulTAAdd(m.second.Slice(l.dims, all, l.dims, all), weightedBorders, borders)
	kernel.MulTAAdd(m.pull, borders, pulls)
	kernel.MulTAAdd(m.twist, pulls, l.coefficients)
	kernel.MulTAAdd(m.stiffness, l.weights, l.squares)
}

// refit changes every class that has samples.
func (l *classLearner) refit(principal bool, rate, memory float32) {
	pooled, count := kernel.NewMatrix(l.dims+l.border, l.dims+l.border), float32(1)
	for _, m := range l.moments {
		kernel.Axpy(pooled.Data, m.second.Data, 1)
		count += *m.count()
	}
	second := pooled.Clone()
	for class := range l.moments {
		m := &l.moments[class]
		if *m.count() < 1 {
			continue
		}
		kernel.Combine(second.Data, m.second.Data, pooled.Data, 1, familySamples/count)
		if principal {
			l.fitStudent(class, second, *m.count()+familySamples)
		} else {
			l.stepPredictor(class, second, m, rate)
			l.stepBasis(class, m, rate)
		}
		clear(m.pull.Data)
		clear(m.twist.Data)
		for _, sums := range m.all() {
			kernel.Scale(sums.Data, sums.Data, memory)
		}
	}
}

// regress returns x with (Σ b bᵀ + ridge) x = rhs, the sum being part of second.
func (l *classLearner) regress(second, rhs kernel.Matrix, count float32) kernel.Matrix {
	// The ridge stands for noise in the border: a little of a step, and what
	// rounding the sums to float32 leaves.
	const noise, rounding = 0.01, 1e-5
	system, x := dense(second.Slice(l.dims, second.Rows, l.dims, second.Cols)), kernel.NewMatrix(rhs.Rows, rhs.Cols)
	ridge := noise*float64(count) + rounding*mat.Trace(system)/float64(l.border)
	for i := range l.border {
		system.Set(i, i, system.At(i, i)+ridge)
	}
	var factors mat.Cholesky
	var inverse mat.SymDense
	if factors.Factorize(mat.NewSymDense(l.border, system.RawMatrix().Data)) && factors.InverseTo(&inverse) == nil {
		var product mat.Dense
		product.Mul(&inverse, dense(rhs))
		for i, v := range product.RawMatrix().Data {
			x.Data[i] = float32(v)
		}
	}
	return x
}

func dense(m kernel.Matrix) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, widen(m.Clone().Data, 1)) }

func (l *classLearner) fitStudent(class int, second kernel.Matrix, count float32) {
	cross := second.Slice(l.dims, second.Rows, 0, l.dims)
	predictor, basis := l.ofClass(l.family, predictorPart, class), l.ofClass(l.family, basisPart, class)
	kernel.Copy(predictor, l.regress(second, cross, count))
	covariance := kernel.NewMatrix(l.dims, l.dims)
	kernel.MulTA(covariance, cross, predictor)
	kernel.Combine(covariance.Data, second.Slice(0, l.dims, 0, l.dims).Clone().Data, covariance.Data, 1, -1)
	axes := linalg.Cosines(l.Block)
	var eigen mat.EigenSym
	if !l.cosines && eigen.Factorize(mat.NewSymDense(l.dims, widen(covariance.Data, 1)), true) {
		var vectors mat.Dense
		eigen.VectorsTo(&vectors)
		for i := range axes.Data {
			axes.Data[i] = float32(vectors.At(i%l.dims, i/l.dims))
		}
	}
	images, variances, order := kernel.NewMatrix(l.dims, l.dims), make([]float32, l.dims), make([]int, l.dims)
	kernel.Mul(images, axes, covariance)
	for j := range order {
		order[j], variances[j] = j, kernel.Dot(images.Row(j), axes.Row(j))
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(variances[b], variances[a]) })
	for j, from := range order {
		copy(basis.Row(j), axes.Row(from))
	}
}

// stepPredictor shares one curvature among the coefficients, scaled for each by
// its mean weight.
func (l *classLearner) stepPredictor(class int, second kernel.Matrix, m *moments, rate float32) {
	step, totals, mean := l.regress(second, m.pull, *m.count()+familySamples), m.totals.Data[:l.dims], float32(0)
	for _, total := range totals {
		mean += total / float32(l.dims)
	}
	for i := range step.Rows {
		for j, total := range totals {
			step.Row(i)[j] *= rate * predictorRate * (mean + 1) / (total + mean/20 + 1)
		}
	}
	kernel.MulAdd(l.ofClass(l.family, predictorPart, class), step, l.ofClass(l.family, basisPart, class))
}

// stepBasis turns each pair of functions as if the others stood still.
func (l *classLearner) stepBasis(class int, m *moments, rate float32) {
	if l.cosines {
		return
	}
	const damping = 100
	basis, turn := l.ofClass(l.family, basisPart, class), kernel.NewMatrix(l.dims, l.dims)
	for i := range l.dims {
		for j := range i {
			slope := m.twist.Row(i)[j] - m.twist.Row(j)[i]
			curvature := m.stiffness.Row(i)[j] + m.stiffness.Row(j)[i] - m.stiffness.Row(i)[i] - m.stiffness.Row(j)[j]
			angle := min(max(-rate*basisRate*slope/(max(curvature, 0)+damping), -maxTurn), maxTurn)
			turn.Row(i)[j], turn.Row(j)[i] = angle, -angle
		}
	}
	kernel.MulAdd(basis, turn, basis.Clone())
	for i := range l.dims {
		v := basis.Row(i)
		for j := range i {
			kernel.Axpy(v, basis.Row(j), -kernel.Dot(v, basis.Row(j)))
		}
		kernel.Scale(v, v, float32(1/math.Sqrt(float64(kernel.Dot(v, v)))))
	}
}
