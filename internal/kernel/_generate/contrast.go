package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// polynomial evaluates coefficients, the constant term first, at x.
func polynomial(x vector, coefficients ...float32) vector {
	last := len(coefficients) - 1
	p := fetch(constant(coefficients[last]))
	for i := last - 1; i >= 0; i-- {
		build.VFMADD213PS(constant(coefficients[i]), x, p)
	}
	return p
}

// exp2 returns 2^x for x <= 0, and stays clear of the slow subnormal numbers.
// The polynomials here and in log1p interpolate at Chebyshev points.
func exp2(x vector) vector {
	x = binary(build.VMAXPS, x, constant(-40))
	whole := unary(build.VCVTPS2DQ, x)
	p := polynomial(sub(x, unary(build.VCVTDQ2PS, whole)),
		1.00000008, 0.693147188, 0.240221075, 0.0555035711, 0.00967603192, 0.00133908634)
	return binary(build.VPADDD, p, binary(build.VPSLLD, whole, operand.Imm(23)))
}

// log1p returns log(1+x) for x in [0, 1].
func log1p(x vector) vector {
	return polynomial(x, 3.91090555e-08, 0.99999363, -0.499825499, 0.331446652,
		-0.239433371, 0.16499813, -0.0922904174, 0.0342646, -0.00600660505)
}

func magnitude(x vector) vector { return and(x, bits(1<<31-1)) }

// timesSign multiplies x by the sign of y.
func timesSign(x, y vector) vector { return binary(build.VXORPS, x, and(y, bits(1<<31))) }

func negate(x vector) vector { return binary(build.VXORPS, x, bits(1<<31)) }

// gaussian returns exp(-y²/2).
func gaussian(y vector) vector { return exp2(mul(mul(y, y), constant(-math.Log2E/2))) }

func contrastKernels() {
	one := func() vector { return fetch(constant(1)) }
	logCosh := func(l *lanes) vector {
		y := l.load("y")
		a := magnitude(y)
		e := exp2(mul(a, constant(-2*math.Log2E)))
		t := div(sub(one(), e), add(e, constant(1)))
		l.store("score", timesSign(t, y))
		l.store("slope", sub(one(), mul(t, t)))
		return add(sub(a, constant(math.Ln2)), log1p(e))
	}
	reduction("logCosh", "score, slope, y", "", func(l *lanes) { l.accumulate(logCosh(l)) })
	elementwise("logCoshEach", "value, score, slope, y", "", func(l *lanes) { l.store("value", logCosh(l)) })
	reduction("bell", "score, slope, y", "", func(l *lanes) {
		y := l.load("y")
		e := gaussian(y)
		score := mul(y, e)
		l.store("score", score)
		l.store("slope", sub(e, mul(y, score)))
		l.accumulate(negate(e))
	})
	reduction("ramp", "score, slope, y", "", func(l *lanes) {
		y := l.load("y")
		e := gaussian(y)
		l.store("score", e)
		l.store("slope", negate(mul(y, e)))
		// erf by formula 7.1.26 of Abramowitz and Stegun.
		t := div(one(), fma(magnitude(y), constant(0.3275911/math.Sqrt2), constant(1)))
		tail := mul(e, polynomial(t, 0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429))
		l.accumulate(timesSign(mul(sub(one(), tail), constant(math.SqrtPi/math.Sqrt2)), y))
	})
	reduction("root", "score, slope, c", "floor", func(l *lanes) {
		r := unary(build.VSQRTPS, add(l.load("c"), l.load("floor")))
		score := div(fetch(constant(0.5)), r)
		l.store("score", score)
		l.store("slope", mul(mul(score, score), mul(score, constant(-2))))
		l.accumulate(r)
	})
	reduction("logarithm", "score, slope, c", "floor", func(l *lanes) {
		c := add(l.load("c"), l.load("floor"))
		score := div(one(), c)
		l.store("score", score)
		l.store("slope", negate(mul(score, score)))
		exponent := unary(build.VCVTDQ2PS, binary(build.VPSUBD, binary(build.VPSRLD, c, operand.Imm(23)), bits(127)))
		fraction := sub(binary(build.VORPS, and(c, bits(1<<23-1)), constant(1)), constant(1))
		l.accumulate(fma(exponent, constant(math.Ln2), log1p(fraction)))
	})
}
