package benchmarks

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/raster"
)

func whiteNoise(side int, mean, deviation float64, seed uint64) *raster.Image {
	m, rng := raster.New(side, side, 1, false, raster.Float32), rand.New(rand.NewPCG(seed, 0))
	for i := range m.F32 {
		m.F32[i] = float32(mean + deviation*rng.NormFloat64())
	}
	return m
}

func TestTextureScoresMatchClosedForms(t *testing.T) {
	// Gaussians whose deviations differ by d are d sqrt(2/π) apart. Each halving
	// halves the deviations, and a direction less its mean has length sqrt(48/49).
	apart := 0.05 * 255 * math.Sqrt(2/math.Pi)
	exemplar := whiteNoise(160, 0.5, 0.05, 1)
	for name, c := range map[string]struct {
		texture *raster.Image
		want    TextureScore
	}{
		"itself":   {exemplar, TextureScore{Copied: 1, Detail: 1}},
		"a crop":   {exemplar.Crop(image.Rect(5, 9, 155, 150)), TextureScore{Copied: 1, Detail: 1}},
		"brighter": {whiteNoise(160, 0.6, 0.05, 2), TextureScore{Colours: 25.5, Detail: 1}},
		"stronger": {whiteNoise(160, 0.5, 0.1, 2),
			TextureScore{Patches: apart * 1.75 / 3 * math.Sqrt(48./49), Colours: apart, Detail: 4}},
	} {
		got, err := CompareTextures(exemplar, c.texture)
		if err != nil || math.Abs(got.Patches-c.want.Patches) > 0.4 || math.Abs(got.Colours-c.want.Colours) > 0.4 ||
			got.Copied != c.want.Copied || math.Abs(got.Detail/c.want.Detail-1) > 0.05 {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}
