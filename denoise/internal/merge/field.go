package merge

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// fitField sets the flow to the affine motion plus a field that is smooth, except at edges.
func (m *motion) fitField(blocks image.Point) {
	// Neighbours pull on a block with the precision stiffness, which falls once they differ by more
	// than edge. The affine motion pulls with the precision anchor. No step is longer than reach.
	const stiffness, edge, anchor, reach, sweeps = 10, 0.3, 0.05, 1.5, 6
	m.spare, m.links = resized(m.spare, len(m.flow)), resized(m.links, len(m.flow))
	field := m.spare
	for by := range blocks.Y {
		for bx := range blocks.X {
			i, whole := by*blocks.X+bx, m.affine.at(centreOf(bx, by))
			field[i] = m.flow[i].minus(whole)
			m.measurements[i].pull = m.measurements[i].pull.minus(m.measurements[i].precision.apply(whole))
		}
	}
	// A block's links are those to the right and down.
	link := func(i, j int, exists bool) float32 {
		if !exists {
			return 0
		}
		return stiffness / (1 + field[i].minus(field[j]).squared()/(edge*edge))
	}
	for by := range blocks.Y {
		for bx := range blocks.X {
			i := by*blocks.X + bx
			m.links[i] = vector{link(i, i+1, bx+1 < blocks.X), link(i, i+blocks.X, by+1 < blocks.Y)}
		}
	}
	last := len(field) - 1
	for range sweeps {
		// Taking every other block in turn keeps one's result from waiting for the last one's.
		for first := range 2 {
			for by := range blocks.Y {
				for i := by*blocks.X + (first+by)%2; i < (by+1)*blocks.X; i += 2 {
					p, links := &m.measurements[i], m.links[i]
					pull := p.pull.plus(field[min(i+1, last)].times(links.x))
					pull = pull.plus(field[min(i+blocks.X, last)].times(links.y))
					total := anchor + links.x + links.y
					if i > 0 {
						pull, total = pull.plus(field[i-1].times(m.links[i-1].x)), total+m.links[i-1].x
					}
					if above := i - blocks.X; above >= 0 {
						pull, total = pull.plus(field[above].times(m.links[above].y)), total+m.links[above].y
					}
					xx, xy, yy := p.precision.xx+total, p.precision.xy, p.precision.yy+total
					field[i] = tensor{yy, -xy, xx}.apply(pull).times(1 / max(xx*yy-xy*xy, total*total))
				}
			}
		}
	}
	for by := range blocks.Y {
		for bx := range blocks.X {
			i := by*blocks.X + bx
			step := m.affine.at(centreOf(bx, by)).plus(field[i]).minus(m.flow[i])
			if length := step.squared(); length > reach*reach {
				step = step.times(reach / float32(math.Sqrt(float64(length))))
			}
			m.flow[i] = m.flow[i].plus(step)
		}
	}
}

// settle shrinks the flow to the affine motion where it is no further from that than the noise of
// the measurements would take it, as it is all over a still scene.
func (m *motion) settle(blocks image.Point) {
	const firmness, beyondNoise = 2, 0.4
	if blocks.X < 2 {
		return
	}
	evidence, spare := kernel.NewMatrix(blocks.Y, blocks.X), kernel.NewMatrix(blocks.Y, blocks.X)
	whole := func(i int) vector { return m.affine.at(centreOf(i%blocks.X, i/blocks.X)) }
	for i, u := range m.flow {
		own := u.minus(whole(i))
		pull := m.measurements[i].precision.apply(own)
		evidence.Data[i] = own.x*pull.x + own.y*pull.y
	}
	for range 2 {
		smooth(spare, evidence)
		smooth(evidence, spare)
	}
	for i, u := range m.flow {
		excess := firmness * max(evidence.Data[i]-beyondNoise, 0)
		m.flow[i] = u.minus(u.minus(whole(i)).times(1 / (1 + excess)))
	}
}
