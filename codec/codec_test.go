package codec

import (
	"bytes"
	"context"
	"errors"
	"image"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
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
					m.F32[(y*width+x)*m.Samples()+c] = float32(shade * (0.7*grey + 0.3*tint[c%3]))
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

var depths = []raster.Depth{
	raster.Uint8, raster.Uint16, raster.Float32, raster.Int8, raster.Int16, raster.Int32, raster.Uint32, raster.Int64,
	raster.Uint64, raster.Float64,
}

func anyImage(t *rapid.T) *raster.Image {
	side := rapid.IntRange(1, 80)
	m := scene(side.Draw(t, "width"), side.Draw(t, "height"),
		rapid.SampledFrom([]int{1, 3, 3, 2, 5}).Draw(t, "channels"),
		rapid.Bool().Draw(t, "alpha"), rapid.SampledFrom(depths).Draw(t, "depth"), rapid.Uint64().Draw(t, "seed"))
	if m.Channels == 1 && rapid.Bool().Draw(t, "mosaic") {
		m.Meta.Bayer = raster.GRBG
	}
	return m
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

func pngSize(m *raster.Image) int {
	var file bytes.Buffer
	must(raster.Encode(&file, &raster.File{Pages: []*raster.Image{m}}, raster.EncodeOptions{Format: raster.PNG}))
	return file.Len()
}

func TestLosslessKeepsEveryBitAndIsNoLargerThanPNG(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m, rng := anyImage(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "bits"), 0))
		// Any bits at all, few values, and noise that repeats.
		keys, period := allKeys(m, -1), rapid.SampledFrom([]int{1 << 30, 101}).Draw(t, "period")
		share, mask := rapid.SampledFrom([]float64{0, 0.01, 1}).Draw(t, "share"), ^uint64(0)
		if rapid.Bool().Draw(t, "few") {
			mask = 7 << (m.Depth().Bits() - 3)
		}
		for i := range keys {
			if rng.Float64() < share {
				keys[i] = rng.Uint64()
			}
			keys[i] = keys[i%period] & mask
		}
		keysOf(m).write(keys, 0, 1)
		var file bytes.Buffer
		result := must(Encode(context.Background(), &file, m, Options{Lossless: true}))
		got := must(decodeBytes(file.Bytes(), DecodeOptions{}))
		if headerOf(got) != headerOf(m) || !slices.Equal(allKeys(got, -1), allKeys(m, -1)) ||
			!math.IsInf(result.PSNR, 1) {
			t.Fatalf("the image changed")
		}
		if isPicture(m) && m.Meta.Bayer == "" && file.Len() > pngSize(m) {
			t.Fatalf("%d bytes, against PNG's %d", file.Len(), pngSize(m))
		}
	})
}

func TestKeysAreInTheOrderOfTheirValues(t *testing.T) {
	for _, depth := range depths {
		m := raster.New(4, 1, 1, false, depth)
		m.AddRow([][]float32{{-3, -2, 1, 100}}, 1, 0, 0, nil)
		if keys := allKeys(m, 0); !slices.IsSorted(keys) || keys[1] == keys[2] || keys[2] != keyOf(m, 1) {
			t.Errorf("%v: %x", depth, keys)
		}
	}
}

func TestLosslessLearnsWhichColoursAreInUse(t *testing.T) {
	// The noise alone takes 12.1 bits. Every third difference between the channels leaves nine times fewer colours,
	// which is worth 3.2.
	plain := noisy(scene(200, 200, 3, false, raster.Uint8, 1), 4)
	sparse := plain.Clone()
	for i := range sparse.U8 {
		green := int(plain.U8[i/3*3+1])
		if i%3 != 1 {
			sparse.U8[i] = uint8(min(max(green+(int(plain.U8[i])-green+301)/3*3-300, 0), 255))
		}
	}
	_, _, all := roundTrip(t, plain, Options{Lossless: true})
	_, _, few := roundTrip(t, sparse, Options{Lossless: true})
	if all.BitsPerPixel > 14 || few.BitsPerPixel > all.BitsPerPixel-2 {
		t.Errorf("%.2f bits per pixel with all colours, and %.2f with a ninth", all.BitsPerPixel, few.BitsPerPixel)
	}
}

