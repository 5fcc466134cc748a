package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

func TestVectorProductsMatchMulAndTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for cols := IntegerLanes; cols <= 136; cols += IntegerLanes {
		rows := 1 + rng.IntN(130)
		x, m, want := randomValues(rng, rows), View(rows, cols, randomValues(rng, rows*cols)), NewMatrix(1, cols)
		Mul(want, View(1, rows, x), m)
		got, twin := make([]float32, cols), make([]float32, cols)
		MulVector(got, x, m)
		mulVectorGo(twin, x, m.Data)
		if !slices.EqualFunc(got, want.Data, kerneltest.Near) || !slices.EqualFunc(twin, want.Data, kerneltest.Near) {
			t.Fatalf("%d x %d: %v and its twin %v, not %v", rows, cols, got, twin, want.Data)
		}

		var v SketchVector
		v.Set(x)
		s := NewSketch(m)
		s.Mul(got, &v)
		mulBytesGo(twin, v.bytes, s.quads, s.offsets, s.gains, v.unit)
		if !slices.Equal(got, twin) {
			t.Fatalf("%d x %d: the sketch gives %v, its twin %v", rows, cols, got, twin)
		}
		Axpy(got, want.Data, -1)
		if miss := math.Sqrt(float64(Dot(got, got) / Dot(want.Data, want.Data))); miss > 0.03 {
			t.Errorf("%d x %d: the sketch is off by %.3f", rows, cols, miss)
		}
	}
}
