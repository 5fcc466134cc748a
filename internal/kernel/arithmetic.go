package kernel

import "math"

// Fill sets every value of dst to v.
func Fill(dst []float32, v float32) { fill(dst, v) }

// Quotient sets dst = x / (y + offset).
func Quotient(dst, x, y []float32, offset float32) { quotient(dst, x[:len(dst)], y[:len(dst)], offset) }

// Exp2 sets dst = 2^x, to about 1e-7 of it. x is first held within ±limit, which is at most 120.
func Exp2(dst, x []float32, limit float32) { powerOfTwo(dst, x[:len(dst)], limit) }

// Log2 sets dst = log2(x + floor), to about 1e-6, for a positive x + floor.
func Log2(dst, x []float32, floor float32) { binaryLogarithm(dst, x[:len(dst)], floor) }

// AddRows adds to sum the rows of a contiguous matrix that is as wide, one after another.
func AddRows(sum, rows []float32) { addRows(sum, rows[:len(rows)/len(sum)*len(sum)]) }

func fillGo(dst []float32, v float32) {
	for i := range dst {
		dst[i] = v
	}
}

func quotientGo(dst, x, y []float32, offset float32) {
	for i := range dst {
		dst[i] = x[i] / (y[i] + offset)
	}
}

func powerOfTwoGo(dst, x []float32, limit float32) {
	for i := range dst {
		dst[i] = float32(math.Exp2(float64(min(max(x[i], -limit), limit))))
	}
}

func binaryLogarithmGo(dst, x []float32, floor float32) {
	for i := range dst {
		dst[i] = float32(math.Log2(float64(x[i] + floor)))
	}
}

func addRowsGo(sum, rows []float32) {
	for ; len(rows) > 0; rows = rows[len(sum):] {
		for j := range sum {
			sum[j] += rows[j]
		}
	}
}
