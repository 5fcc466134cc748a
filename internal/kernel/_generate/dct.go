package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sandwich hands each row of bᵀ x b to emit. row gives the rows of x in order.
func sandwich(b reg.Register, row func(r int) operand.Mem, emit func(r int, v vector)) {
	weighted := func(weight func(k int) operand.Mem, term func(k int) op) vector {
		sum := mul(unary(build.VBROADCASTSS, weight(0)), term(0))
		for k := 1; k < 8; k++ {
			build.VFMADD231PS(term(k), unary(build.VBROADCASTSS, weight(k)), sum)
		}
		return sum
	}
	entry := func(k, column int) operand.Mem { return operand.Mem{Base: b, Disp: 32*k + 4*column} }
	var half [8]vector
	for r := range half {
		x := row(r)
		half[r] = weighted(func(k int) operand.Mem { return x.Offset(4 * k) }, func(k int) op { return entry(k, 0) })
	}
	for r := range half {
		emit(r, weighted(func(k int) operand.Mem { return entry(k, r) }, func(k int) op { return half[k] }))
	}
}

func dctKernels() {
	begin("inverseDCT", "(dst []uint8, stride int, levels *[64]int16, steps, basis *[64]float32)")
	dst, stride, levels, steps := base("dst"), integer("stride"), integer("levels"), integer("steps")
	block := build.AllocLocal(256)
	for r := range 8 {
		v := floats(unary(build.VPMOVSXWD, operand.Mem{Base: levels, Disp: 16 * r}))
		build.VMOVUPS(mul(v, operand.Mem{Base: steps, Disp: 32 * r}), block.Offset(32*r))
	}
	sandwich(integer("basis"), func(r int) operand.Mem { return block.Offset(32 * r) }, func(_ int, v vector) {
		storeBytes(rounded(add(v, constant(128))), operand.Mem{Base: dst})
		build.ADDQ(stride, dst)
	})
	finish()

	begin("forwardDCT", "(levels *[64]int16, src []float32, stride int, gains, basis *[64]float32) uint64")
	src, stride, gains := base("src"), byteStep("stride"), integer("gains")
	block = build.AllocLocal(128)
	sandwich(integer("basis"), func(r int) operand.Mem {
		if r > 0 {
			build.ADDQ(stride, src)
		}
		return operand.Mem{Base: src}
	}, func(r int, v vector) {
		v, words := rounded(mul(v, operand.Mem{Base: gains, Disp: 32 * r})), build.XMM()
		build.VEXTRACTI128(operand.Imm(1), v, words)
		build.VPACKSSDW(words, v.AsX(), words)
		build.VMOVDQU(words, block.Offset(16*r))
	})
	nonzero := storeZigzag(integer("levels"), block)
	build.VZEROUPPER()
	build.Store(nonzero, build.ReturnIndex(0))
	build.RET()
}

// zigzag sorts a block's indices by diagonal, and along each by turns up and down.
func zigzag() []int {
	order := make([]int, 64)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		diagonal := i/8 + i%8
		return cmp.Or(diagonal-(j/8+j%8), (i-j)*(diagonal%2*2-1))
	})
	return order
}

// storeZigzag reorders a block of words, and returns the mask of those not zero.
func storeZigzag(dst reg.Register, block operand.Mem) reg.Register {
	var isZero [4]vector
	for part := range isZero {
		wanted, v := zigzag()[16*part:][:16], zero()
		for r := range 8 {
			if !slices.ContainsFunc(wanted, func(i int) bool { return i/8 == r }) {
				continue
			}
			shuffle := byteTable(fmt.Sprintf("zigzag%dRow%d", part, r), func(i int) int {
				if wanted[i/2]/8 != r {
					return nothing
				}
				return wanted[i/2]%8*2 + i%2
			})
			row := build.YMM()
			build.VBROADCASTI128(block.Offset(16*r), row)
			build.VPOR(binary(build.VPSHUFB, row, shuffle), v, v)
		}
		build.VMOVDQU(v, operand.Mem{Base: dst, Disp: 32 * part})
		isZero[part] = binary(build.VPCMPEQW, v, bits(0))
	}
	var masks [2]reg.GPVirtual
	for half := range masks {
		flags := binary(build.VPACKSSWB, isZero[2*half], isZero[2*half+1])
		build.VPERMQ(operand.Imm(0b11_01_10_00), flags, flags)
		masks[half] = build.GP64()
		build.VPMOVMSKB(flags, masks[half].As32())
	}
	build.SHLQ(operand.Imm(32), masks[1])
	build.ORQ(masks[1], masks[0])
	build.NOTQ(masks[0])
	return masks[0]
}
