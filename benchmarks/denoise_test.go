package benchmarks

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

// ramp writes a 96x96 grey ramp that starts at black, with noise, as 8-bit PNG.
func ramp(t *testing.T, path string, sigma float64) *raster.Image {
	img := raster.New(96, 96, 1, false, raster.Uint8)
	for i := range img.U8 {
		img.U8[i] = uint8(2 * (i % 96))
	}
	img = denoise.AddNoise(img, sigma, 1).Convert(raster.Uint8)
	if err := testimage.Write(path, img); err != nil {
		t.Fatal(err)
	}
	return img
}

func measure(t *testing.T, opts DenoiseOptions, paths ...string) *DenoiseReport {
	t.Helper()
	if opts.Models == nil {
		opts.Models = []Model{{Name: "default"}}
	}
	report, err := Denoise(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestAddedNoiseIsUnclippedAndSeeded(t *testing.T) {
	t.Chdir(t.TempDir())
	ramp(t, "a.png", 0)
	ramp(t, "b.png", 0)
	opts := DenoiseOptions{Sigmas: []float64{50}}
	both := measure(t, opts, "a.png", "b.png")
	noisy, result := both.Means[0], both.Means[1]
	if want := 20 * math.Log10(255.0/50); noisy.Model != Noisy || math.Abs(noisy.PSNR-want) > 0.15 {
		t.Errorf("input scores %+v, want %.2f dB", noisy, want)
	}
	a, b := both.Images[0].Scores[1].PSNR, both.Images[1].Scores[1].PSNR
	if a == b || math.Abs(result.PSNR-(a+b)/2) > 1e-9 || result.PSNR < noisy.PSNR+10 {
		t.Errorf("images score %v and %v, their mean %v", a, b, result.PSNR)
	}
	if alone := measure(t, opts, "./b.png").Means[1].PSNR; alone != b {
		t.Errorf("b.png scores %v alone and %v in a set", alone, b)
	}
	opts.Seed = 1
	if other := measure(t, opts, "b.png").Means[1].PSNR; other == b {
		t.Error("the seed has no effect")
	}
}

func TestPairsAreDenoisedBlind(t *testing.T) {
	t.Chdir(t.TempDir())
	want, err := raster.PSNR(ramp(t, "a_mean.png", 0), ramp(t, "a_real.png", 10), 0)
	if err != nil {
		t.Fatal(err)
	}
	ramp(t, "b_real.png", 10)
	report := measure(t, DenoiseOptions{}, "a_mean.png", "a_real.png", "b_real.png")
	if !report.Pairs || report.Unpaired != 1 || report.Means[0].PSNR != want || report.Means[1].PSNR < want+5 {
		t.Errorf("got %+v, want one pair that starts at %v dB", report, want)
	}
}

func TestOverlapWithTrainingIsFlagged(t *testing.T) {
	t.Chdir(t.TempDir())
	model, err := builtin.Load("default")
	if err != nil {
		t.Fatal(err)
	}
	own := *model
	own.Training.Images = []string{dataset.Hash(ramp(t, "seen.png", 0))}
	ramp(t, "new.png", 2)
	report := measure(t, DenoiseOptions{Models: []Model{{"own", &own}, {"default", model}}, Sigmas: []float64{25}},
		"seen.png", "new.png")
	var text strings.Builder
	if err := report.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	if report.Means[1].Overlap != 1 || strings.Count(text.String(), "trained on 1 of") != 1 {
		t.Errorf("the report is\n%s", &text)
	}
}

func TestFailures(t *testing.T) {
	t.Chdir(t.TempDir())
	ramp(t, "a.png", 0)
	opts := DenoiseOptions{Models: []Model{{Name: "default"}}, Sigmas: []float64{25}}
	if report := measure(t, opts, "missing.png", "a.png"); len(report.Images) != 1 || len(report.Failures) != 1 {
		t.Errorf("got %+v, want one image and one failure", report)
	}
	if _, err := Denoise(t.Context(), nil, opts); err == nil {
		t.Error("no error without images")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Denoise(ctx, []string{"a.png"}, opts); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}
