package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// greater is the predicate of VCMPPS for an ordered, quiet ">".
const greater = 0x1e

func vectorKernels() {
	elementwise("affine", "dst, x", "a, b", func(l *lanes) {
		l.store("dst", fma(l.load("a"), l.load("x"), l.load("b")))
	})
	elementwise("combine", "dst, x, y", "a, b", func(l *lanes) {
		l.store("dst", fma(l.load("b"), l.load("y"), mul(l.load("a"), l.load("x"))))
	})
	elementwise("product", "dst, x, y", "", func(l *lanes) {
		l.store("dst", mul(l.load("x"), l.load("y")))
	})
	elementwise("rotate", "x, y", "c, s", func(l *lanes) {
		x, y, c, s := l.load("x"), l.load("y"), l.load("c"), l.load("s")
		l.store("x", sub(mul(c, x), mul(s, y)))
		l.store("y", fma(s, x, mul(c, y)))
	})
	reduction("dot", "x, y", "", func(l *lanes) {
		l.accumulate(mul(l.load("x"), l.load("y")))
	})
	elementwise("relu", "dst, x", "", func(l *lanes) {
		l.store("dst", binary(build.VMAXPS, l.load("x"), constant(0)))
	})
	elementwise("wherePositive", "dst, x, test", "", func(l *lanes) {
		positive := build.YMM()
		build.VCMPPS(operand.Imm(greater), constant(0), l.load("test"), positive)
		l.store("dst", and(l.load("x"), positive))
	})
	elementwise("clamp", "dst, x", "low, high", func(l *lanes) {
		l.store("dst", clamp(l.load("x"), l.load("low"), l.load("high")))
	})
	elementwise("adam", "step, v, g, m", "keep, floor", func(l *lanes) {
		g := l.load("g")
		square := mul(g, g)
		v := fma(l.load("keep"), sub(l.load("v"), square), square)
		l.store("v", v)
		l.store("step", div(l.load("m"), add(unary(build.VSQRTPS, v), l.load("floor"))))
	})
}
