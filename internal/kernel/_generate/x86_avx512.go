package main

import (
	"encoding/binary"
	"fmt"
	mathbits "math/bits"
	"strings"
)

var avx512Target = target{
	backEnd: avx512{}, name: "AVX512", arch: "amd64", lanes: 16,
	registers: [banks][]string{x86Generals, numbered("", 0, 32), numbered("K", 1, 8)},
	// The first tile of each width has at least 16 sums, to hide their latency,
	// and hardly more loads than multiply-adds.
	tiles: [][]int{1: {16, 8, 4, 2, 1}, 2: {8, 4, 2, 1}, 3: {8, 4, 2, 1}, 4: {6, 4, 2, 1}}, unroll: 1,
}

// avx512 needs the parts F, BW, DQ and VL.
type avx512 struct{ x86 }

func (avx512) masks(int) bool { return true }

func (x avx512) load(p pointer, first *register) vector {
	if first != nil {
		return x.vector(x86Loads[p.element]+".Z", p, first)
	}
	return x.vector(x86Loads[p.element], p)
}

func (x avx512) store(p pointer, v vector, first *register) {
	name := map[int]string{1: "VPMOVDB", 2: "VPMOVDW", 4: "VMOVUPS"}[p.size()]
	if first != nil {
		x.op(name, v, first, p)
	} else {
		x.op(name, v, p)
	}
}

func (x avx512) lookUp(table pointer, index vector) vector {
	all := newRegister(maskBank)
	x.op("KXNORW", all, all, all)
	return x.gather("VGATHERDPS (%v)(%v*4), %v, %v", table, index, all)
}

func (x avx512) spread(n integer) vector { return x.vector("VPBROADCASTD", n) }

func (x avx512) signBits(v vector) integer {
	signs := newRegister(maskBank)
	x.op("VPMOVD2M", v, signs)
	return x.integer("KMOVW", signs)
}

func (x avx512) compare(operation string, a, b vector) mask {
	m := mask{newRegister(maskBank)}
	name, sources := x86Comparison(operation, a, b)
	x.op(name, append(sources, m)...)
	return m
}

func (x avx512) choose(m mask, yes, no vector) vector { return x.vector("VBLENDMPS", yes, no, m) }

func (x avx512) merge(a, b vector, order []int) vector {
	indices, v := table(func(lane int) int { return order[lane] }), a.variable()
	x.op("VPERMT2PS", b, indices, v)
	return v
}

// addMultiples lets a lone multiply-add broadcast its own factor.
func (x avx512) addMultiples(sums []vector, factor pointer, row []vector) {
	if len(sums) == 1 {
		x.op("VFMADD231PS.BCST", factor, row[0], sums[0])
	} else {
		x.x86.addMultiples(sums, factor, row)
	}
}

// bfloat16Kernel declares a kernel that may use the two functions below. Without
// their instructions there is only its twin.
func bfloat16Kernel(name string, describe func()) {
	t := avx512Target
	t.name = "AVX512BF16"
	descriptions = append(descriptions, description{name, []*target{&t}, describe})
}

// toBfloat16s rounds the lanes of low, then those of high, to two in a lane.
func toBfloat16s(low, high vector) vector {
	v := newVector()
	evex{"VCVTNE2PS2BF16", 0x72, 3}.onVectors(v, high, low)
	return v
}

// addPairMultiples is addMultiples with dot products of two bfloat16 values.
func addPairMultiples(sums []vector, factor pointer, row []vector) {
	dot := evex{"VDPBF16PS", 0x52, 2}
	if len(sums) == 1 {
		dot.onBroadcast(sums[0], row[0], factor)
		return
	}
	all := broadcast(factor)
	for i, sum := range sums {
		dot.onVectors(sum, row[i], all)
	}
}

// An evex is an instruction on 512 bits in the opcode map 0F38 that Go's assembler
// lacks. The encoding is that of Intel's manual, volume 2, section 2.7.
type evex struct {
	name           string
	opcode, prefix int // the prefix is 2 for F3, and 3 for F2
}

func (e evex) onVectors(d, a, b vector) {
	emitLate(func() string {
		code := e.encode(d, a, b.number>>3, false, 0xc0|b.number&7)
		return byteList(code, "%s %v, %v, %v", e.name, sized{b, 16}, sized{a, 16}, sized{d, 16})
	}, d, a, b)
}

func (e evex) onBroadcast(d, a vector, p pointer) {
	emitLate(func() string {
		index, scale := 4, 0 // no index
		if p.index != nil {
			index, scale = p.index.number, mathbits.TrailingZeros(uint(p.scale))
		}
		code := e.encode(d, a, index>>3<<1|p.base.number>>3, true, 0x84)
		code = append(code, byte(scale<<6|index&7<<3|p.base.number&7))
		code = binary.LittleEndian.AppendUint32(code, uint32(p.offset))
		return byteList(code, "%s.BCST %v, %v, %v", e.name, x86Address{p}, sized{a, 16}, sized{d, 16})
	}, d, a, p)
}

// encode returns the bytes up to ModRM. xb has the high bits of the last operand.
func (e evex) encode(d, a vector, xb int, broadcast bool, modRM int) []byte {
	p0 := ^(d.number&8<<4|xb<<5|d.number&16)&0xf0 | 2
	p1 := ^a.number&15<<3 | 4 | e.prefix
	p2 := 0x40 | ^a.number&16>>1
	if broadcast {
		p2 |= 0x10
	}
	return []byte{0x62, byte(p0), byte(p1), byte(p2), byte(e.opcode), byte(modRM | d.number&7<<3)}
}

func byteList(code []byte, comment string, operands ...any) string {
	var parts []string
	for _, b := range code {
		parts = append(parts, fmt.Sprintf("BYTE $0x%02x", b))
	}
	return strings.Join(parts, "; ") + " // " + fmt.Sprintf(comment, operands...)
}
