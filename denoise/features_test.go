package denoise

import (
	"errors"
	"image"
	"math"
	"testing"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func learnedFromLeaves(t testing.TB, opts estimate.Options) *prior.Model {
	t.Helper()
	model, err := estimate.Train(t.Context(), dataset.SetOf(testimage.Leaves(128, 128, 1, 1)), opts)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// gain returns the rise in PSNR that a model gives under white noise.
func gain(t *testing.T, model *prior.Model, clean *raster.Image, sigma float64) float64 {
	noisy := AddNoise(clean, sigma, 1)
	before, _ := raster.PSNR(clean, noisy, 0)
	after, _ := raster.PSNR(clean, shrunk(t, noisy, Options{Model: model, Noise: WhiteNoise(sigma)}), 0)
	return after - before
}

func TestOvercompleteModelsAndFieldsDenoise(t *testing.T) {
	for name, opts := range map[string]estimate.Options{
		"overcomplete":         {Kind: prior.KindOvercomplete, Patch: 4, Steps: 15},
		"reduced overcomplete": {Kind: prior.KindOvercomplete, Patch: 5, Dims: 10, Steps: 15},
		"energy":               {Kind: prior.KindEnergy, Patch: 4, Steps: 15},
		"reduced energy":       {Kind: prior.KindEnergy, Patch: 5, Dims: 10, Steps: 15},
		"field":                {Kind: prior.KindMRF, Patch: 3, Steps: 100},
	} {
		t.Run(name, func(t *testing.T) {
			opts.Samples = 700
			model := learnedFromLeaves(t, opts)
			for _, channels := range []int{1, 3} {
				if g := gain(t, model, testimage.Leaves(60, 50, channels, 2), 15); !(g > 4) {
					t.Errorf("%d channels gain %.1f dB", channels, g)
				}
			}
			// A checkerboard of single pixels lies outside a reduced model.
			board := raster.New(32, 32, 1, false, raster.Float32)
			for i := range board.F32 {
				board.F32[i] = 0.4 + 0.2*float32((i+i/32)%2)
			}
			if g := gain(t, model, board, 4); !(g > -1) {
				t.Errorf("the finest detail loses %.1f dB", -g)
			}
			checkRegion(t, model, 230, 12, image.Rect(108, 0, 124, 9))
			checkRegion(t, model, 7, 230, image.Rect(2, 100, 7, 120))
			checkRegion(t, model, 1, 1, image.Rect(0, 0, 1, 1))
			checkUnits(t, model)
		})
	}
}

func TestAFieldDoesNotDependOnTheUnitOfWhatItLearnedFrom(t *testing.T) {
	var gains [2]float64
	// A power of two leaves the rounding alone, which a short descent would amplify.
	for i, unit := range []float32{1, 1 << 20} {
		leaves := AddNoise(testimage.Leaves(64, 64, 1, 1), 1, 1)
		for j := range leaves.F32 {
			leaves.F32[j] *= unit
		}
		model, err := estimate.Train(t.Context(), dataset.SetOf(leaves),
			estimate.Options{Kind: prior.KindMRF, Patch: 3, Samples: 500, Steps: 50})
		if err != nil {
			t.Fatal(err)
		}
		gains[i] = gain(t, model, testimage.Leaves(40, 40, 1, 2), 15)
	}
	if !(math.Abs(gains[0]-gains[1]) < 0.3) {
		t.Errorf("gains of %.2f dB", gains)
	}
}

func TestOtherFeaturesAreTheWrongKindOfModel(t *testing.T) {
	for _, opts := range []estimate.Options{{Kind: prior.KindTwoLayer}, {Kind: prior.KindNMF},
		{Kind: prior.KindEnergy, KeepMean: true}} {
		opts.Patch, opts.Samples, opts.Steps = 3, 200, 2
		_, err := Image(t.Context(), testimage.Leaves(8, 8, 1, 1),
			Options{Model: learnedFromLeaves(t, opts), Noise: WhiteNoise(5)})
		if !errors.Is(err, prior.ErrKind) {
			t.Errorf("%s: %v", opts.Kind, err)
		}
	}
}

func BenchmarkFeatures(b *testing.B) {
	noisy := AddNoise(testimage.Leaves(512, 512, 1, 2), 25, 1)
	for _, kind := range []prior.Kind{prior.KindOvercomplete, prior.KindEnergy, prior.KindMRF} {
		b.Run(string(kind), func(b *testing.B) {
			opts := Options{Model: learnedFromLeaves(b, estimate.Options{Kind: kind, Steps: 100}),
				Noise: WhiteNoise(25)}
			for b.Loop() {
				if _, err := Image(b.Context(), noisy, opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
