package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

const (
	// factorColumns of a factor are swept together, in the cache. It is an odd number
	// of panels, so that rows do not share cache sets.
	factorColumns = 15 * panelValues
	// The momentum starts at firstMomentum and grows while the objective falls, up to a
	// ceiling. A rise undoes the step, cuts the momentum, and brings the ceiling down to
	// the value that failed.
	firstMomentum, momentumGrowth, ceilingGrowth, momentumCut = 0.5, 1.1, 1.05, 0.6
	// leastMomentum is so small that a step fails only by rounding error.
	leastMomentum = 0.02
	// Gains are measured against the objective, but held between these shares of |X|²/2:
	// a nearly exact fit would go on for ever, and most of a loose one cannot be gained.
	closeFit, looseFit = 0.004, 0.03
	// A slow start is a saddle more often than a minimum, while late steps polish what
	// no picture shows. So the tolerance is scaled by (step / evenStep)⁶, up to mostSlack.
	evenStep, mostSlack = 42, 200
	// cancellation, times |X|²/2, is the objective below which it is no longer found
	// well enough as a difference of sums.
	cancellation = 1e-4
	// startRounds of subspace iteration on at least startSamples find the first features.
	startRounds, startSamples = 3, 1000
)

func init() {
	register(prior.KindNMF, kind{
		learn: (*run).nonNegative, defaults: Options{Patch: 12}, allDims: true,
		takes: []*Setting{componentsSetting, penaltySetting, keepMeanSetting,
			{Name: "sparseness", Usage: "sparseness `S` of each unit's responses, below 1",
				Default: "free", most: 0.9999},
			{Name: "basis-sparseness", Usage: "sparseness `S` of each feature, below 1",
				Default: "free", most: 0.9999}},
	})
}

// usualParts is the default number of features in NMF: half the pixels of its
// default patch.
const usualParts = 72

// nonNegative factorizes the ON and OFF channels of whitened patches, or plain
// samples as they are.
func (r *run) nonNegative(x matrix, layout prior.Layout) (prior.Params, error) {
	f := &prior.Features{Layout: layout, Form: prior.FormNonNegative, Mean: make([]float32, x.Cols), Penalty: r.Penalty}
	r.Components = cmp.Or(r.Components, max(1, min(x.Cols/2, x.Rows/4, usualParts)))
	switch {
	case layout.Columns == 0:
		var err error
		if f.Front, err = r.onOffFront(x, layout); err != nil {
			return nil, err
		}
		// Every other patch is negated, as the other kinds too take a patch and its negative
		// to be equally likely. Otherwise bright specks can claim most of the features.
		x = f.Input(x)
		for i := 1; i < x.Rows; i += 2 {
			on, off := x.Row(i)[:layout.Inputs()], x.Row(i)[layout.Inputs():]
			for j := range on {
				on[j], off[j] = off[j], on[j]
			}
		}
	case r.Dims > 0:
		return nil, errors.New("NMF takes these values as they are, since whitening would make some negative: " +
			"set the number of components, not that of dimensions")
	}
	if err := checkNonNegative(x, layout); err != nil {
		return nil, err
	}
	u, err := r.nearUnit(x)
	if err != nil {
		return nil, err
	}
	if err := checkFactorMemory(r.Components, x.Cols, x.Rows); err != nil {
		return nil, err
	}
	features, err := r.factorize(u)
	f.Basis = features.Transpose()
	return f, err
}

// onOffFront whitens symmetrically, so that each channel belongs to one pixel. By
// default it drops the weaker half of the dimensions, without which the channels of
// neighbouring pixels would have little in common.
func (r *run) onOffFront(x matrix, layout prior.Layout) (*prior.Front, error) {
	w, err := r.whiten(x, layout, layout.Inputs()/2)
	if err != nil {
		return nil, err
	}
	axes := w.features.Clone()
	linalg.NormalizeRows(axes)
	return &prior.Front{Expansion: prior.OnOff, Filters: linalg.Mul(axes.Transpose(), w.filters),
		Basis: linalg.Mul(w.features.Transpose(), axes)}, nil
}

func checkNonNegative(x matrix, layout prior.Layout) error {
	for i := range x.Rows {
		switch j := slices.IndexFunc(x.Row(i), func(v float32) bool { return v < 0 }); {
		case j < 0:
		case layout.Window.Side > 0:
			return fmt.Errorf("NMF needs values that are not negative, but the pictures have one of %.3g: "+
				"shift them, or learn from ON and OFF channels, which do not keep the mean", x.Row(i)[j])
		default:
			return fmt.Errorf("NMF needs values that are not negative, but row %d, column %d (counted from 0) holds "+
				"%g: shift or clip the data, or use the kind overcomplete", i, j, x.Row(i)[j])
		}
	}
	return nil
}

// A factorization minimizes |X - SᵀF|²/2 + penalty ΣS, with no value of S or F below
// zero, by hierarchical alternating least squares with extrapolation.
type factorization struct {
	unitSamples
	blocks []matrix // of Xᵀ, padded with zeros to whole panels
	energy float64  // |X|²/2
	// onS and onF are nil where a factor need only be non-negative.
	onS, onF projection
	// s and f are ahead of lastS and lastF by the momentum. All are padded with zeros.
	s, f, lastS, lastF matrix

	relaxation
	sum            orderedSum
	drives, target matrix
	workers        []factorScratch
}

