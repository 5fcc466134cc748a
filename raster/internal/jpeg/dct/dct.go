// Package dct transforms JPEG's 8×8 blocks. Its kernels are made and tested as
// those of internal/kernel are.
package dct

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// Zigzag gives, for each place in JPEG's coding order, the index of that
// coefficient in an 8×8 block stored row by row.
var Zigzag = func() (order [64]uint8) {
	next := order[:0]
	for diagonal := range 15 {
		for i := max(0, diagonal-7); i <= min(7, diagonal); i++ {
			row := i
			if diagonal%2 == 0 {
				row = diagonal - i
			}
			next = append(next, uint8(8*row+diagonal-row))
		}
	}
	return order
}()

// cosines[8k+x] is the k-th vector of the orthonormal DCT at x, and
// cosinesByPlace is its transpose.
var cosines, cosinesByPlace = func() (basis, transposed [64]float32) {
	for k := range 8 {
		for x := range 8 {
			v := math.Cos(float64((2*x+1)*k)*math.Pi/16) / 2
			if k == 0 {
				v /= math.Sqrt2
			}
			basis[8*k+x], transposed[8*x+k] = float32(v), float32(v)
		}
	}
	return basis, transposed
}()

// Inverse writes the 8×8 block of bytes whose DCT, after 128 is taken off,
// is levels times steps. Both are stored row by row.
func Inverse(dst []uint8, stride int, levels *[64]int16, steps *[64]float32) {
	inverseDCT(dst[:7*stride+8], stride, levels, steps)
}

// Forward sets levels, in zigzag order, to the DCT of an 8×8 block times
// gains, which are stored row by row, and rounded. Bit k of the result is set
// if levels[k] is not zero.
func Forward(levels *[64]int16, src []float32, stride int, gains *[64]float32) uint64 {
	return forwardDCT(levels, src[:7*stride+8], stride, gains)
}

// sandwich replaces the 8×8 matrix x by bᵀ x b.
func sandwich(x, b *[64]float32) {
	var turned [64]float32
	multiplyAndTurn(&turned, x, b)
	multiplyAndTurn(x, &turned, b)
}

// multiplyAndTurn sets dst to (x b)ᵀ.
func multiplyAndTurn(dst, x, b *[64]float32) {
	for r := range 8 {
		var s0, s1, s2, s3, s4, s5, s6, s7 float32
		for k := range 8 {
			v, w := x[8*r+k], b[8*k:8*k+8]
			s0, s1, s2, s3 = s0+v*w[0], s1+v*w[1], s2+v*w[2], s3+v*w[3]
			s4, s5, s6, s7 = s4+v*w[4], s5+v*w[5], s6+v*w[6], s7+v*w[7]
		}
		dst[r], dst[8+r], dst[16+r], dst[24+r] = s0, s1, s2, s3
		dst[32+r], dst[40+r], dst[48+r], dst[56+r] = s4, s5, s6, s7
	}
}

func inverseDCTGo(dst []uint8, stride int, levels *[64]int16, steps *[64]float32) {
	var x [64]float32
	for i, level := range levels {
		x[i] = float32(level) * steps[i]
	}
	sandwich(&x, &cosines)
	kernel.Affine(x[:], x[:], 1, 128)
	for r := range 8 {
		kernel.Narrow(dst[r*stride:], x[8*r:][:8], 1)
	}
}

func forwardDCTGo(levels *[64]int16, src []float32, stride int, gains *[64]float32) (nonzero uint64) {
	var x [64]float32
	for r := range 8 {
		copy(x[8*r:8*r+8], src[r*stride:])
	}
	sandwich(&x, &cosinesByPlace)
	for k, i := range &Zigzag {
		levels[k] = int16(math.RoundToEven(float64(x[i] * gains[i])))
		if levels[k] != 0 {
			nonzero |= 1 << k
		}
	}
	return nonzero
}
