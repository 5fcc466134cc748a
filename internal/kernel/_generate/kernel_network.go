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

func shrinkKernels() {
	// eachLaneBlock visits every vector of the matrices, with the lanes of the row's inverse deviations.
	eachLaneBlock := func(visit func(get func(name string, perFilter bool) pointer, lane pointer)) {
		i, row := number(0).variable(), number(0).variable()
		while(func() condition { return condition{i, "<", length(firstArgument())} }, func() {
			eachBlock(along("gain"), []int{16}, func(column integer, _ int) {
				for lane := 0; lane < 16; lane += lanes {
					visit(func(name string, perFilter bool) pointer {
						switch {
						case name == "dInverse":
							return slice(name).at(row).plus(lane)
						case perFilter:
							return slice(name).at(column).plus(lane)
						}
						return slice(name).at(i).plus(lane)
					}, slice("inverse").at(row).plus(lane))
				}
				i.set(i.plus(number(16)))
			})
			row.set(row.plus(number(16)))
		})
	}
	addTo := func(p pointer, a, b vector) { store(p, fma(a, b, load(p))) }
	kernel("energyForward", func() {
		eachLaneBlock(func(at func(string, bool) pointer, inverse pointer) {
			a := fma(mul(load(at("u", false)), load(at("gain", true))), load(inverse), load(at("offset", true)))
			store(at("e", false), mul(scaledLg(fma(a, a, constant(1))), constant(0.5/mantissaUnit)))
		})
	})
	kernel("energyBackward", func() {
		eachLaneBlock(func(at func(string, bool) pointer, lane pointer) {
			u, gain, inverse := load(at("u", false)), load(at("gain", true)), load(lane)
			a := fma(mul(u, gain), inverse, load(at("offset", true)))
			energy := atMost(fma(a, a, constant(1)), constant(declared[float32]("maxEnergy")))
			da := mul(mul(load(at("de", false)), a), subInt(bits(2*bitsOfOne), and(energy, bits(exponentMask))))
			addTo(at("du", false), mul(da, gain), inverse)
			addTo(at("dGain", true), mul(da, u), inverse)
			addTo(at("dInverse", false), mul(da, u), gain)
			store(at("dOffset", true), add(load(at("dOffset", true)), da))
		})
	})

	elementwise("mixForward", func(i integer) {
		s, _ := sigmoid(get("logit", i))
		c := get("c", i)
		put("t", i, fma(s, sub(get("u", i), c), c))
	})
	elementwise("mixBackward", func(i integer) {
		s, power := sigmoid(get("logit", i))
		d := get("dt", i)
		addTo(slice("dLogit").at(i), mul(d, sigmoidSlope(s, power)), sub(get("u", i), get("c", i)))
		addTo(slice("du").at(i), d, s)
		addTo(slice("dc").at(i), d, sub(constant(1), s))
	})

	rowwise("gateForward", "slope", 16, func(i, _, column integer) {
		s, _ := sigmoid(fma(get("slope", column), get("e", i), get("logit", i)))
		put("z", i, fma(s, get("x", i), mul(splat("share"), get("c", i))))
	})
	rowwise("gateBackward", "slope", 16, func(i, _, column integer) {
		slope, e, dz := get("slope", column), get("e", i), get("dz", i)
		s, power := sigmoid(fma(slope, e, get("logit", i)))
		da := mul(mul(dz, sigmoidSlope(s, power)), get("x", i))
		addTo(slice("dx").at(i), dz, s)
		put("dLogit", i, add(get("dLogit", i), da))
		addTo(slice("de").at(i), da, slope)
		addTo(slice("dSlope").at(column), da, e)
	})

	kernel("spreadLanes", func() {
		withLanes(4, func() {
			from := number(0).variable()
			eachVector(along("k"), 4, func(i integer) {
				put("k", i, broadcast(slice("inverse").at(from)))
				put("offset", i, broadcast(slice("shift").at(from)))
				from.set(from.plus(arg("width")))
			})
		})
	})
	keptShare := func(i integer) (difference, share vector) {
		difference = sub(get("x", i), get("y", i))
		a := mul(difference, get("k", i))
		q := mul(a, a)
		return difference, div(constant(1),
			add(constant(1), atMost(mul(q, q), constant(declared[float32]("maxEnergy")))))
	}
	elementwise("redescendForward", func(i integer) {
		difference, g := keptShare(i)
		put("x", i, add(get("y", i), fma(difference, g, get("offset", i))))
	})
	elementwise("redescendBackward", func(i integer) {
		difference, g := keptShare(i)
		dg := mul(get("d", i), g)
		addTo(slice("dLog").at(i), mul(dg, difference), fma(g, constant(4), constant(-4)))
		put("d", i, mul(dg, fma(g, constant(4), constant(-3))))
	})
}

