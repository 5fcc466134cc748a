package merge

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// What only the reference shows stays in it, whole. The exception is what nobody wants in a picture
// that is merged from many: the trail of a satellite or of a cosmic ray, which is thin, bright, and
// lies on the very ground that all other frames show there.

// A Transient is a pixel of such a trail. The ground lies at At ± Side.
type Transient struct{ At, Side image.Point }

// A transientFinder has the two greatest and the sum of the luma's differences at each pixel.
type transientFinder struct {
	frames                int
	greatest, second, sum kernel.Matrix
}

func (t *transientFinder) add(m *Merger, c *comparison) {
	if !m.FindTransients {
		return
	}
	d := c.differences[0]
	t.frames++
	if t.frames == 1 {
		t.greatest, t.second, t.sum = d.Clone(), d.Clone(), kernel.NewMatrix(d.Rows, d.Cols)
		kernel.Fill(t.greatest.Data, -math.MaxFloat32)
		kernel.Fill(t.second.Data, -math.MaxFloat32)
	}
	present := make([]float32, d.Cols)
	for y, row := range kernel.Rows(d) {
		// A frame that does not reach a place vouches for whatever the reference has there.
		spread(present, c.present.Row(y/cell))
		kernel.Product(present, present, row)
		greatest, second := t.greatest.Row(y), t.second.Row(y)
		for x, v := range present {
			greatest[x], second[x] = max(greatest[x], v), max(second[x], min(greatest[x], v))
		}
		kernel.Axpy(t.sum.Row(y), present, 1)
	}
}

func (t *transientFinder) find(m *Merger) (found []Transient) {
	// In deviations of the noise, a trail stands bright above every other frame, and its ground
	// agrees with their mean to within flat. It is at most 2·reach pixels wide, with its skirt.
	const bright, flat, reach, skirt = 5, 3.5, 6, 2
	if t.frames < 2 {
		return nil
	}
	if t.frames > 2 {
		// One of so many may have a trail of its own there.
		kernel.Axpy(t.sum.Data, t.greatest.Data, -1)
		t.frames, t.greatest = t.frames-1, t.second
	}
	luma, inside := &m.reference.Planes[0], image.Rectangle{Max: m.reference.size()}
	others := func(p image.Point) float32 { return luma.At(p.X, p.Y)[0] + t.sum.Row(p.Y)[p.X]/float32(t.frames) }
	taken := map[image.Point]bool{}
	for y := range inside.Max.Y {
		for x, greatest := range t.greatest.Row(y)[:inside.Max.X] {
			variance := m.variances.Row(y / cell)[x/cell]
			if greatest >= 0 || greatest*greatest < bright*bright*variance {
				continue
			}
			at := image.Pt(x, y)
			level := func(v float32) bool { return (v-others(at))*(v-others(at)) < flat*flat*variance }
			isGround := func(p image.Point) bool { return p.In(inside) && level(luma.At(p.X, p.Y)[0]) }
			for _, side := range []image.Point{{reach, 0}, {0, reach}, {reach, reach}, {reach, -reach}} {
				if !isGround(at.Add(side)) || !isGround(at.Sub(side)) {
					continue
				}
				for i := range (2*skirt + 1) * (2*skirt + 1) {
					p := at.Add(image.Pt(i%(2*skirt+1)-skirt, i/(2*skirt+1)-skirt))
					// A star beside the trail is in the other frames too.
					if !taken[p] && isGround(p.Add(side)) && isGround(p.Sub(side)) && level(others(p)) {
						taken[p], found = true, append(found, Transient{p, side})
					}
				}
				break
			}
		}
	}
	return found
}
