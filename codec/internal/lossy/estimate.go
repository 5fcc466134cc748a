package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// forwardTables are a class's tables in the forms that an encoder multiplies by.
type forwardTables struct {
	// analysis takes a core to its coefficients, and pooling takes magnitudes to what they add to scales.
	analysis, pooling exact.Matrix
}

func (c *class) forwardOf(f *Family) *forwardTables {
	c.once.Do(func() {
		k, n := f.Functions, f.Pixels
		t := &forwardTables{
			exact.Matrix{Pairs: make([]int8, n*k), Gains: c.norms},
			exact.Matrix{Pairs: make([]int8, k*f.Scales), Gains: ones[:f.Scales]},
		}
		for j := 0; j < k; j += 2 {
			from, to := c.basis.Pairs[j*n:][:2*n], t.analysis.Pairs[2*j:]
			for i := 0; i < n; i += 2 {
				pixels := (*[4]int8)(from[2*i:])
				*(*[4]int8)(to[i*k:]) = [4]int8{pixels[0], pixels[2], pixels[1], pixels[3]}
			}
			start := poolStart(j)
			rows, width := c.pool[f.poolOffset(j):], f.Scales-start
			to = t.pooling.Pairs[j*f.Scales+2*start:][:2*width]
			for i, w := range rows[:width] {
				to[2*i], to[2*i+1] = w, rows[width+i]
			}
		}
		c.forward = t
	})
	return c.forward
}

// A trial is a symbol with about what it would cost.
type trial struct {
	symbol int
	cost   float32
	// fixed is the part that does not depend on the values: the symbol, and what the basis leaves out.
	fixed float32
	// buffer has the coefficients.
	buffer *coefficients
}

// coefficients are those of the target in one class. residuals are in their own steps.
type coefficients struct{ transformed, predicted, residuals, scales []float32 }

// A coefficient costs about knee log2(1 + c²/knee): its square while it is small, then its rate.
// Later ones are rarer, and so have a higher knee.
const firstKnee, lastKnee = 0.7, 2.4

func newKnees(n int) []float32 {
	knees := make([]float32, n)
	for j := range knees {
		knees[j] = firstKnee + (lastKnee-firstKnee)*min(float32(j)/64, 1)
	}
	return knees
}

// transform sets b to the coefficients of the target, and returns the trial with its rough cost.
func (s *searcher) transform(v *view, symbol int, b *coefficients) trial {
	class, q, n := &v.classes[symbol/2], s.quantizer(v, symbol/2), v.Functions
	class.forwardOf(v.Family).analysis.Mul(b.transformed, zeros[:], s.target.oriented(v, symbol), exact.NoFloor)
	if v.IsCopy(symbol) {
		clear(b.predicted[:n])
	} else {
		class.predictor.Mul(b.predicted, zeros[:], s.orientedBorder(v, symbol), exact.NoFloor)
	}
	t := trial{symbol: symbol, fixed: s.symbolCosts[symbol], buffer: b}
	if n < v.Core*v.Core {
		t.fixed += s.errorCost(v, q.lastWeight*max(s.target.energy-kernel.Dot(b.transformed[:n], b.transformed), 0))
	}
	t.cost = t.fixed + residuals(b.residuals[:n], b.transformed, b.predicted, q.inverse, s.knees, 1/v.step, s.weight)
	return t
}

// errorCost returns the cost of a squared error in samples.
func (s *searcher) errorCost(v *view, squares float32) float32 {
	return s.weight * squares / (v.step * v.step)
}

func residualsGo(dst, transformed, predicted, inverse, knees []float32, unit, weight float32) (cost float32) {
	for j := range dst {
		c := (transformed[j] - predicted[j]) * inverse[j] * unit
		x := 1 + c*weight*(c/knees[j])
		dst[j], cost = c, cost+knees[j]*float32(math.Float32bits(x)-math.Float32bits(1))*0x1p-23
	}
	return cost
}

// refineAbove is the cost of a core above which the rounding of a basis, which is then not quite
// orthonormal, matters beside the quantizer's error.
const refineAbove = 1000

