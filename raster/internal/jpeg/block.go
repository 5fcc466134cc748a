package jpeg

import (
	"encoding/binary"

	"github.com/natprior/natprior/raster/internal/jpeg/dct"
)

// A blockReader holds the state that lasts for one restart interval.
type blockReader struct {
	bitReader
	dc [4]int16
	// emptyBlocks counts the blocks that have no further new coefficient in a
	// progressive scan.
	emptyBlocks int
}

// sixteenZeros is the run that, with no value, does not end a block.
const sixteenZeros = 15

func (r *blockReader) readDC(t *codeTable, member int) int16 {
	_, difference := r.next(t)
	r.dc[member] += difference
	return r.dc[member]
}

// readAC reads coefficients k to last, and returns the run of the code that
// ended the block early, or 0. It is next's loop with the state in registers,
// because most of a decoder's time goes here.
func (r *blockReader) readAC(block *[64]int16, t *codeTable, k, last int, low uint) (endRun uint) {
	data, pos, stream, count := r.data, r.pos, r.stream, r.count
	for ; k <= last; k++ {
		if count < 32 {
			stream |= binary.BigEndian.Uint64(data[pos:pos+8]) >> count
			pos += int(63-count) >> 3
			count |= 56
		}
		e := t.short[stream>>(64-shortBits)]
		if e == 0 {
			e = r.longCode(t, stream)
		}
		v := e.value(stream)
		stream <<= e.total()
		count -= e.total()
		if v == 0 && e.run() != sixteenZeros {
			endRun = uint(e.run())
			break
		}
		if k += e.run(); k > last {
			r.invalid = r.invalid || v != 0
			break
		}
		block[dct.Zigzag[k&63]&63] = v << (low & 15)
	}
	r.pos, r.stream, r.count = pos, stream, count
	return endRun
}

// readPart reads what a progressive scan says about one block.
func (r *blockReader) readPart(block *[64]int16, s *scan, member int) {
	m := &s.members[member]
	switch {
	case s.first == 0 && s.refines:
		r.fill()
		block[0] |= int16(r.take(1)) << s.low
	case s.first == 0:
		block[0] = r.readDC(m.dc, member) << s.low
	case s.refines:
		r.refine(block, m.ac, s)
	case r.emptyBlocks > 0:
		r.emptyBlocks--
	default:
		r.emptyBlocks = r.readEmptyBlocks(r.readAC(block, m.ac, s.first, s.last, s.low)) - 1
	}
}

func (r *blockReader) readEmptyBlocks(bits uint) int {
	r.fill()
	return 1<<bits + r.take(bits)
}

// refine reads one more bit of each coefficient (T.81 G.1.2.3).
func (r *blockReader) refine(block *[64]int16, t *codeTable, s *scan) {
	k := s.first
	for ; r.emptyBlocks == 0 && k <= s.last; k++ {
		e, v := r.next(t)
		if v == 0 && e.run() != sixteenZeros {
			r.emptyBlocks = r.readEmptyBlocks(uint(e.run()))
			break
		}
		k = r.correct(block, s, k, e.run())
		if e.size() > 1 || (v != 0 && k > s.last) {
			r.invalid = true
		} else if v != 0 {
			block[dct.Zigzag[k]] = v << s.low
		}
	}
	if r.emptyBlocks > 0 {
		r.correct(block, s, k, len(block))
		r.emptyBlocks--
	}
}

// correct refines the coefficients from k on that are not zero, passes the
// given number of those that are, and returns the place of the next such one.
func (r *blockReader) correct(block *[64]int16, s *scan, k, zeros int) int {
	for ; k <= s.last; k++ {
		level := &block[dct.Zigzag[k&63]&63]
		if *level == 0 {
			zeros--
			if zeros < 0 {
				break
			}
			continue
		}
		if r.count == 0 {
			r.fill()
		}
		*level += (*level>>15 | 1) * (int16(r.take(1)) << (s.low & 15))
	}
	return k
}
