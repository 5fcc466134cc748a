package nn

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// These operations shrink the outputs of filters. lg and the gate s are defined in shrink_twins.go.

// Lanes is the width of a map of inverse deviations. Filter f uses lane f mod Lanes.
const Lanes = 16

// Energy returns lg(1 + (u gain inverse + offset)²) / 2. gain and offset are global, and
// inverse has Lanes values at each point.
func (g *Graph) Energy(u, gain, offset, inverse *Node) *Node {
	return g.add(energy{}, u.Grid, u.Width, u, gain, offset, inverse)
}

type energy struct{ pointwise }

func (energy) forward(t *task, at run) {
	energyForward(t.out.values(at), t.in[0].values(at), t.in[1].values(at), t.in[2].values(at), t.in[3].values(at))
}

func (energy) backward(t *task, at run) {
	energyBackward(t.dOut.values(at), t.in[0].values(at), t.dIn[0].values(at), t.in[1].values(at),
		t.dIn[1].values(at), t.in[2].values(at), t.dIn[2].values(at), t.in[3].values(at), t.dIn[3].values(at))
}

// Mix returns c + s(logit) (u - c).
func (g *Graph) Mix(u, c, logit *Node) *Node { return g.add(mix{}, u.Grid, u.Width, u, c, logit) }

type mix struct{ pointwise }

func (mix) forward(t *task, at run) {
	mixForward(t.out.values(at), t.in[0].values(at), t.in[1].values(at), t.in[2].values(at))
}

func (mix) backward(t *task, at run) {
	mixBackward(t.dOut.values(at), t.in[0].values(at), t.dIn[0].values(at), t.in[1].values(at),
		t.dIn[1].values(at), t.in[2].values(at), t.dIn[2].values(at))
}

// Gate returns s(logit + slope e) x - minus. slope is global, and minus may be nil.
func (g *Graph) Gate(x, logit, e, slope, minus *Node) *Node {
	if minus == nil {
		return g.add(gate{}, x.Grid, x.Width, x, logit, e, slope, x)
	}
	return g.add(gate{share: -1}, x.Grid, x.Width, x, logit, e, slope, minus)
}

type gate struct {
	pointwise
	share float32 // of the last input
}

func (o gate) forward(t *task, at run) {
	gateForward(t.out.values(at), t.in[0].values(at), t.in[1].values(at), t.in[2].values(at),
		t.in[4].values(at), t.in[3].values(at), o.share)
}

func (o gate) backward(t *task, at run) {
	d := t.dOut.values(at)
	gateBackward(d, t.in[0].values(at), t.dIn[0].values(at), t.in[1].values(at), t.dIn[1].values(at),
		t.in[2].values(at), t.dIn[2].values(at), t.in[3].values(at), t.dIn[3].values(at))
	if o.share != 0 {
		kernel.Axpy(t.dIn[4].values(at), d, o.share)
	}
}

// InverseDeviations returns scale over the deviation of each filter's output, under noise
// that has the variances in the global vector spectrum along the rows of the orthonormal
// matrix basis. Only the filters, the columns of a parameter, get a gradient.
func (g *Graph) InverseDeviations(spectrum, filters *Node, basis kernel.Matrix, scale float32) *Node {
	return g.add(inverseDeviations{basis: basis, scale: scale}, Global, filters.Width, spectrum, filters)
}

type inverseDeviations struct {
	pointwise
	basis kernel.Matrix
	scale float32
}

// minVariance keeps the result finite for a filter that has died.
const minVariance = 1e-12

func (o inverseDeviations) response(t *task) kernel.Matrix {
	response := kernel.View(o.basis.Rows, t.out.Width, t.temporary(0, o.basis.Rows*t.out.Width))
	kernel.Mul(response, o.basis, t.weights(1))
	return response
}

func (o inverseDeviations) forward(t *task, at run) {
	power, out := o.response(t), t.out.values(at)
	kernel.Product(power.Data, power.Data, power.Data)
	kernel.Mul(t.out.Matrix, t.in[0].Matrix, power)
	for f, variance := range out {
		out[f] = o.scale / float32(math.Sqrt(float64(variance+minVariance)))
	}
}

func (o inverseDeviations) backward(t *task, at run) {
	response, d := o.response(t), t.dOut.values(at)
	for f, out := range t.out.values(at) {
		d[f] *= -out * (out / o.scale) * (out / o.scale)
	}
	for k, variance := range t.in[0].values(at) {
		kernel.Product(response.Row(k), response.Row(k), d)
		kernel.Scale(response.Row(k), response.Row(k), variance)
	}
	kernel.MulTAAdd(t.dIn[1].Matrix, o.basis, response)
}

// Redescend returns y + d / (1 + (d k)⁴) + b for the planes x and y, with d = x - y. So x
// stays where it is near y, and becomes y where it is much further than 1/k. k and b are one
// lane of the maps inverse and shift, with a point for each 4×4 pixels. y gets no gradient.
func (g *Graph) Redescend(x, y, inverse, shift *Node, lane int) *Node {
	return g.add(redescend{lane}, x.Grid, 1, x, y, inverse, shift)
}

type redescend struct{ lane int }

const redescendSide = 4

func (o redescend) cover(r image.Rectangle) image.Rectangle  { return tiling.Grow(r, redescendSide) }
func (o redescend) visits(r image.Rectangle) image.Rectangle { return tiling.Shrink(r, redescendSide) }

func (o redescend) reach(i int, r image.Rectangle) image.Rectangle {
	if i >= 2 {
		return r
	}
	return o.cover(r)
}

// spread returns k and b for each pixel of a row under the run.
func (o redescend) spread(t *task, at run) (k, offset []float32) {
	n, width := at.len()*redescendSide, t.in[2].Width
	rows, inverse, shift := t.temporary(0, 2*n), t.in[2].values(at), t.in[3].values(at)
	spreadLanes(rows[:n], rows[n:], inverse[o.lane:], shift[o.lane:], width)
	return rows[:n], rows[n:]
}

func (o redescend) row(at run, i int) run {
	return run{at.y*redescendSide + i, at.x0 * redescendSide, at.x1 * redescendSide}
}

func (o redescend) forward(t *task, at run) {
	k, offset := o.spread(t, at)
	for i := range redescendSide {
		redescendForward(t.out.values(o.row(at, i)), t.in[1].values(o.row(at, i)), k, offset)
	}
}

func (o redescend) backward(t *task, at run) {
	k, _ := o.spread(t, at)
	sums := t.temporary(1, 2*len(k))
	clear(sums)
	dLog, dOffset := sums[:len(k)], sums[len(k):]
	for i := range redescendSide {
		row := o.row(at, i)
		kernel.Axpy(dOffset, t.dOut.values(row), 1)
		redescendBackward(t.dOut.values(row), t.in[0].values(row), t.in[1].values(row), k, dLog)
	}
	kernel.Quotient(dLog, dLog, k, 0)
	dInverse, dShift := t.dIn[2].values(at), t.dIn[3].values(at)
	for x, d := range dOffset {
		lane := x/redescendSide*t.in[2].Width + o.lane
		dInverse[lane] += dLog[x]
		dShift[lane] += d
	}
}
