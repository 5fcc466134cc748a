package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func newSimulator() *Simulator {
	photos := []*raster.Image{testimage.Leaves(300, 200, 3, 1), testimage.Leaves(20, 7, 1, 2)}
	return &Simulator{Told: 0.2, Photo: func(rng *rand.Rand) (*raster.Image, raster.Range) {
		return photos[rng.IntN(len(photos))], raster.Range{High: 1}
	}}
}

// noiseOf returns the noisy samples less the target's.
func noiseOf(p Picture) []float32 {
	noise := p.Noisy.Convert(raster.Float32).F32
	for i := range noise {
		noise[i] -= p.Target[i%len(p.Target)].Data[i/len(p.Target)]
	}
	return noise
}

func TestPicturesAreFiniteAndDependOnTheirSeedAlone(t *testing.T) {
	const pictures = 150
	used := newSimulator()
	for i := range uint64(pictures) {
		fraction := (float64(i) + 0.5) / pictures
		p := used.Draw(fraction, rand.New(rand.NewPCG(1, i)))
		noise := noiseOf(p)
		if energy := kernel.SumOfSquares(noise); !(energy < math.MaxFloat32) {
			t.Fatalf("picture %d has the energy %g", i, energy)
		}
		fresh := &Simulator{Told: used.Told, Photo: used.Photo}
		if !slices.Equal(noise, noiseOf(fresh.Draw(fraction, rand.New(rand.NewPCG(1, i))))) {
			t.Fatalf("picture %d depends on those before it", i)
		}
		if p.Sigma.Rows == 0 || p.Clipped || p.Noisy.Depth() == raster.Uint8 {
			continue
		}
		told := math.Sqrt(kernel.SumOfSquares(p.Sigma.Data) / float64(len(p.Sigma.Data)))
		if got := math.Sqrt(kernel.SumOfSquares(noise) / float64(len(noise))); math.Abs(got/told-1) > 0.1 {
			t.Errorf("picture %d has a sigma of %g, and says %g", i, got, told)
		}
	}
}

func TestCountsHaveTheVarianceOfTheirMean(t *testing.T) {
	b := bench{rng: rand.New(rand.NewPCG(1, 1))}
	for _, photons := range []float64{0.2, 3, 11, 14, 900} {
		counts := b.flat(sizeOf(kernel.NewMatrix(200, 200)), photons)
		b.poisson(counts)
		values := make([]float64, len(counts.Data))
		for i, v := range counts.Data {
			values[i] = float64(v)
		}
		average, variance := stat.MeanVariance(values, nil)
		if math.Abs(average/photons-1) > 0.03 || math.Abs(variance/photons-1) > 0.05 {
			t.Errorf("%g photons gave a mean of %g and a variance of %g", photons, average, variance)
		}
	}
}
