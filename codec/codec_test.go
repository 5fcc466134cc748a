package codec

import (
	"bytes"
	"context"
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

// scene returns overlapping discs, shaded and some of them striped, on a ramp.
// Any alpha is noise.
func scene(width, height, channels int, alpha bool, depth raster.Depth, seed uint64) *raster.Image {
	rng, m := rand.New(rand.NewPCG(seed, 0)), raster.New(width, height, channels, alpha, raster.Float32)
	for i := range m.F32 {
		m.F32[i] = 0.3 + 0.4*float32(i)/float32(len(m.F32))
	}
	for range 3 + width*height/700 {
		x0, y0, radius, stripes := rng.IntN(width), rng.IntN(height), 3+rng.IntN(14), float64(rng.IntN(2))*rng.Float64()
		grey, tint := rng.Float64(), [3]float64{rng.Float64(), rng.Float64(), rng.Float64()}
		for y := max(y0-radius, 0); y < min(y0+radius, height); y++ {
			for x := max(x0-radius, 0); x < min(x0+radius, width); x++ {
				shade := 0.9 + 0.1*math.Sin(stripes*float64(2*x+y)) + 0.004*float64(x-x0) + 0.01*rng.NormFloat64()
				for c := 0; c < channels && (x-x0)*(x-x0)+(y-y0)*(y-y0) < radius*radius; c++ {
					m.F32[(y*width+x)*m.Samples()+c] = float32(shade * (0.7*grey + 0.3*tint[c]))
				}
			}
		}
	}
	for i := channels; alpha && i < len(m.F32); i += m.Samples() {
		m.F32[i] = 0.1 + 0.9*rng.Float32()
	}
	return m.Convert(depth)
}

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
	if decoded, err = Decode(context.Background(), bytes.NewReader(file.Bytes()), DecodeOptions{Model: opts.Model}); err != nil {
		t.Fatalf("decoding: %v", err)
	}
	psnr := must(raster.PSNR(m, decoded, 0))
	if result.Bytes != file.Len() || psnr != result.PSNR && math.Abs(psnr-result.PSNR) > 0.01 {
		t.Fatalf("%+v was reported of %d bytes at %.3f dB", result, file.Len(), psnr)
	}
	return file.Bytes(), decoded, result
}

func TestAnyImageRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 70)
		channels, depth := rapid.SampledFrom([]int{1, 3}).Draw(t, "channels"), rapid.SampledFrom([]raster.Depth{raster.Uint8, raster.Uint16}).Draw(t, "depth")
		m := scene(side.Draw(t, "width"), side.Draw(t, "height"), channels, rapid.Bool().Draw(t, "alpha"), depth, rapid.Uint64().Draw(t, "seed"))
		quality := rapid.Float64Range(1, 100).Draw(t, "quality")
		model := must(Builtin(rapid.SampledFrom([]string{DefaultModel, "dct"}).Draw(t, "model")))
		_, got, result := roundTrip(t, m, Options{Model: model, Quality: quality})
		if got.Bounds() != m.Bounds() || got.Channels != m.Channels || got.Alpha != m.Alpha || got.Depth() != depth {
			t.Fatalf("the layout changed")
		}
		// A few pixels may take much of their block's error.
		if least := -20*math.Log10(stepFor(quality)) - 8; result.PSNR < least {
			t.Fatalf("%.1f dB, under %.1f", result.PSNR, least)
		}
		for i := channels; m.Alpha && i < m.Width*m.Height*m.Samples(); i += m.Samples() {
			if depth == raster.Uint8 && got.U8[i] != m.U8[i] || depth == raster.Uint16 && got.U16[i] != m.U16[i] {
				t.Fatalf("alpha changed at sample %d", i)
			}
		}
	})
}

func TestExtremesSurviveTheFinestStep(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, side := range []int{1, 8, 32} {
		m := raster.New(96, 96, 3, false, raster.Uint16)
		colours := rng.Perm(96 * 96)
		for i := range m.U16 {
			m.U16[i] = uint16(-(colours[i/3/96/side*96+i/3%96/side] >> (i % 3) & 1))
		}
		if _, _, result := roundTrip(t, m, Options{PSNR: 69}); result.PSNR < 69 {
			t.Errorf("squares of %d: %.1f dB", side, result.PSNR)
		}
	}
}

