package merge

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// The flow is found from the coarsest level to the finest. At each, Lucas-Kanade measurements of
// every block are fitted by one affine motion, and by a smooth field of what the blocks do besides.

// A measurement says that a displacement u costs uᵀ precision u - 2 pull·u.
type measurement struct {
	precision tensor
	pull      vector
	// mean is that of the other frame's luma over the block.
	mean float32
}

// A motion says where each block of the reference lies in another frame. It holds scratch memory.
type motion struct {
	frame  *Frame
	affine affine
	// flow has each block's whole displacement.
	flow []vector
	// gain and offset bring the frame's luma to the exposure of the reference.
	gain, offset float32
	usualGain    float64
	// unlike says that no gain does so.
	unlike bool

	measurements []measurement
	spare, links []vector
	strip        [1]kernel.Matrix
	sums         kernel.Matrix
}

// align finds the motion of a frame against the reference's templates.
func (m *motion) align(reference *Frame, templates []template, frame *Frame) {
	m.frame, m.usualGain = frame, frame.Unit/reference.Unit
	m.gain, m.offset, m.unlike = float32(m.usualGain), 0, false
	coarsest := len(templates) - 1
	m.affine = affine{shift: search(templates[coarsest].level, frame.levels[coarsest])}
	for l := coarsest; l >= 0; l-- {
		t, luma := &templates[l], []tiling.Map{frame.levels[l].luma}
		if l == coarsest {
			m.flow = resized(m.flow, len(t.means))
			for i := range m.flow {
				m.flow[i] = m.affine.shift
			}
		} else {
			m.enlarge(templates[l+1].blocks, t.blocks)
			m.borrow(t, luma)
		}
		for range min(2+l, 3) {
			m.measure(t, luma)
			m.fitAffine(t.blocks)
			m.fitField(t.blocks)
		}
		m.settle(t.blocks)
		m.fitExposure(t)
	}
}

// enlarge takes the motion to the next finer level.
func (m *motion) enlarge(coarse, fine image.Point) {
	m.affine.shift = m.affine.shift.times(2)
	m.spare = resized(m.spare, fine.X*fine.Y)
	for by := range fine.Y {
		for bx := range fine.X {
			parent := m.flow[min(by/2, coarse.Y-1)*coarse.X+min(bx/2, coarse.X-1)]
			offset := centreOf(bx, by).minus(centreOf(bx/2, by/2).times(2))
			m.spare[by*fine.X+bx] = parent.times(2).plus(m.affine.change(offset))
		}
	}
	m.flow, m.spare = m.spare, m.flow
}

// borrow gives each block the displacement of a neighbour, if that is another and fits far better.
// This moves the edges of moving things to where they belong, which small steps cannot do.
func (m *motion) borrow(t *template, luma []tiling.Map) {
	const distinct, better = 0.25, 0.85
	m.strip[0].Resize(block, block)
	misfit := func(bx, by int, u vector) float32 {
		rough().fetch(m.strip[:], 0, 0, luma, cornerOf(bx, by).plus(u))
		kernel.Affine(m.strip[0].Data, m.strip[0].Data, m.gain, m.offset)
		corner := image.Pt(bx, by).Mul(block)
		return kernel.Distance(m.strip[0].Data, t.luma.View(image.Rect(0, 0, block, block).Add(corner)).Matrix)
	}
	for _, step := range []int{-1, 1} {
		for n := range m.flow {
			i := n
			if step > 0 {
				i = len(m.flow) - 1 - n
			}
			bx, by, least := i%t.blocks.X, i/t.blocks.X, float32(-1)
			for _, at := range [...]image.Point{{bx + step, by}, {bx, by + step}} {
				if !at.In(image.Rectangle{Max: t.blocks}) {
					continue
				}
				if u := m.flow[at.Y*t.blocks.X+at.X]; u.minus(m.flow[i]).squared() > distinct {
					if least < 0 {
						least = misfit(bx, by, m.flow[i])
					}
					if cost := misfit(bx, by, u); cost < better*least {
						m.flow[i], least = u, cost
					}
				}
			}
		}
	}
}

// measure linearizes each block's misfit about its displacement. What is left of that misfit stands
// for the noise, so a block that is hidden in the other frame has little say.
func (m *motion) measure(t *template, luma []tiling.Map) {
	// Smoothing leaves about so many independent values in a block.
	const independent, leastMisfit = 12, 1e-7
	width := t.blocks.X * block
	m.measurements = resized(m.measurements, len(m.flow))
	m.strip[0].Resize(block, width)
	m.sums.Resize(4, width)
	for by := range t.blocks.Y {
		flow := m.flow[by*t.blocks.X:][:t.blocks.X]
		for bx, u := range flow {
			rough().fetch(m.strip[:], bx*block, 0, luma, cornerOf(bx, by).plus(u))
		}
		clear(m.sums.Data)
		for row := range block {
			y, d := by*block+row, m.strip[0].Row(row)
			kernel.Combine(d, d, t.luma.Run(y, 0, width), m.gain, -1)
			kernel.Axpy(m.sums.Row(0), d, 1)
			kernel.AddProduct(m.sums.Row(1), d, d)
			kernel.AddProduct(m.sums.Row(2), d, t.gradients[0].Row(y))
			kernel.AddProduct(m.sums.Row(3), d, t.gradients[1].Row(y))
		}
		means := blockMeans(m.sums)
		for bx, u := range flow {
			i, mean, at := by*t.blocks.X+bx, means[0][bx], centreOf(bx, by).plus(u)
			weight := independent / (max(means[1][bx]-mean*mean, 0) + leastMisfit)
			if !(at.x > 0 && at.y > 0 && at.x < float32(t.size.X) && at.y < float32(t.size.Y)) {
				weight = 0
			}
			precision := t.tensors[i].times(weight)
			slope := vector{means[2][bx], means[3][bx]}.minus(t.slopes[i].times(mean))
			m.measurements[i] = measurement{precision, precision.apply(u).minus(slope.times(weight)),
				(mean + t.means[i]) / m.gain}
		}
	}
}
