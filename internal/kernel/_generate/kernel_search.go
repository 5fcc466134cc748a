package main

import "math"

func searchKernels() {
	kernel("distance", func() { withLanes(8, distance) })
	kernel("cheapest", cheapest)
	kernel("steepest", steepest)
	elementwise("shrink", func(i integer) { put("dst", i, shrunk(get("x", i))) })
}

func shrunk(x vector) vector { return sub(x, clamp(x, splat("low"), splat("high"))) }

// distance sums each row by itself, so that the rows' chains of multiply-adds
// overlap in time.
func distance() {
	window, i, total := slice("window").variable(), number(0).variable(), zero()
	while(func() condition { return condition{i, "<", length("patch")} }, func() {
		sum := zero()
		eachVector(upToArg("cols"), 8, func(x integer) {
			d := sub(get("patch", i), load(window.at(x)))
			addProduct(sum, d, d)
			i.set(i.plus(number(lanes)))
		})
		total.set(add(total, sum))
		window.advance(arg("stride"))
	})
	result(firstLane(across(add, total)))
}

// cheapest keeps the least sum of each lane, and its index.
func cheapest() {
	noCost := declared[float32]("noCost")
	least, best, index := constant(noCost).variable(), zero(), laneNumbers().variable()
	eachVector(along("cost"), 1, func(i integer) {
		sum := existing(add(get("cost", i), get("price", i)), noCost)
		best.set(choose(greater(least, sum), index, best))
		least.set(atMost(sum, least))
		index.set(addInt(index, bits(lanes)))
	})
	result(firstLane(across(minInt, choose(greater(least, across(atMost, least)), bits(math.MaxInt32), best))))
}

// steepest gives a distance its index in its lowest bits, so that one maximum
// finds both.
func steepest() {
	best, index := zero(), laneNumbers().variable()
	eachBlock(along("b"), []int{16}, func(i integer, size int) {
		for k := 0; k < size; k += lanes {
			at := func(name string) pointer { return slice(name).at(i).plus(k) }
			v := fma(splat("a"), load(at("x")), load(at("b")))
			store(at("b"), v)
			distance := and(sub(shrunk(v), load(at("t"))), bits(1<<31-declared[int]("MaxCoordinates")))
			best.set(maxInt(best, or(distance, index)))
			index.set(addInt(index, bits(lanes)))
		}
	})
	result(firstLane(across(maxInt, best)))
}
