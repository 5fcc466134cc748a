package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows × 2 accumulators, two vectors of b and two of a fill the registers.
const tileRows = 6

func multiplyKernels() {
	begin("panel", "(rows, depth int, a *float32, aRow, aCol int, b *float32, bRow int, d *float32, dRow int, c *float32, cRow int)")
	p := panel{
		a: integer("a"), aRow: byteStep("aRow"), aCol: byteStep("aCol"), bRow: byteStep("bRow"),
		d: integer("d"), c: integer("c"),
	}
	rows := integer("rows")
	build.Label("next")
	for n := 1; n < tileRows; n++ {
		build.CMPQ(rows, operand.Imm(uint64(n)))
		build.JE(operand.LabelRef(fmt.Sprint("last", n)))
	}
	p.tile(tileRows)
	build.SUBQ(operand.Imm(tileRows), rows)
	build.JG(operand.LabelRef("next"))
	finish()
	for n := 1; n < tileRows; n++ {
		build.Label(fmt.Sprint("last", n))
		p.tile(n)
		finish()
	}

	// Twelve independent chains of multiply-adds: the processor's peak, which
	// the benchmarks measure the products against.
	begin("peak", "(rounds int)")
	rounds, x := integer("rounds"), zero()
	var sums [12]vector
	for i := range sums {
		sums[i] = zero()
	}
	build.Label("round")
	for _, sum := range sums {
		build.VFMADD231PS(x, x, sum)
	}
	build.DECQ(rounds)
	build.JG(operand.LabelRef("round"))
	finish()
}

// panel holds the pointers and byte steps that last from tile to tile.
type panel struct{ a, aRow, aCol, bRow, d, c reg.Register }

// tile computes n rows of the panel and moves the pointers past them.
func (p panel) tile(n int) {
	label := func(name string) string { return fmt.Sprint("rows", n, name) }
	sums := make([][2]vector, n)
	for i := range sums {
		sums[i] = [2]vector{build.YMM(), build.YMM()}
	}
	// Each pointer reaches three rows of a.
	var a [2]reg.Register
	for i := range a {
		a[i] = copyOf(p.a)
		build.LEAQ(operand.Mem{Base: p.a, Index: p.aRow, Scale: 2}, p.a)
		build.ADDQ(p.aRow, p.a)
	}
	b, depth := integer("b"), integer("depth")
	rankOne := func(instruction func(...op)) {
		left, right := fetch(operand.Mem{Base: b}), fetch(operand.Mem{Base: b, Disp: 32})
		for i, sum := range sums {
			x := unary(build.VBROADCASTSS, third(a[i/3], p.aRow, i%3))
			instruction(x, left, sum[0])
			instruction(x, right, sum[1])
		}
		build.ADDQ(p.aCol, a[0])
		build.ADDQ(p.aCol, a[1])
		build.ADDQ(p.bRow, b)
	}

	// Without a d the first products start the sums, which is worth a
	// fifteenth of the time at depth 16.
	build.CMPQ(p.d, operand.Imm(0))
	build.JNE(operand.LabelRef(label("load")))
	rankOne(build.VMULPS)
	build.DECQ(depth)
	build.JMP(operand.LabelRef(label("sum")))
	build.Label(label("load"))
	step := byteStep("dRow")
	for _, sum := range sums {
		build.VMOVUPS(operand.Mem{Base: p.d}, sum[0])
		build.VMOVUPS(operand.Mem{Base: p.d, Disp: 32}, sum[1])
		build.ADDQ(step, p.d)
	}

	build.Label(label("sum"))
	for _, unroll := range []uint64{4, 1} {
		loop, end := label(fmt.Sprint("by", unroll)), label(fmt.Sprint("past", unroll))
		build.SUBQ(operand.Imm(unroll), depth)
		build.JL(operand.LabelRef(end))
		build.Label(loop)
		for range unroll {
			rankOne(build.VFMADD231PS)
		}
		build.SUBQ(operand.Imm(unroll), depth)
		build.JGE(operand.LabelRef(loop))
		build.Label(end)
		build.ADDQ(operand.Imm(unroll), depth)
	}
	step = byteStep("cRow")
	for _, sum := range sums {
		build.VMOVUPS(sum[0], operand.Mem{Base: p.c})
		build.VMOVUPS(sum[1], operand.Mem{Base: p.c, Disp: 32})
		build.ADDQ(step, p.c)
	}
}
