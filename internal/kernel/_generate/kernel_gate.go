package main

// The parts of a float32.
const (
	mantissaUnit = 1 << 23
	exponentMask = 0xff << 23
	bitsOfOne    = 127 << 23
)

// scaledLg returns mantissaUnit times lg x, which is log2 x at powers of two
// and linear in between.
func scaledLg(x vector) vector { return toFloat(subInt(x, bits(bitsOfOne))) }

// sigmoid returns s(a) = 1 / (1 + power) and power = pow(-a).
func sigmoid(a vector) (s, power vector) {
	limit := declared[float32]("maxLogit")
	scaled := mul(clamp(a, constant(-limit), constant(limit)), constant(-mantissaUnit))
	power = addInt(truncated(scaled), bits(bitsOfOne))
	return div(constant(1), add(constant(1), power)), power
}

func sigmoidSlope(s, power vector) vector { return mul(mul(s, s), and(power, bits(exponentMask))) }

func gateKernels() {
	argument := func(u, scale, level vector) vector { return fma(mul(u, u), mul(scale, level), constant(1)) }
	rowwise("energy", "perFilter", 8, func(i, row, column integer) {
		x := argument(get("u", i), get("perFilter", column), broadcast(slice("perPatch").at(row)))
		put("e", i, mul(scaledLg(x), constant(0.5/mantissaUnit)))
	})
	rowwise("energyBack", "perFilter", 8, func(i, row, column integer) {
		u, scale, level := get("u", i), get("perFilter", column), broadcast(slice("perPatch").at(row))
		slope := subInt(bits(2*bitsOfOne), and(argument(u, scale, level), bits(exponentMask)))
		d := mul(mul(mul(get("de", i), slope), u), level)
		put("du", i, fma(d, scale, get("du", i)))
		put("dPerFilter", column, fma(mul(d, constant(0.5)), u, get("dPerFilter", column)))
	})
	elementwise("mix", func(i integer) {
		s, _ := sigmoid(get("logit", i))
		c := get("c", i)
		put("t", i, fma(s, sub(get("u", i), c), c))
	})
	elementwise("mixBack", func(i integer) {
		s, power := sigmoid(get("logit", i))
		d := get("dt", i)
		put("logit", i, mul(mul(d, sigmoidSlope(s, power)), sub(get("u", i), get("c", i))))
		du := mul(d, s)
		put("du", i, du)
		put("dc", i, add(get("dc", i), sub(d, du)))
	})
	rowwise("gate", "slope", 8, func(i, _, column integer) {
		s, _ := sigmoid(fma(get("slope", column), get("e", i), get("logit", i)))
		put("z", i, mul(s, get("t", i)))
	})
	rowwise("gateBack", "slope", 8, func(i, _, column integer) {
		slope, e, dz := get("slope", column), get("e", i), get("dz", i)
		s, power := sigmoid(fma(slope, e, get("logit", i)))
		d := mul(mul(dz, sigmoidSlope(s, power)), get("t", i))
		put("dSlope", column, fma(d, e, get("dSlope", column)))
		put("logit", i, d)
		put("de", i, mul(d, slope))
		put("dt", i, mul(dz, s))
	})
}
