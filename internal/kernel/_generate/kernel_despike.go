package main

func despikeKernels() {
	named := func(name string) vector { return constant(declared[float32](name)) }
	reduction("despike", 1, func(i integer) vector {
		at := func(row string, x int) vector { return load(slice(row).at(i).plus(x)) }
		left, right := at("middle", 0), at("middle", 2)
		highest, lowest := atLeast(left, right), atMost(left, right)
		high, low := lowest, highest
		for n := range 6 {
			v := at([]string{"above", "below"}[n/3], n%3)
			high, highest = atLeast(high, atMost(highest, v)), atLeast(highest, v)
			low, lowest = atMost(low, atLeast(lowest, v)), atMost(lowest, v)
		}
		v, deviation := at("middle", 1), get("deviations", i)
		scene := atLeast(sub(sub(high, low), mul(named("noiseSpread"), deviation)), constant(0))
		margin := fma(named("sceneFactor"), scene, fma(named("spikeDeviations"), deviation, named("spikeContrast")))
		spike := greater(atLeast(sub(v, high), sub(low, v)), margin)
		put("out", i, choose(spike, mul(add(high, low), constant(0.5)), v))
		return choose(spike, constant(1), constant(0))
	})
}
