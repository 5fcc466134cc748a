package main

import (
	"fmt"
	"math"
	"slices"
)

// A vector's lanes hold float32 or int32 values, as each operation takes them.
// Operations give a new vector, except for set and those named add...
type vector struct{ *register }

// A mask is the result of a comparison, for choose.
type mask struct{ *register }

func newVector() vector { return vector{newRegister(vectorBank)} }

// variable returns a copy that may change.
func (v vector) variable() vector { return vector{copyOf(v.register)} }
func (v vector) set(w vector)     { assign(v.register, w.register) }

// zero returns a variable.
func zero() vector { return current.zero() }

func constant(v float32) vector { return bits(int(math.Float32bits(v))) }

// bits returns an integer in all lanes.
func bits(n int) vector {
	return vectorInvariant(fmt.Sprint(n), func() vector {
		if n == 0 {
			return zero()
		}
		return broadcast(current.pool.add(n))
	})
}

// table returns the constant whose lane i is the integer value(i).
func table(value func(lane int) int) vector {
	values := eachLane(value)
	if slices.Min(values) == slices.Max(values) {
		return bits(values[0])
	}
	return vectorInvariant(fmt.Sprint(values), func() vector { return current.load(current.pool.add(values...), nil) })
}

func laneNumbers() vector { return table(func(lane int) int { return lane }) }

func eachLane(value func(lane int) int) []int {
	values := make([]int, lanes)
	for lane := range values {
		values[lane] = value(lane)
	}
	return values
}

func vectorInvariant(key string, compute func() vector) vector {
	return vector{invariant(fmt.Sprint(key, " in ", lanes), func() *register { return compute().register })}
}

// load gives each lane an element: float32, int32, int16, int8 or uint8. In a
// tail, the lanes that do not exist are zero.
func load(p pointer) vector {
	switch t := current.tail; {
	case t == nil:
		return current.load(p, nil)
	case current.masks(p.size()):
		return current.load(p, t.first)
	default:
		staged := scratch(p.element, lanes)
		current.store(staged, zero(), nil)
		copyElements(staged, p, t.count)
		return current.load(staged, nil)
	}
}

// store is the reverse of load, for values that fit the elements.
func store(p pointer, v vector) {
	switch t := current.tail; {
	case t == nil:
		current.store(p, v, nil)
	case current.masks(p.size()):
		current.store(p, v, t.first)
	default:
		staged := scratch(p.element, lanes)
		current.store(staged, v, nil)
		copyElements(p, staged, t.count)
	}
}

// loadBytePairs gives each lane two int8 elements as int16 values, for dotInt16s. It takes no tail.
func loadBytePairs(p pointer) vector { return current.loadBytePairs(p) }

// broadcast returns an element of 32 bits in all lanes.
func broadcast(p pointer) vector { return current.broadcast(p) }

// lookUp returns the 32-bit elements of a table at indices that are not negative.
func lookUp(table pointer, index vector) vector { return current.lookUp(table, index) }

// spread returns the low 32 bits of n in all lanes.
func spread(n integer) vector { return current.spread(n) }

// firstLane returns the bits of lane 0.
func firstLane(v vector) integer { return current.firstLane(v) }

// signBits returns the top bit of lane i in bit i.
func signBits(v vector) integer { return current.signBits(v) }

func add(a, b vector) vector { return current.apply("add", a, b) }
func sub(a, b vector) vector { return current.apply("sub", a, b) }
func mul(a, b vector) vector { return current.apply("mul", a, b) }
func div(a, b vector) vector { return current.apply("div", a, b) }
func sqrt(a vector) vector   { return current.apply("sqrt", a) }

// atLeast, atMost and clamp give the bound for NaN.
func atLeast(v, low vector) vector     { return current.apply("atLeast", v, low) }
func atMost(v, high vector) vector     { return current.apply("atMost", v, high) }
func clamp(v, low, high vector) vector { return atMost(atLeast(v, low), high) }

// addProduct adds a b to a variable, with one rounding.
func addProduct(sum, a, b vector) {
	checkWritable(sum.register)
	current.addProduct(sum, a, b)
}

// addMultiples adds the element at factor times row[i] to each sums[i]. It is the
// step of a product, which each target takes in its own way.
func addMultiples(sums []vector, factor pointer, row []vector) {
	current.addMultiples(sums, factor, row)
}

// fma returns a b + c, with one rounding.
func fma(a, b, c vector) vector {
	sum := c.variable()
	addProduct(sum, a, b)
	return sum
}

// rounded (to even) and truncated convert floats that fit an int32.
func rounded(v vector) vector   { return current.apply("rounded", v) }
func truncated(v vector) vector { return current.apply("truncated", v) }
func toFloat(v vector) vector   { return current.apply("toFloat", v) }

