package main

import "go/types"

// The kernels of codec/internal/lossy serve the encoder's choices, and need not be exact.
func lossyKernels() {
	kernel("advance", func() { withLanes(declared[int]("states"), advanceTrellis) })
	reduction("residuals", 1, func(i integer) vector {
		c := mul(mul(sub(get("transformed", i), get("predicted", i)), get("inverse", i)), splat("unit"))
		put("dst", i, c)
		knee := get("knees", i)
		x := fma(mul(c, splat("weight")), div(c, knee), constant(1))
		return mul(mul(toFloat(subInt(x, constant(1))), constant(0x1p-23)), knee)
	})
	kernel("roundMagnitudes", func() {
		last, place := zero(), addInt(laneNumbers(), bits(1)).variable()
		eachVector(along("c"), 16, func(i integer) {
			c := atMost(magnitude(get("c", i)), constant(declared[float32]("maxTarget")))
			kept := greater(c, splat("deadZone"))
			m := choose(kept, toFloat(rounded(c)), bits(0))
			put("magnitudes", i, m)
			put("pooled", i, mul(m, get("steps", i)))
			last.set(choose(kept, place, last))
			place.set(addInt(place, bits(lanes)))
		})
		result(firstLane(across(maxInt, last)))
	})
	kernel("priceMagnitudes", priceMagnitudes)
}

// scaleContext returns where the prices of a scale's bin start.
func scaleContext(scale vector) vector {
	low, high := declared[float32]("leastScale"), declared[float32]("greatestScale")
	return shiftLeft(shiftRight(subInt(clamp(scale, constant(low), constant(high)), constant(low)), 21), 7)
}

// levelBucket takes a level as a float.
func levelBucket(level vector) vector {
	bucket := subInt(shiftRight(level, 22), bits(2*127))
	return minInt(maxInt(bucket, minInt(level, bits(1))), bits(15))
}

func priceMagnitudes() {
	total, place := zero(), laneNumbers().variable()
	eachVector(along("c"), 16, func(i integer) {
		back := func(n int) vector { return load(slice("magnitudes").at(i).plus(4 - n)) }
		m, c := back(0), get("c", i)
		run := choose(greater(add(add(back(2), back(3)), back(4)), bits(0)), bits(1<<4), bits(2<<4))
		run = choose(greater(back(1), bits(0)), bits(0), run)
		set := choose(greaterInt(place, bits(7)), bits(declared[int]("setPrices")), bits(0))
		context := addInt(scaleContext(mul(get("scales", i), get("inverse", i))), addInt(run, set))
		context = addInt(context, shiftLeft(and(truncated(m), bits(1)), 6))
		level := toFloat(truncated(fma(m, constant(0.5), constant(0.5))))
		lost := mul(mul(c, c), splat("weight"))
		price := lookUp(slice("prices"), addInt(context, levelBucket(level)))
		cost := add(price, choose(greater(m, bits(0)), splat("noise"), lost))
		total.set(add(total, choose(greaterInt(splat("coded"), place), cost, lost)))
		place.set(addInt(place, bits(lanes)))
	})
	result(firstLane(across(add, total)))
}

// A stateVector has a lane for each state of the trellis.
type stateVector []vector

func eachState(value func(v int) vector) stateVector { return several(8/lanes, value) }

func (s stateVector) set(to stateVector) {
	for v := range s {
		s[v].set(to[v])
	}
}

// picker returns the function that gives each state the value of the state from.
func picker(from stateVector) func(values stateVector) stateVector {
	selectors := eachState(func(v int) vector { return selector(from[v]) })
	return func(values stateVector) stateVector {
		return eachState(func(v int) vector {
			if len(values) == 1 {
				return permuteBy(values[0], selectors[0])
			}
			return choose(greaterInt(from[v], bits(3)), permuteBy(values[1], selectors[v]),
				permuteBy(values[0], selectors[v]))
		})
	}
}

