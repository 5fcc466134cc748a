package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/lasso"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

const (
	// smallSteps steps are taken on small batches. More end a little lower. A set of less
	// than fullSamples gets fewer in proportion, down to fewestSteps.
	smallSteps, fullSamples, fewestSteps = 600, 1000, 150
	// A batch has smallBatch samples, or up to four for each feature if the set still holds
	// leastBatches of them. Larger ones cost more, and leave fewer features noisy.
	smallBatch, leastBatches = 512, 32
	// For the first roughShare of those steps features are renewed every renewalSteps,
	// and the penalty falls from firstPenalty times its value: sparser responses are
	// cheaper, and tell features apart sooner.
	roughShare, renewalSteps, firstPenalty = 0.85, 10, 2
	// gramShare is the weight of a new batch in the running mean of s sᵀ. Less is
	// steadier, and slower to follow the features.
	gramShare = 0.3
	// A feature is then renewed if it is worth less than littleWorth times the median, or
	// than boldness times what one sample would gain by it. More stirs up what was right.
	littleWorth, boldness = 0.2, 2
	// leastMisfit, as a share of a sample's cost, is more than rounding error.
	leastMisfit = 1e-4
	// Responses are found to these tolerances. The rough one is enough to learn from,
	// and the fine one gives the objective to about four digits.
	roughResponses, fineResponses = 0.1, 0.02
	// dictionaryMomentum speeds up the steps on all samples. More overshoots sooner.
	dictionaryMomentum = 0.9
	// The tolerance of those steps grows with (samples / evenSamples)², and with the values
	// of all features beyond evenSize. Steps then cost more, and mostly fit the samples' noise.
	evenSamples, evenSize = 1500, 6400
	// codingRows is the number of samples in one job.
	codingRows = 128
	// startNoise is the length of the noise that parts features that start alike.
	startNoise = 0.1
)

func init() {
	register(prior.KindOvercomplete, kind{
		learn: (*run).overcomplete, takes: []*Setting{componentsSetting, penaltySetting, keepMeanSetting},
	})
}

// overcomplete learns a sparse basis of whitened patches, or of plain samples as
// they are.
func (r *run) overcomplete(x matrix, layout prior.Layout) (prior.Params, error) {
	f := &prior.Features{Layout: layout, Form: prior.FormSparse, Mean: make([]float32, x.Cols)}
	if layout.Geometry().Side > 0 || r.Dims > 0 {
		w, err := r.whiten(x, layout, layout.Dims())
		if err != nil {
			return nil, err
		}
		f.Mean = w.mean
		f.Front = &prior.Front{Expansion: prior.Plain, Filters: w.filters, Basis: w.features.Transpose()}
		x, r.Penalty = w.z, cmp.Or(r.Penalty, 1)
	}
	if r.Penalty == 0 {
		// Samples that are all alike have only their size to go by.
		r.Penalty = cmp.Or(typicalValue(r.centre(x, layout)), typicalValue(r.centre(x, prior.Layout{})))
	}
	u, err := r.nearUnit(x)
	if err != nil {
		return nil, err
	}
	r.Components = cmp.Or(r.Components, min(wholePanels(2*x.Cols), prior.MaxUnits))
	if err := checkFactorMemory(r.Components, x.Cols, 0); err != nil {
		return nil, err
	}
	features, err := r.dictionary(u)
	f.Basis, f.Penalty = features.Transpose(), r.Penalty
	return f, err
}

// typicalValue returns the root mean square of the samples' values.
func typicalValue(s samples) float64 {
	return floats.Norm(s.norms(s.Rows), 2) / math.Sqrt(float64(s.Rows*s.Cols))
}

// A dictionaryFit minimizes the mean of |x - Fᵀs|²/2 + penalty Σ|s| over the
// responses s to each sample x, and over the rows of F, which have unit norm.
type dictionaryFit struct {
	unitSamples
	basis  lasso.Basis
	coders []dictionaryCoder
	// misfit is, for each sample of the last batch, how much a feature of its own would gain.
	misfit, costs []float64
	sum           orderedSum
	relaxation
	scratch matrix
}

// A dictionaryCoder is one worker, with a job's samples and responses.
type dictionaryCoder struct {
	lasso.Solver
	x, s   matrix
	active []int
}

