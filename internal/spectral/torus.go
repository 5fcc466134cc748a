package spectral

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// Transforms of about the length radix run at the full speed of a matrix product.
const radix = 32

// TorusStep divides both sides of a Torus.
const TorusStep = radix

// A Torus filters real float32 planes of one size, whose opposite edges meet. It is many times
// quicker than an [FFT], because each axis takes just two rounds of small matrix products, and
// the frequencies are never sorted. It is not for concurrent use, but uses every core.
type Torus struct {
	Width, Height int
	down, across  twoRounds
	blocks        kernel.Matrix // the plane after the first round down its columns
	scratch       [][2][]float32
}

// A Response is the gain of a filter at each frequency, in an order that only its Torus knows.
// Im is nil for a filter that is symmetric about its centre.
type Response struct{ Re, Im []float32 }

// NewTorus returns the smallest Torus of at least the given size.
func NewTorus(width, height int) *Torus {
	columns, rows := (width+radix-1)/radix, (height+radix-1)/radix
	t := &Torus{Width: columns * radix, Height: rows * radix,
		down: newTwoRounds(rows, true), across: newTwoRounds(columns, false)}
	t.blocks = kernel.NewMatrix(t.down.first.Rows, radix*t.Width)
	t.scratch = make([][2][]float32, parallel.Workers(math.MaxInt))
	return t
}

// twoRounds is Cooley and Tukey's transform of length n radix, in real matrices. Sample
// j radix + i goes to frequency k + l n.
type twoRounds struct {
	first  kernel.Matrix   // from (part, j) to (k, part), where a part is real or imaginary
	second []kernel.Matrix // for each k, from (part, i) to (part, l), twiddle factors included
}

// newTwoRounds leaves out, for real samples, the k whose frequencies mirror others.
func newTwoRounds(n int, isReal bool) twoRounds {
	count, parts := n, 2
	if isReal {
		count, parts = n/2+1, 1
	}
	cos, sin := make([]float32, n*radix), make([]float32, n*radix)
	for i := range cos {
		s, c := math.Sincos(2 * math.Pi * float64(i) / float64(len(cos)))
		cos[i], sin[i] = float32(c), float32(s)
	}
	// set makes two rows multiply value j of so many by exp(-2πi phase/length).
	set := func(re, im []float32, j, values, phase int) {
		c, s := cos[phase%len(cos)], sin[phase%len(cos)]
		re[j], im[j] = c, -s
		if len(re) > values {
			re[values+j], im[values+j] = s, c
		}
	}
	r := twoRounds{first: kernel.NewMatrix(2*count, parts*n)}
	for k := range count {
		for j := range n {
			set(r.first.Row(2*k), r.first.Row(2*k+1), j, n, j*k*radix)
		}
		m := kernel.NewMatrix(2*radix, 2*radix)
		for l := range radix {
			for i := range radix {
				set(m.Row(l), m.Row(radix+l), i, radix, i*(k+l*n))
			}
		}
		r.second = append(r.second, m)
	}
	return r
}

// Response returns that of the filter which turns a point at the origin into the given plane.
func (t *Torus) Response(impulse []float32) Response {
	size := len(t.down.second) * radix * t.Width
	r := Response{make([]float32, size), make([]float32, size)}
	t.eachBlock(impulse, func(k int, spectrum, _ []float32) {
		for i := range t.across.second {
			at := (k*len(t.across.second) + i) * run
			copy(r.Re[at:at+run], spectrum[2*i*run:])
			copy(r.Im[at:at+run], spectrum[(2*i+1)*run:])
		}
	})
	return r
}

// run is the number of real parts that follow each other in a spectrum, before their imaginary parts.
const run = radix * radix

