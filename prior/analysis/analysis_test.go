package analysis

import (
	"bytes"
	"image/png"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
)

func gaussianSamples(rows int, layout prior.Layout) prior.Matrix {
	x, rng := kernel.NewMatrix(rows, layout.Inputs()), rand.New(rand.NewPCG(1, 1))
	for i := range x.Data {
		x.Data[i] = float32(rng.NormFloat64() * float64(1+i%x.Cols))
	}
	for i := range rows {
		layout.RemoveDC(x.Row(i))
	}
	return x
}

// Gaussian samples make the fitted density and the histogram known.
func TestHistogramsLieOnTheirDensities(t *testing.T) {
	layout := prior.Layout{Columns: 4}
	for _, opts := range []estimate.Options{{Kind: prior.KindPCA}, {Kind: prior.KindSpherical},
		{Kind: prior.KindMixture, Classes: 1}} {
		model, err := estimate.Fit(t.Context(), gaussianSamples(45_000, layout), layout, opts)
		if err != nil {
			t.Fatal(err)
		}
		var file bytes.Buffer
		if err := model.Write(&file); err != nil {
			t.Fatal(err)
		}
		if model, err = prior.Read(bytes.NewReader(file.Bytes()), int64(file.Len())); err != nil {
			t.Fatal(err)
		}
		densities, observed := model.LearnedDensities()
		series := densityPlot(densities[0], observed.Histograms.Row(0)).Series
		for _, s := range series {
			if area, square := moments(s); math.Abs(area-1) > 0.02 || math.Abs(square-1) > 0.06 {
				t.Errorf("%s: %q has area %.3f and mean square %.3f", opts.Kind, s.Name, area, square)
			}
		}
	}
}

func moments(s figure.Series) (area, square float64) {
	for i := 1; i < len(s.X); i++ {
		mass, x := (s.X[i]-s.X[i-1])*(s.Y[i]+s.Y[i-1])/2, (s.X[i]+s.X[i-1])/2
		area, square = area+mass, square+mass*x*x
	}
	return area, square
}

func TestEveryKindIsDescribedAndDrawn(t *testing.T) {
	for _, c := range []struct {
		layout prior.Layout
		opts   estimate.Options
		want   string
	}{
		{prior.Layout{Patch: 2, Planes: 3}, estimate.Options{Kind: prior.KindISA, Subspace: 2, Dims: 5},
			"5, in subspaces of 2; 4 more"},
		{prior.Layout{Patch: 3, Planes: 1}, estimate.Options{Kind: prior.KindTICA}, "8, on a 3x3 grid with 3x3"},
		{prior.Layout{Patch: 2, Planes: 1}, estimate.Options{Kind: prior.KindMixture, Classes: 2}, "2, with weight"},
		{prior.Layout{Columns: 3}, estimate.Options{}, "samples of 3 values"},
	} {
		c.opts.Steps = 3
		model, err := estimate.Fit(t.Context(), gaussianSamples(300, c.layout), c.layout, c.opts)
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		for _, fact := range Describe(model) {
			text.WriteString(fact.Value + "\n")
		}
		if !strings.Contains(text.String(), c.want) {
			t.Errorf("the summary lacks %q:\n%s", c.want, &text)
		}
		for _, picture := range Pictures(model) {
			var file bytes.Buffer
			err := picture.Write(&file)
			if err == nil && strings.HasSuffix(picture.Name, ".png") {
				_, err = png.DecodeConfig(&file)
			}
			if err != nil {
				t.Errorf("%s of %s: %v", picture.Name, model.Kind, err)
			}
		}
	}
}