func windowKernels() {
	// eachPatchRow calls body for each vector of each patch, with its place in every strip.
	eachPatchRow := func(strips []strided, start func(), body func(patch pointer, at func(strip int) pointer)) {
		patch := slice("patches").variable()
		repeat(length("patches").shiftRight(6), 1, func() {
			start()
			for i := 0; i < 64; i += lanes {
				body(patch.plus(i), func(strip int) pointer { return strips[strip][i/8].plus(i % 8) })
			}
			for _, strip := range strips {
				strip.advance(arg("step"))
			}
			patch.advance(number(64))
		})
	}
	kernel("gather", func() {
		withLanes(8, func() {
			var middle vector
			strip := rowsFrom(slice("strip"), arg("stride"), 8)
			eachPatchRow([]strided{strip}, func() { middle = mul(broadcast(strip[4].plus(4)), splat("share")) },
				func(patch pointer, at func(int) pointer) { store(patch, sub(load(at(0)), middle)) })
		})
	})
	kernel("gatherDifference", func() {
		withLanes(8, func() {
			strips := []strided{rowsFrom(slice("a"), arg("aStride"), 8), rowsFrom(slice("b"), arg("bStride"), 8)}
			eachPatchRow(strips, func() {}, func(patch pointer, at func(int) pointer) {
				store(patch, sub(load(at(0)), load(at(1))))
			})
		})
	})
	// The right half of each patch waits in a register, added to the strip, for the left half of the
	// next. So no store overlaps another.
	kernel("overlapAdd", func() {
		withLanes(4, func() {
			strip, patch := rowsFrom(slice("strip"), arg("stride"), 8), slice("patches").variable()
			waiting := several(8, func(r int) vector { return load(strip[r]).variable() })
			repeat(length("patches").shiftRight(6), 1, func() {
				for r, sum := range waiting {
					addProduct(sum, splat("scale"), load(patch.plus(8*r)))
					store(strip[r], sum)
					sum.set(load(strip[r].plus(4)))
					addProduct(sum, splat("scale"), load(patch.plus(8*r+4)))
				}
				strip.advance(number(4))
				patch.advance(number(64))
			})
			for r, sum := range waiting {
				store(strip[r], sum)
			}
		})
	})

	kernel("depthwiseForward", func() {
		eachWindow("dst", "taps", func(i integer, taps []vector, window []pointer) {
			sum := get("base", i)
			for t, tap := range taps {
				addProduct(sum, tap, load(window[t]))
			}
			put("dst", i, sum)
		}, nil)
	})
	kernel("depthwiseTaps", func() {
		eachWindow("d", "dTaps", func(i integer, taps []vector, window []pointer) {
			d := get("d", i)
			for t, tap := range taps {
				addProduct(tap, d, load(window[t]))
			}
		}, storeRows)
	})
	kernel("depthwiseInput", func() {
		eachVector(upToArg("channels"), 16, func(channel integer) {
			taps := loadRows(slice("taps").at(channel).variable(), arg("channels"), 3)
			i, d := channel.variable(), rowsFrom(slice("d").at(channel), arg("step"), 3)
			while(func() condition { return condition{i, "<", length("dst")} }, func() {
				sum := get("dst", i)
				for c, tap := range taps {
					addProduct(sum, tap, load(d[2-c]))
				}
				put("dst", i, sum)
				d[0].advance(arg("channels"))
				i.set(i.plus(arg("channels")))
			})
		})
	})

	kernel("fetch", func() {
		row := slice("values").variable()
		repeat(arg("rows"), 1, func() {
			eachBlock(upToArg("cols"), []int{16}, func(j integer, _ int) { prefetch(row.at(j)) })
			row.advance(arg("stride"))
		})
	})

	eachRepeat := func(visit func(dst, src pointer)) {
		i, src, left := number(0).variable(), slice("src").variable(), arg("first").variable()
		while(func() condition { return condition{i, "<", length("dst")} }, func() {
			eachBlock(upToArg("width"), []int{16}, func(j integer, _ int) {
				for lane := 0; lane < 16; lane += lanes {
					visit(slice("dst").at(i).plus(lane), src.at(j).plus(lane))
				}
				i.set(i.plus(number(16)))
			})
			left.set(left.minus(number(1)))
			when(condition{left, "==", number(0)}, func() {
				src.advance(arg("stride"))
				left.set(arg("count"))
			})
		})
	}
	kernel("repeatVectors", func() { eachRepeat(func(dst, src pointer) { store(dst, load(src)) }) })
	kernel("sumVectors", func() { eachRepeat(func(dst, src pointer) { store(src, add(load(src), load(dst))) }) })
}

// eachWindow takes a vector of channels at a time along a row, with their nine
// taps in registers. finish, unless nil, gets the taps' place at the row's end.
func eachWindow(row, taps string, body func(i integer, taps []vector, window []pointer),
	finish func(p pointer, stride integer, taps []vector)) {
	eachVector(upToArg("channels"), 8, func(channel integer) {
		weights := loadRows(slice(taps).at(channel).variable(), arg("channels"), 9)
		i, step := channel.variable(), arg("step")
		var window []pointer
		for _, name := range []string{"above", "middle", "below"} {
			window = append(window, rowsFrom(slice(name).at(channel), step, 3)...)
		}
		while(func() condition { return condition{i, "<", length(row)} }, func() {
			body(i, weights, window)
			for t := 0; t < 9; t += 3 {
				window[t].advance(arg("channels"))
			}
			i.set(i.plus(arg("channels")))
		})
		if finish != nil {
			finish(slice(taps).at(channel).variable(), arg("channels"), weights)
		}
	})
}
