package spectral

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// TorusStep divides both sides of a Torus.
const TorusStep = 32

// A Torus filters real float32 planes of one size, whose opposite edges meet. It is many times
// quicker than an [FFT], because it works on whole rows with vector kernels, and the frequencies
// are never sorted. It is quickest if its width has a small odd factor. It is not for concurrent
// use, but uses every core.
type Torus struct {
	Width, Height int
	down, across  axis
	// up undoes down.first, and the gain of across.first and its transpose.
	up      kernel.Matrix
	blocks  kernel.Matrix // the plane after down.first: for each k, a row of real parts and one of imaginary
	scratch []*scratch    // of each worker
}

// In a scratch, spectrum and spare hold a transposed block, with a row for each part and piece of
// the axis across. slab holds one row of each piece of the axis down.
type scratch struct{ spectrum, spare, slab kernel.Matrix }

// staggered returns a matrix whose rows do not compete for the same lines of the cache.
func staggered(rows, cols int) kernel.Matrix {
	return kernel.NewMatrix(rows, cols+16).Slice(0, rows, 0, cols)
}

// A Response is the gain of a filter at each frequency, in an order that only its Torus knows.
// Im is nil for a filter that is symmetric about its centre.
type Response struct{ Re, Im []float32 }

// NewTorus returns the smallest Torus of at least the given size.
func NewTorus(width, height int) *Torus {
	columns, rows := (width+TorusStep-1)/TorusStep, (height+TorusStep-1)/TorusStep
	t := &Torus{Width: columns * TorusStep, Height: rows * TorusStep}
	powerOfTwo := t.Width & -t.Width
	t.down, t.across = newAxis(rows, TorusStep, true), newAxis(t.Width/powerOfTwo, powerOfTwo, false)
	t.up = t.down.first.Clone()
	for i, row := range kernel.Rows(t.up) {
		scale := 1 / float32(rows*t.across.pieces)
		if k := i / 2; 2*k%rows != 0 { // it stands for its mirror image too
			scale *= 2
		}
		kernel.Scale(row, row, scale)
	}
	t.blocks = staggered(t.up.Rows, TorusStep*t.Width)
	t.scratch = make([]*scratch, parallel.Workers(math.MaxInt))
	return t
}

// An axis is Cooley and Tukey's transform of some pieces whose length is a power of two. The samples
// are the coefficients of a polynomial in z. A matrix product gives its remainder modulo
// z^length - exp(-2πi k/pieces) for each k, and radix-2 butterflies divide these further.
type axis struct {
	pieces, length int
	// first takes complex samples from (part, piece) to (part, k), where a part is real or imaginary. It
	// takes real ones from piece to (k, part), without the k whose frequencies mirror others.
	first kernel.Matrix
	// twiddles has a cosine and a sine for each remainder. That of k is node pieces+k, and node i is
	// divided into 2i and 2i+1.
	twiddles [][2]float32
}

func newAxis(pieces, length int, isReal bool) axis {
	a := axis{pieces, length, kernel.NewMatrix(2*pieces, 2*pieces), make([][2]float32, pieces*length)}
	if isReal {
		a.first = kernel.NewMatrix(2*(pieces/2+1), pieces)
	}
	var divide func(node int, angle float64)
	divide = func(node int, angle float64) {
		if node < len(a.twiddles) {
			a.twiddles[node] = unitVector(angle / 2)
			divide(2*node, angle/2+math.Pi)
			divide(2*node+1, angle/2)
		}
	}
	for k := range a.first.Rows / 2 {
		angle := -2 * math.Pi * float64(k) / float64(pieces)
		divide(pieces+k, angle)
		for j := range pieces {
			w := unitVector(angle * float64(j))
			if isReal {
				a.first.Row(2 * k)[j], a.first.Row(2*k + 1)[j] = w[0], w[1]
			} else {
				re, im := a.first.Row(k), a.first.Row(pieces+k)
				re[j], re[pieces+j], im[j], im[pieces+j] = w[0], -w[1], w[1], w[0]
			}
		}
	}
	return a
}

func unitVector(angle float64) [2]float32 {
	sin, cos := math.Sincos(angle)
	return [2]float32{float32(cos), float32(sin)}
}

const eighthTurn = math.Sqrt2 / 2 // its cosine and sine

// forward turns the remainder at a node into its frequencies, in place and keeping its energy.
// Each coefficient is a run of values, which are transformed side by side.
func (a *axis) forward(re, im []float32, node int) {
	half, w := len(re)/2, a.twiddles[node]
	kernel.Rotate(re[half:], im[half:], w[0], w[1])
	kernel.Rotate(re[:half], re[half:], eighthTurn, eighthTurn)
	kernel.Rotate(im[:half], im[half:], eighthTurn, eighthTurn)
	if 2*node < len(a.twiddles) {
		a.forward(re[:half], im[:half], 2*node)
		a.forward(re[half:], im[half:], 2*node+1)
	}
}

