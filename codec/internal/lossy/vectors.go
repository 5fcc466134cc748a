package lossy

import (
	"slices"

	"github.com/natprior/natprior/codec/internal/rangecoder"
)

// A vector leads from a block to the earlier pixels that it copies.
type vector struct{ x, y int16 }

func (v vector) offset(stride int) int { return int(v.y)*stride + int(v.x) }

const (
	recentVectors = 12
	maxCandidates = recentVectors + 6
)

// A vectorModel codes a vector as one of some candidates, or else by its two parts.
type vectorModel struct {
	// recent has the vectors last used, the latest first.
	recent     []vector
	candidates []vector
	// isCandidate is by plane and by the number of candidates from nearby cells, and isThis also by rank.
	isCandidate [Kinds][4]rangecoder.Chance
	isThis      [Kinds][4][maxCandidates]rangecoder.Chance
	nearby      int
	// up has the rows to go up, plus maxBlock. Lines of text make a few values common.
	up []rangecoder.Chance
	// across is by whether the copy comes from above.
	across [2]rangecoder.Magnitudes
	isLeft [2]rangecoder.Chance
}

func (m *vectorModel) reset(plane int) {
	if plane == 0 {
		*m = vectorModel{up: make([]rangecoder.Chance, 2*MaxTileSide)}
	}
}

// zOrder interleaves the bits of a cell's coordinates within its tree.
func zOrder(x, y int) (z int) {
	for bit := range MaxLevels - 1 {
		z |= x>>bit&1<<(2*bit) | y>>bit&1<<(2*bit+1)
	}
	return z
}

// canCopy reports whether all the pixels that a vector leads to lie in the tile, and come before n.
func (t *tile) canCopy(n node, v vector) bool {
	x, y, last := n.x*t.Cell+int(v.x), n.y*t.Cell+int(v.y), t.Cell<<n.level-1
	if x < 0 || y < 0 || x+last >= t.stride || y+last >= t.rows*t.Cell {
		return false
	}
	// The order of cells rises to the right and downwards, so the last corner decides.
	shift, mask := t.levels-1, 1<<(t.levels-1)-1
	order := func(x, y int) int { return (y>>shift*t.cols+x>>shift)<<(2*shift) + zOrder(x&mask, y&mask) }
	return order((x+last)/t.Cell, (y+last)/t.Cell) < order(n.x, n.y)
}

// listCandidates lists the distinct vectors of the guides, of the neighbours and of recent copies.
func (t *tile) listCandidates(n node) {
	m, cells, at, last := &t.vectors, t.cells[t.plane], n.y*t.cols+n.x, 1<<n.level-1
	m.candidates = m.candidates[:0]
	offer := func(v vector) {
		if v != (vector{}) && !slices.Contains(m.candidates, v) && t.canCopy(n, v) {
			m.candidates = append(m.candidates, v)
		}
	}
	for g := t.plane - 1; g >= 0; g-- {
		offer(t.centre(g, n).vector)
	}
	if n.x > 0 {
		offer(cells[at-1].vector)
	}
	if n.y > 0 {
		offer(cells[at-t.cols].vector)
		offer(cells[at-t.cols+last].vector)
	}
	if n.x > 0 {
		offer(cells[at-1+last*t.cols].vector)
	}
	m.nearby = min(len(m.candidates), len(m.isCandidate[0])-1)
	for _, v := range m.recent {
		offer(v)
	}
}

// codeVector returns zero for a vector that no encoder writes.
func (t *tile) codeVector(at *view, v vector) vector {
	m, c := &t.vectors, &t.coder
	if m.up == nil {
		m.reset(0)
	}
	t.listCandidates(at.node)
	rank := slices.Index(m.candidates, v)
	if len(m.candidates) > 0 && c.Adaptive(&m.isCandidate[at.Kind][m.nearby], rank >= 0) {
		i := 0
		for i < len(m.candidates)-1 && !c.Adaptive(&m.isThis[at.Kind][m.nearby][i], i == rank) {
			i++
		}
		v = m.candidates[i]
	} else {
		v.y = int16(maxBlock - c.Tree(m.up, maxBlock-int(v.y)))
		above := rangecoder.Count(int(v.y) <= -at.Side)
		left := c.Adaptive(&m.isLeft[above], v.x <= 0)
		v.x = int16(min(c.Magnitude(&m.across[above], int(max(v.x, -v.x))), MaxTileSide))
		if left {
			v.x = -v.x
		}
		if !t.canCopy(at.node, v) {
			return vector{}
		}
	}
	m.recent = slices.Insert(slices.DeleteFunc(m.recent, func(r vector) bool { return r == v }), 0, v)
	m.recent = m.recent[:min(len(m.recent), recentVectors)]
	return v
}

// vectorBits returns about what codeVector would take, after listCandidates.
func (t *tile) vectorBits(at *view, v vector) (bits float32) {
	m := &t.vectors
	rank := slices.Index(m.candidates, v)
	if len(m.candidates) > 0 {
		bits = m.isCandidate[at.Kind][m.nearby].Cost(rank >= 0)
	}
	if rank >= 0 {
		for i := range min(rank+1, len(m.candidates)-1) {
			bits += m.isThis[at.Kind][m.nearby][i].Cost(i == rank)
		}
		return bits
	}
	above := rangecoder.Count(int(v.y) <= -at.Side)
	return bits + rangecoder.TreeCost(m.up, maxBlock-int(v.y)) + m.isLeft[above].Cost(v.x <= 0) +
		m.across[above].Cost(int(max(v.x, -v.x)))
}
