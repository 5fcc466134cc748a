package lossy

import (
	"image"
	"math/bits"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/linalg"
)

// The pixels of a picture that was a JPEG are sums of a few cosines in each block, with whole multiples of known steps
// for weights. Those multiples, the levels, take fewer bits than a close fit in any learned basis. A tree of such a
// picture may therefore be coded as JPEG blocks.
const jpegSide, jpegArea = 8, 64

// jpegOrder lists the places of a block's coefficients diagonal by diagonal, and jpegRank is its inverse.
var jpegOrder, jpegRank = func() (order, rank [jpegArea]uint8) {
	k := 0
	for sum := range 2*jpegSide - 1 {
		for y := max(sum-jpegSide+1, 0); y <= min(sum, jpegSide-1); y++ {
			order[k], rank[y*jpegSide+sum-y] = uint8(y*jpegSide+sum-y), uint8(k)
			k++
		}
	}
	return order, rank
}()

var cosines, cosinesT = linalg.LineCosines(jpegSide).Data, linalg.LineCosines(jpegSide).Transpose().Data

// A jpegTable has the step of each coefficient, in 255ths of the range and in jpegOrder. It is all zero for a plane
// that has no JPEG blocks.
type jpegTable [jpegArea]uint8

// codeTables codes each step as a difference from the one above it, or else to its left.
func codeTables(c *rangecoder.Coder, tables []jpegTable) {
	var chances rangecoder.Magnitudes
	for p := range tables {
		table := &tables[p]
		table[0] = uint8(c.Bits(8, int(table[0])))
		for k := 1; k < jpegArea && table[0] != 0; k++ {
			at := int(jpegOrder[k])
			if at -= jpegSide; at < 0 {
				at += jpegSide - 1
			}
			before := int(table[jpegRank[at]])
			table[k] = uint8(before + c.Signed(&chances, int(table[k])-before))
		}
	}
}

// hasJPEG reports whether any plane may hold JPEG blocks.
func (t *tile) hasJPEG() bool { return t.jpegSteps != [len(t.jpegSteps)]*jpegSteps{} }

// jpegSteps are those of a table, in samples.
type jpegSteps [jpegArea]float32

// jpegSteps returns those of each plane, or nil where it has no JPEG blocks.
func (h *header) jpegSteps() (all [1 + maxGuides]*jpegSteps) {
	for p, table := range h.jpeg {
		if table[0] != 0 {
			all[p] = new(jpegSteps)
			for k, step := range table {
				all[p][k] = float32(step) * h.jpegUnit(p)
			}
		}
	}
	return all
}

// jpegUnit returns a 255th of the range in a plane's samples.
func (h *header) jpegUnit(plane int) float32 { return h.gain(plane) / float32(255*h.unit()) }

// A jpegBlock has levels in jpegOrder. Bit k of used says that level k is not zero, but bit 0 that the block is there.
type jpegBlock struct {
	levels [jpegArea]int16
	used   uint64
}

const maxJPEGLevel = 1 << 11

// A jpegCoder has what is known of a tile's JPEG blocks.
type jpegCoder struct {
	blocks [][]jpegBlock // by plane, then row by row
	odds   *jpegOdds
	chosen [3]rangecoder.Chance
	means  [magnitudeBins]rangecoder.Magnitudes
	coder  *rangecoder.Coder
}

func (j *jpegCoder) resize(t *tile) {
	j.blocks = resizePlanes(j.blocks, len(t.samples), t.stride/jpegSide*(t.rows*t.Cell/jpegSide))
	for _, blocks := range j.blocks {
		clear(blocks)
	}
}

// reset forgets all that has been learned.
func (j *jpegCoder) reset() {
	if j.odds == nil {
		j.odds = new(jpegOdds)
	}
	*j.odds, *j = jpegOdds{}, jpegCoder{blocks: j.blocks, odds: j.odds, coder: j.coder}
}

// mayBeJPEG reports whether n is the largest node at its place inside the tile, and made of whole JPEG blocks.
func (t *tile) mayBeJPEG(n node) bool {
	if t.jpegSteps[t.plane] == nil || t.Cell<<n.level%jpegSide != 0 {
		return false
	}
	within := 2<<n.level - 1
	return n.level == t.levels-1 || t.overhangs(node{x: n.x &^ within, y: n.y &^ within, level: n.level + 1})
}

// jpegBlocksOf returns the columns and rows of the blocks in a node.
func (t *tile) jpegBlocksOf(n node) image.Rectangle {
	r := image.Rect(n.x, n.y, n.x+1<<n.level, n.y+1<<n.level)
	return image.Rectangle{r.Min.Mul(t.Cell).Div(jpegSide), r.Max.Mul(t.Cell).Div(jpegSide)}
}

