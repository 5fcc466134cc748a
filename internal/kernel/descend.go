package kernel

import "math"

// MaxCoordinates is the most values among which Steepest can choose.
const MaxCoordinates = 1 << 12

// Steepest is one step of greedy coordinate descent. It sets b = b + a x, and
// returns the i at which b[i] - min(max(b[i], low), high) is farthest from t[i].
// Distances are compared to 11 bits, and of equal ones the last wins. The length
// of b is a positive multiple of 16, up to MaxCoordinates.
func Steepest(b, x, t []float32, a, low, high float32) int {
	if len(b) == 0 || len(b)%16 != 0 || len(b) > MaxCoordinates {
		panic("kernel: unsuitable number of coordinates")
	}
	return steepest(b, x[:len(b)], t[:len(b)], a, low, high) & (MaxCoordinates - 1)
}

// Shrink sets dst = x - min(max(x, low), high), which is a soft threshold.
func Shrink(dst, x []float32, low, high float32) { shrink(dst, x[:len(dst)], low, high) }

// steepestGo returns the bits of the largest distance, with its index in the lowest.
func steepestGo(b, x, t []float32, a, low, high float32) int {
	var best uint32
	for i := range b {
		b[i] += a * x[i]
		distance := math.Float32bits(b[i]-min(max(b[i], low), high)-t[i]) &^ (1<<31 | (MaxCoordinates - 1))
		best = max(best, distance|uint32(i))
	}
	return int(best)
}

func shrinkGo(dst, x []float32, low, high float32) {
	for i := range dst {
		dst[i] = x[i] - min(max(x[i], low), high)
	}
}
