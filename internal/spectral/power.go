package spectral

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Waves returns the transform of n real values under a Hann window, for even n, as
// a matrix: at the lengths of tiles, a product with it is several times as fast as
// an FFT. Rows 2k and 2k+1 are the cosine and the sine of k/n cycles a sample, for
// k = 0 to n/2, and together have unit norm. From k = 1 on they sum to zero, so
// that a mean does not leak into them.
func Waves(n int) kernel.Matrix {
	waves, pair := kernel.NewMatrix(n+2, n), make([]float64, 2*n)
	for k := range n/2 + 1 {
		for t := range n {
			window := 1 - math.Cos(2*math.Pi*(float64(t)+0.5)/float64(n))
			sin, cos := math.Sincos(2 * math.Pi * float64(k*t%n) / float64(n))
			pair[t], pair[n+t] = window*cos, window*sin
		}
		if k > 0 {
			floats.AddConst(-stat.Mean(pair[:n], nil), pair[:n])
			floats.AddConst(-stat.Mean(pair[n:], nil), pair[n:])
		}
		norm := floats.Norm(pair, 2)
		for i, v := range pair {
			waves.Data[2*k*n+i] = float32(v / norm)
		}
	}
	return waves
}

// A Periodogram measures the power of square tiles. It is not for concurrent use.
type Periodogram struct{ down, across, half, whole kernel.Matrix }

// NewPeriodogram returns one for the tiles that waves, from Waves, transform.
func NewPeriodogram(waves kernel.Matrix) *Periodogram {
	return &Periodogram{waves, waves.Transpose(), kernel.NewMatrix(waves.Cols, waves.Rows),
		kernel.NewMatrix(waves.Rows, waves.Rows)}
}

// Add adds the power of a tile to power, which has the tile's shape and the order
// of an FFT.
func (p *Periodogram) Add(power []float64, tile kernel.Matrix) {
	n := tile.Rows
	kernel.Mul(p.half, tile, p.across)
	kernel.Mul(p.whole, p.down, p.half)
	for y := range n/2 + 1 {
		cos, sin := p.whole.Row(2*y), p.whole.Row(2*y+1)
		row, mirror := power[y*n:][:n], power[(n-y)%n*n:][:n]
		innerRow := y > 0 && y < n/2
		for x := range n/2 + 1 {
			cc, cs, sc, ss := float64(cos[2*x]), float64(cos[2*x+1]), float64(sin[2*x]), float64(sin[2*x+1])
			same, opposite := (cc-ss)*(cc-ss)+(cs+sc)*(cs+sc), (cc+ss)*(cc+ss)+(cs-sc)*(cs-sc)
			row[x] += same
			if innerRow {
				mirror[x] += opposite
			}
			if x > 0 && x < n/2 {
				row[n-x] += opposite
				if innerRow {
					mirror[n-x] += same
				}
			}
		}
	}
}

// CoursePower returns the mean power of time courses, one a row, at k/n cycles a
// frame for k = 0 to n/2. Their length n is even and at least 4. The power at 0 is
// that of the rows' means about the common mean. Neither a still scene nor a drift
// leaks into the rest.
func CoursePower(courses kernel.Matrix) []float64 {
	const block = 1024 // rows in one product
	n := courses.Cols
	waves, power, means := Waves(n).Transpose(), make([]float64, n/2+1), make([]float64, courses.Rows)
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
