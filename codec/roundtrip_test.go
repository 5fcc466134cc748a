package codec

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

type fataler interface{ Fatalf(string, ...any) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// roundTrip also checks that the result tells the truth about the file.
func roundTrip(t fataler, m *raster.Image, opts Options) (data []byte, decoded *raster.Image, result Result) {
	var file bytes.Buffer
	result, err := Encode(context.Background(), &file, m, opts)
	if err != nil {
		t.Fatalf("encoding: %v", err)
	}
	if decoded, err = Decode(context.Background(), bytes.NewReader(file.Bytes()),
		DecodeOptions{Model: opts.Model}); err != nil {
		t.Fatalf("decoding: %v", err)
	}
	psnr := must(raster.PSNR(m, decoded, 0))
	if result.Bytes != file.Len() || psnr != result.PSNR && math.Abs(psnr-result.PSNR) > 0.01 {
		t.Fatalf("%+v was reported of %d bytes at %.3f dB", result, file.Len(), psnr)
	}
	return file.Bytes(), decoded, result
}

// allKeys returns the keys of one sample of each pixel, or of all samples for -1.
func allKeys(m *raster.Image, sample int) []uint64 {
	if sample < 0 {
		all := make([]uint64, m.Width*m.Height*m.Samples())
		keysOf(m).read(all, 0, 1)
		return all
	}
	some := make([]uint64, m.Width*m.Height)
	keysOf(m).read(some, sample, m.Samples())
	return some
}

func TestAnyImageRoundTrips(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m, quality := anyImage(t), rapid.Float64Range(1, 100).Draw(t, "quality")
		opts := Options{
			Model:   must(Builtin(rapid.SampledFrom([]string{DefaultModel, DefaultModel, "dct"}).Draw(t, "model"))),
			Quality: quality, Tune: rapid.SampledFrom([]Tuning{Looks, PSNR}).Draw(t, "tuning"),
			Effort: rapid.IntRange(LeastEffort, MostEffort).Draw(t, "effort"),
		}
		_, got, result := roundTrip(t, m, opts)
		if headerOf(got) != headerOf(m) || got.Meta.Bayer != m.Meta.Bayer {
			t.Fatalf("the layout changed")
		}
		// A few pixels may take much of their block's error, and looks allow more where there is contrast.
		slack := map[Tuning]float64{PSNR: 8, Looks: 18}[opts.Tune]
		if least := -20*math.Log10(opts.settings().Step) - slack; result.PSNR < least && m.Width*m.Height > 16 {
			t.Fatalf("%.1f dB, under %.1f", result.PSNR, least)
		}
		if m.Alpha && !slices.Equal(allKeys(got, m.Channels), allKeys(m, m.Channels)) {
			t.Fatalf("alpha changed")
		}
	})
}

func TestThreadsChangeNothing(t *testing.T) {
	m := scene(1545, 41, 3, true, raster.Uint8, 4)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, opts := range []Options{{Quality: 40}, {Lossless: true}} {
		runtime.GOMAXPROCS(1)
		data, decoded, _ := roundTrip(t, m, opts)
		runtime.GOMAXPROCS(3)
		if again, decodedAgain, _ := roundTrip(t, m, opts); !bytes.Equal(data, again) ||
			!slices.Equal(decoded.U8, decodedAgain.U8) {
			t.Errorf("%+v: three threads gave another result than one", opts)
		}
	}
}

func BenchmarkCodec(b *testing.B) {
	m := scene(768, 512, 3, false, raster.Uint8, 1)
	data, _, _ := roundTrip(b, m, Options{Quality: 55})
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			must(Encode(b.Context(), new(bytes.Buffer), m, Options{Quality: 55}))
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			must(Decode(b.Context(), bytes.NewReader(data), DecodeOptions{}))
		}
	})
}
