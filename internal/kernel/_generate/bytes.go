package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// nothing is the index that makes VPSHUFB write a zero.
const nothing = 0x80

// byteTable returns a memory operand of 32 bytes.
func byteTable(name string, value func(i int) int) operand.Mem {
	table := build.GLOBL(name, build.RODATA|build.NOPTR)
	for i := 0; i < 32; i += 8 {
		var word uint64
		for j := range 8 {
			word |= uint64(value(i+j)) << (8 * j)
		}
		build.DATA(i, operand.U64(word))
	}
	return table
}

// overlapping calls body at steps of width over n >= width values. The last
// step moves back so that it ends at n.
func overlapping(n reg.Register, width uint64, body func(i reg.Register)) {
	i := counter()
	build.SUBQ(operand.Imm(width), n)
	build.Label("clip")
	build.CMPQ(i, n)
	build.JLE(operand.LabelRef("step"))
	build.MOVQ(n, i)
	build.Label("step")
	body(i)
	build.CMPQ(i, n)
	build.LEAQ(operand.Mem{Base: i, Disp: int(width)}, i)
	build.JL(operand.LabelRef("clip"))
	finish()
}

func indexed(p, i reg.Register, scale uint8) operand.Mem {
	return operand.Mem{Base: p, Index: i, Scale: scale}
}

func floats(integers op) vector {
	v := build.YMM()
	build.VCVTDQ2PS(integers, v)
	return v
}

func rounded(v op) vector { return unary(build.VCVTPS2DQ, v) }

// byteValues rounds v to integers from 0 to 255.
func byteValues(v vector) vector { return rounded(clamp(v, constant(0), constant(255))) }

// storeBytes writes eight integers, saturated, as bytes.
func storeBytes(v vector, dst operand.Mem) {
	high := build.XMM()
	build.VEXTRACTI128(operand.Imm(1), v, high)
	build.VPACKSSDW(high, v.AsX(), high)
	build.VPACKUSWB(high, high, high)
	build.VMOVQ(high, dst)
}

// mixColours applies row c of the colour matrix at m to three vectors.
func mixColours(m reg.Register, c int, in [3]vector) vector {
	entry := func(j int) vector { return unary(build.VBROADCASTSS, operand.Mem{Base: m, Disp: 16*c + 4*j}) }
	sum := entry(3)
	for j, v := range in {
		build.VFMADD231PS(entry(j), v, sum)
	}
	return sum
}

// pixelAt returns the address of the three-byte pixel number i.
func pixelAt(p, i reg.Register) operand.Mem {
	offset := build.GP64()
	build.LEAQ(indexed(i, i, 2), offset)
	return indexed(p, offset, 1)
}

func byteKernels() {
	begin("widen", "(dst []float32, src []uint8, scale float32)")
	dst, src, scale := base("dst"), base("src"), broadcast("scale")
	overlapping(length("dst"), 8, func(i reg.Register) {
		build.VMOVUPS(mul(floats(unary(build.VPMOVZXBD, indexed(src, i, 1))), scale), indexed(dst, i, 4))
	})

	begin("narrow", "(dst []uint8, src []float32, scale float32)")
	dst, src, scale = base("dst"), base("src"), broadcast("scale")
	overlapping(length("dst"), 8, func(i reg.Register) {
		storeBytes(byteValues(mul(scale, indexed(src, i, 4))), indexed(dst, i, 1))
	})

	splitKernel()
	joinKernel()
	paethKernel()
	dctKernels()
}

func splitKernel() {
	begin("splitPixels", "(x, y, z []float32, src []uint8, m *[3][4]float32)")
	// The low lane holds bytes 0-15 of eight pixels and the high lane bytes 8-23.
	var channels [3]operand.Mem
	for c, name := range names("red green blue") {
		channels[c] = byteTable(name+"Bytes", func(i int) int {
			if i%4 != 0 {
				return nothing
			}
			return i/4*3 + c - i/16*8
		})
	}
	planes, src, m := [3]reg.Register{base("x"), base("y"), base("z")}, base("src"), integer("m")
	overlapping(length("x"), 8, func(i reg.Register) {
		from, pixels := pixelAt(src, i), build.YMM()
		build.VMOVDQU(from, pixels.AsX())
		build.VINSERTI128(operand.Imm(1), from.Offset(8), pixels, pixels)
		var in [3]vector
		for c := range in {
			in[c] = floats(binary(build.VPSHUFB, pixels, channels[c]))
		}
		for c, plane := range planes {
			build.VMOVUPS(mixColours(m, c, in), indexed(plane, i, 4))
		}
	})
}

func joinKernel() {
	begin("joinPixels", "(dst []uint8, x, y, z []float32, m *[3][4]float32)")
	// Each lane drops every fourth byte, then the lanes' twelve bytes close up.
	dropFourth := byteTable("dropFourth", func(i int) int { return (i%16/3*4 + i%16%3) % 16 })
	closeUp := fetch(byteTable("closeUp", func(i int) int {
		if i%4 != 0 {
			return 0
		}
		return (i/4 + i/12) % 8
	}))
	planes, dst, m := [3]reg.Register{base("x"), base("y"), base("z")}, base("dst"), integer("m")
	overlapping(length("x"), 8, func(i reg.Register) {
		var in [3]vector
		for c, plane := range planes {
			in[c] = fetch(indexed(plane, i, 4))
		}
		pixels := byteValues(mixColours(m, 0, in))
		for c := 1; c < 3; c++ {
			shifted := binary(build.VPSLLD, byteValues(mixColours(m, c, in)), operand.Imm(uint64(8*c)))
			build.VPOR(shifted, pixels, pixels)
		}
		pixels = binary(build.VPERMD, closeUp, binary(build.VPSHUFB, pixels, dropFourth))
		to := pixelAt(dst, i)
		build.VMOVDQU(pixels.AsX(), to)
		build.VEXTRACTI128(operand.Imm(1), pixels, pixels.AsX())
		build.VMOVQ(pixels.AsX(), to.Offset(16))
	})
}

func paethKernel() {
	begin("paethResidual", "(dst, x, left, above, corner []uint8)")
	dst, x, left, above, corner := base("dst"), base("x"), base("left"), base("above"), base("corner")
	overlapping(length("dst"), 16, func(i reg.Register) {
		words := func(p reg.Register) vector { return unary(build.VPMOVZXBW, indexed(p, i, 1)) }
		a, b, c := words(left), words(above), words(corner)
		down, across := binary(build.VPSUBW, b, c), binary(build.VPSUBW, a, c)
		toA, toB := unary(build.VPABSW, down), unary(build.VPABSW, across)
		toC := unary(build.VPABSW, binary(build.VPADDW, down, across))
		build.VPBLENDVB(binary(build.VPCMPGTW, toB, toC), c, b, b)
		build.VPBLENDVB(binary(build.VPCMPGTW, toA, binary(build.VPMINSW, toB, toC)), b, a, a)
		prediction, residual := build.XMM(), build.XMM()
		build.VEXTRACTI128(operand.Imm(1), a, prediction)
		build.VPACKUSWB(prediction, a.AsX(), prediction)
		build.VMOVDQU(indexed(x, i, 1), residual)
		build.VPSUBB(prediction, residual, residual)
		build.VMOVDQU(residual, indexed(dst, i, 1))
	})
}
