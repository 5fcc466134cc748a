// Package spectral holds the Fourier transform in any number of dimensions, power
// spectra under a window, and the whitening filters that are designed from them.
//
// Frequencies are in cycles a sample. Power is scaled so that white noise has its
// variance at every frequency.
package spectral

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/natprior/natprior/internal/parallel"
)

const (
	// jobValues is the size of one core's share of a transform. Smaller arrays
	// are not worth waking a second core for.
	jobValues = 1 << 17
	// A transform takes time in proportion to the prime factors of a length. Above
	// directLength, a sum of factors over 5 that exceeds directFactors costs more
	// than the two transforms of twice the length that Bluestein's method needs.
	directLength, directFactors = 128, 40
	// mostLanes lines are transformed side by side, so that a line of the cache is used whole.
	mostLanes = 8
)

// An FFT transforms arrays of one shape in place. It is not for concurrent use,
// but spreads a large array over the cores.
type FFT struct {
	size  int
	lines [][]*line // for each axis and worker; made at first use
	shape []int
}

// NewFFT returns the transform of arrays whose last axis runs fastest, such as
// NewFFT(height, width) for an image.
func NewFFT(shape ...int) *FFT {
	t := &FFT{size: 1, shape: shape}
	for _, n := range shape {
		t.size *= n
		t.lines = append(t.lines, make([]*line, parallel.Workers(math.MaxInt)))
	}
	return t
}

// Forward sets x[k] to Σ x[j] exp(-2πi jk/n) along every axis.
func (t *FFT) Forward(x []complex128) {
	stride := 1
	for axis := len(t.shape) - 1; axis >= 0; axis-- {
		n := t.shape[axis]
		count, share := t.size/n, max(1, jobValues/n/mostLanes)*mostLanes
		parallel.For((count+share-1)/share, func(worker, job int) {
			if t.lines[axis][worker] == nil {
				t.lines[axis][worker] = newLine(n, min(count, mostLanes))
			}
			var starts [mostLanes]int
			for first := job * share; first < min(count, (job+1)*share); first += mostLanes {
				lanes := starts[:min(mostLanes, count-first)]
				for k := range lanes {
					lanes[k] = (first+k)/stride*stride*n + (first+k)%stride
				}
				t.lines[axis][worker].transform(x, lanes, stride)
			}
		})
		stride *= n
	}
}

// Inverse undoes Forward.
func (t *FFT) Inverse(x []complex128) {
	x = x[:t.size]
	conjugate(x, 1)
	t.Forward(x)
	conjugate(x, 1/float64(t.size))
}

func conjugate(x []complex128, scale float64) {
	for i, v := range x {
		x[i] = complex(scale*real(v), -scale*imag(v))
	}
}

// Signed returns the multiple of 1/n cycles a sample that bin k of n stands for,
// in [-n/2, n/2).
func Signed(k, n int) int { return (k+n/2)%n - n/2 }

// A line transforms n values. Where n is slow, it convolves with a chirp at a
// power of two instead, since jk = (j² + k² - (k-j)²)/2.
type line struct {
	n             int
	plan          stockham
	values, spare []complex128
	// chirp[j] is exp(-πi j²/n), and response the transform of its conjugate, over
	// the length. Both are nil unless n is slow.
	chirp, response []complex128
}

func newLine(n, lanes int) *line {
	m := n
	if n > directLength && slowFactors(n) > directFactors {
		m = 1 << bits.Len(uint(2*n-2))
	}
	l := &line{n: n, plan: newStockham(m), values: make([]complex128, m*lanes), spare: make([]complex128, m*lanes)}
	if m == n {
		return l
	}
	l.chirp, l.response = make([]complex128, n), make([]complex128, m)
	for j := range n {
		l.chirp[j] = cmplx.Rect(1, -math.Pi*float64(int64(j)*int64(j)%int64(2*n))/float64(n))
		l.response[j] = cmplx.Conj(l.chirp[j]) / complex(float64(m), 0)
		l.response[(m-j)%m] = l.response[j]
	}
	l.response, _ = l.plan.transform(l.response, make([]complex128, m))
	return l
}

// slowFactors returns the sum of the prime factors of n that are above 5.
func slowFactors(n int) (sum int) {
	for p := 2; n > 1; p++ {
		for ; n%p == 0; n /= p {
			if p > 5 {
				sum += p
			}
		}
	}
	return sum
}

// transform takes the lines of x that begin at starts.
func (l *line) transform(x []complex128, starts []int, stride int) {
	lanes := len(starts)
	values, spare := l.values[:len(l.plan)*lanes], l.spare[:len(l.plan)*lanes]
	for j := range l.n {
		for k, start := range starts {
			values[j*lanes+k] = x[start+j*stride]
		}
	}
	clear(values[l.n*lanes:])
	multiply(values, l.chirp, lanes)
	values, spare = l.plan.transform(values, spare)
	if l.chirp != nil {
		multiply(values, l.response, lanes)
		conjugate(values, 1)
		values, _ = l.plan.transform(values, spare)
		conjugate(values[:l.n*lanes], 1)
		multiply(values, l.chirp, lanes)
	}
	for j := range l.n {
		for k, start := range starts {
			x[start+j*stride] = values[j*lanes+k]
		}
	}
}

// multiply scales each run of so many values by its factor.
func multiply(values, factors []complex128, lanes int) {
	for j, factor := range factors {
		for k := range lanes {
			values[j*lanes+k] *= factor
		}
	}
}
