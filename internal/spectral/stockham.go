package spectral

import (
	"math"
	"math/cmplx"
)

// A stockham holds exp(-2πi j/n) for each j below n. It is Stockham's self-sorting
// Fourier transform of that length, in mixed radices. gonum's takes three times as long.
type stockham []complex128

func newStockham(n int) stockham {
	roots := make(stockham, n)
	for j := range roots {
		roots[j] = cmplx.Rect(1, -2*math.Pi*float64(j)/float64(n))
	}
	return roots
}

// transform takes any number of interleaved lines in x. It overwrites x and y, which
// are equally long, and returns first the one that holds the result.
func (roots stockham) transform(x, y []complex128) (result, spare []complex128) {
	for n := len(roots); n > 1; x, y = y, x {
		radix := 4
		for next := 2; n%radix != 0; next++ {
			radix = next
		}
		// Each pass leaves radix times as many lines, and makes them as much shorter.
		lines, apart := len(x)/n, len(x)/radix
		for p := range n / radix {
			in, out, turn := x[p*lines:], y[p*radix*lines:][:radix*lines], p*(len(roots)/n)
			switch radix {
			case 2:
				roots.radix2(out, in, apart, turn)
			case 4:
				roots.radix4(out, in, apart, turn)
			default:
				roots.oddRadix(out, in, radix, apart, turn)
			}
		}
		n /= radix
	}
	return x, y
}

// The butterflies transform values that lie apart in their input, and multiply output j
// by roots[j turn]. out has all lines of output 0, then of output 1, and so on.

func (roots stockham) radix2(out, in []complex128, apart, turn int) {
	lines, w := len(out)/2, roots[turn]
	for q, a := range in[:lines] {
		b := in[apart+q]
		out[q], out[lines+q] = a+b, (a-b)*w
	}
}

func (roots stockham) radix4(out, in []complex128, apart, turn int) {
	lines, w1, w2, w3 := len(out)/4, roots[turn], roots[2*turn], roots[3*turn]
	b, c, d := in[apart:][:lines], in[2*apart:][:lines], in[3*apart:][:lines]
	y0, y1, y2, y3 := out[:lines], out[lines:][:lines], out[2*lines:][:lines], out[3*lines:][:lines]
	for q, a := range in[:lines] {
		sum, difference, otherSum, turned := a+c[q], a-c[q], b[q]+d[q], timesI(b[q]-d[q])
		y0[q], y1[q], y2[q], y3[q] = sum+otherSum, (difference-turned)*w1, (sum-otherSum)*w2, (difference+turned)*w3
	}
}

// oddRadix pairs inputs k and radix - k, whose roots are conjugate, and outputs likewise.
func (roots stockham) oddRadix(out, in []complex128, radix, apart, turn int) {
	lines, step := len(out)/radix, len(roots)/radix
	total := out[:lines]
	copy(total, in)
	for j := 1; 2*j < radix; j++ {
		even, odd := out[j*lines:][:lines], out[(radix-j)*lines:][:lines]
		copy(even, in)
		clear(odd)
		for k := 1; 2*k < radix; k++ {
			cos, sin := real(roots[j*k%radix*step]), imag(roots[j*k%radix*step])
			b := in[(radix-k)*apart:][:lines]
			for q, a := range in[k*apart:][:lines] {
				even[q] += scaled(a+b[q], cos)
				odd[q] += scaled(timesI(a-b[q]), sin)
			}
		}
		w, mirrored, a, b := roots[j*turn], roots[(radix-j)*turn], in[j*apart:][:lines], in[(radix-j)*apart:][:lines]
		for q := range total {
			total[q] += a[q] + b[q]
			even[q], odd[q] = (even[q]+odd[q])*w, (even[q]-odd[q])*mirrored
		}
	}
}

func timesI(z complex128) complex128 { return complex(-imag(z), real(z)) }

func scaled(z complex128, a float64) complex128 { return complex(a*real(z), a*imag(z)) }