func newDictionaryFit(u unitSamples) *dictionaryFit {
	return &dictionaryFit{unitSamples: u, coders: make([]dictionaryCoder, parallel.Workers(u.Rows))}
}

// dictionary returns the features, one a row. They start as samples, small batches
// bring them near a minimum, and steps on all samples finish.
func (r *run) dictionary(u unitSamples) (matrix, error) {
	d := newDictionaryFit(u)
	start, rng := kernel.NewMatrix(r.Components, u.Cols), r.random("start")
	u.read(start, 0)
	linalg.NormalizeRows(start)
	for i := range start.Data {
		start.Data[i] += float32(startNoise * rng.NormFloat64() / math.Sqrt(float64(u.Cols)))
	}
	linalg.NormalizeRows(start)
	p, err := r.beginWith("small batches", start, kernel.NewMatrix(r.Components, r.Components))
	if err != nil {
		return matrix{}, err
	}
	features, gram := p.matrices[0], p.matrices[1]
	batch := min(u.Rows, max(smallBatch, min(4*r.Components, u.Rows/leastBatches)))
	for steps := min(r.Steps, max(fewestSteps, min(u.Rows, fullSamples)*smallSteps/fullSamples)); p.Step < steps; {
		first, done := p.Step*batch%u.Rows, float64(p.Step)/float64(steps)
		d.penalty = u.penalty * float32(math.Pow(firstPenalty*u.density(), max(0, 1-done/roughShare)))
		objective, descent, products := d.measure(features, first, batch, roughResponses)
		share := max(gramShare, 1/float32(p.Step+1))
		for k, row := range kernel.Rows(gram) {
			kernel.Combine(row, row, products.Row(k), 1-share, share)
		}
		before, rate := features.Clone(), float32(firstRate(features, batch, u.Rows)*(1-done))
		d.improve(features, descent, gram)
		kernel.Combine(features.Data, features.Data, before.Data, rate, 1-rate)
		linalg.NormalizeRows(features)
		p.Step++
		if p.Step%renewalSteps == 0 && done < roughShare {
			d.renew(features, gram, first, littleWorth, boldness*float64(batch)/float64(u.Rows))
		}
		p.Objective, p.Share, p.Converged = objective, float64(p.Step)/float64(steps), true
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
	}
	return r.finishDictionary(newDictionaryFit(u), features)
}

// density says by what factor the penalty is too small to give sparse responses, or
// is 1. Dense responses take long to find and hardly move the features, so such a
// penalty is approached from further above, and the last steps end sooner.
func (u unitSamples) density() float64 {
	const sparsePenalty, most = 0.4, 30
	return min(max(sparsePenalty/float64(u.penalty), 1), most)
}

// firstRate returns the rate of the first step, from which it falls to zero. Steps
// above 1 overshoot, which shakes the features out of poor minima. But many long
// features would learn each batch by heart, unless it is a good part of the samples.
func firstRate(features matrix, batch, samples int) float64 {
	const least, most, perSize, perShare = 0.5, 3, 0.2, 4
	rate := float64(batch) * (perSize/math.Sqrt(float64(features.Rows*features.Cols)) + perShare/float64(samples))
	return min(max(rate, least), most)
}

// finishDictionary takes steps on all samples, with momentum while the objective
// falls. It returns the features of the recorded objective.
func (r *run) finishDictionary(d *dictionaryFit, start matrix) (matrix, error) {
	p, err := r.beginWith(string(r.Kind), start.Clone(), start.Clone(), start.Clone())
	if err != nil {
		return matrix{}, err
	}
	features, last, best := p.matrices[0], p.matrices[1], p.matrices[2]
	slack := math.Pow(float64(max(d.Rows, fullSamples))/evenSamples*d.density(), 2) * max(1,
		float64(len(best.Data))/evenSize)
	plan := schedule{all: d.Rows, tolerance: slack * r.Tolerance}
	for p.Samples = d.Rows; !p.Done; {
		objective, descent, gram := d.measure(features, 0, d.Rows, fineResponses)
		if p.Step > 0 && objective > p.Objective {
			kernel.Copy(features, last)
			objective = p.Objective
		} else {
			kernel.Copy(best, features)
			d.improve(features, descent, gram)
			extrapolate(features, last, min(dictionaryMomentum, float32(p.Step)/float32(p.Step+3)))
			linalg.NormalizeRows(features)
			d.renew(features, gram, 0, 0, 0)
		}
		// A large set cannot wait for a whole trail.
		fall := p.fall(objective)
		if n := len(p.Trail) - 1; n > 0 {
			fall = (p.Trail[0] - objective) / float64(n) / max(objective, math.SmallestNonzeroFloat64)
		}
		plan.advance(p, fall, r.Steps)
		if err := r.pause(p); err != nil {
			return matrix{}, err
		}
	}
	return best, nil
}

