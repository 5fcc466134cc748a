// Package nn runs and differentiates networks over images.
//
// A network is described once, as a [Graph] of operations on maps of vectors. All
// else follows from it: the arrays of its [Weights] and their names, the border that
// a tile needs, the buffers, and the gradient. [Compile] picks the part of a graph
// that leads from some nodes to others, and a [Pass] runs that over any rectangle of an
// image. Every value depends on its place in the image alone, not on the rectangle.
//
// To add an operation, write a type that implements op, a method of Graph that adds
// it, and a row in the table of TestGradients.
package nn

import (
	"fmt"
	"image"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/tiling"
)

// A Grid says where the vectors of a map lie: one for each square of Step pixels, and
// Margin more past every edge of the image. Beyond those, a map is zero.
type Grid struct{ Step, Margin int }

// Global is the grid that has one vector for the whole image.
var Global = Grid{}

// domain returns all points of the grid on an image that fills whole squares.
func (g Grid) domain(padded image.Rectangle) image.Rectangle {
	return g.Under(padded).Inset(-g.Margin)
}

// Under returns the points of the grid that the pixels touch.
func (g Grid) Under(pixels image.Rectangle) image.Rectangle {
	if g == Global {
		return image.Rect(0, 0, 1, 1)
	}
	return tiling.Shrink(pixels, g.Step)
}

// A Node is a map with a vector of Width values at each point of a grid.
type Node struct {
	Grid
	Width int

	graph         *Graph
	op            op // nil for inputs and parameters
	in            []*Node
	parameter     *parameter
	kept, learned bool
}

// A Graph is a network. Nodes are computed in the order in which they are added, so
// those that share a grid run fastest if they are added together.
type Graph struct {
	weights *Weights
	block   int
	nodes   []*Node
}

// NewGraph returns an empty graph whose parameters are arrays of w. It sees an image as
// padded to whole squares of block pixels, a multiple of every grid's step.
func NewGraph(w *Weights, block int) *Graph { return &Graph{weights: w, block: block} }

func (g *Graph) add(o op, grid Grid, width int, in ...*Node) *Node {
	n := &Node{Grid: grid, Width: width, graph: g, op: o, in: in}
	g.nodes = append(g.nodes, n)
	return n
}

// Input adds a map that the caller supplies.
func (g *Graph) Input(grid Grid, width int) *Node { return g.add(nil, grid, width) }

// Learned marks an input as the output of another graph that learns, so that Backward gives
// it a gradient.
func (n *Node) Learned() *Node {
	n.learned = true
	return n
}

// Domain returns all points of n on an image of the given size.
func (n *Node) Domain(size image.Point) image.Rectangle { return n.domain(n.graph.padded(size)) }

func (g *Graph) padded(size image.Point) image.Rectangle {
	return tiling.Grow(tiling.Shrink(image.Rectangle{Max: size}, g.block), g.block)
}

// Weights are the arrays of a network. Graphs that share them, such as those for grey
// and for colour, share each parameter that they give the same name.
type Weights struct {
	parameters []*parameter
	byName     map[string]*parameter
}

type parameter struct {
	npy.Array
	index int // in Weights.parameters; -1 for a constant
	start Start
	// A centred matrix has the mean of each column taken out before it is used.
	centred bool
}

// A Start sets the values with which training begins. Nil leaves zeros.
type Start func(m kernel.Matrix, rng *rand.Rand)

// Normal starts with random values of the given deviation.
func Normal(deviation float64) Start {
	return func(m kernel.Matrix, rng *rand.Rand) {
		for i := range m.Data {
			m.Data[i] = float32(deviation * rng.NormFloat64())
		}
	}
}

// FirstRow starts with the value v throughout the first row.
func FirstRow(v float32) Start {
	return func(m kernel.Matrix, _ *rand.Rand) { kernel.Affine(m.Row(0), m.Row(0), 0, v) }
}

// Parameter adds a matrix that is learned. One of a single row can also serve wherever
// a global vector does.
func (g *Graph) Parameter(name string, rows, cols int, start Start) *Node {
	w := g.weights
	p := w.byName[name]
	if p == nil {
		p = &parameter{Array: npy.Array{Name: name, Matrix: kernel.NewMatrix(rows, cols)}, start: start}
		if w.byName == nil {
			w.byName = map[string]*parameter{}
		}
		p.index, w.byName[name], w.parameters = len(w.parameters), p, append(w.parameters, p)
	}
	if p.Rows != rows || p.Cols != cols {
		panic(fmt.Sprintf("nn: %s has two shapes", name))
	}
	return g.leaf(p)
}

// Constant adds a matrix that is not learned.
func (g *Graph) Constant(m kernel.Matrix) *Node {
	return g.leaf(&parameter{Array: npy.Array{Matrix: m}, index: -1})
}

func (g *Graph) leaf(p *parameter) *Node {
	n := g.add(nil, Global, p.Cols)
	n.parameter, n.learned = p, p.index >= 0
	return n
}

// Centred makes the filters in the columns of a parameter blind to a patch's mean.
func (n *Node) Centred() *Node {
	// Graphs that share the parameter may be built at the same time, once the first has marked it.
	if !n.parameter.centred {
		n.parameter.centred = true
	}
	return n
}

// Arrays returns the weights, not copies, in the order in which they were first named.
func (w *Weights) Arrays() []npy.Array {
	arrays := make([]npy.Array, len(w.parameters))
	for i, p := range w.parameters {
		arrays[i] = p.Array
	}
	return arrays
}

// Start sets all weights to their first values.
func (w *Weights) Start(seed uint64) {
	for i, p := range w.parameters {
		clear(p.Data)
		if p.start != nil {
			p.start(p.Matrix, rand.New(rand.NewPCG(seed, uint64(i))))
		}
	}
}

// CopyFrom takes on the arrays of the same names in another network. An array that is larger than
// the other's keeps its further columns, and gets zeros in its further rows. So a wider layer has
// new outputs, which the next does not heed until it has learned to.
func (w *Weights) CopyFrom(other *Weights) {
	for _, p := range w.parameters {
		if from := other.byName[p.Name]; from != nil {
			rows, cols := min(p.Rows, from.Rows), min(p.Cols, from.Cols)
			kernel.Copy(p.Slice(0, rows, 0, cols), from.Slice(0, rows, 0, cols))
			for i := rows; i < p.Rows; i++ {
				clear(p.Row(i)[:cols])
			}
		}
	}
}

// Has reports whether there is an array of that name.
func (w *Weights) Has(name string) bool { return w.byName[name] != nil }
