package denoise

import (
	"context"
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func mustDenoise(t rapid.TB, img *raster.Image, opts Options) *raster.Image {
	t.Helper()
	result, err := Image(context.Background(), img, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func square(x float64) float64 { return x * x }

func psnrOf(t rapid.TB, reference, img *raster.Image) float64 {
	t.Helper()
	psnr, err := raster.PSNR(reference, img, 0)
	if err != nil {
		t.Fatal(err)
	}
	return psnr
}

func TestStacksRemoveNoiseUpToTheBorder(t *testing.T) {
	for _, name := range []string{"default", "best"} {
		model, err := builtin.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, channels := range []int{1, 3} {
			clean := testimage.Leaves(203, 150, channels, 1)
			result := mustDenoise(t, AddNoise(clean, 25, 1), Options{Model: model, Noise: WhiteNoise(25)})
			whole := psnrOf(t, clean, result)
			if whole < 31 {
				t.Errorf("%s, %d channels: %.2f dB", name, channels, whole)
			}
			var border float64
			for _, r := range []image.Rectangle{image.Rect(0, 0, 203, 2), image.Rect(0, 148, 203, 150),
				image.Rect(0, 0, 2, 150), image.Rect(201, 0, 203, 150)} {
				border += psnrOf(t, clean.Crop(r), result.Crop(r)) / 4
			}
			if border < whole-1.5 {
				t.Errorf("%s, %d channels: %.2f dB at the border, %.2f dB in all", name, channels, border, whole)
			}
		}
	}
}

func TestResultIgnoresTilesThreadsAndRegion(t *testing.T) {
	noisy := cameraNoise(testimage.Leaves(430, 370, 3, 2), 8, 1)
	want := mustDenoise(t, noisy, Options{tileSide: 1000})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	if got := mustDenoise(t, noisy, Options{tileSide: 150}); !slices.Equal(got.F32, want.F32) {
		t.Error("small tiles on three threads give another result")
	}
	best, err := builtin.Load("best")
	if err != nil {
		t.Fatal(err)
	}
	plain, err := prior.ReadFile("../prior/testdata/frozen/stack.prior")
	if err != nil {
		t.Fatal(err)
	}
	for _, model := range []*prior.Model{best, plain} {
		checkRegion(t, model, 40, 300, image.Rect(3, 170, 30, 260))
	}
	white, region := Options{Model: best, Noise: WhiteNoise(8)}, image.Rect(3, 70, 20, 90)
	narrow := noisy.Crop(image.Rect(0, 0, 151, 100))
	whole := mustDenoise(t, narrow, white)
	white.Region = region
	if !slices.Equal(mustDenoise(t, narrow, white).F32, whole.Crop(region).F32) {
		t.Error("with a mirrored pass, a region differs from that crop of the whole")
	}
	for _, r := range []image.Rectangle{image.Rect(0, 0, 9, 7), image.Rect(207, 181, 218, 190),
		image.Rect(401, 333, 430, 370)} {
		if got := mustDenoise(t, noisy, Options{Region: r}); !slices.Equal(got.F32, want.Crop(r).F32) {
			t.Errorf("region %v differs from that crop of the whole", r)
		}
	}
}

func TestEverySizeAndDepthWorks(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 36)
		clean := testimage.Leaves(side.Draw(t, "width"), side.Draw(t, "height"),
			rapid.SampledFrom([]int{1, 3}).Draw(t, "channels"), 1)
		noisy := AddNoise(clean, 15, 2).Convert(raster.Depth(rapid.IntRange(0, 2).Draw(t, "depth")))
		opts := Options{Noise: rapid.SampledFrom([]*Noise{nil, WhiteNoise(15)}).Draw(t, "noise")}
		result := mustDenoise(t, noisy, opts)
		if result.Bounds() != noisy.Bounds() || result.Depth() != noisy.Depth() {
			t.Fatalf("the result is %v, %v", result.Bounds(), result.Depth())
		}
		if before, after := psnrOf(t, clean, noisy), psnrOf(t, clean, result); !(after > before-1) {
			t.Fatalf("%.1f dB before, %.1f dB after", before, after)
		}
	})
}

