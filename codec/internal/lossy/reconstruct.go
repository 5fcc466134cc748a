package lossy

import (
	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// blendBorder returns the view's border less the shares of its guides' borders.
func (t *tile) blendBorder(v *view, blend [maxGuides]uint8) []float32 {
	border := v.borders[t.plane]
	for g, b := range blend[:t.plane] {
		if b != noBlend {
			exact.AddScaled(t.blended[:v.Border], border, v.borders[g], -shares[b])
			border = t.blended[:v.Border]
		}
	}
	return border
}

// setBorder leaves the blended border in the tile's words.
func (t *tile) setBorder(v *view, blend [maxGuides]uint8) {
	t.words.Set(t.blendBorder(v, blend))
	t.turned.Words = t.turned.Words[:0]
}

// orientedBorder returns the border of setBorder as a symbol's class sees it.
func (t *tile) orientedBorder(v *view, symbol int) *exact.Vector {
	if symbol%2 == 0 {
		return &t.words
	}
	words, half := t.words.Words, v.Lines*v.Arm
	if len(t.turned.Words) == 0 {
		t.turned.Words = append(append(append(t.turned.Words, words[half:2*half]...), words[:half]...),
			words[2*half:]...)
		t.turned.Unit = t.words.Unit
	}
	return &t.turned
}

// synthesize sets core to the sum of a class's functions, given their weights times their norms.
func (t *tile) synthesize(core []float32, class *class, weights []float32) {
	t.workspace.words.Set(weights)
	class.basis.Mul(core, zeros[:], &t.workspace.words, exact.NoFloor)
}

// reconstruct writes a block's samples and cells.
func (t *tile) reconstruct(v *view, c *choice) {
	class, q, n := &v.classes[c.symbol/2], t.quantizer(v, c.symbol/2), v.Core
	weights, block, spare := t.columns[:v.Functions], t.core, t.full
	exact.AddProducts(weights, c.predicted, c.values, q.steps, class.norms, v.step)
	t.synthesize(block, class, weights)
	if c.symbol%2 == 1 {
		kernel.TransposeTo(kernel.View(n, n, spare), kernel.View(n, n, block))
		block, spare = spare, block
	}
	if n < v.Side {
		exact.MulDense(t.columns, v.enlargeT, block, v.Side, n, n)
		exact.MulDense(spare, t.columns, v.enlarge, v.Side, n, v.Side)
		block = spare
	}
	t.paint(v, c, block)

	record := cell{symbol: uint16(v.firstSymbol + c.symbol), blend: c.blend, vector: c.vector}
	count := 0
	for j, value := range c.values[:c.groups*GroupSize] {
		record.activity += float32(exact.Abs(value) * q.steps[j])
		count += rangecoder.Count(value != 0)
	}
	share := t.cellShare(v.Side)
	record.activity, record.count = record.activity*v.step*share, float32(count)*share
	t.record(v.node, record)
}

// cellShare takes a sum over a block to a cell's units.
func (t *tile) cellShare(side int) float32 {
	unit := t.Families[Luma][t.levels-1].Core
	return float32(2*unit*unit) / float32(side*side)
}

func (t *tile) record(n node, record cell) {
	at, side := n.y*t.cols+n.x, 1<<n.level
	first := t.cells[t.plane][at:][:side]
	for x := range first {
		first[x] = record
	}
	for y := 1; y < side; y++ {
		copy(t.cells[t.plane][at+y*t.cols:], first)
	}
}

// paint adds to a block what it was coded less: an earlier block, or the mean and the guides' shares.
func (t *tile) paint(v *view, c *choice, block []float32) {
	at, plane := (v.y*t.stride+v.x)*t.Cell, t.samples[t.plane]
	samples := plane[at:]
	if c.vector != (vector{}) {
		exact.AddSquare(samples, plane[at+c.vector.offset(t.stride):], t.stride, block, v.Side, v.Side, 0, 1)
		return
	}
	stride, offset, painted := v.Side, v.means[t.plane], false
	for g, b := range c.blend[:t.plane] {
		if b != noBlend {
			offset -= float32(shares[b] * v.means[g])
			exact.AddSquare(samples, t.samples[g][at:], t.stride, block, stride, v.Side, offset, shares[b])
			block, stride, offset, painted = samples, t.stride, 0, true
		}
	}
	if !painted {
		exact.AddSquare(samples, samples, t.stride, block, stride, v.Side, offset, 0)
	}
}
