package main

import "math"

// tableIndex returns the place of x along the axis of a GainTable whose
// constants start with the given name.
func tableIndex(x vector, axis string) vector {
	i := subInt(shiftRight(x, declared[int](axis+"Shift")), bits(declared[int](axis+"First")))
	return clampInt(i, bits(0), bits(declared[int](axis+"Steps")-1))
}

func posteriorKernels() {
	elementwise("wiener", func(i integer) {
		v := splat("v")
		cut := div(v, add(get("signal", i), v))
		gain := sub(constant(1), cut)
		put("u", i, negate(mul(get("u", i), cut)))
		put("kept", i, fma(mul(gain, gain), v, get("kept", i)))
	})
	elementwise("gaussianCost", func(i integer) {
		t, u := fma(splat("share"), get("level", i), splat("v")), get("u", i)
		put("cost", i, add(get("cost", i), fma(scaledLg(t), constant(math.Ln2/mantissaUnit), div(mul(u, u), t))))
	})
	elementwise("cuts", func(i integer) {
		column := tableIndex(mul(splat("a"), get("energy", i)), "energy")
		row := tableIndex(mul(splat("b"), get("level", i)), "variance")
		gain := lookUp(slice("table"), addInt(mulInt(row, bits(declared[int]("energySteps"))), column))
		put("energy", i, sub(gain, constant(1)))
		put("kept", i, fma(mul(gain, gain), splat("v"), get("kept", i)))
	})
}
