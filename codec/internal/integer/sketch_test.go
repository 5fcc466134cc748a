package integer

import (
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
)

func TestSketchesMultiplyNearlyAsTheirMatrixDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	random := func(rows, cols int) kernel.Matrix {
		m := kernel.NewMatrix(rows, cols)
		for i := range m.Data {
			m.Data[i] = float32(rng.NormFloat64())
		}
		return m
	}
	for cols := Lanes; cols <= 136; cols += Lanes {
		rows := 1 + rng.IntN(130)
		x, m, got, want := random(1, rows), random(rows, cols), make([]float32, cols), kernel.NewMatrix(1, cols)
		kernel.Mul(want, x, m)
		var v SketchVector
		v.Set(x.Data)
		s := NewSketch(m)
		s.Mul(got, &v)
		kernel.Axpy(got, want.Data, -1)
		if miss := kernel.Norm(got) / kernel.Norm(want.Data); miss > 0.03 {
			t.Errorf("%d x %d: the sketch is off by %.3f", rows, cols, miss)
		}
	}
}
