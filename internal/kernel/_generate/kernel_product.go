package main

import "go/types"

func productKernels() {
	kernel("tiles", func() {
		a := func(i integer) (pointer, integer) { return rowOf("a", i) }
		product(factors{a, upToArg("p.aCol"), upToArg("p.depth"), addMultiples, nil})
	})
	bfloat16Kernel("pairTiles", pairTiles)
	bfloat16Kernel("pairRows", func() {
		eachVector(along("dst"), 16, func(i integer) {
			even, odd := get("even", i), get("odd", i)
			halves := several(2, func(half int) vector { return zipped(half, even, odd) })
			put("dst", i, toBfloat16s(halves[0], halves[1]))
		})
	})
	avx2Kernel("integerTiles", integerTiles)
	avx2Kernel("integerRows", func() {
		eachVector(along("dst"), 16, func(i integer) {
			put("dst", i, toInt16s(get("low", i), get("high", i), splat("scale")))
		})
	})
	kernel("copyRows", func() {
		eachRow(arg("rows"), "dst", "dstStride", "src", "srcStride", func(dst, src pointer) {
			eachRun(upToArg("cols"), 1, []int{4, 1}, func(j integer, vectors int) {
				storeRun(dst.at(j), loadRun(src.at(j), vectors))
			})
		})
	})
	kernel("transpose", func() {
		eachVector(upToArg("cols"), 16, func(j integer) {
			eachVector(upToArg("rows"), 16, func(i integer) {
				src := slice("src").at(i.times(arg("srcStride")).plus(j)).variable()
				dst := slice("dst").at(j.times(arg("dstStride")).plus(i)).variable()
				storeRows(dst, arg("dstStride"), transposed(loadRows(src, arg("srcStride"), lanes)))
			})
		})
	})

	// Independent chains of multiply-adds, for benchmarks to measure products against.
	kernel("peak", func() {
		x, sums := zero(), several(len(current.registers[vectorBank])*3/4, func(int) vector { return zero() })
		eachBlock(upToArg("terms"), []int{len(sums) * lanes}, func(integer, int) {
			for _, sum := range sums {
				addProduct(sum, x, x)
			}
		})
	})
}

// rowOf returns row i of the matrix a, c or d of a product, and its stride.
func rowOf(matrix string, i integer) (pointer, integer) {
	stride := arg("p." + matrix + "Row")
	return slice("p." + matrix).at(i.times(stride)), stride
}

// factors say how a product reads a, and how it multiplies.
type factors struct {
	row          func(i integer) (start pointer, stride integer)
	step, depth  bound
	addMultiples func(sums []vector, factor pointer, row []vector)
	// finish, unless nil, turns the sums of a tile that starts in row i into floats.
	finish func(sums []vector, i integer, width int)
}

// product covers c with the target's tiles, one panel of columns after another.
// Every element is the same chain of multiply-adds, whichever tile it lies in.
func product(f factors) {
	var widths []int
	for width := len(current.tiles) - 1; width > 0; width-- {
		if current.tiles[width] != nil {
			widths = append(widths, width)
		}
	}
	eachRun(upToArg("p.cols"), 1, widths, func(j integer, width int) {
		eachBlock(upToArg("p.rows"), current.tiles[width], func(i integer, height int) { tile(f, i, j, height, width) })
	})
}

// tile adds d last, so that the multiply-adds need not wait for it.
func tile(f factors, i, j integer, height, width int) {
	sums := several(height*width, func(int) vector { return zero() })
	eachSum := func(matrix string, visit func(sum vector, p pointer)) {
		row, stride := rowOf(matrix, i)
		row = row.at(j).variable()
		for s, sum := range sums {
			if s > 0 && s%width == 0 {
				row.advance(stride)
			}
			visit(sum, row.plus(s%width*lanes))
		}
	}
	first, stride := f.row(i)
	a, b := rowsFrom(first, stride, height), slice("p.b").at(j).variable()
	repeat(f.depth(), current.unroll, func() {
		row := loadRun(b, width)
		for r, factor := range a {
			f.addMultiples(sums[r*width:][:width], factor, row)
		}
		a.advance(f.step())
		b.advance(arg("p.bRow"))
	})

	if f.finish != nil {
		f.finish(sums, i, width)
	}
	when(condition{arg("p.d"), "!=", number(0)}, func() {
		eachSum("d", func(sum vector, p pointer) { sum.set(add(sum, load(p))) })
	})
	eachSum("c", func(sum vector, p pointer) { store(p, sum) })
}

// pairTiles first rounds a to bfloat16, in one run if it is contiguous. Half a
// vector at the end of a row is stored whole, and the next row overwrites the surplus.
func pairTiles() {
	pairs := reserve(types.Int32, declared[int]("maxRounded")/2+lanes)
	depth := func() integer { return arg("p.depth").shiftRight(1) }
	src, dst := slice("p.a").variable(), pairs().variable()
	rows, run := arg("p.rows").variable(), arg("p.depth").variable()
	when(condition{arg("p.aRow"), "==", run}, func() {
		run.set(run.times(rows))
		rows.set(number(1).variable())
	})
	repeat(rows, 1, func() {
		eachBlock(upTo(run), []int{8 * lanes, 2 * lanes, lanes}, func(k integer, size int) {
			values := loadRun(src.at(k), size/lanes)
			for v := 0; v < len(values); v += 2 {
				store(dst.plus(v/2*lanes), toBfloat16s(values[v], values[min(v+1, len(values)-1)]))
			}
			dst.advance(number(size / 2))
		})
		src.advance(arg("p.aRow"))
	})
	a := func(i integer) (pointer, integer) {
		stride := depth()
		return pairs().at(i.times(stride)), stride
	}
	product(factors{a, upTo(number(1)), depth, addPairMultiples, nil})
}

