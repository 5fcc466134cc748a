package rangecoder

import (
	"math"
	"math/bits"
)

// A Chance is the adaptive probability that a bit is set. Its high 22 bits have that less a
// half, and its low bits count the observations that it stands on. So the zero value knows nothing.
type Chance int32

const (
	countBits = 10
	// maxCount keeps a probability following the image.
	maxCount = 1<<countBits - 1
	// margin keeps both values of a bit possible.
	margin = 8
)

// NewChance returns a probability of p / 2^ProbabilityBits that counts for so many observations.
func NewChance(p uint32, count int) Chance {
	return Chance(int32(p-1<<(ProbabilityBits-1))<<(32-ProbabilityBits) | int32(min(count, maxCount)))
}

// Probability returns the chance in the form that Bit takes.
func (ch Chance) Probability() uint32 {
	p := int32(ch)>>(32-ProbabilityBits) + 1<<(ProbabilityBits-1)
	return uint32(min(max(p, margin), 1<<ProbabilityBits-margin))
}

// rates has 2^16 / (n + 2), which makes a chance the estimate of Krichevsky and Trofimov.
var rates = func() (rates [maxCount + 1]uint16) {
	for n := range rates {
		rates[n] = uint16(1 << 16 / (n + 2))
	}
	return rates
}()

// Learn moves the chance towards a bit.
func (ch *Chance) Learn(bit bool) {
	const half = 1 << (31 - countBits)
	p, count := int64(*ch>>countBits), int64(*ch&maxCount)
	p += (int64(Count(bit))*(2*half-1) - half - p) * int64(rates[count]) >> 16
	*ch = Chance(p<<countBits | min(count+1, maxCount))
}

// Adaptive codes a bit, and learns from it.
func (c *Coder) Adaptive(ch *Chance, bit bool) bool {
	bit = c.Bit(ch.Probability(), bit)
	ch.Learn(bit)
	return bit
}

// Cost returns about the bits that Adaptive would take.
func (ch Chance) Cost(bit bool) float32 {
	p := ch.Probability()
	if !bit {
		p = 1<<ProbabilityBits - p
	}
	return ProbabilityBits - Log2(float32(p))
}

// Log2 is within 0.002 of the logarithm, and exact at powers of two.
func Log2(x float32) float32 {
	bits := math.Float32bits(x)
	f := math.Float32frombits(bits&(1<<23-1)|127<<23) - 1
	return float32(int32(bits>>23)-127) + f*(1.4209+f*(f*0.1564-0.5773))
}

// A magnitude is coded as its bucket, in unary, and its place in the bucket. The buckets are
// 0, 1, 2, 3, 4-5, 6-7, 8-11, 12-15, and so on.
const (
	lastBucket = 33
	// MaxMagnitude is the end of the last bucket.
	MaxMagnitude = 1<<(lastBucket/2+1) - 1
	// Buckets of the unary code have a chance of their own. The rest share the last.
	Buckets = 16
)

// Magnitudes are the chances that a magnitude lies past each bucket, once it has reached that.
type Magnitudes [Buckets]Chance

// BucketOf returns the bucket that holds a magnitude.
func BucketOf(magnitude int) int {
	extra := max(bits.Len32(uint32(magnitude))-2, 0)
	return 2*extra + magnitude>>extra
}

// BucketStart returns the least magnitude in a bucket, which holds 2^extra.
func BucketStart(bucket int) (start, extra int) {
	extra = max(bucket/2-1, 0)
	return (bucket - 2*extra) << extra, extra
}

// Magnitude codes a number up to MaxMagnitude.
func (c *Coder) Magnitude(chances *Magnitudes, magnitude int) int {
	wanted, bucket := BucketOf(magnitude), 0
	// Each bit is an adaptive one. The loop branches on it at once, as a wrong guess costs less the sooner it is seen.
	for ; bucket < lastBucket; bucket++ {
		ch := &chances[min(bucket, Buckets-1)]
		first := c.part(ch.Probability())
		if c.decoding && c.low >= first || !c.decoding && bucket == wanted {
			ch.Learn(false)
			c.narrow(first, c.width-first)
			break
		}
		ch.Learn(true)
		c.width = first
		if first < minWidth {
			c.shift()
		}
	}
	start, extra := BucketStart(bucket)
	if extra == 0 {
		return start
	}
	return start + c.Bits(extra, magnitude-start)
}

// Cost returns about the bits that Magnitude would take.
func (m *Magnitudes) Cost(magnitude int) float32 {
	bucket := BucketOf(magnitude)
	_, extra := BucketStart(bucket)
	cost := float32(extra)
	for b := range bucket + 1 {
		cost += m[min(b, Buckets-1)].Cost(b < bucket)
	}
	return cost
}

// Signed codes a magnitude and, unless that is zero, a sign whose values are equally likely.
func (c *Coder) Signed(chances *Magnitudes, value int) int {
	magnitude := c.Magnitude(chances, max(value, -value))
	if magnitude == 0 {
		return 0
	}
	return magnitude * (1 - 2*Count(c.Bit(1<<(ProbabilityBits-1), value < 0)))
}

// Tree codes a number below len(chances), a power of two, from its highest bit down. Each bit has a
// chance for every value of those before it.
func (c *Coder) Tree(chances []Chance, value int) int {
	node := 1
	for bit := len(chances) / 2; bit > 0; bit /= 2 {
		node = 2*node + Count(c.Adaptive(&chances[node], value&bit != 0))
	}
	return node - len(chances)
}

// TreeCost returns about the bits that Tree would take.
func TreeCost(chances []Chance, value int) (cost float32) {
	for node := len(chances) + value; node > 1; node /= 2 {
		cost += chances[node/2].Cost(node%2 == 1)
	}
	return cost
}
