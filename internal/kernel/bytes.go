package kernel

import "math"

// ColourMatrix maps (x, y, z) to three values, the i-th of which is
// m[i][0] x + m[i][1] y + m[i][2] z + m[i][3].
type ColourMatrix = [3][4]float32

// Widen sets dst to scale times the bytes of src.
func Widen(dst []float32, src []uint8, scale float32) { widen(dst, src[:len(dst)], scale) }

// Narrow sets dst to scale times src, rounded to even and clipped. NaN gives 0.
func Narrow(dst []uint8, src []float32, scale float32) { narrow(dst[:len(src)], src, scale) }

// The pixel kernels take whole blocks of this size, so a ragged end is padded.
const pixelBlock = 64

type paddedPixels struct {
	x, y, z [pixelBlock]float32
	bytes   [3 * pixelBlock]uint8
}

// SplitPixels maps len(x) pixels of three bytes through m into three planes.
func SplitPixels(x, y, z []float32, src []uint8, m *ColourMatrix) {
	n, whole := len(x), len(x)&^(pixelBlock-1)
	splitPixels(x[:whole], y[:n], z[:n], src[:3*n], m)
	if whole < n {
		var end paddedPixels
		copy(end.bytes[:], src[3*whole:3*n])
		splitPixels(end.x[:], end.y[:], end.z[:], end.bytes[:], m)
		copy(x[whole:], end.x[:])
		copy(y[whole:n], end.y[:])
		copy(z[whole:n], end.z[:])
	}
}

// JoinPixels maps three planes through m into len(x) pixels of three bytes,
// which it rounds as Narrow does.
func JoinPixels(dst []uint8, x, y, z []float32, m *ColourMatrix) {
	n, whole := len(x), len(x)&^(pixelBlock-1)
	joinPixels(dst[:3*n], x[:whole], y[:n], z[:n], m)
	if whole < n {
		var end paddedPixels
		copy(end.x[:], x[whole:])
		copy(end.y[:], y[whole:n])
		copy(end.z[:], z[whole:n])
		joinPixels(end.bytes[:], end.x[:], end.y[:], end.z[:], m)
		copy(dst[3*whole:3*n], end.bytes[:])
	}
}

func widenGo(dst []float32, src []uint8, scale float32) {
	for i, v := range src {
		dst[i] = float32(v) * scale
	}
}

func narrowGo(dst []uint8, src []float32, scale float32) {
	for i, v := range src {
		dst[i] = toByte(float32(v * scale))
	}
}

// rounder is so large that adding it leaves a rounded integer in the low bits.
const rounder = 3 << 22

func toByte(v float32) uint8 {
	switch {
	case v >= math.MaxUint8:
		return math.MaxUint8
	case v > 0:
		return uint8(math.Float32bits(v + rounder))
	}
	return 0
}

func mixColour(m *[4]float32, x, y, z float32) float32 {
	return m[3] + m[0]*x + m[1]*y + m[2]*z
}

func splitPixelsGo(x, y, z []float32, src []uint8, m *ColourMatrix) {
	for i := range x {
		r, g, b := float32(src[3*i]), float32(src[3*i+1]), float32(src[3*i+2])
		x[i], y[i], z[i] = mixColour(&m[0], r, g, b), mixColour(&m[1], r, g, b), mixColour(&m[2], r, g, b)
	}
}

func joinPixelsGo(dst []uint8, x, y, z []float32, m *ColourMatrix) {
	for i := range x {
		for c := range 3 {
			dst[3*i+c] = toByte(mixColour(&m[c], x[i], y[i], z[i]))
		}
	}
}
