package codec

import (
	"image"
	"math"

	"github.com/natprior/natprior/codec/internal/integer"
)

// A tile codes one rectangle of an image, plane after plane, with no reference
// to any other. The same code writes and reads, and all of it is integer
// arithmetic. A tile keeps its memory from one rectangle to the next.
type tile struct {
	*Model
	coder rangeCoder
	// cols and rows count cells: squares of the smallest block's size.
	cols, rows, stride int
	samples            [][]int32 // decoded, by plane
	cells              [][]cell  // by plane

	plane   int
	chances [contexts]magnitudeChances
	// leanings correct the networks' logits to the image, by level.
	leanings [maxLevels][]int32
	// trend is a running mean of the plane's activity.
	trend int32

	// slots holds the nodes of the present tree, by level.
	slots [maxLevels][]slot
	// searched says that an encoder has already left the views in the slots and
	// the blocks in the samples.
	searched bool
	// watch, unless nil, is told of each node once it is coded.
	watch func(*view, *choice)
	// tally, unless nil, counts the buckets coded in each context.
	tally *[kinds][contexts][unaryChances + 1]int32

	zeros, scales, weights, blended, sum, residual, columns []int32
	enlargers                                               [maxLevels]enlarger
}

// A cell records how the block that covers it was coded.
type cell struct {
	class int32 // among all of the kind
	// activity and count are the block's sum of magnitudes and its number of
	// coefficients that are not zero, in sixteenths, for each of its cells.
	activity, count int32
	blend           [maxGuides]uint8
}

// A node is a square of cells at (x, y), of side 2^level.
type node struct {
	x, y, level int
	// right and below say whether the squares above and to the right, and to
	// the left and below, come earlier in the order of coding.
	right, below bool
}

func (n node) children() [4]node {
	level := n.level - 1
	x, y := n.x+1<<level, n.y+1<<level
	return [4]node{{n.x, n.y, level, true, true}, {x, n.y, level, n.right, false}, {n.x, y, level, true, n.below}, {x, y, level, false, false}}
}

// A choice is what the file says of a node.
type choice struct {
	split, empty bool
	class        int
	// blend has the index in blends of each earlier plane's share in this one.
	blend [maxGuides]uint8
	// values are the coefficients, in quantizer steps.
	values []int32
}

type slot struct {
	view
	choice
}

func newTile(m *Model) *tile {
	t := &tile{Model: m}
	widest := max(m.dims, m.Hidden, m.border, padded(len(blends)))
	for level := range m.levels {
		outputs := max(m.families[luma][level].outputs, m.families[chroma][level].outputs)
		widest = max(widest, outputs)
		if level > 0 {
			t.enlargers[level] = newEnlarger(m.table(m.enlarge[level]), m.Block<<level)
		}
		t.leanings[level] = make([]int32, outputs)
		for range 1 << (2 * (m.levels - 1 - level)) {
			t.slots[level] = append(t.slots[level], slot{newView(m.layout, outputs), choice{values: make([]int32, m.dims)}})
		}
	}
	for _, s := range []*[]int32{&t.zeros, &t.scales, &t.weights, &t.blended, &t.sum, &t.residual} {
		*s = make([]int32, widest)
	}
	t.columns = make([]int32, m.Block*m.Block<<(m.levels-1))
	return t
}

// resize readies the tile for a rectangle of the given size.
func (t *tile) resize(size image.Point, planes int) {
	t.cols, t.rows = (size.X+t.Block-1)/t.Block, (size.Y+t.Block-1)/t.Block
	t.stride = t.cols * t.Block
	resizePlanes(&t.samples, planes, t.stride*t.rows*t.Block)
	resizePlanes(&t.cells, planes, t.cols*t.rows)
}

func resizePlanes[T cell | int32](planes *[][]T, n, size int) {
	if len(*planes) != n || cap((*planes)[0]) < size {
		*planes = make([][]T, n)
		for i := range *planes {
			(*planes)[i] = make([]T, size)
		}
	}
	for i, plane := range *planes {
		(*planes)[i] = plane[:size]
	}
}

// code takes every tree of every plane through the coder. An encoder's choose
// fills in the choices for a tree first.
func (t *tile) code(choose func(root node)) {
	side := 1 << (t.levels - 1)
	for t.plane = range t.samples {
		if t.trend = 0; t.plane < kinds {
			t.forget()
		}
		for y := 0; y < t.rows; y += side {
			for x := 0; x < t.cols; x += side {
				root := node{x: x, y: y, level: t.levels - 1, right: true}
				if t.searched = choose != nil; t.searched {
					choose(root)
				}
				t.codeNode(root)
				t.trend += (t.cells[t.plane][y*t.cols+x].activity - t.trend) >> trendBits
			}
		}
	}
}

