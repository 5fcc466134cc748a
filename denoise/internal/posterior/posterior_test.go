package posterior

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/prior"
)

func TestRulesReachThePosteriorMaximum(t *testing.T) {
	for _, d := range []prior.Density{
		{Family: prior.Laplace, Dims: 1, Scale: 1}, {Family: prior.Laplace, Dims: 4, Scale: 1},
		{Family: prior.Logistic, Dims: 1, Scale: 1},
		{Family: prior.GeneralizedGaussian, Dims: 1, Scale: 1, Shape: 0.2},
		{Family: prior.GeneralizedGaussian, Dims: 4, Scale: 1, Shape: 0.15},
		{Family: prior.GeneralizedGaussian, Dims: 2, Scale: 1, Shape: 8},
		{Family: prior.PowerLaw, Dims: 1, Scale: 1, Shape: 0.05}, {Family: prior.PowerLaw, Dims: 8, Scale: 1, Shape: 3},
		{Family: prior.Student, Dims: 1, Scale: 1, Shape: 2.05}, {Family: prior.Student, Dims: 63, Scale: 1, Shape: 4},
	} {
		rule, curve, at := newRule(d), d.Curve(), 0
		new(kernel.GainTable).Fill(func(row []float32, variance float64, energies []float64) {
			for i := 0; i < len(row)-1; i += 3 {
				v := 1 / variance
				r := math.Sqrt(float64(d.Dims) * v * energies[i])
				posterior := func(s float64) float64 { return curve.Log(s) - (r-s)*(r-s)/(2*v) }
				got, want := r*float64(rule.gains[at+i]), curve.Shrink(r, v)
				// Where two modes are about equally high, either will do.
				if math.Abs(got-want) > 0.01*r && posterior(got) < posterior(want)-0.02*float64(d.Dims) {
					t.Fatalf("%v shrinks %g under variance %g to %g, not %g", d, r, v, got, want)
				}
			}
			at += len(row)
		})
	}
}

// A weak response survives beside a strong one only if the two are pooled.
func TestPoolsShareTheirEnergy(t *testing.T) {
	const patch, weak, strong = 5, 5, 6
	single := prior.Density{Family: prior.GeneralizedGaussian, Dims: 1, Scale: 1, Shape: 0.3}
	transform := func(size int, grid *prior.Grid) prior.Transform {
		t := prior.Transform{Filters: linalg.Cosines(patch).Slice(1, 25, 0, 25), Grid: grid}
		for range 24 / size {
			single.Dims = size
			t.Densities = append(t.Densities, single)
		}
		return t
	}
	grid, white := prior.NewGrid(24, 1), stack.WhiteSpectra(1)[0][0]
	for _, c := range []struct {
		name           string
		transform      prior.Transform
		guided, pooled bool
	}{
		{"ica", transform(1, nil), false, false},
		{"ica, guided", transform(1, nil), true, false},
		{"isa", transform(4, nil), false, true},
		{"isa, guided", transform(4, nil), true, true},
		{"tica, guided", transform(1, &grid), true, true},
	} {
		var w workspace
		var x batch
		x.resize(25, 1, c.guided)
		kernel.Scale(x.guide.Data, c.transform.Filters.Row(strong), 30)
		kernel.Combine(x.noisy.Data, x.guide.Data, c.transform.Filters.Row(weak), 1, 0.8)
		b, err := linearBasis(c.transform, patch, map[prior.Density]*rule{})
		if err != nil {
			t.Fatal(err)
		}
		w.shrink(b.under(&white, patch, false), x)
		kernel.MulTA(x.noisy, b.filters, w.u)
		gain := 1 + kernel.Dot(x.noisy.Data, c.transform.Filters.Row(weak))/0.8
		if c.pooled && gain < 0.9 || !c.pooled && gain > 0.1 {
			t.Errorf("%s: the weak response has gain %g", c.name, gain)
		}
	}
}

func TestPatchesGoToThePlantedClass(t *testing.T) {
	const patch, dims, patches = 4, 15, 32
	layout, white := prior.Layout{Patch: patch, Planes: 1}, stack.WhiteSpectra(1)[0][0]
	rng := rand.New(rand.NewPCG(1, 1))
	filters, x := linalg.Cosines(patch).Slice(1, 16, 0, 16), kernel.NewMatrix(patches, 16)
	var classes []noisyBasis
	for k := range 2 {
		c := prior.Class{Weight: 0.5, Filters: filters, Scales: make([]float32, dims)}
		for i := range c.Scales {
			c.Scales[i] = []float32{1, 0.02}[(i+k)%2]
			for j := k; j < patches; j += 2 {
				contrast := float64(10 + 20*j)
				kernel.Axpy(x.Row(j), filters.Row(i),
					float32(contrast*float64(c.Scales[i])*rng.NormFloat64()+rng.NormFloat64()))
			}
		}
		b, err := classBasis(c, layout, 0)
		if err != nil {
			t.Fatal(err)
		}
		classes = append(classes, b.under(&white, patch, false))
	}
	var w workspace
	w.classify(classes, x.Transpose(), 1)
	for j, class := range w.classes {
		if class != j%2 {
			t.Errorf("patch %d went to class %d", j, class)
		}
	}
}
