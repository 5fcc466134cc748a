package codec

import (
	"math"
	"math/bits"
)

// Coefficients after the last that reaches tailLimit steps are taken as zero.
const tailLimit = 0.95

// A path is the cheapest way found into one state of the trellis.
type path struct {
	cost float32
	// The scales that follow from its values start at scales, which is place
	// times their number.
	place, scales uint32
	run           int32
}

// A turn records how a path entered its state.
type turn struct{ from, level int32 }

type trellis struct {
	next   [maxStates][2]uint8
	turns  [][maxStates]turn // by coefficient
	scales []int32           // room for those of the paths before and after a turn
}

func newTrellis(l *layout) trellis {
	t := trellis{turns: make([][maxStates]turn, l.coded), scales: make([]int32, 2*maxStates*l.dims)}
	for state, next := range l.Trellis {
		t.next[state] = [2]uint8{uint8(next[0]), uint8(next[1])}
	}
	return t
}

// quantize sets values to the cheapest found for coefficients, by Viterbi's
// algorithm with each path's own scales, and returns their cost. If that would
// be above limit it may return infinite instead.
func (s *searcher) quantize(values []int32, v *view, class int, coefficients []float32, limit float32) float32 {
	last, tail := len(coefficients)-1, float32(0)
	for ; last >= 0 && abs(coefficients[last]) < tailLimit; last-- {
		tail += coefficients[last] * coefficients[last]
	}
	if last < 0 {
		return infinite
	}
	t, pool := &s.trellis, s.of(v.family, poolPart)
	s.priorScales(t.scales, v, class)
	var paths [maxStates]path
	alive := uint32(1)
	for j, c := range coefficients[:last+1] {
		// Each parity of state has two nearest levels, one odd and one even.
		c = abs(c)
		var nearest [2]int32
		var errors [2][2]float32
		for odd := range 2 {
			nearest[odd] = min(whole(c+float32(odd))/2, maxMagnitude-1)
			for i := range int32(2) {
				e := c - float32(magnitudeOf(nearest[odd]+i, odd))
				errors[odd][i] = e * e
			}
		}
		// An offer is a cost with the state it comes from and the level it takes
		// in its lowest bits, so that the least of them says all three.
		offers := noOffers
		for set := alive; set != 0; set &= set - 1 {
			state := firstBit(set)
			p, odd, next := &paths[state], state&1, &t.next[state]
			prices, level := &s.prices.levels[contextOf(t.scales[int(p.scales)+j], state, int(p.run))], nearest[odd]
			low, high := &offers[next[level&1]%maxStates], &offers[next[^level&1]%maxStates]
			*low = min(*low, offer(p.cost+errors[odd][0]+levelPrice(prices, level), state, 1))
			*high = min(*high, offer(p.cost+errors[odd][1]+levelPrice(prices, level+1), state, 2))
			if level == 1 {
				*high = min(*high, offer(p.cost+c*c+prices[0], state, 0))
			}
		}
		best := offers[0]
		for _, o := range offers {
			best = min(best, o)
		}
		if costOf(best)+tail > limit {
			return infinite
		}
		bar, before, free := offer(costOf(best)+s.pathMargin, maxStates-1, 3), paths, ^uint32(0)
		for set := alive; set != 0; set &= set - 1 {
			free &^= 1 << (before[firstBit(set)].place)
		}
		alive = 0
		for state, o := range offers {
			alive |= uint32(flag(o <= bar)) << state
		}
		for set := alive; set != 0; set &= set - 1 {
			state := firstBit(set)
			o := offers[state]
			from, level := int(o>>2%maxStates), int32(0)
			if o&3 != 0 {
				level = nearest[from&1] + int32(o&3) - 1
			}
			p := before[from]
			p.cost, p.run = costOf(o), min(p.run+1, int32(longRun))
			if level != 0 {
				place := uint32(bits.TrailingZeros32(free))
				scales := place * uint32(s.dims)
				free &= free - 1
				pool.AddRow(t.scales[scales:], t.scales[p.scales:], min(magnitudeOf(level, from), maxPooled), class*s.dims+j)
				p.place, p.scales, p.run = place, scales, 0
			}
			paths[state], t.turns[j][state] = p, turn{int32(from), level}
		}
	}
	return tail + s.finishPaths(values, coefficients, last, &paths, alive)
}

// finishPaths adds the price of the zeros after last, and follows the cheapest
// path back.
func (s *searcher) finishPaths(values []int32, coefficients []float32, last int, paths *[maxStates]path, alive uint32) float32 {
	t, least, end := &s.trellis, infinite, firstBit(alive)
	for ; alive != 0; alive &= alive - 1 {
		p, state := paths[firstBit(alive)], firstBit(alive)
		for j, run := last+1, int(p.run); j < s.coded && p.cost < least; j++ {
			p.cost += s.prices.levels[contextOf(t.scales[int(p.scales)+j], state, run)][0]
			state, run = int(t.next[state%maxStates][0]), min(run+1, longRun)
		}
		if p.cost < least {
			least, end = p.cost, firstBit(alive)
		}
	}
	clear(values[last+1:])
	for j := last; j >= 0; j-- {
		turn := t.turns[j][end]
		end = int(turn.from)
		if values[j] = magnitudeOf(turn.level, end); coefficients[j] < 0 {
			values[j] = -values[j]
		}
	}
	return least
}

// offerBits are the lowest bits of a cost, which an offer gives up.
const offerBits = 1<<5 - 1

var noOffers = [maxStates]uint32{math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32}

// offer packs a cost, which is not negative and so is ordered as its bits are.
// pick is 0 for the level zero, 1 for the nearest below and 2 for that above.
func offer(cost float32, state int, pick uint32) uint32 {
	return math.Float32bits(cost)&^(1<<31|offerBits) | uint32(state)<<2 | pick
}

func costOf(offer uint32) float32 { return math.Float32frombits(offer &^ offerBits) }

func firstBit(states uint32) int { return bits.TrailingZeros32(states) & (maxStates - 1) }
