package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func blockKernels() {
	begin("mulRounded", "(c []int32, stride, rows int, a, b []int32, depth, cols int, half, shift, limit, offset int32)")
	half, shift, high, offset := broadcast("half"), broadcast("shift"), broadcast("limit"), broadcast("offset")
	low, a, b, depth, bStep := binary(build.VPSUBD, zero(), high), base("a"), base("b"), integer("depth"), byteStep("cols")
	c := base("c")
	eachVector(integer("rows"), integer("cols"), []strided{{c, byteStep("stride")}, {a, byteStep("depth")}}, func(j reg.Register) {
		sum, k, from := fetch(half), counter(), build.GP64()
		build.LEAQ(element(b, j), from)
		build.Label("term")
		for i := range 8 {
			factor := unary(build.VPBROADCASTD, element(a, k).Offset(4*i))
			build.VPADDD(binary(build.VPMULLD, factor, operand.Mem{Base: from}), sum, sum)
			build.ADDQ(bStep, from)
		}
		advance(k, operand.Imm(8), depth, "term")
		build.VMOVUPS(binary(build.VPADDD, clampIntegers(binary(build.VPSRAVD, sum, shift), low, high), offset), element(c, j))
	})

	begin("addShare", "(dst, guide []int32, stride, side int, mean, share int32)")
	dst, guide, step, mean, share := base("dst"), base("guide"), byteStep("stride"), broadcast("mean"), broadcast("share")
	eachVector(integer("side"), integer("side"), []strided{{dst, step}, {guide, step}}, func(j reg.Register) {
		part := binary(build.VPMULLD, binary(build.VPSUBD, fetch(element(guide, j)), mean), share)
		part = binary(build.VPSRAD, binary(build.VPADDD, part, bits(8)), operand.Imm(4))
		build.VMOVUPS(binary(build.VPADDD, part, element(dst, j)), element(dst, j))
	})

	begin("toFloats", "(dst []float32, dstStride int, src []int32, stride, rows, cols int, mean int32, unit float32)")
	dst, src := base("dst"), base("src")
	mean, unit := broadcast("mean"), broadcast("unit")
	eachVector(integer("rows"), integer("cols"), []strided{{dst, byteStep("dstStride")}, {src, byteStep("stride")}}, func(j reg.Register) {
		build.VMOVUPS(mul(unary(build.VCVTDQ2PS, binary(build.VPSUBD, fetch(element(src, j)), mean)), unit), element(dst, j))
	})
}

func element(row, j reg.Register) operand.Mem { return operand.Mem{Base: row, Index: j, Scale: 4} }

// A strided pointer moves by step bytes from row to row.
type strided struct{ pointer, step reg.Register }

// eachVector ends a kernel with loops over rows and over whole vectors of columns.
func eachVector(rows, cols reg.Register, pointers []strided, body func(j reg.Register)) {
	build.Label("row")
	j := counter()
	build.Label("column")
	body(j)
	advance(j, operand.Imm(8), cols, "column")
	for _, p := range pointers {
		build.ADDQ(p.step, p.pointer)
	}
	build.DECQ(rows)
	build.JG(operand.LabelRef("row"))
	finish()
}
