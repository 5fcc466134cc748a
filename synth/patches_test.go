package synth

import (
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/stat"
)

func TestDrawsHaveTheDensitysMoments(t *testing.T) {
	for _, c := range []struct {
		prior.Density
		kurtosis float64
	}{
		{prior.Density{Family: prior.Gaussian, Dims: 50, Scale: 2}, 0},
		{prior.Density{Family: prior.Logistic, Dims: 1, Scale: 1}, 1.2},
		{prior.Density{Family: prior.Laplace, Dims: 1, Scale: 0.1}, 3},
		{prior.Density{Family: prior.Laplace, Dims: 2, Scale: 1}, 2},
		{prior.Density{Family: prior.Student, Dims: 3, Scale: 1, Shape: 10}, 1},
	} {
		r, rng, group := newRadius(c.Density), rand.New(rand.NewPCG(1, 1)), make([]float32, c.Dims)
		var x []float64
		for range 40000 {
			r.draw(group, rng)
			x = append(x, float64(group[0]))
		}
		within(t, string(c.Family)+" deviation", stat.StdDev(x, nil)/c.Scale, 1, 0.02)
		within(t, string(c.Family)+" kurtosis", stat.ExKurtosis(x, nil), c.kurtosis, 0.4)
	}
}

func TestDrawnResponsesUndoToTheChainsInnovations(t *testing.T) {
	grid, unit := prior.NewGrid(9, 1), prior.Density{Family: prior.Gaussian, Dims: 1, Scale: 1}
	l := &prior.Linear{Transform: prior.Transform{Grid: &grid, Densities: make([]prior.Density, 9)},
		Chain: &prior.Chain{Floor: 0.3}}
	for range 9 {
		l.Chain.Innovations = append(l.Chain.Innovations, unit)
	}
	s, innovate := kernel.NewMatrix(5000, 9), grid.Innovate(l.Chain.Floor)
	drawResponses(s, l, rand.New(rand.NewPCG(1, 1)))
	var x []float64
	for i := range s.Rows {
		innovate(s.Row(i))
		x = append(x, float64(s.Row(i)[8]))
	}
	within(t, "deviation", stat.StdDev(x, nil), 1, 0.03)
	within(t, "kurtosis", stat.ExKurtosis(x, nil), 0, 0.2)
}

func TestImagesFollowEveryKindOfPatchModel(t *testing.T) {
	exemplar := discs(96)
	for i, v := range exemplar.F32 {
		exemplar.F32[i] = 0.4 + v/4
	}
	for _, kind := range []prior.Kind{prior.KindPCA, prior.KindICA, prior.KindISA, prior.KindTICA, prior.KindMixture} {
		opts := estimate.Options{Kind: kind, Patch: 4, Samples: 3000, Tolerance: 1e-3}
		model := must(estimate.Train(t.Context(), dataset.SetOf(exemplar), opts))
		m := must(FromModel(t.Context(), model, Options{Width: 80, Height: 80}))
		found, err := dataset.DrawPatches(t.Context(), dataset.SetOf(m),
			dataset.PatchOptions{Layout: model.Layout(), Count: 3000})
		wanted, d := drawModelPatches(model, must(3000, err), rand.New(rand.NewPCG(9, 9))), steps(m)
		size := func(patches matrix) float64 {
			if l, ok := model.Params.(*prior.Linear); ok {
				patches = l.Responses(patches)
			}
			return float64(magnitude(patches.Data, 0.75))
		}
		within(t, string(kind)+": upper quartile of the responses over the model's",
			size(found.Matrix)/size(wanted), 1, 0.2)
		if kurtosis := stat.ExKurtosis(d, nil); (kurtosis > 1) == (kind == prior.KindPCA) {
			t.Errorf("%s: the steps have kurtosis %.2f", kind, kurtosis)
		}
		if sheet := must(Patches(t.Context(), model, 0)); sheet.Width != sheet.Height ||
			stat.StdDev(values(sheet), nil) < 0.1 {
			t.Errorf("%s: the sheet is blank, or not square", kind)
		}
	}
}
