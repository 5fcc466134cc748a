package main

import "math"

func vectorKernels() {
	elementwise("affine", func(i integer) { put("dst", i, fma(splat("a"), get("x", i), splat("b"))) })
	elementwise("combine", func(i integer) {
		put("dst", i, fma(splat("b"), get("y", i), mul(splat("a"), get("x", i))))
	})
	elementwise("product", func(i integer) { put("dst", i, mul(get("x", i), get("y", i))) })
	elementwise("addProduct", func(i integer) { put("dst", i, fma(get("x", i), get("y", i), get("dst", i))) })
	reduction("dot", 4, func(i integer) vector { return mul(get("x", i), get("y", i)) })
	elementwise("relu", func(i integer) { put("dst", i, atLeast(get("x", i), constant(0))) })
	elementwise("wherePositive", func(i integer) {
		put("dst", i, choose(greater(get("test", i), constant(0)), get("x", i), constant(0)))
	})
	elementwise("clamp", func(i integer) { put("dst", i, clamp(get("x", i), splat("low"), splat("high"))) })
	elementwise("fill", func(i integer) { put("dst", i, splat("v")) })
	elementwise("quotient", func(i integer) { put("dst", i, div(get("x", i), add(get("y", i), splat("offset")))) })
	elementwise("powerOfTwo", func(i integer) {
		put("dst", i, powerOfTwo(clamp(get("x", i), negate(splat("limit")), splat("limit"))))
	})
	elementwise("binaryLogarithm", func(i integer) {
		x := add(get("x", i), splat("floor"))
		fraction := sub(or(and(x, bits(mantissaUnit-1)), bits(bitsOfOne)), constant(1))
		put("dst", i, fma(log1p(fraction), constant(math.Log2E), toFloat(subInt(shiftRight(x, 23), bits(127)))))
	})
	kernel("addRows", func() {
		eachRun(along("sum"), 1, []int{4, 2, 1}, func(j integer, vectors int) {
			sums := several(vectors, func(v int) vector { return load(slice("sum").at(j).plus(v * lanes)).variable() })
			i := j.variable()
			while(func() condition { return condition{i, "<", length("rows")} }, func() {
				for v, row := range loadRun(slice("rows").at(i), vectors) {
					sums[v].set(add(sums[v], row))
				}
				i.set(i.plus(length("sum")))
			})
			storeRun(slice("sum").at(j), sums)
		})
	})
	elementwise("rotate", func(i integer) {
		x, y, c, s := get("x", i), get("y", i), splat("c"), splat("s")
		put("x", i, sub(mul(c, x), mul(s, y)))
		put("y", i, fma(s, x, mul(c, y)))
	})
	elementwise("adam", func(i integer) {
		g := get("g", i)
		square := mul(g, g)
		v := fma(splat("keep"), sub(get("v", i), square), square)
		put("v", i, v)
		put("step", i, div(get("m", i), add(sqrt(v), splat("floor"))))
	})
}
