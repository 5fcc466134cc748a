package main

import "go/types"

// The kernels of codec/internal/exact round every product before they add it.
func exactKernels() {
	multiple := func() int { return declared[int]("Lanes") }
	whole := func(name string, body func(i integer) vector) {
		kernel(name, func() { eachVector(along("dst"), multiple(), func(i integer) { put("dst", i, body(i)) }) })
	}
	whole("addBytes", func(i integer) vector { return add(get("base", i), mul(splat("a"), toFloat(get("row", i)))) })
	whole("addWeights", func(i integer) vector {
		return add(get("dst", i), mul(splat("a"), toFloat(get("weights", i))))
	})
	whole("addProducts", func(i integer) vector {
		return mul(add(get("base", i), mul(mul(splat("a"), get("x", i)), get("y", i))), get("z", i))
	})
	whole("logMagnitude", func(i integer) vector { return exactLog2(add(magnitude(get("x", i)), constant(1))) })
	whole("exp2Plus", func(i integer) vector {
		return add(exactExp2(get("x", i)), mul(mul(splat("a"), magnitude(get("y", i))), get("z", i)))
	})
	elementwise("addScaled", func(i integer) { put("dst", i, add(get("base", i), mul(splat("a"), get("x", i)))) })

	kernel("quantize", func() {
		peak := constant(declared[float32]("leastPeak")).variable()
		eachVector(along("x"), multiple(), func(i integer) { peak.set(atLeast(magnitude(get("x", i)), peak)) })
		all := across(atLeast, peak)
		factor := div(splat("top"), all)
		eachVector(along("x"), multiple(), func(i integer) { put("dst", i, rounded(mul(get("x", i), factor))) })
		result(firstLane(div(all, splat("top"))))
	})
	kernel("mulPairs", func() { mulBytePairs(multiple()) })
	kernel("weigh", func() { weighSymbols(multiple()) })
	kernel("mulDense", mulDense)
	kernel("addSquare", func() {
		dst, y, x := slice("dst").variable(), slice("y").variable(), slice("x").variable()
		limit := declared[float32]("MaxSample")
		repeat(arg("side"), 1, func() {
			eachVector(upToArg("side"), 1, func(j integer) {
				sum := add(add(load(x.at(j)), splat("offset")), mul(splat("share"), load(y.at(j))))
				store(dst.at(j), clamp(sum, constant(-limit), constant(limit)))
			})
			dst.advance(arg("stride"))
			y.advance(arg("stride"))
			x.advance(arg("xStride"))
		})
	})
}

func exactLog2(x vector) vector {
	f := mul(toFloat(and(x, bits(1<<23-1))), constant(0x1p-23))
	bend := mul(mul(constant(declared[float32]("logBend")), f), sub(constant(1), f))
	return add(toFloat(subInt(shiftRight(x, 23), bits(127))), add(f, bend))
}

func exactExp2(x vector) vector {
	limit := declared[float32]("maxExponent")
	x = clamp(x, constant(-limit), constant(limit))
	n := rounded(x)
	f := sub(x, toFloat(n))
	slope := add(constant(declared[float32]("expSlope")), mul(f, constant(declared[float32]("expBend"))))
	return addInt(add(constant(1), mul(f, slope)), shiftLeft(n, 23))
}

func mulBytePairs(multiple int) {
	eachRun(along("dst"), multiple, []int{8, 6, 4, 2, 1}, func(j integer, vectors int) {
		sums := several(vectors, func(int) vector { return zero() })
		row := slice("pairs").as(types.Int16).at(j).variable()
		eachBlock(along("x"), []int{2}, func(i integer, _ int) {
			x := broadcast(slice("x").at(i).as(types.Int32))
			for v, sum := range sums {
				sum.set(addInt(sum, dotInt16s(x, loadBytePairs(row.plus(v*lanes)))))
			}
			row.advance(length("dst"))
		})
		for v, sum := range sums {
			column := func(name string) pointer { return slice(name).at(j).plus(v * lanes) }
			product := mul(toFloat(sum), mul(load(column("gains")), splat("unit")))
			store(column("dst"), atLeast(add(load(column("base")), product), splat("floor")))
		}
	})
}

func weighSymbols(multiple int) {
	logit := func(i integer) vector { return add(get("logits", i), get("biases", i)) }
	highest, total := constant(declared[float32]("NoFloor")).variable(), zero()
	eachVector(along("logits"), multiple, func(i integer) { highest.set(atLeast(logit(i), highest)) })
	top, most := across(atLeast, highest), constant(declared[float32]("WeightBits"))
	eachVector(along("logits"), multiple, func(i integer) {
		surprise := clamp(sub(top, logit(i)), bits(0), most)
		weight := truncated(exactExp2(sub(most, surprise)))
		put("surprises", i, surprise)
		put("weights", i, weight)
		total.set(addInt(total, weight))
	})
	result(firstLane(across(addInt, total)))
}

func mulDense() {
	eachRow(arg("rows"), "c", "cols", "a", "depth", func(c, a pointer) {
		eachRun(upToArg("cols"), 1, []int{4, 2, 1}, func(j integer, vectors int) {
			sums, b := several(vectors, func(int) vector { return zero() }), slice("b").at(j).variable()
			each(upToArg("depth"), func(k integer) {
				factor := broadcast(a.at(k))
				for v, row := range loadRun(b, vectors) {
					sums[v].set(add(sums[v], mul(factor, row)))
				}
				b.advance(arg("cols"))
			})
			storeRun(c.at(j), sums)
		})
	})
}
