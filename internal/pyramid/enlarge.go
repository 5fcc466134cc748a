package pyramid

import "github.com/natprior/natprior/internal/kernel"

// under returns the part of a plane of the next coarser level that bilinear
// interpolation of the given level reads: half its size, and one more pixel on
// every side.
func (p *Pyramid) under(level int, coarse kernel.Matrix) kernel.Matrix {
	fine := p.Level[level].Pixels()
	at := fine.Min.Div(2).Sub(p.Level[level+1].Pixels().Min)
	return coarse.Slice(at.Y-1, at.Y+fine.Dy()/2+1, at.X-1, at.X+fine.Dx()/2+1)
}

// between returns the coarse rows that fine row y lies a quarter and three
// quarters of a pixel from.
func between(coarse kernel.Matrix, y int) (near, far []float32) {
	return coarse.Row(y/2 + 1), coarse.Row(y/2 + 2*(y&1))
}

// Enlarge sets fine, shaped like the planes of level, by bilinear
// interpolation of coarse, shaped like those of the next coarser level.
func (p *Pyramid) Enlarge(level int, fine, coarse kernel.Matrix) {
	coarse = p.under(level, coarse)
	p.rows.Resize(2, fine.Cols+2)
	narrow, wide := p.rows.Row(0)[:coarse.Cols], p.rows.Row(1)
	for y := range fine.Rows {
		near, far := between(coarse, y)
		kernel.Combine(narrow, near, far, 0.75, 0.25)
		kernel.Stretch(wide, narrow)
		copy(fine.Row(y), wide[1:])
	}
}

// EnlargeBack takes the gradient fine back through Enlarge and sets coarse.
func (p *Pyramid) EnlargeBack(level int, fine, coarse kernel.Matrix) {
	clear(coarse.Data)
	coarse = p.under(level, coarse)
	p.rows.Resize(2, fine.Cols+6)
	narrow, wide := p.rows.Row(0)[:coarse.Cols], p.rows.Row(1)
	clear(wide)
	for y := range fine.Rows {
		copy(wide[3:], fine.Row(y))
		for x := range narrow {
			w := wide[2*x:][:4]
			narrow[x] = 0.25*(w[0]+w[3]) + 0.75*(w[1]+w[2])
		}
		near, far := between(coarse, y)
		kernel.Axpy(near, narrow, 0.75)
		kernel.Axpy(far, narrow, 0.25)
	}
}