// measure finds the responses to count samples from first on. It returns their mean
// objective, and the sums of s (x - Fᵀs)ᵀ, which is the direction of descent, and of s sᵀ.
func (d *dictionaryFit) measure(
	features matrix, first, count int, tolerance float32,
) (objective float64, descent, gram matrix) {
	units, n := features.Rows, features.Cols
	d.basis.Set(features.Transpose())
	d.misfit, d.costs = slices.Grow(d.misfit[:0], count)[:count], slices.Grow(d.costs[:0], count)[:count]
	sums := d.sum.of((count+codingRows-1)/codingRows, units, n+units, func(worker, job int, part matrix) {
		c, top := &d.coders[worker], job*codingRows
		c.x.Resize(min(codingRows, count-top), n)
		c.s.Resize(c.x.Rows, units)
		d.read(c.x, first+top)
		c.Tolerance, c.Steps = tolerance, int(float32(min(n, units))/tolerance)
		c.Solve(c.s, c.x, &d.basis, d.penalty)
		for i := range c.x.Rows {
			d.costs[top+i], d.misfit[top+i] = c.account(part, features, i, float64(d.penalty))
		}
	})
	return floats.Sum(d.costs) / float64(count) * d.unit * d.unit, sums.Slice(0, units, 0,
		n), sums.Slice(0, units, n, n+units)
}

// improve moves each feature in turn to where it suits the responses best. It
// overwrites descent.
func (d *dictionaryFit) improve(features, descent, gram matrix) {
	kernel.MulAdd(descent, gram, features)
	d.set(gram)
	d.sweep(features, descent, 1, linalg.ToUnitNorm, &d.scratch)
}

// account adds sample i to the sums, and returns its cost and its misfit. It leaves
// the error in the sample's place.
func (c *dictionaryCoder) account(sums, features matrix, i int, penalty float64) (cost, misfit float64) {
	x, s := c.x.Row(i), c.s.Row(i)
	norm := math.Sqrt(float64(kernel.Dot(x, x)))
	c.active = c.active[:0]
	for k, v := range s {
		if v != 0 {
			c.active = append(c.active, k)
			kernel.Axpy(x, features.Row(k), -v)
			cost += penalty * math.Abs(float64(v))
		}
	}
	for _, k := range c.active {
		kernel.Axpy(sums.Row(k)[:len(x)], x, s[k])
		kernel.Axpy(sums.Row(k)[len(x):], s, s[k])
	}
	cost += float64(kernel.Dot(x, x)) / 2
	left := min(norm, penalty) // the error that a feature of its own would leave
	return cost, cost - left*(norm-left/2)
}

// renew replaces features by the samples that fit worst in the batch from first on,
// if they are worth at most ofMedian times the median, or ofMisfit times that sample's
// misfit. A feature's worth is half the energy of its responses, less the share that
// the most similar one before it could take over.
func (d *dictionaryFit) renew(features, gram matrix, first int, ofMedian, ofMisfit float64) {
	worth, cosines := make([]float64, gram.Rows), linalg.Mul(features, features.Transpose())
	for k := range worth {
		var shared float32
		for _, cosine := range cosines.Row(k)[:k] {
			shared = max(shared, cosine*cosine)
		}
		worth[k] = float64(gram.Row(k)[k]*max(1-shared, 0)) / 2
	}
	order := make([]int, len(worth))
	floats.ArgsortStable(worth, order)
	for i, k := range order {
		worst := floats.MaxIdx(d.misfit)
		if d.misfit[worst] <= leastMisfit*d.costs[worst] ||
			worth[i] > max(ofMedian*worth[len(worth)/2], ofMisfit*d.misfit[worst]) {
			return
		}
		d.read(linalg.RowRange(features, k, k+1), first+worst)
		linalg.ToUnitNorm(features.Row(k), features.Row(k))
		d.misfit[worst] = 0
	}
}
