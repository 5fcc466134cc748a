package nn

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// These operations work value by value, on maps of one grid and width.

// Add returns x + y.
func (g *Graph) Add(x, y *Node) *Node { return g.add(sum{}, x.Grid, x.Width, x, y) }

type sum struct{ pointwise }

func (sum) forward(t *task, at run) {
	kernel.Combine(t.out.values(at), t.in[0].values(at), t.in[1].values(at), 1, 1)
}

func (sum) backward(t *task, at run) {
	t.dIn[0].add(at, t.dOut.values(at))
	t.dIn[1].add(at, t.dOut.values(at))
}

// Affine returns a x + b.
func (g *Graph) Affine(x *Node, a, b float32) *Node {
	return g.add(affine{a: a, b: b}, x.Grid, x.Width, x)
}

type affine struct {
	pointwise
	a, b float32
}

func (o affine) forward(t *task, at run) {
	kernel.Affine(t.out.values(at), t.in[0].values(at), o.a, o.b)
}
func (o affine) backward(t *task, at run) { kernel.Axpy(t.dIn[0].values(at), t.dOut.values(at), o.a) }

// Multiply returns x y.
func (g *Graph) Multiply(x, y *Node) *Node { return g.add(product{}, x.Grid, x.Width, x, y) }

type product struct{ pointwise }

func (product) forward(t *task, at run) {
	kernel.Product(t.out.values(at), t.in[0].values(at), t.in[1].values(at))
}

func (product) backward(t *task, at run) {
	kernel.AddProduct(t.dIn[0].values(at), t.dOut.values(at), t.in[1].values(at))
	kernel.AddProduct(t.dIn[1].values(at), t.dOut.values(at), t.in[0].values(at))
}

// Divide returns x / y, for a positive y.
func (g *Graph) Divide(x, y *Node) *Node { return g.add(quotient{}, x.Grid, x.Width, x, y) }

type quotient struct{ pointwise }

func (quotient) forward(t *task, at run) {
	kernel.Quotient(t.out.values(at), t.in[0].values(at), t.in[1].values(at), 0)
}

func (quotient) backward(t *task, at run) {
	d := t.dOut.values(at)
	kernel.Quotient(d, d, t.in[1].values(at), 0)
	t.dIn[0].add(at, d)
	kernel.Product(d, d, t.out.values(at))
	kernel.Axpy(t.dIn[1].values(at), d, -1)
}

// Relu returns max(x, 0).
func (g *Graph) Relu(x *Node) *Node { return g.add(relu{}, x.Grid, x.Width, x) }

type relu struct{ pointwise }

func (relu) forward(t *task, at run) { kernel.Relu(t.out.values(at), t.in[0].values(at)) }

func (relu) backward(t *task, at run) {
	d := t.dOut.values(at)
	kernel.WherePositive(d, d, t.out.values(at))
	t.dIn[0].add(at, d)
}

// Exp2 returns 2 to the power of x, which is first held within ±limit.
func (g *Graph) Exp2(x *Node, limit float32) *Node {
	return g.add(exp2{limit: limit}, x.Grid, x.Width, x)
}

type exp2 struct {
	pointwise
	limit float32
}

func (o exp2) forward(t *task, at run) { kernel.Exp2(t.out.values(at), t.in[0].values(at), o.limit) }

func (o exp2) backward(t *task, at run) {
	x, d := t.in[0].values(at), t.dOut.values(at)
	room := t.temporary(0, len(x))
	kernel.Product(room, x, x)
	kernel.Affine(room, room, -1, o.limit*o.limit)
	kernel.WherePositive(d, d, room)
	kernel.Product(d, d, t.out.values(at))
	kernel.Axpy(t.dIn[0].values(at), d, math.Ln2)
}

// Log2 returns the logarithm to base 2 of x + floor, for an x that is not negative.
func (g *Graph) Log2(x *Node, floor float32) *Node {
	return g.add(log2{floor: floor}, x.Grid, x.Width, x)
}

type log2 struct {
	pointwise
	floor float32
}

func (o log2) forward(t *task, at run) { kernel.Log2(t.out.values(at), t.in[0].values(at), o.floor) }

func (o log2) backward(t *task, at run) {
	d := t.dOut.values(at)
	kernel.Quotient(d, d, t.in[0].values(at), o.floor)
	kernel.Axpy(t.dIn[0].values(at), d, 1/math.Ln2)
}
