package main

import (
	"bytes"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vectorRules cover the instructions that have no one equivalent, in the forms
// that the kernels use.
var vectorRules = map[string]rule{
	"VMOVUPS":    moveVector,
	"VMOVDQU":    moveVector,
	"MOVSS":      moveLow("FMOVS"),
	"VMOVSS":     moveLow("FMOVS"),
	"VMOVD":      moveLow("FMOVS"),
	"VMOVSD":     moveLow("FMOVD"),
	"VMOVQ":      moveLow("FMOVD"),
	"VMASKMOVPS": moveMasked,
	"VGATHERDPS": gatherLanes,

	"VBROADCASTSS":   broadcastValue,
	"VPBROADCASTD":   broadcastValue,
	"VPBROADCASTQ":   func(t *translator, o []op) { t.repeat(o[1], t.apply(duplicatePair, t.loadEight(o[0]))) },
	"VBROADCASTI128": func(t *translator, o []op) { t.repeat(o[1], t.source(o[0], 1)[0]) },

	"VMULPS":      multiplication(multiply),
	"VFMADD231PS": multiplication(multiplyAdd),
	"VFMADD213PS": func(t *translator, o []op) {
		expect(operand.IsMem(o[0]), "VFMADD213PS adds from memory")
		sums := []string{t.newVector(), t.newVector()}
		t.load(sums[:len(t.parts(o[2]))], o[0])
		for h, d := range t.parts(o[2]) {
			t.multiplyBy(multiplyAdd, sums[h], d, t.parts(o[1])[h])
		}
		t.assign(o[2], sums...)
	},
	"VCMPPS": func(t *translator, o []op) {
		expect(number(o[0]) == greater, "VCMPPS compares for greater")
		lanewise(compareAbove)(t, o[1:])
	},
	"VPBLENDVB": func(t *translator, o []op) {
		t.eachHalf(o, func(d string, s []string) {
			chosen := t.apply(signBytes, s[2])
			t.put(selectBits, chosen, s[1], s[0])
			t.put(move, d, chosen)
		})
	},
	"VPMADDUBSW": multiplyBytes,
	"VPMADDWD":   multiplyWords,

	"VPSLLD":  shift(func(n uint64) word { return shiftBy("shl", 0x4f005400, n, 32+n) }),
	"VPSRLD":  shift(func(n uint64) word { return shiftBy("ushr", 0x6f000400, n, 64-n) }),
	"VPSRAD":  shift(func(n uint64) word { return shiftBy("sshr", 0x4f000400, n, 64-n) }),
	"VPSRLVD": shiftRightByLane(shiftUnsigned),
	"VPSRAVD": shiftRightByLane(shiftSigned),

	"VPMOVZXBW": widening(widenBytes),
	"VPMOVSXWD": widening(widenSignedWords),
	"VPMOVZXBD": wideningTwice(widenBytes[0], widenWords),
	"VPMOVSXBD": wideningTwice(widenSignedBytes[0], widenSignedWords),
	"VPACKSSDW": packing(narrowToWords),
	"VPACKSSWB": packing(narrowToSigned),
	"VPACKUSWB": packing(narrowToBytes),
	"VPMOVMSKB": gatherSigns,

	"VEXTRACTF128": extractHalf,
	"VEXTRACTI128": extractHalf,
	"VINSERTI128": func(t *translator, o []op) {
		h, d := number(o[0]), t.parts(o[3])
		t.put(move, d[h], t.source(o[1], 1)[0])
		t.put(move, d[1-h], t.parts(o[2])[1-h])
	},
	"VPERM2F128": func(t *translator, o []op) {
		choices, order := slices.Concat(t.source(o[2], 2), t.source(o[1], 2)), number(o[0])
		t.assign(o[3], t.apply(move, choices[order&15]), t.apply(move, choices[order>>4]))
	},
	"VPSHUFD": func(t *translator, o []op) {
		order := t.table(func(i int) int { return int(number(o[0]))>>(i/4*2)&3*4 + i%4 })
		t.eachHalf(o[1:], func(d string, s []string) { t.put(lookUp, d, s[0], order) })
	},
	"VPERMQ": func(t *translator, o []op) {
		t.permute(o[2], o[1], func(i int) int { return int(number(o[0]))>>(i/8*2)&3*8 + i%8 })
	},
	"VPERMD": func(t *translator, o []op) {
		order := t.constantIn(o[1])
		expect(order != nil, "VPERMD has constant indices")
		t.permute(o[2], o[0], func(i int) int { return int(order[i&^3])*4 + i%4 })
	},
}

func expect(holds bool, condition string) {
	if !holds {
		panic("the NEON rule needs that " + condition)
	}
}

func lanewise(w word) rule {
	return func(t *translator, o []op) {
		t.eachHalf(o, func(d string, s []string) {
			if w == xorBits && s[0] == s[1] {
				t.put(zeros, d)
			} else {
				t.put(w, d, s...)
			}
		})
	}
}

// assign copies registers to the halves of o.
func (t *translator) assign(o op, halves ...string) {
	for h, d := range t.parts(o) {
		t.put(move, d, halves[h])
	}
}

func moveVector(t *translator, o []op) {
	from, to := o[0], o[1]
	switch {
	case operand.IsMem(to) && operand.IsXMM(from):
		t.emit("FMOVQ F%s, %s", t.parts(from)[0], t.address(to))
	case operand.IsMem(to):
		t.emit("FSTPQ (F%s, F%s), %s", t.parts(from)[0], t.parts(from)[1], t.address(to))
	case operand.IsRegister(from):
		t.assign(to, t.parts(from)...)
	case t.fixed(to):
		id := to.(reg.Register).ID()
		t.vectors[id], t.known[id] = [2]string(t.source(from, 2)), t.constantIn(from)
	default:
		t.load(t.parts(to), from)
	}
}

// moveLow moves a vector's first 32 or 64 bits to or from memory or a general register.
func moveLow(opcode string) rule {
	return func(t *translator, o []op) {
		text := func(o op) string {
			switch {
			case operand.IsMem(o):
				return t.address(o)
			case operand.IsXMM(o):
				return "F" + t.parts(o)[0]
			}
			return t.scalar(o)
		}
		from, to := text(o[0]), text(o[1])
		if operand.IsMem(o[1]) {
			t.emit("%s %s, %s", opcode, from, to)
		} else {
			t.set(to, "%s %s, %s", opcode, from, to)
		}
	}
}

// moveMasked moves lane by lane, for a mask of the first one to seven lanes.
// The arithmetic around it stays the same, and with it the results.
func moveMasked(t *translator, o []op) {
	const most = 7
	if mask := t.parts(o[1]); t.mask != o[1] {
		t.mask = o[1]
		t.emit("FMOVS F%s, %s", t.apply(sumAcross, t.apply(addIntegers, mask[0], mask[1])), spareRegister)
		t.emit("NEGW %s, %[1]s", spareRegister)
		t.emit("MOVD $-1, %s", maskRegister)
		t.emit("LSL %s, %s", spareRegister, maskRegister)
	}
	memory, v, format := o[2], o[0], "VST1.P V%[1]s.S[%[2]d], 4(%[3]s)"
	if operand.IsMem(o[0]) {
		memory, v, format = o[0], o[2], "VLD1.P 4(%[3]s), V%[1]s.S[%[2]d]"
		lanewise(zeros)(t, []op{v})
	}
	t.pointTo(addressRegister, memory.(operand.Mem))
	for lane := range most {
		if lane > 0 {
			t.emit("TBNZ $%d, %s, %d(PC)", lane, maskRegister, 2*(most-lane))
		}
		t.emit(format, t.parts(v)[lane/4], lane%4, addressRegister)
	}
}

// gatherLanes loads every lane, for a full mask and indices that are not negative.
func gatherLanes(t *translator, o []op) {
	from := o[1].(operand.Mem)
	expect(from.Scale == 4 && from.Disp == 0, "VGATHERDPS indexes a table of floats")
	for lane := range 8 {
		t.emit("VMOV V%s.S[%d], %s", t.parts(from.Index)[lane/4], lane%4, spareRegister)
		t.emit("ADD %s<<2, %s, %s", spareRegister, t.scalar(from.Base), addressRegister)
		t.emit("VLD1 (%s), V%s.S[%d]", addressRegister, t.parts(o[2])[lane/4], lane%4)
	}
	lanewise(zeros)(t, o[:1])
}

// broadcastValue also leaves the value in lane 0 of another register. Products
// take it from there, and where nothing else needs the broadcast it is dropped.
func broadcastValue(t *translator, o []op) {
	if operand.IsRegister(o[0]) {
		t.repeat(o[1], t.apply(duplicate, t.parts(o[0])[0]))
		return
	}
	element := t.newVector()
	t.set(element, "FMOVS %s, F%s", t.valueAddress(o[0]), element)
	all := t.apply(duplicate, element)
	t.elements[all] = element
	t.repeat(o[1], all)
}

func multiplication(forms [2]word) rule {
	return func(t *translator, o []op) {
		t.eachHalf(o, func(d string, s []string) { t.multiplyBy(forms, d, s[0], s[1]) })
	}
}

func (t *translator) multiplyBy(forms [2]word, d, a, b string) {
	if t.elements[a] != "" {
		a, b = b, a
	}
	if element := t.elements[b]; element != "" {
		t.put(forms[1], d, a, element)
	} else {
		t.put(forms[0], d, a, b)
	}
}

// multiplyBytes sums pairs of products of a broadcast's unsigned bytes with
// signed ones, for sums that fit sixteen bits.
func multiplyBytes(t *translator, o []op) {
	t.eachHalf(o, func(d string, s []string) {
		expect(t.elements[s[0]] != "", "VPMADDUBSW takes its unsigned bytes from a broadcast")
		if t.widened[s[0]] == "" {
			t.widened[s[0]] = t.apply(widenBytes[0], s[0])
		}
		product := func(h int) string { return t.apply(mulWords, t.widened[s[0]], t.apply(widenSignedBytes[h], s[1])) }
		t.put(addWordPairs, d, product(0), product(1))
	})
}

// multiplyWords sums pairs of products of 16-bit values.
func multiplyWords(t *translator, o []op) {
	if bytes.Equal(t.constantIn(o[0]), bytes.Repeat([]byte{1, 0}, halfBytes)) {
		lanewise(addWideWords)(t, o[1:])
		return
	}
	t.eachHalf(o, func(d string, s []string) {
		t.put(addPairs, d, t.apply(mulWideWords[0], s...), t.apply(mulWideWords[1], s...))
	})
}

func shift(by func(n uint64) word) rule {
	return func(t *translator, o []op) { lanewise(by(number(o[0])))(t, o[1:]) }
}

// shiftRightByLane is for counts below 128.
func shiftRightByLane(left word) rule {
	return func(t *translator, o []op) {
		t.eachHalf(o, func(d string, s []string) { t.put(left, d, s[0], t.apply(negative, s[1])) })
	}
}

func (t *translator) widen(to op, forms [2]word, narrow string) {
	for h, d := range t.parts(to) {
		t.put(forms[h], d, narrow)
	}
}

func widening(forms [2]word) rule {
	return func(t *translator, o []op) { t.widen(o[1], forms, t.source(o[0], 1)[0]) }
}

func wideningTwice(first word, second [2]word) rule {
	return func(t *translator, o []op) { t.widen(o[1], second, t.apply(first, t.loadEight(o[0]))) }
}

// loadEight returns a new register with eight bytes of memory.
func (t *translator) loadEight(from op) string {
	v := t.newVector()
	t.set(v, "FMOVD %s, F%s", t.address(from), v)
	return v
}

func packing(forms [2]word) rule {
	return func(t *translator, o []op) {
		t.eachHalf(o, func(d string, s []string) {
			packed := t.apply(forms[0], s[0])
			t.put(forms[1], packed, s[1])
			t.put(move, d, packed)
		})
	}
}

// gatherSigns gives each byte's sign its bit's weight, and adds them up by eights.
func gatherSigns(t *translator, o []op) {
	weights := t.table(func(i int) int { return 1 << (i % 8) })
	weighted := func(h int) string { return t.apply(andBits, t.apply(signBytes, t.parts(o[0])[h]), weights) }
	sums := t.apply(addBytePairs, weighted(0), weighted(1))
	for range 2 {
		sums = t.apply(addBytePairs, sums, sums)
	}
	t.set(t.scalar(o[1]), "FMOVS F%s, %s", sums, t.scalar(o[1]))
}

func extractHalf(t *translator, o []op) { t.assign(o[2], t.parts(o[1])[number(o[0])]) }

// permute sets byte i of a whole vector to byte order(i) of another.
func (t *translator) permute(to, from op, order func(i int) int) {
	source := t.source(from, 2)
	half := func(first int) string {
		v := t.apply(lookUp, source[0], t.table(func(i int) int { return order(first + i) }))
		t.put(lookUpMore, v, source[1], t.table(func(i int) int { return order(first+i) - halfBytes }))
		return v
	}
	t.assign(to, half(0), half(halfBytes))
}
