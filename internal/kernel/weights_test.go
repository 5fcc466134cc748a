package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

// rounded returns m with eight significant bits.
func rounded(m Matrix) Matrix {
	m = m.Clone()
	for i, v := range m.Data {
		fraction, exponent := math.Frexp(float64(v))
		m.Data[i] = float32(math.Ldexp(math.RoundToEven(fraction*256), exponent-8))
	}
	return m
}

func TestWeightsMultiplyAsTheirMatrixDoes(t *testing.T) {
	kerneltest.OnEachTarget(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(5, 0))
		var w Weights
		for trial := range 48 {
			rows, depth, cols := 1+rng.IntN(70), 16*(1+rng.IntN(9)), 16*(1+rng.IntN(9))
			if trial%7 == 0 {
				rows, depth, cols = 200, 272, 16
			}
			a, m := randomView(rng, rows, depth).Clone(), randomView(rng, depth, cols)
			c := randomView(rng, rows, cols).Clone()
			precision, d := Precision(trial%2), [...]Matrix{{}, c, Repeat(rows, randomValues(rng, cols))}[trial%3]
			if rng.IntN(2) == 0 {
				w.Pack(m, precision)
			} else {
				w.PackTransposed(m.Transpose(), precision)
			}
			want := NewMatrix(rows, cols)
			if w.form == bfloat16s {
				MulPlus(want, d, rounded(a), rounded(m))
			} else {
				MulPlus(want, d, a, m)
			}
			w.Apply(c.Data, d.Data, new(Operand).Set(a.Data))
			near := kerneltest.Near
			if w.form == integers {
				near = func(got, want float32) bool { return math.Abs(float64(got-want)) < 5e-4*float64(depth) }
			}
			if !slices.EqualFunc(c.Data, want.Data, near) {
				t.Fatalf("trial %d, %d × %d × %d: the products differ", trial, rows, depth, cols)
			}
		}
	})
}

func TestRoundedRowsDoNotDependOnTheirNeighbours(t *testing.T) {
	kerneltest.OnEachTarget(t, checkRowsAlone)
}

func checkRowsAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 0))
	var w Weights
	w.Pack(randomView(rng, 304, 80), Reduced)
	a, all, one := randomView(rng, 111, 304).Clone(), NewMatrix(111, 80), NewMatrix(1, 80)
	w.Apply(all.Data, nil, new(Operand).Set(a.Data))
	for i := range a.Rows {
		w.Apply(one.Data, nil, new(Operand).Set(a.Row(i)))
		if !slices.Equal(one.Data, all.Row(i)) {
			t.Fatalf("row %d differs when computed alone", i)
		}
	}
}

func TestWeightsDoNotAllocate(t *testing.T) {
	var w Weights
	var a Operand
	m, c := NewMatrix(64, 64), NewMatrix(64, 64)
	allocations := testing.AllocsPerRun(3, func() {
		w.Pack(m, Float32)
		w.Apply(c.Data, c.Data, a.Set(m.Data))
		w.PackTransposed(m, Reduced)
		w.Apply(c.Data, c.Data, a.Set(m.Data))
	})
	if allocations > 0 {
		t.Errorf("%g allocations", allocations)
	}
}

func BenchmarkPack(b *testing.B) {
	var w Weights
	m := NewMatrix(64, 64)
	for name, pack := range map[string]func(Matrix, Precision){"Pack": w.Pack, "PackTransposed": w.PackTransposed} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				pack(m, Reduced)
			}
		})
	}
}
