package nn

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// These operations go from one grid to another. Widths are multiples of 16, or 1 for Enlarge.

// Repeat returns x on a grid that is as fine or finer: each point has the vector that it
// lies in.
func (g *Graph) Repeat(x *Node, grid Grid) *Node {
	if x.Grid == grid {
		return x
	}
	return g.add(repeat{max(1, x.Step/grid.Step)}, grid, x.Width, x)
}

type repeat struct{ factor int }

func (o repeat) reach(_ int, r image.Rectangle) image.Rectangle { return tiling.Shrink(r, o.factor) }

// under returns the coarse run under a fine one, and how many fine points its first has.
func (o repeat) under(at run) (coarse run, first int) {
	x0 := tiling.FloorDiv(at.x0, o.factor)
	return run{tiling.FloorDiv(at.y, o.factor), x0, tiling.FloorDiv(at.x1-1, o.factor) + 1}, o.factor*(x0+1) - at.x0
}

// stride returns the distance between the coarse vectors.
func (o repeat) stride(t *task) int {
	if t.in[0].layout == global {
		return 0
	}
	return t.out.Width
}

func (o repeat) forward(t *task, at run) {
	coarse, first := o.under(at)
	repeatVectors(t.out.values(at), t.in[0].values(coarse), t.out.Width, o.stride(t), first, o.factor)
	t.in[0].fetchBelow(coarse)
}

func (o repeat) backward(t *task, at run) {
	coarse, first := o.under(at)
	sumVectors(t.dOut.values(at), t.dIn[0].values(coarse), t.out.Width, o.stride(t), first, o.factor)
}

// Enlarge returns x on the grid of half its step, by bilinear interpolation.
func (g *Graph) Enlarge(x *Node) *Node {
	return g.add(enlarge{}, Grid{x.Step / 2, x.Margin}, x.Width, x)
}

type enlarge struct{}

func (enlarge) reach(_ int, r image.Rectangle) image.Rectangle { return tiling.Shrink(r.Inset(-1), 2) }

func (enlarge) forward(t *task, at run) {
	tiling.Interpolate(t.out.values(at), &t.in[0].Map, at.x0, at.y, &t.scratch[0])
}

func (enlarge) backward(t *task, at run) {
	// Coarse point j gets from the fine points 2j-1 to 2j+2.
	width, from, to := t.out.Width, (at.x0-1)>>1, at.x1>>1+1
	wide, narrow := t.temporary(0, 2*(to-from+1)*width), t.temporary(1, (to-from)*width)
	clear(wide)
	copy(wide[(at.x0-2*from+1)*width:], t.dOut.values(at))
	for j := range to - from {
		for c := range width {
			w := wide[2*j*width+c:]
			narrow[j*width+c] = 0.25*(w[0]+w[3*width]) + 0.75*(w[width]+w[2*width])
		}
	}
	kernel.Axpy(t.dIn[0].values(run{at.y >> 1, from, to}), narrow, 0.75)
	kernel.Axpy(t.dIn[0].values(run{at.y>>1 + 2*(at.y&1) - 1, from, to}), narrow, 0.25)
}

// Reduce returns the means of x over squares of factor × factor points.
func (g *Graph) Reduce(x *Node, factor int) *Node {
	return g.add(reduce{factor}, Grid{x.Step * factor, (x.Margin + factor - 1) / factor}, x.Width, x)
}

type reduce struct{ factor int }

func (o reduce) reach(_ int, r image.Rectangle) image.Rectangle { return tiling.Grow(r, o.factor) }

func (o reduce) row(at run, i int) run {
	return run{at.y*o.factor + i, at.x0 * o.factor, at.x1 * o.factor}
}

func (o reduce) forward(t *task, at run) {
	out, width := t.out.values(at), t.out.Width
	clear(out)
	for i := range o.factor {
		sumVectors(t.in[0].values(o.row(at, i)), out, width, width, o.factor, o.factor)
	}
	kernel.Scale(out, out, 1/float32(o.factor*o.factor))
}

func (o reduce) backward(t *task, at run) {
	columns := t.temporary(0, at.len()*o.factor*t.out.Width)
	repeatVectors(columns, t.dOut.values(at), t.out.Width, t.out.Width, o.factor, o.factor)
	for i := range o.factor {
		kernel.Axpy(t.dIn[0].values(o.row(at, i)), columns, 1/float32(o.factor*o.factor))
	}
}

// Mean returns the mean of x over all of its domain. Both are kept.
func (g *Graph) Mean(x *Node) *Node { return g.add(mean{}, Global, x.Width, x.Keep()).Keep() }

type mean struct{}

// everywhere stands for all of a domain.
var everywhere = image.Rect(-1<<30, -1<<30, 1<<30, 1<<30)

func (mean) reach(int, image.Rectangle) image.Rectangle { return everywhere }

func (mean) forward(t *task, at run) {
	r, out, row := t.domain(0), t.out.values(at), t.temporary(0, t.out.Width)
	clear(out)
	for y := r.Min.Y; y < r.Max.Y; y++ {
		clear(row)
		kernel.AddRows(row, t.in[0].values(run{y, r.Min.X, r.Max.X}))
		kernel.Axpy(out, row, 1/float32(r.Dx()*r.Dy()))
	}
}

func (mean) backward(t *task, at run) {
	r := t.domain(0)
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			kernel.Axpy(t.dIn[0].At(x, y), t.dOut.values(at), 1/float32(r.Dx()*r.Dy()))
		}
	}
}
