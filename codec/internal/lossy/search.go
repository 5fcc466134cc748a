package lossy

import (
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// A searcher makes an encoder's choices for one tile after another. Only those depend on its
// arithmetic, which need not be the same on every machine.
type searcher struct {
	*tile
	effort
	source [][]float32 // like the tile's samples
	// logWeights has the logarithm of the weight of an error in each cell, if the tuning varies.
	logWeights []float32
	// importance has the mean weight of each node in the present plane, and detail its squared gradients.
	importance, detail pyramid
	matches            matcher
	prices             priceTable
	low                [1 + maxGuides][MaxLevels]lowWeights
	recorder           *Recorder
	// trial has all of the source's JPEG blocks, and jpegErrors the squared error of each.
	trial      jpegCoder
	jpegErrors [][]float32

	// These describe the node whose block is being chosen. weight is that of an error of one step.
	weight      float32
	target      target
	symbolCosts []float32
	blendCosts  [maxGuides][BlendSymbols]float32
	summaries   [2]exact.Vector
	proposals   [MaxLevels]Proposal

	blocks                    [1 + maxGuides][]float32
	buffers                   []coefficients
	proposed, ranked, closer  []trial
	knees, magnitudes, pooled []float32
	trellis                   trellis
	spare                     choice
}

func newSearcher(m *Model, tuning *Tuning, e effort) *searcher {
	if !m.proposes() {
		e.rough, e.surprise, e.doubt = 4*e.rough, e.surprise+3, infinite
	}
	s := &searcher{tile: newTile(m, tuning, true), effort: e, spare: m.newChoice()}
	n := m.widest(func(f *Family) int { return f.Scales })
	s.target, s.symbolCosts, s.trellis = newTarget(len(s.full)), make([]float32, len(s.surprises)), newTrellis(n)
	s.knees, s.magnitudes, s.pooled = newKnees(n), make([]float32, history+n), make([]float32, n)
	for p := range s.blocks {
		s.blocks[p] = make([]float32, len(s.full))
	}
	s.buffers = make([]coefficients, max(e.close+1, 2+maxGuides))
	for i := range s.buffers {
		memory := make([]float32, 4*n)
		s.buffers[i] = coefficients{memory[:n], memory[n : 2*n], memory[2*n : 3*n], memory[3*n:]}
	}
	s.tile.search = func(root node) {
		if root.x == 0 && root.y == 0 {
			s.startPlane()
			if s.hasJPEG() && s.plane < Kinds {
				s.trial.reset()
			}
		}
		if root.x == 0 {
			s.prices.refresh(s.tile)
		}
		s.search(root)
	}
	return s
}

// proposes reports whether the model's proposal networks have learned anything.
func (m *Model) proposes() bool {
	return slices.ContainsFunc(m.tables[Luma][0].proposal.filters.Pairs, func(w int8) bool { return w != 0 })
}

// encode returns the data of the tile whose source has been set.
func (s *searcher) encode() []byte {
	if s.drawn {
		s.matches.index(s.source[0], s.stride)
	}
	s.coder = rangecoder.NewEncoder()
	s.code()
	return s.coder.Finish()
}

// search chooses how to code n, leaves the result in the samples and cells, and returns its cost.
func (s *searcher) search(n node) float32 {
	if s.outside(n) {
		return 0
	}
	if s.overhangs(n) {
		return s.searchChildren(n, infinite)
	}
	if s.mayBeJPEG(n) {
		return s.searchWithJPEG(n)
	}
	return s.searchNode(n)
}

// searchNode is search among the model's own blocks, for a node inside the tile.
func (s *searcher) searchNode(n node) float32 {
	v, c := &s.slotAt(n).view, &s.slotAt(n).choice
	s.look(v, n)
	blend, blendCost := s.load(v)
	from, copyCost := s.findCopy(v)
	p := s.propose(v, blend, copyCost)

	whole, split := infinite, infinite
	if n.level == 0 || p.splitOdds() < s.doubt {
		c.blend, c.vector = blend, vector{}
		whole = s.chooseBlock(v, c, s.shortlist(v, p), infinite) + blendCost
		p.Symbol = c.symbol
	}
	if copyCost < infinite && (whole < infinite || copyCost < BitCost*surelyCopy) {
		if whole == infinite {
			c.symbol = 0
		}
		whole = s.tryCopy(v, c, from, whole)
	}
	if n.level > 0 {
		chance := s.splitChance(v)
		whole -= BitCost * rangecoder.Log2(1-chance)
		if s.recorder != nil {
			whole *= 1 - s.recorder.Discount
		}
		flag := -BitCost * rangecoder.Log2(chance)
		if whole == infinite || p.splitOdds() > -s.doubt {
			split = flag + s.searchChildren(n, whole-flag)
		}
	}
	c.split = split < whole || whole == infinite && n.level > 0
	if s.recorder != nil {
		p.Split = c.split
		s.recorder.Proposal(v.Family, p)
	}
	if !c.split {
		s.reconstruct(v, c)
	}
	return min(whole, split)
}

// surelyCopy is the number of bits under which a copy is tried even where a split is likely.
const surelyCopy = 60

// searchChildren gives up once the cost has passed limit.
func (s *searcher) searchChildren(n node, limit float32) (cost float32) {
	for _, child := range n.children() {
		if cost += s.search(child); cost > limit {
			return infinite
		}
	}
	return cost
}

// load readies the searcher for a node, and sets the target with the best blend.
func (s *searcher) load(v *view) (blend [maxGuides]uint8, cost float32) {
	s.weight = 1
	if s.tuning.Varies() {
		s.weight = s.importance.at(v.node) * v.step * v.step
	}
	s.summaries[0].Words, s.summaries[1].Words = s.summaries[0].Words[:0], s.summaries[1].Words[:0]
	s.symbolPrices(s.symbolCosts[:v.BlendAt], v, 0)
	if s.recorder != nil && s.recorder.Handicaps != nil {
		kernel.Axpy(s.symbolCosts[:v.Symbols], s.recorder.Handicaps[v.Kind][v.level], BitCost)
	}
	blend = [maxGuides]uint8{noBlend, noBlend}
	if s.plane > 0 {
		blend, cost = s.chooseBlend(v)
	}
	s.setBlend(v, blend)
	return blend, cost
}

// A Proposal is what the proposal network is asked about a node, and what the search then finds.
type Proposal struct {
	// Input is the target's core and its border, in steps.
	Input    []float32
	Features [proposalFeatures]float32
	// Priors are the logits of the symbols and then of a split, to which the network's outputs are added.
	Priors []float32
	// Symbol is the best for the whole block that is not a copy, or -1 if that was not tried.
	Symbol int
	Split  bool

	logits []float32
}

func (p *Proposal) splitOdds() float32 { return p.logits[len(p.logits)-exact.Lanes] }

// propose asks the proposal network, which unlike a decoder sees the block itself.
func (s *searcher) propose(v *view, blend [maxGuides]uint8, copyCost float32) *Proposal {
	p, t := &s.proposals[v.level], &s.target
	if n := v.Proposal.Outputs; len(p.logits) != n || len(p.Input) != v.Proposal.Inputs {
		*p = Proposal{Input: make([]float32, v.Proposal.Inputs), Priors: make([]float32, n), logits: make([]float32, n)}
	}
	root := func(x float32) float32 { return float32(math.Sqrt(float64(x))) }
	unit := root(s.weight) / v.step
	kernel.Scale(p.Input[:v.Pixels], t.cores[0], unit)
	kernel.Scale(p.Input[v.Pixels:], s.blendBorder(v, blend), unit)
	p.Symbol, p.Features = -1, [proposalFeatures]float32{
		unit * root(t.leftOut), unit * root(t.energy), s.weight, v.features[nearbyFeature], v.features[trendFeature],
		float32(rangecoder.Count(s.tuning.Varies())), float32(rangecoder.Count(s.drawn)), float32(s.plane / 2),
	}
	if copyCost < infinite {
		p.Features[8], p.Features[9] = 1, root(copyCost)
	}
	if v.level > 0 {
		for i, child := range v.children() {
			p.Features[10+i] = unit * root(s.detail.at(child)) * float32(v.Side/2)
		}
	}
	kernel.Scale(p.Priors[:v.BlendAt], s.symbolCosts, -1/BitCost)
	p.Priors[v.BlendAt] = v.out[v.SummaryAt] / 2
	s.workspace.words.Set(p.Input)
	v.proposal.run(p.logits, &s.workspace.words, p.Features[:], nil, &s.workspace)
	kernel.Axpy(p.logits, p.Priors, 1)
	p.logits[len(p.logits)-exact.Lanes] -= hastySplit * s.haste
	return p
}

// shortlist returns the symbols that are proposed most, and are not copies, the favourite first.
func (s *searcher) shortlist(v *view, p *Proposal) []trial {
	logits, list := p.logits[:2*v.Classes], s.proposed[:0]
	top := logits[0]
	for _, l := range logits {
		if l > top {
			top = l
		}
	}
	floor := top - s.surprise
	for symbol, l := range logits {
		if l >= floor {
			if list = insert(list, s.rough, trial{symbol: symbol, cost: -l}); len(list) == s.rough {
				floor = -list[len(list)-1].cost
			}
		}
	}
	if len(list) == 0 {
		list = append(list, trial{})
	}
	s.proposed = list
	return list
}

// insert puts t in its place in a sorted list of at most size trials.
func insert(list []trial, size int, t trial) []trial {
	list = append(list, t)
	i := len(list) - 1
	for ; i > 0 && list[i-1].cost > t.cost; i-- {
		list[i] = list[i-1]
	}
	list[i] = t
	return list[:min(len(list), size)]
}

// chooseBlock codes the target with the best of some symbols, and returns the cost. It leaves c
// alone unless that is less than limit.
func (s *searcher) chooseBlock(v *view, c *choice, symbols []trial, limit float32) float32 {
	leftOut := s.errorCost(v, s.target.leftOut)
	if leftOut >= limit && limit < infinite {
		return limit
	}
	// Each trial in the list has a buffer, and the next takes the one that is left.
	ranked, free := s.ranked[:0], &s.buffers[0]
	for _, proposed := range symbols {
		if len(ranked) > 0 && s.symbolCosts[proposed.symbol] >= ranked[0].cost {
			continue
		}
		full := len(ranked) == s.close
		ranked = insert(ranked, s.close, s.transform(v, proposed.symbol, free))
		free = &s.buffers[len(ranked)]
		if full {
			free = ranked[:s.close+1][s.close].buffer
		}
	}
	s.ranked = ranked
	closer := s.closer[:0]
	for _, t := range ranked {
		if t.cost > ranked[0].cost+s.closeMargin {
			break
		}
		s.setScales(v, &t)
		if len(ranked) > 1 && ranked[1].cost <= ranked[0].cost+s.closeMargin {
			t.cost = t.fixed + s.estimate(v, &t)
		}
		closer = insert(closer, s.finalists, t)
	}
	s.closer = closer

	best := limit - leftOut
	for i, t := range closer {
		if t.cost > closer[0].cost+s.finalistMargin {
			break
		}
		if s.errorCost(v, s.target.energy) > refineAbove {
			s.refine(v, &t)
		}
		trying := &s.spare
		trying.symbol, trying.blend, trying.vector = t.symbol, c.blend, c.vector
		copy(trying.scales, t.buffer.scales[:v.Scales])
		cost := t.fixed + s.quantize(v, trying, t.buffer.residuals[:v.Functions], best-t.fixed)
		if cost < best || i == 0 && limit == infinite {
			copy(trying.predicted, t.buffer.predicted[:v.Functions])
			best, *c, *trying = cost, *trying, *c
		}
	}
	return min(best+leftOut, limit)
}