// toInt16s rounds two vectors times scale, into the low and the high halves of the lanes.
func toInt16s(low, high, scale vector) vector {
	round := func(v vector) vector { return fma(v, scale, constant(3<<22)) } // into its lowest bits
	return or(and(round(low), bits(0xffff)), shiftLeft(round(high), 16))
}

// integerTiles first turns each row of a into integers, with a scale of its own.
func integerTiles() {
	most := declared[int]("maxRounded")
	mostRows := most / declared[int]("minIntegerSide")
	pairs, squares := reserve(types.Int32, most/2), reserve(types.Float32, mostRows*lanes)
	scales, units := reserve(types.Float32, mostRows), reserve(types.Float32, mostRows)
	eachRow := func(byRow pointer, step int, body func(src pointer)) {
		src, stride := slice("p.a").variable(), arg("p.aRow").variable()
		repeat(arg("p.rows"), 1, func() {
			body(src)
			src.advance(stride)
			byRow.advance(number(step))
		})
	}
	sizes := []int{8 * lanes, 4 * lanes, 2 * lanes}
	partial := squares().variable()
	eachRow(partial, lanes, func(src pointer) {
		sums := []vector{zero(), zero()}
		eachBlock(upToArg("p.depth"), sizes, func(k integer, size int) {
			for v, x := range loadRun(src.at(k), size/lanes) {
				addProduct(sums[v%2], x, x)
			}
		})
		store(partial, add(sums[0], sums[1]))
	})
	// The scales of a vector of rows come at once. Those past the last row are of no account.
	eachBlock(upTo(arg("p.rows").plus(number(lanes-1))), []int{lanes}, func(i integer, _ int) {
		sum := constant(declared[float32]("minSquares"))
		for _, column := range transposed(loadRun(squares().at(i.times(number(lanes))), lanes)) {
			sum = add(sum, column)
		}
		// Half the exponent of the sum of squares, in its place in a float32.
		half := and(shiftRight(subInt(sum, bits(126<<23)), 1), bits(-1<<23))
		scale := subInt(bits((127+14)<<23), half)
		store(scales().at(i), scale)
		store(units().at(i), div(splat("p.unit"), scale))
	})
	dst, next := pairs().variable(), scales().variable()
	eachRow(next, 1, func(src pointer) {
		scale := broadcast(next)
		eachBlock(upToArg("p.depth"), sizes, func(k integer, size int) {
			run := loadRun(src.at(k), size/lanes)
			for v := 0; v < len(run); v += 2 {
				store(dst.plus(v/2*lanes), toInt16s(run[v], run[v+1], scale))
			}
			dst.advance(number(size / 2))
		})
	})
	depth := func() integer { return arg("p.depth").shiftRight(1) }
	a := func(i integer) (pointer, integer) {
		stride := depth()
		return pairs().at(i.times(stride)), stride
	}
	addDots := func(sums []vector, factor pointer, row []vector) {
		all := broadcast(factor)
		for i, sum := range sums {
			sum.set(addInt(sum, dotInt16s(all, row[i])))
		}
	}
	product(factors{a, upTo(number(1)), depth, addDots, func(sums []vector, i integer, width int) {
		for r := 0; r < len(sums); r += width {
			unit := broadcast(units().at(i).plus(r / width))
			for _, sum := range sums[r:][:width] {
				sum.set(mul(toFloat(sum), unit))
			}
		}
	}})
}

// eachColumnRun covers dst with runs of sums that stay in registers while the
// rows of a matrix are added to them.
func eachColumnRun(multiple int, body func(j integer, vectors int)) {
	eachRun(along("dst"), multiple, []int{8, 4, 2, 1}, body)
}

// vectorProduct multiplies x by a matrix whose rows have 32 bits for each column,
// and stand for xStep values of x. finish, unless nil, turns a sum into the result.
func vectorProduct(matrix string, multiple, xStep int, step func(sums []vector, x, row pointer),
	finish func(sum vector, j integer, v int) vector) {
	eachColumnRun(multiple, func(j integer, vectors int) {
		sums := several(vectors, func(int) vector { return zero() })
		row := slice(matrix).as(types.Int32).at(j).variable()
		eachBlock(along("x"), []int{xStep}, func(i integer, _ int) {
			step(sums, slice("x").at(i), row)
			row.advance(length("dst"))
		})
		for v, sum := range sums {
			if finish != nil {
				sum = finish(sum, j, v)
			}
			store(slice("dst").at(j).plus(v*lanes), sum)
		}
	})
}
