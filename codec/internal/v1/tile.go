package v1

import (
	"image"
	"math"

	"github.com/natprior/natprior/codec/internal/v1/integer"
)

// A tile decodes one rectangle of an image, plane after plane, with no reference to any other.
type tile struct {
	*Model
	coder rangeDecoder
	// cols and rows count cells: squares of the smallest block's size.
	cols, rows, stride int
	samples            [][]int32 // decoded, by plane
	cells              [][]cell  // by plane

	plane   int
	chances [contexts]magnitudeChances
	// biases correct the networks' logits to the image, by level.
	biases [maxLevels][]int32
	// trend is a running mean of the plane's activity.
	trend int32

	view   view
	choice choice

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
	return [4]node{{n.x, n.y, level, true, true}, {x, n.y, level, n.right, false},
		{n.x, y, level, true, n.below}, {x, y, level, false, false}}
}

// A choice is what the file says of a block.
type choice struct {
	empty bool
	class int
	// blend has the index in blends of each earlier plane's share in this one.
	blend [maxGuides]uint8
	// values are the coefficients, in quantizer steps.
	values []int32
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
		t.biases[level] = make([]int32, outputs)
	}
	t.view, t.choice.values = newView(m.layout, widest), make([]int32, m.dims)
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
	t.samples, t.cells = make([][]int32, planes), make([][]cell, planes)
	for p := range planes {
		t.samples[p], t.cells[p] = make([]int32, t.stride*t.rows*t.Block), make([]cell, t.cols*t.rows)
	}
}

// read decodes every tree of every plane.
func (t *tile) read() {
	side := 1 << (t.levels - 1)
	for t.plane = range t.samples {
		t.trend = 0
		if t.plane < kinds {
			t.forget()
		}
		for y := 0; y < t.rows; y += side {
			for x := 0; x < t.cols; x += side {
				t.readNode(node{x: x, y: y, level: t.levels - 1, right: true})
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
			t.chances[context][i] = chance{p: int32(int64(w) << chanceBits / int64(w+1<<scaleBits)),
				seen: int32(t.Confidence)}
		}
	}
	for _, bias := range t.biases {
		clear(bias)
	}
}

func (t *tile) outside(n node) bool { return n.x >= t.cols || n.y >= t.rows }

// overhangs reports whether n must be split because it crosses the tile's edge.
func (t *tile) overhangs(n node) bool { return n.x+1<<n.level > t.cols || n.y+1<<n.level > t.rows }

func (t *tile) readNode(n node) {
	if t.outside(n) {
		return
	}
	if !t.overhangs(n) {
		t.look(&t.view, n)
		if n.level == 0 || !t.readFlag(&t.view, t.view.splitAt) {
			t.readBlock(&t.view, &t.choice)
			return
		}
	}
	for _, child := range n.children() {
		t.readNode(child)
	}
}

func (t *tile) readBlock(v *view, c *choice) {
	c.blend = [maxGuides]uint8{noBlend, noBlend}
	for g := range t.plane {
		c.blend[g] = uint8(t.readSymbol(v, v.blendAt+g*len(blends), len(blends)))
	}
	c.class = t.readSymbol(v, v.classAt, v.classes)
	if c.empty = t.readFlag(v, v.emptyAt+c.class); !c.empty {
		t.readValues(v, c)
	}
	t.reconstruct(v, c)
}

const (
	// The trend looks back over 2^trendBits trees.
	trendBits = 5
	// Each symbol moves the biases by up to 2^-biasBits of a bit. They are
	// kept with fineBits more bits than logits.
	biasBits = 6
	fineBits = 8
)

// weigh sets t.weights to those of n symbols whose logits start at output at.
func (t *tile) weigh(v *view, at, n int) (weights []int32, total int32) {
	logits, top := t.weights[:n], int32(math.MinInt32)
	for i, bias := range t.biases[v.level][at:][:n] {
		logits[i] = v.out[at+i] + bias>>fineBits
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

func (t *tile) readSymbol(v *view, at, n int) int {
	weights, total := t.weigh(v, at, n)
	symbol := t.coder.symbol(weights, total)
	const rate = 1 << (logBits + fineBits - biasBits)
	biases, unit := t.biases[v.level][at:][:n], rate<<20/total
	for i, w := range weights {
		biases[i] -= (w*unit + 1<<19) >> 20
	}
	biases[symbol] += rate
	return symbol
}

// weighFlag returns the weight of a flag's being set, and the sum of both.
func (t *tile) weighFlag(v *view, at int) (weight, total int32) {
	t.weights[0] = min(v.out[at]+t.biases[v.level][at]>>fineBits, 8<<logBits)
	integer.Power(t.weights[:integer.Lanes], t.weights)
	return t.weights[0], t.weights[0] + 1<<scaleBits
}

func (t *tile) readFlag(v *view, at int) bool {
	weight, total := t.weighFlag(v, at)
	set := t.coder.split(t.coder.width / uint64(total) * uint64(weight))
	const rate = 1 << (logBits + fineBits - biasBits)
	t.biases[v.level][at] += flag(set)*rate - (weight*rate+total/2)/total
	return set
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
