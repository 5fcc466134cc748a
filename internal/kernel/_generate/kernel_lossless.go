package main

import (
	"go/types"
	"slices"
)

// The kernels of codec/internal/lossless are exact: they fuse a product with a sum just where their twins do.
func losslessKernels() {
	front := func() int { return declared[int]("front") }
	// neighbour visits the vectors of the front, for each of the offsets from the middle of a plane.
	neighbours := func(body func(row integer, from pointer)) {
		each(along("offsets"), func(k integer) {
			body(k.times(number(front())), slice("plane").at(loadInteger(slice("offsets").at(k))).variable())
		})
	}
	kernel("differences", func() {
		neighbours(func(row integer, from pointer) {
			for i := 0; i < front(); i += lanes {
				store(slice("dst").at(row).plus(i), sub(load(from.plus(i)), load(slice("minus").plus(i))))
			}
		})
	})
	kernel("sumMagnitudes", func() {
		sums := several(front()/lanes, func(int) vector { return zero() })
		neighbours(func(_ integer, from pointer) {
			for v, sum := range sums {
				sum.set(add(sum, magnitude(load(from.plus(v*lanes)))))
			}
		})
		for v, sum := range sums {
			store(slice("dst").plus(v*lanes), mul(sum, splat("gain")))
		}
	})
	rowwise("scaleRows", "factors", 16, func(i, _, column integer) {
		put("dst", i, mul(get("x", i), get("factors", column)))
	})
	rowwise("squashRows", "factors", 16, func(i, _, column integer) {
		x := mul(get("x", i), get("factors", column))
		put("x", i, div(x, fma(magnitude(x), constant(declared[float32]("squash")), constant(1))))
	})
	kernel("weighRows", func() {
		eachVector(along("dst"), 16, func(i integer) {
			sum, x, w := get("base", i).variable(), slice("x").at(i).variable(), slice("weights").at(i).variable()
			repeat(arg("rows"), 2, func() {
				addProduct(sum, load(x), load(w))
				x.advance(number(front()))
				w.advance(number(front()))
			})
			put("dst", i, clamp(sum, bits(0), splat("top")))
		})
	})
	kernel("accumulate", func() { accumulateMoments(front()) })
	kernel("solve", func() { solveMoments(front()) })
	kernel("multiply", func() { multiplyFused() })
	elementwise("descend", func(i integer) {
		g, square := get("gradient", i), get("squares", i)
		square = fma(sub(fma(g, g, constant(declared[float32]("leastSquare"))), square), splat("forget"), square)
		put("squares", i, square)
		limit := declared[float32]("maxWeight")
		put("weights", i, clamp(fma(div(g, sqrt(square)), splat("rate"), get("weights", i)),
			constant(-limit), constant(limit)))
	})
	mixtureKernels(front)
	kernel("reweigh", func() { reweighWindows(front()) })
	kernel("count", func() { countWindows(front()) })
}

func accumulateMoments(front int) {
	stride, steps := declared[int]("momentStride"), declared[int]("period")
	eachVector(upTo(number(front)), 16, func(i integer) {
		dst, src := slice("dst").at(i).variable(), slice("src").at(i).variable()
		each(upToArg("size"), func(j integer) {
			at := i.plus(j.times(number(front)))
			x, weighted := slice("x").at(at).variable(), slice("x").at(at).variable()
			// The steps of a period lie maxTerms rows apart.
			apart := declared[int]("maxTerms") * front
			factors := several(steps, func(s int) vector {
				return mul(load(weighted.plus(s*apart)), load(slice("weights").at(i).plus(s*front)))
			})
			repeat(arg("size").minus(j), 1, func() {
				sum := fma(load(src.plus(16)), splat("own"), constant(declared[float32]("leastMoment")))
				addProduct(sum, load(src.plus(15)), splat("above"))
				addProduct(sum, load(src.plus(17)), splat("below"))
				for s, factor := range factors {
					addProduct(sum, load(x.plus(s*apart)), factor)
				}
				store(dst.plus(16), sum)
				dst.advance(number(stride))
				src.advance(number(stride))
				x.advance(number(front))
			})
		})
	})
}