// Filter sets dst, which may be src, to the circular convolution of src with a filter.
func (t *Torus) Filter(dst, src []float32, r Response) {
	n := t.Height / radix
	t.eachBlock(src, func(k int, spectrum, product []float32) {
		for i := range t.across.second {
			at, re, im := (k*len(t.across.second)+i)*run, 2*i*run, (2*i+1)*run
			kernel.Product(product[re:re+run], spectrum[re:re+run], r.Re[at:at+run])
			kernel.Product(product[im:im+run], spectrum[im:im+run], r.Re[at:at+run])
			if r.Im != nil {
				kernel.Scale(spectrum[im:im+run], spectrum[im:im+run], -1)
				kernel.AddProduct(product[re:re+run], spectrum[im:im+run], r.Im[at:at+run])
				kernel.AddProduct(product[im:im+run], spectrum[re:re+run], r.Im[at:at+run])
			}
		}
		scale := 1 / float32(t.Width*t.Height)
		if 2*k%n != 0 { // it stands for its mirror image too
			scale *= 2
		}
		t.backward(k, product, spectrum, scale)
	})
	t.eachSlab(dst, func(blocks, plane kernel.Matrix) { kernel.MulTA(plane, t.down.first, blocks) })
}

// eachSlab cuts the first round down the columns into jobs.
func (t *Torus) eachSlab(plane []float32, job func(blocks, plane kernel.Matrix)) {
	all := kernel.View(t.Height/radix, t.blocks.Cols, plane)
	parallel.For(radix, func(_, i int) {
		from, to := i*t.Width, (i+1)*t.Width
		job(t.blocks.Slice(0, t.blocks.Rows, from, to), all.Slice(0, all.Rows, from, to))
	})
}

// eachBlock transforms a plane, and passes on the spectrum of each k with as much spare memory.
func (t *Torus) eachBlock(src []float32, use func(k int, spectrum, spare []float32)) {
	t.eachSlab(src, func(blocks, plane kernel.Matrix) { kernel.Mul(blocks, t.down.first, plane) })
	parallel.For(len(t.down.second), func(worker, k int) {
		if t.scratch[worker][0] == nil {
			t.scratch[worker] = [2][]float32{make([]float32, 2*radix*t.Width), make([]float32, 2*radix*t.Width)}
		}
		a, b, half := t.scratch[worker][0], t.scratch[worker][1], radix*t.Width
		kernel.Mul(kernel.View(2*radix, t.Width, a), t.down.second[k], t.block(k))
		for _, part := range []int{0, half} {
			kernel.TransposeTo(kernel.View(t.Width, radix, b[part:]), kernel.View(radix, t.Width, a[part:]))
		}
		kernel.Mul(kernel.View(t.across.first.Rows, run, a), t.across.first, kernel.View(t.across.first.Rows, run, b))
		for i, m := range t.across.second {
			kernel.Mul(kernel.View(2*radix, radix, b[2*i*run:]), m, kernel.View(2*radix, radix, a[2*i*run:]))
		}
		use(k, b, a)
	})
}

func (t *Torus) block(k int) kernel.Matrix {
	return kernel.View(2*radix, t.Width, t.blocks.Data[2*k*t.blocks.Cols:])
}

// backward takes the spectrum a back to block k by the transposed steps. It spoils a and b.
func (t *Torus) backward(k int, a, b []float32, scale float32) {
	for i, m := range t.across.second {
		kernel.MulTA(kernel.View(2*radix, radix, b[2*i*run:]), m, kernel.View(2*radix, radix, a[2*i*run:]))
	}
	kernel.MulTA(kernel.View(t.across.first.Rows, run, a), t.across.first, kernel.View(t.across.first.Rows, run, b))
	for _, part := range []int{0, radix * t.Width} {
		kernel.TransposeTo(kernel.View(radix, t.Width, b[part:]), kernel.View(t.Width, radix, a[part:]))
	}
	kernel.Scale(b, b, scale)
	kernel.MulTA(t.block(k), t.down.second[k], kernel.View(2*radix, t.Width, b))
}
