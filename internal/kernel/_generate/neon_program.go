package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

// A program is arm64 assembly in which placeholders stand for the numbers of
// registers: {r3} for a general one, {v3} for a vector. It is held as an avo
// function, with each line's text as its opcode, so that avo's analysis and
// allocator work on it: they know of 32 vector registers, as arm64 has.
type program struct {
	function  ir.Function
	registers *reg.Collection
	virtual   map[string]reg.Register    // by placeholder
	words     map[*ir.Instruction]uint32 // encodings, without their registers
}

var placeholder = regexp.MustCompile(`\{[rv]\d+\}`)

func newProgram() *program {
	return &program{registers: reg.NewCollection(), virtual: map[string]reg.Register{}, words: map[*ir.Instruction]uint32{}}
}

func (p *program) name(kind string, r reg.Register) string {
	name := fmt.Sprintf("{%s%d}", kind, len(p.virtual))
	p.virtual[name] = r
	return name
}

func (p *program) newVector() string  { return p.name("v", p.registers.XMM()) }
func (p *program) newGeneral() string { return "R" + p.name("r", p.registers.GP64()) }

// emit adds a line that reads all its registers, and may change them.
func (p *program) emit(format string, args ...any) *ir.Instruction { return p.set("", format, args...) }

// set adds a line that overwrites the registers named in results.
func (p *program) set(results, format string, args ...any) *ir.Instruction {
	i := &ir.Instruction{Opcode: fmt.Sprintf(format, args...)}
	written := placeholder.FindAllString(results, -1)
	for _, name := range placeholder.FindAllString(i.Opcode, -1) {
		i.Operands = append(i.Operands, p.virtual[name])
		if at := slices.Index(written, name); at >= 0 {
			written, i.Outputs = slices.Delete(written, at, at+1), append(i.Outputs, p.virtual[name])
		} else {
			i.Inputs = append(i.Inputs, p.virtual[name])
		}
	}
	p.function.AddInstruction(i)
	return i
}

// put adds the instruction w with the result d and the given sources.
func (p *program) put(w word, d string, sources ...string) {
	operands, results := []any{d}, d
	for _, s := range sources {
		operands = append(operands, s)
	}
	if w.merges {
		results = ""
	}
	p.words[p.set(results, w.syntax, operands...)] = w.bits
}

// apply returns the result of w in a new register.
func (p *program) apply(w word, sources ...string) string {
	d := p.newVector()
	p.put(w, d, sources...)
	return d
}

func (p *program) jump(opcode string, label op, conditional bool) {
	i := p.emit("%s %s", opcode, label.Asm())
	i.Operands, i.IsBranch, i.IsConditional = []operand.Op{label}, true, conditional
}

// dropUnused removes the lines whose results nothing reads.
func (p *program) dropUnused() error {
	for {
		for _, i := range p.function.Instructions() {
			i.Pred, i.Succ = nil, nil
		}
		for _, analyse := range []func(*ir.Function) error{pass.LabelTarget, pass.CFG, pass.Liveness} {
			if err := analyse(&p.function); err != nil {
				return err
			}
		}
		before := len(p.function.Nodes)
		p.function.Nodes = slices.DeleteFunc(p.function.Nodes, func(n ir.Node) bool {
			i, ok := n.(*ir.Instruction)
			return ok && len(i.Outputs) > 0 &&
				!slices.ContainsFunc(i.OutputRegisters(), func(r reg.Register) bool { return i.LiveOut[r.ID()] != 0 })
		})
		if len(p.function.Nodes) == before {
			return nil
		}
	}
}

// assemble chooses the registers and returns the text.
func (p *program) assemble() (string, error) {
	if err := p.dropUnused(); err != nil {
		return "", err
	}
	if err := pass.AllocateRegisters(&p.function); err != nil {
		return "", err
	}
	var text strings.Builder
	for _, node := range p.function.Nodes {
		switch node := node.(type) {
		case ir.Label:
			fmt.Fprintf(&text, "\n%s:\n", node)
		case *ir.Instruction:
			text.WriteString(p.line(node))
		}
	}
	return text.String(), nil
}

func (p *program) line(i *ir.Instruction) string {
	var numbers []uint32
	text := placeholder.ReplaceAllStringFunc(i.Opcode, func(name string) string {
		numbers = append(numbers, uint32(p.function.Allocation.LookupRegister(p.virtual[name]).PhysicalIndex()))
		return fmt.Sprint(numbers[len(numbers)-1])
	})
	encoding, isWord := p.words[i]
	if !isWord {
		return "\t" + text + "\n"
	}
	if encoding == move.bits && len(numbers) == 2 {
		if numbers[0] == numbers[1] {
			return ""
		}
		numbers = append(numbers, numbers[1]) // a move is an "or" with itself
	}
	for k, n := range numbers {
		encoding |= n << registerFields[k]
	}
	return fmt.Sprintf("\tWORD $0x%08x // %s\n", encoding, text)
}
