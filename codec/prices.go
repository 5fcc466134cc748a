package codec

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// priceTable holds what symbols cost at present.
type priceTable struct {
	// levels has the price of a level, with its sign, by context and bucket.
	levels  [contexts][unaryChances]float32
	classes []float32
	blends  [maxGuides][]float32
}

// log2 is within 0.002 of the logarithm, and exact at powers of two.
func log2(x float32) float32 {
	bits := math.Float32bits(x)
	f := math.Float32frombits(bits&(1<<23-1)|127<<23) - 1
	return float32(int32(bits>>23)-127) + f*(1.4209+f*(f*0.1564-0.5773))
}

func (p *priceTable) set(chances *[contexts]magnitudeChances) {
	for context := range chances {
		var passed float32
		for bucket := range unaryChances {
			more := chances[context][bucket].coded()
			_, extra := bucketStart(bucket)
			p.levels[context][bucket] = bitCost * (passed + codedBits - log2(float32(1<<codedBits-more)) + float32(extra+min(bucket, 1)))
			passed += codedBits - log2(float32(more))
		}
	}
}

// levelPrice prices a level in a context. Those past the table are so rare that
// a guess will do.
func levelPrice(prices *[unaryChances]float32, level int32) float32 {
	if uint32(level) < 4 {
		return prices[level]
	}
	bucket := bucketOf(level)
	return prices[min(bucket, unaryChances-1)] + bitCost*float32(max(bucket-(unaryChances-1), 0))
}

// symbolPrices returns, in dst's memory, the prices of a group of symbols.
func (t *tile) symbolPrices(dst []float32, v *view, at, n int) []float32 {
	weights, total := t.weigh(v, at, n)
	dst, all := dst[:0], log2(float32(total))
	for _, w := range weights {
		dst = append(dst, bitCost*(all-log2(float32(w))))
	}
	return dst
}

func (t *tile) flagPrice(v *view, at int, set bool) float32 {
	weight, total := t.weighFlag(v, at)
	if !set {
		weight = total - weight
	}
	return bitCost * log2(float32(total)/float32(weight))
}

const (
	// The estimate codes coefficients from deadZone steps up, at the mean squared
	// error of trellis quantization.
	deadZone     = 1.15
	trellisError = 0.28
)

// estimate returns about what coefficients cost, without walking the trellis.
func (s *searcher) estimate(v *view, class int, coefficients []float32) float32 {
	empty := s.flagPrice(v, v.emptyAt+class, true) + kernel.Dot(coefficients, coefficients)
	magnitudes, used := s.residual[:len(coefficients)], 0
	for j, c := range coefficients {
		c = math.Float32frombits(math.Float32bits(c) &^ (1 << 31))
		m := whole(c + 0.5)
		if c < deadZone {
			m = 0
		}
		if magnitudes[j] = m; m != 0 {
			used = j + 1
		}
	}
	if used == 0 {
		return empty
	}
	scales := s.scales[:s.dims]
	s.priorScales(scales, v, class)
	s.of(v.family, poolPart).Accumulate(scales, scales, magnitudes[:used], class*s.dims)
	cost, run := s.flagPrice(v, v.emptyAt+class, false), 0
	for j, m := range magnitudes {
		prices := &s.prices.levels[contextOf(scales[j], int(m), run)]
		price := prices[0] + coefficients[j]*coefficients[j]
		if run = min(run+1, longRun); m != 0 {
			price, run = min(price, levelPrice(prices, levelOf(m))+trellisError), 0
		}
		cost += price
	}
	return min(cost, empty)
}

// whole rounds a magnitude down. The result is not negative even for the
// infinities that a model of nonsense can make.
func whole(x float32) int32 { return int32(x) & (1<<30 - 1) }
