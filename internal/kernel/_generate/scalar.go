package main

import (
	"fmt"
	"go/types"
)

// An integer has 64 bits. One made by number has no register, and can only be
// the second operand of an operation.
type integer struct {
	*register
	constant int
}

func number(n int) integer { return integer{constant: n} }
func newInteger() integer  { return integer{register: newRegister(generalBank)} }

func (a integer) isNumber() bool { return a.register == nil }

func (a integer) String() string {
	if a.isNumber() {
		return fmt.Sprint("$", a.constant)
	}
	return a.name
}

// variable returns a copy that set may change.
func (a integer) variable() integer {
	if a.isNumber() {
		return current.literal(a.constant)
	}
	return integer{register: copyOf(a.register)}
}

func (a integer) set(b integer) { assign(a.register, b.register) }

func (a integer) plus(b integer) integer  { return current.arithmetic("plus", a, b) }
func (a integer) minus(b integer) integer { return current.arithmetic("minus", a, b) }
func (a integer) times(b integer) integer { return current.arithmetic("times", a, b) }
func (a integer) and(b integer) integer   { return current.arithmetic("and", a, b) }
func (a integer) or(b integer) integer    { return current.arithmetic("or", a, b) }
func (a integer) shiftLeft(n int) integer { return current.arithmetic("shiftLeft", a, number(n)) }

// shiftRight fills with zeros.
func (a integer) shiftRight(n int) integer { return current.arithmetic("shiftRight", a, number(n)) }

// A condition compares signed integers.
type condition struct {
	a        integer
	relation string // as in Go
	b        integer
}

// conditionCodes end the names of jumps, on both architectures.
var conditionCodes = map[string]string{"==": "EQ", "!=": "NE", "<": "LT", "<=": "LE", ">": "GT", ">=": "GE"}

func (c condition) not() condition {
	c.relation = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}[c.relation]
	return c
}

// A pointer is the address base + scale index + offset of an element. With a
// symbol in place of the base, that is a format for the offset.
type pointer struct {
	element       types.BasicKind
	symbol        string
	base, index   *register
	scale, offset int
}

func (p pointer) size() int { return int(sizes.Sizeof(types.Typ[p.element])) }

func (p pointer) uses() []*register { return []*register{p.base, p.index} }

// as returns the same address with another type of element.
func (p pointer) as(element types.BasicKind) pointer {
	p.element = element
	return p
}

// plus returns the address n elements further.
func (p pointer) plus(n int) pointer {
	p.offset += n * p.size()
	return p
}

// at returns the address i elements further. It follows later changes to i.
func (p pointer) at(i integer) pointer {
	if i.isNumber() {
		return p.plus(i.constant)
	}
	if p.index != nil || p.base == nil {
		p = p.variable()
	}
	p.index, p.scale = i.register, p.size()
	return p
}

// variable returns the address in a register of its own, which advance may change.
func (p pointer) variable() pointer {
	return pointer{element: p.element, base: current.addressOf(p).register}
}

// advance moves a variable by n elements.
func (p pointer) advance(n integer) { assign(p.base, current.addressOf(p.at(n)).register) }

// loadInteger reads an element of one, four or eight bytes, without its sign.
func loadInteger(p pointer) integer { return current.loadInteger(p) }

func storeInteger(p pointer, v integer) { current.storeInteger(p, v) }

// prefetch asks for the cache line at p, which need not exist.
func prefetch(p pointer) { current.prefetch(p) }

// strided has the addresses of several rows of 32-bit elements, in few registers.
type strided []pointer

// rowsInGroup is how many rows share a variable.
const rowsInGroup = 4

// rowsFrom returns n rows that are stride elements apart.
func rowsFrom(first pointer, stride integer, n int) (rows strided) {
	var triple integer
	if n >= rowsInGroup {
		triple = stride.times(number(3))
	}
	for len(rows) < n {
		if len(rows) > 0 {
			first = rows[len(rows)-1].at(stride)
		}
		p := first.variable()
		third := p.at(stride)
		third.scale *= 2
		rows = append(rows, p, p.at(stride), third, p.at(triple))
	}
	return rows[:n]
}

// advance moves every row by n elements.
func (rows strided) advance(n integer) {
	for i := 0; i < len(rows); i += rowsInGroup {
		rows[i].advance(n)
	}
}

// scratch returns n elements on the stack, at the start of a cache line.
func scratch(element types.BasicKind, n int) pointer {
	return reserve(element, n)()
}

// reserve is scratch for memory whose address need not stay in a register.
func reserve(element types.BasicKind, n int) func() pointer {
	const cacheLine = 64
	p := pointer{element: element, symbol: "scratch%d(SP)"}
	current.frame += (p.plus(n).offset + 2*cacheLine - 1) &^ (cacheLine - 1)
	p.offset = cacheLine - 1 - current.frame
	return func() pointer {
		align := func() *register { return current.addressOf(p).and(number(-cacheLine)).register }
		return pointer{element: element, base: invariant(fmt.Sprint("scratch", p.offset), align)}
	}
}
