package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
)

// Coefficients are quantized along a trellis. In an even state the values are the even multiples
// of the step, and in an odd state the odd multiples and zero. A value's level is its rank among those,
// counted from zero outwards, and the level's parity picks the next state.
const states = 8

var nextState = [states][2]uint8{{0, 2}, {7, 5}, {1, 3}, {6, 4}, {2, 0}, {5, 7}, {3, 1}, {4, 6}}

// GroupSize coefficients follow each flag that says that not all the rest are zero.
const GroupSize = 8

// The chances of a level depend on its set, on its scale in quarter octaves, on the parity of the
// state, and on the number of zeros just before it. A flag is the first chance of its context.
const (
	firstGroupSet = iota
	laterGroupSet
	firstFlagSet
	laterFlagSet
	sets

	scaleBins, runBins = 48, 4
	setContexts        = scaleBins * 2 * runBins
	// Contexts have Buckets chances each.
	Contexts = sets * setContexts
	Buckets  = 16 // rangecoder.Buckets, which the generator of the kernels cannot see

	leastScale, greatestScale float32 = 1.0 / 64, 63
	// FlagGain multiplies the scales of flags, which keeps their pooling weights near the others'.
	FlagGain = flagGain
	flagGain = 4
)

// A run of zeros is counted so that its exponent is its bin: 0, 1-3, 4-7, and 8 or more.
const noRun, runStep, longRun float32 = 1.125, 0.875, 8.125

func contextOf(set int, scale float32, state uint8, run float32) int {
	bin := (math.Float32bits(exact.Clamp(scale, leastScale, greatestScale)) - math.Float32bits(leastScale)) >> 21
	return set*setContexts + int(bin*2*runBins+uint32(state&1)*runBins+math.Float32bits(run)>>23-127)
}

// A Tally counts how often each bucket was coded in each context, by kind.
type Tally [Kinds][Contexts][Buckets + 1]int32

// predict sets the predicted coefficients and the prior scales of a block.
func (t *tile) predict(v *view, c *choice) {
	if v.IsCopy(c.symbol) {
		clear(c.predicted[:v.Functions])
	} else {
		t.setBorder(v, c.blend)
		v.classes[c.symbol/2].predictor.Mul(c.predicted, zeros[:], t.orientedBorder(v, c.symbol), exact.NoFloor)
	}
	t.workspace.words.Set(v.summary(c.symbol, t.Summary))
	v.priorScales(c, &t.workspace.words)
}

func (v *view) summary(symbol, n int) []float32 { return v.out[v.SummaryAt+symbol%2*n:][:n] }

// priorScales sets the magnitudes, in the node's step, that are expected before any is known.
func (v *view) priorScales(c *choice, summary *exact.Vector) {
	class, n := &v.classes[c.symbol/2], v.Functions
	class.prior.Mul(c.scales, class.priorBias, summary, exact.NoFloor)
	exact.Exp2Plus(c.scales[:n], c.scales, c.predicted, class.carry, 1/v.step)
	exact.Exp2Plus(c.scales[n:v.Scales], c.scales[n:], zeros[:], zeros[:], 0)
}

// codeValues uses up the choice's scales.
func (t *tile) codeValues(v *view, c *choice) {
	class, q, n := &v.classes[c.symbol/2], t.quantizer(v, c.symbol/2), v.Functions
	scales, values, state, run, group := c.scales[:v.Scales], c.values[:n], uint8(0), noRun, 0
	for ; group < n/GroupSize; group++ {
		later := min(group, 1)
		context := contextOf(firstFlagSet+later, flagGain*scales[n+group], state, run)
		more := t.coder.Adaptive(&t.chances[context][0], group < c.groups)
		t.note(context, rangecoder.Count(more))
		if !more {
			break
		}
		for j := group * GroupSize; j < (group+1)*GroupSize; j++ {
			context := contextOf(firstGroupSet+later, scales[j]*q.inverse[j], state, run)
			level := t.coder.Signed(&t.chances[context], int(values[j]+sign(values[j]))/2)
			rank := max(level, -level)
			magnitude := float32(max(2*rank-int(state&1), 0))
			t.note(context, rank)
			state = nextState[state%states][rank&1]
			if rank == 0 {
				values[j], run = 0, min(run+runStep, longRun)
				continue
			}
			values[j], run = magnitude*sign(float32(level)), noRun
			start := poolStart(j)
			row := class.pool[v.poolOffset(j):][:v.Scales-start]
			exact.AddBytes(scales[start:], scales[start:], row, magnitude*q.gains[j])
		}
	}
	c.groups = group
	clear(values[group*GroupSize:])
}

// sign returns 1 with the sign of x.
func sign(x float32) float32 {
	return math.Float32frombits(math.Float32bits(x)&(1<<31) | math.Float32bits(1))
}

func (t *tile) note(context, level int) {
	t.changed[context] = true
	if t.tally != nil {
		t.tally[t.kind()][context][min(rangecoder.BucketOf(level), Buckets)]++
	}
}

// GuessOdds returns the odds that a level is past a bucket, given that it has reached it: those of a
// geometric distribution with a heavier tail.
func GuessOdds(context, bucket int) float32 {
	bin, odd := context%setContexts/(2*runBins), context/runBins%2
	mean := math.Float32frombits(math.Float32bits(leastScale)+uint32(2*bin+1)<<20) / 2
	if odd == 1 && bucket == 0 && context < firstFlagSet*setContexts {
		mean *= 2
	}
	start, extra := rangecoder.BucketStart(bucket)
	return (mean + float32(0.06*float32(start))) / float32(int(1)<<extra)
}
