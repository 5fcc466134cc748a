package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

func nearestKernels() {
	elementwise("addProduct", "dst, x, y", "", func(l *lanes) {
		l.store("dst", fma(l.load("x"), l.load("y"), l.load("dst")))
	})
	distanceKernel()
	cheapestKernel()
}

// spread returns the result of an associative instruction over all lanes of v,
// in every lane.
func spread(instruction func(...op), v vector) vector {
	other := build.YMM()
	build.VPERM2F128(operand.Imm(1), v, v, other)
	v = binary(instruction, v, other)
	for _, order := range []uint64{0x4e, 0xb1} {
		build.VPSHUFD(operand.Imm(order), v, other)
		v = binary(instruction, v, other)
	}
	return v
}

// distanceKernel sums each row by itself, so that the rows' chains of
// multiply-adds overlap in time.
func distanceKernel() {
	begin("distance", "(patch, window []float32, cols, stride int) float32")
	patch, end, window := base("patch"), length("patch"), base("window")
	cols, stride, x, total := byteStep("cols"), byteStep("stride"), build.GP64(), zero()
	build.LEAQ(operand.Mem{Base: patch, Index: end, Scale: 4}, end)
	build.Label("row")
	build.XORQ(x, x)
	sum := zero()
	build.Label("column")
	d := sub(fetch(operand.Mem{Base: patch, Index: x, Scale: 1}), operand.Mem{Base: window, Index: x, Scale: 1})
	build.VFMADD231PS(d, d, sum)
	advance(x, operand.Imm(32), cols, "column")
	build.VADDPS(sum, total, total)
	build.ADDQ(stride, window)
	advance(patch, cols, end, "row")
	build.Store(spread(build.VADDPS, total).AsX(), build.ReturnIndex(0))
	finish()
}

// cheapestKernel keeps the least sum of each lane, and its index.
func cheapestKernel() {
	begin("cheapest", "(cost, price []float32) int")
	cost, n, price, i := base("cost"), length("cost"), base("price"), counter()
	least, best, index, test := fetch(constant(3e38)), zero(), fetch(numberedLanes()), build.YMM()
	build.Label("next")
	sum := add(fetch(operand.Mem{Base: cost, Index: i, Scale: 4}), operand.Mem{Base: price, Index: i, Scale: 4})
	build.VCMPPS(operand.Imm(greater), sum, least, test)
	build.VMINPS(least, sum, least)
	build.VPMAXUD(and(test, index), best, best)
	build.VPADDD(bits(8), index, index)
	advance(i, operand.Imm(8), n, "next")
	build.VCMPPS(operand.Imm(greater), spread(build.VMINPS, least), least, test)
	result := build.GP64()
	build.VMOVD(spread(build.VPMINUD, binary(build.VORPS, best, test)).AsX(), result.As32())
	build.Store(result, build.ReturnIndex(0))
	finish()
}