func advanceTrellis() {
	const n = 8
	array := func(name string) pointer { return locate(name, "").as(types.Float32) }
	at := func(p pointer) stateVector { return loadRun(p, n/lanes) }
	parity := func() vector { return table(func(lane int) int { return lane & 1 }) }
	before := func(level int) func(v int) func(lane int) int {
		list := declared[int]([]string{"beforeEven", "beforeOdd"}[level])
		return func(v int) func(int) int { return func(lane int) int { return list >> (3 * (v*lanes + lane)) & 7 } }
	}
	costs, runs := at(array("job.costs")), at(array("job.runs"))
	contexts := func(pooled pointer, prior, inverse vector) stateVector {
		return eachState(func(v int) vector {
			run := shiftLeft(subInt(shiftRight(runs[v], 23), bits(127)), 4)
			return addInt(scaleContext(mul(add(load(pooled.plus(v*lanes)), prior), inverse)),
				or(run, shiftLeft(parity(), 6)))
		})
	}
	row, pool := slice("job.pooled").variable(), slice("job.pool").variable()
	each(upTo(number(n)), func(j integer) {
		field := func(name string) vector { return broadcast(slice("job." + name).at(j)) }
		context := contexts(row, field("priors"), field("inverse"))
		c, odd := atMost(magnitude(field("targets")), constant(declared[float32]("maxTarget"))), toFloat(parity())
		quarter := mul(add(c, odd), constant(0.25))
		even := choose(greater(c, sub(constant(declared[float32]("zeroLimit")), mul(odd, constant(0.5)))),
			toFloat(rounded(quarter)), bits(0))
		levels := [2]vector{add(even, even), fma(toFloat(truncated(quarter)), constant(2), constant(1))}
		var offers, magnitudes [2]stateVector
		for l, level := range levels {
			m := atLeast(sub(add(level, level), odd), bits(0))
			e := sub(c, m)
			e, bucket := mul(mul(e, e), splat("job.weight")), levelBucket(level)
			offer := eachState(func(v int) vector {
				return add(add(costs[v], e), lookUp(slice("job.prices"), addInt(context[v], bucket)))
			})
			offers[l] = eachState(func(v int) vector { return shuffle(before(l)(v), offer...) })
			magnitudes[l] = eachState(func(v int) vector { return shuffle(before(l)(v), m, m) })
		}
		var from, m stateVector
		for v := range costs {
			isOdd := greater(offers[0][v], offers[1][v])
			costs[v].set(atMost(offers[0][v], offers[1][v]))
			from = append(from, choose(isOdd, table(before(1)(v)), table(before(0)(v))))
			m = append(m, choose(isOdd, magnitudes[1][v], magnitudes[0][v]))
			store(slice("job.turns").at(j.shiftLeft(3)).plus(v*lanes), or(shiftLeft(truncated(m[v]), 3), from[v]))
		}
		pick := picker(from)
		longer := pick(runs)
		stateVector(runs).set(eachState(func(v int) vector {
			run := atMost(add(longer[v], constant(declared[float32]("runStep"))),
				constant(declared[float32]("longRun")))
			return choose(greater(m[v], bits(0)), constant(declared[float32]("noRun")), run)
		}))
		added := eachState(func(v int) vector { return mul(m[v], field("gains")) })
		update := func(sums, weight pointer) {
			for v, sum := range pick(at(sums)) {
				store(sums.plus(v*lanes), fma(added[v], broadcast(weight), sum))
			}
		}
		for _, part := range []struct {
			sums, count string
			weights     pointer
			block       int
		}{{"job.pooled", "job.rows", pool, n}, {"job.pooledFlags", "job.flags", pool.at(arg("job.flagColumn")), 1}} {
			sums, weights := slice(part.sums).variable(), part.weights.variable()
			eachBlock(upToArg(part.count), []int{part.block}, func(k integer, size int) {
				for r := range size {
					update(sums.plus(r*n), weights.at(k).plus(r))
				}
				sums.advance(number(size * n))
			})
		}
		row.advance(number(n))
		pool.advance(arg("job.width"))
	})
	storeRun(array("job.ends"), costs)
	when(condition{arg("job.flags"), ">", number(0)}, func() {
		context := contexts(slice("job.pooledFlags"), splat("job.flagPrior"), constant(declared[float32]("flagGain")))
		for v, cost := range costs {
			store(array("job.ends").plus(v*lanes), add(cost, lookUp(slice("job.flagPrices"), context[v])))
			cost.set(add(cost, lookUp(slice("job.flagPrices").plus(1), context[v])))
		}
	})
	storeRun(array("job.costs"), costs)
	storeRun(array("job.runs"), runs)
}
