package main

import "go/types"

func productKernels() {
	kernel("tiles", func() { product(factorsOfJob(addMultiples, nil)) })
	bfloat16Kernel("pairTiles", pairTiles)
	bfloat16Kernel("pairRows", func() {
		eachVector(along("dst"), 16, func(i integer) {
			even, odd := get("even", i), get("odd", i)
			halves := several(2, func(half int) vector { return zipped(half, even, odd) })
			put("dst", i, toBfloat16s(halves[0], halves[1]))
		})
	})
	integerKernels()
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
	// unit, unless nil, says that the sums are integers, and returns what 1 stands for in row i + r.
	unit func(i integer, r int) vector
}

func factorsOfJob(addMultiples func([]vector, pointer, []vector), unit func(integer, int) vector) factors {
	a := func(i integer) (pointer, integer) { return rowOf("a", i) }
	return factors{a, upToArg("p.aCol"), upToArg("p.depth"), addMultiples, unit}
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
	eachSum := func(matrix string, visit func(s int, p pointer)) {
		row, stride := rowOf(matrix, i)
		row = row.at(j).variable()
		for s := range sums {
			if s > 0 && s%width == 0 {
				row.advance(stride)
			}
			visit(s, row.plus(s%width*lanes))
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

	hasAddend := condition{arg("p.d"), "!=", number(0)}
	if f.unit == nil {
		when(hasAddend, func() { eachSum("d", func(s int, p pointer) { sums[s].set(add(sums[s], load(p))) }) })
	} else {
		var unit vector
		scaled := func(s int) (_, _ vector) {
			if s%width == 0 {
				unit = f.unit(i, s/width)
			}
			return toFloat(sums[s]), unit
		}
		when(hasAddend, func() {
			eachSum("d", func(s int, p pointer) {
				sum := load(p)
				a, b := scaled(s)
				addProduct(sum, a, b)
				sums[s].set(sum)
			})
		})
		when(hasAddend.not(), func() {
			for s, sum := range sums {
				sum.set(mul(scaled(s)))
			}
		})
	}
	eachSum("c", func(s int, p pointer) { store(p, sums[s]) })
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