// refine corrects a trial's coefficients by analysing what they leave of the target.
func (s *searcher) refine(v *view, t *trial) {
	class, q, b, n := &v.classes[t.symbol/2], s.quantizer(v, t.symbol/2), t.buffer, v.Functions
	weights, left := s.columns[:n], s.core[:v.Pixels]
	kernel.Product(weights, b.transformed, class.norms)
	s.synthesize(left, class, weights)
	kernel.Combine(left, s.target.cores[t.symbol%2], left, 1, -1)
	s.workspace.words.Set(left)
	class.forwardOf(v.Family).analysis.Mul(weights, zeros[:], &s.workspace.words, exact.NoFloor)
	kernel.Axpy(b.transformed[:n], weights, 1)
	t.fixed = s.symbolCosts[t.symbol] + s.errorCost(v,
		q.lastWeight*max(kernel.Dot(left, left)-kernel.Dot(weights, weights), 0))
	residuals(b.residuals[:n], b.transformed, b.predicted, q.inverse, s.knees, 1/v.step, s.weight)
}

// setScales sets a trial's prior scales.
func (s *searcher) setScales(v *view, t *trial) {
	summary := &s.summaries[t.symbol%2]
	if len(summary.Words) == 0 {
		summary.Set(v.summary(t.symbol, s.Summary))
	}
	v.priorScales(&choice{symbol: t.symbol, predicted: t.buffer.predicted, scales: t.buffer.scales}, summary)
}

// The estimate codes coefficients from deadZone steps up, at the mean squared error of the trellis.
const deadZone, trellisError float32 = 1.15, 0.28

// history is the number of zeros before the first of a searcher's magnitudes.
const history = 4

// round sets the searcher's magnitudes to those of the coefficients above a limit, and returns the place
// after the last.
func (s *searcher) round(c []float32, q *quantizer, limit float32) int {
	return int(roundMagnitudes(s.magnitudes[history:][:len(c)], s.pooled[:len(c)], c, q.gains, limit))
}

func roundMagnitudesGo(magnitudes, pooled, c, steps []float32, deadZone float32) (end int32) {
	for j, v := range c {
		var m float32
		if v = exact.Clamp(exact.Abs(v), 0, maxTarget); v > deadZone {
			m, end = float32(math.RoundToEven(float64(v))), int32(j+1)
		}
		magnitudes[j], pooled[j] = m, m*steps[j]
	}
	return end
}

// estimate returns about what a trial's values cost, without walking the trellis. It needs its scales.
func (s *searcher) estimate(v *view, t *trial) float32 {
	q, b, n := s.quantizer(v, t.symbol/2), t.buffer, v.Functions
	c, scales := b.residuals[:n], s.columns[:v.Scales]
	end, cost := s.prices.flag(0, b.scales[n], noRun)
	empty, groups := end+s.weight*kernel.Dot(c, c), (s.round(c, q, deadZone)+GroupSize-1)/GroupSize
	if groups == 0 {
		return empty
	}
	coded := exact.Padded(groups * GroupSize)
	s.workspace.words.Set(s.pooled[:coded])
	v.classes[t.symbol/2].forward.pooling.Mul(scales, b.scales, &s.workspace.words, 0)
	cost += priceMagnitudes(c[:coded], s.magnitudes, scales, q.inverse, s.prices[:], int32(groups*GroupSize),
		s.weight, s.weight*trellisError)
	cost += s.weight * kernel.Dot(c[coded:], c[coded:])
	for g := 1; g <= groups && g < n/GroupSize; g++ {
		end, more := s.prices.flag(g, scales[n+g], noRun+2*runStep)
		if g < groups {
			cost += more
		} else {
			cost += end
		}
	}
	return min(cost, empty)
}

// priceMagnitudesGo adds the prices of the first coded magnitudes, which follow their history, to the
// errors of all. It guesses the state and the run from the magnitudes.
func priceMagnitudesGo(
	c, magnitudes, scales, inverse, prices []float32, coded int32, weight, noise float32,
) (cost float32) {
	for j, v := range c {
		m, before, run := int(magnitudes[history+j]), magnitudes[j:][:history], noRun
		if before[3] == 0 {
			run += runStep * float32(1+3*rangecoder.Count(before[0]+before[1]+before[2] == 0))
		}
		lost := v * v * weight
		if j >= int(coded) {
			cost += lost
			continue
		}
		if m > 0 {
			lost = noise
		}
		context := contextOf(min(j/GroupSize, laterGroupSet), scales[j]*inverse[j], uint8(m), run)
		cost += lost + prices[context*Buckets+min(rangecoder.BucketOf((m+1)/2), Buckets-1)]
	}
	return cost
}
