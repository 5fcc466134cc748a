package denoise

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"pgregory.net/rapid"
)

func shrunk(t *testing.T, img *raster.Image, opts Options) *raster.Image {
	t.Helper()
	out, err := Image(t.Context(), img, opts)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func cosineModel(t *testing.T, patch, planes int) *prior.Model {
	t.Helper()
	model, err := prior.DCT(patch, planes)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestEveryKindDenoisesGreyAndColour(t *testing.T) {
	for _, kind := range []prior.Kind{prior.KindPCA, prior.KindICA, prior.KindISA, prior.KindTICA, prior.KindDCT,
		prior.KindSpherical, prior.KindMixture} {
		for _, planes := range []int{1, 3} {
			opts := estimate.Options{Kind: kind, Patch: 4, Samples: 1500, Steps: 10}
			if kind == prior.KindMixture {
				opts.Classes = 3
			}
			model, err := estimate.Train(t.Context(), dataset.SetOf(testimage.Leaves(96, 96, planes, 1)), opts)
			if err != nil {
				t.Fatal(err)
			}
			for _, channels := range []int{1, 3} {
				if g := gain(t, model, testimage.Leaves(60, 50, channels, 2), 15); !(g > 4) {
					t.Errorf("%s of %d planes on %d channels gains %.1f dB", kind, planes, channels, g)
				}
			}
		}
	}
}

func TestShrinkageDoesNotDependOnTiles(t *testing.T) {
	models := map[int]*prior.Model{}
	property.Check(t, func(r *rapid.T) {
		patch := rapid.SampledFrom([]int{2, 3, 4, 5, 7, 8}).Draw(r, "patch")
		if models[patch] == nil {
			models[patch] = cosineModel(t, patch, 1)
		}
		width, height := rapid.IntRange(1, 150).Draw(r, "width"), rapid.IntRange(1, 24).Draw(r, "height")
		if rapid.Bool().Draw(r, "tall") {
			width, height = height, width
		}
		corner := image.Pt(rapid.IntRange(0, width-1).Draw(r, "x"), rapid.IntRange(0, height-1).Draw(r, "y"))
		checkRegion(t, models[patch], width, height, image.Rectangle{Min: corner, Max: corner.Add(image.Pt(16, 16))})
	})
	checkRegion(t, cosineModel(t, 11, 1), 260, 9, image.Rect(124, 0, 132, 4))
	checkRegion(t, cosineModel(t, 17, 1), 5, 400, image.Rect(0, 192, 4, 208))
	checkRegion(t, cosineModel(t, 24, 1), 1, 1, image.Rect(0, 0, 1, 1))
}

// checkRegion compares a region, computed in small tiles, with that part of the
// whole result, under noise that differs from place to place.
func checkRegion(t *testing.T, model *prior.Model, width, height int, region image.Rectangle) {
	t.Helper()
	noisy := AddNoise(testimage.Leaves(width, height, 1, 3), 20, 2)
	noise := mustEstimate(t, noisy)
	whole := shrunk(t, noisy, Options{Model: model, Noise: noise, tileSide: 1000})
	part := shrunk(t, noisy, Options{Model: model, Noise: noise, Region: region, tileSide: 9})
	if !slices.Equal(part.F32, whole.Crop(region).F32) {
		t.Fatalf("%v: %v of %dx%d differs from the whole result", model.Layout(), region, width, height)
	}
}

func TestShrinkageDoesNotDependOnTheUnitOfIntensity(t *testing.T) {
	checkUnits(t, cosineModel(t, 8, 3))
}

func checkUnits(t *testing.T, model *prior.Model) {
	t.Helper()
	noisy := AddNoise(testimage.Leaves(40, 40, 3, 4), 20, 3)
	want := shrunk(t, noisy, Options{Model: model, Noise: WhiteNoise(20)})
	for _, unit := range []float32{0x1p-40, 0x1p-4, 0x1p40} {
		scaled := noisy.Clone()
		for i := range scaled.F32 {
			scaled.F32[i] *= unit
		}
		for i, v := range shrunk(t, scaled, Options{Model: model, Noise: WhiteNoise(20 * float64(unit))}).F32 {
			if math.Abs(float64(v/unit-want.F32[i])) > 1e-5 {
				t.Fatalf("in units of %g, value %d is %g, not %g", unit, i, v/unit, want.F32[i])
			}
		}
	}
}

func TestShrinkageCleansBordersAndBlotches(t *testing.T) {
	const side, sigma = 160, 25.0
	out := shrunk(t, AddNoise(raster.New(side, side, 1, false, raster.Float32), sigma, 5),
		Options{Model: cosineModel(t, 8, 1), Noise: WhiteNoise(sigma)})
	var energy, count [2]float64
	for i, v := range out.F32 {
		inner := min(1, i%side/2, i/side/2, (side-1-i%side)/2, (side-1-i/side)/2)
		energy[inner] += float64(v * v)
		count[inner]++
	}
	// The means of 8×8 patches alone would keep a twelfth of the deviation.
	for inner, limit := range []float64{sigma / 9, sigma / 14} {
		if left := 255 * math.Sqrt(energy[inner]/count[inner]); left > limit {
			t.Errorf("the %s keeps a deviation of %.2f", []string{"border", "interior"}[inner], left)
		}
	}
}

func TestAModelOfPlainSamplesCannotDenoise(t *testing.T) {
	samples := prior.Matrix{Rows: 4, Cols: 2, Stride: 2, Data: []float32{1, 2, 0, 1, 3, 1, 2, 2}}
	model, err := estimate.Fit(t.Context(), samples, prior.Layout{Columns: 2}, estimate.Options{Kind: prior.KindPCA})
	if err != nil {
		t.Fatal(err)
	}
	_, err = Image(t.Context(), testimage.Leaves(8, 8, 1, 1), Options{Model: model, Noise: WhiteNoise(5)})
	if err == nil {
		t.Error("no error")
	}
}
