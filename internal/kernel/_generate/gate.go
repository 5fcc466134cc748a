package main

import "github.com/mmcloughlin/avo/build"

// These mirror the constants of the kernel package's gate.go.
const (
	mantissaUnit = 1 << 23
	exponentMask = 0xff << 23
	bitsOfOne    = 127 << 23
	maxLogit     = 24
)

// sigmoid returns s(a) = 1 / (1 + power) and power = pow(-a).
func sigmoid(a vector) (s, power vector) {
	scaled := mul(clamp(a, constant(-maxLogit), constant(maxLogit)), constant(-mantissaUnit))
	power = binary(build.VPADDD, unary(build.VCVTTPS2DQ, scaled), bits(bitsOfOne))
	one := fetch(constant(1))
	return div(one, add(one, power)), power
}

func sigmoidSlope(s, power vector) vector { return mul(mul(s, s), and(power, bits(exponentMask))) }

func gateKernels() {
	argument := func(u, scale, level vector) vector { return fma(mul(u, u), mul(scale, level), constant(1)) }
	rowwise("energy", "e, u", "perFilter", "perPatch", func(l *lanes) {
		x := argument(l.load("u"), l.load("perFilter"), l.load("perPatch"))
		lg := unary(build.VCVTDQ2PS, binary(build.VPSUBD, x, bits(bitsOfOne)))
		l.store("e", mul(lg, constant(0.5/mantissaUnit)))
	})
	rowwise("energyBack", "du, de, u", "perFilter, dPerFilter", "perPatch", func(l *lanes) {
		u, scale, level := l.load("u"), l.load("perFilter"), l.load("perPatch")
		exponent := and(argument(u, scale, level), bits(exponentMask))
		slope := binary(build.VPSUBD, fetch(bits(2*bitsOfOne)), exponent)
		d := mul(mul(mul(l.load("de"), slope), u), level)
		l.store("du", fma(d, scale, l.load("du")))
		l.store("dPerFilter", fma(mul(d, constant(0.5)), u, l.load("dPerFilter")))
	})
	elementwise("mix", "t, u, c, logit", "", func(l *lanes) {
		s, _ := sigmoid(l.load("logit"))
		c := l.load("c")
		l.store("t", fma(s, sub(l.load("u"), c), c))
	})
	elementwise("mixBack", "du, dc, dt, u, c, logit", "", func(l *lanes) {
		s, power := sigmoid(l.load("logit"))
		d := l.load("dt")
		l.store("logit", mul(mul(d, sigmoidSlope(s, power)), sub(l.load("u"), l.load("c"))))
		du := mul(d, s)
		l.store("du", du)
		l.store("dc", add(l.load("dc"), sub(d, du)))
	})
	rowwise("gate", "z, t, logit, e", "slope", "", func(l *lanes) {
		s, _ := sigmoid(fma(l.load("slope"), l.load("e"), l.load("logit")))
		l.store("z", mul(s, l.load("t")))
	})
	rowwise("gateBack", "dt, de, dz, t, logit, e", "slope, dSlope", "", func(l *lanes) {
		slope, e, dz := l.load("slope"), l.load("e"), l.load("dz")
		s, power := sigmoid(fma(slope, e, l.load("logit")))
		d := mul(mul(dz, sigmoidSlope(s, power)), l.load("t"))
		l.store("dSlope", fma(d, e, l.load("dSlope")))
		l.store("logit", d)
		l.store("de", mul(d, slope))
		l.store("dt", mul(dz, s))
	})
}
