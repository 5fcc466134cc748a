package nn

import "github.com/natprior/natprior/internal/kernel"

// Magnitude returns |x|.
func (g *Graph) Magnitude(x *Node) *Node { return g.add(magnitude{}, x.Grid, x.Width, x) }

type magnitude struct{ pointwise }

func (magnitude) forward(t *task, at run) {
	x := t.in[0].values(at)
	positive := t.temporary(0, len(x))
	kernel.Relu(positive, x)
	kernel.Combine(t.out.values(at), positive, x, 2, -1)
}

func (magnitude) backward(t *task, at run) {
	d := t.dOut.values(at)
	positive := t.temporary(0, len(d))
	kernel.WherePositive(positive, d, t.in[0].values(at))
	kernel.Combine(d, positive, d, 2, -1)
	t.dIn[0].add(at, d)
}
