package main

import "go/types"

func mergeKernels() {
	interpolation("interpolateShort", "shortTaps")
	interpolation("interpolateLong", "longTaps")
}

func interpolation(name, length string) {
	kernel(name, func() {
		const block = 8
		taps := declared[int](length)
		withLanes(block, func() {
			rows := scratch(types.Float32, (block+taps-1)*block)
			// filter sets n rows, each from the taps times what from gives for them.
			filter := func(name string, n int, from func(row, tap int) pointer, to func(row int) pointer, next func()) {
				weights := several(taps, func(k int) vector { return broadcast(slice(name).plus(k)) })
				for row := range n {
					for x := 0; x < block; x += lanes {
						sum := mul(weights[0], load(from(row, 0).plus(x)))
						for k := 1; k < taps; k++ {
							sum = fma(weights[k], load(from(row, k).plus(x)), sum)
						}
						store(to(row).plus(x), sum)
					}
					next()
				}
			}
			src, dst := slice("src").variable(), slice("dst").variable()
			filter("across", block+taps-1, func(_, tap int) pointer { return src.plus(tap) },
				func(row int) pointer { return rows.plus(row * block) }, func() { src.advance(arg("srcStride")) })
			filter("down", block, func(row, tap int) pointer { return rows.plus((row + tap) * block) },
				func(int) pointer { return dst }, func() { dst.advance(arg("dstStride")) })
		})
	})
}
