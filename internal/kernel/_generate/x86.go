package main

import (
	"fmt"
	"go/types"
	"strings"
)

// x86 is what the back ends for AVX2 and AVX-512 share.
type x86 struct{}

// SP and BP are Go's. It restores R14 and X15 after a call of assembly.
var x86Generals = append([]string{"AX", "CX", "DX", "BX", "", "", "SI", "DI"}, numbered("R", 8, 16)[8:]...)

// A sized vector is the low lanes of its register.
type sized struct {
	vector
	lanes int
}

func (s sized) String() string { return map[int]string{4: "X", 8: "Y", 16: "Z"}[s.lanes] + s.name }

func xmm(v vector) sized { return sized{v, 4} }

type x86Address struct{ pointer }

func (p x86Address) String() string {
	switch {
	case p.base == nil:
		return fmt.Sprintf(p.symbol, p.offset)
	case p.index == nil:
		return fmt.Sprintf("%d(%s)", p.offset, p.base)
	}
	return fmt.Sprintf("%d(%s)(%s*%d)", p.offset, p.base, p.index, p.scale)
}

// op emits an instruction with its operands in Go's order, the result last.
func (x86) op(name string, operands ...any) {
	for i, operand := range operands {
		switch operand := operand.(type) {
		case vector:
			operands[i] = sized{operand, lanes}
		case pointer:
			operands[i] = x86Address{operand}
		}
	}
	emit(name+" %v"+strings.Repeat(", %v", len(operands)-1), operands...)
}

// vector and integer emit an instruction whose result is new.
func (x x86) vector(name string, sources ...any) vector {
	v := newVector()
	x.op(name, append(sources, v)...)
	return v
}

func (x x86) integer(name string, sources ...any) integer {
	n := newInteger()
	x.op(name, append(sources, n)...)
	return n
}

func (x x86) move(to, from *register) {
	if to.bank == generalBank {
		x.op("MOVQ", from, to)
	} else {
		x.op("VMOVAPS", vector{from}, vector{to})
	}
}

var x86Arithmetic = map[string]string{
	"minus": "SUBQ", "times": "IMULQ", "and": "ANDQ", "or": "ORQ", "shiftLeft": "SHLQ", "shiftRight": "SHRQ",
}

func (x x86) arithmetic(operation string, a, b integer) integer {
	switch {
	case operation == "plus":
		return x.addressOf(pointer{element: types.Uint8, base: a.register}.at(b))
	case operation == "minus" && b.isNumber():
		return a.plus(number(-b.constant))
	}
	n := a.variable()
	x.op(x86Arithmetic[operation], b, n)
	return n
}

func (x x86) literal(n int) integer       { return x.integer("MOVQ", number(n)) }
func (x x86) addressOf(p pointer) integer { return x.integer("LEAQ", p) }

func (x x86) loadInteger(p pointer) integer {
	return x.integer(map[int]string{1: "MOVBQZX", 4: "MOVL", 8: "MOVQ"}[p.size()], p)
}

func (x x86) storeInteger(p pointer, v integer) {
	x.op(map[int]string{1: "MOVB", 4: "MOVL", 8: "MOVQ"}[p.size()], v, p)
}

func (x x86) prefetch(p pointer) { x.op("PREFETCHT1", p) }

func (x x86) jumpIf(c condition, label string) {
	x.op("CMPQ", c.a, c.b)
	x.op("J"+conditionCodes[c.relation], label)
}

func (x86) finish() {
	emit("VZEROUPPER")
	emit("RET")
}

func (x86) firstLanes(count integer) *register {
	return greaterInt(spread(count), laneNumbers()).register
}

var x86Loads = map[types.BasicKind]string{
	types.Float32: "VMOVUPS", types.Int32: "VMOVUPS",
	types.Int16: "VPMOVSXWD", types.Int8: "VPMOVSXBD", types.Uint8: "VPMOVZXBD",
}

func (x x86) broadcast(p pointer) vector { return x.vector("VBROADCASTSS", p) }
func (x x86) firstLane(v vector) integer { return x.integer("VMOVD", xmm(v)) }

// gather takes the mask of all lanes, which the instruction clears. Its three
// registers must differ, so the result is cleared before it.
func (x x86) gather(format string, table pointer, index vector, all any) vector {
	v := zero()
	emit(format, table.variable().base, sized{index, lanes}, all, sized{v, lanes})
	return v
}

func (x x86) zero() vector {
	v := newVector()
	x.op("VXORPS", xmm(v), xmm(v), xmm(v))
	return v
}

var x86Operations = map[string]string{
	"add": "VADDPS", "sub": "VSUBPS", "mul": "VMULPS", "div": "VDIVPS", "sqrt": "VSQRTPS",
	"atLeast": "VMAXPS", "atMost": "VMINPS",
	"rounded": "VCVTPS2DQ", "truncated": "VCVTTPS2DQ", "toFloat": "VCVTDQ2PS",
	"addInt": "VPADDD", "subInt": "VPSUBD", "mulInt": "VPMULLD", "maxInt": "VPMAXSD", "minInt": "VPMINSD",
	"and": "VANDPS", "or": "VORPS", "xor": "VXORPS",
	"shiftLeft": "VPSLLD", "shiftRight": "VPSRAD", "shiftLeftBy": "VPSLLVD", "shiftRightBy": "VPSRAVD",
}

func (x x86) apply(operation string, sources ...vector) vector {
	if len(sources) == 1 {
		return x.vector(x86Operations[operation], sources[0])
	}
	return x.vector(x86Operations[operation], sources[1], sources[0])
}

func (x x86) shift(operation string, v vector, n int) vector {
	return x.vector(x86Operations[operation], number(n), v)
}

// x86Comparison returns an instruction and its sources.
func x86Comparison(operation string, a, b vector) (string, []any) {
	const greaterOrderedQuiet = 0x1e
	if operation == "greater" {
		return "VCMPPS", []any{number(greaterOrderedQuiet), b, a}
	}
	return "VPCMPGTD", []any{b, a}
}

// permute has a quicker instruction for an order that each 128 bits repeat.
func (x x86) permute(v vector, order []int) vector {
	for lane, from := range order {
		if from != lane&^3+order[lane%4]%4 {
			return x.vector("VPERMPS", v, table(func(lane int) int { return order[lane] }))
		}
	}
	return x.vector("VPSHUFD", number(order[0]|order[1]<<2|order[2]<<4|order[3]<<6), v)
}

func (x86) selector(index vector) vector          { return index }
func (x x86) permuteBy(v, selector vector) vector { return x.vector("VPERMPS", v, selector) }
func (x x86) loadBytePairs(p pointer) vector      { return x.vector("VPMOVSXBW", p) }

func (x x86) addProduct(sum, a, b vector) { x.op("VFMADD231PS", b, a, sum) }

func (x x86) addMultiples(sums []vector, factor pointer, row []vector) {
	all := broadcast(factor)
	for i, sum := range sums {
		addProduct(sum, all, row[i])
	}
}

func (x x86) dotInt16s(a, b vector) vector { return x.vector("VPMADDWD", b, a) }
