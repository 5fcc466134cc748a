package codec

import (
	"math"

	"github.com/natprior/natprior/codec/internal/integer"
	"github.com/natprior/natprior/internal/kernel"
)

// Costs are squared error, in steps, plus bitCost times bits.
const (
	// bitCost is the slope at which the step's error trades against rate.
	bitCost = 0.35
	// A large block is not tried if it leaves out more than maxLeftOut a pixel.
	maxLeftOut = 0.3
	// At most so many classes are quantized along the trellis.
	finalists = 2
)

// An effort trades the encoder's time against the size of its files.
type effort struct {
	// A large block is not split if it takes under settledBits and no cell of it
	// has an error of settledError.
	settledBits, settledError float32
	// A class is a finalist only within finalistMargin of the best estimate.
	finalistMargin float32
	// A path of the trellis is dropped once it costs pathMargin more than the best.
	pathMargin float32
}

var (
	brisk    = effort{settledBits: 45, settledError: 10, finalistMargin: 0.4, pathMargin: 1.25}
	thorough = effort{settledBits: 28, settledError: 5, finalistMargin: 1.2, pathMargin: 1.6} // for training
)

var infinite = float32(math.Inf(1))

// A searcher makes an encoder's choices for one tile after another.
type searcher struct {
	*tile
	*analysis
	effort
	source [][]int32 // like the tile's samples
	prices priceTable

	// targets has a row for the present plane and each guide: the reduced block
	// and its border, in steps. leftOut has the products of what reduction drops.
	targets kernel.Matrix
	leftOut [1 + maxGuides][1 + maxGuides]float32
	// target is the blend of targets that is being coded.
	target kernel.Matrix
	blocks [1 + maxGuides]kernel.Matrix
	half   kernel.Matrix

	ranking ranking
	// handicaps, in training, are added to the prices of the classes, by kind.
	handicaps [kinds][]float32
	trellis   trellis
	kept      []int32
}

func newSearcher(m *Model) *searcher {
	s := &searcher{tile: newTile(m), analysis: m.analysis(), ranking: newRanking(m.layout), trellis: newTrellis(m.layout), kept: make([]int32, m.dims)}
	s.targets, s.target = kernel.NewMatrix(1+maxGuides, m.dims+m.border), kernel.NewMatrix(1, m.dims+m.border)
	return s
}

// encode returns the data of the tile whose source has been set.
func (s *searcher) encode() []byte {
	s.coder = newRangeEncoder()
	s.code(func(root node) {
		if root.x == 0 {
			s.prices.set(&s.chances)
		}
		s.search(root)
	})
	return s.coder.finish()
}

// search chooses how to code n, leaves the result in the samples and cells, and
// returns its cost.
func (s *searcher) search(n node) float32 {
	if s.outside(n) {
		return 0
	}
	if s.overhangs(n) {
		return s.searchChildren(n, infinite)
	}
	v, c := &s.slotAt(n).view, &s.slotAt(n).choice
	s.look(v, n)
	c.split = false
	s.load(v)
	if n.level == 0 {
		cost, _ := s.chooseBlock(v, c)
		s.reconstruct(v, c)
		return cost
	}
	unsplit := infinite
	if _, rate := s.chooseBlock(v, c); rate < infinite {
		s.reconstruct(v, c)
		total, worst := s.errors(n)
		unsplit = total + rate + s.flagPrice(v, v.splitAt, false)
		if worst < s.settledError && rate < bitCost*s.settledBits {
			return unsplit
		}
	}
	split := s.flagPrice(v, v.splitAt, true)
	if split += s.searchChildren(n, unsplit-split); split < unsplit || unsplit == infinite {
		c.split = true
		return split
	}
	s.reconstruct(v, c)
	return unsplit
}

// searchChildren gives up once the cost has passed limit.
func (s *searcher) searchChildren(n node, limit float32) (cost float32) {
	for _, child := range n.children() {
		if cost += s.search(child); cost > limit {
			return infinite
		}
	}
	return cost
}

// errors returns the squared error of n's samples, and the most in one cell.
func (s *searcher) errors(n node) (total, worst float32) {
	for cy := n.y; cy < n.y+1<<n.level; cy++ {
		for cx := n.x; cx < n.x+1<<n.level; cx++ {
			var sum int64
			for y := range s.Block {
				at := (cy*s.Block+y)*s.stride + cx*s.Block
				source := s.source[s.plane][at:][:s.Block]
				for x, value := range s.samples[s.plane][at:][:len(source)] {
					d := int64(value - source[x])
					sum += d * d
				}
			}
			e := float32(sum) / (1 << (2 * pixelBits))
			total, worst = total+e, max(worst, e)
		}
	}
	return total, worst
}

// load sets the targets and what they leave out.
func (s *searcher) load(v *view) {
	for p := range s.plane + 1 {
		plane := s.samples[p]
		if p == s.plane {
			plane = s.source[p]
		}
		s.read(s.targets.Row(p), &s.blocks[p], plane, v.node, v.borders[p], v.means[p])
		for q := range p + 1 {
			var product float32
			if v.level > 0 {
				product = kernel.Dot(s.blocks[p].Data, s.blocks[q].Data) - kernel.Dot(s.targets.Row(p)[:s.dims], s.targets.Row(q))
			}
			s.leftOut[p][q], s.leftOut[q][p] = product, product
		}
	}
}

// read sets block to a plane's pixels at n less mean, and target to the reduced
// block and the border.
func (s *searcher) read(target []float32, block *kernel.Matrix, plane []int32, n node, border []int32, mean int32) {
	const unit = 1.0 / (1 << pixelBits)
	size, reduced := s.Block<<n.level, kernel.View(s.Block, s.Block, target)
	pixels := reduced
	if n.level > 0 {
		block.Resize(size, size)
		pixels = *block
	}
	integer.ToFloats(pixels, plane[(n.y*s.stride+n.x)*s.Block:], s.stride, mean, unit)
	if n.level > 0 {
		s.half.Resize(s.Block, size)
		kernel.Mul(s.half, s.reduce[n.level], pixels)
		kernel.Mul(reduced, s.half, s.reduceT[n.level])
	}
	for i, value := range border {
		target[s.dims+i] = float32(value<<n.level) * unit
	}
}

// blendTarget sets the target for a blend, and returns the energy left out.
func (s *searcher) blendTarget(blend [maxGuides]uint8) float32 {
	copy(s.target.Data, s.targets.Row(s.plane))
	for g, b := range blend[:s.plane] {
		kernel.Axpy(s.target.Data, s.targets.Row(g), -shareOf(b))
	}
	return s.blendedEnergy(&s.leftOut, blend)
}

func shareOf(blend uint8) float32 { return float32(blends[blend]) / (1 << blendBits) }

// blendedEnergy returns the energy of a blend of planes with the given products.
func (s *searcher) blendedEnergy(products *[1 + maxGuides][1 + maxGuides]float32, blend [maxGuides]uint8) float32 {
	energy := products[s.plane][s.plane]
	for g, b := range blend[:s.plane] {
		sum := -2 * products[s.plane][g]
		for h, other := range blend[:s.plane] {
			sum += shareOf(other) * products[g][h]
		}
		energy += shareOf(b) * sum
	}
	return max(energy, 0)
}
