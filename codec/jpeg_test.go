package codec

import (
	"bytes"
	"math"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

// throughJPEG returns what m's JPEG file decodes to, and the size of the file.
func throughJPEG(m *raster.Image, quality int) (*raster.Image, int) {
	var file bytes.Buffer
	must(raster.Encode(&file, &raster.File{Pages: []*raster.Image{m}},
		raster.EncodeOptions{Format: raster.JPEG, JPEGQuality: quality}))
	return must(raster.Decode(bytes.NewReader(file.Bytes()), raster.DecodeOptions{})).Pages[0], file.Len()
}

func TestAJPEGGetsSmallerAndLosesNextToNothing(t *testing.T) {
	for _, channels := range []int{1, 3} {
		m, size := throughJPEG(noisy(scene(256, 192, channels, false, raster.Uint8, 1), 6), 60)
		for _, tune := range []Tuning{Looks, PSNR} {
			if _, _, r := roundTrip(t, m, Options{Tune: tune}); r.Bytes > size || r.PSNR < 44 {
				t.Errorf("%d channels for %s: %+v from a JPEG of %d bytes", channels, tune, r, size)
			}
		}
	}
}

func TestAnyJPEGRoundTripsWithAPartPastedIn(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(40, 150)
		m := scene(side.Draw(t, "width"), side.Draw(t, "height"), rapid.SampledFrom([]int{1, 3}).Draw(t, "channels"),
			false, raster.Uint8, rapid.Uint64().Draw(t, "seed"))
		got, _ := throughJPEG(noisy(m.Clone(), 8), rapid.IntRange(5, 95).Draw(t, "JPEG quality"))
		copy(got.U8, m.U8[:len(m.U8)/4])
		opts := Options{
			Model:   must(Builtin(rapid.SampledFrom([]string{DefaultModel, "dct", "isa"}).Draw(t, "model"))),
			Quality: rapid.Float64Range(50, 85).Draw(t, "quality"), Tune: PSNR, Effort: LeastEffort,
		}
		if _, _, r := roundTrip(t, got, opts); r.PSNR < -20*math.Log10(opts.settings().Step) {
			t.Fatalf("%.1f dB", r.PSNR)
		}
	})
}
