package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op     = operand.Op
	vector = reg.VecVirtual
)

// begin starts the kernel nameAVX2.
func begin(name, signature string) {
	build.TEXT(name+"AVX2", build.NOSPLIT, "func"+signature)
	build.Pragma("noescape")
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}

func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
func base(name string) reg.Register    { return build.Load(build.Param(name).Base(), build.GP64()) }
func length(name string) reg.Register  { return build.Load(build.Param(name).Len(), build.GP64()) }

// byteStep loads an int parameter that counts float32 values, in bytes.
func byteStep(name string) reg.Register {
	r := integer(name)
	build.SHLQ(operand.Imm(2), r)
	return r
}

func copyOf(r reg.Register) reg.Register {
	c := build.GP64()
	build.MOVQ(r, c)
	return c
}

// broadcast returns a float32 parameter in all lanes.
func broadcast(name string) vector {
	address, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return unary(build.VBROADCASTSS, address.Addr)
}

var constants = map[uint32]operand.Mem{}

// bits returns a memory operand with b in all lanes.
func bits(b uint32) operand.Mem {
	if _, ok := constants[b]; !ok {
		constants[b] = build.GLOBL(fmt.Sprintf("lanes%08x", b), build.RODATA|build.NOPTR)
		for i := range 4 {
			build.DATA(8*i, operand.U64(uint64(b)<<32|uint64(b)))
		}
	}
	return constants[b]
}

// constant returns a memory operand with v in all lanes.
func constant(v float32) operand.Mem { return bits(math.Float32bits(v)) }

// unary returns the result of a two-operand instruction in a new register.
func unary(instruction func(...op), a op) vector {
	v := build.YMM()
	instruction(a, v)
	return v
}

// binary returns "a instruction b" in a new register. Only b may be in memory.
func binary(instruction func(...op), a, b op) vector {
	v := build.YMM()
	instruction(b, a, v)
	return v
}

func fetch(a op) vector  { return unary(build.VMOVUPS, a) }
func add(a, b op) vector { return binary(build.VADDPS, a, b) }
func sub(a, b op) vector { return binary(build.VSUBPS, a, b) }
func mul(a, b op) vector { return binary(build.VMULPS, a, b) }
func div(a, b op) vector { return binary(build.VDIVPS, a, b) }
func and(a, b op) vector { return binary(build.VANDPS, a, b) }

func zero() vector {
	v := build.YMM()
	build.VXORPS(v, v, v)
	return v
}

// fma returns a b + c. Only b may be in memory, or c.
func fma(a, b, c op) vector {
	v := fetch(c)
	build.VFMADD231PS(b, a, v)
	return v
}

func clamp(v, low, high op) vector {
	return binary(build.VMINPS, binary(build.VMAXPS, v, low), high)
}

// lanes is the view that a kernel's body has of eight values of each of its
// slices, and of its float32 parameters.
type lanes struct {
	slices  map[string]operand.Mem
	scalars map[string]vector
	mask    op // selects the values that exist; nil when all do
	sum     vector
}

func (l *lanes) load(name string) vector {
	if v, ok := l.scalars[name]; ok {
		return v
	}
	if l.mask == nil {
		return fetch(l.slices[name])
	}
	v := build.YMM()
	build.VMASKMOVPS(l.slices[name], l.mask, v)
	return v
}

func (l *lanes) store(name string, v vector) {
	if l.mask == nil {
		build.VMOVUPS(v, l.slices[name])
	} else {
		build.VMASKMOVPS(v, l.mask, l.slices[name])
	}
}

// accumulate adds v to the result of a reduction.
func (l *lanes) accumulate(v vector) {
	if l.mask != nil {
		v = and(v, l.mask)
	}
	build.VADDPS(v, l.sum, l.sum)
}

