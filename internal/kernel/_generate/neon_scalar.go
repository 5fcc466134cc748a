package main

import "github.com/mmcloughlin/avo/operand"

var scalarRules = map[string]rule{
	"MOVQ": moveScalar("MOVD", "MOVD"),
	"MOVL": moveScalar("MOVWU", "MOVW"),
	"LEAQ": loadAddress,

	"ADDQ":  arithmetic("ADD", "ADDS"),
	"SUBQ":  arithmetic("SUB", "SUBS"),
	"ANDQ":  arithmetic("AND", "ANDS"),
	"ORQ":   arithmetic("ORR", ""),
	"SHLQ":  arithmetic("LSL", ""),
	"SHRQ":  arithmetic("LSR", ""),
	"IMULQ": arithmetic("MUL", ""),
	"INCQ":  func(t *translator, o []op) { arithmetic("ADD", "ADDS")(t, []op{operand.Imm(1), o[0]}) },
	"DECQ":  func(t *translator, o []op) { arithmetic("SUB", "SUBS")(t, []op{operand.Imm(1), o[0]}) },
	"NOTQ":  func(t *translator, o []op) { t.emit("MVN %s, %[1]s", t.scalar(o[0])) },
	"XORQ": func(t *translator, o []op) {
		if o[0] != o[1] {
			arithmetic("EOR", "")(t, o)
			return
		}
		t.set(t.scalar(o[0]), "MOVD ZR, %s", t.scalar(o[0]))
		t.flagsValid = false
	},
	"IMULL": func(t *translator, o []op) {
		t.emit("MOVWU %s, %s", t.valueAddress(o[0]), spareRegister)
		t.emit("MULW %s, %s", spareRegister, t.scalar(o[1]))
		t.flagsValid = false
	},
	// Arm's carry is the opposite of a borrow, and SBC allows for that.
	"SBBQ": func(t *translator, o []op) {
		t.needFlags()
		t.emit("MOVD %s, %s", t.scalar(o[0]), spareRegister)
		t.emit("SBC %s, %s", spareRegister, t.scalar(o[1]))
		t.flagsValid = false
	},

	"CMPQ": compare("CMP"),
	"CMPL": compare("CMPW"),
	"JE":   branch("BEQ"),
	"JZ":   branch("BEQ"),
	"JNE":  branch("BNE"),
	"JNZ":  branch("BNE"),
	"JL":   branch("BLT"),
	"JLE":  branch("BLE"),
	"JG":   branch("BGT"),
	"JGE":  branch("BGE"),
	"JMP":  func(t *translator, o []op) { t.jump("B", o[0], false) },
	"RET":  func(t *translator, _ []op) { t.emit("RET").IsTerminal = true },

	"VZEROUPPER": func(*translator, []op) {},
}

func moveScalar(load, store string) rule {
	return func(t *translator, o []op) {
		switch {
		case operand.IsMem(o[1]):
			t.emit("%s %s, %s", store, t.scalar(o[0]), t.address(o[1]))
		case operand.IsMem(o[0]):
			t.set(t.scalar(o[1]), "%s %s, %s", load, t.address(o[0]), t.scalar(o[1]))
		default:
			t.set(t.scalar(o[1]), "%s %s, %s", load, t.scalar(o[0]), t.scalar(o[1]))
		}
	}
}

func loadAddress(t *translator, o []op) { t.pointTo(t.scalar(o[1]), o[0].(operand.Mem)) }

// pointTo sets the register d to the address m.
func (t *translator) pointTo(d string, m operand.Mem) {
	from := t.scalar(m.Base)
	if m.Index != nil {
		t.set(d, "ADD %s, %s, %s", t.scaledIndex(m), from, d)
		from = d
	}
	if m.Index == nil || m.Disp != 0 {
		t.set(d, "ADD $%d, %s, %s", m.Disp, from, d)
	}
}

// arithmetic sets the flags only for a jump that follows at once.
func arithmetic(plain, withFlags string) rule {
	return func(t *translator, o []op) {
		opcode := plain
		if t.flagsValid = t.branchFollows && withFlags != ""; t.flagsValid {
			opcode = withFlags
		}
		t.emit("%s %s, %s", opcode, t.scalar(o[0]), t.scalar(o[1]))
	}
}

func compare(opcode string) rule {
	return func(t *translator, o []op) {
		t.emit("%s %s, %s", opcode, t.scalar(o[1]), t.scalar(o[0]))
		t.flagsValid = true
	}
}

func branch(opcode string) rule {
	return func(t *translator, o []op) {
		t.needFlags()
		t.jump(opcode, o[0], true)
	}
}

func (t *translator) needFlags() {
	if !t.flagsValid {
		panic("for NEON, flags must come from a comparison, or from the sum just before a jump")
	}
}
