package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The language works on the kernel that is being written.
var (
	current *program
	lanes   int // of 32 bits each, in a vector: 16, 8 or 4
)

type bank int

const (
	generalBank bank = iota
	vectorBank
	maskBank
	banks
)

// A register is virtual until allocate gives it a number and a name.
type register struct {
	bank        bank
	lanes       int  // when it was made
	shared      bool // it holds an invariant, and must not change
	first, last int  // the lines between which it lives
	number      int
	name        string
}

func newRegister(b bank) *register { return &register{bank: b, lanes: lanes, first: -1} }

func (r *register) String() string    { return r.name }
func (r *register) uses() []*register { return []*register{r} }

// A line is an instruction or a label. Its text is known after allocation.
type line struct {
	text      func() string
	registers []*register
	isMove    bool // from the first register to the second
}

// A program is one kernel for one target.
type program struct {
	*target
	*source
	twin           string
	pool           *pool
	prologue, body []line
	loops          [][2]int // first and last lines in body, inner loops first
	depth          int      // of loops
	labels, frame  int
	tail           *tail

	hoisted  map[string]*register
	weights  map[string]int // roughly, how often each of those is used
	reloaded map[string]bool
}

// emit adds an instruction, formatted as by fmt.
func emit(format string, operands ...any) {
	emitLate(func() string { return fmt.Sprintf(format, operands...) }, operands...)
}

// emitLate adds an instruction whose text depends on the numbers of its registers.
func emitLate(text func() string, operands ...any) {
	l := line{text: func() string { return "\t" + text() }}
	for _, operand := range operands {
		if user, ok := operand.(interface{ uses() []*register }); ok {
			l.registers = append(l.registers, user.uses()...)
		}
	}
	l.registers = slices.DeleteFunc(l.registers, func(r *register) bool { return r == nil })
	current.body = append(current.body, l)
}

func newLabel() string {
	current.labels++
	return fmt.Sprint("l", current.labels)
}

func place(label string) {
	current.body = append(current.body, line{text: func() string { return label + ":" }})
}

// assign copies a register. The allocator drops the copy where it can.
func assign(to, from *register) {
	checkWritable(to)
	current.move(to, from)
	l := &current.body[len(current.body)-1]
	l.registers, l.isMove = []*register{from, to}, true
}

func checkWritable(r *register) {
	if r.shared || r.bank == vectorBank && r.lanes != lanes {
		panic(current.twin + ": only a variable of the present width can change")
	}
}

func copyOf(r *register) *register {
	c := newRegister(r.bank)
	assign(c, r)
	return c
}

// invariant returns what compute does, which depends on nothing but the key.
// If a loop needs it and registers allow, it is computed once, at the start.
func invariant(key string, compute func() *register) *register {
	p := current
	if p.hoisted[key] == nil {
		if p.depth == 0 || p.reloaded[key] {
			return compute()
		}
		body, depth := p.body, p.depth
		p.body, p.depth = p.prologue, 0
		p.hoisted[key] = compute()
		p.hoisted[key].shared = true
		p.prologue, p.body, p.depth = p.body, body, depth
	}
	p.weights[key] += 1 << (4 * p.depth)
	return p.hoisted[key]
}

// compile runs a kernel's description. While registers run out, it leaves the
// least used invariant to be computed where it is needed, and starts again.
func compile(blank program, describe func()) (text string, frame int, err error) {
	blank.reloaded = map[string]bool{}
	for {
		p := blank
		p.hoisted, p.weights = map[string]*register{}, map[string]int{}
		current, lanes = &p, p.lanes
		describe()
		p.finish()
		lines := slices.Concat(p.prologue, p.body)
		p.measureLives(lines)
		full, ok := p.allocate(lines)
		if ok {
			return render(lines), p.frame, nil
		}
		keys := slices.Sorted(maps.Keys(p.hoisted))
		keys = slices.DeleteFunc(keys, func(key string) bool { return p.hoisted[key].bank != full })
		if len(keys) == 0 {
			return "", 0, fmt.Errorf("%s needs more registers than %s has", p.twin, p.name)
		}
		p.reloaded[slices.MinFunc(keys, func(a, b string) int { return p.weights[a] - p.weights[b] })] = true
	}
}

// measureLives lets a register live from its first mention to its last, and
// through the whole of any loop that it enters.
func (p *program) measureLives(lines []line) {
	for i, l := range lines {
		for _, r := range l.registers {
			if r.first < 0 {
				r.first = i
			}
			r.last = max(r.last, i)
			for _, loop := range p.loops {
				start, end := len(p.prologue)+loop[0], len(p.prologue)+loop[1]
				if r.first < start && start <= i {
					r.last = max(r.last, end)
				}
			}
		}
	}
}

// allocate is a linear scan. A result may take the place of a source that dies
// in its instruction. On failure it returns the bank that ran out.
func (p *program) allocate(lines []line) (full bank, ok bool) {
	var busyUntil [banks][32]int
	for i, l := range lines {
		for _, r := range l.registers {
			if r.name != "" {
				continue
			}
			names, busy := p.registers[r.bank], &busyUntil[r.bank]
			number := -1
			for n := len(names) - 1; n >= 0; n-- {
				if names[n] != "" && busy[n] <= i {
					number = n
				}
			}
			if end := lines[r.last]; r.last == i+1 && end.isMove && end.registers[1].name != "" {
				number = end.registers[1].number // compute it where it is going
			} else if l.isMove && l.registers[0].last == i {
				number = l.registers[0].number
			}
			if number < 0 {
				return r.bank, false
			}
			r.number, r.name, busy[number] = number, names[number], max(busy[number], r.last, i+1)
		}
	}
	return 0, true
}

func render(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		if !l.isMove || l.registers[0].name != l.registers[1].name {
			fmt.Fprintln(&text, l.text())
		}
	}
	return text.String()
}

// numbered returns the names of the registers from first up to end.
func numbered(prefix string, first, end int) []string {
	names := make([]string, end)
	for n := first; n < end; n++ {
		names[n] = fmt.Sprint(prefix, n)
	}
	return names
}