// backward undoes forward.
func (a *axis) backward(re, im []float32, node int) {
	half, w := len(re)/2, a.twiddles[node]
	if 2*node < len(a.twiddles) {
		a.backward(re[:half], im[:half], 2*node)
		a.backward(re[half:], im[half:], 2*node+1)
	}
	kernel.Rotate(re[:half], re[half:], eighthTurn, -eighthTurn)
	kernel.Rotate(im[:half], im[half:], eighthTurn, -eighthTurn)
	kernel.Rotate(re[half:], im[half:], w[0], -w[1])
}

// Response returns that of the filter which turns a point at the origin into the given plane.
func (t *Torus) Response(impulse []float32) Response {
	size, scale := t.blocks.Rows/2*t.blocks.Cols, float32(math.Sqrt(float64(t.down.length*t.across.length)))
	r := Response{make([]float32, size), make([]float32, size)}
	t.eachBlock(impulse, func(k int, s *scratch) {
		for i := range t.across.pieces {
			re, im, at := t.piece(s, k, i)
			kernel.Scale(r.Re[at:][:len(re)], re, scale)
			kernel.Scale(r.Im[at:][:len(im)], im, scale)
		}
	})
	return r
}

// Filter sets dst, which may be src, to the circular convolution of src with a filter.
func (t *Torus) Filter(dst, src []float32, r Response) {
	t.eachBlock(src, func(k int, s *scratch) {
		for i := range t.across.pieces {
			re, im, at := t.piece(s, k, i)
			r.multiply(re, im, at, s.spare.Row(0))
			t.across.backward(re, im, t.across.pieces+i)
		}
		kernel.MulTA(s.spare, t.across.first, s.spectrum)
		t.eachTransposed(k, s, kernel.TransposeTo)
		t.down.backward(t.blocks.Row(2*k), t.blocks.Row(2*k+1), t.down.pieces+k)
	})
	t.eachSlab(dst, func(blocks, plane, slab kernel.Matrix) {
		kernel.MulTA(slab, t.up, blocks)
		kernel.Copy(plane, slab)
	})
}

// multiply applies the gains from an index on to a part of a spectrum.
func (r Response) multiply(re, im []float32, at int, spare []float32) {
	if r.Im == nil {
		kernel.Product(re, re, r.Re[at:])
		kernel.Product(im, im, r.Re[at:])
		return
	}
	kernel.Product(spare, im, r.Im[at:])
	kernel.Product(im, im, r.Re[at:])
	kernel.AddProduct(im, re, r.Im[at:])
	kernel.Product(re, re, r.Re[at:])
	kernel.Axpy(re, spare, -1)
}

// eachBlock transforms a plane, and passes on the spectrum of each k.
func (t *Torus) eachBlock(src []float32, use func(k int, s *scratch)) {
	t.eachSlab(src, func(blocks, plane, slab kernel.Matrix) {
		kernel.Copy(slab, plane)
		kernel.Mul(blocks, t.down.first, slab)
	})
	parallel.For(t.blocks.Rows/2, func(worker, k int) {
		s := t.scratchOf(worker)
		t.down.forward(t.blocks.Row(2*k), t.blocks.Row(2*k+1), t.down.pieces+k)
		t.eachTransposed(k, s, func(block, piece kernel.Matrix) { kernel.TransposeTo(piece, block) })
		kernel.Mul(s.spectrum, t.across.first, s.spare)
		for i := range t.across.pieces {
			re, im, _ := t.piece(s, k, i)
			t.across.forward(re, im, t.across.pieces+i)
		}
		use(k, s)
	})
}

// eachSlab cuts the matrix product down the columns into jobs.
func (t *Torus) eachSlab(plane []float32, job func(blocks, plane, slab kernel.Matrix)) {
	all := kernel.View(t.down.pieces, t.blocks.Cols, plane)
	parallel.For(TorusStep, func(worker, i int) {
		from, to := i*t.Width, (i+1)*t.Width
		job(t.blocks.Slice(0, t.blocks.Rows, from, to), all.Slice(0, all.Rows, from, to), t.scratchOf(worker).slab)
	})
}

// eachTransposed pairs the columns of block k with their places in s.spare.
func (t *Torus) eachTransposed(k int, s *scratch, use func(block, piece kernel.Matrix)) {
	n, length := t.across.pieces, t.across.length
	for i := range 2 * n {
		block, x := kernel.View(TorusStep, t.Width, t.blocks.Row(2*k+i/n)), i%n*length
		use(block.Slice(0, TorusStep, x, x+length), kernel.View(length, TorusStep, s.spare.Row(i)))
	}
}

// piece returns piece i of the spectrum of block k, and its index in a Response.
func (t *Torus) piece(s *scratch, k, i int) (re, im []float32, at int) {
	return s.spectrum.Row(i), s.spectrum.Row(t.across.pieces + i), k*t.blocks.Cols + i*s.spectrum.Cols
}

func (t *Torus) scratchOf(worker int) *scratch {
	if t.scratch[worker] == nil {
		rows, cols := 2*t.across.pieces, t.across.length*TorusStep
		t.scratch[worker] = &scratch{staggered(rows, cols), staggered(rows, cols), staggered(t.down.pieces, t.Width)}
	}
	return t.scratch[worker]
}