// solveMoments finds the Cholesky factor column by column, four rows at a time.
func solveMoments(front int) {
	const block = 4
	stride, terms := declared[int]("momentStride"), declared[int]("maxTerms")
	column := (terms + block - 1) * lanes
	factor, inverses := reserve(types.Float32, terms*column), reserve(types.Float32, terms*lanes)
	eachVector(upTo(number(front)), 16, func(i integer) {
		moments := slice("moments").at(i).plus(16).variable()
		each(upToArg("n"), func(j integer) {
			// Row j of the factor starts at own, and its column at to.
			own := factor().at(j.times(number(lanes))).variable()
			to, row, inverse := own.at(j.times(number(column))).variable(), j.variable(), zero()
			while(func() condition { return condition{row, "<=", arg("n")} }, func() {
				sums := several(block, func(int) vector { return zero() })
				mine, theirs := own.variable(), factor().at(row.times(number(lanes))).variable()
				repeat(j, 1, func() {
					l := load(mine)
					for r, sum := range sums {
						addProduct(sum, l, load(theirs.plus(r*lanes)))
					}
					mine.advance(number(column))
					theirs.advance(number(column))
				})
				when(condition{row, "==", j}, func() {
					diagonal := fma(load(moments), constant(declared[float32]("diagonalGain")), splat("ridge"))
					inverse.set(div(constant(1), sqrt(atLeast(sub(diagonal, sums[0]), splat("ridge")))))
					store(inverses().at(j.times(number(lanes))), inverse)
				})
				for r, sum := range sums {
					store(to.plus(r*lanes), mul(sub(load(moments.plus(r*stride)), sum), inverse))
				}
				to.advance(number(block * lanes))
				moments.advance(number(block * stride))
				row.set(row.plus(number(block)))
			})
			moments.advance(arg("n").plus(number(1)).minus(row).times(number(stride)))
		})
		j := arg("n").variable()
		while(func() condition { return condition{j, ">", number(0)} }, func() {
			j.set(j.minus(number(1)))
			l := factor().at(j.times(number(column))).variable()
			l.advance(arg("n").times(number(lanes)))
			sum, w := load(l).variable(), slice("weights").at(arg("n").times(number(front)).plus(i)).variable()
			repeat(arg("n").minus(j).minus(number(1)), 1, func() {
				l.advance(number(-lanes))
				w.advance(number(-front))
				addProduct(sum, negate(load(l)), load(w))
			})
			limit := declared[float32]("maxWeight")
			store(w.plus(-front), clamp(mul(sum, load(inverses().at(j.times(number(lanes))))),
				constant(-limit), constant(limit)))
		})
	})
}

func multiplyFused() {
	const height = 4
	widths := map[int][]int{16: {4, 2, 1}, 8: {2}, 4: {4}}[lanes]
	eachBlock(upToArg("rows"), []int{height}, func(i integer, _ int) {
		eachRun(upToArg("cols"), 16, widths, func(j integer, vectors int) {
			a := rowsFrom(slice("a").at(i.times(arg("rowStep"))), arg("rowStep"), height)
			b, sums := slice("b").at(j).variable(), several(height*vectors, func(int) vector { return zero() })
			repeat(arg("depth"), 1, func() {
				row := loadRun(b, vectors)
				for r, factor := range a {
					addMultiples(sums[r*vectors:][:vectors], factor, row)
				}
				a.advance(arg("depthStep"))
				b.advance(arg("cols"))
			})
			c := slice("c").at(i.times(arg("cols")).plus(j)).variable()
			for r := range height {
				storeRun(c, several(vectors, func(v int) vector { return atLeast(sums[r*vectors+v], splat("floor")) }))
				c.advance(arg("cols"))
			}
		})
	})
}

