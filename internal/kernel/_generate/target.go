package main

// A target is an instruction set, named as in the package isa.
type target struct {
	backEnd
	name, arch string
	lanes      int
	// registers has the names in each bank by their number, with "" for those
	// that a kernel may not use.
	registers [banks][]string
	// tiles[n] has the heights of a product's tiles that are n vectors wide.
	tiles  [][]int
	unroll int // of a product's inner loop
}

// targets are those of an ordinary kernel, the best of each architecture first.
var targets = []*target{&avx512Target, &avx2Target, &neonTarget}

// A backEnd emits the instructions for the functions of the same names in
// scalar.go and vector.go. Vectors have as many lanes as the variable says.
type backEnd interface {
	move(to, from *register)
	arithmetic(operation string, a, b integer) integer
	literal(n int) integer
	addressOf(p pointer) integer
	loadInteger(p pointer) integer
	storeInteger(p pointer, v integer)
	prefetch(p pointer)
	jumpIf(c condition, label string)
	finish()

	// firstLanes returns what load and store need to take only the lanes below
	// count, which may be any number. They take all lanes for nil.
	firstLanes(count integer) *register
	// masks reports whether they can do that for elements of the given size.
	masks(size int) bool
	load(p pointer, first *register) vector
	store(p pointer, v vector, first *register)
	loadBytePairs(p pointer) vector
	broadcast(p pointer) vector
	lookUp(table pointer, index vector) vector
	spread(n integer) vector
	firstLane(v vector) integer
	signBits(v vector) integer

	zero() vector
	apply(operation string, sources ...vector) vector
	shift(operation string, v vector, n int) vector
	compare(operation string, a, b vector) mask
	choose(m mask, yes, no vector) vector
	// permute moves lane order[i] to lane i.
	permute(v vector, order []int) vector
	// merge is permute on the lanes of a followed by those of b.
	merge(a, b vector, order []int) vector
	selector(index vector) vector
	permuteBy(v, selector vector) vector

	addProduct(sum, a, b vector)
	addMultiples(sums []vector, factor pointer, row []vector)
	dotInt16s(a, b vector) vector
}
