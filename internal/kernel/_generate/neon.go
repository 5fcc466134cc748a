package main

import (
	"fmt"
	"go/types"
)

var neonTarget = target{
	backEnd: neon{}, name: "NEON", arch: "arm64", lanes: 4,
	// R16 to R18 and those from R26 belong to the linker, the system and Go.
	registers: [banks][]string{append(numbered("R", 0, 16), numbered("R", 19, 26)[16:]...), numbered("", 0, 32)},
	// 24 sums, four vectors of b and one of a leave three registers.
	tiles: [][]int{1: {8, 4, 2, 1}, 2: {8, 4, 2, 1}, 3: nil, 4: {6, 4, 2, 1}}, unroll: 1,
}

// neon keeps masks in vectors, and takes a tail lane by lane.
type neon struct{}

type armAddress struct{ pointer }

func (p armAddress) String() string {
	switch {
	case p.base == nil:
		return fmt.Sprintf(p.symbol, p.offset)
	case p.index == nil:
		return fmt.Sprintf("%d(%s)", p.offset, p.base)
	}
	return fmt.Sprintf("(%s)(%s)", p.base, shifted{p.index, p.scale})
}

// shifted is a register times a power of two.
type shifted struct {
	*register
	scale int
}

func (s shifted) String() string {
	return s.name + map[int]string{2: "<<1", 4: "<<2", 8: "<<3"}[s.scale]
}

// address returns p in a form that a load or store of so many bytes takes.
func (n neon) address(p pointer, bytes int) armAddress {
	if p.index != nil && (p.offset != 0 || p.scale != bytes) {
		p.base, p.index = n.integer("ADD %v, %v, %v", shifted{p.index, p.scale}, p.base).register, nil
	}
	if p.base == nil && bytes == 16 { // the linker may not align a symbol for these
		p = p.variable()
	}
	return armAddress{p}
}

// integer and vector emit an instruction whose last operand is a new result.
func (neon) integer(format string, sources ...any) integer {
	n := newInteger()
	emit(format, append(sources, n)...)
	return n
}

func (neon) vector(format string, sources ...any) vector {
	v := newVector()
	emit(format, append(sources, v)...)
	return v
}

func (neon) move(to, from *register) {
	if to.bank == generalBank {
		emit("MOVD %v, %v", from, to)
	} else {
		emit("VMOV V%v.B16, V%v.B16", from, to)
	}
}

var armArithmetic = map[string]string{
	"plus": "ADD", "minus": "SUB", "times": "MUL", "and": "AND", "or": "ORR", "shiftLeft": "LSL", "shiftRight": "LSR",
}

func (n neon) arithmetic(operation string, a, b integer) integer {
	if operation == "times" && b.isNumber() {
		b = b.variable()
	}
	return n.integer(armArithmetic[operation]+" %v, %v, %v", b, a)
}

func (n neon) literal(v int) integer { return n.integer("MOVD %v, %v", number(v)) }

func (n neon) addressOf(p pointer) integer {
	if p.index != nil && p.offset == 0 {
		return n.integer("ADD %v, %v, %v", shifted{p.index, p.scale}, p.base)
	}
	return n.integer("MOVD $%v, %v", n.address(p, 0))
}

func (n neon) loadInteger(p pointer) integer {
	return n.integer(map[int]string{1: "MOVBU", 4: "MOVWU", 8: "MOVD"}[p.size()]+" %v, %v", n.address(p, p.size()))
}

func (n neon) storeInteger(p pointer, v integer) {
	emit(map[int]string{1: "MOVB", 4: "MOVW", 8: "MOVD"}[p.size()]+" %v, %v", v, n.address(p, p.size()))
}

func (n neon) prefetch(p pointer) { emit("PRFM (%v), PLDL2KEEP", n.addressOf(p)) }

func (neon) jumpIf(c condition, label string) {
	emit("CMP %v, %v", c.b, c.a)
	emit("B%s %s", conditionCodes[c.relation], label)
}

func (neon) finish() { emit("RET") }

func (neon) firstLanes(count integer) *register { return count.register }
func (neon) masks(size int) bool                { return size == 4 }

// laneByLane emits a format for the address, the vector and each lane below count.
func (neon) laneByLane(format string, p pointer, v vector, count *register) {
	at, past := p.variable().base, newLabel()
	for lane := range lanes {
		current.jumpIf(condition{integer{register: count}, "<=", number(lane)}, past)
		emit(format, at, v, lane)
	}
	place(past)
}