func TestQualityFollowsTheRangeOfADeepImage(t *testing.T) {
	m := scene(80, 60, 1, false, raster.Uint8, 1)
	dark := raster.New(m.Width, m.Height, 1, false, raster.Uint16)
	for i, v := range m.U8 {
		dark.U16[i] = 1000 + 2*uint16(v)
	}
	for _, dark.MaxValue = range []int{0, 4095} {
		_, got, _ := roundTrip(t, dark, Options{})
		if psnr := must(raster.PSNR(dark, got, 510)); psnr < 38 || got.MaxValue != dark.MaxValue {
			t.Errorf("%.1f dB of its own range, with white at %d", psnr, got.MaxValue)
		}
	}
}

func TestMetadataIsKept(t *testing.T) {
	m := scene(20, 10, 3, false, raster.Uint8, 1)
	m.Meta = raster.Metadata{
		Orientation: 6, ICC: bytes.Repeat([]byte("profile"), 999), EXIF: []byte("II*\x00"), XMP: []byte("<x/>"), IPTC: []byte{0x1c},
		Resolution: raster.Resolution{X: 300, Y: 72.5, Unit: raster.Inch},
	}
	if _, got, _ := roundTrip(t, m, Options{}); !reflect.DeepEqual(got.Meta, m.Meta) {
		t.Errorf("got %+v", got.Meta)
	}
}

func TestTargetsAreMet(t *testing.T) {
	m := scene(128, 96, 3, false, raster.Uint8, 2)
	for _, psnr := range []float64{28, 44} {
		if _, _, r := roundTrip(t, m, Options{PSNR: psnr}); r.PSNR < psnr || r.PSNR > psnr+0.1 {
			t.Errorf("%.3f dB for %g", r.PSNR, psnr)
		}
	}
	for _, rate := range []float64{0.3, 2} {
		if _, _, r := roundTrip(t, m, Options{BitsPerPixel: rate}); r.BitsPerPixel > rate || r.BitsPerPixel < 0.98*rate {
			t.Errorf("%.4f bits per pixel for %g", r.BitsPerPixel, rate)
		}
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
		"only one":      {m, Options{Quality: 50, PSNR: 30}},
		"from 1 to 100": {m, Options{Quality: math.NaN()}},
		"float":         {m.Convert(raster.Float32), Options{}},
		"no image":      {nil, Options{}},
	} {
		var file bytes.Buffer
		if _, err := Encode(context.Background(), &file, c.m, c.opts); err == nil || !strings.Contains(err.Error(), cause) || file.Len() > 0 {
			t.Errorf("%s: got %v and %d bytes", cause, err, file.Len())
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := Encode(ctx, new(bytes.Buffer), m, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	m := scene(2*tileSide+9, 41, 3, true, raster.Uint8, 4)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	data, decoded, _ := roundTrip(t, m, Options{Quality: 40})
	runtime.GOMAXPROCS(3)
	if again, decodedAgain, _ := roundTrip(t, m, Options{Quality: 40}); !bytes.Equal(data, again) || !slices.Equal(decoded.U8, decodedAgain.U8) {
		t.Error("three threads gave another result than one")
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

func TestImagePackageReadsFiles(t *testing.T) {
	for _, m := range []*raster.Image{scene(9, 7, 1, false, raster.Uint8, 1), scene(9, 7, 3, true, raster.Uint16, 1)} {
		data, want, _ := roundTrip(t, m, Options{})
		got, format, err := image.Decode(bytes.NewReader(data))
		if err != nil || format != "npi" || !reflect.DeepEqual(got, want.ToImage()) {
			t.Fatalf("format %q, error %v", format, err)
		}
		config, _, err := image.DecodeConfig(bytes.NewReader(data))
		if err != nil || config != (image.Config{ColorModel: got.ColorModel(), Width: 9, Height: 7}) {
			t.Errorf("config %+v, error %v", config, err)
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
