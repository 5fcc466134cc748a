package v1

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

// rangeDecoder is an arithmetic decoder.
type rangeDecoder struct {
	// code is measured from the start of the interval.
	code, width uint64
	data        []byte // not yet read
}

func newRangeDecoder(data []byte) rangeDecoder {
	c := rangeDecoder{width: 1, data: data}
	for c.width < 1<<windowBits {
		c.shift()
	}
	return c
}

// shift moves the window by a byte. Zeros follow the end of the data.
func (c *rangeDecoder) shift() {
	c.code, c.width = c.code<<8, c.width<<8
	if len(c.data) > 0 {
		c.code, c.data = c.code|uint64(c.data[0]), c.data[1:]
	}
}

// narrow keeps the part of the interval from start, of the given width.
func (c *rangeDecoder) narrow(start, width uint64) {
	for c.code, c.width = c.code-start, width; c.width < minInterval; {
		c.shift()
	}
}

// split reports whether the code lies in the first part of the interval.
func (c *rangeDecoder) split(first uint64) bool {
	inside := c.code < first
	// The mask spares a branch that could not be foreseen.
	outside := uint64(int64(flag(inside)) - 1)
	c.narrow(first&outside, first&^outside|(c.width-first)&outside)
	return inside
}

// even reads a bit whose two values are equally likely.
func (c *rangeDecoder) even() bool { return c.split(c.width / 2) }

// A chance is the adaptive probability that a bit is set.
type chance struct {
	p    int32 // in units of 2^-chanceBits
	seen int32
}

func (ch *chance) coded() int32 {
	return min(max(ch.p>>(chanceBits-codedBits), 8), 1<<codedBits-8)
}

// part returns the part of the interval that stands for the bit's being set.
func (c *rangeDecoder) part(ch *chance) uint64 { return c.width >> codedBits * uint64(ch.coded()) }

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

// symbol reads an index with a probability in proportion to its weight.
func (c *rangeDecoder) symbol(weights []int32, total int32) int {
	unit, start, last := c.width/uint64(total), uint64(0), len(weights)-1
	for i, w := range weights[:last] {
		width := unit * uint64(w)
		if c.code < start+width {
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
	lastBucket = 37
	// unaryChances bits of the unary code have a probability of their own. The
	// rest share the last.
	unaryChances = 16
)

type magnitudeChances [unaryChances]chance

// bucketStart returns the least magnitude in a bucket, which holds 2^extra.
func bucketStart(bucket int) (start int32, extra int) {
	extra = max(bucket/2-1, 0)
	return int32(bucket-2*extra) << extra, extra
}

func (c *rangeDecoder) magnitude(chances *magnitudeChances) int32 {
	bucket := 0
	for ; bucket < lastBucket; bucket++ {
		ch := &chances[min(bucket, unaryChances-1)]
		if !ch.learn(c.split(c.part(ch))) {
			break
		}
	}
	value, extra := bucketStart(bucket)
	for i := extra - 1; i >= 0; i-- {
		if c.even() {
			value |= 1 << i
		}
	}
	return value
}
