package estimate

import (
	"fmt"
	"image"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/testimage"
	"github.com/natprior/natprior/raster"
)

// shiftedViews show a flat picture from two places.
func shiftedViews(width, height int, seed uint64) [2]*raster.Image {
	scene, frame := testimage.Photo(width+9, height+1, 1, 8, seed), image.Rect(0, 0, width, height)
	return [2]*raster.Image{scene.Crop(frame), scene.Crop(frame.Add(image.Pt(9, 1)))}
}

func TestFixationAlignsTheViews(t *testing.T) {
	const side = 6
	views := shiftedViews(96, 48, 1)
	views[1] = views[1].Convert(raster.Float32)
	kernel.Affine(views[1].F32, views[1].F32, 0.5, 0.25) // another exposure
	// aligned is the share of patches whose right half is the left one, moved by disparity.
	aligned := func(eyes Eyes, disparity int, gain, offset float32) float64 {
		pairs := PairsOf(views)
		pairs.Eyes, pairs.Note = eyes, func(text string) {
			if strings.Contains(text, "hardly") {
				t.Error(text)
			}
		}
		x, err := DrawPairs(t.Context(), pairs, side, 300, 1)
		if err != nil || x.Rows != 300 {
			t.Fatal(x.Rows, err)
		}
		return float64(len(slices.DeleteFunc(kernel.Rows(x), func(patch []float32) bool {
			for i, v := range patch[side*side:] {
				if i%side+disparity < side && math.Abs(float64(v-gain*patch[i+disparity]-offset)) > 0.005 {
					return true
				}
			}
			return false
		}))) / 300
	}
	got := []float64{aligned("", 0, 0.5, 0.25), aligned(NearerEyes, 2, 0.5, 0.25), aligned(IdenticalEyes, 0, 1, 0), 1 - aligned(UnrelatedEyes, 0, 0.5, 0.25)}
	if slices.Min(got) < 0.97 {
		t.Errorf("the shares of patches that are as they should be: %v", got)
	}
}

func TestStereoModelsDoNotDependOnThreads(t *testing.T) {
	var models [2][]float32
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for i := range models {
		runtime.GOMAXPROCS(1 + 2*i)
		m, err := TrainStereo(t.Context(), PairsOf(shiftedViews(48, 32, 1)), Options{Patch: 4, Samples: 1000, Tolerance: 1e-3})
		if err != nil || m.Linear.Components != 10 || len(m.Training.Images) != 2 {
			t.Fatal(m, err)
		}
		models[i] = m.Linear.Filters.Data
	}
	if !slices.Equal(models[0], models[1]) {
		t.Error("the models differ")
	}
}

func TestUnfitPairsAreExplained(t *testing.T) {
	a, b := shiftedViews(48, 32, 1), shiftedViews(48, 30, 2)
	for want, pair := range map[string][2]*raster.Image{
		"left view 1 is 48x32 and right view 1 is 48x30": {a[0], b[1]},
		"right view 1: constant":                         {a[0], raster.New(48, 32, 1, false, raster.Uint8)},
		"smaller than a patch":                           shiftedViews(48, 8, 1),
	} {
		if _, err := TrainStereo(t.Context(), PairsOf(pair), Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkDrawPairs(b *testing.B) {
	pairs := PairsOf(shiftedViews(1280, 960, 1))
	for b.Loop() {
		if _, err := DrawPairs(b.Context(), pairs, DefaultStereoPatch, DefaultSamples, 1); err != nil {
			b.Fatal(err)
		}
	}
}
