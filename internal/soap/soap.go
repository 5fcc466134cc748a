// Package soap optimizes arrays by Adam in the eigenbases of the covariances of
// their gradients' rows and columns (Vyas et al., 2024).
package soap

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
)

const (
	momentum = 0.92 // memory of the mean gradient
	memory   = 0.99 // memory of its squares and covariances
	// RefreshSteps is the number of steps between updates of the eigenbases.
	RefreshSteps = 20
	// Arrays with fewer rows than minRows are sets of vectors. They take
	// plain Adam steps, at vectorRate times the rate.
	minRows    = 16
	vectorRate = 3
	// ridge keeps the bases well defined where a covariance is singular.
	ridge = 1e-4
	floor = 1e-12
)

// An Optimizer holds the state of one array.
type Optimizer struct {
	weights      npy.Array
	mean, square kernel.Matrix // of the gradient, in the eigenbases
	sides        []side        // rows, then columns; none for vectors
	half, turned kernel.Matrix // scratch
}

type side struct {
	covariance kernel.Matrix
	basis      kernel.Matrix // an eigenvector in each row
	inverse    kernel.Matrix // its transpose
}

// New returns an optimizer that changes weights, a contiguous array, in
// place.
func New(weights npy.Array) *Optimizer {
	like := func() kernel.Matrix { return kernel.NewMatrix(weights.Rows, weights.Cols) }
	o := &Optimizer{weights: weights, mean: like(), square: like(), half: like(), turned: like()}
	if weights.Rows < minRows {
		return o
	}
	for _, n := range []int{weights.Rows, weights.Cols} {
		side := side{covariance: kernel.NewMatrix(n, n), basis: kernel.NewMatrix(n, n)}
		for i := range n {
			side.basis.Row(i)[i] = 1
		}
		side.inverse = side.basis.Clone()
		o.sides = append(o.sides, side)
	}
	return o
}

// State returns the arrays that a checkpoint must save and restore.
func (o *Optimizer) State() []npy.Array {
	named := func(suffix string, m kernel.Matrix) npy.Array {
		return npy.Array{Name: o.weights.Name + "_" + suffix, Matrix: m}
	}
	state := []npy.Array{o.weights, named("mean", o.mean), named("square", o.square)}
	for i, s := range o.sides {
		side := []string{"rows_", "columns_"}[i]
		state = append(state, named(side+"covariance", s.covariance), named(side+"basis", s.basis), named(side+"inverse", s.inverse))
	}
	return state
}

// Step takes step number step, counted from zero, against the gradient.
func (o *Optimizer) Step(gradient kernel.Matrix, step int, rate float32) {
	if o.sides == nil {
		rate *= vectorRate
		kernel.Copy(o.turned, gradient)
	} else {
		o.observe(gradient, step)
		o.turn(o.turned, gradient)
	}
	kernel.Combine(o.mean.Data, o.mean.Data, o.turned.Data, momentum, 1-momentum)
	kernel.Adam(o.turned.Data, o.square.Data, o.turned.Data, o.mean.Data, memory, floor)
	if o.sides != nil {
		o.turnBack(o.turned, o.turned)
	}
	seen := float64(step + 1)
	unbias := math.Sqrt(1-math.Pow(memory, seen)) / (1 - math.Pow(momentum, seen))
	kernel.Axpy(o.weights.Data, o.turned.Data, -rate*float32(unbias))
}

// observe adds every other gradient to the covariances, and follows them with
// the bases: at each step at first, later every RefreshSteps steps.
func (o *Optimizer) observe(gradient kernel.Matrix, step int) {
	if step%2 == 0 {
		transposed := kernel.View(gradient.Cols, gradient.Rows, o.half.Data)
		kernel.TransposeTo(transposed, gradient)
		for i, g := range []kernel.Matrix{transposed, gradient} {
			c := o.sides[i].covariance
			kernel.Scale(c.Data, c.Data, memory*memory)
			kernel.MulTAAdd(c, g, g)
		}
	}
	if step >= RefreshSteps && step%RefreshSteps != 0 {
		return
	}
	o.turnBack(o.mean, o.mean)
	rows, columns := o.sides[0].refresh(), o.sides[1].refresh()
	o.turn(o.mean, o.mean)
	kernel.Copy(o.half, o.square)
	for i, from := range rows {
		old, row := o.half.Row(from), o.square.Row(i)
		for j, from := range columns {
			row[j] = old[from]
		}
	}
}

func (o *Optimizer) turn(dst, src kernel.Matrix) {
	kernel.Mul(o.half, o.sides[0].basis, src)
	kernel.Mul(dst, o.half, o.sides[1].inverse)
}

func (o *Optimizer) turnBack(dst, src kernel.Matrix) {
	kernel.Mul(o.half, o.sides[0].inverse, src)
	kernel.Mul(dst, o.half, o.sides[1].basis)
}

// refresh takes one step of orthogonal iteration, largest eigenvalue first. It
// returns the old place of each basis vector.
func (s *side) refresh() (order []int) {
	n := s.basis.Rows
	var trace float32
	for i := range n {
		trace += s.covariance.Row(i)[i]
		order = append(order, i)
	}
	if trace < 1e-30 {
		return order
	}
	images, values := s.inverse, make([]float32, n)
	kernel.Mul(images, s.basis, s.covariance)
	kernel.Combine(images.Data, images.Data, s.basis.Data, 1/trace, ridge)
	for i := range values {
		values[i] = kernel.Dot(images.Row(i), s.basis.Row(i))
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	for i, from := range order {
		v := s.basis.Row(i)
		copy(v, images.Row(from))
		for j := range i {
			kernel.Axpy(v, s.basis.Row(j), -kernel.Dot(v, s.basis.Row(j)))
		}
		kernel.Scale(v, v, float32(1/math.Sqrt(float64(kernel.Dot(v, v)))))
	}
	kernel.TransposeTo(s.inverse, s.basis)
	return order
}
