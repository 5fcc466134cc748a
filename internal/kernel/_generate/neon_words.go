package main

import (
	"fmt"
	"strings"
)

// A word is a NEON instruction, most of which Go's assembler lacks. The
// encodings are those of the Arm Architecture Reference Manual.
type word struct {
	syntax string // as GNU objdump prints it, with %s for each register's number
	bits   uint32
	merges bool // the result depends on what its register held
}

// registerFields are the bit positions of the result and of the two sources.
var registerFields = [3]int{0, 5, 16}

// spell returns the word whose operands have the given arrangements, such as
// 4s for four 32-bit lanes.
func spell(name, arrangements string, bits uint32) word {
	return word{syntax: name + " v%s." + strings.Join(strings.Fields(arrangements), ", v%s."), bits: bits}
}

func merging(w word) word {
	w.merges = true
	return w
}

// Arrangements of three operands.
const (
	singles   = "4s 4s 4s"
	halfwords = "8h 8h 8h"
	octets    = "16b 16b 16b"
)

var (
	move          = spell("mov", "16b 16b", 0x4ea01c00)
	zeros         = word{syntax: "movi v%s.2d, #0x0", bits: 0x6f00e400}
	duplicate     = spell("dup", "4s s[0]", 0x4e040400)
	duplicatePair = spell("dup", "2d d[0]", 0x4e080400)
	addPairs      = spell("addp", singles, 0x4ea0bc00)
	sumAcross     = word{syntax: "addv s%s, v%s.4s", bits: 0x4eb1b800}
	signBytes     = word{syntax: "cmlt v%s.16b, v%s.16b, #0", bits: 0x4e20a800}
	selectBits    = merging(spell("bsl", octets, 0x6e601c00))
	lookUp        = word{syntax: "tbl v%s.16b, {v%s.16b}, v%s.16b", bits: 0x4e000000}
	lookUpMore    = merging(word{syntax: "tbx v%s.16b, {v%s.16b}, v%s.16b", bits: 0x4e001000})
	andBits       = spell("and", octets, 0x4e201c00)
	orBits        = spell("orr", octets, 0x4ea01c00)
	xorBits       = spell("eor", octets, 0x6e201c00)
	addIntegers   = spell("add", singles, 0x4ea08400)
	negative      = spell("neg", "4s 4s", 0x6ea0b800)
	addBytePairs  = spell("addp", octets, 0x4e20bc00)
	addWordPairs  = spell("addp", halfwords, 0x4e60bc00)
	addWideWords  = spell("saddlp", "4s 8h", 0x4e602800)
	mulWords      = spell("mul", halfwords, 0x4e609c00)
	compareAbove  = spell("fcmgt", singles, 0x6ea0e400)

	// The second of each multiplies by lane 0 of its last operand.
	multiply    = [2]word{spell("fmul", singles, 0x6e20dc00), spell("fmul", "4s 4s s[0]", 0x4f809000)}
	multiplyAdd = [2]word{merging(spell("fmla", singles, 0x4e20cc00)), merging(spell("fmla", "4s 4s s[0]", 0x4f801000))}

	// The first of each takes or fills the low lanes, the second the high ones.
	widenBytes       = [2]word{spell("uxtl", "8h 8b", 0x2f08a400), spell("uxtl2", "8h 16b", 0x6f08a400)}
	widenWords       = [2]word{spell("uxtl", "4s 4h", 0x2f10a400), spell("uxtl2", "4s 8h", 0x6f10a400)}
	widenSignedBytes = [2]word{spell("sxtl", "8h 8b", 0x0f08a400), spell("sxtl2", "8h 16b", 0x4f08a400)}
	widenSignedWords = [2]word{spell("sxtl", "4s 4h", 0x0f10a400), spell("sxtl2", "4s 8h", 0x4f10a400)}
	mulWideWords     = [2]word{spell("smull", "4s 4h 4h", 0x0e60c000), spell("smull2", "4s 8h 8h", 0x4e60c000)}
	narrowToWords    = [2]word{spell("sqxtn", "4h 4s", 0x0e614800), merging(spell("sqxtn2", "8h 4s", 0x4e614800))}
	narrowToSigned   = [2]word{spell("sqxtn", "8b 8h", 0x0e214800), merging(spell("sqxtn2", "16b 8h", 0x4e214800))}
	narrowToBytes    = [2]word{spell("sqxtun", "8b 8h", 0x2e212800), merging(spell("sqxtun2", "16b 8h", 0x6e212800))}

	// These shift left by signed counts.
	shiftSigned   = spell("sshl", singles, 0x4ea04400)
	shiftUnsigned = spell("ushl", singles, 0x6ea04400)
)

// shiftBy returns a shift of 32-bit lanes by n, whose encoding holds field.
func shiftBy(name string, bits uint32, n, field uint64) word {
	w := spell(name, "4s 4s", bits|uint32(field)<<16)
	w.syntax += fmt.Sprint(", #", n)
	return w
}

// equivalents are the AVX2 instructions that are one word on each half.
var equivalents = map[string]word{
	"VADDPS":  spell("fadd", singles, 0x4e20d400),
	"VSUBPS":  spell("fsub", singles, 0x4ea0d400),
	"VDIVPS":  spell("fdiv", singles, 0x6e20fc00),
	"VHADDPS": spell("faddp", singles, 0x6e20d400),
	"VSQRTPS": spell("fsqrt", "4s 4s", 0x6ea1f800),
	// On both machines a value that is NaN gives way to the bound.
	"VMAXPS": spell("fmaxnm", singles, 0x4e20c400),
	"VMINPS": spell("fminnm", singles, 0x4ea0c400),

	// The machines differ on floats that do not fit an int32.
	"VCVTPS2DQ":  spell("fcvtns", "4s 4s", 0x4e21a800),
	"VCVTTPS2DQ": spell("fcvtzs", "4s 4s", 0x4ea1b800),
	"VCVTDQ2PS":  spell("scvtf", "4s 4s", 0x4e21d800),

	"VANDPS": andBits, "VPAND": andBits,
	"VORPS": orBits, "VPOR": orBits,
	"VXORPS": xorBits, "VPXOR": xorBits,

	"VPADDD":   addIntegers,
	"VPSUBD":   spell("sub", singles, 0x6ea08400),
	"VPMULLD":  spell("mul", singles, 0x4ea09c00),
	"VPMAXSD":  spell("smax", singles, 0x4ea06400),
	"VPMINSD":  spell("smin", singles, 0x4ea06c00),
	"VPMAXUD":  spell("umax", singles, 0x6ea06400),
	"VPMINUD":  spell("umin", singles, 0x6ea06c00),
	"VPCMPGTD": spell("cmgt", singles, 0x4ea03400),
	"VPADDW":   spell("add", halfwords, 0x4e608400),
	"VPSUBW":   spell("sub", halfwords, 0x6e608400),
	"VPMINSW":  spell("smin", halfwords, 0x4e606c00),
	"VPCMPGTW": spell("cmgt", halfwords, 0x4e603400),
	"VPCMPEQW": spell("cmeq", halfwords, 0x6e608c00),
	"VPABSW":   spell("abs", "8h 8h", 0x4e60b800),
	"VPSUBB":   spell("sub", octets, 0x6e208400),

	"VUNPCKLPS": spell("zip1", singles, 0x4e803800),
	"VUNPCKHPS": spell("zip2", singles, 0x4e807800),
	"VPSHUFB":   lookUp, // for indices that are below 16, or nothing
}
