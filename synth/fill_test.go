package synth

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/stat"
)

func holeAt(r image.Rectangle) *image.Alpha {
	hole := image.NewAlpha(r)
	for i := range hole.Pix {
		hole.Pix[i] = 1
	}
	return hole
}

func TestGuideDecidesWhereTheShoreRuns(t *testing.T) {
	rng, r := rand.New(rand.NewPCG(1, 1)), image.Rect(50, 40, 110, 110)
	whole := draw(160, 150, func(x, y float64) float64 {
		if y < 75+8*math.Sin(x/9) {
			return 0.8 + 0.01*rng.NormFloat64()
		}
		return 0.3 + 0.05*rng.NormFloat64()
	})
	for _, shore := range []float64{64, 86} {
		guide := draw(r.Dx(), r.Dy(), func(x, y float64) float64 {
			at := 75 + (shore-75)*math.Sin(math.Pi*x/float64(r.Dx()))
			return 0.55 - 0.25*math.Tanh((y+float64(r.Min.Y)-at)/4)
		})
		m := whole.Clone()
		must(0, FillGuided(t.Context(), m, holeAt(r), guide, Options{}))
		within(t, "the shore", (stat.Mean(values(m.Crop(image.Rect(74, 0, 86, 150))), nil)-0.3)/0.5*150, shore, 4)
		within(t, "the roughness of the water", stat.StdDev(values(m.Crop(image.Rect(55, 94, 105, 108))), nil),
			0.05, 0.015)
	}
}

// Water and haze have one mean, and so the guide does not say which lies above the band.
func TestANarrowBandCrossesAWideHole(t *testing.T) {
	rng, r := rand.New(rand.NewPCG(2, 2)), image.Rect(80, 60, 180, 140)
	scene := func(contrast float64) *raster.Image {
		return draw(260, 200, func(_, y float64) float64 {
			switch {
			case y < 80:
				return 0.5 + contrast*0.01*rng.NormFloat64()
			case y < 88:
				return 0.5 - contrast*0.12
			}
			return 0.5 + contrast*0.08*rng.NormFloat64()
		})
	}
	m := scene(1)
	must(0, FillGuided(t.Context(), m, holeAt(r), scene(0.3).Crop(r), Options{}))
	within(t, "the band, less the haze", stat.Mean(values(m.Crop(image.Rect(110, 81, 150, 87))), nil)-
		stat.Mean(values(m.Crop(image.Rect(110, 70, 150, 78))), nil), -0.12, 0.04)
	within(t, "the roughness of the haze", stat.StdDev(steps(m.Crop(image.Rect(110, 62, 150, 76))), nil), 0, 0.02)
}

func TestCorrelogramFavoursOffsetsAlongStripes(t *testing.T) {
	stripes := newPicture(60, 40, 1, 0)
	for y := range stripes.height {
		kernel.Fill(stripes.row(y), float32(y/4%2))
		kernel.Fill(stripes.row(y)[20:30], hole)
	}
	g := newCorrelogram(pyramid{{}, stripes}, 1)
	// Of the 50 known columns, 40 have a partner 5 further on.
	along := 40 / (40 + 50*fewPairs) * (1 + fewPairs)
	for from, correlation := range map[corner]float64{{0, 0}: 1, {-10, 0}: along, {0, 8}: 0} {
		within(t, "the factor", float64(g.factor(from, corner{}, 0)), math.Pow(strangerFactor, 1-correlation), 1e-3)
	}
}

func TestFarHolesAreFilledApart(t *testing.T) {
	hole := image.NewAlpha(image.Rect(10, 20, 2000, 1500))
	for _, p := range []image.Point{{10, 20}, {60, 30}, {1999, 1499}} {
		hole.Pix[hole.PixOffset(p.X, p.Y)] = 1
	}
	parts := holeParts(hole)
	if len(parts) != 2 || parts[0].bounds != image.Rect(10, 20, 74, 36) || parts[1].bounds.Max != hole.Rect.Max {
		t.Errorf("the parts are %v", parts)
	}
}

func TestBandsAreFilledInPlace(t *testing.T) {
	m, r := raster.New(40, 40, 5, false, raster.Uint16), image.Rect(30, 0, 40, 12)
	for i := range m.U16 {
		m.U16[i] = uint16(1000*(1+i%5) + i/5%4*50)
	}
	want := slices.Clone(m.U16)
	clear(m.U16[5*32 : 5*38])
	must(0, FillGuided(t.Context(), m, holeAt(r), nil, Options{}))
	for i, v := range m.U16 {
		within(t, "a sample", float64(v), float64(want[i]), 10)
	}
	if err := FillGuided(t.Context(), m, holeAt(m.Bounds()), nil, Options{}); !errors.Is(err, ErrTooLittle) {
		t.Errorf("a hole that is the whole image gives %v", err)
	}
}

func TestMasksAsPeoplePaintThem(t *testing.T) {
	for name, pixels := range map[string][]uint8{
		"white on black": {0, 255, 100, 255, 200, 255},
		"labels":         {0, 255, 0, 255, 1, 255},
		"a dark layer":   {255, 0, 0, 20, 0, 255},
	} {
		mask := raster.New(3, 1, 1, true, raster.Uint8)
		copy(mask.U8, pixels)
		if hole := must(HoleOf(mask)); !slices.Equal(hole.Pix, []uint8{0, 0, 255}) {
			t.Errorf("%s: the hole is %v", name, hole.Pix)
		}
	}
}
