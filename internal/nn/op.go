package nn

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// An op computes a node from its inputs, a run of points at a time.
type op interface {
	// reach returns the points of input i that are read for the points r. What it
	// returns for a global input is ignored.
	reach(i int, r image.Rectangle) image.Rectangle
	// forward sets the run of t.out.
	forward(t *task, at run)
	// backward adds to each of t.dIn what the run of t.dOut passes back. It may use that
	// run up, and leave out inputs that do not learn.
	backward(t *task, at run)
}

// A multiplier is an op whose input 1 is a matrix that it needs packed.
type multiplier interface{ multiplies() }

// A scatterer is an op whose output starts as its input 0, and which visits the points of
// its input 2 to add to it. The pass takes the gradient through that first copy.
type scatterer interface {
	// cover returns the points of the output that visiting r changes, and visits the
	// points that change those of r.
	cover(r image.Rectangle) image.Rectangle
	visits(r image.Rectangle) image.Rectangle
}

// pointwise is the reach of an op that reads no neighbours.
type pointwise struct{}

func (pointwise) reach(_ int, r image.Rectangle) image.Rectangle { return r }

// A run is the points of row y from x0 up to x1.
type run struct{ y, x0, x1 int }

func (r run) len() int { return r.x1 - r.x0 }

// A task is a step with the buffers of one pass.
type task struct {
	step      *step
	out, dOut *buffer
	in, dIn   []*buffer
	scratch   *[2]kernel.Matrix
	operand   *kernel.Operand
	padded    *image.Rectangle
}

// domain returns all points of input i.
func (t *task) domain(i int) image.Rectangle { return t.step.in[i].domain(*t.padded) }

func (t *task) learns(i int) bool { return t.step.in[i].learns }

// weights returns the values of input i, a parameter or constant.
func (t *task) weights(i int) kernel.Matrix { return t.step.in[i].matrix }

// temporary returns n values of scratch memory i, with unspecified contents.
func (t *task) temporary(i, n int) []float32 {
	if cap(t.scratch[i].Data) < n {
		t.scratch[i].Resize(1, n)
	}
	return t.scratch[i].Data[:n]
}

// A buffer holds a map: all of its rectangle, a ring of its latest rows, or only the
// present run.
type buffer struct {
	tiling.Map
	layout layout
}

type layout uint8

const (
	whole layout = iota
	ring
	local
	global
)

// values returns the vectors of a run. A global map has just one.
func (b *buffer) values(at run) []float32 {
	switch b.layout {
	case local:
		return b.Data[:at.len()*b.Width]
	case global:
		return b.Data[:b.Width]
	case ring:
		at.y = b.Rect.Min.Y + (at.y-b.Rect.Min.Y)%b.Rows
	}
	return b.Run(at.y, at.x0, at.x1)
}

// matrix returns a row for each point of a run, on a map that is not global.
func (b *buffer) matrix(at run) kernel.Matrix { return kernel.View(at.len(), b.Width, b.values(at)) }

// fetchBelow has the run under this one arrive while other work is done, if it is not near already.
func (b *buffer) fetchBelow(at run) {
	at.y++
	if b.layout == whole && at.y < b.Rect.Max.Y {
		fetch(b.values(at), 1, at.len()*b.Width, 0)
	}
}

// add adds d, the vectors of a run, to that run. A global map gets their sum.
func (b *buffer) add(at run, d []float32) {
	if b.layout == global {
		kernel.AddRows(b.values(at), d)
		return
	}
	kernel.Axpy(b.values(at), d, 1)
}
