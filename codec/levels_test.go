package codec

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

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
