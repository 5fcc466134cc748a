package main

import (
	"bytes"
	"fmt"
	mathbits "math/bits"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The allocator hands out R0 to R15. These are for the translation's own use.
const (
	addressRegister = "R19"
	spareRegister   = "R20"
	poolRegister    = "R21"
	maskRegister    = "R22" // bit i is set if lane i is masked out
	localsRegister  = "R23"
)

// A translator turns one AVX2 kernel into NEON. A vector of eight lanes becomes
// two registers, or one if its halves are always equal, so both machines do the
// same arithmetic in the same order.
type translator struct {
	*program
	pool  *pool
	frame int // bytes of stack

	writes   map[reg.ID]int // how many instructions write each register
	generals map[reg.ID]string
	vectors  map[reg.ID][2]string
	known    map[reg.ID][]byte // vectors that hold a constant
	elements map[string]string // for a broadcast, the register with its value in lane 0
	widened  map[string]string // for a broadcast, its bytes as words
	mask     op                // what maskRegister stands for

	branchFollows bool // the next instruction is a conditional jump
	flagsValid    bool // the flags are those that amd64 would have
}

// A rule translates one instruction. Operands come in Go's order, the result last.
type rule func(t *translator, operands []op)

func ruleFor(opcode string) rule {
	if w, ok := equivalents[opcode]; ok {
		return lanewise(w)
	}
	if r, ok := scalarRules[opcode]; ok {
		return r
	}
	return vectorRules[opcode]
}

func translate(f *ir.Function, constants *pool) *translator {
	t := &translator{
		program: newProgram(), pool: constants,
		writes: map[reg.ID]int{}, generals: map[reg.ID]string{}, vectors: map[reg.ID][2]string{},
		known: map[reg.ID][]byte{}, elements: map[string]string{}, widened: map[string]string{},
	}
	for _, i := range f.Instructions() {
		for _, r := range i.OutputRegisters() {
			t.writes[r.ID()]++
		}
	}
	t.emit("MOVD $pool<>(SB), %s", poolRegister)
	if f.LocalSize > 0 {
		// The frame starts at RSP + 8; eight more bytes align it.
		t.frame = f.LocalSize + 8
		t.emit("ADD $16, RSP, %s", localsRegister)
	}
	for k, node := range f.Nodes {
		switch node := node.(type) {
		case ir.Label:
			t.function.AddLabel(node)
			t.mask = nil
		case *ir.Instruction:
			next, _ := f.Nodes[min(k+1, len(f.Nodes)-1)].(*ir.Instruction)
			t.branchFollows = next != nil && next.IsConditional
			ruleFor(node.Opcode)(t, node.Operands)
			for _, r := range node.OutputRegisters() {
				if operand.IsXMM(r) { // writing the low half clears the high one
					t.put(zeros, t.halves(r)[1])
				}
			}
		}
	}
	return t
}

// scalar returns the text of a general register or an immediate.
func (t *translator) scalar(o op) string {
	r, ok := o.(reg.Register)
	if !ok {
		return o.Asm()
	}
	if r == reg.StackPointer {
		return localsRegister
	}
	if t.generals[r.ID()] == "" {
		t.generals[r.ID()] = t.newGeneral()
	}
	return t.generals[r.ID()]
}

func isArgument(m operand.Mem) bool { return m.Base == reg.FramePointer }

// scaledIndex returns the index of m as a shifted register.
func (t *translator) scaledIndex(m operand.Mem) string {
	return fmt.Sprintf("%s<<%d", t.scalar(m.Index), mathbits.TrailingZeros8(m.Scale))
}

// address returns m as a register and an offset.
func (t *translator) address(o op) string {
	m := o.(operand.Mem)
	if isArgument(m) {
		return m.Asm()
	}
	if m.Index == nil {
		return fmt.Sprintf("%d(%s)", m.Disp, t.scalar(m.Base))
	}
	t.emit("ADD %s, %s, %s", t.scaledIndex(m), t.scalar(m.Base), addressRegister)
	return fmt.Sprintf("%d(%s)", m.Disp, addressRegister)
}

// valueAddress is address for one 32-bit value, whose loads can add an index.
func (t *translator) valueAddress(o op) string {
	switch m := o.(operand.Mem); {
	case m.Index != nil && m.Disp == 0 && m.Scale == 1:
		return fmt.Sprintf("(%s)(%s)", t.scalar(m.Base), t.scalar(m.Index))
	case m.Index != nil && m.Disp == 0 && m.Scale == 4:
		return fmt.Sprintf("(%s)(%s)", t.scalar(m.Base), t.scaledIndex(m))
	}
	return t.address(o)
}

// halves returns the two registers of a vector.
func (t *translator) halves(o op) [2]string {
	id := o.(reg.Register).ID()
	if _, ok := t.vectors[id]; !ok {
		t.vectors[id] = [2]string{t.newVector(), t.newVector()}
	}
	return t.vectors[id]
}

// parts returns the registers that an operand covers: one of XMM, two of YMM.
func (t *translator) parts(o op) []string {
	halves := t.halves(o)
	return halves[:o.(reg.Register).Size()/halfBytes]
}

// fixed reports whether just one instruction writes a whole vector.
func (t *translator) fixed(o op) bool {
	return operand.IsYMM(o) && t.writes[o.(reg.Register).ID()] == 1
}

// repeat makes both halves of o equal to the register v.
func (t *translator) repeat(o op, v string) {
	if t.fixed(o) {
		t.vectors[o.(reg.Register).ID()] = [2]string{v, v}
		return
	}
	for _, d := range t.parts(o) {
		t.put(move, d, v)
	}
}

// constantIn returns the bytes of an operand, or nil if they are not known.
func (t *translator) constantIn(o op) []byte {
	if r, ok := o.(reg.Register); ok {
		return t.known[r.ID()]
	}
	if m := o.(operand.Mem); m.Symbol.Static {
		return t.pool.globals[m.Symbol.Name][m.Disp:]
	}
	return nil
}

func repeats(data []byte) bool {
	return len(data) >= 2*halfBytes && bytes.Equal(data[:halfBytes], data[halfBytes:2*halfBytes])
}

func (t *translator) loadConstant(d string, data []byte) string {
	t.set(d, "FMOVQ %d(%s), F%s", t.pool.offset(data[:halfBytes]), poolRegister, d)
	return d
}

// table returns a new register whose byte i is value(i).
func (t *translator) table(value func(i int) int) string {
	data := make([]byte, halfBytes)
	for i := range data {
		data[i] = byte(value(i))
	}
	return t.loadConstant(t.newVector(), data)
}

// load fills one or two registers from memory.
func (t *translator) load(d []string, from op) {
	switch data := t.constantIn(from); {
	case data != nil:
		for h := range d {
			t.loadConstant(d[h], data[h*halfBytes:])
		}
	case len(d) == 1:
		t.set(d[0], "FMOVQ %s, F%s", t.address(from), d[0])
	default:
		t.set(d[0]+d[1], "FLDPQ %s, (F%s, F%s)", t.address(from), d[0], d[1])
	}
}

// source returns registers with the first n halves of a vector or of memory.
func (t *translator) source(o op, n int) []string {
	if operand.IsRegister(o) {
		return t.parts(o)[:n]
	}
	halves := []string{t.newVector(), t.newVector()}
	if repeats(t.constantIn(o)) {
		t.load(halves[:1], o)
		return []string{halves[0], halves[0]}[:n]
	}
	t.load(halves[:n], o)
	return halves[:n]
}

// eachHalf calls f on each half of an instruction's result, with that half of
// its sources in Arm's order, which is the reverse of Go's.
func (t *translator) eachHalf(operands []op, f func(d string, s []string)) {
	last := len(operands) - 1
	results := t.parts(operands[last])
	sources := make([][]string, len(results))
	for k := last - 1; k >= 0; k-- {
		for h, v := range t.source(operands[k], len(results)) {
			sources[h] = append(sources[h], v)
		}
	}
	for h, d := range results {
		f(d, sources[h])
	}
}
