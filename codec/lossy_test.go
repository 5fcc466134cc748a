package codec

import (
	"math"
	"testing"

	"github.com/natprior/natprior/raster"
)

func TestRepeatedGlyphsAreCopied(t *testing.T) {
	for _, opts := range []Options{{PSNR: 40}, {Lossless: true}} {
		_, _, few := roundTrip(t, page(260, 150, 3), opts)
		_, _, many := roundTrip(t, page(260, 150, 1000), opts)
		if 2*few.Bytes > many.Bytes {
			t.Errorf("%+v: %d bytes for three kinds of glyph, and %d for many", opts, few.Bytes, many.Bytes)
		}
	}
}

func TestEachTuningAndEffortDoesWhatItSays(t *testing.T) {
	m := noisy(scene(192, 160, 3, false, raster.Uint8, 6), 2)
	measure := func(tune Tuning, effort int) (psnr, score float64) {
		_, got, r := roundTrip(t, m, Options{BitsPerPixel: 0.7, Tune: tune, Effort: effort})
		return r.PSNR, must(raster.SSIMULACRA2(m, got, 0))
	}
	psnr, score := measure(PSNR, 0)
	if looksPSNR, looksScore := measure(Looks, 0); looksPSNR > psnr || looksScore < score+1 {
		t.Errorf("%.2f dB and a score of %.1f for PSNR, but %.2f and %.1f for looks",
			psnr, score, looksPSNR, looksScore)
	}
	quick, _ := measure(PSNR, LeastEffort)
	if best, _ := measure(PSNR, MostEffort); quick > psnr || best < psnr {
		t.Errorf("%.2f, %.2f and %.2f dB with rising effort", quick, psnr, best)
	}
}

func TestLooksKeepFaintTexture(t *testing.T) {
	m := raster.New(128, 128, 1, false, raster.Uint8)
	for i := range m.U8 {
		m.U8[i] = 128
	}
	roughness := func(m *raster.Image) (sum float64) {
		for i, v := range m.U8[1:] {
			sum += math.Pow(float64(v)-float64(m.U8[i]), 2)
		}
		return math.Sqrt(sum)
	}
	_, got, _ := roundTrip(t, noisy(m, 4), Options{Quality: 60})
	if share := roughness(got) / roughness(m); share < 0.9 || share > 1.2 {
		t.Errorf("%.2f of the texture is left", share)
	}
}

func TestTheBuiltInModelBeatsTheDCT(t *testing.T) {
	m := scene(160, 128, 3, false, raster.Uint8, 5)
	_, _, learned := roundTrip(t, m, Options{PSNR: 36})
	_, _, fixed := roundTrip(t, m, Options{PSNR: 36, Model: must(Builtin("dct"))})
	if float64(learned.Bytes) > 0.8*float64(fixed.Bytes) {
		t.Errorf("%d bytes against the DCT's %d", learned.Bytes, fixed.Bytes)
	}
}