func (t *tile) kind() int { return min(t.plane, chroma) }

// forget returns all that adapts to the model's values for the plane's kind.
func (t *tile) forget() {
	odds, weights := t.table(t.odds[t.kind()]), t.weights[:unaryChances]
	for context := range t.chances {
		odds.AddRow(weights, t.zeros, 1<<(logBits-oddsBits), context)
		integer.Power(weights, weights)
		for i, w := range weights {
			t.chances[context][i] = chance{p: int32(int64(w) << chanceBits / int64(w+1<<scaleBits)), seen: int32(t.Confidence)}
		}
	}
	for _, leaning := range t.leanings {
		clear(leaning)
	}
}

func (t *tile) slotAt(n node) *slot {
	across := 1 << (t.levels - 1 - n.level)
	return &t.slots[n.level][n.y>>n.level&(across-1)*across+n.x>>n.level&(across-1)]
}

func (t *tile) outside(n node) bool { return n.x >= t.cols || n.y >= t.rows }

// overhangs reports whether n must be split because it crosses the tile's edge.
func (t *tile) overhangs(n node) bool { return n.x+1<<n.level > t.cols || n.y+1<<n.level > t.rows }

func (t *tile) codeNode(n node) {
	if t.outside(n) {
		return
	}
	if !t.overhangs(n) {
		v, c := &t.slotAt(n).view, &t.slotAt(n).choice
		if !t.searched {
			t.look(v, n)
		}
		if c.split = n.level > 0 && t.codeFlag(v, v.splitAt, c.split); !c.split {
			t.codeBlock(v, c)
		}
		if t.watch != nil {
			t.watch(v, c)
		}
		if !c.split {
			return
		}
	}
	for _, child := range n.children() {
		t.codeNode(child)
	}
}

func (t *tile) codeBlock(v *view, c *choice) {
	for g := range c.blend {
		if g < t.plane {
			c.blend[g] = uint8(t.codeSymbol(v, v.blendAt+g*len(blends), len(blends), int(c.blend[g])))
		} else {
			c.blend[g] = noBlend
		}
	}
	c.class = t.codeSymbol(v, v.classAt, v.classes, c.class)
	if c.empty = t.codeFlag(v, v.emptyAt+c.class, c.empty); !c.empty {
		t.codeValues(v, c)
	}
	if !t.searched {
		t.reconstruct(v, c)
	}
}

const (
	// The trend looks back over 2^trendBits trees.
	trendBits = 5
	// Each symbol moves the leanings by up to 2^-leaningBits of a bit. They are
	// kept with fineBits more bits than logits.
	leaningBits = 6
	fineBits    = 8
)

// weigh sets t.weights to those of n symbols whose logits start at output at.
func (t *tile) weigh(v *view, at, n int) (weights []int32, total int32) {
	logits, top := t.weights[:n], int32(math.MinInt32)
	for i, leaning := range t.leanings[v.level][at:][:n] {
		logits[i] = v.out[at+i] + leaning>>fineBits
		top = max(top, logits[i])
	}
	for i := range logits {
		logits[i] += topLogit - top
	}
	integer.Power(t.weights[:padded(n)], t.weights)
	for _, w := range t.weights[:n] {
		total += w
	}
	return t.weights[:n], total
}

// topLogit is where the likeliest symbol is put: 2^16 times the least weight.
const topLogit = 4 << logBits

func (t *tile) codeSymbol(v *view, at, n, symbol int) int {
	weights, total := t.weigh(v, at, n)
	symbol = t.coder.symbol(weights, total, symbol)
	const rate = 1 << (logBits + fineBits - leaningBits)
	leanings, unit := t.leanings[v.level][at:][:n], rate<<20/total
	for i, w := range weights {
		leanings[i] -= (w*unit + 1<<19) >> 20
	}
	leanings[symbol] += rate
	return symbol
}

// weighFlag returns the weight of a flag's being set, and the sum of both.
func (t *tile) weighFlag(v *view, at int) (weight, total int32) {
	t.weights[0] = min(v.out[at]+t.leanings[v.level][at]>>fineBits, 8<<logBits)
	integer.Power(t.weights[:integer.Lanes], t.weights)
	return t.weights[0], t.weights[0] + 1<<scaleBits
}

func (t *tile) codeFlag(v *view, at int, set bool) bool {
	weight, total := t.weighFlag(v, at)
	set = t.coder.split(t.coder.width/uint64(total)*uint64(weight), set)
	const rate = 1 << (logBits + fineBits - leaningBits)
	t.leanings[v.level][at] += flag(set)*rate - (weight*rate+total/2)/total
	return set
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
