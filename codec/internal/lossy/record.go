package lossy

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
)

// A Recorder shows a trainer what the encoder does. What it is given holds only during the call.
type Recorder struct {
	// Node is told of each node that is coded, and Proposal of each that is searched.
	Node     func(*Family, *Node)
	Proposal func(*Family, *Proposal)
	Tally    *Tally
	// Handicaps, unless nil, are bits that are added to the price of each symbol, by kind and level.
	Handicaps *[Kinds][][]float32

	// Discount is the share of its cost that is forgiven a block which could be split.
	Discount float32

	searchers map[*Tuning]*searcher
	node      Node
}

// A Node is one as it was coded. Its samples are in its own step.
type Node struct {
	// Border, Features and Neighbours are the inputs of the context network.
	Border, Features []float32
	Neighbours       []int32

	Split          bool
	Symbol, Groups int
	// Blend has the symbol of each guide's share, if those are coded.
	Blend []uint8
	// Target is the core and the border as the block's class sees them. Steps, Predicted and Values have
	// each function's step, its predicted coefficient, and its value in that step.
	Target, Steps, Predicted, Values []float32
}

// A Crop is a picture of one tile, as it has been coded.
type Crop struct {
	frame  *frame
	source [][]float32
	// Cost is the encoder's, for each pixel.
	Cost float64
}

// start readies a searcher for a picture of one tile.
func (r *Recorder) start(m *Model, p Picture, settings Settings) (*searcher, *frame) {
	h := newHeader(m, p, settings)
	h.filter = 0
	s := r.searchers[h.tuning]
	if s == nil {
		s = newSearcher(m, h.tuning, efforts[MostEffort])
		if r.searchers == nil {
			r.searchers = map[*Tuning]*searcher{}
		}
		r.searchers[h.tuning] = s
	}
	if s.Model != m {
		s.Model, s.quantizers = m, [1 + maxGuides][MaxLevels][]quantizer{}
	}
	s.effort, s.recorder, s.tally, s.source = efforts[settings.Effort], r, r.Tally, nil
	s.setSource(&h, p.Read, image.Rectangle{Max: p.Size}, nil)
	return s, newFrame(m, p, h)
}

// Encode codes a picture of one tile. Successive models must have one shape. The search doubts the
// proposals by so many bits more than the effort does.
func (r *Recorder) Encode(m *Model, p Picture, settings Settings, doubt float32) *Crop {
	s, f := r.start(m, p, settings)
	s.doubt, s.surprise = s.doubt+doubt, s.surprise+doubt
	s.watch = func(v *view, c *choice) {
		n := &r.node
		n.Border = append(n.Border[:0], v.borders[s.plane]...)
		kernel.Scale(n.Border, n.Border, 1/v.step)
		n.Features, n.Neighbours, n.Split = v.features[:], v.neighbours, c.split
		if !c.split {
			s.describeBlock(n, v, c)
		}
		r.Node(v.Family, n)
	}
	crop := &Crop{frame: f, source: s.source, Cost: 8 * float64(BitCost) * float64(len(s.encode()))}
	f.rough[0].set(s.tile)
	errors := make([]float32, len(s.source[0]))
	for p, plane := range s.source {
		kernel.Combine(errors, plane, s.samples[p], 1, -1)
		crop.Cost += kernel.SumOfSquares(errors)
	}
	crop.Cost /= float64(len(errors))
	return crop
}

func (s *searcher) describeBlock(n *Node, v *view, c *choice) {
	n.Blend = c.blend[:s.plane]
	if v.IsCopy(c.symbol) {
		n.Blend = nil
		s.setCopy(v, c.vector)
	} else {
		s.setBlend(v, c.blend)
	}
	n.Symbol, n.Groups, n.Steps, n.Values = c.symbol, c.groups, s.quantizer(v, c.symbol/2).steps, c.values[:v.Functions]
	n.Predicted = append(n.Predicted[:0], c.predicted[:v.Functions]...)
	kernel.Scale(n.Predicted, n.Predicted, 1/v.step)
	s.describeTarget(n, v, s.blendBorder(v, c.blend))
}

func (s *searcher) describeTarget(n *Node, v *view, border []float32) {
	if v.IsCopy(n.Symbol) {
		border = zeros[:v.Border]
	}
	n.Target = append(append(n.Target[:0], s.target.cores[0][:v.Pixels]...), border...)
	kernel.Scale(n.Target, n.Target, 1/v.step)
	if n.Symbol%2 == 1 {
		v.Transpose(n.Target)
	}
}

