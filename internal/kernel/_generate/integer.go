package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func integerKernels() {
	accumulateKernel()
	vectorProductKernels()
	blockKernels()

	begin("addRow", "(dst, base []int32, row []int8, x int32)")
	x, row := broadcast("x"), base("row")
	wholeVectors("dst, base", func(l *lanes, i reg.Register) {
		w := unary(build.VPMOVSXBD, operand.Mem{Base: row, Index: i, Scale: 1})
		l.store("dst", binary(build.VPADDD, binary(build.VPMULLD, w, x), l.slices["base"]))
	})

	begin("rescale", "(dst, x []int32, half, shift, low, high int32)")
	half, shift, low, high := broadcast("half"), broadcast("shift"), broadcast("low"), broadcast("high")
	wholeVectors("dst, x", func(l *lanes, _ reg.Register) {
		l.store("dst", clampIntegers(binary(build.VPSRAVD, binary(build.VPADDD, half, l.slices["x"]), shift), low, high))
	})

	begin("power", "(dst, x []int32)")
	wholeVectors("dst, x", func(l *lanes, _ reg.Register) {
		v := clampIntegers(l.load("x"), bits(1<<32-12<<8), bits(14<<8))
		f := and(v, bits(255))
		slope := binary(build.VPADDD, binary(build.VPMULLD, f, bits(88)), bits(168<<8))
		m := binary(build.VPADDD, binary(build.VPSRLD, binary(build.VPMULLD, f, slope), operand.Imm(8)), bits(1<<16))
		shift := binary(build.VPSUBD, fetch(bits(14)), binary(build.VPSRAD, v, operand.Imm(8)))
		l.store("dst", binary(build.VPSRLVD, binary(build.VPSLLD, m, operand.Imm(10)), shift))
	})
}

func clampIntegers(v, low, high op) vector {
	return binary(build.VPMINSD, binary(build.VPMAXSD, v, low), high)
}

// wholeVectors ends a kernel with a loop over slices of one or more vectors.
func wholeVectors(slices string, body func(l *lanes, i reg.Register)) {
	l, i, n := newLanes(), counter(), length(names(slices)[0])
	l.addSlices(slices, i)
	build.Label("next")
	body(l, i)
	advance(i, operand.Imm(8), n, "next")
	finish()
}

// maxTerms is the most rows that accumulate takes at once.
const maxTerms = 64

// accumulateKernel first lists the terms that are not zero, without branches.
func accumulateKernel() {
	begin("accumulate", "(dst, base, x, gain []int32, rows []int8)")
	terms, cols := build.AllocLocal(8*(maxTerms+1)), length("dst")
	x, gain, depth := base("x"), base("gain"), length("x")
	i, offset, count, factor := counter(), counter(), counter(), build.GP32()
	build.Label("list")
	build.MOVL(operand.Mem{Base: x, Index: i, Scale: 4}, factor)
	build.IMULL(operand.Mem{Base: gain, Index: i, Scale: 4}, factor)
	build.MOVL(factor, terms.Idx(count, 8))
	build.MOVL(offset.(reg.GPVirtual).As32(), terms.Idx(count, 8).Offset(4))
	build.CMPL(factor, operand.Imm(1))
	build.SBBQ(operand.I8(-1), count)
	build.ADDQ(cols, offset)
	advance(i, operand.Imm(1), depth, "list")

	dst, start, rows := base("dst"), base("base"), base("rows")
	eachColumns(cols, count, []stepped{{dst, 32}, {start, 32}, {rows, 8}}, columnLoop{
		start: func(v int) vector { return fetch(nth(start, v)) },
		row: func(i reg.Register, sums []vector) {
			x, row := unary(build.VPBROADCASTD, terms.Idx(i, 8)), build.GP64()
			build.MOVL(terms.Idx(i, 8).Offset(4), row.As32())
			build.ADDQ(rows, row)
			for v, sum := range sums {
				build.VPADDD(binary(build.VPMULLD, unary(build.VPMOVSXBD, operand.Mem{Base: row, Disp: 8 * v}), x), sum, sum)
			}
		},
		end: func(v int, sum vector) { build.VMOVUPS(sum, nth(dst, v)) },
	})
}

