package main

import "math"

// polynomial evaluates coefficients, the constant term first, at x.
func polynomial(x vector, coefficients ...float32) vector {
	if len(coefficients) == 1 {
		return constant(coefficients[0])
	}
	return fma(polynomial(x, coefficients[1:]...), x, constant(coefficients[0]))
}

// exp2 returns 2^x for x <= 0, and stays clear of the slow subnormal numbers.
// The polynomials here and in log1p interpolate at Chebyshev points.
func exp2(x vector) vector { return powerOfTwo(atLeast(x, constant(-40))) }

// powerOfTwo returns 2^x for an x within the exponents of a float32.
func powerOfTwo(x vector) vector {
	whole := rounded(x)
	p := polynomial(sub(x, toFloat(whole)),
		1.00000008, 0.693147188, 0.240221075, 0.0555035711, 0.00967603192, 0.00133908634)
	return addInt(p, shiftLeft(whole, 23))
}

// log1p returns log(1+x) for x in [0, 1].
func log1p(x vector) vector {
	return polynomial(x, 3.91090555e-08, 0.99999363, -0.499825499, 0.331446652,
		-0.239433371, 0.16499813, -0.0922904174, 0.0342646, -0.00600660505)
}

// timesSign multiplies x by the sign of y.
func timesSign(x, y vector) vector { return xor(x, and(y, bits(1<<31))) }

// gaussian returns exp(-y²/2).
func gaussian(y vector) vector { return exp2(mul(mul(y, y), constant(-math.Log2E/2))) }

func contrastKernels() {
	logCosh := func(i integer) vector {
		y, one := get("y", i), constant(1)
		a := magnitude(y)
		e := exp2(mul(a, constant(-2*math.Log2E)))
		t := div(sub(one, e), add(e, one))
		put("score", i, timesSign(t, y))
		put("slope", i, sub(one, mul(t, t)))
		return add(sub(a, constant(math.Ln2)), log1p(e))
	}
	reduction("logCosh", 1, logCosh)
	elementwise("logCoshEach", func(i integer) { put("value", i, logCosh(i)) })
	reduction("bell", 1, func(i integer) vector {
		y := get("y", i)
		e := gaussian(y)
		score := mul(y, e)
		put("score", i, score)
		put("slope", i, sub(e, mul(y, score)))
		return negate(e)
	})
	reduction("ramp", 1, func(i integer) vector {
		y, one := get("y", i), constant(1)
		e := gaussian(y)
		put("score", i, e)
		put("slope", i, negate(mul(y, e)))
		// erf by formula 7.1.26 of Abramowitz and Stegun.
		t := div(one, fma(magnitude(y), constant(0.3275911/math.Sqrt2), one))
		rest := mul(e, polynomial(t, 0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429))
		return timesSign(mul(sub(one, rest), constant(math.SqrtPi/math.Sqrt2)), y)
	})
	reduction("root", 1, func(i integer) vector {
		r := sqrt(add(get("c", i), splat("floor")))
		score := div(constant(0.5), r)
		put("score", i, score)
		put("slope", i, mul(mul(score, score), mul(score, constant(-2))))
		return r
	})
	reduction("logarithm", 1, func(i integer) vector {
		c, one := add(get("c", i), splat("floor")), constant(1)
		score := div(one, c)
		put("score", i, score)
		put("slope", i, negate(mul(score, score)))
		exponent := toFloat(subInt(shiftRight(c, 23), bits(127)))
		return fma(exponent, constant(math.Ln2), log1p(sub(or(and(c, bits(1<<23-1)), one), one)))
	})
}
