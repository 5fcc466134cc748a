package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

const (
	// Groups after the last coefficient that reaches tailLimit steps are taken as zero.
	tailLimit = 1.05
	// Zero is the even level that is offered for a coefficient under zeroLimit in an even state, or
	// under half a step less in an odd one.
	zeroLimit = 2.55
	// maxTarget keeps a level within what can be coded.
	maxTarget = 1 << 17

	// The state that leads to each state by an even and by an odd level, in three bits each, from the last.
	beforeEven, beforeOdd = 0o13576420, 0o57132064
)

var infinite = float32(math.Inf(1))

// A trellisGroup is the work of Viterbi's algorithm on a group of coefficients and the flag after it.
// Each state has one surviving path, with scales of its own.
type trellisGroup struct {
	// ends are the costs if the block ends after the group, and costs those if it goes on.
	costs, ends, runs [states]float32
	// These start at the group's first coefficient. A turn is a path's magnitude times 8, plus the
	// state that it came from.
	targets, priors, inverse, gains []float32
	turns                           []int32
	// pooled has, for so many rows of coefficients and each state, what the path has added to the scale.
	// pooledFlags has the same for the flags from the next on.
	pooled, pooledFlags []float32
	rows, flags         int
	// pool has a row of the given width for each of the group's coefficients, from the column of the
	// first. That of the next flag is flagColumn.
	pool              []float32
	width, flagColumn int

	prices, flagPrices []float32
	weight, flagPrior  float32
}

func advanceGo(job *trellisGroup) {
	price := func(prices []float32, scale float32, state, bucket int) float32 {
		return prices[contextOf(0, scale, uint8(state), job.runs[state])*Buckets+min(bucket, Buckets-1)]
	}
	for j := range GroupSize {
		c := exact.Clamp(exact.Abs(job.targets[j]), 0, maxTarget)
		var costs, runs, magnitudes [states]float32
		var from [states]int
		for parity := range 2 {
			for next := range states {
				state := [2]int{beforeEven, beforeOdd}[parity] >> (3 * next) & 7
				odd := float32(state & 1)
				level := 2*int((c+odd)/4) + 1
				if parity == 0 {
					level = 2 * int(math.RoundToEven(float64(c+odd)/4)) * rangecoder.Count(c > zeroLimit-odd/2)
				}
				m := max(float32(2*level)-odd, 0)
				scale := (job.pooled[j*states+state] + job.priors[j]) * job.inverse[j]
				cost := job.costs[state] + float32((c-m)*(c-m)*job.weight) + price(job.prices, scale,
					state, rangecoder.BucketOf(level))
				if parity == 0 || cost < costs[next] {
					costs[next], magnitudes[next], from[next] = cost, m, state
				}
			}
		}
		for state, m := range magnitudes {
			job.turns[j*states+state], runs[state] = int32(m)<<3|int32(from[state]), noRun
			if m == 0 {
				runs[state] = min(job.runs[from[state]]+runStep, longRun)
			}
		}
		job.costs, job.runs = costs, runs
		update := func(sums, weights []float32) {
			for r, weight := range weights {
				before := [states]float32(sums[r*states:])
				for state, m := range magnitudes {
					sums[r*states+state] = before[from[state]] + m*job.gains[j]*weight
				}
			}
		}
		update(job.pooled, job.pool[j*job.width:][:job.rows])
		update(job.pooledFlags, job.pool[j*job.width+job.flagColumn:][:job.flags])
	}
	job.ends = job.costs
	for state := 0; state < states && job.flags > 0; state++ {
		scale := (job.pooledFlags[state] + job.flagPrior) * flagGain
		job.ends[state] += price(job.flagPrices, scale, state, 0)
		job.costs[state] += price(job.flagPrices, scale, state, 1)
	}
}

type trellis struct {
	trellisGroup
	memory, weights, tails []float32
	allTurns               []int32
}

func newTrellis(scales int) trellis {
	return trellis{
		memory: make([]float32, states*scales), weights: make([]float32, GroupSize*scales),
		tails: make([]float32, scales), allTurns: make([]int32, states*scales),
	}
}

// quantize sets c's values to the cheapest that it finds for targets, which are in their own steps, and
// returns their cost. It may stop looking once the cost is sure to be above limit.
func (s *searcher) quantize(v *view, c *choice, targets []float32, limit float32) float32 {
	t, class, q, n := &s.trellis, &v.classes[c.symbol/2], s.quantizer(v, c.symbol/2), v.Functions
	groups := (s.round(targets, q, tailLimit+hastyTail*s.haste) + GroupSize - 1) / GroupSize
	t.tails[groups] = s.weight * kernel.Dot(targets[groups*GroupSize:], targets[groups*GroupSize:])
	for g := groups - 1; g >= 0; g-- {
		t.tails[g] = t.tails[g+1] + s.weight*kernel.Dot(targets[g*GroupSize:][:GroupSize], targets[g*GroupSize:])
	}
	end, more := s.prices.flag(0, c.scales[n], noRun)
	best, state := end+t.tails[0], 0
	c.groups, t.weight, t.flagPrices = 0, s.weight, s.prices[laterFlagSet*setPrices:]
	for i := range states {
		t.costs[i], t.runs[i] = 0x1p100, noRun
	}
	t.costs[0] = more
	flags := min(groups+1, n/GroupSize)
	clear(t.memory[:groups*GroupSize*states])
	clear(t.memory[n*states:][:flags*states])
	for g := 0; g < groups && more+t.tails[groups] < min(best, limit); g++ {
		j := g * GroupSize
		start := poolStart(j)
		t.targets, t.priors, t.inverse, t.gains = targets[j:], c.scales[j:], q.inverse[j:], q.gains[j:]
		t.turns = t.allTurns[j*states:]
		t.pooled, t.pooledFlags = t.memory[j*states:], t.memory[(n+g+1)*states:]
		t.rows, t.flags = groups*GroupSize-j, flags-g-1
		t.pool, t.width, t.flagColumn = t.weights[j-start:], v.Scales-start, n+g+1-j
		t.prices, t.flagPrior = s.prices[min(g, laterGroupSet)*setPrices:], c.scales[min(n+g+1, v.Scales-1)]
		exact.AddBytes(t.weights, zeros[:], class.pool[v.poolOffset(j):][:GroupSize*t.width], 1)
		advance(&t.trellisGroup)
		if at := kernel.Cheapest(t.ends[:], zeros[:]); t.ends[at]+t.tails[g+1] < best {
			best, state, c.groups = t.ends[at]+t.tails[g+1], at, g+1
		}
		more = t.costs[kernel.Cheapest(t.costs[:], zeros[:])]
	}
	clear(c.values[:n])
	for j := c.groups*GroupSize - 1; j >= 0; j-- {
		turn := t.allTurns[j*states+state]
		c.values[j], state = float32(turn>>3)*sign(targets[j]), int(turn&7)
	}
	return best
}
