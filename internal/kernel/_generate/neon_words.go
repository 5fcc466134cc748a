package main

import (
	"fmt"
	"strings"
)

// A word is a NEON instruction, most of which Go's assembler lacks. The
// encodings are those of the Arm Architecture Reference Manual.
type word struct {
	syntax string // as GNU objdump prints it, with %v for each register's number
	bits   uint32
}

// spell returns the word whose operands have the given arrangements, such as
// 4s for four 32-bit lanes.
func spell(name, arrangements string, bits uint32) word {
	return word{name + " v%v." + strings.Join(strings.Fields(arrangements), ", v%v."), bits}
}

// into emits the instruction with the result d.
func (w word) into(d vector, sources ...vector) {
	operands := []any{d}
	for _, s := range sources {
		operands = append(operands, s)
	}
	emitLate(func() string {
		bits := w.bits | uint32(d.number)
		for i, s := range sources {
			bits |= uint32(s.number) << [...]int{5, 16}[i]
		}
		return fmt.Sprintf("WORD $0x%08x // ", bits) + fmt.Sprintf(w.syntax, operands...)
	}, operands...)
}

// of emits the instruction with a new result.
func (w word) of(sources ...vector) vector {
	d := newVector()
	w.into(d, sources...)
	return d
}

// Arrangements of three operands.
const (
	singles   = "4s 4s 4s"
	halfwords = "8h 8h 8h"
	octets    = "16b 16b 16b"
)

var neonOperations = map[string]word{
	"add":         spell("fadd", singles, 0x4e20d400),
	"sub":         spell("fsub", singles, 0x4ea0d400),
	"mul":         spell("fmul", singles, 0x6e20dc00),
	"div":         spell("fdiv", singles, 0x6e20fc00),
	"sqrt":        spell("fsqrt", "4s 4s", 0x6ea1f800),
	"atLeast":     spell("fmaxnm", singles, 0x4e20c400),
	"atMost":      spell("fminnm", singles, 0x4ea0c400),
	"greater":     spell("fcmgt", singles, 0x6ea0e400),
	"rounded":     spell("fcvtns", "4s 4s", 0x4e21a800),
	"truncated":   spell("fcvtzs", "4s 4s", 0x4ea1b800),
	"toFloat":     spell("scvtf", "4s 4s", 0x4e21d800),
	"addInt":      spell("add", singles, 0x4ea08400),
	"subInt":      spell("sub", singles, 0x6ea08400),
	"mulInt":      spell("mul", singles, 0x4ea09c00),
	"maxInt":      spell("smax", singles, 0x4ea06400),
	"minInt":      spell("smin", singles, 0x4ea06c00),
	"greaterInt":  spell("cmgt", singles, 0x4ea03400),
	"and":         spell("and", octets, 0x4e201c00),
	"or":          spell("orr", octets, 0x4ea01c00),
	"xor":         spell("eor", octets, 0x6e201c00),
	"shiftLeftBy": spell("sshl", singles, 0x4ea04400), // to the right for negative counts
}

var (
	zeros                = word{"movi v%v.2d, #0x0", 0x6f00e400}
	sumAcross            = word{"addv s%v, v%v.4s", 0x4eb1b800}
	lookUpBytes          = word{"tbl v%v.16b, {v%v.16b}, v%v.16b", 0x4e000000}
	replaceBytes         = word{"tbx v%v.16b, {v%v.16b}, v%v.16b", 0x4e001000}
	selectBits           = spell("bsl", octets, 0x6e601c00)
	multiplyAdd          = spell("fmla", singles, 0x4e20cc00)
	multiplyAddByElement = spell("fmla", "4s 4s s[0]", 0x4f801000)
	negateInt32s         = spell("neg", "4s 4s", 0x6ea0b800)
	addInt32Pairs        = spell("addp", singles, 0x4ea0bc00)
	widenInt16s          = spell("sxtl", "4s 4h", 0x0f10a400)
	narrowInt32s         = spell("xtn", "4h 4s", 0x0e612800)
	narrowInt16s         = spell("xtn", "8b 8h", 0x0e212800)

	// The first of each takes the low lanes, the second the high ones.
	widenBytes       = [2]word{spell("uxtl", "8h 8b", 0x2f08a400), spell("uxtl2", "8h 16b", 0x6f08a400)}
	widenSignedBytes = [2]word{spell("sxtl", "8h 8b", 0x0f08a400), spell("sxtl2", "8h 16b", 0x4f08a400)}
	mulWideInt16s    = [2]word{spell("smull", "4s 4h 4h", 0x0e60c000), spell("smull2", "4s 8h 8h", 0x4e60c000)}
)

func shiftWord(operation string, n int) word {
	w := spell("sshr", "4s 4s", 0x4f000400|uint32(64-n)<<16)
	if operation == "shiftLeft" {
		w = spell("shl", "4s 4s", 0x4f005400|uint32(32+n)<<16)
	}
	w.syntax += fmt.Sprint(", #", n)
	return w
}