func names(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// addSlices makes the named slices visible at the given index.
func (l *lanes) addSlices(list string, index reg.Register) {
	for _, name := range names(list) {
		l.slices[name] = operand.Mem{Base: base(name), Index: index, Scale: 4}
	}
}

func newLanes() *lanes {
	return &lanes{slices: map[string]operand.Mem{}, scalars: map[string]vector{}}
}

func counter() reg.Register {
	i := build.GP64()
	build.XORQ(i, i)
	return i
}

// elementwise writes a kernel over slices of equal length, with float32
// parameters scalars. Both are lists of names. The last, partial vector goes
// through the same body under a mask.
func elementwise(name, slices, scalars string, body func(*lanes)) {
	mapReduce(name, slices, scalars, false, body)
}

// reduction is elementwise for a body that calls accumulate. The kernel
// returns the sum.
func reduction(name, slices, scalars string, body func(*lanes)) {
	mapReduce(name, slices, scalars, true, body)
}

func mapReduce(name, slices, scalars string, sums bool, body func(*lanes)) {
	signature := "(" + slices + " []float32"
	if scalars != "" {
		signature += ", " + scalars + " float32"
	}
	signature += ")"
	if sums {
		signature += " float32"
	}
	begin(name, signature)
	l, i, left := newLanes(), counter(), length(names(slices)[0])
	l.addSlices(slices, i)
	for _, s := range names(scalars) {
		l.scalars[s] = broadcast(s)
	}
	if sums {
		l.sum = zero()
	}
	build.SUBQ(operand.Imm(8), left)
	build.JL(operand.LabelRef("tail"))
	build.Label("whole")
	body(l)
	build.ADDQ(operand.Imm(8), i)
	build.SUBQ(operand.Imm(8), left)
	build.JGE(operand.LabelRef("whole"))
	build.Label("tail")
	build.ADDQ(operand.Imm(8), left)
	build.JZ(operand.LabelRef("done"))
	l.mask = firstLanes(left)
	body(l)
	build.Label("done")
	if sums {
		total := build.XMM()
		build.VEXTRACTF128(operand.Imm(1), l.sum, total)
		build.VADDPS(l.sum.AsX(), total, total)
		build.VHADDPS(total, total, total)
		build.VHADDPS(total, total, total)
		build.VZEROUPPER()
		build.Store(total, build.ReturnIndex(0))
		build.RET()
		return
	}
	finish()
}

var laneNumbers operand.Mem

// numberedLanes returns a memory operand with the integers 0 to 7.
func numberedLanes() operand.Mem {
	if laneNumbers.Base == nil {
		laneNumbers = build.GLOBL("laneNumbers", build.RODATA|build.NOPTR)
		for i := range 8 {
			build.DATA(4*i, operand.U32(i))
		}
	}
	return laneNumbers
}

// firstLanes returns the mask of the lanes numbered below n.
func firstLanes(n reg.Register) vector {
	count := build.XMM()
	build.VMOVQ(n, count)
	return binary(build.VPCMPGTD, unary(build.VPBROADCASTD, count), numberedLanes())
}

// rowwise writes a kernel over contiguous matrices, vectors with a value for
// each column (a multiple of eight), and at most one with a value for each row.
func rowwise(name, matrices, perColumn, perRow string, body func(*lanes)) {
	begin(name, "("+strings.Join(names(matrices+" "+perColumn+" "+perRow), ", ")+" []float32)")
	l, i, j := newLanes(), counter(), build.GP64()
	l.addSlices(matrices, i)
	l.addSlices(perColumn, j)
	total, columns := length(names(matrices)[0]), length(names(perColumn)[0])
	var row reg.Register
	if perRow != "" {
		row = base(perRow)
	}
	build.JMP(operand.LabelRef("test"))
	build.Label("row")
	if perRow != "" {
		l.scalars[perRow] = unary(build.VBROADCASTSS, operand.Mem{Base: row})
		build.ADDQ(operand.Imm(4), row)
	}
	build.XORQ(j, j)
	build.Label("column")
	body(l)
	build.ADDQ(operand.Imm(8), i)
	advance(j, operand.Imm(8), columns, "column")
	build.Label("test")
	build.CMPQ(i, total)
	build.JL(operand.LabelRef("row"))
	finish()
}

// advance adds step to i and jumps to label while i is below limit.
func advance(i reg.Register, step op, limit reg.Register, label string) {
	build.ADDQ(step, i)
	build.CMPQ(i, limit)
	build.JL(operand.LabelRef(label))
}
