package lossy

import (
	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// A cost is weighted squared error, in steps, plus BitCost times bits. That is the slope at which
// the step's error trades against rate.
const BitCost = 0.35

// setPrices is the length of one set's part of a priceTable.
const setPrices = setContexts * Buckets

// A priceTable has the cost of a level, with its sign, by context and bucket.
type priceTable [Contexts * Buckets]float32

// refresh prices the contexts that have changed.
func (p *priceTable) refresh(t *tile) {
	for context, changed := range t.changed {
		if !changed {
			continue
		}
		prices, chances := p[context*Buckets:][:Buckets], &t.chances[context]
		t.changed[context] = false
		if context >= firstFlagSet*setContexts {
			prices[0], prices[1] = BitCost*chances[0].Cost(false), BitCost*chances[0].Cost(true)
			continue
		}
		var passed float32
		for bucket, chance := range chances {
			_, extra := rangecoder.BucketStart(bucket)
			prices[bucket] = BitCost * (passed + chance.Cost(false) + float32(extra+min(bucket, 1)))
			passed += chance.Cost(true)
		}
	}
}

// flag returns the costs of ending a block before a group, and of going on.
func (p *priceTable) flag(group int, scale, run float32) (end, more float32) {
	at := contextOf(firstFlagSet+min(group, 1), flagGain*scale, 0, run) * Buckets
	return p[at], p[at+1]
}

// symbolPrices sets dst to the costs of the symbols whose logits start at output at.
func (t *tile) symbolPrices(dst []float32, v *view, at int) {
	_, total := t.weigh(v, at, len(dst))
	kernel.Affine(dst, t.surprises[:len(dst)], BitCost, BitCost*(rangecoder.Log2(float32(total))-exact.WeightBits))
}
