package prior

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// Products of matrices are checked by Freivalds' method, on one vector of signs. That
// takes about as long as reading them.

const (
	// identitySlack is how far an entry of a product may be from that of the identity.
	identitySlack = 0.05
	// roundingSlack is added to it, times the norms of the two vectors that make the entry.
	roundingSlack = 1e-4
)

// undoes reports whether a bᵀ is the identity.
func undoes(a, b Matrix) bool {
	signs, mixed := make([]float32, b.Rows), make([]float32, b.Cols)
	random := rand.NewPCG(0, 0)
	for i := range signs {
		signs[i] = float32(int(random.Uint64()&2) - 1)
		kernel.Axpy(mixed, b.Row(i), signs[i])
	}
	norm := kernel.Norm(mixed)
	for i, sign := range signs {
		miss := math.Abs(float64(kernel.Dot(a.Row(i), mixed) - sign))
		if !(miss <= identitySlack || miss <= identitySlack+roundingSlack*norm*kernel.Norm(a.Row(i))) {
			return false
		}
	}
	return true
}

// orthonormal reports whether the rows of m are, and whether each sums to zero over
// each of so many planes.
func orthonormal(m Matrix, planes int) bool {
	ones := slices.Repeat([]float32{1}, m.Cols/max(1, planes))
	for _, row := range kernel.Rows(m) {
		for p := range planes {
			if !(math.Abs(float64(kernel.Dot(row[p*len(ones):][:len(ones)], ones))) <= identitySlack) {
				return false
			}
		}
	}
	return undoes(m, m)
}

// nonNegative reports whether no value of the matrices is below zero.
func nonNegative(matrices ...Matrix) bool {
	for _, m := range matrices {
		if slices.ContainsFunc(kernel.Rows(m), func(row []float32) bool { return !(slices.Min(row) >= 0) }) {
			return false
		}
	}
	return true
}
