package lasso

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"pgregory.net/rapid"
)

func gaussian(seed uint64, rows, cols int, deviation float64) kernel.Matrix {
	m, rng := kernel.NewMatrix(rows, cols), rand.New(rand.NewPCG(seed, 1))
	for i := range m.Data {
		m.Data[i] = float32(deviation * rng.NormFloat64())
	}
	return m
}

// upward returns Aᵀ(u - A s) for each row.
func upward(a, u, s kernel.Matrix) kernel.Matrix {
	e, up := kernel.NewMatrix(u.Rows, u.Cols), kernel.NewMatrix(s.Rows, s.Cols)
	kernel.MulTB(e, s, a)
	kernel.Combine(e.Data, u.Data, e.Data, 1, -1)
	kernel.Mul(up, e, a)
	return up
}

func ExampleBasis_Responses() {
	// One feature explains the input more cheaply than the other two together.
	a := kernel.View(2, 3, []float32{0, 1, 1, 1, 0, 1})
	fmt.Printf("%.2f\n", NewBasis(a, false).Responses(kernel.View(1, 2, []float32{1, 1}), 0.02).Data)
	// Output: [0.00 0.00 0.99]
}

func TestPredictiveCodingEndsAtTheSamePoint(t *testing.T) {
	const penalty, rate = 0.3, 0.1
	a, u := gaussian(1, 12, 24, 0.3), gaussian(2, 5, 12, 1)
	for _, nonNegative := range []bool{false, true} {
		s := kernel.NewMatrix(u.Rows, a.Cols)
		for range 10000 {
			kernel.Axpy(s.Data, upward(a, u, s).Data, rate)
			kernel.Shrink(s.Data, s.Data, deadZone(rate*penalty, nonNegative), rate*penalty)
		}
		for i, got := range NewBasis(a, nonNegative).Responses(u, penalty).Data {
			if math.Abs(float64(got-s.Data[i])) > 0.02 {
				t.Errorf("non-negative %v: response %d is %g, and by predictive coding %g",
					nonNegative, i, got, s.Data[i])
			}
		}
	}
}

func TestSolutionsMeetTheConditionsOfOptimality(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		seed, nonNegative := rapid.Uint64().Draw(t, "seed"), rapid.Bool().Draw(t, "nonNegative")
		n, units := rapid.IntRange(1, 20).Draw(t, "n"), rapid.IntRange(1, 40).Draw(t, "units")
		scale := math.Pow(10, float64(rapid.IntRange(-12, 12).Draw(t, "scale")))
		a, u := gaussian(seed, n, units, 0.5), gaussian(seed+1, 3, n, scale)
		s, penalties := kernel.NewMatrix(3, units), []float32{float32(scale / 5), float32(scale), float32(scale * 100)}
		(&Solver{Steps: 1e6}).Solve(s, u, NewBasis(a, nonNegative), penalties...)
		for i, slope := range upward(a, u, s).Data {
			v, slope := s.Data[i]/penalties[i/units], slope/penalties[i/units]
			if v < 0 && nonNegative || abs(v) > 0.1 && slope*v < 0.99*abs(v) || slope > 1.01 ||
				slope < -1.01 && !nonNegative {
				t.Fatalf("a response of %g λ has the slope %g λ", v, slope)
			}
		}
	})
}

func TestRowsAreSolvedAloneAndWithoutAllocating(t *testing.T) {
	a, u := gaussian(1, 10, 20, 0.3), gaussian(2, 2*blockRows+1, 10, 1)
	for i := range a.Rows {
		a.Row(i)[3] = 0
	}
	b, s, w := NewBasis(a, false), kernel.NewMatrix(1, 20), new(Solver)
	last := u.Slice(u.Rows-1, u.Rows, 0, 10)
	if n := testing.AllocsPerRun(3, func() { w.Solve(s, last, b, 0.2) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
	if want := b.Responses(u, 0.2).Row(u.Rows - 1); !slices.Equal(s.Data, want) || want[3] != 0 {
		t.Errorf("alone %v, among others %v", s.Data, want)
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, tolerance := range []float32{0.1, DefaultTolerance} {
		b.Run(fmt.Sprint(tolerance), func(b *testing.B) {
			basis, u := NewBasis(gaussian(1, 64, 128, 0.125), false), gaussian(2, 1000, 64, 1)
			s := kernel.NewMatrix(1000, 128)
			w := Solver{Tolerance: tolerance}
			for b.Loop() {
				w.Solve(s, u, basis, 1)
			}
		})
	}
}
