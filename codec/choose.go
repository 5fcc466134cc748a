package codec

import (
	"github.com/natprior/natprior/internal/kernel"
)

// chooseBlock fills in the best way found to code v whole. It returns the cost,
// without what a large block leaves out, and the part of that which is rate.
// Both are infinite for a block not worth trying.
func (s *searcher) chooseBlock(v *view, c *choice) (cost, rate float32) {
	s.prices.classes = s.symbolPrices(s.prices.classes, v, v.classAt, v.classes)
	if handicaps := s.handicaps[v.kind]; handicaps != nil {
		kernel.Axpy(s.prices.classes, handicaps[v.firstClass:], bitCost)
	}
	c.blend = [maxGuides]uint8{noBlend, noBlend}
	var blendPrice float32
	if s.plane > 0 {
		c.blend, blendPrice = s.chooseBlend(v)
	}
	if size := s.Block << v.level; s.blendTarget(c.blend) > maxLeftOut*float32(size*size) {
		return infinite, infinite
	}
	trials := s.shortlist(v)
	cost = infinite
	for i, t := range trials[:min(len(trials), finalists)] {
		if i > 0 && t.cost > trials[0].cost+s.finalistMargin {
			break
		}
		coefficients := s.ranking.coefficients.Row(t.class)
		kernel.MulVector(coefficients, s.target.Data, s.forward[v.kind][v.firstClass+t.class])
		coefficients = coefficients[:s.coded]
		distortion := kernel.Dot(coefficients, coefficients)
		total, empty := s.prices.classes[t.class]+s.flagPrice(v, v.emptyAt+t.class, true)+distortion, true
		price := s.prices.classes[t.class] + s.flagPrice(v, v.emptyAt+t.class, false)
		if coded := price + s.quantize(s.kept, v, t.class, coefficients, min(total, cost)-price); coded < total {
			total, empty, distortion = coded, false, 0
			for j, x := range coefficients {
				x -= float32(s.kept[j])
				distortion += x * x
			}
		}
		if i == 0 || total < cost {
			cost, rate, c.class, c.empty = total, total-distortion, t.class, empty
			c.values, s.kept = s.kept, c.values
		}
	}
	return cost + blendPrice, rate + blendPrice
}

// chooseBlend returns the shares of the guides to take out of a chroma block,
// and their price. It judges them with the likeliest class.
func (s *searcher) chooseBlend(v *view) (blend [maxGuides]uint8, price float32) {
	likeliest := leastAt(s.prices.classes)
	cheapest := [maxGuides]uint8{noBlend, noBlend}
	for g := range s.plane {
		prices := s.symbolPrices(s.prices.blends[g], v, v.blendAt+g*len(blends), len(blends))
		s.prices.blends[g], cheapest[g] = prices, uint8(leastAt(prices))
	}
	priceOf := func(blend [maxGuides]uint8) (price float32) {
		for g, b := range blend[:s.plane] {
			price += s.prices.blends[g][b]
		}
		return price
	}

	// Descend on the energy of the coefficients, in which the first, as the
	// cheapest to code, counts little.
	s.half.Resize(s.plane+2, s.dims)
	planes, mixed := s.half.Slice(0, s.plane+1, 0, s.dims), s.half.Row(s.plane+1)
	for p := range s.plane + 1 {
		kernel.MulVector(planes.Row(p), s.targets.Row(p), s.forward[v.kind][v.firstClass+likeliest])
	}
	products := s.leftOut
	for p := range s.plane + 1 {
		for q := range s.plane + 1 {
			products[p][q] += kernel.Dot(planes.Row(p), planes.Row(q)) - 0.75*planes.Row(p)[0]*planes.Row(q)[0]
		}
	}
	blend = cheapest
	least := s.blendedEnergy(&products, blend) + priceOf(blend)
	for round := range 2*s.plane - 1 {
		g := round % s.plane
		for b := range uint8(len(blends)) {
			next := blend
			next[g] = b
			if cost := s.blendedEnergy(&products, next) + priceOf(next); cost < least {
				blend, least = next, cost
			}
		}
	}
	if blend == cheapest {
		return blend, priceOf(blend)
	}
	costOf := func(blend [maxGuides]uint8) float32 {
		copy(mixed, planes.Row(s.plane))
		for g, b := range blend[:s.plane] {
			kernel.Axpy(mixed, planes.Row(g), -shareOf(b))
		}
		return priceOf(blend) + s.blendedEnergy(&s.leftOut, blend) + s.estimate(v, likeliest, mixed[:s.coded])
	}
	if costOf(cheapest) <= costOf(blend) {
		blend = cheapest
	}
	return blend, priceOf(blend)
}
