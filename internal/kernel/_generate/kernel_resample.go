package main

// zipped returns the first or second half of a[0], b[0], a[1], b[1] and so on.
func zipped(half int, a, b vector) vector {
	return shuffle(func(lane int) int { return lane%2*lanes + (half*lanes+lane)/2 }, a, b)
}

func resampleKernels() {
	elementwise("halve", func(i integer) {
		twice, sums := i.plus(i), make([]vector, 2)
		eachHalf(func(half int) {
			from := func(row string) vector { return load(slice(row).at(twice).plus(half * lanes)) }
			sums[half] = add(from("upper"), from("lower"))
		})
		even := shuffle(func(lane int) int { return 2 * lane }, sums...)
		odd := shuffle(func(lane int) int { return 2*lane + 1 }, sums...)
		put("dst", i, mul(add(even, odd), constant(0.25)))
	})
	kernel("stretch", func() {
		eachVector(upTo(length("dst").shiftRight(1)), 1, func(i integer) {
			a, b := get("x", i), load(slice("x").at(i).plus(1))
			step := mul(sub(b, a), constant(0.25))
			even, odd, dst := add(a, step), sub(b, step), slice("dst").at(i.plus(i))
			eachHalf(func(half int) { store(dst.plus(half*lanes), zipped(half, even, odd)) })
		})
	})
}
