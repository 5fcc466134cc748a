package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maxCoordinates mirrors the constant of the kernel package.
const maxCoordinates = 1 << 12

func descentKernels() {
	elementwise("shrink", "dst, x", "low, high", func(l *lanes) {
		x := l.load("x")
		l.store("dst", sub(x, clamp(x, l.load("low"), l.load("high"))))
	})

	// A distance carries its index in its lowest bits, so one maximum finds both.
	begin("steepest", "(b, x, t []float32, a, low, high float32) int")
	b, x, t, n, i := base("b"), base("x"), base("t"), length("b"), counter()
	a, low, high := broadcast("a"), broadcast("low"), broadcast("high")
	best, index, eight, leading := zero(), fetch(numberedLanes()), fetch(bits(8)), fetch(bits(1<<31-maxCoordinates))
	build.Label("next")
	for half := range 2 {
		at := func(slice reg.Register) op { return operand.Mem{Base: slice, Index: i, Scale: 4, Disp: 32 * half} }
		v := fma(a, at(x), at(b))
		build.VMOVUPS(v, at(b))
		distance := and(sub(sub(v, clamp(v, low, high)), at(t)), leading)
		build.VPMAXUD(binary(build.VORPS, distance, index), best, best)
		build.VPADDD(eight, index, index)
	}
	advance(i, operand.Imm(16), n, "next")
	result := build.GP64()
	build.VMOVD(spread(build.VPMAXUD, best).AsX(), result.As32())
	build.Store(result, build.ReturnIndex(0))
	finish()
}
