package main

import (
	"cmp"
	"go/types"
	"math"
	"slices"
)

// The 8×8 DCT goes down the columns with whole rows as operands, where the
// symmetry of the cosines halves the work, and then along the rows as a product.

func dctKernels() {
	kernel("inverseDCT", func() { withLanes(8, inverseDCT) })
	kernel("forwardDCT", forwardDCT)
}

// cosine returns the k-th vector of the orthonormal DCT at x.
func cosine(k, x int) float32 {
	return float32(math.Cos(float64((2*x+1)*k)*math.Pi/16) * math.Sqrt(float64(min(k, 1)+1)/8))
}

// weighted returns the sum of terms[i] times weight(i).
func weighted(terms []vector, weight func(i int) float32) vector {
	sum := mul(terms[0], constant(weight(0)))
	for i := 1; i < len(terms); i++ {
		addProduct(sum, terms[i], constant(weight(i)))
	}
	return sum
}

// alongRows hands each row of start + block times a matrix to done.
func alongRows(block pointer, start float32, matrix func(k, column int) float32, done func(r int, row []vector)) {
	var weights [8][]vector
	for k := range weights {
		weights[k] = several(8/lanes, func(v int) vector {
			return table(func(lane int) int { return int(math.Float32bits(matrix(k, v*lanes+lane))) })
		})
	}
	for r := range 8 {
		sums := several(8/lanes, func(int) vector { return constant(start).variable() })
		for k, row := range weights {
			addMultiples(sums, block.plus(8*r+k), row)
		}
		done(r, sums)
	}
}

func inverseDCT() {
	block, levels, steps := scratch(types.Float32, 64), slice("levels"), slice("steps")
	for x := 0; x < 8; x += lanes {
		var rows [2][]vector // of even and odd frequencies
		for k := range 8 {
			rows[k%2] = append(rows[k%2], mul(toFloat(load(levels.plus(8*k+x))), load(steps.plus(8*k+x))))
		}
		for y := range 4 {
			even := weighted(rows[0], func(i int) float32 { return cosine(2*i, y) })
			odd := weighted(rows[1], func(i int) float32 { return cosine(2*i+1, y) })
			store(block.plus(8*y+x), add(even, odd))
			store(block.plus(8*(7-y)+x), sub(even, odd))
		}
	}
	dst, stride, low, high := slice("dst").variable(), arg("stride"), constant(0), constant(255)
	alongRows(block, 128, cosine, func(_ int, row []vector) {
		storeRun(dst, several(len(row), func(v int) vector { return rounded(clamp(row[v], low, high)) }))
		dst.advance(stride)
	})
}

func forwardDCT() {
	block := scratch(types.Float32, 64)
	withLanes(8, func() {
		src, gains := rowsFrom(slice("src"), arg("stride"), 8), slice("gains")
		for x := 0; x < 8; x += lanes {
			var folded [2][]vector // for even and odd frequencies
			for y := range 4 {
				top, bottom := load(src[y].plus(x)), load(src[7-y].plus(x))
				folded[0], folded[1] = append(folded[0], add(top, bottom)), append(folded[1], sub(top, bottom))
			}
			for k := range 8 {
				store(block.plus(8*k+x), weighted(folded[k%2], func(y int) float32 { return cosine(k, y) }))
			}
		}
		alongRows(block, 0, func(x, k int) float32 { return cosine(k, x) }, func(r int, row []vector) {
			for v, sum := range row {
				store(block.plus(8*r+v*lanes), rounded(mul(sum, load(gains.plus(8*r+v*lanes)))))
			}
		})
	})
	byRow, order, levels, nonzero := loadRun(block, 64/lanes), zigzag(), slice("levels"), number(0).variable()
	for k := 0; k < 64; k += lanes {
		v := shuffle(func(lane int) int { return order[k+lane] }, byRow...)
		store(levels.plus(k), v)
		nonzero.set(nonzero.or(signBits(or(v, subInt(zero(), v))).shiftLeft(k)))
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
