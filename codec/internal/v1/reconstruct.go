package v1

import "github.com/natprior/natprior/codec/internal/v1/integer"

// maxSample bounds what a block adds to its mean. No image comes near it.
const maxSample = 1 << 22

// blendBorder returns the view's border less the shares of its guides' borders.
func (t *tile) blendBorder(v *view, blend [maxGuides]uint8) []int32 {
	border := v.borders[t.plane]
	for g, b := range blend[:t.plane] {
		if b == noBlend {
			continue
		}
		for i, guide := range v.borders[g] {
			t.blended[i] = border[i] + (1<<(blendBits-1)-blends[b]*guide)>>blendBits
		}
		border = t.blended[:t.border]
	}
	return border
}

// reconstruct writes a block's samples and cells.
func (t *tile) reconstruct(v *view, c *choice) {
	block := t.sum[:t.dims]
	t.of(v.family, predictorPart).Accumulate(block, t.zeros, t.blendBorder(v, c.blend), c.class*t.border)
	integer.Rescale(block, block, weightBits, -maxSample, maxSample)
	record := cell{class: int32(v.firstClass + c.class), blend: c.blend}
	if !c.empty {
		residual := t.residual[:t.dims]
		for _, value := range c.values[:t.coded] {
			record.activity, record.count = record.activity+min(abs(value), maxPooled), record.count+flag(value != 0)
		}
		t.of(v.family, basisPart).Accumulate(residual, t.zeros, c.values[:t.coded], c.class*t.dims)
		integer.Rescale(residual, residual, int32(basisBits-pixelBits+v.level), -maxSample, maxSample)
		for j, r := range residual {
			block[j] += r
		}
		record.activity, record.count = record.activity<<4>>(2*v.level), record.count<<4>>(2*v.level)
	}
	t.paint(v, c, block)
	for y := range 1 << v.level {
		cells := t.cells[t.plane][(v.y+y)*t.cols+v.x:][:1<<v.level]
		for x := range cells {
			cells[x] = record
		}
	}
}

// paint enlarges a block to the node's size, down the columns and then along
// the rows, and adds the mean and the guides' shares.
func (t *tile) paint(v *view, c *choice, block []int32) {
	n, size := t.Block, t.Block<<v.level
	at, mean := (v.y*t.stride+v.x)*n, v.means[t.plane]
	samples := t.samples[t.plane][at:]
	if v.level > 0 {
		e := &t.enlargers[v.level]
		integer.MulRounded(t.columns, n, size, e.down, block, n, n, enlargeBits, maxSample, 0)
		integer.MulRounded(samples, t.stride, size, t.columns, e.along, n, size, enlargeBits, maxSample, mean)
	} else {
		for y := range n {
			row := samples[y*t.stride:][:n]
			for x, value := range block[y*n:][:len(row)] {
				row[x] = value + mean
			}
		}
	}
	for g, b := range c.blend[:t.plane] {
		if b != noBlend {
			integer.AddShare(samples, t.samples[g][at:], t.stride, size, v.means[g], blends[b])
		}
	}
}

// An enlarger has a table of interpolation, n × size, and its transpose.
type enlarger struct{ along, down []int32 }

func newEnlarger(table *integer.Table, size int) enlarger {
	n := table.Rows
	e := enlarger{make([]int32, n*size), make([]int32, n*size)}
	for i := range n {
		for j, v := range table.Data[i*table.Cols:][:size] {
			e.along[i*size+j], e.down[j*n+i] = table.Gain[i]*int32(v), table.Gain[i]*int32(v)
		}
	}
	return e
}
