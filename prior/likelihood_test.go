package prior

import (
	"math"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
)

// smallModels returns one model of each form for plain samples of two values.
func smallModels() map[string]*Model {
	linear := func(densities ...Density) *Linear {
		return &Linear{
			Layout: Layout{Columns: 2}, Mean: []float32{0.5, -0.25}, LogDet: math.Log(2.5),
			Transform: Transform{Filters: kernel.View(2, 2, []float32{2, 1, -0.5, 1}),
				Components: 2, Densities: densities},
			Basis: kernel.View(2, 2, []float32{0.4, -0.4, 0.2, 0.8}),
		}
	}
	reduced := linear(Density{Logistic, 1, 1, 0}, Density{Gaussian, 1, 0.5, 0})
	reduced.Components = 1
	return map[string]*Model{
		"reduced":  {Info: Info{Kind: KindICA}, Params: reduced},
		"subspace": {Info: Info{Kind: KindISA}, Params: linear(Density{GeneralizedGaussian, 2, 1, 1.2})},
		"mixture": {Info: Info{Kind: KindMixture},
			Params: &Mixture{Layout: Layout{Columns: 2}, Mean: []float32{0, 1}, Classes: []Class{
				{0.3, 9, kernel.View(2, 2, []float32{0.6, 0.8, -0.8, 0.6}), []float32{1, 0.3}},
				{0.7, 6, kernel.View(2, 2, []float32{1, 0, 0, 1}), []float32{0.7, 0.5}},
			}}},
	}
}

func TestModelsIntegrateToOne(t *testing.T) {
	const side, step = 400, 0.05
	points := kernel.NewMatrix(side*side, 2)
	for i := range points.Rows {
		copy(points.Row(i), []float32{step * float32(i/side-side/2), step * float32(i%side-side/2)})
	}
	for name, m := range smallModels() {
		nats, err := m.LogLikelihood(points)
		if err != nil {
			t.Fatal(err)
		}
		var mass float64
		for _, v := range nats {
			mass += math.Exp(v) * step * step
		}
		if math.Abs(mass-1) > 1e-3 {
			t.Errorf("%s has mass %g", name, mass)
		}
	}
}

// A chain is normalized if Innovate reports its own Jacobian, which is triangular.
func TestInnovateReportsItsJacobian(t *testing.T) {
	innovate := NewGrid(8, 1).Innovate(0.1)
	start := [8]float32{1, -2, 0.3, 0.1, 4, -1, 0.5, 2}
	base, want := start, 0.0
	got := innovate(base[:])
	for i := range start {
		moved := start
		moved[i]++
		innovate(moved[:])
		want += math.Log(float64(moved[i] - base[i]))
		for j := range i {
			if moved[j] != base[j] {
				t.Errorf("innovation %d depends on the later response %d", j, i)
			}
		}
	}
	if math.Abs(got-want) > 1e-4 {
		t.Errorf("log determinant %g, want %g", got, want)
	}
}

func TestDCTIsOrthonormalAndBlindToDC(t *testing.T) {
	m, err := DCT(5, 3)
	if err != nil || m.Check() != nil {
		t.Fatal(err, m.Check())
	}
	product := kernel.NewMatrix(72, 72)
	kernel.Mul(product, m.Params.(*Linear).Filters, m.Params.(*Linear).Basis)
	for i := range product.Rows {
		product.Row(i)[i]--
	}
	flat := kernel.NewMatrix(1, 75)
	kernel.Affine(flat.Data[25:50], flat.Data, 0, 1)
	if off, dc := kernel.Norm(product.Data), kernel.Norm(m.Params.(*Linear).Responses(flat).Data); off > 1e-5 ||
		dc > 1e-5 {
		t.Errorf("%g from orthonormal, response %g to a flat patch", off, dc)
	}
}
