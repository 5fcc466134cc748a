package lossy

import (
	"image"
	"slices"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
)

// A tile codes one rectangle of a picture, plane after plane, with no reference to any other. The
// same code writes and reads, and all its arithmetic is exact. It keeps its memory from one rectangle
// to the next. Samples are in units of the picture's step.
type tile struct {
	*Model
	tuning *Tuning
	coder  rangecoder.Coder
	// cols and rows count cells: squares of the smallest block's size.
	cols, rows, stride int
	samples            [][]float32 // decoded, by plane
	cells              [][]cell    // by plane
	steps              stepMap
	// drawn says that the tile may hold copies.
	drawn bool
	// jpegSteps is set for the planes that may hold JPEG blocks. An encoder has those in wanted.
	jpegSteps [1 + maxGuides]*jpegSteps
	jpeg      jpegCoder
	wanted    [][]jpegBlock

	plane   int
	chances [Contexts]rangecoder.Magnitudes
	// changed marks the contexts that have been used since an encoder last priced them.
	changed [Contexts]bool
	// biases adapt the context network's logits to the image, by level.
	biases [MaxLevels][]float32
	// trend is a running mean of the plane's activity.
	trend   float32
	vectors vectorModel
	// quantizers are by plane, level and class.
	quantizers [1 + maxGuides][MaxLevels][]quantizer

	// slots holds the nodes of the present tree, by level. A decoder has only one.
	slots [MaxLevels][]slot
	// search, in an encoder, leaves the views and choices of a tree in the slots, and its blocks in
	// the samples.
	search func(root node)
	// watch, unless nil, is told of each node once it is coded, and tally counts the buckets.
	watch func(*view, *choice)
	tally *Tally

	workspace
	words, turned                           exact.Vector
	weights                                 []int32
	surprises, blended, core, columns, full []float32
}

// A cell records how the block that covers it was coded.
type cell struct {
	// activity and count are the block's sum of magnitudes, in samples, and its number of
	// coefficients that are not zero. Both are doubled, and taken over the area of the largest core.
	activity, count float32
	symbol          uint16 // among all of the kind
	blend           [maxGuides]uint8
	vector          vector // of a copy, or zero
}

// A node is a square of cells at (x, y), of side 2^level.
type node struct {
	x, y, level int
	// right and below say whether the squares above and to the right, and to the left and below,
	// come earlier in the order of coding.
	right, below bool
}

func (n node) children() [4]node {
	level := n.level - 1
	x, y := n.x+1<<level, n.y+1<<level
	return [4]node{
		{n.x, n.y, level, true, true}, {x, n.y, level, n.right, false},
		{n.x, y, level, true, n.below}, {x, y, level, false, false},
	}
}

// A choice is what the file says of a node.
type choice struct {
	jpeg, split bool
	symbol      int
	blend       [maxGuides]uint8
	vector      vector
	// The first groups of values are coded, each in its own step. The rest are zero.
	groups int
	values []float32
	// predicted has the coefficients that the border predicts, and scales the prior scales.
	predicted, scales []float32
}

type slot struct {
	view
	choice
}

func (l *Layout) widest(width func(*Family) int) (n int) {
	for _, f := range slices.Concat(l.Families[:]...) {
		n = max(n, width(f))
	}
	return n
}

func (l *Layout) newChoice() choice {
	n := l.widest(func(f *Family) int { return f.Scales })
	memory := make([]float32, 3*n)
	return choice{values: memory[:n], predicted: memory[n : 2*n], scales: memory[2*n:]}
}

// newTile returns a tile with so many slots for each node that a tree has of a level.
func newTile(m *Model, tuning *Tuning, encoding bool) *tile {
	t := &tile{Model: m, tuning: tuning}
	outputs := m.widest(func(f *Family) int { return f.Context.Outputs })
	border := m.widest(func(f *Family) int { return f.Border })
	for level := range m.levels {
		t.biases[level] = make([]float32, outputs)
		t.slots[level] = make([]slot, 1<<(2*(m.levels-1-level)*rangecoder.Count(encoding)))
	}
	for _, slots := range t.slots {
		for i := range slots {
			slots[i].out, slots[i].choice = make([]float32, outputs), m.newChoice()
			for p := range slots[i].borders {
				slots[i].borders[p] = make([]float32, border)
			}
		}
	}
	t.input, t.hidden = make([]float32, maxWidth+contextFeatures), make([]float32, maxWidth)
	t.weights, t.surprises, t.blended = make([]int32, outputs), make([]float32, outputs), make([]float32, border)
	area := max(exact.Padded(m.Cell*m.Cell<<(2*(m.levels-1))), m.widest(func(f *Family) int { return f.Scales }))
	t.core, t.columns, t.full = make([]float32, area), make([]float32, area), make([]float32, area)
	return t
}

// resize readies the tile for a rectangle of the given size. It reuses the samples, if it can.
func (t *tile) resize(size image.Point, planes int, samples [][]float32) {
	t.cols, t.rows = (size.X+t.Cell-1)/t.Cell, (size.Y+t.Cell-1)/t.Cell
	t.stride = t.cols * t.Cell
	t.samples = resizePlanes(samples, planes, t.stride*t.rows*t.Cell)
	t.cells = resizePlanes(t.cells, planes, t.cols*t.rows)
	t.steps.resize(image.Pt(t.cols, t.rows).Mul(t.Cell))
}

