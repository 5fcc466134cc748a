package codec

import "math/bits"

const (
	// The width of the coder's interval stays between 2^(windowBits-8) and
	// 2^windowBits.
	windowBits  = 48
	minInterval = 1 << (windowBits - 8)
	// chanceBits is the precision of a stored probability, and codedBits that
	// with which it is coded.
	chanceBits = 24
	codedBits  = 16
	// maxSeen caps the observations that a probability stands on, so that it
	// keeps following the image.
	maxSeen = 1000
)

// rangeCoder is an arithmetic coder that works in either direction, so that the
// syntax is written once. Each method takes the value to write and returns it,
// or, when decoding, ignores its argument and returns the value read.
type rangeCoder struct {
	decoding bool
	// low is the start of the interval or, when decoding, the distance of the
	// code from that start.
	low, width uint64
	data       []byte // written so far, or not yet read
}

func newRangeEncoder() rangeCoder { return rangeCoder{width: 1 << windowBits} }

func newRangeDecoder(data []byte) rangeCoder {
	c := rangeCoder{decoding: true, width: 1, data: data}
	for c.width < 1<<windowBits {
		c.shift()
	}
	return c
}

// shift moves the window by a byte. Zeros follow the end of the data.
func (c *rangeCoder) shift() {
	c.width <<= 8
	if c.decoding {
		if c.low <<= 8; len(c.data) > 0 {
			c.low, c.data = c.low|uint64(c.data[0]), c.data[1:]
		}
		return
	}
	for i, carry := len(c.data)-1, c.low >= 1<<windowBits; carry; i-- {
		c.data[i]++
		carry = c.data[i] == 0
	}
	c.data = append(c.data, byte(c.low>>(windowBits-8)))
	c.low = c.low % minInterval << 8
}

// narrow keeps the part of the interval from start, of the given width.
func (c *rangeCoder) narrow(start, width uint64) {
	if c.decoding {
		start = -start
	}
	for c.low, c.width = c.low+start, width; c.width < minInterval; {
		c.shift()
	}
}

// finish returns the shortest data that decodes to what was written.
func (c *rangeCoder) finish() []byte {
	c.narrow(-c.low%minInterval, minInterval)
	c.shift()
	for len(c.data) > 0 && c.data[len(c.data)-1] == 0 {
		c.data = c.data[:len(c.data)-1]
	}
	return c.data
}

// split codes whether the code lies in the first part of the interval.
func (c *rangeCoder) split(first uint64, inside bool) bool {
	if c.decoding {
		inside = c.low < first
	}
	// The mask spares a branch that could not be foreseen.
	outside := uint64(int64(flag(inside)) - 1)
	start := first & outside
	if c.decoding {
		start = -start
	}
	for c.low, c.width = c.low+start, first&^outside|(c.width-first)&outside; c.width < minInterval; {
		c.shift()
	}
	return inside
}

// even codes a bit whose two values are equally likely.
func (c *rangeCoder) even(bit bool) bool { return c.split(c.width/2, bit) }

// A chance is the adaptive probability that a bit is set.
type chance struct {
	p    int32 // in units of 2^-chanceBits
	seen int32
}

func (ch *chance) coded() int32 {
	return min(max(ch.p>>(chanceBits-codedBits), 8), 1<<codedBits-8)
}

// part returns the part of the interval that stands for the bit's being set.
func (c *rangeCoder) part(ch *chance) uint64 { return c.width >> codedBits * uint64(ch.coded()) }

// learn moves the probability towards a bit, which it returns.
func (ch *chance) learn(bit bool) bool {
	ch.seen = min(ch.seen+1, maxSeen)
	if bit {
		ch.p += (1<<chanceBits - ch.p) / ch.seen
	} else {
		ch.p -= ch.p / ch.seen
	}
	return bit
}

// symbol codes an index with a probability in proportion to its weight.
func (c *rangeCoder) symbol(weights []int32, total int32, index int) int {
	unit, start, last := c.width/uint64(total), uint64(0), len(weights)-1
	for i, w := range weights[:last] {
		width := unit * uint64(w)
		if c.decoding && c.low < start+width || !c.decoding && i == index {
			c.narrow(start, width)
			return i
		}
		start += width
	}
	c.narrow(start, c.width-start)
	return last
}

// A magnitude is coded as its bucket, in unary, and its place in the bucket.
// The buckets are 0, 1, 2, 3, 4-5, 6-7, 8-11, 12-15, and so on.
const (
	lastBucket   = 37
	maxMagnitude = 1<<(lastBucket/2+1) - 1
	// unaryChances bits of the unary code have a probability of their own. The
	// rest share the last.
	unaryChances = 16
)

type magnitudeChances [unaryChances]chance

func bucketOf(magnitude int32) int {
	if magnitude < 4 {
		return int(magnitude)
	}
	extra := bits.Len32(uint32(magnitude)) - 2
	return 2*extra + int(magnitude>>extra)
}

// bucketStart returns the least magnitude in a bucket, which holds 2^extra.
func bucketStart(bucket int) (start int32, extra int) {
	extra = max(bucket/2-1, 0)
	return int32(bucket-2*extra) << extra, extra
}

func (c *rangeCoder) magnitude(chances *magnitudeChances, magnitude int32) int32 {
	wanted, bucket := bucketOf(magnitude), 0
	for ; bucket < lastBucket; bucket++ {
		ch := &chances[min(bucket, unaryChances-1)]
		if !ch.learn(c.split(c.part(ch), bucket < wanted)) {
			break
		}
	}
	value, extra := bucketStart(bucket)
	for i := extra - 1; i >= 0; i-- {
		if c.even(magnitude>>i&1 == 1) {
			value |= 1 << i
		}
	}
	return value
}
