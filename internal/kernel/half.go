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
