package v1

import (
	"math"

	"github.com/natprior/natprior/codec/internal/v1/integer"
)

// Coefficients are quantized along a trellis. In an even state the values are
// the even multiples of the step, and in an odd state the odd multiples and
// zero. A value's level is its rank among those, counted from zero outwards,
// and the level's parity picks the next state.

// eightStates is the trellis of derived models.
var eightStates = [][2]int{{0, 2}, {7, 5}, {1, 3}, {6, 4}, {2, 0}, {5, 7}, {3, 1}, {4, 6}}

func magnitudeOf(level int32, state int) int32 { return max(2*level-int32(state&1), 0) }

// The probabilities of a level depend on its scale, in quarter octaves, on the
// parity of the state, and on the number of zeros just before it.
const (
	scaleBins = 64
	runBins   = 4
	contexts  = scaleBins * 2 * runBins
	// The first bin starts at a scale of 2^firstOctave steps.
	firstOctave = -8
	// maxPooled caps what one magnitude adds to the scales of others.
	maxPooled = 1 << 12
)

// runBin groups runs of zeros as 0, 1-2, 3-8 and more.
var runBin = [16]uint8{0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3}

const longRun = len(runBin) - 1

// lg returns log2(x) for x from 1 to 2^24, with logBits after the point and a
// straight line for each octave. A float32 holds x exactly, in just that form.
func lg(x int32) int32 {
	return int32(math.Float32bits(float32(x))>>(23-logBits)) - 127<<logBits
}

func contextOf(scale int32, state, run int) int {
	const lowest = scaleBits + firstOctave
	bin := int(lg(min(max(scale, 1<<lowest), 1<<(lowest+scaleBins/4)-1))>>(logBits-2)) - 4*lowest
	return (bin*2+state&1)*runBins + int(runBin[run&longRun])
}

// priorScales sets the magnitudes that are expected of a class's coefficients
// before any of them is known.
func (t *tile) priorScales(scales []int32, v *view, class int) {
	scales = scales[:t.dims]
	t.of(v.family, priorPart).Accumulate(scales, t.zeros, v.out[:t.Summary], class*t.Summary)
	integer.Rescale(scales, scales, weightBits, math.MinInt32, math.MaxInt32)
	integer.Power(scales, scales)
}

func (t *tile) readValues(v *view, c *choice) {
	t.priorScales(t.scales, v, c.class)
	pool, state, run := t.of(v.family, poolPart), 0, 0
	for j := range t.coded {
		level := t.coder.magnitude(&t.chances[contextOf(t.scales[j], state, run)])
		magnitude := magnitudeOf(level, state)
		c.values[j], state, run = magnitude, t.Trellis[state][level&1], min(run+1, longRun)
		if magnitude == 0 {
			continue
		}
		run = 0
		if t.coder.even() {
			c.values[j] = -magnitude
		}
		pool.AddRow(t.scales, t.scales, min(magnitude, maxPooled), c.class*t.dims+j)
	}
}

func abs(x int32) int32 { return max(x, -x) }
