package lossless

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
)

// These kernels are exact as those of the package exact are, but may fuse a product with a sum. They work on rows
// of front values.

// fma returns a b + c, rounded once.
func fma(a, b, c float32) float32 {
	product := float64(a) * float64(b)
	sum := product + float64(c)
	// A sum that was itself rounded must not pass for a tie. So it is rounded to odd, by Knuth's two-sum.
	shifted := sum - product
	rest := (product - (sum - shifted)) + (float64(c) - shifted)
	if bits := math.Float64bits(sum); bits&1 == 0 && (rest > 0 || rest < 0) {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), rest))
	}
	return float32(sum)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// differencesGo sets a row of dst to the plane from each offset, less minus.
func differencesGo(dst, plane []float32, offsets []int32, minus []float32) {
	for k, offset := range offsets {
		for i := range front {
			dst[k*front+i] = plane[int(offset)+i] - minus[i]
		}
	}
}

// sumMagnitudesGo sets dst to gain times the sum of the plane's magnitudes from all offsets.
func sumMagnitudesGo(dst, plane []float32, offsets []int32, gain float32) {
	for i := range front {
		var sum float32
		for _, offset := range offsets {
			sum += exact.Abs(plane[int(offset)+i])
		}
		dst[i] = sum * gain
	}
}

func scaleRowsGo(dst, x, factors []float32) {
	for i := range dst {
		dst[i] = x[i] * factors[i%len(factors)]
	}
}

// squash keeps the network's signed inputs within ±1/squash.
const squash float32 = 0.125

func squashRowsGo(x, factors []float32) {
	for i := range x {
		v := x[i] * factors[i%len(factors)]
		x[i] = v / fma(exact.Abs(v), squash, 1)
	}
}

// weighRowsGo sets dst to base plus the products of so many rows of x and weights, held from 0 to top.
func weighRowsGo(dst, base, x, weights []float32, rows int, top float32) {
	for i := range dst {
		sum := base[i]
		for k := range rows {
			sum = fma(x[k*front+i], weights[k*front+i], sum)
		}
		dst[i] = exact.Clamp(sum, 0, top)
	}
}

// multiplyGo sets c = max(a b, floor). Element (i, k) of a is at i rowStep + k depthStep. rows is a multiple of
// four, and cols one of 16.
func multiplyGo(c, a, b []float32, rows, depth, cols, rowStep, depthStep int, floor float32) {
	for i := range rows {
		for j := range cols {
			var sum float32
			for k := range depth {
				sum = fma(a[i*rowStep+k*depthStep], b[k*cols+j], sum)
			}
			c[i*cols+j] = exact.Clamp(sum, floor, float32(math.Inf(1)))
		}
	}
}

const (
	// maxWeight bounds the weights of predictors and of networks.
	maxWeight   float32 = 16
	leastSquare float32 = 1e-4
)

// descendGo takes a step of RMSProp. The rate is negative.
func descendGo(weights, squares, gradient []float32, forget, rate float32) {
	for i, g := range gradient[:len(weights)] {
		squares[i] = fma(fma(g, g, leastSquare)-squares[i], forget, squares[i])
		weights[i] = exact.Clamp(fma(g/sqrt(squares[i]), rate, weights[i]), -maxWeight, maxWeight)
	}
}
