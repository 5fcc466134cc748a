package main

func integerKernels() {
	avx2Kernel("roundRows", roundRows)
	avx2Kernel("integerRows", func() {
		eachVector(along("dst"), 16, func(i integer) {
			put("dst", i, toInt16s(get("low", i), get("high", i), splat("scale")))
		})
	})
	avx2Kernel("integerTiles", func() {
		addDots := func(sums []vector, factor pointer, row []vector) {
			all := broadcast(factor)
			for i, sum := range sums {
				sum.set(addInt(sum, dotInt16s(all, row[i])))
			}
		}
		product(factorsOfJob(addDots, func(i integer, r int) vector {
			return mul(broadcast(slice("p.units").at(i).plus(r)), splat("p.unit"))
		}))
	})
}

// toInt16s rounds two vectors times scale, into the low and the high halves of the lanes.
func toInt16s(low, high, scale vector) vector {
	round := func(v vector) vector { return fma(v, scale, constant(3<<22)) } // into its lowest bits
	return avx2{}.joinHalves(round(low), shiftLeft(round(high), 16))
}

// roundRows finds the units of as many rows at once as there are lanes. The rest, one by one, get the
// same sums.
func roundRows() {
	eachBlock(along("units"), []int{lanes, 1}, func(i integer, height int) {
		depth, squares := arg("depth"), several(height, func(int) vector { return zero() })
		rows := rowsFrom(slice("a").at(i.times(depth)), depth, height)
		repeat(depth.shiftRight(4), 1, func() {
			for half := range 2 {
				for r, row := range rows {
					x := load(row.plus(half * lanes))
					addProduct(squares[r], x, x)
				}
			}
			rows.advance(number(2 * lanes))
		})
		// Half the exponent of the sum of squares, in its place in a float32.
		sum := add(sumsOfLanes(squares), constant(declared[float32]("minSquares")))
		half := and(shiftRight(subInt(sum, bits(126<<23)), 1), bits(-1<<23))
		units := addInt(bits((127-14)<<23), half)
		if height == 1 {
			storeInteger(slice("units").at(i), firstLane(units))
		} else {
			store(slice("units").at(i), units)
		}
	})
	src, dst := slice("a").variable(), slice("pairs").variable()
	each(along("units"), func(i integer) {
		scale := subInt(bits(2*bitsOfOne), broadcast(slice("units").at(i)))
		repeat(arg("depth").shiftRight(4), 2, func() {
			store(dst, toInt16s(load(src), load(src.plus(lanes)), scale))
			src.advance(number(2 * lanes))
			dst.advance(number(lanes))
		})
	})
}

// sumsOfLanes returns in lane i the sum of the lanes of rows[i]. There is one row, or one for each lane.
func sumsOfLanes(rows []vector) vector {
	if len(rows) == 1 {
		return across(add, rows[0])
	}
	for bit := lanes / 2; bit > 0; bit /= 2 {
		byBit := func(lane int) int { return lane + lane&bit/bit*lanes }
		rows = several(bit, func(i int) vector {
			others := shuffle(func(lane int) int { return lane ^ bit }, shuffle(byBit, rows[i+bit], rows[i]))
			return add(shuffle(byBit, rows[i], rows[i+bit]), others)
		})
	}
	return rows[0]
}