// monotonicExp2 is the power of the twins' exp2.
func monotonicExp2(x vector) vector {
	limit := declared[float32]("maxExponent")
	x = add(clamp(x, constant(-limit), constant(limit)), constant(2*limit))
	n := truncated(x)
	f, bend := sub(x, toFloat(n)), declared[float32]("expBend")
	power := fma(f, fma(f, constant(bend), constant(1-bend)), constant(1))
	return addInt(power, shiftLeft(subInt(n, bits(2*int(limit))), 23))
}

func sigmoid2(z vector) vector { return div(constant(1), add(constant(1), monotonicExp2(negate(z)))) }

func mixtureKernels(front func() int) {
	// The rows of a mixture are its two means, their inverse scales, and the weight of the first.
	row := func(name string, r int, i integer) pointer { return slice(name).at(i).plus(r * front()) }
	standard := func(k int, i integer, edge vector) vector {
		return mul(sub(edge, load(row("mixture", k, i))), load(row("mixture", 2+k, i)))
	}
	// start returns where the part of a symbol starts, unless that is the first or past the last.
	start := func(i integer, symbol vector) vector {
		edge, w := sub(symbol, constant(0.5)), load(row("mixture", 4, i))
		below := fma(w, sigmoid2(standard(0, i, edge)), mul(sub(constant(1), w), sigmoid2(standard(1, i, edge))))
		return addInt(truncated(mul(below, splat("mass"))), truncated(symbol))
	}
	kernel("toMixture", func() {
		eachVector(upTo(number(front())), 16, func(i integer) {
			for k := range 2 {
				store(row("mixture", k, i), fma(load(row("out", k, i)), get("scale", i), get("predicted", i)))
				store(row("mixture", 2+k, i), div(monotonicExp2(load(row("out", 2+k, i))), get("scale", i)))
			}
			store(row("mixture", 4, i), sigmoid2(load(row("out", 4, i))))
		})
	})
	kernel("bound", func() {
		eachVector(along("starts"), 16, func(i integer) {
			symbol := get("symbols", i)
			put("starts", i, choose(greater(symbol, bits(0)), start(i, symbol), bits(0)))
			put("ends", i, choose(greater(splat("top"), symbol), start(i, add(symbol, constant(1))),
				bits(declared[int]("total"))))
		})
	})
	kernel("bisect", func() {
		i, symbols := number(0), several(16/lanes, func(int) vector { return zero() })
		step := splat("step").variable()
		repeat(arg("rounds"), 1, func() {
			for v, symbol := range symbols {
				i.constant = v * lanes
				next := atMost(add(symbol, step), splat("top"))
				symbol.set(choose(greaterInt(start(i, next), get("places", i)), symbol, next))
			}
			step.set(mul(step, constant(0.5)))
		})
		storeRun(slice("symbols"), symbols)
	})
	kernel("slopes", func() {
		eachVector(upTo(number(front())), 16, func(i integer) {
			far, symbol := declared[float32]("farEdge"), get("symbols", i)
			low := choose(greater(symbol, bits(0)), sub(symbol, constant(0.5)), constant(-far))
			high := choose(greater(splat("top"), symbol), add(symbol, constant(0.5)), constant(far))
			// Each component leaves its mass, and its parts of the slopes, in the rows of the result.
			for k := range 2 {
				var below, density, moment [2]vector
				for side, edge := range []vector{low, high} {
					limit := declared[float32]("maxExponent")
					z := clamp(standard(k, i, edge), constant(-limit), constant(limit))
					below[side] = sigmoid2(z)
					density[side] = mul(below[side], sub(constant(1), below[side]))
					moment[side] = mul(z, density[side])
				}
				steepness := mul(load(row("mixture", 2+k, i)), get("scale", i))
				store(row("dst", k, i), mul(sub(density[1], density[0]), steepness))
				store(row("dst", 2+k, i), mul(sub(moment[0], moment[1]), constant(declared[float32]("ln2"))))
				store(row("dst", 4+k, i), sub(below[1], below[0]))
			}
			weights := []vector{load(row("mixture", 4, i)), sub(constant(1), load(row("mixture", 4, i)))}
			first, second := load(row("dst", 4, i)), load(row("dst", 5, i))
			mass := fma(weights[0], first, fma(weights[1], second, constant(declared[float32]("leastMass"))))
			unit, steepest := div(get("active", i), mass), declared[float32]("steepest")
			for r := range 4 {
				slope := mul(load(row("dst", r, i)), mul(weights[r%2], unit))
				store(row("dst", r, i), clamp(slope, constant(-steepest), constant(steepest)))
			}
			store(row("dst", 4, i), mul(mul(sub(second, first), mul(weights[0], weights[1])), unit))
			store(row("dst", 5, i), bits(0))
		})
	})
}