// vectorProductKernels read their matrices in one sweep where these have up to
// 64 columns. In all, 32 bytes of a row belong to each vector of the result.
func vectorProductKernels() {
	eachRow := func(matrix, cols reg.Register, add func(i, row reg.Register, sums []vector)) func(reg.Register, []vector) {
		return func(i reg.Register, sums []vector) {
			row := copyOf(i)
			build.IMULQ(cols, row)
			build.LEAQ(operand.Mem{Base: matrix, Index: row, Scale: 4}, row)
			add(i, row, sums)
		}
	}
	begin("mulVector", "(dst, x, matrix []float32)")
	dst, x, matrix, cols := base("dst"), base("x"), base("matrix"), length("dst")
	eachColumns(cols, length("x"), []stepped{{dst, 32}, {matrix, 32}}, columnLoop{
		start: func(int) vector { return zero() },
		row: eachRow(matrix, cols, func(i, row reg.Register, sums []vector) {
			factor := unary(build.VBROADCASTSS, operand.Mem{Base: x, Index: i, Scale: 4})
			for v, sum := range sums {
				build.VFMADD231PS(nth(row, v), factor, sum)
			}
		}),
		end: func(v int, sum vector) { build.VMOVUPS(sum, nth(dst, v)) },
	})

	begin("mulPairs", "(dst, x []int32, pairs []int16)")
	dst, x, matrix, cols = base("dst"), base("x"), base("pairs"), length("dst")
	halfDepth := length("x")
	build.SHRQ(operand.Imm(1), halfDepth)
	eachColumns(cols, halfDepth, []stepped{{dst, 32}, {matrix, 32}}, columnLoop{
		start: func(int) vector { return zero() },
		row: eachRow(matrix, cols, func(i, row reg.Register, sums []vector) {
			two := unary(build.VPBROADCASTQ, operand.Mem{Base: x, Index: i, Scale: 8})
			two = binary(build.VPACKSSDW, two, two)
			for v, sum := range sums {
				build.VPADDD(binary(build.VPMADDWD, two, nth(row, v)), sum, sum)
			}
		}),
		end: func(v int, sum vector) { build.VMOVUPS(sum, nth(dst, v)) },
	})

	begin("mulBytes", "(dst []float32, x []uint8, quads []int8, offsets []int32, gains []float32, unit float32)")
	dst, x, matrix, cols = base("dst"), base("x"), base("quads"), length("dst")
	offsets, gains, depth := base("offsets"), base("gains"), length("x")
	unit, ones := broadcast("unit"), fetch(bits(1<<16|1))
	build.SHRQ(operand.Imm(2), depth)
	eachColumns(cols, depth, []stepped{{dst, 32}, {matrix, 32}, {offsets, 32}, {gains, 32}}, columnLoop{
		start: func(v int) vector { return fetch(nth(offsets, v)) },
		row: eachRow(matrix, cols, func(i, row reg.Register, sums []vector) {
			four := unary(build.VPBROADCASTD, operand.Mem{Base: x, Index: i, Scale: 4})
			for v, sum := range sums {
				build.VPADDD(binary(build.VPMADDWD, binary(build.VPMADDUBSW, four, nth(row, v)), ones), sum, sum)
			}
		}),
		end: func(v int, sum vector) {
			build.VMOVUPS(mul(mul(unary(build.VCVTDQ2PS, sum), nth(gains, v)), unit), nth(dst, v))
		},
	})
}

func nth(pointer reg.Register, v int) operand.Mem { return operand.Mem{Base: pointer, Disp: 32 * v} }

// A stepped pointer moves by so many bytes for each vector of the result.
type stepped struct {
	pointer reg.Register
	bytes   int
}

// A columnLoop sums rows into vectors that stay in registers.
type columnLoop struct {
	start func(v int) vector
	row   func(i reg.Register, sums []vector)
	end   func(v int, sum vector)
}

// eachColumns ends a kernel with the loop over as many columns at a time as fit.
func eachColumns(cols, depth reg.Register, pointers []stepped, loop columnLoop) {
	left := copyOf(cols)
	for _, vectors := range []int{8, 4, 2, 1} {
		label := func(name string) string { return fmt.Sprint(name, vectors) }
		build.Label(label("columns"))
		build.CMPQ(left, operand.Imm(uint64(8*vectors)))
		build.JL(operand.LabelRef(label("done")))
		sums := make([]vector, vectors)
		for v := range sums {
			sums[v] = loop.start(v)
		}
		i := counter()
		build.JMP(operand.LabelRef(label("test")))
		build.Label(label("row"))
		loop.row(i, sums)
		build.INCQ(i)
		build.Label(label("test"))
		build.CMPQ(i, depth)
		build.JL(operand.LabelRef(label("row")))
		for v, sum := range sums {
			loop.end(v, sum)
		}
		for _, p := range pointers {
			build.ADDQ(operand.U32(p.bytes*vectors), p.pointer)
		}
		build.SUBQ(operand.U32(8*vectors), left)
		build.JMP(operand.LabelRef(label("columns")))
		build.Label(label("done"))
	}
	finish()
}
