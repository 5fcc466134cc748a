package main

import (
	"cmp"
	"fmt"
	"go/types"
	"math"
	"slices"
)

func dctKernels() {
	kernel("inverseDCT", inverseDCT)
	kernel("forwardDCT", forwardDCT)
}

// A block is 8×8 values in registers, row by row.
type block []vector

// moved returns the vector v of the block whose element e is element from(e) of b.
func (b block) moved(v int, from func(e int) int) vector {
	return shuffle(func(lane int) int { return from(v*lanes + lane) }, b...)
}

func newBlock(value func(v int) vector) block { return several(64/lanes, value) }

// An axis is the distance between neighbours in a column or a row of a block.
type axis int

const vertical, horizontal axis = 8, 1

func (a axis) place(e int) int     { return e / int(a) % 8 }
func (a axis) at(e, place int) int { return e + (place-a.place(e))*int(a) }
func (a axis) factors(v int, factor func(place int) float32) vector {
	return table(func(lane int) int { return int(math.Float32bits(factor(a.place(v*lanes + lane)))) })
}

// The DCT of eight values is a butterfly, then a product of 4×4 on each half. That
// leaves the even frequencies in the first half, and the odd ones in the second.
var frequencyAt, placeOfFrequency = [8]int{0, 2, 4, 6, 1, 3, 5, 7}, [8]int{0, 4, 1, 5, 2, 6, 3, 7}

// reordered applies an order to both axes.
func reordered(order [8]int) func(e int) int {
	return func(e int) int { return 8*order[e/8] + order[e%8] }
}

// cosine returns the orthonormal DCT's weight between the place of a frequency and
// the place x in its half.
func cosine(place, x int) float32 {
	k := frequencyAt[place]
	weight := math.Cos(float64((2*x+1)*k)*math.Pi/16) * math.Sqrt(float64(min(k, 1)+1)/8)
	return float32(weight * float64(1-2*(x/4)))
}

// butterfly sets x[i], x[7-i] = x[i] + x[7-i], x[i] - x[7-i] for i below 4.
func (b block) butterfly(a axis) block {
	return newBlock(func(v int) vector {
		signs := a.factors(v, func(place int) float32 { return float32(1 - 2*(place/4)) })
		return fma(b[v], signs, b.moved(v, func(e int) int { return a.at(e, 7-a.place(e)) }))
	})
}

// mixHalves sets x[i] to the sum of weight(i, j) x[j] over the j in the same half.
func (b block) mixHalves(a axis, weight func(i, j int) float32) block {
	terms := map[string]vector{} // that several vectors need
	return newBlock(func(v int) (sum vector) {
		for t := range 4 {
			from := func(e int) int { return a.at(e, a.place(e)&4+t) }
			key := fmt.Sprint(eachLane(func(lane int) int { return from(v*lanes + lane) }))
			if terms[key].register == nil {
				terms[key] = b.moved(v, from)
			}
			weights := a.factors(v, func(i int) float32 { return weight(i, i&4+t) })
			if t == 0 {
				sum = mul(terms[key], weights)
			} else {
				addProduct(sum, terms[key], weights)
			}
		}
		return sum
	})
}

func inverseDCT() {
	levels, steps := slice("levels"), slice("steps")
	scaled := newBlock(func(v int) vector {
		return mul(toFloat(load(levels.plus(v*lanes))), load(steps.plus(v*lanes)))
	})
	b := newBlock(func(v int) vector { return scaled.moved(v, reordered(frequencyAt)) })
	for _, a := range []axis{vertical, horizontal} {
		b = b.mixHalves(a, func(x, place int) float32 { return cosine(place, x) }).butterfly(a)
	}
	bytes, dst, stride := scratch(types.Uint8, 64), slice("dst").variable(), arg("stride")
	middle, low, high := constant(128), constant(0), constant(255)
	for v, values := range b {
		store(bytes.plus(v*lanes), rounded(clamp(add(values, middle), low, high)))
	}
	for r := range 8 {
		storeInteger(dst.as(types.Int), loadInteger(bytes.as(types.Int).plus(r)))
		dst.advance(stride)
	}
}

func forwardDCT() {
	var rows block // with eight values in a vector at most
	withLanes(8, func() {
		for _, row := range rowsFrom(slice("src"), arg("stride"), 8) {
			rows = append(rows, loadRun(row, 8/lanes)...)
		}
	})
	b := newBlock(func(v int) vector { return rows.moved(v, func(e int) int { return e/8*max(lanes, 8) + e%8 }) })
	for _, a := range []axis{vertical, horizontal} {
		b = b.butterfly(a).mixHalves(a, cosine)
	}
	gains, natural := slice("gains"), reordered(placeOfFrequency)
	byRow := newBlock(func(v int) vector { return rounded(mul(b.moved(v, natural), load(gains.plus(v*lanes)))) })
	order, levels, nonzero := zigzag(), slice("levels"), number(0).variable()
	for v := range byRow {
		level := byRow.moved(v, func(e int) int { return order[e] })
		store(levels.plus(v*lanes), level)
		nonzero.set(nonzero.or(signBits(or(level, subInt(zero(), level))).shiftLeft(v * lanes)))
	}
	result(nonzero)
}

// zigzag sorts a block's indices by diagonal, and along each by turns up and down.
func zigzag() []int {
	order := make([]int, 64)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		diagonal := i/8 + i%8
		return cmp.Or(diagonal-(j/8+j%8), (i-j)*(diagonal%2*2-1))
	})
	return order
}