// windowTable returns a sample's window in a table: its counts, then its expectations.
func windowTable(table int, i integer, front int) (seen, expected pointer) {
	seen = slice("tables").at(loadInteger(slice("keys").at(i).plus(table * front))).variable()
	return seen, seen.at(arg("half"))
}

func reweighWindows(front int) {
	n := 16 / lanes
	place := func(v int) vector { return table(func(lane int) int { return v*lanes + lane }) }
	// moved gives each lane of the window the one so far to its right, or zero.
	moved := func(window []vector, by int) []vector {
		return several(n, func(v int) vector {
			return shuffle(func(lane int) int {
				if from := v*lanes + lane + by; from >= 0 && from < 16 {
					return from
				}
				return 16 + lane
			}, append(slices.Clone(window), bits(0))...)
		})
	}
	each(upTo(number(front)), func(i integer) {
		row := func(r int) vector { return broadcast(slice("mixture").at(i).plus(r * front)) }
		edges := several(n, func(v int) vector {
			symbol := toFloat(addInt(broadcast(slice("bases").at(i)), place(v)))
			edge, w := sub(symbol, constant(0.5)), row(4)
			component := func(k int) vector { return sigmoid2(mul(sub(edge, row(k)), row(2+k))) }
			below := fma(w, component(0), mul(sub(constant(1), w), component(1)))
			start := choose(greater(symbol, bits(0)), addInt(truncated(mul(below, splat("mass"))), truncated(symbol)),
				bits(0))
			return choose(greater(symbol, splat("top")), bits(declared[int]("total")), start)
		})
		at, next := i.shiftLeft(4), moved(edges, 1)
		storeRun(slice("edges").at(at), edges)
		parts := several(n, func(v int) vector {
			part := toFloat(subInt(next[v], edges[v]))
			for t := range 2 {
				seen, expected := windowTable(t, i, front)
				prior := broadcast(slice("priors").plus(t))
				part = mul(part, div(add(load(seen.plus(v*lanes)), prior), add(load(expected.plus(v*lanes)), prior)))
			}
			part = addInt(truncated(clamp(part, bits(0), constant(declared[float32]("total")))), bits(1))
			return choose(greaterInt(bits(15), place(v)), part, bits(0))
		})
		storeRun(slice("parts").at(at), parts)
		sums := moved(parts, -1)
		for by := 1; by < 16; by *= 2 {
			left := moved(sums, -by)
			sums = several(n, func(v int) vector { return addInt(sums[v], left[v]) })
		}
		storeRun(slice("starts").at(at), sums)
	})
}

func countWindows(front int) {
	each(upTo(number(front)), func(i integer) {
		for t := range 2 {
			seen, expected := windowTable(t, i, front)
			for at := 0; at < 16; at += lanes {
				p := mul(toFloat(load(slice("parts").at(i.shiftLeft(4)).plus(at))), broadcast(slice("units").at(i)))
				distance := xor(broadcast(slice("found").at(i)), table(func(lane int) int { return at + lane }))
				hit := choose(greaterInt(distance, bits(0)), bits(0), constant(1))
				prior, slope := broadcast(slice("priors").plus(t)), slice("slopes").plus(16*t+at)
				s, e := load(seen.plus(at)), load(expected.plus(at))
				inverse := div(constant(1), add(s, prior))
				store(seen.plus(at), add(s, hit))
				store(expected.plus(at), fma(mul(p, inverse), add(e, prior), e))
				store(slope, fma(sub(hit, p), sub(inverse, div(constant(1), add(e, prior))), load(slope)))
			}
		}
	})
}
