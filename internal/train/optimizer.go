package train

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
)

const (
	soapMomentum, soapMemory = 0.92, 0.99
	// refreshSteps is the number of steps between updates of the eigenbases.
	refreshSteps = 20
	// Arrays with fewer rows than minRows are sets of vectors. They take
	// plain Adam steps, at vectorRate times the rate.
	minRows    = 16
	vectorRate = 3
	// ridge keeps the bases well defined where a covariance is singular.
	ridge = 1e-4
	floor = 1e-12
	// longestStep, in units of the rate, stops a leap in a direction that has had no
	// gradient, such as that of a dead unit.
	longestStep = 2
)

// An Optimizer changes one array by SOAP: Adam in the eigenbases of the covariances of the
// gradient's rows and columns (Vyas et al., 2024). Without those bases it is plain Adam.
type Optimizer struct {
	weights      npy.Array
	momentum     float32       // memory of the mean gradient
	memory       float32       // memory of its squares and covariances
	pace         float32       // multiplies the rate
	mean, square kernel.Matrix // of the gradient, in the eigenbases
	sides        []side        // rows, then columns; none for vectors
	half, turned kernel.Matrix // scratch
}

type side struct {
	covariance kernel.Matrix
	basis      kernel.Matrix // an eigenvector in each row
	inverse    kernel.Matrix // its transpose
}

// NewAdam returns a plain Adam optimizer that changes weights, a contiguous array, in place.
// The running means of the gradient and of its square keep the shares momentum and memory.
func NewAdam(weights npy.Array, momentum, memory float32) *Optimizer {
	like := func() kernel.Matrix { return kernel.NewMatrix(weights.Rows, weights.Cols) }
	return &Optimizer{
		weights: weights, momentum: momentum, memory: memory, pace: 1, mean: like(), square: like(), turned: like(),
	}
}

// NewOptimizer returns the optimizer that suits an array of a network.
func NewOptimizer(weights npy.Array) *Optimizer {
	o := NewAdam(weights, soapMomentum, soapMemory)
	if weights.Rows < minRows {
		o.pace = vectorRate
		return o
	}
	o.half = kernel.NewMatrix(weights.Rows, weights.Cols)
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
		state = append(state,
			named(side+"covariance", s.covariance), named(side+"basis", s.basis), named(side+"inverse", s.inverse))
	}
	return state
}

// Step takes step number step, counted from zero, against the gradient.
func (o *Optimizer) Step(gradient kernel.Matrix, step int, rate float32) {
	if o.sides == nil {
		kernel.Copy(o.turned, gradient)
	} else {
		o.observe(gradient, step)
		o.turn(o.turned, gradient)
	}
	kernel.Combine(o.mean.Data, o.mean.Data, o.turned.Data, o.momentum, 1-o.momentum)
	kernel.Adam(o.turned.Data, o.square.Data, o.turned.Data, o.mean.Data, o.memory, floor)
	seen := float64(step + 1)
	unbias := float32(math.Sqrt(1-math.Pow(float64(o.memory), seen)) / (1 - math.Pow(float64(o.momentum), seen)))
	kernel.Clamp(o.turned.Data, o.turned.Data, -longestStep/unbias, longestStep/unbias)
	if o.sides != nil {
		o.turnBack(o.turned, o.turned)
	}
	kernel.Axpy(o.weights.Data, o.turned.Data, -rate*o.pace*unbias)
}

// observe adds every other gradient to the covariances, and follows them with
// the bases: at each step at first, later every refreshSteps steps.
func (o *Optimizer) observe(gradient kernel.Matrix, step int) {
	if step%2 == 0 {
		transposed := kernel.View(gradient.Cols, gradient.Rows, o.half.Data)
		kernel.TransposeTo(transposed, gradient)
		for i, g := range []kernel.Matrix{transposed, gradient} {
			c := o.sides[i].covariance
			kernel.Scale(c.Data, c.Data, o.memory*o.memory)
			kernel.MulTAAdd(c, g, g)
		}
	}
	if step >= refreshSteps && step%refreshSteps != 0 {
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