type factorScratch struct{ block, rows, turned matrix }

// factorize returns the features, one a row, at unit norm.
func (r *run) factorize(u unitSamples) (matrix, error) {
	z := newFactorization(u)
	if r.Sparseness > 0 {
		z.onS = keepingLength(toSparseness(u.Rows, r.Sparseness))
	}
	if r.BasisSparseness > 0 {
		z.onF = toSparseness(u.Cols, r.BasisSparseness)
	} else if r.Penalty > 0 {
		z.onF = func(dst, v []float32) { kernel.Relu(v, v); linalg.ToUnitNorm(dst, v) }
	}
	padded := func(n int) matrix { return kernel.NewMatrix(r.Components, wholePanels(n)|panelValues) }
	start := padded(u.Cols)
	kernel.Copy(start, r.firstParts(u))
	p, err := r.beginWith(string(r.Kind), start, start.Clone(), padded(u.Rows), padded(u.Rows),
		kernel.View(1, 2, []float32{firstMomentum, 1}))
	if err != nil {
		return matrix{}, err
	}
	z.f, z.lastF, z.s, z.lastS = p.matrices[0], p.matrices[1], p.matrices[2], p.matrices[3]
	momentum, ceiling := &p.matrices[4].Data[0], &p.matrices[4].Data[1]
	perSample := u.unit * u.unit / float64(u.Rows)
	for p.Samples = u.Rows; !p.Done; {
		objective, fall := z.step(*momentum, p.Step)*perSample, math.Inf(1)
		if p.Step == 0 || objective <= p.Objective {
			fall = p.fall(objective) / min(max(objective, closeFit*z.energy*perSample), looseFit*z.energy*perSample)
			extrapolate(z.f, z.lastF, *momentum)
			kernel.Relu(z.f.Data, z.f.Data)
			*momentum, *ceiling = min(*ceiling, *momentum*momentumGrowth), min(1, *ceiling*ceilingGrowth)
		} else {
			kernel.Copy(z.f, z.lastF)
			kernel.Copy(z.s, z.lastS)
			*momentum, *ceiling = *momentum*momentumCut, *momentum
			if *momentum < leastMomentum {
				fall = 0
			}
		}
		slack := min(mostSlack, math.Pow(float64(p.Step)/evenStep, 6))
		schedule{all: u.Rows, tolerance: slack * r.Tolerance}.advance(p, fall, r.Steps)
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
	}
	linalg.NormalizeRows(z.lastF)
	return z.unpadded(z.lastF), nil
}

func newFactorization(u unitSamples) *factorization {
	z := &factorization{unitSamples: u, blocks: make([]matrix, (u.Rows+factorColumns-1)/factorColumns)}
	z.workers = make([]factorScratch, parallel.Workers(math.MaxInt))
	energies := make([]float64, len(z.blocks))
	parallel.For(len(z.blocks), func(worker, b int) {
		x := &z.workers[worker].block
		x.Resize(min(factorColumns, u.Rows-b*factorColumns), u.Cols)
		u.read(*x, b*factorColumns)
		z.blocks[b] = kernel.NewMatrix(u.Cols, wholePanels(x.Rows))
		kernel.TransposeTo(z.blocks[b], *x)
		for i := range x.Rows {
			energies[b] += linalg.SquaredNorm(x.Row(i)) / 2
		}
	})
	z.energy = floats.Sum(energies)
	return z
}

// firstParts returns the leading singular vectors of some samples, roughly, each cut
// down to its values of the stronger sign.
func (r *run) firstParts(u unitSamples) matrix {
	features, rng := kernel.NewMatrix(r.Components, u.Cols), r.random("start")
	for i := range features.Data {
		features.Data[i] = rng.Float32() - 0.5
	}
	x := kernel.NewMatrix(min(u.Rows, max(startSamples, 8*features.Rows)), u.Cols)
	u.read(x, 0)
	// Those beyond the rank of the samples stay random.
	axes := linalg.RowRange(features, 0, min(features.Rows, x.Rows, x.Cols))
	for range startRounds {
		products := linalg.Mul(linalg.Mul(x, axes.Transpose()).Transpose(), x)
		for k, v := range kernel.Rows(products) {
			for j := range k {
				kernel.Axpy(v, axes.Row(j), -kernel.Dot(v, axes.Row(j)))
			}
			linalg.ToUnitNorm(axes.Row(k), v)
		}
	}
	positive := make([]float32, u.Cols)
	for _, feature := range kernel.Rows(features) {
		kernel.Relu(positive, feature)
		if 2*linalg.SquaredNorm(positive) < linalg.SquaredNorm(feature) {
			kernel.Axpy(positive, feature, -1)
		}
		linalg.ToUnitNorm(feature, positive)
	}
	return features
}