// Integers are signed, and wrap around.
func addInt(a, b vector) vector           { return current.apply("addInt", a, b) }
func subInt(a, b vector) vector           { return current.apply("subInt", a, b) }
func mulInt(a, b vector) vector           { return current.apply("mulInt", a, b) }
func maxInt(a, b vector) vector           { return current.apply("maxInt", a, b) }
func minInt(a, b vector) vector           { return current.apply("minInt", a, b) }
func clampInt(v, low, high vector) vector { return minInt(maxInt(v, low), high) }

// dotInt16s takes each lane as two int16 values, and returns their dot product.
func dotInt16s(a, b vector) vector { return current.dotInt16s(a, b) }

func and(a, b vector) vector { return current.apply("and", a, b) }
func or(a, b vector) vector  { return current.apply("or", a, b) }
func xor(a, b vector) vector { return current.apply("xor", a, b) }

// Shifts are by 1 to 31 bits, or by 0 to 31 for each lane. shiftRight keeps the sign.
func shiftLeft(v vector, n int) vector  { return current.shift("shiftLeft", v, n) }
func shiftRight(v vector, n int) vector { return current.shift("shiftRight", v, n) }
func shiftLeftBy(v, n vector) vector    { return current.apply("shiftLeftBy", v, n) }
func shiftRightBy(v, n vector) vector   { return current.apply("shiftRightBy", v, n) }

func magnitude(v vector) vector { return and(v, bits(1<<31-1)) }
func negate(v vector) vector    { return xor(v, bits(1<<31)) }

// greater is false for NaN.
func greater(a, b vector) mask             { return current.compare("greater", a, b) }
func greaterInt(a, b vector) mask          { return current.compare("greaterInt", a, b) }
func choose(m mask, yes, no vector) vector { return current.choose(m, yes, no) }

// shuffle numbers the lanes of all sources in a row, and returns the vector
// whose lane i is lane from(i) of them.
func shuffle(from func(lane int) int, sources ...vector) vector {
	var v vector
	order := eachLane(func(lane int) int { return lane })
	for s, source := range sources {
		taken := false
		for lane := range lanes {
			if from(lane)/lanes == s {
				order[lane], taken = from(lane)%lanes, true
				if v.register != nil {
					order[lane] += lanes
				}
			}
		}
		if taken && v.register == nil {
			v = source
		} else if taken {
			v, order = current.merge(v, source, order), eachLane(func(lane int) int { return lane })
		}
	}
	return permuted(v, order)
}

// permuteBy gives each lane of its result lane index of v, where the index, modulo the number of
// lanes, has been through selector.
func permuteBy(v, selector vector) vector { return current.permuteBy(v, selector) }
func selector(index vector) vector        { return current.selector(index) }

// permuted is the back end's permute, unless no lane moves.
func permuted(v vector, order []int) vector {
	if slices.Equal(order, eachLane(func(lane int) int { return lane })) {
		return v
	}
	return current.permute(v, order)
}

// ownLanes splits the order of a merge, and keeps that of source 0 or 1.
func ownLanes(order []int, source int) []int {
	return eachLane(func(lane int) int {
		if order[lane]/lanes == source {
			return order[lane] % lanes
		}
		return lane
	})
}

// across returns, in every lane, an associative operation over all lanes of v.
func across(operation func(a, b vector) vector, v vector) vector {
	for distance := lanes / 2; distance > 0; distance /= 2 {
		v = operation(v, shuffle(func(lane int) int { return lane ^ distance }, v))
	}
	return v
}

// transposed exchanges lane j of rows[i] with lane i of rows[j], for as many
// rows as lanes.
func transposed(rows []vector) []vector {
	rows = slices.Clone(rows)
	for bit := 1; bit < lanes; bit *= 2 {
		for i := range rows {
			if i&bit == 0 {
				a, b := rows[i], rows[i+bit]
				rows[i] = shuffle(func(lane int) int { return lane&^bit + lane&bit/bit*lanes }, a, b)
				rows[i+bit] = shuffle(func(lane int) int { return lane | bit + lane&bit/bit*lanes }, a, b)
			}
		}
	}
	return rows
}

// several returns the vectors value(0) to value(n-1).
func several(n int, value func(i int) vector) []vector {
	vectors := make([]vector, n)
	for i := range vectors {
		vectors[i] = value(i)
	}
	return vectors
}

// loadRun returns n vectors that follow one another in memory.
func loadRun(p pointer, n int) []vector {
	return several(n, func(i int) vector { return load(p.plus(i * lanes)) })
}

func storeRun(p pointer, run []vector) {
	for i, v := range run {
		store(p.plus(i*lanes), v)
	}
}

// loadRows and storeRows move a variable down so many rows, with a vector in each.
func loadRows(p pointer, stride integer, n int) []vector {
	return several(n, func(int) vector {
		defer p.advance(stride)
		return load(p)
	})
}

func storeRows(p pointer, stride integer, rows []vector) {
	for _, v := range rows {
		store(p, v)
		p.advance(stride)
	}
}
