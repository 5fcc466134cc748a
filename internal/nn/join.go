package nn

import "github.com/natprior/natprior/internal/kernel"

// Join returns the vectors of x followed by those of y, on the same grid.
func (g *Graph) Join(x, y *Node) *Node { return g.add(join{}, x.Grid, x.Width+y.Width, x, y) }

type join struct{ pointwise }

func (join) forward(t *task, at run) {
	out, first := t.out.matrix(at), t.in[0].Width
	kernel.Copy(out.Slice(0, out.Rows, 0, first), t.in[0].matrix(at))
	kernel.Copy(out.Slice(0, out.Rows, first, out.Cols), t.in[1].matrix(at))
}

func (join) backward(t *task, at run) {
	d, first := t.dOut.matrix(at), t.in[0].Width
	for i, column := range []int{0, first} {
		for p := 0; p < d.Rows && t.learns(i); p++ {
			kernel.Axpy(t.dIn[i].matrix(at).Row(p), d.Row(p)[column:], 1)
		}
	}
}
