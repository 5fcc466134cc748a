package main

import "go/types"

// integerLanes divides the lengths of all the codec's vectors.
func integerLanes() int { return declared[int]("Lanes") }

func codecKernels() {
	kernel("accumulate", accumulate)
	vectorProductKernels()
	blockKernels()

	whole := func(name string, body func(i integer)) {
		kernel(name, func() { eachVector(along("dst"), integerLanes(), body) })
	}
	whole("addRow", func(i integer) { put("dst", i, addInt(get("base", i), mulInt(get("row", i), splat("x")))) })
	whole("rescale", func(i integer) {
		x := shiftRightBy(addInt(get("x", i), splat("half")), splat("shift"))
		put("dst", i, clampInt(x, splat("low"), splat("high")))
	})
	whole("power", func(i integer) {
		v := clampInt(get("x", i), bits(declared[int]("minPower")), bits(declared[int]("maxPower")))
		f := and(v, bits(255))
		m := addInt(shiftRight(mulInt(f, addInt(mulInt(f, bits(88)), bits(168<<8))), 8), bits(1<<16))
		put("dst", i, shiftRightBy(shiftLeft(m, 10), subInt(bits(14), shiftRight(v, 8))))
	})
}

// accumulate first lists the terms that are not zero, without branches: the
// factor and the offset of the row of each.
func accumulate() {
	terms := scratch(types.Int32, 2*(declared[int]("maxTerms")+1))
	count, offset := number(0).variable(), number(0).variable()
	each(along("x"), func(i integer) {
		factor := loadInteger(slice("x").at(i)).times(loadInteger(slice("gain").at(i))).shiftLeft(32).shiftRight(32)
		storeInteger(terms.as(types.Int).at(count), offset.shiftLeft(32).or(factor))
		count.set(count.plus(number(0).variable().minus(factor).shiftRight(63)))
		offset.set(offset.plus(length("dst")))
	})
	eachColumnRun(integerLanes(), func(j integer, vectors int) {
		sums, rows := loadRun(slice("base").at(j), vectors), slice("rows").at(j).variable()
		each(upTo(count), func(i integer) {
			term := terms.as(types.Int).at(i).as(types.Int32)
			factor, row := broadcast(term), rows.at(loadInteger(term.plus(1)))
			for v, sum := range sums {
				sum.set(addInt(sum, mulInt(load(row.plus(v*lanes)), factor)))
			}
		})
		storeRun(slice("dst").at(j), sums)
	})
}

func vectorProductKernels() {
	addDots := func(sums []vector, dot func(a, b vector) vector, x vector, row pointer) {
		for v, sum := range sums {
			sum.set(addInt(sum, dot(x, load(row.plus(v*lanes)))))
		}
	}
	kernel("mulPairs", func() {
		vectorProduct("pairs", integerLanes(), 2, func(sums []vector, x, row pointer) {
			addDots(sums, dotInt16s, or(and(broadcast(x), bits(0xffff)), shiftLeft(broadcast(x.plus(1)), 16)), row)
		}, nil)
	})
}

func blockKernels() {
	kernel("mulRounded", func() {
		eachRow(arg("rows"), "c", "stride", "a", "depth", func(c, a pointer) {
			eachVector(upToArg("cols"), integerLanes(), func(j integer) {
				sum, b := splat("half").variable(), slice("b").at(j).variable()
				eachBlock(upToArg("depth"), []int{integerLanes()}, func(k integer, size int) {
					for i, row := range loadRows(b, arg("cols"), size) {
						sum.set(addInt(sum, mulInt(broadcast(a.at(k).plus(i)), row)))
					}
				})
				limit := splat("limit")
				sum = clampInt(shiftRightBy(sum, splat("shift")), subInt(zero(), limit), limit)
				store(c.at(j), addInt(sum, splat("offset")))
			})
		})
	})
	kernel("addShare", func() {
		eachRow(arg("side"), "dst", "stride", "guide", "stride", func(dst, guide pointer) {
			eachVector(upToArg("side"), 1, func(j integer) {
				part := mulInt(subInt(load(guide.at(j)), splat("mean")), splat("share"))
				store(dst.at(j), addInt(load(dst.at(j)), shiftRight(addInt(part, bits(8)), 4)))
			})
		})
	})
	kernel("toFloats", func() {
		eachRow(arg("rows"), "dst", "dstStride", "src", "stride", func(dst, src pointer) {
			eachVector(upToArg("cols"), 1, func(j integer) {
				store(dst.at(j), mul(toFloat(subInt(load(src.at(j)), splat("mean"))), splat("unit")))
			})
		})
	})
}
