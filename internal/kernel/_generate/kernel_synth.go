package main

func synthKernels() {
	elementwise("stencil", func(i integer) {
		row := func(n int) vector { return load(slice("row").at(i).plus(n)) }
		sum := add(add(add(row(0), row(2)), add(get("above", i), get("below", i))), get("extra", i))
		put("dst", i, fma(splat("around"), sum, mul(splat("centre"), row(1))))
	})
	elementwise("binomial", func(i integer) {
		put("dst", i, fma(add(get("a", i), get("c", i)), constant(0.25), mul(get("b", i), constant(0.5))))
	})
}
