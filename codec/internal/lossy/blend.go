package lossy

import (
	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
)

// A gram has the products of what is left to code of each plane's block.
type gram [1 + maxGuides][1 + maxGuides]float32

// energy returns that of a plane less a blend of its guides.
func (g *gram) energy(plane int, blend [maxGuides]uint8) float32 {
	energy := g[plane][plane]
	for i, b := range blend[:plane] {
		sum := -2 * g[plane][i]
		for k, other := range blend[:plane] {
			sum += shares[other] * g[i][k]
		}
		energy += shares[b] * sum
	}
	return max(energy, 0)
}

// chooseBlend returns the shares of the guides to take out of a chroma block, and their cost. It
// judges them with the likeliest symbol.
func (s *searcher) chooseBlend(v *view) (blend [maxGuides]uint8, cost float32) {
	cheapest := [maxGuides]uint8{noBlend, noBlend}
	for g := range s.plane {
		s.symbolPrices(s.blendCosts[g][:], v, v.BlendAt+g*BlendSymbols)
		cheapest[g] = uint8(kernel.Cheapest(s.blendCosts[g][:], zeros[:]))
	}
	costOf := func(blend [maxGuides]uint8) (cost float32) {
		for g, b := range blend[:s.plane] {
			cost += s.blendCosts[g][b]
		}
		return cost
	}
	symbol := kernel.Cheapest(s.symbolCosts[:v.BlendAt], zeros[:])
	if v.IsCopy(symbol) {
		symbol = 0
	}
	inside, outside := s.analysePlanes(v, symbol)

	// Descend on the energy, in which the first coefficient, as the cheapest to code, counts little.
	for p := range s.plane + 1 {
		for q := range s.plane + 1 {
			inside[p][q] += outside[p][q] - 0.75*s.weight*s.buffers[p].residuals[0]*s.buffers[q].residuals[0]
		}
	}
	blend = cheapest
	for round := range 2*s.plane - 1 {
		g, least := round%s.plane, infinite
		// The energy is a parabola in one share.
		blend[g] = noBlend
		slope := inside[s.plane][g]
		for k, other := range blend[:s.plane] {
			slope -= shares[other] * inside[g][k]
		}
		for b, share := range shares {
			if cost := share*(share*inside[g][g]-2*slope) + s.blendCosts[g][b]; cost < least {
				blend[g], least = uint8(b), cost
			}
		}
	}
	if blend == cheapest {
		return blend, costOf(blend)
	}
	estimate := func(blend [maxGuides]uint8) float32 {
		t, n := trial{symbol: symbol, buffer: &s.buffers[1+maxGuides]}, v.Functions
		copy(t.buffer.residuals, s.buffers[s.plane].residuals[:n])
		copy(t.buffer.predicted, s.buffers[s.plane].predicted[:n])
		for g, b := range blend[:s.plane] {
			kernel.Axpy(t.buffer.residuals[:n], s.buffers[g].residuals, -shares[b])
			kernel.Axpy(t.buffer.predicted[:n], s.buffers[g].predicted, -shares[b])
		}
		s.setScales(v, &t)
		return costOf(blend) + outside.energy(s.plane, blend) + s.estimate(v, &t)
	}
	if estimate(cheapest) <= estimate(blend) {
		blend = cheapest
	}
	return blend, costOf(blend)
}

// analysePlanes leaves in the first buffers the coefficients of each plane up to the present one. It
// returns the costs of their products, and of the products of what the basis leaves out.
func (s *searcher) analysePlanes(v *view, symbol int) (inside, outside gram) {
	n, area, t := v.Functions, v.Side*v.Side, &s.target
	weight := s.quantizer(v, symbol/2).lastWeight
	if v.Core < v.Side && s.tuning.Varies() {
		weight = s.lowWeights(v).highest
	}
	for p := range s.plane + 1 {
		plane, pixels, b := s.samples[p], s.blocks[p][:area], &s.buffers[p]
		if p == s.plane {
			plane = s.source[p]
		}
		s.readBlock(pixels, plane, v, v.means[p])
		s.reduce(t.cores[0], pixels, v)
		s.words.Set(v.borders[p])
		for _, stale := range [...]*exact.Vector{&t.words[0], &t.words[1], &s.turned} {
			stale.Words = stale.Words[:0]
		}
		s.transform(v, symbol, b)
		for q := range p + 1 {
			inside[p][q] = s.weight * kernel.Dot(b.residuals[:n], s.buffers[q].residuals)
			if n < area {
				rest := kernel.Dot(pixels, s.blocks[q]) - kernel.Dot(b.transformed[:n], s.buffers[q].transformed)
				outside[p][q] = s.errorCost(v, weight*rest)
			}
			inside[q][p], outside[q][p] = inside[p][q], outside[p][q]
		}
	}
	return inside, outside
}
