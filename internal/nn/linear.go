package nn

import "github.com/natprior/natprior/internal/kernel"

// Linear returns addend + x matrix. The matrix is a parameter or a constant whose sides
// are multiples of 16. The addend may be nil, or global for a bias.
func (g *Graph) Linear(x, matrix, addend *Node) *Node {
	return g.add(linear{}, x.Grid, matrix.Width, present(x, matrix, addend)...)
}

// present leaves out the optional inputs that are nil.
func present(inputs ...*Node) (in []*Node) {
	for _, n := range inputs {
		if n != nil {
			in = append(in, n)
		}
	}
	return in
}

type linear struct{ pointwise }

func (linear) multiplies() {}

func (linear) forward(t *task, at run) {
	if !t.step.sameOperand {
		t.operand.Set(t.in[0].values(at))
	}
	t.multiply(at, t.operand, 2)
}

func (linear) backward(t *task, at run) {
	t.multiplyBack(at, t.in[0].values(at), 2)
	if t.learns(0) {
		dx := t.dIn[0].values(at)
		t.step.in[1].transposed.Apply(dx, dx, t.operand.Set(t.dOut.values(at)))
	}
}

// multiply sets the output to x times input 1, plus the addend if there is such an input.
func (t *task) multiply(at run, x *kernel.Operand, addend int) {
	var d []float32
	if addend < len(t.in) {
		d = t.in[addend].values(at)
	}
	t.step.in[1].packed.Apply(t.out.values(at), d, x)
}

// multiplyBack passes the gradient back to the matrix and the addend.
func (t *task) multiplyBack(at run, x []float32, addend int) {
	d := t.dOut.values(at)
	if t.learns(1) {
		t.step.in[1].packed.AddGradient(t.dIn[1].Data, x, d)
	}
	if addend < len(t.in) && t.learns(addend) {
		t.dIn[addend].add(at, d)
	}
}

// Blend returns the sum of a matrix's rows, weighted by the global vector x. Unlike
// Linear it takes any shape, and is slow.
func (g *Graph) Blend(x, matrix *Node) *Node { return g.add(blend{}, Global, matrix.Width, x, matrix) }

type blend struct{ pointwise }

func (blend) forward(t *task, at run) { kernel.Mul(t.out.Matrix, t.in[0].Matrix, t.weights(1)) }

func (blend) backward(t *task, at run) {
	d := t.dOut.values(at)
	for i, x := range t.in[0].values(at) {
		kernel.Axpy(t.dIn[1].Row(i), d, x)
		t.dIn[0].Data[i] += kernel.Dot(d, t.weights(1).Row(i))
	}
}
