package main

import "go/types"

// when runs body if c holds.
func when(c condition, body func()) {
	past := newLabel()
	current.jumpIf(c.not(), past)
	body()
	place(past)
}

// while runs body as long as the test holds.
func while(test func() condition, body func()) {
	when(test(), func() {
		top, start := newLabel(), len(current.body)
		place(top)
		current.depth++
		body()
		current.jumpIf(test(), top)
		current.depth--
		current.loops = append(current.loops, [2]int{start, len(current.body)})
	})
}

// A bound gives the end of a loop. It is a function so that an argument need not
// hold a register throughout.
type bound func() integer

func upTo(n integer) bound      { return func() integer { return n } }
func upToArg(name string) bound { return func() integer { return arg(name) } }
func along(slice string) bound  { return func() integer { return length(slice) } }

// each runs body for i from 0 up to n.
func each(n bound, body func(i integer)) {
	i := number(0).variable()
	while(func() condition { return condition{i, "<", n()} }, func() {
		body(i)
		i.set(i.plus(number(1)))
	})
}

// repeat runs body n times, with so many copies of it in a round while they fit.
func repeat(n integer, copies int, body func()) {
	left := n.variable()
	for ; copies > 0; copies = min(copies-1, 1) {
		while(func() condition { return condition{left, ">=", number(copies)} }, func() {
			for range copies {
				body()
			}
			left.set(left.minus(number(copies)))
		})
	}
}

// eachBlock covers 0 up to n with as many blocks of the first size as fit, then
// of the next, and so on. It returns where they end.
func eachBlock(n bound, sizes []int, body func(i integer, size int)) integer {
	i := number(0).variable()
	for _, size := range sizes {
		while(func() condition { return condition{i.plus(number(size)), "<=", n()} }, func() {
			body(i, size)
			i.set(i.plus(number(size)))
		})
	}
	return i
}

// eachRun covers n elements with runs of the given numbers of vectors, which fall
// to 1. n is a multiple of the given number. What remains goes through body as a
// narrower vector if it is sure to fill one, and otherwise as a tail.
func eachRun(n bound, multiple int, counts []int, body func(i integer, vectors int)) {
	var sizes []int
	for _, count := range counts {
		sizes = append(sizes, count*lanes)
	}
	i := eachBlock(n, sizes, func(i integer, size int) { body(i, size/lanes) })
	if multiple%lanes == 0 {
		return
	}
	when(condition{i, "<", n()}, func() {
		if 2*multiple == lanes {
			withLanes(multiple, func() { body(i, 1) })
		} else {
			inTail(n().minus(i), func() { body(i, 1) })
		}
	})
}

// eachVector is eachRun for one vector at a time.
func eachVector(n bound, multiple int, body func(i integer)) {
	eachRun(n, multiple, []int{1}, func(i integer, _ int) { body(i) })
}

// eachRow runs body on n rows of two matrices, which are named with their strides.
func eachRow(n integer, a, aStride, b, bStride string, body func(a, b pointer)) {
	first, second := slice(a).variable(), slice(b).variable()
	repeat(n, 1, func() {
		body(first, second)
		first.advance(arg(aStride))
		second.advance(arg(bStride))
	})
}

// withLanes runs body on vectors of at most n lanes, which is 4 or 8.
func withLanes(n int, body func()) {
	defer func(outer int) { lanes = outer }(lanes)
	lanes = min(lanes, n)
	body()
}

// In a tail, only the lanes below count exist. The arithmetic is that of whole
// vectors, and so are the results.
type tail struct {
	count integer
	first *register
}

func inTail(count integer, body func()) {
	defer func(outer *tail) { current.tail = outer }(current.tail)
	current.tail = &tail{count, current.firstLanes(count)}
	body()
}

// existing returns v, with absent in the lanes that a tail lacks.
func existing(v vector, absent float32) vector {
	if current.tail == nil {
		return v
	}
	return choose(greaterInt(spread(current.tail.count), laneNumbers()), v, constant(absent))
}

// eachHalf is for memory with two elements to a lane. It runs body on the first
// and on the second vector of them, which a tail cuts short in the right place.
func eachHalf(body func(half int)) {
	for half := range 2 {
		if t := current.tail; t == nil {
			body(half)
		} else {
			inTail(t.count.shiftLeft(1).minus(number(half*lanes)), func() { body(half) })
		}
	}
}

func copyElements(to, from pointer, n integer) {
	bytes := n.times(number(to.size()))
	to, from = to.as(types.Uint8).variable(), from.as(types.Uint8).variable()
	each(upTo(bytes), func(i integer) { storeInteger(to.at(i), loadInteger(from.at(i))) })
}

// firstArgument returns the name of the slice that gives most kernels their length.
func firstArgument() string { return current.signature(current.twin).Params().At(0).Name() }

// elementwise declares a kernel over slices that are as long as its first.
func elementwise(name string, body func(i integer)) {
	kernel(name, func() { eachVector(along(firstArgument()), 1, body) })
}

// reduction is elementwise for a kernel that returns the sum of its terms. It
// keeps so many sums, whose additions overlap in time.
func reduction(name string, sums int, term func(i integer) vector) {
	kernel(name, func() {
		partial, counts := several(sums, func(int) vector { return zero() }), []int{sums, 1}
		eachRun(along(firstArgument()), 1, counts[:min(sums, 2)], func(i integer, vectors int) {
			for v, sum := range partial[:vectors] {
				at := i
				if v > 0 {
					at = i.plus(number(v * lanes))
				}
				sum.set(add(sum, existing(term(at), 0)))
			}
		})
		for len(partial) > 1 {
			partial = append(partial[2:], add(partial[0], partial[1]))
		}
		result(firstLane(across(add, partial[0])))
	})
}

// rowwise declares a kernel over contiguous matrices that are as large as its
// first argument. Their rows are as long as the slice perColumn, which is a
// multiple of the given number. body gets the index in the matrices, the row and
// the column.
func rowwise(name, perColumn string, multiple int, body func(i, row, column integer)) {
	kernel(name, func() {
		i, row := number(0).variable(), number(0).variable()
		while(func() condition { return condition{i, "<", length(firstArgument())} }, func() {
			eachVector(along(perColumn), multiple, func(column integer) {
				body(i, row, column)
				i.set(i.plus(number(lanes)))
			})
			row.set(row.plus(number(1)))
		})
	})
}
