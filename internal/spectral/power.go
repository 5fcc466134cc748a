package spectral

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Hann returns a window of n samples that mixes each bin of a transform with its
// two neighbours only, and gives no sample a weight of zero.
func Hann(n int) []float64 {
	w := make([]float64, n)
	for i := range w {
		w[i] = (1 - math.Cos(2*math.Pi*(float64(i)+0.5)/float64(n))) / 2
	}
	return w
}

// CoursePower returns the mean power of time courses, one a row, at k/n cycles a
// frame for k = 0 to n/2. Their length n is even and at least 4. The power at 0 is
// that of the rows' means about the common mean. The rest is measured without
// those means and under a Hann window, so that neither a still scene nor a drift
// leaks into it.
func CoursePower(courses kernel.Matrix) []float64 {
	const block = 1024 // rows in one product
	n, window := courses.Cols, Hann(courses.Cols)
	// Columns 2k and 2k+1 are the cosine and sine of bin k, without their means,
	// and together of unit norm.
	waves := kernel.NewMatrix(n, n+2)
	for k := 1; k <= n/2; k++ {
		pair := make([]float64, 2*n)
		for t, w := range window {
			sin, cos := math.Sincos(2 * math.Pi * float64(k*t) / float64(n))
			pair[t], pair[n+t] = w*cos, w*sin
		}
		floats.AddConst(-stat.Mean(pair[:n], nil), pair[:n])
		floats.AddConst(-stat.Mean(pair[n:], nil), pair[n:])
		floats.Scale(1/floats.Norm(pair, 2), pair)
		for i, v := range pair {
			waves.Row(i % n)[2*k+i/n] = float32(v)
		}
	}
	power, means := make([]float64, n/2+1), make([]float64, courses.Rows)
	var changes, parts kernel.Matrix
	for first := 0; first < courses.Rows; first += block {
		rows := min(block, courses.Rows-first)
		changes.Resize(rows, n)
		parts.Resize(rows, n+2)
		for i := range rows {
			// Less its first value, a still course is zero without rounding.
			course := courses.Row(first + i)
			kernel.Affine(changes.Row(i), course, 1, -course[0])
			for _, v := range course {
				means[first+i] += float64(v) / float64(n)
			}
		}
		kernel.Mul(parts, changes, waves)
		for i := range rows {
			for j, v := range parts.Row(i) {
				power[j/2] += float64(v) * float64(v) / float64(courses.Rows)
			}
		}
	}
	power[0] = float64(n) * stat.PopVariance(means, nil)
	return power
}
