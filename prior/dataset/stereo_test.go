package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func TestFixationAlignsTheViews(t *testing.T) {
	const side = 6
	views := testimage.ShiftedViews(96, 48, 1)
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
	got := []float64{aligned("", 0, 0.5, 0.25), aligned(NearerEyes, 2, 0.5, 0.25), aligned(IdenticalEyes, 0, 1, 0),
		1 - aligned(UnrelatedEyes, 0, 0.5, 0.25)}
	if slices.Min(got) < 0.97 {
		t.Errorf("the shares of patches that are as they should be: %v", got)
	}
}

func TestUnfitPairsAreExplained(t *testing.T) {
	a, b := testimage.ShiftedViews(48, 32, 1), testimage.ShiftedViews(48, 30, 2)
	for want, pair := range map[string][2]*raster.Image{
		"left view 1 is 48x32 and right view 1 is 48x30": {a[0], b[1]},
		"right view 1: constant":                         {a[0], raster.New(48, 32, 1, false, raster.Uint8)},
		"smaller than a patch":                           testimage.ShiftedViews(48, 8, 1),
	} {
		if _, err := DrawPairs(t.Context(), PairsOf(pair), 16, 10, 0); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkDrawPairs(b *testing.B) {
	pairs := PairsOf(testimage.ShiftedViews(1280, 960, 1))
	for b.Loop() {
		if _, err := DrawPairs(b.Context(), pairs, 16, 50_000, 1); err != nil {
			b.Fatal(err)
		}
	}
}
