package pyramid

import "github.com/natprior/natprior/internal/kernel"

// SetPrecision fills every level's Precision. It hands precision a row of each
// plane's map, holding the local means of the noisy planes, to be replaced in
// place. Nil stands for noise that is the same everywhere.
func (p *Pyramid) SetPrecision(precision func(rows [][]float32)) {
	rows := make([][]float32, len(p.Level[0].Noisy))
	for i := range p.Level {
		l := &p.Level[i]
		if precision == nil {
			for _, m := range l.Precision {
				clear(m.Data)
				kernel.Affine(m.Data, m.Data, 0, 1)
			}
			continue
		}
		for c, plane := range l.Noisy {
			p.localMeans(l.Precision[c], plane)
		}
		for y := range l.Precision[0].Rows {
			for c := range rows {
				rows[c] = l.Precision[c].Row(y)
			}
			precision(rows)
		}
	}
}

// localMeans sets dst to the means of 3×3 cells of plane, weighted 1, 2, 1.
func (p *Pyramid) localMeans(dst, plane kernel.Matrix) {
	p.rows.Resize(5, plane.Cols/2)
	cells := func(y int) []float32 { return p.rows.Row(y % 3)[:plane.Cols/Cell] }
	upper, lower := p.rows.Row(3), p.rows.Row(4)
	for y := range plane.Rows / Cell {
		kernel.Halve(upper, plane.Row(Cell*y), plane.Row(Cell*y+1))
		kernel.Halve(lower, plane.Row(Cell*y+2), plane.Row(Cell*y+3))
		kernel.Halve(cells(y), upper, lower)
		if y < 2 {
			continue
		}
		column := upper[:plane.Cols/Cell]
		Blend(column, cells(y-2), cells(y-1), cells(y))
		Blend(dst.Row(y-2), column, column[1:], column[2:])
	}
}

// Blend sets dst = (a + 2b + c)/4.
func Blend(dst, a, b, c []float32) {
	kernel.Combine(dst, a, c, 0.25, 0.25)
	kernel.Axpy(dst, b, 0.5)
}