func TestRangeOfValuesMakesNoDifference(t *testing.T) {
	clean := testimage.Leaves(160, 160, 3, 3)
	noisy := AddNoise(clean, 12, 1)
	want := psnrOf(t, clean, mustDenoise(t, noisy, Options{}))
	for _, c := range []struct {
		gain, offset float32
		depth        raster.Depth
	}{{1. / 16, 0, raster.Uint16}, {1. / 200, 0.002, raster.Uint16}, {1e-20, 0, raster.Float32},
		{1e20, 0, raster.Float32}, {300, -5000, raster.Float32}} {
		scaled := noisy.Clone()
		kernel.Affine(scaled.F32, scaled.F32, c.gain, c.offset)
		result := mustDenoise(t, scaled.Convert(c.depth), Options{}).Convert(raster.Float32)
		kernel.Affine(result.F32, result.F32, 1/c.gain, -c.offset/c.gain)
		if got := psnrOf(t, clean, result); !(got > want-0.2) {
			t.Errorf("%v: %.2f dB, at full range %.2f dB", c, got, want)
		}
	}
}

func TestHiddenPixelsStayAndDoNotBleed(t *testing.T) {
	noisy, results := AddNoise(testimage.Leaves(90, 70, 3, 4), 15, 1), [][]float32{}
	hidden := func(pixel int) bool {
		return (pixel%90-40)*(pixel%90-40)+(pixel/90-30)*(pixel/90-30) < 400 || pixel < 400
	}
	for _, under := range []float32{0, 1, float32(math.Inf(1))} {
		img := raster.New(90, 70, 3, true, raster.Float32)
		for i := range 90 * 70 {
			copy(img.F32[4*i:], append(noisy.F32[3*i:3*i+3:3*i+3], 0.7))
			if hidden(i) {
				copy(img.F32[4*i:], []float32{under, 0, under, 0})
			}
		}
		var visible []float32
		for i, v := range mustDenoise(t, img, Options{}).F32 {
			if kept := hidden(i/4) || i%4 == 3; kept && v != img.F32[i] {
				t.Fatalf("sample %d went from %g to %g", i, img.F32[i], v)
			} else if !kept {
				visible = append(visible, v)
			}
		}
		results = append(results, visible)
	}
	if !slices.Equal(results[0], results[1]) || !slices.Equal(results[0], results[2]) {
		t.Error("hidden colours changed visible ones")
	}
}

func TestOneMissingValueSpoilsNothing(t *testing.T) {
	clean := testimage.Leaves(64, 64, 1, 5)
	noisy := AddNoise(clean, 15, 1)
	noisy.F32[2000] = float32(math.NaN())
	result := mustDenoise(t, noisy, Options{})
	if !math.IsNaN(float64(result.F32[2000])) {
		t.Error("the missing value was made up")
	}
	result.F32[2000] = clean.F32[2000]
	if psnr := psnrOf(t, clean, result); !(psnr > 32) {
		t.Errorf("%.1f dB", psnr)
	}
}

func meanOf(img *raster.Image, r image.Rectangle) (mean float64) {
	values := img.Crop(r).Convert(raster.Float32).F32
	for _, v := range values {
		mean += float64(v) / float64(len(values))
	}
	return mean
}

func TestClippedNoiseKeepsShadowsAndHighlights(t *testing.T) {
	levels := []uint8{4, 20, 128, 235, 251}
	for _, channels := range []int{1, 3} {
		clean := raster.New(64*len(levels), 128, channels, false, raster.Uint8)
		for i := range clean.U8 {
			clean.U8[i] = levels[i/channels%clean.Width/64]
		}
		for _, noise := range []*Noise{nil, WhiteNoise(30)} {
			result := mustDenoise(t, AddNoise(clean, 30, 1).Convert(raster.Uint8), Options{Noise: noise})
			for i, level := range levels {
				got := 255 * meanOf(result, image.Rect(64*i+8, 0, 64*i+56, 128))
				if math.Abs(got-float64(level)) > 1.5 {
					t.Errorf("%d channels, noise %v: level %d became %.1f", channels, noise, level, got)
				}
			}
		}
	}
}

func poisson(rng *rand.Rand, mean float64) (count float64) {
	for t := rng.ExpFloat64(); t < mean; t += rng.ExpFloat64() {
		count++
	}
	return count
}

