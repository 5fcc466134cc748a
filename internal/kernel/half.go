package kernel

import "math"

// The parts of a float32.
const (
	mantissaUnit = 1 << 23
	exponentMask = 0xff << 23
	bitsOfOne    = 127 << 23
)

// FromHalf converts an IEEE 754 half-precision number.
func FromHalf(half uint16) float32 {
	moved := uint32(half)&0x8000<<16 | uint32(half)&0x7fff<<13
	if half&0x7c00 == 0x7c00 { // infinite or not a number
		return math.Float32frombits(moved | exponentMask)
	}
	return math.Float32frombits(moved) * 0x1p112 // the exponents' biases differ by 112
}

// ToHalf returns the nearest half-precision number that is finite.
func ToHalf(v float32) uint16 {
	const largest = 0x7bff
	bits := math.Float32bits(v * 0x1p-112)
	return uint16(bits>>16&0x8000 | min((bits&^(1<<31)+0xfff+bits>>13&1)>>13, largest))
}
