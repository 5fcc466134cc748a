package main

func vectorKernels() {
	elementwise("affine", func(i integer) { put("dst", i, fma(splat("a"), get("x", i), splat("b"))) })
	elementwise("combine", func(i integer) { put("dst", i, fma(splat("b"), get("y", i), mul(splat("a"), get("x", i)))) })
	elementwise("product", func(i integer) { put("dst", i, mul(get("x", i), get("y", i))) })
	elementwise("addProduct", func(i integer) { put("dst", i, fma(get("x", i), get("y", i), get("dst", i))) })
	reduction("dot", 4, func(i integer) vector { return mul(get("x", i), get("y", i)) })
	elementwise("relu", func(i integer) { put("dst", i, atLeast(get("x", i), constant(0))) })
	elementwise("wherePositive", func(i integer) {
		put("dst", i, choose(greater(get("test", i), constant(0)), get("x", i), constant(0)))
	})
	elementwise("clamp", func(i integer) { put("dst", i, clamp(get("x", i), splat("low"), splat("high"))) })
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
