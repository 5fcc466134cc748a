// Package rangecoder is an arithmetic coder that works in either direction, so that a syntax
// is written once. Each method takes the value to write and returns it or, when decoding,
// ignores that argument and returns the value read. Any data decodes to something.
package rangecoder

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The interval is widened by a word whenever it gets narrower than minWidth.
const (
	wordBits = 32
	minWidth = 1 << wordBits
)

// A Coder writes or reads one stream.
type Coder struct {
	// low is the start of the interval or, when decoding, the distance of the code from there.
	low, width uint64
	data       []byte // written so far, or not yet read
	decoding   bool
}

// NewEncoder returns a coder that writes.
func NewEncoder() Coder { return Coder{width: math.MaxUint64} }

// NewDecoder returns a coder that reads data, which zeros follow.
func NewDecoder(data []byte) Coder {
	c := Coder{decoding: true, data: data}
	c.shift()
	c.shift()
	c.width = math.MaxUint64
	return c
}

// Decoding reports whether the coder reads.
func (c *Coder) Decoding() bool { return c.decoding }

func (c *Coder) shift() {
	if c.decoding {
		var word [wordBits / 8]byte
		c.data = c.data[copy(word[:], c.data):]
		c.low = c.low<<wordBits | uint64(binary.BigEndian.Uint32(word[:]))
	} else {
		c.data = binary.BigEndian.AppendUint32(c.data, uint32(c.low>>wordBits))
		c.low <<= wordBits
	}
	c.width <<= wordBits
}

// narrow keeps the part of the interval from start, of the given width.
func (c *Coder) narrow(start, width uint64) {
	c.width = width
	if c.decoding {
		c.low -= start
	} else if c.low += start; c.low < start {
		c.carry()
	}
	if width < minWidth {
		c.shift()
	}
}

func (c *Coder) carry() {
	for i := len(c.data) - 1; ; i-- {
		c.data[i]++
		if c.data[i] != 0 {
			return
		}
	}
}

// Finish returns the shortest data that decodes to what was written.
func (c *Coder) Finish() []byte {
	unit := uint64(1) << (bits.Len64(c.width) - 1)
	c.narrow(-c.low%unit, minWidth)
	c.data = binary.BigEndian.AppendUint64(c.data, c.low)
	for len(c.data) > 0 && c.data[len(c.data)-1] == 0 {
		c.data = c.data[:len(c.data)-1]
	}
	return c.data
}

// ProbabilityBits is the precision of the probabilities that Bit takes.
const ProbabilityBits = 16

// part returns the width that stands for a probability.
func (c *Coder) part(p uint32) uint64 { return c.width >> ProbabilityBits * uint64(p) }

// Bit codes a bit that is set with a probability of p, from 1 to 2^ProbabilityBits - 1.
func (c *Coder) Bit(p uint32, bit bool) bool {
	first := c.part(p)
	if c.decoding {
		bit = c.low < first
	}
	// The mask spares a branch that could not be foreseen.
	unset := uint64(Count(bit)) - 1
	c.narrow(first&unset, first&^unset|(c.width-first)&unset)
	return bit
}

// Bits codes a number of up to 16 bits whose values are all equally likely.
func (c *Coder) Bits(n, value int) int {
	unit := c.width >> n
	if c.decoding {
		value = int(min(c.low/unit, 1<<n-1))
	}
	c.narrow(unit*uint64(value), unit)
	return value
}

// Symbol codes an index with a probability in proportion to its weight. The weights are
// positive, and their total is below 2^30.
func (c *Coder) Symbol(weights []int32, total int32, index int) int {
	unit, place := c.Cut(total)
	var start int32
	if c.decoding {
		for index = 0; start+weights[index] <= place; index++ {
			start += weights[index]
		}
	} else {
		for _, w := range weights[:index] {
			start += w
		}
	}
	c.Part(unit, start, start+weights[index])
	return index
}

// Cut divides the interval into total equal units, at most 2^30, and returns their width for Part. A decoder
// also gets the unit in which its code lies.
func (c *Coder) Cut(total int32) (unit uint64, place int32) {
	unit = c.width / uint64(total)
	if c.decoding {
		place = int32(min(c.low/unit, uint64(total-1)))
	}
	return unit, place
}

// Part codes the units from start up to end.
func (c *Coder) Part(unit uint64, start, end int32) {
	c.narrow(unit*uint64(start), unit*uint64(end-start))
}

// Count returns 1 for a bit that is set, and 0 otherwise.
func Count(bit bool) int {
	if bit {
		return 1
	}
	return 0
}
