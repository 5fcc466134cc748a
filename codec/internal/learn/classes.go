package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"gonum.org/v1/gonum/mat"
)

// A classLearner fits the predictors and bases of a family to the blocks that were given each class.
//
// At first a class is a Student density: its basis spans the principal axes of its blocks, its predictor is a
// weighted regression, and its functions are the principal axes of what that leaves. Later both take Newton
// steps on Σ w c², where each coefficient's weight w falls as it or its scale grows, much as the cost of coding
// it does. That makes the coefficients sparse, as ICA does.
type classLearner struct {
	*lossy.Family
	cosines           bool
	predictors, bases kernel.Matrix
	moments           []moments
	// These have a row for each of one class's samples.
	targets, weighted, transformed, residuals, weights, pulls, spare kernel.Matrix
}

// moments are sums over one class's samples, with b the border, t the coefficients, c those less their
// prediction, r what the basis leaves out, and u the weight of that.
type moments struct {
	// second is that of the targets, each weighted as a whole.
	second kernel.Matrix
	// The gradients are Σ b (wc)ᵀ, Σ (wc) cᵀ and Σ (ut - wc) rᵀ.
	predictor, rotation, span kernel.Matrix
	// curvature is Σ w (c²)ᵀ. totals has Σ w |b|², Σ ut² - wc², and the number of samples in its rows.
	curvature, totals kernel.Matrix
}

func (m *moments) all() []kernel.Matrix {
	return []kernel.Matrix{m.second, m.curvature, m.totals}
}

func (m *moments) gradients() []kernel.Matrix {
	return []kernel.Matrix{m.predictor, m.rotation, m.span}
}

func (m *moments) count() *float32 { return &m.totals.Row(2)[0] }

const (
	// studentEnergy is the residual energy at which a block counts half.
	studentEnergy = 16
	// A class is drawn towards its family's mean by so many made-up samples.
	familySamples = 100
	// maxTurn limits the angle by which a function turns in one refit, and damping is added to its curvature.
	maxTurn, damping = 0.2, 100
)

const (
	// The shares of a Newton step that predictors and bases take. The weights follow the coefficients, so
	// the true curvature is less than the computed.
	predictorRate, basisRate, spanRate = 1.2, 2.4, 1.6
	// w = 1 / (1 + ownWeight c² + scaleWeight scale²), in the coefficient's step.
	ownWeight, scaleWeight = 0.4, 0.5
)

func newClassLearner(d *lossy.Draft, f *lossy.Family, cosines bool) *classLearner {
	k, n, matrix := f.Functions, f.Pixels+f.Border, kernel.NewMatrix
	l := &classLearner{Family: f, cosines: cosines}
	l.predictors = kernel.View(f.Classes*f.Border, k, d.Tables[f.Prefix+"predictor"])
	l.bases = kernel.View(f.Bases()*k, f.Pixels, d.Tables[f.Prefix+"basis"])
	// Every basis starts as the lowest cosines.
	frequencies := make([]float32, f.Pixels)
	for i := range frequencies {
		frequencies[i] = -float32(i/f.Core*(i/f.Core) + i%f.Core*(i%f.Core))
	}
	lowest := linalg.PickRows(linalg.Cosines(f.Core), largestFirst(frequencies)[:k])
	for class := range f.Bases() {
		l.moments = append(l.moments, moments{
			matrix(n, n), matrix(f.Border, k), matrix(k, k), matrix(k, f.Pixels), matrix(k, k), matrix(3, k),
		})
		kernel.Copy(l.basis(class), lowest)
	}
	if f.Core < f.Side {
		copy(d.Tables[f.Prefix+"enlarge"], linalg.Mul(linalg.LineCosines(f.Core).Transpose(),
			linalg.RowRange(linalg.LineCosines(f.Side), 0, f.Core)).Data)
	}
	return l
}

func (l *classLearner) basis(class int) kernel.Matrix {
	return l.bases.Slice(class*l.Functions, (class+1)*l.Functions, 0, l.Pixels)
}