// Transpose turns a core that its border follows into the other orientation.
func (f *Family) Transpose(target []float32) {
	for y := range f.Core {
		for x := range y {
			target[y*f.Core+x], target[x*f.Core+y] = target[x*f.Core+y], target[y*f.Core+x]
		}
	}
	border, half := target[f.Pixels:], f.Lines*f.Arm
	for i := range half {
		border[i], border[half+i] = border[half+i], border[i]
	}
}

// A block is surveyed if it has leastEnergy and leaves out at most mostLeftOut for each pixel, and no
// more of its own basis: about when the encoder would use it.
const leastEnergy, mostLeftOut = 4, 0.08

// Survey codes nothing. It tells Node of the blocks of luma and of one chroma plane, with borders from the
// source, and gives each the symbol that makes it sparsest. Only Symbol and Target are set.
func (r *Recorder) Survey(m *Model, p Picture, settings Settings, rng *rand.Rand) {
	s, _ := r.start(m, p, settings)
	s.plane, s.weight = 0, 1
	clear(s.symbolCosts)
	for kind := range min(p.Channels, Kinds) {
		plane := s.source[kind*(1+rng.IntN(2))]
		for level, tables := range m.tables[kind] {
			// The quantizers are flat, and serve both kinds in turn.
			s.quantizers[0][level] = nil
			side, v := 1<<level, &s.slots[level][0].view
			spacing := max(side*m.Cell/2, 12) / m.Cell
			for y := 0; y+side <= s.rows; y += spacing {
				for x := 0; x+side <= s.cols; x += spacing {
					// Trees leave about so many blocks these neighbours.
					v.node = node{x: x, y: y, level: level, right: rng.Float32() < 0.65, below: rng.Float32() < 0.3}
					v.familyTables, v.step = tables, 1
					s.survey(v, plane, rng)
				}
			}
			s.quantizers[0][level] = nil
		}
	}
}

// borderNoise is the deviation, in steps, that stands for a busy border's errors of coding.
const borderNoise = 0.45

func (s *searcher) survey(v *view, plane []float32, rng *rand.Rand) {
	border, t := s.blended[:v.Border], &s.target
	s.readBlock(t.pixels, plane, v, s.gather(border, plane, v.node, v.Family))
	s.setTarget(v)
	most := mostLeftOut * float32(v.Side*v.Side)
	if t.energy < leastEnergy || t.leftOut > most {
		return
	}
	contrast := float32(kernel.Norm(border)) / float32(math.Sqrt(float64(len(border))))
	width := 2 * sqrt3 * borderNoise * contrast / (contrast + 1)
	for i := range 2 * v.Lines * v.Arm {
		border[i] += width * (rng.Float32() - 0.5)
	}
	s.words.Set(border)
	s.turned.Words = s.turned.Words[:0]
	best := trial{cost: infinite}
	for symbol := range 2 * v.Classes {
		if t := s.transform(v, symbol, &s.buffers[0]); t.cost < best.cost {
			best = t
		}
	}
	n := &s.recorder.node
	if best.fixed < 2*most {
		*n = Node{Symbol: best.symbol, Target: n.Target}
		s.describeTarget(n, v, border)
		s.recorder.Node(v.Family, n)
	}
}

// Size returns that of the crop, and Planes the number of its planes.
func (c *Crop) Size() image.Point { return c.frame.size }
func (c *Crop) Planes() int       { return c.frame.channels }

// Prepare readies a pass to filter the rectangle r of so many of the crop's planes. It returns the source
// there, in the filter's units, and the weight of an error in each square of StepSide pixels.
func (c *Crop) Prepare(
	pass *stack.PlainPass, planes int, r image.Rectangle,
) (source []kernel.Matrix, weight func(plane, x, y int) float32) {
	f, t := c.frame, &c.frame.rough[0]
	spectra := f.spectra()
	for level := range spectra {
		spectra[level] = spectra[level][:planes]
	}
	f.prepare(pass, &spectra, r)
	for _, plane := range c.source[:planes] {
		m := kernel.View(len(plane)/t.stride, t.stride, plane).Slice(r.Min.Y, r.Max.Y, r.Min.X, r.Max.X).Clone()
		kernel.Scale(m.Data, m.Data, 1/filterUnit)
		source = append(source, m)
	}
	return source, func(plane, x, y int) float32 {
		thirds := t.steps.thirds[y/stepSide*t.steps.cols+x/stepSide]
		return exact.Exp2(float32(thirds) * (-2.0 / 3) * f.tuning.following[plane])
	}
}