// around returns the block at a column and a row, and its neighbours above and to the left. Those that are not there
// have no levels.
func (j *jpegCoder) around(t *tile, x, y int) (b, above, left *jpegBlock) {
	across, blocks := t.stride/jpegSide, j.blocks[t.plane]
	b, above, left = &blocks[y*across+x], &noJPEGBlock, &noJPEGBlock
	if y > 0 {
		above = &blocks[(y-1)*across+x]
	}
	if x > 0 {
		left = &blocks[y*across+x-1]
	}
	return b, above, left
}

var noJPEGBlock jpegBlock

// codeChosen codes whether a node consists of JPEG blocks.
func (j *jpegCoder) codeChosen(t *tile, n node, chosen bool) bool {
	r := t.jpegBlocksOf(n)
	_, above, left := j.around(t, r.Min.X, r.Min.Y)
	return j.coder.Adaptive(&j.chosen[above.used&1+left.used&1], chosen)
}

// codeBlocks codes a node's blocks, and writes their samples. An encoder has them in wanted.
func (j *jpegCoder) codeBlocks(t *tile, n node, wanted [][]jpegBlock) {
	r := t.jpegBlocksOf(n)
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			at := y*(t.stride/jpegSide) + x
			b, above, left := j.around(t, x, y)
			if wanted != nil {
				*b = wanted[t.plane][at]
			}
			guides := [maxGuides]*jpegBlock{&noJPEGBlock, &noJPEGBlock}
			for g := range t.plane {
				guides[g] = &j.blocks[t.plane-1-g][at]
			}
			if above.used == 0 {
				above = left
			} else if left.used == 0 {
				left = above
			}
			j.codeLevels(b, above, left, guides)
			j.codeMean(t, b, x, y)
			t.paintJPEG(b, x, y)
		}
	}
}

// codeMean codes the first level as a difference from the one that would best continue the samples above and to
// the left.
func (j *jpegCoder) codeMean(t *tile, b *jpegBlock, x, y int) {
	steps, plane, at := t.jpegSteps[t.plane], t.samples[t.plane], (y*t.stride+x)*jpegSide
	// guess takes the distances to the next sample and coefficient across an edge, and to the next sample along it.
	guess := func(across, frequency, along int) float32 {
		var outer, inner float32
		for i := range jpegSide {
			outer += atEdge(plane[at+i*along-across], plane[at+i*along-2*across])
		}
		for f := 1; f < jpegSide; f++ {
			k, line := jpegRank[f*frequency], cosines[f*jpegSide:]
			inner += float32(float32(b.levels[k]) * steps[k] * atEdge(line[0], line[1]))
		}
		return (outer - inner/cosines[0]) / steps[0]
	}
	var first, second float32
	if y > 0 {
		first = guess(t.stride, jpegSide, 1)
	}
	second = first
	if x > 0 {
		second = guess(1, 1, t.stride)
	}
	if y == 0 {
		first = second
	}
	expected := int(exact.Clamp(float32((first+second)/2), -maxJPEGLevel, maxJPEGLevel)+maxJPEGLevel+0.5) - maxJPEGLevel
	spread := int(exact.Clamp(exact.Abs(first-second), 0, maxJPEGLevel))
	chances := &j.means[binOf(spread+bits.OnesCount64(b.used))]
	level := expected + j.coder.Signed(chances, int(b.levels[0])-expected)
	b.levels[0] = int16(min(max(level, -maxJPEGLevel), maxJPEGLevel))
}

// atEdge extrapolates the two samples nearest to an edge.
func atEdge(near, far float32) float32 { return near + float32((near-far)/2) }

// paintJPEG writes the samples of the block at a column and a row.
func (t *tile) paintJPEG(b *jpegBlock, x, y int) {
	var block, half [jpegArea]float32
	for used := b.used; used != 0; used &= used - 1 {
		k := bits.TrailingZeros64(used)
		block[jpegOrder[k]] = float32(b.levels[k]) * t.jpegSteps[t.plane][k]
	}
	exact.MulDense(half[:], cosinesT, block[:], jpegSide, jpegSide, jpegSide)
	exact.MulDense(block[:], half[:], cosines, jpegSide, jpegSide, jpegSide)
	samples := t.samples[t.plane][(y*t.stride+x)*jpegSide:]
	exact.AddSquare(samples, samples, t.stride, block[:], jpegSide, jpegSide, 0, 0)
}

// recordJPEG describes a node of JPEG blocks to those that come after it.
func (t *tile) recordJPEG(n node, blocks []jpegBlock) {
	for y := n.y; y < n.y+1<<n.level; y++ {
		for x := n.x; x < n.x+1<<n.level; x++ {
			b := &blocks[y*t.Cell/jpegSide*(t.stride/jpegSide)+x*t.Cell/jpegSide]
			count := float32(bits.OnesCount64(b.used)-1) * t.cellShare(jpegSide)
			t.cells[t.plane][y*t.cols+x] = cell{
				activity: count * t.jpegSteps[t.plane][jpegSide], count: count, blend: [...]uint8{noBlend, noBlend},
			}
		}
	}
}