func resizePlanes[T cell | jpegBlock | float32](planes [][]T, n, size int) [][]T {
	if len(planes) != n || cap(planes[0]) < size {
		planes = make([][]T, n)
		for i := range planes {
			planes[i] = make([]T, size)
		}
	}
	for i, plane := range planes {
		planes[i] = plane[:size]
	}
	return planes
}

// trendRate makes the trend look back over about 32 trees.
const trendRate = 1.0 / 32

// code takes every tree of every plane through the coder.
func (t *tile) code() {
	if t.tuning.Varies() {
		t.steps.code(&t.coder)
	}
	if t.hasJPEG() {
		t.jpeg.coder = &t.coder
		t.jpeg.resize(t)
	}
	side := 1 << (t.levels - 1)
	for t.plane = range t.samples {
		t.trend = 0
		if t.plane < Kinds {
			t.reset()
		}
		for y := 0; y < t.rows; y += side {
			for x := 0; x < t.cols; x += side {
				root := node{x: x, y: y, level: t.levels - 1, right: true}
				if t.search != nil {
					t.search(root)
				}
				t.codeNode(root)
				t.trend += float32((t.cells[t.plane][y*t.cols+x].activity - t.trend) * trendRate)
			}
		}
	}
}

func (t *tile) kind() int { return min(t.plane, Chroma) }

// reset returns all that adapts to the model's values for the plane's kind.
func (t *tile) reset() {
	var byOdds [256]rangecoder.Chance
	for i := range byOdds {
		p := 1 << rangecoder.ProbabilityBits / (1 + exact.Exp2(float32(int8(i))/-8))
		byOdds[i] = rangecoder.NewChance(min(uint32(p), 1<<rangecoder.ProbabilityBits-1), t.Confidence)
	}
	for context := range t.chances {
		for bucket, odds := range t.odds[t.kind()][context*Buckets:][:Buckets] {
			t.chances[context][bucket] = byOdds[uint8(odds)]
		}
		t.changed[context] = true
	}
	for level, f := range t.Families[t.kind()] {
		clear(t.biases[level])
		first := f.Symbols
		if !t.drawn {
			first = 2 * f.Classes
		}
		for i := first; i < f.BlendAt; i++ {
			t.biases[level][i] = impossible
		}
	}
	if t.drawn {
		t.vectors.reset(t.plane)
	}
	if t.hasJPEG() {
		t.jpeg.reset()
	}
}

// impossible is the bias of a symbol that no encoder writes.
const impossible = -1 << 20

func (t *tile) slotAt(n node) *slot {
	across, slots := 1<<(t.levels-1-n.level), t.slots[n.level]
	return &slots[(n.y>>n.level&(across-1)*across+n.x>>n.level&(across-1))&(len(slots)-1)]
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
		if t.mayBeJPEG(n) && t.jpeg.codeChosen(t, n, c.jpeg) {
			t.jpeg.codeBlocks(t, n, t.wanted)
			t.recordJPEG(n, t.jpeg.blocks[t.plane])
			return
		}
		if t.search == nil {
			t.look(v, n)
		}
		if c.split = n.level > 0 && t.codeSplit(v, c.split); !c.split {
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
	c.symbol = min(t.codeSymbol(v, 0, v.BlendAt, c.symbol), v.Symbols-1)
	copied := v.IsCopy(c.symbol)
	for g := range c.blend {
		if g < t.plane && !copied {
			c.blend[g] = uint8(t.codeSymbol(v, v.BlendAt+g*BlendSymbols, BlendSymbols, int(c.blend[g])))
		} else {
			c.blend[g] = noBlend
		}
	}
	if copied {
		c.vector = t.codeVector(v, c.vector)
	} else {
		c.vector = vector{}
	}
	if t.search == nil {
		t.predict(v, c)
	}
	t.codeValues(v, c)
	if t.search == nil {
		t.reconstruct(v, c)
	}
}

// biasRate is the most, in bits, that one symbol moves a bias.
const biasRate = 1.0 / 64

// weigh returns the weights of n symbols whose logits start at output at, and sets the surprises.
func (t *tile) weigh(v *view, at, n int) (weights []int32, total int32) {
	return t.weights[:n], exact.Weigh(t.weights, t.surprises, v.out[at:][:n], t.biases[v.level][at:])
}

func (t *tile) codeSymbol(v *view, at, n, symbol int) int {
	weights, total := t.weigh(v, at, n)
	symbol = t.coder.Symbol(weights, total, symbol)
	biases := t.biases[v.level][at:][:n]
	exact.AddWeights(biases, weights, -biasRate/float32(total))
	biases[symbol] += biasRate
	return symbol
}

// splitChance returns the probability that a node is split.
func (t *tile) splitChance(v *view) float32 {
	const surest = 12
	return 1 / (1 + exact.Exp2(exact.Clamp(-(v.out[v.SummaryAt]+t.biases[v.level][v.SummaryAt]), -surest, surest)))
}

func (t *tile) codeSplit(v *view, split bool) bool {
	p := t.splitChance(v)
	split = t.coder.Bit(uint32(p*(1<<rangecoder.ProbabilityBits)), split)
	t.biases[v.level][v.SummaryAt] += float32((float32(rangecoder.Count(split)) - p) * biasRate)
	return split
}
