package exact

import (
	"math"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 35) }

// bitForBit has floats compared as integers are.
func bitForBit(d data, values []float32) {
	copied := kerneltest.Integers[int32](d, len(values), 1)
	for i, v := range values {
		copied[i] = int32(math.Float32bits(v))
	}
}

// onVector runs a kernel that sets a vector of whole lanes.
func onVector(run func(d data, dst []float32, n int)) kerneltest.Case {
	return func(d data, n int) {
		dst := d.Floats(Lanes * (1 + n%16))
		run(d, dst, len(dst))
		bitForBit(d, dst)
	}
}

var kernels = kerneltest.Table{Others: map[string]kerneltest.Case{
	"quantize": onVector(func(d data, dst []float32, n int) {
		dst[0] = quantize(kerneltest.Integers[int16](d, n, 1), dst, math.MaxInt16)
	}),
	"mulPairs": onVector(func(d data, dst []float32, n int) {
		x, pairs := kerneltest.Integers[int16](d, n/2, 16), kerneltest.Integers[int8](d, n*n/2, 8)
		mulPairs(dst, d.Floats(n), x, pairs, d.Floats(n), 1e-4, -30)
	}),
	"addBytes": onVector(func(d data, dst []float32, n int) {
		addBytes(dst, d.Floats(n), kerneltest.Integers[int8](d, n, 8), 0.31)
	}),
	"addScaled": onVector(func(d data, dst []float32, n int) { addScaled(dst[n/16:], d.Floats(n), d.Floats(n), 0.31) }),
	"addProducts": onVector(func(d data, dst []float32, n int) {
		addProducts(dst, d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n), 0.31)
	}),
	"addWeights": onVector(func(d data, dst []float32, n int) {
		addWeights(dst, kerneltest.Integers[int32](d, n, 19), 3e-5)
	}),
	"logMagnitude": onVector(func(d data, dst []float32, n int) { logMagnitude(dst, d.Floats(n)) }),
	"exp2Plus": onVector(func(d data, dst []float32, n int) {
		x := d.Floats(n)
		x[0], x[1], x[2] = 99, -99, 2.5
		exp2Plus(dst, x, d.Floats(n), d.Floats(n), 0.31)
	}),
	"weigh": onVector(func(d data, dst []float32, n int) {
		logits := d.Floats(n)
		kernel.Affine(logits, logits, 1, float32(n%32*2-20)) // all below zero, or not
		logits[3] = -99
		d.IntegerResult(uint64(weigh(kerneltest.Integers[int32](d, n, 1), dst, logits, d.Floats(n))))
	}),
	"mulDense": func(d data, n int) {
		rows, depth := 1+n%5, 1+n%9
		c := d.Floats(rows * (n + 1))
		MulDense(c, d.Floats(rows*depth), d.Floats(depth*(n+1)), rows, depth, n+1)
		bitForBit(d, c)
	},
	"addSquare": func(d data, n int) {
		side := 1 + n%35
		dst := d.Floats(side*(side+3) - 3)
		AddSquare(dst, d.Floats(len(dst)), side+3, d.Floats(side*side), side, side, 0.3, -1.1)
		bitForBit(d, dst)
	},
}}

func TestLogarithmAndPowerAreClose(t *testing.T) {
	for x := float32(-20); x < 20; x += 0.013 {
		power := float32(math.Exp2(float64(x)))
		if Abs(Exp2(x)/power-1) > 0.003 || Abs(Log2(power)-x) > 0.008 {
			t.Fatalf("2^%g is %g, whose logarithm is %g", x, Exp2(x), Log2(power))
		}
	}
}
