package prior

import (
	"errors"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// An Expansion is what a [Front] makes of its filters' responses z.
type Expansion string

// The expansions.
const (
	Plain     Expansion = "plain"     // z itself
	OnOff     Expansion = "on-off"    // max(z, 0), and then max(-z, 0)
	Energies  Expansion = "energies"  // z[2k]² + z[2k+1]², as in complex cells
	Quadratic Expansion = "quadratic" // z, and then z[k] z[l] for each k and each l ≥ k
)

// size returns the length of the expansion of n responses, or 0 if there is none.
func (e Expansion) size(n int) int {
	switch e {
	case Plain:
		return n
	case OnOff:
		return 2 * n
	case Energies:
		return n / 2 * (1 - n%2)
	case Quadratic:
		return n + n*(n+1)/2
	}
	return 0
}

// expand sets u to the expansion of z.
func (e Expansion) expand(u, z []float32) {
	n := len(z)
	switch e {
	case Plain:
		copy(u, z)
	case OnOff:
		kernel.Relu(u[:n], z)
		kernel.Combine(u[n:], u[:n], z, 1, -1)
	case Energies:
		for k := range u {
			u[k] = z[2*k]*z[2*k] + z[2*k+1]*z[2*k+1]
		}
	case Quadratic:
		u = u[copy(u, z):]
		for k, v := range z {
			kernel.Scale(u[:n-k], z[k:], v)
			u = u[n-k:]
		}
	}
}

// A Front is the fixed first layer of [Features]. It turns a vector x, which has
// had its mean taken off, into u = expansion(Filters x) - Offset.
type Front struct {
	Expansion Expansion `json:"expansion"`
	// Floor, if positive, first divides x by Floor plus its root mean square.
	Floor float64 `json:"floor,omitzero"`
	// Cells describes the pairs of filters, if they are Gabor functions.
	Cells []Cell `json:"cells,omitempty"`
	// Filters holds one filter a row.
	Filters Matrix `json:"-"`
	// Basis, unless empty, has a column for each filter, and undoes them.
	Basis Matrix `json:"-"`
	// Offset, unless empty, is one row as long as u.
	Offset Matrix `json:"-"`
}

// A Cell is the place and tuning of a complex cell: an even Gabor filter, and
// then an odd one.
type Cell struct {
	X         float64 `json:"x"`         // pixels from the first column
	Y         float64 `json:"y"`         // pixels from the first row
	Angle     float64 `json:"angle"`     // θ of sin(2π f (x sin θ + y cos θ)): 0 for horizontal stripes
	Frequency float64 `json:"frequency"` // f, in cycles a pixel
}

// Size returns the length of u.
func (f *Front) Size() int { return f.Expansion.size(f.Filters.Rows) }

func (f *Front) check(inputs int) error {
	n := f.Filters.Rows
	if f.Filters.Cols != inputs || f.Size() < 1 || f.Size() > 2*MaxInputs || !(f.Floor == 0 || usableScale(f.Floor)) ||
		!emptyOr(f.Basis, inputs, n) || !emptyOr(f.Offset, 1, f.Size()) ||
		f.Cells != nil && (f.Expansion != Energies || len(f.Cells) != f.Size()) {
		return fmt.Errorf("impossible %.40q front of %d x %d filters", f.Expansion, n, f.Filters.Cols)
	}
	// ON and OFF channels are whitened symmetrically, so their product is only a projection.
	if f.Basis.Rows > 0 && f.Expansion != OnOff && !undoes(f.Filters, f.Basis.Transpose()) {
		return errors.New("the front's basis does not undo its filters")
	}
	return nil
}

// emptyOr reports whether m is empty or has the given shape.
func emptyOr(m Matrix, rows, cols int) bool { return m.Rows == 0 || m.Rows == rows && m.Cols == cols }

// Apply returns u for each row of x, less mean.
func (f *Front) Apply(x Matrix, mean []float32) Matrix {
	u, filters := kernel.NewMatrix(x.Rows, f.Size()), f.Filters.Transpose()
	eachBlock(x, mean, func(first int, block Matrix) {
		for i := 0; i < block.Rows && f.Floor > 0; i++ {
			row := block.Row(i)
			kernel.Scale(row, row, float32(1/(f.Floor+rootMeanSquare(row))))
		}
		z := kernel.NewMatrix(block.Rows, filters.Cols)
		kernel.Mul(z, block, filters)
		for i := range z.Rows {
			f.Expansion.expand(u.Row(first+i), z.Row(i))
			if f.Offset.Rows > 0 {
				kernel.Axpy(u.Row(first+i), f.Offset.Row(0), -1)
			}
		}
	})
	return u
}

func rootMeanSquare(x []float32) float64 { return math.Sqrt(kernel.SumOfSquares(x) / float64(len(x))) }
