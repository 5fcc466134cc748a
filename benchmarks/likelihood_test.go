package benchmarks

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
)

func TestLikelihoodsMatchTheEntropyOfPlantedSources(t *testing.T) {
	const columns = 4
	draw := func(seed uint64) prior.Matrix {
		x, rng := kernel.NewMatrix(20_000, columns), rand.New(rand.NewPCG(seed, 0))
		for i := range x.Data {
			x.Data[i] = float32(rng.ExpFloat64() - rng.ExpFloat64())
		}
		return x
	}
	model, err := estimate.Fit(t.Context(), draw(1), prior.Layout{Columns: columns}, estimate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	patches, _ := prior.DCT(2, 1)
	ranking, err := SampleLikelihood(t.Context(), draw(2),
		LikelihoodOptions{Models: []Model{{"patches", patches}, {"ica", model}}})
	if err != nil {
		t.Fatal(err)
	}
	rows := ranking.Tables[0].Rows
	if len(rows) != 3 || rows[0].Model != "ica" || rows[2].Model != gaussian || len(ranking.LeftOut) != 1 {
		t.Fatalf("the ranking is %+v", ranking)
	}
	// The sources are Laplace, of variance 2.
	laplace, normal := -math.Log2(2*math.E), -math.Log2(2*math.Pi*math.E*2)/2
	if math.Abs(rows[0].Score-laplace) > 0.02 || math.Abs(rows[2].Score-normal) > 0.02 ||
		math.Abs(rows[0].Gain-(laplace-normal)) > 0.02 {
		t.Errorf("the rows are %+v, want scores of %.3f and %.3f", rows, laplace, normal)
	}
}
