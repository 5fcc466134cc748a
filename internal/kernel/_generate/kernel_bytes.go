package main

import (
	"fmt"
	"go/types"
)

func byteKernels() {
	elementwise("widen", func(i integer) { put("dst", i, mul(toFloat(get("src", i)), splat("scale"))) })
	elementwise("narrow", func(i integer) { put("dst", i, toByte(mul(get("src", i), splat("scale")))) })
	kernel("splitPixels", splitPixels)
	kernel("joinPixels", joinPixels)
}

// toByte rounds v to integers from 0 to 255.
func toByte(v vector) vector { return rounded(clamp(v, constant(0), constant(255))) }

var planes = []string{"x", "y", "z"}

// mixColour applies row c of the colour matrix to three vectors.
func mixColour(c int, in []vector) vector {
	entry := func(j int) vector {
		return vectorInvariant(fmt.Sprint("m", c, j), func() vector { return broadcast(slice("m").plus(4*c + j)) })
	}
	sum := entry(3).variable()
	for j, v := range in {
		addProduct(sum, entry(j), v)
	}
	return sum
}

// lookAhead is how many words ahead pixels are fetched. The rows of a tile are too
// short for the processor to notice them in time.
const lookAhead = 256

// eachPixelBlock takes four vectors of pixels at a time, whose bytes fill three.
func eachPixelBlock(bytes string, body func(i integer, packed pointer)) {
	packed := slice(bytes).as(types.Int32).variable()
	eachBlock(along("x"), []int{4 * lanes}, func(i integer, _ int) {
		for line := 0; line < 3*lanes; line += 16 {
			prefetch(packed.plus(line + lookAhead))
		}
		body(i, packed)
		packed.advance(number(3 * lanes))
	})
}

func splitPixels() {
	eachPixelBlock("src", func(i integer, packed pointer) {
		for part := range 4 {
			start := min(3*part*lanes/4, 2*lanes) // of a vector that holds the part, and ends within the block
			words := load(packed.plus(start))
			in := several(3, func(c int) vector {
				place := func(lane int) int { return 3*(part*lanes+lane) + c - 4*start }
				word := shuffle(func(lane int) int { return place(lane) / 4 }, words)
				word = shiftRightBy(word, table(func(lane int) int { return place(lane) % 4 * 8 }))
				return toFloat(and(word, bits(255)))
			})
			for c, plane := range planes {
				store(slice(plane).at(i).plus(part*lanes), mixColour(c, in))
			}
		}
	})
}

func joinPixels() {
	eachPixelBlock("dst", func(i integer, packed pointer) {
		pixels := several(4, func(part int) vector {
			in := several(3, func(c int) vector { return load(slice(planes[c]).at(i).plus(part * lanes)) })
			channel := func(c int) vector { return toByte(mixColour(c, in)) }
			return or(or(channel(0), shiftLeft(channel(1), 8)), shiftLeft(channel(2), 16))
		})
		// Four bytes are the end of one pixel and the start of the next.
		for part := range 3 {
			first := func(lane int) int { return 4 * (part*lanes + lane) }
			end := shuffle(func(lane int) int { return first(lane) / 3 }, pixels...)
			end = shiftRightBy(end, table(func(lane int) int { return first(lane) % 3 * 8 }))
			start := shuffle(func(lane int) int { return first(lane)/3 + 1 }, pixels...)
			start = shiftLeftBy(start, table(func(lane int) int { return 24 - first(lane)%3*8 }))
			store(packed.plus(part*lanes), or(end, start))
		}
	})
}
