package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func patchKernels() {
	begin("gather", "(patches, strip []float32, stride int)")
	eachPatch([]string{"strip"}, func(_ int, patch operand.Mem, rows []operand.Mem) {
		build.VMOVUPS(fetch(rows[0]), patch)
	})
	finish()

	begin("gatherDifference", "(patches, a, b []float32, stride int)")
	eachPatch([]string{"a", "b"}, func(_ int, patch operand.Mem, rows []operand.Mem) {
		build.VMOVUPS(sub(fetch(rows[0]), rows[1]), patch)
	})
	finish()

	// The right half of each patch waits in a register for the left half of
	// the next, so that no store overlaps another.
	begin("overlapAdd", "(patches, strip []float32, stride int, scale float32)")
	scale := broadcast("scale").AsX()
	var halves [8]reg.Register
	for r := range halves {
		halves[r] = zero().AsX()
	}
	addHalf := func(half reg.Register, row operand.Mem) {
		build.VFMADD213PS(row, scale, half)
		build.VMOVUPS(half, row)
	}
	row := eachPatch([]string{"strip"}, func(r int, patch operand.Mem, rows []operand.Mem) {
		build.VADDPS(patch, halves[r], halves[r])
		addHalf(halves[r], rows[0])
		build.VMOVUPS(patch.Offset(16), halves[r])
	})
	for r, half := range halves {
		addHalf(half, row(0, r))
	}
	finish()

	begin("depthwise", "(dst, base, above, middle, below, taps []float32, step, channels int)")
	dst, start := base("dst"), base("base")
	eachWindow("dst", "taps", false, func(i reg.Register, taps [9]vector, window func(int) operand.Mem) {
		sum := fetch(operand.Mem{Base: start, Index: i, Scale: 1})
		for t, tap := range taps {
			build.VFMADD231PS(window(t), tap, sum)
		}
		build.VMOVUPS(sum, operand.Mem{Base: dst, Index: i, Scale: 1})
	})

	begin("depthwiseTaps", "(d, above, middle, below, dTaps []float32, step, channels int)")
	d := base("d")
	eachWindow("d", "dTaps", true, func(i reg.Register, taps [9]vector, window func(int) operand.Mem) {
		v := fetch(operand.Mem{Base: d, Index: i, Scale: 1})
		for t, tap := range taps {
			build.VFMADD231PS(window(t), v, tap)
		}
	})
}

// eachPatch loops over patches and calls body for each of their rows, with
// that row in every strip. It returns the addressing of the strips' rows.
func eachPatch(strips []string, body func(r int, patch operand.Mem, rows []operand.Mem)) func(strip, r int) operand.Mem {
	patch, left, stride := base("patches"), length("patches"), byteStep("stride")
	// Each pointer reaches three rows.
	pointers := make([][3]reg.Register, len(strips))
	for s, name := range strips {
		pointers[s][0] = base(name)
		for p := 1; p < 3; p++ {
			pointers[s][p] = build.GP64()
			build.LEAQ(operand.Mem{Base: pointers[s][p-1], Index: stride, Scale: 2}, pointers[s][p])
			build.ADDQ(stride, pointers[s][p])
		}
	}
	row := func(strip, r int) operand.Mem { return third(pointers[strip][r/3], stride, r%3) }
	build.Label("patch")
	for r := range 8 {
		var rows []operand.Mem
		for s := range strips {
			rows = append(rows, row(s, r))
		}
		body(r, operand.Mem{Base: patch, Disp: 32 * r}, rows)
	}
	for _, strip := range pointers {
		for _, p := range strip {
			build.ADDQ(operand.Imm(16), p)
		}
	}
	build.ADDQ(operand.U32(256), patch)
	build.SUBQ(operand.Imm(64), left)
	build.JG(operand.LabelRef("patch"))
	return row
}

// third addresses p + n step, for n below three.
func third(p, step reg.Register, n int) operand.Mem {
	if n == 0 {
		return operand.Mem{Base: p}
	}
	return operand.Mem{Base: p, Index: step, Scale: uint8(n)}
}

// eachWindow takes eight channels at a time along a row, with their nine taps
// in registers. i is the byte offset in the row.
func eachWindow(row, tapsName string, storeTaps bool, body func(i reg.Register, taps [9]vector, window func(int) operand.Mem)) {
	step, channels, total, group := byteStep("step"), byteStep("channels"), length(row), counter()
	build.SHLQ(operand.Imm(2), total)
	inGroup := func(name string) reg.Register {
		p := base(name)
		build.ADDQ(group, p)
		return p
	}
	var taps [9]vector
	eachTap := func(f func(t int, at operand.Mem)) {
		p := inGroup(tapsName)
		for t := range taps {
			f(t, operand.Mem{Base: p})
			build.ADDQ(channels, p)
		}
	}
	build.Label("group")
	eachTap(func(t int, at operand.Mem) { taps[t] = fetch(at) })
	rows, i := [3]reg.Register{inGroup("above"), inGroup("middle"), inGroup("below")}, copyOf(group)
	build.Label("window")
	body(i, taps, func(t int) operand.Mem { return third(rows[t/3], step, t%3) })
	for _, p := range rows {
		build.ADDQ(channels, p)
	}
	advance(i, channels, total, "window")
	if storeTaps {
		eachTap(func(t int, at operand.Mem) { build.VMOVUPS(taps[t], at) })
	}
	advance(group, operand.Imm(32), channels, "group")
	finish()
}