// sweepsAfter returns how often to sweep a factor, given the depth of the product that
// must come first: about as long as a part of that takes.
func sweepsAfter(depth, units int) int { return min(8, 2+depth/(6*(units+8))) }

func (z *factorization) unpadded(f matrix) matrix { return f.Slice(0, f.Rows, 0, z.Cols) }

// part returns the columns of s that belong to block b.
func (z *factorization) part(s matrix, b int) matrix {
	return s.Slice(0, s.Rows, b*factorColumns, b*factorColumns+z.blocks[b].Cols)
}

// drive sets dst to F Xᵀ, less the penalty, for block b.
func (z *factorization) drive(dst matrix, b int) {
	kernel.Mul(dst, z.unpadded(z.f), z.blocks[b])
	for k := 0; k < dst.Rows && z.penalty > 0; k++ {
		kernel.Affine(dst.Row(k), dst.Row(k), 1, -z.penalty)
	}
}

// step improves S and then F, and returns the objective.
func (z *factorization) step(momentum float32, number int) float64 {
	cross, gram := z.improveResponses(momentum)
	z.target.Resize(z.f.Rows, z.f.Cols) // its padding stays zero
	z.drives.Resize(z.f.Rows, z.f.Cols)
	kernel.TransposeTo(z.target, cross)
	kernel.Copy(z.drives, z.target)
	for k := range gram.Rows {
		if gram.Row(k)[k] == 0 { // an unused feature tries the shape of a sample
			z.read(z.unpadded(linalg.RowRange(z.f, k, k+1)), number*gram.Rows+k)
		}
	}
	z.set(gram)
	sweeps := sweepsAfter(z.Rows, gram.Rows)
	if z.onF != nil {
		z.sweep(z.f, z.drives, sweeps, z.onF, &z.workers[0].rows)
	} else {
		parallel.For((z.f.Cols+factorColumns-1)/factorColumns, func(worker, b int) {
			left, right := b*factorColumns, min(z.f.Cols, (b+1)*factorColumns)
			z.sweep(z.f.Slice(0, gram.Rows, left, right), z.drives.Slice(0, gram.Rows, left, right),
				sweeps, kernel.Relu, &z.workers[worker].rows)
		})
	}
	objective := z.squaredError(gram)
	if z.penalty > 0 {
		var sum float64
		for _, v := range z.lastS.Data {
			sum += float64(v)
		}
		objective += float64(z.penalty) * sum
	}
	return objective
}

// improveResponses returns Xᵀ Sᵀ and S Sᵀ of the new S, which it leaves in lastS. Unless
// its rows must be seen whole, each block of samples is fetched from memory only once.
func (z *factorization) improveResponses(momentum float32) (cross, gram matrix) {
	units, n := z.f.Rows, z.Cols
	z.set(linalg.Mul(z.f, z.f.Transpose()))
	if z.onS != nil {
		z.drives.Resize(units, z.s.Cols)
		clear(z.drives.Data)
		parallel.For(len(z.blocks), func(_, b int) { z.drive(z.part(z.drives, b), b) })
		z.sweep(z.s, z.drives, 1, z.onS, &z.workers[0].rows)
	}
	group := min(8, 1+len(z.blocks)/16) // blocks in a job
	sums := z.sum.of((len(z.blocks)+group-1)/group, n+units, wholePanels(units), func(worker, job int, sums matrix) {
		w := &z.workers[worker]
		for b := job * group; b < min(len(z.blocks), (job+1)*group); b++ {
			s := z.part(z.s, b)
			if z.onS == nil {
				w.block.Resize(units, s.Cols)
				z.drive(w.block, b)
				z.sweep(s, w.block, sweepsAfter(n, units), kernel.Relu, &w.rows)
			}
			w.turned.Resize(s.Cols, sums.Cols)
			kernel.TransposeTo(w.turned, s)
			kernel.MulAdd(linalg.RowRange(sums, 0, n), z.blocks[b], w.turned)
			kernel.MulAdd(linalg.RowRange(sums, n, n+units), s, w.turned)
			extrapolate(s, z.part(z.lastS, b), momentum)
		}
	})
	return sums.Slice(0, n, 0, units), sums.Slice(n, n+units, 0, units)
}

// squaredError returns |X - SᵀF|²/2, given S Sᵀ and, in z.target, S X.
func (z *factorization) squaredError(gram matrix) float64 {
	kernel.Mul(z.drives, gram, z.f)
	sum := z.energy
	for i, v := range z.f.Data {
		sum += float64(v) * (float64(z.drives.Data[i])/2 - float64(z.target.Data[i]))
	}
	if sum > cancellation*z.energy {
		return sum
	}
	errors := make([]float64, len(z.blocks))
	parallel.For(len(z.blocks), func(worker, b int) {
		x, fit := z.blocks[b], &z.workers[worker].block
		fit.Resize(x.Rows, x.Cols)
		kernel.MulTA(*fit, z.unpadded(z.f), z.part(z.lastS, b))
		kernel.Axpy(fit.Data, x.Data, -1)
		errors[b] = linalg.SquaredNorm(fit.Data) / 2
	})
	return floats.Sum(errors)
}
