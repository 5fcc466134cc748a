package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// tableIndex returns the leading bits of x, less first and held below steps.
func tableIndex(x vector, shift uint64, first, steps uint32) vector {
	i := binary(build.VPSUBD, binary(build.VPSRLD, x, operand.Imm(shift)), bits(first))
	return binary(build.VPMINSD, binary(build.VPMAXSD, i, bits(0)), bits(steps-1))
}

func posteriorKernels() {
	elementwise("wiener", "u, kept, signal", "v", func(l *lanes) {
		v := l.load("v")
		cut := div(v, add(l.load("signal"), v))
		gain := sub(fetch(constant(1)), cut)
		l.store("u", negate(mul(l.load("u"), cut)))
		l.store("kept", fma(mul(gain, gain), v, l.load("kept")))
	})
	elementwise("gaussianCost", "cost, u, level", "share, v", func(l *lanes) {
		t, u := fma(l.load("share"), l.load("level"), l.load("v")), l.load("u")
		lg := unary(build.VCVTDQ2PS, binary(build.VPSUBD, t, bits(bitsOfOne)))
		l.store("cost", add(l.load("cost"), fma(lg, constant(math.Ln2/mantissaUnit), div(mul(u, u), t))))
	})
	// The table's shape mirrors the constants of the kernel package's posterior.go.
	elementwise("cuts", "energy, kept, level, table", "a, b, v", func(l *lanes) {
		column := tableIndex(mul(l.load("a"), l.load("energy")), 20, (127-1)<<3, 128)
		row := tableIndex(mul(l.load("b"), l.load("level")), 23, 127-8, 24)
		index := binary(build.VPADDD, binary(build.VPSLLD, row, operand.Imm(7)), column)
		gain, all := zero(), fetch(bits(1<<31))
		build.VGATHERDPS(all, operand.Mem{Base: l.slices["table"].Base, Index: index, Scale: 4}, gain)
		// A gather faults if two of its registers are the same, so all three stay
		// in use past it. It has cleared the mask.
		gain = binary(build.VORPS, gain, and(all, index))
		l.store("energy", sub(gain, constant(1)))
		l.store("kept", fma(mul(gain, gain), l.load("v"), l.load("kept")))
	})
}
