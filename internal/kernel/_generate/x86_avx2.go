package main

var avx2Target = target{
	backEnd: avx2{}, name: "AVX2", arch: "amd64", lanes: 8,
	registers: [banks][]string{x86Generals, numbered("", 0, 16)},
	// Twelve sums, two vectors of b and two of a fill the registers.
	tiles: [][]int{1: {8, 4, 2, 1}, 2: {6, 4, 2, 1}}, unroll: 4,
}

// avx2 keeps masks in vectors.
type avx2 struct{ x86 }

func (avx2) masks(size int) bool { return size == 4 }

func (x avx2) load(p pointer, first *register) vector {
	if first != nil {
		return x.vector("VMASKMOVPS", p, vector{first})
	}
	return x.vector(x86Loads[p.element], p)
}

func (x avx2) store(p pointer, v vector, first *register) {
	switch {
	case first != nil:
		x.op("VMASKMOVPS", v, vector{first}, p)
	case p.size() == 4:
		x.op("VMOVUPS", v, p)
	default:
		packed := xmm(newVector())
		x.op("VEXTRACTI128", number(1), sized{v, 8}, packed)
		x.op("VPACKSSDW", packed, xmm(v), packed)
		if p.size() == 1 {
			x.op("VPACKUSWB", packed, packed, packed)
		}
		x.op(map[int]string{4: "VMOVD", 8: "VMOVQ", 16: "VMOVDQU"}[lanes*p.size()], packed, p)
	}
}

func (x avx2) lookUp(table pointer, index vector) vector {
	return x.gather("VGATHERDPS %[3]v, (%[1]v)(%[2]v*4), %[4]v", table, index, sized{bits(-1).variable(), lanes})
}

func (x avx2) spread(n integer) vector {
	low := xmm(newVector())
	x.op("VMOVD", n, low)
	return x.vector("VPBROADCASTD", low)
}

func (x avx2) signBits(v vector) integer { return x.integer("VMOVMSKPS", v) }

func (x avx2) compare(operation string, a, b vector) mask {
	name, sources := x86Comparison(operation, a, b)
	return mask(x.vector(name, sources...))
}

func (x avx2) choose(m mask, yes, no vector) vector { return x.vector("VBLENDVPS", vector(m), yes, no) }

func (x avx2) merge(a, b vector, order []int) vector {
	fromB := 0
	for lane, from := range order {
		fromB |= from / lanes << lane
	}
	return x.vector("VBLENDPS", number(fromB), permuted(b, ownLanes(order, 1)), permuted(a, ownLanes(order, 0)))
}

// joinHalves returns the low 16 bits of each lane of low, with the high 16 of high.
func (x avx2) joinHalves(low, high vector) vector {
	return x.vector("VPBLENDW", number(0xaa), high, low)
}

// avx2Kernel declares a kernel that is of use on no other target.
func avx2Kernel(name string, describe func()) {
	descriptions = append(descriptions, description{name, []*target{&avx2Target}, describe})
}
