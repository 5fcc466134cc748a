// Package packed converts between samples and the bytes that files store.
package packed

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// Order is a byte order.
type Order interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// Encoding is how a row of samples is stored. Integers have 1 to 16 bits or 32,
// and floats 16, 32 or 64. Those that do not fill whole bytes follow each other
// with their high bits first.
type Encoding struct {
	Bits  int
	Float bool
	Order Order
}

// Size returns the bytes in a row of n samples.
func (e Encoding) Size(n int) int { return (n*e.Bits + 7) / 8 }

// Samples holds samples in one of three types. 32-bit integers are held as
// fractions of their full scale.
type Samples struct {
	U8  []uint8
	U16 []uint16
	F32 []float32
}

// New returns n samples of the smallest type that suits e.
func (e Encoding) New(n int) Samples {
	switch {
	case e.Float || e.Bits > 16:
		return Samples{F32: make([]float32, n)}
	case e.Bits > 8:
		return Samples{U16: make([]uint16, n)}
	}
	return Samples{U8: make([]uint8, n)}
}

// Unpack reads n samples from src into every step-th place of dst from at on.
func (e Encoding) Unpack(dst Samples, at, step, n int, src []byte) {
	switch {
	case dst.F32 != nil:
		for i := range n {
			dst.F32[at+i*step] = e.float(src[i*e.Bits/8:])
		}
	case e.Bits == 8 && step == 1:
		copy(dst.U8[at:], src[:n])
	case e.Bits == 16:
		high := e.highByte()
		for i := range n {
			dst.U16[at+i*step] = uint16(src[2*i+high])<<8 | uint16(src[2*i+1-high])
		}
	case dst.U16 != nil:
		unpackBits(dst.U16[at:], step, n, src, e.Bits)
	default:
		unpackBits(dst.U8[at:], step, n, src, e.Bits)
	}
}

func (e Encoding) highByte() int {
	if e.Order == binary.BigEndian {
		return 0
	}
	return 1
}

func (e Encoding) float(src []byte) float32 {
	switch {
	case !e.Float:
		return float32(float64(e.Order.Uint32(src)) / math.MaxUint32)
	case e.Bits == 64:
		return float32(math.Float64frombits(e.Order.Uint64(src)))
	case e.Bits == 32:
		return math.Float32frombits(e.Order.Uint32(src))
	}
	return kernel.FromHalf(e.Order.Uint16(src))
}

func unpackBits[T uint8 | uint16](dst []T, step, n int, src []byte, bits int) {
	var pending uint32
	count := 0
	for i := range n {
		for ; count < bits; count += 8 {
			pending, src = pending<<8|uint32(src[0]), src[1:]
		}
		count -= bits
		dst[i*step] = T(pending >> count & (1<<bits - 1))
	}
}

// Append appends a row of n samples of src, from at on. It does not write
// 16-bit floats.
func (e Encoding) Append(dst []byte, src Samples, at, n int) []byte {
	switch {
	case src.F32 != nil:
		for _, v := range src.F32[at : at+n] {
			dst = e.appendFloat(dst, v)
		}
	case e.Bits == 8:
		dst = append(dst, src.U8[at:at+n]...)
	case e.Bits == 16:
		dst = slices.Grow(dst, 2*n)[:len(dst)+2*n]
		row, high := dst[len(dst)-2*n:], e.highByte()
		for i, v := range src.U16[at : at+n] {
			row[2*i+high], row[2*i+1-high] = byte(v>>8), byte(v)
		}
	case src.U16 != nil:
		dst = appendBits(dst, src.U16[at:at+n], e.Bits)
	default:
		dst = appendBits(dst, src.U8[at:at+n], e.Bits)
	}
	return dst
}

func (e Encoding) appendFloat(dst []byte, v float32) []byte {
	switch {
	case !e.Float && !(v > 0):
		return e.Order.AppendUint32(dst, 0)
	case !e.Float:
		return e.Order.AppendUint32(dst, uint32(math.Round(float64(min(v, 1))*math.MaxUint32)))
	case e.Bits == 64:
		return e.Order.AppendUint64(dst, math.Float64bits(float64(v)))
	}
	return e.Order.AppendUint32(dst, math.Float32bits(v))
}

func appendBits[T uint8 | uint16](dst []byte, src []T, bits int) []byte {
	var pending uint32
	count := 0
	for _, v := range src {
		pending = pending<<bits | min(uint32(v), 1<<bits-1)
		for count += bits; count >= 8; count -= 8 {
			dst = append(dst, byte(pending>>(count-8)))
		}
	}
	if count > 0 {
		dst = append(dst, byte(pending<<(8-count)))
	}
	return dst
}
