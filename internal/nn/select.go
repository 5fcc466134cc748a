package nn

import "github.com/natprior/natprior/internal/kernel"

// In these operations each point picks its own weights from a bank: a parameter of one row that holds
// vectors or matrices one after another. Picks are whole numbers in a map that does not learn, and a negative
// one picks nothing.

// Embed returns the sum of the vectors of the given width that a point picks.
func (g *Graph) Embed(picks, bank *Node, width int) *Node {
	return g.add(embed{}, picks.Grid, width, picks, bank)
}

type embed struct{ pointwise }

func (embed) each(t *task, at run, visit func(point, start int)) {
	for i, pick := range t.in[0].values(at) {
		if pick >= 0 {
			visit(i/t.in[0].Width, int(pick)*t.out.Width)
		}
	}
}

func (o embed) forward(t *task, at run) {
	out, bank := t.out.matrix(at), t.weights(1).Data
	clear(out.Data)
	o.each(t, at, func(point, start int) { kernel.Axpy(out.Row(point), bank[start:], 1) })
}

func (o embed) backward(t *task, at run) {
	d := t.dOut.matrix(at)
	o.each(t, at, func(point, start int) { kernel.Axpy(t.dIn[1].Data[start:][:d.Cols], d.Row(point), 1) })
}

// Select multiplies rows values of x by a matrix of rows × cols. A point has two picks: the matrix, and
// the place of the first of those values.
func (g *Graph) Select(x, picks, bank *Node, rows, cols int) *Node {
	return g.add(selection{rows: rows}, x.Grid, cols, x, picks, bank)
}

type selection struct {
	pointwise
	rows int
}

// each visits the values of x that are picked, with the start of the bank's row for each.
func (o selection) each(t *task, at run, visit func(point, column, start int, x float32)) {
	x, picks, learns := t.in[0].matrix(at), t.in[1].matrix(at), t.learns(0)
	for point := range x.Rows {
		matrix, first := int(picks.Row(point)[0]), int(picks.Row(point)[1])
		if matrix < 0 {
			continue
		}
		for i, v := range x.Row(point)[first:][:o.rows] {
			if v != 0 || learns {
				visit(point, first+i, (matrix*o.rows+i)*t.out.Width, v)
			}
		}
	}
}

func (o selection) forward(t *task, at run) {
	out, bank := t.out.matrix(at), t.weights(2).Data
	clear(out.Data)
	o.each(t, at, func(point, _, start int, x float32) { kernel.Axpy(out.Row(point), bank[start:], x) })
}

func (o selection) backward(t *task, at run) {
	d, bank, learns := t.dOut.matrix(at), t.weights(2).Data, t.learns(0)
	dx := t.dIn[0].values(at)
	o.each(t, at, func(point, column, start int, x float32) {
		kernel.Axpy(t.dIn[2].Data[start:][:d.Cols], d.Row(point), x)
		if learns {
			dx[point*t.in[0].Width+column] += kernel.Dot(d.Row(point), bank[start:])
		}
	})
}