// predictor returns zeros for a class of copies.
func (l *classLearner) predictor(class int) kernel.Matrix {
	if class >= l.Classes {
		return kernel.NewMatrix(l.Border, l.Functions)
	}
	return l.predictors.Slice(class*l.Border, (class+1)*l.Border, 0, l.Functions)
}

func (l *classLearner) state() []kernel.Matrix {
	state := []kernel.Matrix{l.predictors, l.bases}
	for _, m := range l.moments {
		state = slices.Concat(state, m.all(), m.gradients())
	}
	return state
}

func largestFirst(values []float32) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

// seed gives the first blocks their classes: in bands of contrast, and within a band by the direction of their
// edges. Those that are nearer to the vertical are transposed.
func (l *classLearner) seed(samples []*sample) {
	type block struct {
		*sample
		energy, angle float64
	}
	var blocks []block
	for _, s := range samples {
		var xx, xy, yy float64
		for i, n := 0, l.Core; i < n*(n-1); i++ {
			if i%n < n-1 {
				rising, falling := float64(s.Target[i+1]-s.Target[i+n]), float64(s.Target[i+n+1]-s.Target[i])
				xx, xy, yy = xx+rising*rising, xy+rising*falling, yy+falling*falling
			}
		}
		if xy < 0 {
			l.Transpose(s.Target)
		}
		blocks = append(blocks, block{s, xx + yy, math.Atan2(2*math.Abs(xy), xx-yy)})
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.energy, b.energy) })
	bands := max(int(math.Round(math.Sqrt(float64(l.Classes)/3))), 1)
	for band := range bands {
		members := blocks[band*len(blocks)/bands : (band+1)*len(blocks)/bands]
		slices.SortStableFunc(members, func(a, b block) int { return cmp.Compare(a.angle, b.angle) })
		for i, b := range members {
			b.Symbol = 2 * ((band*len(members) + i) * l.Classes / (bands * len(members)))
		}
	}
}

// observe adds blocks to their classes' moments: those of a Student density, or those for Newton's steps.
func (l *classLearner) observe(samples []*sample, student bool) {
	members := make([][]*sample, len(l.moments))
	for _, s := range samples {
		if !s.Split {
			members[s.Symbol/2] = append(members[s.Symbol/2], s)
		}
	}
	for class, members := range members {
		m, n, all := &l.moments[class], len(members), l.Pixels+l.Border
		if n == 0 {
			continue
		}
		*m.count() += float32(n)
		l.targets.Resize(n, all)
		l.weighted.Resize(n, all)
		for _, matrix := range []*kernel.Matrix{&l.transformed, &l.residuals, &l.weights, &l.pulls, &l.spare} {
			matrix.Resize(n, l.Functions)
		}
		for i, s := range members {
			copy(l.targets.Row(i), s.Target)
		}
		kernel.MulTB(l.transformed, l.targets.Slice(0, n, 0, l.Pixels), l.basis(class))
		kernel.Mul(l.residuals, l.targets.Slice(0, n, l.Pixels, all), l.predictor(class))
		kernel.Combine(l.residuals.Data, l.transformed.Data, l.residuals.Data, 1, -1)
		if !student {
			l.observeCoefficients(class, members)
			continue
		}
		for i := range members {
			c := l.residuals.Row(i)
			kernel.Scale(l.weighted.Row(i), l.targets.Row(i), 1/(1+kernel.Dot(c, c)/studentEnergy))
		}
		kernel.MulTAAdd(m.second, l.weighted, l.targets)
	}
}

