package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func resampleKernels() {
	at := func(p, i reg.Register, scale uint8) operand.Mem { return operand.Mem{Base: p, Index: i, Scale: scale} }

	begin("halve", "(dst, upper, lower []float32)")
	dst, upper, lower := base("dst"), base("upper"), base("lower")
	byFours(length("dst"), func(i reg.Register, whole bool) {
		sum, right := build.YMM(), build.XMM()
		if whole {
			build.VADDPS(at(lower, i, 8), fetch(at(upper, i, 8)), sum)
		} else {
			build.VMOVSD(at(upper, i, 8), sum.AsX())
			build.VMOVSD(at(lower, i, 8), right)
			build.VADDPS(right, sum.AsX(), sum.AsX())
		}
		build.VEXTRACTF128(operand.Imm(1), sum, right)
		build.VHADDPS(right, sum.AsX(), right)
		build.VMULPS(constant(0.25), right, right)
		moveFor(whole)(right, at(dst, i, 4))
	})

	begin("stretch", "(dst, x []float32)")
	dst, x, pairs := base("dst"), base("x"), length("dst")
	build.SHRQ(operand.Imm(1), pairs)
	byFours(pairs, func(i reg.Register, whole bool) {
		a, b, step := build.XMM(), build.XMM(), build.XMM()
		moveFor(whole)(at(x, i, 4), a)
		moveFor(whole)(at(x, i, 4).Offset(4), b)
		build.VSUBPS(a, b, step)
		build.VMULPS(constant(0.25), step, step)
		build.VADDPS(step, a, a)
		build.VSUBPS(step, b, b)
		build.VUNPCKLPS(b, a, step)
		if !whole {
			build.VMOVSD(step, at(dst, i, 8))
			return
		}
		build.VMOVUPS(step, at(dst, i, 8))
		build.VUNPCKHPS(b, a, step)
		build.VMOVUPS(step, at(dst, i, 8).Offset(16))
	})
}

func moveFor(whole bool) func(...op) {
	if whole {
		return build.VMOVUPS
	}
	return build.VMOVSS
}

// byFours calls body for four values at a time while it can, then for one.
func byFours(n reg.Register, body func(i reg.Register, whole bool)) {
	i, fours := counter(), copyOf(n)
	build.ANDQ(operand.I8(-4), fours)
	build.JZ(operand.LabelRef("rest"))
	build.Label("four")
	body(i, true)
	advance(i, operand.Imm(4), fours, "four")
	build.Label("rest")
	build.CMPQ(i, n)
	build.JGE(operand.LabelRef("done"))
	build.Label("one")
	body(i, false)
	advance(i, operand.Imm(1), n, "one")
	build.Label("done")
	finish()
}
