package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
)

func posteriorKernels() {
	elementwise("wiener", "u, kept, snr", "v", func(l *lanes) {
		v := l.load("v")
		cut := div(v, add(l.load("snr"), v))
		gain := sub(fetch(constant(1)), cut)
		l.store("u", negate(mul(l.load("u"), cut)))
		l.store("kept", fma(mul(gain, gain), v, l.load("kept")))
	})
	elementwise("gaussianCost", "cost, u, level", "signal, v", func(l *lanes) {
		t, u := fma(l.load("signal"), l.load("level"), l.load("v")), l.load("u")
		lg := unary(build.VCVTDQ2PS, binary(build.VPSUBD, t, bits(bitsOfOne)))
		l.store("cost", add(l.load("cost"), fma(lg, constant(math.Ln2/mantissaUnit), div(mul(u, u), t))))
	})
}
