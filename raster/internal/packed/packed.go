// Package packed converts between samples in memory and the bytes that files
// store. It sees memory as bytes too, in the machine's order, so it needs to
// know a sample's size but not its type.
package packed

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// Order is a byte order.
type Order interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// Encoding is how a row of samples is stored. Integers have 1 to 32 bits or 64,
// and floats 16, 32 or 64. Those that do not fill whole bytes are unsigned, and
// follow each other with their high bits first.
type Encoding struct {
	Bits          int
	Float, Signed bool
	Order         Order
	// FlipSign says that an integer is stored with its highest bit inverted,
	// which is how FITS holds unsigned values in signed ones.
	FlipSign bool
}

// Size returns the bytes in a row of n samples.
func (e Encoding) Size(n int) int { return (n*e.Bits + 7) / 8 }

// Held returns the bytes of a sample in memory: those of the smallest type that suits it.
func (e Encoding) Held() int {
	if e.Float {
		return max(4, e.Bits/8)
	}
	return 1 << bits.Len(uint(e.Bits-1)/8)
}

// Whole reports whether a sample has the same size in a file as in memory.
func (e Encoding) Whole() bool { return e.Bits == 8*e.Held() }

var native, littleEndian = binary.NativeEndian, binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// Verbatim reports whether a file holds samples exactly as memory does.
func (e Encoding) Verbatim() bool { return e.Whole() && !e.FlipSign && !e.swapped() }

func (e Encoding) swapped() bool { return e.Bits > 8 && (e.Order == binary.BigEndian) == littleEndian }

// Unpack reads n samples from src into every step-th sample of dst from number
// at on. If the encoding is Whole and step is 1, src may be that part of dst.
func (e Encoding) Unpack(dst []byte, at, step, n int, src []byte) {
	size := e.Held()
	dst = dst[at*size:]
	switch {
	case e.Whole() && step == 1:
		e.recode(dst[:n*size], src, 0, e.signs())
	case e.Bits == 8 && !e.FlipSign:
		for i, v := range src[:n] {
			dst[i*step] = v
		}
	case e.Bits%8 == 0:
		for i := range n {
			v := e.load(src[i*e.Bits/8:])
			if e.Float && e.Bits == 16 {
				v = uint64(math.Float32bits(kernel.FromHalf(uint16(v))))
			}
			put(dst[i*step*size:], size, v)
		}
	default:
		var pending uint64
		count := 0
		for i := range n {
			for ; count < e.Bits; count += 8 {
				pending, src = pending<<8|uint64(src[0]), src[1:]
			}
			count -= e.Bits
			put(dst[i*step*size:], size, pending>>count&(1<<e.Bits-1))
		}
	}
}

// Append appends a row of n samples of src: every step-th from number at on.
func (e Encoding) Append(dst, src []byte, at, step, n int) []byte {
	size, start := e.Held(), len(dst)
	dst, src = slices.Grow(dst, e.Size(n))[:start+e.Size(n)], src[at*size:]
	row := dst[start:]
	switch {
	case e.Whole() && step == 1:
		e.recode(row, src, e.signs(), 0)
	case e.Whole():
		for i := range n {
			put(row[i*size:], size, get(src[i*step*size:], size))
		}
		e.recode(row, row, e.signs(), 0)
	case e.Float:
		for i := range n {
			e.Order.PutUint16(row[2*i:], toHalf(math.Float32frombits(native.Uint32(src[4*i*step:]))))
		}
	default:
		var pending uint64
		count := 0
		row = row[:0]
		for i := range n {
			pending = pending<<e.Bits | min(get(src[i*step*size:], size), 1<<e.Bits-1)
			for count += e.Bits; count >= 8; count -= 8 {
				row = append(row, byte(pending>>(count-8)))
			}
		}
		if count > 0 {
			dst[len(dst)-1] = byte(pending << (8 - count))
		}
		for i := 0; e.Bits == 24 && e.Order == binary.LittleEndian && i < len(row); i += 3 {
			row[i], row[i+2] = row[i+2], row[i]
		}
	}
	return dst
}

// signs returns the bits that FlipSign inverts in eight bytes of memory.
func (e Encoding) signs() (mask uint64) {
	for shift := e.Bits - 1; e.FlipSign && shift < 64; shift += e.Bits {
		mask |= 1 << shift
	}
	return mask
}

// recode fills dst from src, eight bytes at a time. It inverts the bits of
// before, changes the byte order if need be, and inverts those of after.
func (e Encoding) recode(dst, src []byte, before, after uint64) {
	if e.Verbatim() {
		copy(dst, src)
		return
	}
	whole := len(dst) &^ 7
	e.recodeWords(dst[:whole], src[:whole], before, after)
	var last [8]byte
	copy(last[:], src[whole:len(dst)])
	e.recodeWords(last[:], last[:], before, after)
	copy(dst[whole:], last[:])
}

func (e Encoding) recodeWords(dst, src []byte, before, after uint64) {
	const lowBytes = 0x00ff00ff00ff00ff
	src = src[:len(dst)]
	switch {
	case !e.swapped():
		for i := 0; i+8 <= len(dst); i += 8 {
			native.PutUint64(dst[i:i+8], native.Uint64(src[i:i+8])^before^after)
		}
	case e.Bits == 16:
		for i := 0; i+8 <= len(dst); i += 8 {
			v := native.Uint64(src[i:i+8]) ^ before
			native.PutUint64(dst[i:i+8], (v>>8&lowBytes|v&lowBytes<<8)^after)
		}
	default:
		// Reversing eight bytes also exchanges two samples of four.
		exchange := e.Bits % 64
		for i := 0; i+8 <= len(dst); i += 8 {
			v := bits.ReverseBytes64(native.Uint64(src[i:i+8]) ^ before)
			native.PutUint64(dst[i:i+8], bits.RotateLeft64(v, exchange)^after)
		}
	}
}

// load reads a stored sample of whole bytes.
func (e Encoding) load(src []byte) (v uint64) {
	big := e.Order == binary.BigEndian
	for i, b := range src[:e.Bits/8] {
		if big {
			v = v<<8 | uint64(b)
		} else {
			v |= uint64(b) << (8 * i)
		}
	}
	if e.FlipSign {
		v ^= 1 << (e.Bits - 1)
	}
	return v
}

func get(src []byte, size int) uint64 {
	switch size {
	case 1:
		return uint64(src[0])
	case 2:
		return uint64(native.Uint16(src))
	case 4:
		return uint64(native.Uint32(src))
	}
	return native.Uint64(src)
}

func put(dst []byte, size int, v uint64) {
	switch size {
	case 1:
		dst[0] = byte(v)
	case 2:
		native.PutUint16(dst, uint16(v))
	case 4:
		native.PutUint32(dst, uint32(v))
	default:
		native.PutUint64(dst, v)
	}
}

// toHalf returns the nearest half-precision number. A finite value stays finite.
func toHalf(v float32) uint16 {
	const largest, smallestNormal = 65504, 0x1p-14
	sign, magnitude := uint16(math.Float32bits(v)>>16)&0x8000, math.Abs(float64(v))
	switch {
	case math.IsNaN(magnitude):
		return sign | 0x7e00
	case math.IsInf(magnitude, 0):
		return sign | 0x7c00
	case magnitude < smallestNormal:
		return sign | uint16(math.RoundToEven(magnitude*0x1p24))
	}
	// A fraction that rounds up to 1 carries into the exponent.
	fraction, exponent := math.Frexp(min(magnitude, largest))
	return sign | (uint16(exponent+13)<<10 + uint16(math.RoundToEven(fraction*0x1p11)))
}