// armMoves load and store four elements, by their size.
var armMoves = map[int]string{1: "FMOVS", 2: "FMOVD", 4: "FMOVQ"}

func (n neon) load(p pointer, first *register) vector {
	if first != nil {
		v := zero()
		n.laneByLane("VLD1.P 4(%v), V%v.S[%d]", p, v, first)
		return v
	}
	v := n.vector(armMoves[p.size()]+" %v, F%v", n.address(p, 4*p.size()))
	switch p.element {
	case types.Uint8:
		return widenInt16s.of(widenBytes[0].of(v))
	case types.Int8:
		return widenInt16s.of(widenSignedBytes[0].of(v))
	case types.Int16:
		return widenInt16s.of(v)
	}
	return v
}

func (n neon) store(p pointer, v vector, first *register) {
	if first != nil {
		n.laneByLane("VST1.P V%[2]v.S[%[3]d], 4(%[1]v)", p, v, first)
		return
	}
	if p.size() < 4 {
		v = narrowInt32s.of(v)
	}
	if p.size() < 2 {
		v = narrowInt16s.of(v)
	}
	emit(armMoves[p.size()]+" F%v, %v", v, n.address(p, 4*p.size()))
}

func (n neon) broadcast(p pointer) vector { return n.vector("VLD1R (%v), [V%v.S4]", n.addressOf(p)) }

func (n neon) lookUp(table pointer, index vector) vector {
	v := zero()
	for lane := range lanes {
		i := n.integer("VMOV V%v.S[%d], %v", index, lane)
		emit("VLD1 (%v), V%v.S[%d]", n.addressOf(table.at(i)), v, lane)
	}
	return v
}

func (n neon) spread(i integer) vector    { return n.vector("VDUP %v, V%v.S4", i) }
func (n neon) firstLane(v vector) integer { return n.integer("FMOVS F%v, %v", v) }

func (neon) signBits(v vector) integer {
	return firstLane(sumAcross.of(and(shiftRight(v, 31), table(func(lane int) int { return 1 << lane }))))
}

func (neon) zero() vector { return zeros.of() }

func (neon) apply(operation string, sources ...vector) vector {
	if operation == "shiftRightBy" {
		return neonOperations["shiftLeftBy"].of(sources[0], negateInt32s.of(sources[1]))
	}
	return neonOperations[operation].of(sources...)
}

func (neon) shift(operation string, v vector, n int) vector { return shiftWord(operation, n).of(v) }

func (n neon) compare(operation string, a, b vector) mask { return mask(n.apply(operation, a, b)) }

func (neon) choose(m mask, yes, no vector) vector {
	v := vector(m).variable()
	selectBits.into(v, yes, no)
	return v
}

// byteIndices returns the indices of the four bytes of each lane in order, less
// those of skipped lanes. An index below zero is out of range, as one above 15 is.
func byteIndices(order []int, skipped int) vector {
	return table(func(lane int) int { return 0x03020100 + 0x04040404*((order[lane]-skipped)&7) })
}

func (neon) permute(v vector, order []int) vector { return lookUpBytes.of(v, byteIndices(order, 0)) }

func (neon) merge(a, b vector, order []int) vector {
	v := permuted(a, ownLanes(order, 0)).variable()
	replaceBytes.into(v, b, byteIndices(order, lanes))
	return v
}

func (neon) selector(index vector) vector {
	return addInt(mulInt(and(index, bits(3)), bits(0x04040404)), bits(0x03020100))
}

func (neon) permuteBy(v, selector vector) vector { return lookUpBytes.of(v, selector) }

func (n neon) loadBytePairs(p pointer) vector {
	return widenSignedBytes[0].of(n.vector("FMOVD %v, F%v", n.address(p, 8)))
}

func (neon) addProduct(sum, a, b vector) { multiplyAdd.into(sum, a, b) }

func (n neon) addMultiples(sums []vector, factor pointer, row []vector) {
	element := n.vector("FMOVS %v, F%v", n.address(factor, 4))
	for i, sum := range sums {
		multiplyAddByElement.into(sum, row[i], element)
	}
}

func (neon) dotInt16s(a, b vector) vector {
	return addInt32Pairs.of(mulWideInt16s[0].of(a, b), mulWideInt16s[1].of(a, b))
}