func (l *classLearner) observeCoefficients(class int, members []*sample) {
	m, n, all, squares := &l.moments[class], len(members), l.Pixels+l.Border, l.spare
	borders, weightedBorders := l.targets.Slice(0, n, l.Pixels, all), l.weighted.Slice(0, n, l.Pixels, all)
	kernel.Product(squares.Data, l.residuals.Data, l.residuals.Data)
	for i, s := range members {
		w, mean := l.weights.Row(i), float32(0)
		for j, square := range squares.Row(i) {
			w[j] = 1 / (s.Steps[j]*s.Steps[j]*(1+scaleWeight*s.scales[j]*s.scales[j]) + ownWeight*square)
			mean += w[j]
		}
		kernel.Scale(weightedBorders.Row(i), borders.Row(i), mean/float32(l.Functions))
		kernel.Axpy(m.totals.Row(0), w, kernel.Dot(borders.Row(i), borders.Row(i)))
	}
	kernel.Product(l.pulls.Data, l.weights.Data, l.residuals.Data)
	kernel.MulTAAdd(m.second.Slice(l.Pixels, all, l.Pixels, all), weightedBorders, borders)
	kernel.MulTAAdd(m.predictor, borders, l.pulls)
	if l.cosines {
		return
	}
	kernel.MulTAAdd(m.rotation, l.pulls, l.residuals)
	kernel.MulTAAdd(m.curvature, l.weights, squares)
	if l.Functions == l.Pixels {
		return
	}
	// The part of the span's gradient that lies within the basis is taken out when it is used.
	for i, s := range members {
		last := s.Steps[l.Functions-1]
		for j, t := range l.transformed.Row(i) {
			pull := l.pulls.Row(i)[j]
			l.spare.Row(i)[j] = t/(last*last) - pull
			m.totals.Row(1)[j] += max(t*t/(last*last)-pull*l.residuals.Row(i)[j], 0)
		}
	}
	kernel.MulTAAdd(m.span, l.spare, l.targets.Slice(0, n, 0, l.Pixels))
}

// refit changes every class that has samples, and keeps a share of its moments.
func (l *classLearner) refit(student bool, rate, memory float32) {
	pooled, count := kernel.NewMatrix(l.Pixels+l.Border, l.Pixels+l.Border), float32(1)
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
		if student {
			l.fitStudent(class, second, *m.count()+familySamples)
		} else {
			l.stepPredictor(class, second, rate)
			l.stepBasis(class, rate)
		}
		for _, gradient := range m.gradients() {
			clear(gradient.Data)
		}
		for _, sums := range m.all() {
			kernel.Scale(sums.Data, sums.Data, memory)
		}
	}
}

// regress returns x with (Σ b bᵀ + ridge) x = rhs, the sum being part of second.
func (l *classLearner) regress(second, rhs kernel.Matrix, count float32) kernel.Matrix {
	// The ridge stands for noise in the border: a little of a step, and what rounding the sums to float32 leaves.
	const noise, rounding = 0.01, 1e-5
	system := second.Slice(l.Pixels, second.Rows, l.Pixels, second.Cols).Clone()
	linalg.AddDiagonal(system, noise*count+rounding*float32(linalg.Trace(system))/float32(l.Border))
	var factors mat.Cholesky
	var x mat.Dense
	if !factors.Factorize(mat.NewSymDense(l.Border, linalg.ToDense(system).RawMatrix().Data)) ||
		factors.SolveTo(&x, linalg.ToDense(rhs)) != nil {
		return kernel.NewMatrix(rhs.Rows, rhs.Cols)
	}
	return linalg.FromDense(&x)
}

// variances returns that of each row of axes under a covariance.
func variances(axes, covariance kernel.Matrix) []float32 {
	images, values := linalg.Mul(axes, covariance), make([]float32, axes.Rows)
	for j := range values {
		values[j] = kernel.Dot(images.Row(j), axes.Row(j))
	}
	return values
}

// principalAxes improves on orthonormal axes by orthogonal iteration.
func principalAxes(axes, covariance kernel.Matrix) kernel.Matrix {
	const rounds, ridge = 6, 1e-5
	covariance = linalg.Scaled(float32(1/(linalg.Trace(covariance)+1)), covariance)
	linalg.AddDiagonal(covariance, ridge)
	for range rounds {
		axes = linalg.Mul(linalg.PickRows(axes, largestFirst(variances(axes, covariance))), covariance)
		gramSchmidt(axes)
		gramSchmidt(axes)
	}
	return axes
}

