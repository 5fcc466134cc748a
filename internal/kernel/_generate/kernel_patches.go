package main

func patchKernels() {
	kernel("gather", func() {
		gather(func(from []pointer) vector { return load(from[0]) }, "strip")
	})
	kernel("gatherDifference", func() {
		gather(func(from []pointer) vector { return sub(load(from[0]), load(from[1])) }, "a", "b")
	})
	kernel("overlapAdd", func() { withLanes(4, overlapAdd) })
	kernel("depthwise", func() {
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
}

// eachPatch calls body for each row of each patch, with that row in every strip.
// It returns the strips' rows past the last patch.
func eachPatch(names []string, body func(r int, patch pointer, from []pointer)) (strips []strided) {
	for _, name := range names {
		strips = append(strips, rowsFrom(slice(name), arg("stride"), 8))
	}
	patch := slice("patches").variable()
	repeat(length("patches").shiftRight(6), 1, func() {
		for r := range 8 {
			var from []pointer
			for _, strip := range strips {
				from = append(from, strip[r])
			}
			body(r, patch.plus(8*r), from)
		}
		for _, strip := range strips {
			strip.advance(number(4))
		}
		patch.advance(number(64))
	})
	return strips
}

func gather(value func(from []pointer) vector, strips ...string) {
	withLanes(8, func() {
		eachPatch(strips, func(_ int, patch pointer, from []pointer) {
			for x := 0; x < 8; x += lanes {
				store(patch.plus(x), value(from))
				for s := range from {
					from[s] = from[s].plus(lanes)
				}
			}
		})
	})
}

// overlapAdd lets the right half of each patch wait in a register for the left
// half of the next, so that no store overlaps another.
func overlapAdd() {
	scale, halves := splat("scale"), several(8, func(int) vector { return zero() })
	addTo := func(row pointer, v vector) { store(row, fma(v, scale, load(row))) }
	strips := eachPatch([]string{"strip"}, func(r int, patch pointer, from []pointer) {
		addTo(from[0], add(halves[r], load(patch)))
		halves[r].set(load(patch.plus(4)))
	})
	for r, half := range halves {
		addTo(strips[0][r], half)
	}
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