// noisy adds white noise, in counts.
func noisy(m *raster.Image, sigma float64) *raster.Image {
	rng, row := rand.New(rand.NewPCG(1, 1)), kernel.NewMatrix(m.Channels, m.Width)
	for y := range m.Height {
		for i := range row.Data {
			row.Data[i] = float32(rng.NormFloat64())
		}
		m.AddRow(kernel.Rows(row), sigma, 0, y, nil)
	}
	return m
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

// dim returns a 16-bit scene with values from 100 to 500.
func dim() *raster.Image {
	m := scene(120, 100, 1, false, raster.Uint16, 1)
	for i, v := range m.U16 {
		m.U16[i] = 100 + v/164
	}
	return m
}

// errorWhere returns the root mean square difference at the pixels where the first image is under a limit.
func errorWhere(a, b *raster.Image, limit uint16) float64 {
	var sum, count float64
	for i, v := range a.U16 {
		d := float64(v) - float64(b.U16[i])
		if v < limit {
			sum, count = sum+d*d, count+1
		}
	}
	return math.Sqrt(sum / count)
}

func TestOutliersKeepTheirValuesAndCostNoDetail(t *testing.T) {
	for _, tune := range []Tuning{"", PSNR} {
		m := dim()
		_, got, result := roundTrip(t, m, Options{Tune: tune})
		if want := 20 * math.Log10(65535.0/300); math.Abs(result.Headroom-want) > 3 {
			t.Errorf("a headroom of %.1f dB, not about %.1f", result.Headroom, want)
		}
		alone := errorWhere(m, got, 600)
		m.U16[5555], m.MaxValue = 4095, 4095
		if _, got, _ = roundTrip(t, m, Options{Tune: tune}); alone > 6 || errorWhere(m, got, 600) > 1.1*alone ||
			got.U16[5555] != 4095 {
			t.Errorf("%s: errors of %.2f alone and %.2f beside an outlier, which became %d",
				tune, alone, errorWhere(m, got, 600), got.U16[5555])
		}

		// These stars cover a twentieth of the sky.
		rng := rand.New(rand.NewPCG(1, 2))
		m = dim()
		for range 12 {
			x, y, peak := rng.IntN(m.Width), rng.IntN(m.Height), 60000*rng.Float64()
			for i := range m.U16 {
				distance := math.Hypot(float64(i%m.Width-x), float64(i/m.Width-y))
				m.U16[i] = uint16(min(float64(m.U16[i])+peak*math.Exp(-distance*distance/3), math.MaxUint16))
			}
		}
		if _, got, _ = roundTrip(t, m, Options{Tune: tune}); errorWhere(m, got, 600) > 1.5*alone ||
			errorWhere(m, got, math.MaxUint16) > 3*alone {
			t.Errorf("%s: errors of %.2f alone, %.2f among stars, and %.2f with them",
				tune, alone, errorWhere(m, got, 600), errorWhere(m, got, math.MaxUint16))
		}
	}
}

func TestManyWildValuesCostNoDetail(t *testing.T) {
	for _, wild := range []float32{1e6, -9999} {
		m := scene(120, 100, 1, false, raster.Float32, 1)
		for i := 0; i < len(m.F32); i += 53 {
			m.F32[i] = wild
		}
		_, got, result := roundTrip(t, m, Options{})
		for i, v := range m.F32 {
			if math.Abs(float64(got.F32[i]-v)) > 0.06 {
				t.Fatalf("beside %g, %g became %g", wild, v, got.F32[i])
			}
		}
		if result.BitsPerPixel > 3 {
			t.Errorf("beside %g: %+v", wild, result)
		}
	}
}

func TestPixelsWithoutDataStayAndNoOtherBecomesOne(t *testing.T) {
	for _, depth := range []raster.Depth{raster.Uint8, raster.Int16, raster.Float32} {
		m := scene(90, 70, 1, false, depth, 1)
		keys := allKeys(m, 0)
		// The value lies among the data, where errors would reach it.
		m.NoData = new(math.Round(m.FullScale()/2*128) / 128)
		if !depth.Float() {
			m.NoData = new(math.Round(m.FullScale() / 2))
		}
		for i := range 600 {
			keys[i/20*90+i%20+300] = keyOf(m, *m.NoData)
		}
		keysOf(m).write(keys, 0, 1)
		if depth.Float() {
			m.F32[7], m.F32[99] = float32(math.NaN()), float32(math.Inf(-1))
		}
		_, got, result := roundTrip(t, m, Options{Quality: 50, Tune: PSNR})
		if !reflect.DeepEqual(got.Missing(), m.Missing()) || *got.NoData != *m.NoData || result.PSNR < 33 {
			t.Errorf("%v: %d pixels lack data, not %d, at %.1f dB",
				depth, got.Missing().Count(), m.Missing().Count(), result.PSNR)
		}
		if depth.Float() && (got.F32[7] == got.F32[7] || got.F32[99] != m.F32[99]) {
			t.Errorf("NaN and -Inf became %v and %v", got.F32[7], got.F32[99])
		}
	}
}

func TestAnyNoDataValueLeavesTheOtherPixelsAlone(t *testing.T) {
	for _, depth := range depths {
		// The value is that of black, of white, or of the darkest sample.
		for i := range 3 {
			m := scene(40, 30, 1+i%2*2, false, depth, 1)
			m.NoData = &[]float64{0, m.FullScale(), m.Range().Low}[i]
			keysOf(m).write(slices.Repeat([]uint64{keyOf(m, *m.NoData)}, 90), 300, 1)
			_, got, result := roundTrip(t, m, Options{Quality: 50, Tune: PSNR})
			if !reflect.DeepEqual(got.Missing(), m.Missing()) || result.PSNR < 30 {
				t.Errorf("%v without %g: %d pixels lack data, not %d, at %.1f dB",
					depth, *m.NoData, got.Missing().Count(), m.Missing().Count(), result.PSNR)
			}
		}
	}
}

func TestAFlatImageIsExact(t *testing.T) {
	for _, depth := range []raster.Depth{raster.Uint8, raster.Uint16, raster.Float32} {
		for _, level := range []float32{1, 0.37, 0} {
			m := raster.New(100, 70, 3, false, raster.Float32)
			kernel.Fill(m.F32, level)
			for _, opts := range []Options{{Quality: 1}, {}, {BitsPerPixel: 1}} {
				if _, _, r := roundTrip(t, m.Convert(depth), opts); !math.IsInf(r.PSNR, 1) || r.Bytes > 90 {
					t.Errorf("%v at %g: %+v", depth, level, r)
				}
			}
		}
	}
}

func TestSamplesBeyondFloat64AreKept(t *testing.T) {
	m := raster.New(40, 30, 1, false, raster.Uint64)
	for i, v := range scene(40, 30, 1, false, raster.Uint8, 1).U8 {
		m.U64[i] = 1<<62 + uint64(v)
	}
	if _, got, _ := roundTrip(t, m, Options{}); !slices.Equal(got.U64, m.U64) {
		t.Error("the samples changed")
	}
}

func TestAllMetadataIsKept(t *testing.T) {
	m := scene(20, 10, 3, false, raster.Uint8, 1)
	m.Bands, m.Meta = true, raster.Metadata{
		Orientation: 6, ICC: bytes.Repeat([]byte("profile"), 999), XMP: []byte("<x/>"), IPTC: []byte{0x1c},
		Resolution: raster.Resolution{X: 300, Y: 72.5, Unit: raster.Inch}, Comments: []string{"one",
			"two"}, Stack: "ImageJ=1.53",
	}
	for _, opts := range []Options{{}, {Lossless: true}} {
		if _, got, _ := roundTrip(t, m, opts); !reflect.DeepEqual(got.Meta, m.Meta) || !got.Bands {
			t.Errorf("got %+v", got.Meta)
		}
	}
}

func TestTheSuggestedFormatKeepsTheMetadata(t *testing.T) {
	for _, c := range []struct {
		meta   raster.Metadata
		noData *float64
		want   raster.Format
	}{
		{meta: raster.Metadata{XMP: []byte("<x/>"), Orientation: 6}, want: raster.PNG},
		{meta: raster.Metadata{Stack: "ImageJ=1.53\nunit=micron\n"}, want: raster.TIFF},
		{noData: new(0.0), want: raster.TIFF},
	} {
		m := scene(20, 10, 1, false, raster.Uint8, 1)
		m.Meta, m.NoData = c.meta, c.noData
		data, _, _ := roundTrip(t, m, Options{})
		if got := must(ReadInfo(bytes.NewReader(data))).Format; got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestPagesFollowOneAnother(t *testing.T) {
	pages := []*raster.Image{
		scene(40, 30, 1, false, raster.Uint16, 1), scene(40, 30, 1, false, raster.Uint16, 2),
		scene(40, 30, 1, false, raster.Uint16, 3), scene(40, 30, 1, false, raster.Uint16, 4),
	}
	pages[0].Meta.XMP, pages[2].Meta.XMP, pages[3].Meta.XMP = []byte("<a/>"), []byte("<a/>"), []byte("<b/>")
	stack := raster.Stack{Pages: 4, Axes: []raster.Axis{
		{Kind: raster.TimeAxis, Size: 2}, {Kind: raster.DepthAxis, Size: 2},
	}}
	for _, opts := range []Options{{PSNR: 45}, {Lossless: true}} {
		var file bytes.Buffer
		w := must(NewWriter(&file, stack, opts))
		results := append(must(w.WritePages(t.Context(), pages[:3])), must(w.WritePage(t.Context(), pages[3])))
		if _, err := decodeBytes(file.Bytes(), DecodeOptions{}); err == nil {
			t.Error("Decode passed over three pages")
		}
		cut := must(NewReader(bytes.NewReader(file.Bytes()[:file.Len()-results[3].Bytes]), DecodeOptions{}))
		if _, err := cut.NextPages(t.Context(), 4); !errors.Is(err, ErrDamaged) {
			t.Errorf("without the last page: %v", err)
		}
		r := must(NewReader(&file, DecodeOptions{}))
		got := append([]*raster.Image{must(r.NextPage(t.Context()))}, must(r.NextPages(t.Context(), 9))...)
		if _, err := r.NextPage(t.Context()); err != io.EOF || !slices.Equal(r.Stack.Axes, stack.Axes) ||
			r.Info.Format != raster.TIFF {
			t.Errorf("%+v, %+v, %v", r.Info, r.Stack, err)
		}
		for i, m := range pages {
			if psnr := must(raster.PSNR(m, got[i], 0)); psnr != results[i].PSNR || psnr < 45 ||
				!bytes.Equal(got[i].Meta.XMP, m.Meta.XMP) {
				t.Errorf("page %d: %.2f dB, with %q", i, psnr, got[i].Meta.XMP)
			}
		}
	}
}

// page returns lines of glyphs, of which there are so many kinds.
func page(width, height, kinds int) *raster.Image {
	m, rng := raster.New(width, height, 3, false, raster.Uint8), rand.New(rand.NewPCG(1, 2))
	glyphs := make([]uint64, width*height)
	for i := range glyphs {
		glyphs[i] = rand.New(rand.NewPCG(uint64(rng.IntN(kinds)), 1)).Uint64()
	}
	for i := range m.U8 {
		x, y := i/3%width, i/3/width
		m.U8[i] = 250
		if x%13 < 8 && y%15 < 8 && glyphs[y/15*width+x/13]>>(y%15*8+x%13)&1 == 1 {
			m.U8[i] = uint8(20 + 60*(i%3))
		}
	}
	return m
}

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
