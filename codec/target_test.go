package codec

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster"
)

func TestTargetsAreMet(t *testing.T) {
	m := scene(128, 96, 3, false, raster.Uint8, 2)
	for _, psnr := range []float64{28, 44} {
		if _, _, r := roundTrip(t, m, Options{PSNR: psnr}); r.PSNR < psnr || r.PSNR > psnr+0.1 {
			t.Errorf("%.3f dB for %g", r.PSNR, psnr)
		}
	}
	for _, score := range []float64{40, 85} {
		_, got, r := roundTrip(t, m, Options{SSIMULACRA2: score})
		if r.SSIMULACRA2 != must(raster.SSIMULACRA2(m, got, 0)) || r.SSIMULACRA2 < score || r.SSIMULACRA2 > score+0.3 {
			t.Errorf("a score of %.2f for %g", r.SSIMULACRA2, score)
		}
	}
	for _, rate := range []float64{0.3, 2} {
		if _, _, r := roundTrip(t, m, Options{BitsPerPixel: rate}); r.BitsPerPixel > rate ||
			r.BitsPerPixel < 0.98*rate {
			t.Errorf("%.4f bits per pixel for %g", r.BitsPerPixel, rate)
		}
	}
}

func TestTargetsKeepADimImage(t *testing.T) {
	m := dim()
	if _, _, r := roundTrip(t, m, Options{PSNR: 80}); r.PSNR < 80 || r.PSNR > 80.1 {
		t.Errorf("%.3f dB for 80", r.PSNR)
	}
	bright := scene(120, 100, 1, false, raster.Uint16, 1)
	_, _, want := roundTrip(t, bright, Options{SSIMULACRA2: 80})
	if _, _, r := roundTrip(t, m, Options{SSIMULACRA2: 80}); math.Abs(r.PSNR-r.Headroom-want.PSNR) > 3 {
		t.Errorf("%+v, but %+v for the same scene at full scale", r, want)
	}
	w := must(NewWriter(new(bytes.Buffer), raster.Stack{Pages: 2}, Options{PSNR: 40}))
	results := must(w.WritePages(t.Context(), []*raster.Image{bright, m}))
	if r := results[1]; r.PSNR-r.Headroom < 20 {
		t.Errorf("a dark page: %+v", r)
	}
}

func TestImpossibleRequestsWriteNothing(t *testing.T) {
	m, deep := scene(40, 40, 1, false, raster.Uint8, 3), scene(40, 40, 1, false, raster.Uint16, 3)
	for cause, c := range map[string]struct {
		m    *raster.Image
		opts Options
	}{
		"smallest file": {m, Options{BitsPerPixel: 0.01}},
		"finest step":   {deep, Options{PSNR: 110}},
		"would erase":   {dim(), Options{PSNR: 40}},
		"only one":      {m, Options{Quality: 50, PSNR: 30}},
		"from 1 to 100": {m, Options{Quality: math.NaN()}},
		"grey or RGB":   {scene(9, 9, 2, false, raster.Uint8, 1), Options{SSIMULACRA2: 70}},
		"effort":        {m, Options{Effort: 10}},
		"no image":      {nil, Options{}},
	} {
		var file bytes.Buffer
		if _, err := Encode(context.Background(), &file, c.m, c.opts); err == nil ||
			!strings.Contains(err.Error(), cause) || file.Len() > 0 {
			t.Errorf("%s: got %v and %d bytes", cause, err, file.Len())
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := Encode(ctx, new(bytes.Buffer), m, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}