func gramSchmidt(m kernel.Matrix) {
	for i := range m.Rows {
		v := m.Row(i)
		for j := range i {
			kernel.Axpy(v, m.Row(j), -kernel.Dot(v, m.Row(j)))
		}
		linalg.ToUnitNorm(v, v)
	}
}

func (l *classLearner) fitStudent(class int, second kernel.Matrix, count float32) {
	own, span := second.Slice(0, l.Pixels, 0, l.Pixels).Clone(), l.basis(class)
	if l.cosines {
		all := linalg.Cosines(l.Core)
		span = linalg.PickRows(all, largestFirst(variances(all, own))[:l.Functions])
	} else if l.Functions < l.Pixels {
		span = principalAxes(span, own)
	}
	across := span.Transpose()
	cross := linalg.Mul(second.Slice(l.Pixels, second.Rows, 0, l.Pixels), across)
	predictor, axes := l.regress(second, cross, count), linalg.Identity(l.Functions)
	covariance := linalg.Combine(1, linalg.Mul(span, linalg.Mul(own, across)), -1,
		linalg.Mul(cross.Transpose(), predictor))
	if !l.cosines {
		axes = principalAxes(axes, covariance)
	}
	axes = linalg.PickRows(axes, largestFirst(variances(axes, covariance)))
	kernel.Copy(l.basis(class), linalg.Mul(axes, span))
	kernel.MulTB(l.predictor(class), predictor, axes)
}

// stepPredictor shares one curvature among the coefficients, scaled for each by its mean weight.
func (l *classLearner) stepPredictor(class int, second kernel.Matrix, rate float32) {
	m, mean := &l.moments[class], float32(0)
	step := l.regress(second, m.predictor, *m.count()+familySamples)
	for _, total := range m.totals.Row(0) {
		mean += total / float32(l.Functions)
	}
	predictor := l.predictor(class)
	for j, total := range m.totals.Row(0) {
		for i := range step.Rows {
			predictor.Row(i)[j] += step.Row(i)[j] * rate * predictorRate * (mean + 1) / (total + mean/20 + 1)
		}
	}
}

// stepBasis turns each pair of functions as if the others stood still, and each function out of the span.
func (l *classLearner) stepBasis(class int, rate float32) {
	if l.cosines {
		return
	}
	m, basis, turn := &l.moments[class], l.basis(class), kernel.NewMatrix(l.Functions, l.Functions)
	for i := range l.Functions {
		for j := range i {
			slope := m.rotation.Row(i)[j] - m.rotation.Row(j)[i]
			curvature := m.curvature.Row(i)[j] + m.curvature.Row(j)[i] - m.curvature.Row(i)[i] - m.curvature.Row(j)[j]
			angle := min(max(-rate*basisRate*slope/(max(curvature, 0)+damping), -maxTurn), maxTurn)
			turn.Row(i)[j], turn.Row(j)[i] = angle, -angle
		}
	}
	before := basis.Clone()
	across := before.Transpose()
	kernel.MulAdd(basis, turn, before)
	if l.Functions < l.Pixels {
		outwards := linalg.Combine(1, m.span, -1, linalg.Mul(linalg.Mul(m.span, across), before))
		for j, curvature := range m.totals.Row(1) {
			share := rate * spanRate / (curvature + damping)
			kernel.Axpy(basis.Row(j), outwards.Row(j), min(share, maxTurn/float32(kernel.Norm(outwards.Row(j))+1e-9)))
		}
	}
	gramSchmidt(basis)
	// The prediction of the pixels stays as it was.
	predictor := l.predictor(class)
	kernel.MulTB(predictor, predictor.Clone(), linalg.Mul(basis, across))
}
