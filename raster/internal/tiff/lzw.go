package tiff

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

// TIFF's LZW widens its codes one step earlier than that of compress/lzw.
// golang.org/x/image does not write it, and takes three times as long to read it.
const (
	clearCode = 256
	endCode   = 257
	firstCode = 258
	tableSize = 1 << 12
	// runCodes is how many codes are written between two clear codes. It leaves
	// room for readers that add to their table before they clear it.
	runCodes = tableSize - 2 - firstCode
)

// codeWidth returns the bits in the code that has n before it since the last clear code.
func codeWidth(n int) uint { return uint(min(bits.Len(uint(firstCode+n)), 12)) }

// lzwHashBits trades the strings that are forgotten against cache.
const lzwHashBits = 14

// An lzwEncoder finds strings through a hash table in which a new one displaces
// an old one. That loses little, and leaves its loop without a branch to mispredict.
type lzwEncoder struct {
	// An entry holds a code and the byte that follows it, both inverted, and
	// then the code for the two: 12, 8 and 12 bits.
	table [1 << lzwHashBits]uint32
	codes [tableSize]uint16
}

// append appends src, which is not empty, to dst as one LZW stream.
func (e *lzwEncoder) append(dst, src []byte) []byte {
	pending, count := uint64(clearCode), codeWidth(0)
	for len(src) > 0 {
		var n int
		n, src = e.run(src)
		e.codes[n] = clearCode
		if len(src) == 0 {
			e.codes[n] = endCode
		}
		for i, code := range e.codes[:n+1] {
			width := codeWidth(i)
			pending, count = pending<<width|uint64(code), count+width
			if count >= 32 {
				count -= 32
				dst = binary.BigEndian.AppendUint32(dst, uint32(pending>>count))
			}
		}
	}
	for pending, count = pending<<7, count+7; count >= 8; count -= 8 {
		dst = append(dst, byte(pending>>(count-8)))
	}
	return dst
}

// run finds the codes for the start of src, until the table is full.
func (e *lzwEncoder) run(src []byte) (codes int, rest []byte) {
	clear(e.table[:])
	code, n := uint32(src[0]), uint32(0)
	for i, b := range src[1:] {
		key := code<<8 | uint32(b)
		entry := &e.table[key*0x9e3779b1>>(32-lzwHashBits)]
		old := *entry
		missed := uint32(-int32((old^^key<<12)>>12) >> 31) // all ones unless the table has the string
		*entry = old&^missed | (^key<<12|(firstCode+n))&missed
		e.codes[n%tableSize] = uint16(code)
		code, n = old%tableSize&^missed|uint32(b)&missed, n-missed
		if n == runCodes {
			return runCodes, src[1+i:]
		}
	}
	e.codes[n] = uint16(code)
	return int(n) + 1, nil
}

// lzwSlack is the room that expandLZW needs after its output, and after its input.
const lzwSlack = 8

var errLZW = errors.New("invalid LZW code")

// expandLZW fills dst from src. Both have lzwSlack of spare capacity. A string
// that the table gains is one that was just written and the byte after it, so
// the table need only hold where each string of the output starts.
func expandLZW(dst, src []byte) error {
	var starts [tableSize]int
	out, in := dst[:len(dst)+lzwSlack], src[:len(src)+lzwSlack]
	n, bit := 0, uint(0) // n counts the codes since the last clear code
	for at := 0; at < len(dst); {
		width := codeWidth(n)
		if bit+width > 8*uint(len(src)) {
			return io.ErrUnexpectedEOF
		}
		code := int(binary.BigEndian.Uint32(in[bit/8:]) << (bit % 8) >> (32 - width))
		bit += width
		starts[min(n, tableSize-1)] = at
		n++
		switch known := code - firstCode; {
		case code < clearCode:
			out[at] = byte(code)
			at++
		case code == clearCode:
			n = 0
		case code == endCode:
			return io.ErrUnexpectedEOF
		case known+1 >= n:
			return errLZW
		default:
			from, last := starts[known], starts[known+1]
			if last-from < lzwSlack {
				binary.LittleEndian.PutUint64(out[at:], binary.LittleEndian.Uint64(out[from:]))
			} else {
				copy(out[at:], out[from:last])
			}
			// The last byte may be one that this string has just written.
			at += last - from
			out[min(at, len(dst))] = out[last]
			at++
		}
	}
	return nil
}