func TestPhotonCountsKeepBackgroundAndSpots(t *testing.T) {
	const side, spacing = 256, 64
	for _, c := range []struct{ background, peak, gain, offset, readNoise float64 }{
		{2, 30, 1, 100, 1.5}, {1, 20, 10, 0, 0}, {5, 15, 4, 400, 2}, {0.5, 50, 1, 0, 0}, {2.4, 10, 1, 100, 1.5},
		{0.05, 50, 1, 0, 0},
	} {
		img, rng := raster.New(side, side, 1, false, raster.Uint16), rand.New(rand.NewPCG(1, 1))
		for i := range img.U16 {
			dx, dy := float64(i%spacing-spacing/2), float64(i/side%spacing-spacing/2)
			mean := c.background + c.peak*math.Exp(-(dx*dx+dy*dy)/8)
			img.U16[i] = uint16(math.Round(c.offset + c.gain*(poisson(rng, mean)+c.readNoise*rng.NormFloat64())))
		}
		measure := func(m *raster.Image) (background, spots float64) {
			for y := 0; y < side; y += spacing {
				background += (meanOf(m, image.Rect(0, y, side, y+16))*65535 - c.offset) / (side / spacing)
				for x := 0; x < side; x += spacing {
					spots += meanOf(m, image.Rect(x+26, y+26, x+39, y+39))*65535 - c.offset - c.gain*c.background
				}
			}
			return background, spots
		}
		result := mustDenoise(t, img, Options{})
		background, spots := measure(result)
		wantBackground, wantSpots := measure(img)
		if math.Abs(background/wantBackground-1) > 0.02 || math.Abs(spots/wantSpots-1) > 0.02 {
			t.Errorf("%v: background %.3f of the input's, spots %.3f", c, background/wantBackground, spots/wantSpots)
		}
		r := image.Rect(90, 85, 103, 99)
		if !slices.Equal(mustDenoise(t, img, Options{Region: r}).U16, result.Crop(r).U16) {
			t.Errorf("%v: a region differs from that crop of the whole", c)
		}
		if slices.Equal(result.U16, img.U16) {
			t.Errorf("%v: nothing was removed", c)
		}
	}
}

func TestStrengthAndChromaScaleTheChange(t *testing.T) {
	noisy := AddNoise(testimage.Leaves(64, 64, 3, 6), 10, 1)
	change := func(strength, chroma float64) (luma, colour float64) {
		result := mustDenoise(t, noisy, Options{Noise: WhiteNoise(10), Strength: &strength, Chroma: &chroma})
		kernel.Axpy(result.F32, noisy.F32, -1)
		for d := range slices.Chunk(result.F32, 3) {
			luma, colour = luma+square(float64(d[0]+d[1]+d[2])), colour+square(float64(d[0]-d[2]))
		}
		return math.Sqrt(luma), math.Sqrt(colour)
	}
	luma, colour := change(1, 1)
	if l, c := change(0.5, 1); math.Abs(l/luma-0.5) > 1e-3 || math.Abs(c/colour-0.5) > 1e-3 {
		t.Errorf("half the strength changes %g and %g as much", l/luma, c/colour)
	}
	if l, c := change(1, 0); math.Abs(l/luma-1) > 1e-3 || c > 0.01*colour {
		t.Errorf("without chroma, luma changes %g and colour %g as much", l/luma, c/colour)
	}
	if l, _ := change(2, 1); l <= luma {
		t.Errorf("twice the strength changes %g as much", l/luma)
	}
}

func TestBadOptionsAndCancellationAreErrors(t *testing.T) {
	img := AddNoise(testimage.Leaves(40, 40, 3, 1), 10, 1)
	grey, _ := EstimateNoise(t.Context(), cameraNoise(testimage.Leaves(128, 128, 1, 1), 8, 1))
	for _, opts := range []Options{
		{Strength: new(-1.0)}, {Chroma: new(math.NaN())}, {Noise: WhiteNoise(-1)}, {Noise: WhiteNoise(math.Inf(1))},
		{Noise: grey}, {Region: image.Rect(50, 50, 60, 60)},
	} {
		if _, err := Image(t.Context(), img, opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Image(ctx, img, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call returned %v", err)
	}
}

func BenchmarkImage(b *testing.B) {
	noisy := AddNoise(testimage.Leaves(4000, 3000, 3, 1), 10, 1).Convert(raster.Uint8)
	for b.Loop() {
		mustDenoise(b, noisy, Options{})
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*4000*3000), "ns/pixel")
}
