package kernel

import "math"

// The vector functions work on as many values as their first slice has. The
// others must be at least as long, and a destination may be one of the inputs.

// Axpy sets dst = dst + a x.
func Axpy(dst, x []float32, a float32) { combine(dst, dst, x[:len(dst)], 1, a) }

// Scale sets dst = a x.
func Scale(dst, x []float32, a float32) { affine(dst, x[:len(dst)], a, 0) }

// Affine sets dst = a x + b.
func Affine(dst, x []float32, a, b float32) { affine(dst, x[:len(dst)], a, b) }

// Combine sets dst = a x + b y.
func Combine(dst, x, y []float32, a, b float32) { combine(dst, x[:len(dst)], y[:len(dst)], a, b) }

// Product sets dst = x y, value by value.
func Product(dst, x, y []float32) { product(dst, x[:len(dst)], y[:len(dst)]) }

// Dot returns the sum of x y, accumulated in float32.
func Dot(x, y []float32) float32 { return dot(x, y[:len(x)]) }

// SumOfSquares is accumulated in float64, so it serves values of any size.
func SumOfSquares(x []float32) (sum float64) {
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return sum
}

// Norm returns the root of SumOfSquares.
func Norm(x []float32) float64 { return math.Sqrt(SumOfSquares(x)) }

// Relu sets dst = max(x, 0).
func Relu(dst, x []float32) { relu(dst, x[:len(dst)]) }

// WherePositive sets dst = x where test > 0 and 0 elsewhere, which takes a
// gradient x back through Relu.
func WherePositive(dst, x, test []float32) { wherePositive(dst, x[:len(dst)], test[:len(dst)]) }

// Clamp sets dst = min(max(x, low), high).
func Clamp(dst, x []float32, low, high float32) { clamp(dst, x[:len(dst)], low, high) }

func affineGo(dst, x []float32, a, b float32) {
	for i := range dst {
		dst[i] = a*x[i] + b
	}
}

func combineGo(dst, x, y []float32, a, b float32) {
	for i := range dst {
		dst[i] = a*x[i] + b*y[i]
	}
}

func productGo(dst, x, y []float32) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}

func dotGo(x, y []float32) (sum float32) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func reluGo(dst, x []float32) {
	for i := range dst {
		dst[i] = max(x[i], 0)
	}
}

func wherePositiveGo(dst, x, test []float32) {
	for i := range dst {
		v := x[i]
		if test[i] <= 0 {
			v = 0
		}
		dst[i] = v
	}
}

func clampGo(dst, x []float32, low, high float32) {
	for i := range dst {
		dst[i] = min(max(x[i], low), high)
	}
}
