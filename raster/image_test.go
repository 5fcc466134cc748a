package raster

import (
	"image"
	"image/color"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

func TestRowsMatchTheSamplesAndWriteBackExactly(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := anyImage(t)
		x, y := rapid.IntRange(0, m.Width-1).Draw(t, "x"), rapid.IntRange(0, m.Height-1).Draw(t, "y")
		planes := newPlanes(m.Channels, rapid.IntRange(0, m.Width-x).Draw(t, "length"))
		m.ReadRow(planes, x, y)
		want := make([]float64, m.Width)
		for c, plane := range planes {
			m.readPrecisely(want, y, c)
			for i, v := range plane {
				if math.Abs(float64(v)-want[x+i]/m.FullScale()) > 1e-6 {
					t.Fatalf("channel %d has %g at %d, want %g", c, v, i, want[x+i])
				}
			}
		}
		out := m.Clone()
		out.WriteRow(newPlanes(m.Channels, len(planes[0])), x, y)
		out.WriteRow(planes, x, y)
		if !reflect.DeepEqual(out, m) {
			t.Fatal("writing the row back changed the image")
		}
	})
}

func TestWriteRowClipsOnlyIntegers(t *testing.T) {
	row := [][]float32{{-1, 0.25, 7}}
	deep, float := New(3, 1, 1, false, Uint16), New(3, 1, 1, false, Float32)
	deep.MaxValue = 1023
	deep.WriteRow(row, 0, 0)
	float.WriteRow(row, 0, 0)
	if !slices.Equal(deep.U16, []uint16{0, 256, 1023}) || !slices.Equal(float.F32, row[0]) {
		t.Errorf("got %v and %v", deep.U16, float.F32)
	}
}

func TestUprightFollowsTheEXIFTable(t *testing.T) {
	for orientation, want := range []string{"abcdef", "abcdef", "cbafed", "fedcba", "defabc",
		"adbecf", "daebfc", "fcebda", "cfbead"} {
		m := (&Image{Width: 3, Height: 2, Channels: 1, U8: []byte("abcdef"),
			Meta: Metadata{Orientation: orientation}}).Upright()
		if string(m.U8) != want || (m.Width == 2) != (orientation >= 5) {
			t.Errorf("orientation %d gives %s, %d wide", orientation, m.U8, m.Width)
		}
	}
	m := scene(150, 70, 3)
	turned := m
	for range 4 {
		turned.Meta.Orientation = 6
		turned = turned.Upright()
	}
	if !slices.Equal(turned.U8, m.U8) {
		t.Error("four quarter turns changed the image")
	}
}

func TestConversionsRoundTrip(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := anyImage(t)
		if back := m.Convert(min(m.Depth()+1, Float32)).Convert(m.Depth()); !reflect.DeepEqual(back, m) {
			t.Fatal("a deeper type lost something")
		}
		if m.Depth() != Float32 {
			if back := fromImage(m.ToImage(), m.Channels, m.Alpha, m.Depth()); !reflect.DeepEqual(back, m) {
				t.Fatal("image.Image lost something")
			}
		}
	})
}

func TestFromImageKeepsColourUnderLowAlpha(t *testing.T) {
	src := image.NewPaletted(image.Rect(5, 5, 7, 6), color.Palette{color.NRGBA{200, 100, 50, 1}})
	if m := FromImage(src); !slices.Equal(m.U8, []uint8{200, 100, 50, 1, 200, 100, 50, 1}) {
		t.Errorf("got %v", m.U8)
	}
}

func TestCropAndGrey(t *testing.T) {
	m := &Image{Width: 2, Height: 2, Channels: 3, Alpha: true,
		U8: []uint8{0, 0, 0, 0, 255, 0, 0, 9, 0, 0, 0, 0, 0, 255, 0, 8}}
	if got := m.Crop(image.Rect(1, -3, 9, 9)).Grey(); !slices.Equal(got.U8, []uint8{76, 9, 150, 8}) ||
		got.Validate() != nil {
		t.Errorf("got %+v", got)
	}
	if m.Crop(image.Rect(5, 5, 9, 9)).Validate() == nil {
		t.Error("a crop outside the image is not empty")
	}
}

// The figures are from scikit-image: peak_signal_noise_ratio, and
// structural_similarity with gaussian_weights and without use_sample_covariance.
func TestQualityMatchesScikitImage(t *testing.T) {
	a, b := New(31, 300, 3, false, Uint8), New(31, 300, 3, false, Uint8)
	for i := range a.U8 {
		a.U8[i] = uint8(i % 200)
		b.U8[i] = a.U8[i] + uint8(i*i%37)
	}
	for peak, want := range map[float64][2]float64{0: {21.5224598, 0.9634038}, 200: {19.4122561, 0.9633187}} {
		for _, other := range []*Image{b, b.Convert(Uint16), b.Convert(Float32)} {
			psnr, ssim := must(PSNR(a, other, peak))(t), must(SSIM(a, other, peak))(t)
			if math.Abs(psnr-want[0]) > 1e-5 || math.Abs(ssim-want[1]) > 1e-6 {
				t.Errorf("%v with peak %g: got %.7f dB and %.7f, want %v", other.Depth(), peak, psnr, ssim, want)
			}
		}
	}
}

func TestSSIMIsTheSameAcrossAndDown(t *testing.T) {
	for _, height := range []int{7, 30} {
		a := scene(2*tileColumns+20, height, 3)
		b := a.Clone()
		slices.Reverse(b.U8[len(b.U8)/2:])
		want := must(SSIM(a, b, 0))(t)
		a.Meta.Orientation, b.Meta.Orientation = 5, 5
		if got := must(SSIM(a.Upright(), b.Upright(), 0))(t); math.Abs(got-want) > 1e-6 || want > 0.99 {
			t.Errorf("got %v, and %v when transposed", want, got)
		}
	}
}

func TestSSIMSeesFaintDetailOnAPedestal(t *testing.T) {
	var scores [2]float64
	for k, level := range []float32{8, 1024} {
		a, b := New(40, 30, 1, false, Float32), New(40, 30, 1, false, Float32)
		for i := range a.F32 {
			a.F32[i], b.F32[i] = level+float32(i%7)/64, level+float32(i%7+i*i%3-1)/64
		}
		scores[k] = must(SSIM(a, b, 0))(t)
	}
	if math.Abs(scores[0]-scores[1]) > 1e-5 || scores[0] > 0.99 {
		t.Errorf("got %v", scores)
	}
}

func TestQualityOfEqualAndOfUnlikeImages(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := anyImage(t)
		if psnr, ssim := must(PSNR(m, m, 0))(t), must(SSIM(m, m, 0))(t); !math.IsInf(psnr, 1) ||
			math.Abs(ssim-1) > 1e-5 {
			t.Fatalf("got %g dB and %g", psnr, ssim)
		}
	})
	m := scene(4, 4, 3)
	nan := filledWith(m.Convert(Float32), func(int) float64 { return math.NaN() })
	for _, other := range []*Image{scene(4, 5, 3), m.Grey(), nan, nil} {
		if _, err := PSNR(m, other, 0); err == nil {
			t.Errorf("no error for %+v", other)
		}
	}
}
