package jpeg

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/natprior/natprior/raster/internal/fault"
)

// A codeSpec is a Huffman table as a file stores it: how many codes have each
// length from 1 to 16, then their symbols.
type codeSpec []byte

// A code is length bits, right-aligned.
type code struct {
	bits   uint32
	length uint8
}

// codes yields each symbol with its code, shortest first.
func (s codeSpec) codes() iter.Seq2[byte, code] {
	return func(yield func(byte, code) bool) {
		symbols, next := s[16:], uint32(0)
		for i, count := range s[:16] {
			for _, symbol := range symbols[:count] {
				if !yield(symbol, code{next, uint8(i + 1)}) {
					return
				}
				next++
			}
			symbols, next = symbols[count:], next<<1
		}
	}
}

// The two classes of table.
const (
	dcClass = iota
	acClass
)

// standardSpec returns a table of T.81 annex K, for luma (0) or chroma (1).
// In the AC tables, all symbols not listed here follow in ascending order.
func standardSpec(class, index int) codeSpec {
	spec := codeSpec([2][2]string{{
		"\x00\x01\x05\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00",
		"\x00\x03\x01\x01\x01\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00",
	}, {
		"\x00\x02\x01\x03\x03\x02\x04\x03\x05\x05\x04\x04\x00\x00\x01\x7d" +
			"\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14" +
			"\x32\x81\x91\xa1\x08\x23\x42\xb1\xc1\x15\x52\xd1\xf0\x24\x33\x62\x72\x82",
		"\x00\x02\x01\x02\x04\x04\x03\x04\x07\x05\x04\x04\x00\x01\x02\x77" +
			"\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\x14" +
			"\x42\x91\xa1\xb1\xc1\x09\x23\x33\x52\xf0\x15\x62\x72\xd1\x0a\x16\x24\x34\xe1\x25\xf1",
	}}[class][index])
	for symbol := range byte(0xfb) {
		valid := symbol < 12
		if class == acClass {
			valid = symbol&15 >= 1 && symbol&15 <= 10
		}
		if valid && !slices.Contains(spec[16:], symbol) {
			spec = append(spec, symbol)
		}
	}
	return spec
}

// An entry describes a code and the value that follows it. From the low byte
// up: their bits together, the code's bits, the value's bits, and the run of
// zeros. It is 0 for no code.
type entry uint32

func (e entry) total() uint  { return uint(e & 63) }
func (e entry) length() uint { return uint(e >> 8 & 63) }
func (e entry) size() uint   { return uint(e >> 16 & 63) }
func (e entry) run() int     { return int(e >> 24) }

// value returns the signed value, given the stream from the start of the code.
func (e entry) value(stream uint64) int16 {
	v := stream << e.length()
	negative := ^uint64(int64(v) >> 63)
	return int16((v^negative)>>1>>(63-e.size()) ^ negative - negative)
}

// shortBits trades cache against the share of codes found in one look-up.
const shortBits = 11

// A codeTable finds the code at the head of the stream.
type codeTable struct {
	short [1 << shortBits]entry
	// long[i] is the code for 16-bit heads below ends[i] that no earlier one took.
	long []entry
	ends []uint32
}

func newCodeTable(spec codeSpec) (*codeTable, error) {
	t := new(codeTable)
	for symbol, c := range spec.codes() {
		if c.bits >= 1<<c.length {
			return nil, fault.Broken("a Huffman table is invalid")
		}
		size, length := entry(symbol&15), entry(c.length)
		e := (length + size) | length<<8 | size<<16 | entry(symbol>>4)<<24
		if c.length > shortBits {
			t.long, t.ends = append(t.long, e), append(t.ends, (c.bits+1)<<(16-c.length))
			continue
		}
		spare := shortBits - c.length
		for i := range uint32(1) << spare {
			t.short[c.bits<<spare+i] = e
		}
	}
	return t, nil
}

func (d *decoder) readHuffmanTables(body []byte) (err error) {
	for len(body) > 0 && err == nil {
		end := 17
		for _, count := range body[1:min(17, len(body))] {
			end += int(count)
		}
		if body[0]&^0x13 != 0 || end > min(len(body), 17+256) {
			return fault.Broken("a Huffman table is invalid")
		}
		d.huffman[body[0]>>4][body[0]&3], err = newCodeTable(body[1:end])
		body = body[end:]
	}
	return err
}

// table returns a Huffman table. Frames from webcams and video leave out the
// standard ones.
func (d *decoder) table(class int, index byte) (t *codeTable, err error) {
	switch {
	case index < 4 && d.huffman[class][index] != nil:
	case index < 2:
		d.huffman[class][index], err = newCodeTable(standardSpec(class, int(index)))
	default:
		return nil, fault.Broken("a Huffman table is missing")
	}
	return d.huffman[class][index], err
}

// A bitReader reads data that has no stuffed bytes and is followed by Slack.
// Its user checks now and then that it has not passed the end.
type bitReader struct {
	data    []byte
	pos     int
	stream  uint64 // the next bits, left-aligned
	count   uint   // how many of them come from before pos
	invalid bool
}

// fill makes at least 56 bits available.
func (r *bitReader) fill() {
	r.stream |= binary.BigEndian.Uint64(r.data[r.pos:]) >> (r.count & 63)
	r.pos += int(63-r.count) >> 3
	r.count |= 56
}

// take reads n <= 16 of the available bits.
func (r *bitReader) take(n uint) int {
	v := r.stream >> 1 >> (63 - n)
	r.stream <<= n
	r.count -= n
	return int(v)
}

// next reads a code and its value, and leaves at least 25 bits available.
func (r *bitReader) next(t *codeTable) (entry, int16) {
	r.fill()
	e := t.short[r.stream>>(64-shortBits)]
	if e == 0 {
		e = r.longCode(t, r.stream)
	}
	v := e.value(r.stream)
	r.stream <<= e.total()
	r.count -= e.total()
	return e, v
}

func (r *bitReader) longCode(t *codeTable, stream uint64) entry {
	for i, end := range t.ends {
		if uint32(stream>>48) < end {
			return t.long[i]
		}
	}
	r.invalid = true
	return 0
}

// passed reports whether bits at or after byte end have been read.
func (r *bitReader) passed(end int) bool { return 8*r.pos-int(r.count) > 8*end }
