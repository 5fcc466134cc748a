package restore

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"pgregory.net/rapid"
)

func TestMendingReadsNothingUnderTheMaskAndWritesNothingElse(t *testing.T) {
	for seed := range 13 {
		draw := func(salt, low, high int) int { return rapid.IntRange(low, high).Example(100*seed + salt) }
		size, channels := image.Pt(1+seed*3, 2+seed*7%40), 1+seed%4
		photo := raster.New(size.X, size.Y, channels, false, raster.Uint16)
		for i := range photo.U16 {
			photo.U16[i] = uint16(1000 + i*i%977)
		}
		if channels == 1 && seed%8 == 4 {
			photo.Meta.Bayer = raster.RGGB
		}
		box := image.Rect(0, 0, 1+seed, 1+seed).Add(image.Pt(draw(0, 0, size.X-1), draw(1, 1, size.Y-1)))
		mask := maskOf(size, func(x, y int) bool { return image.Pt(x, y).In(box) })
		damaged := photo.Clone()
		for i := range damaged.U16 {
			if mask.Pix[i/channels] != 0 {
				damaged.U16[i] = math.MaxUint16
			}
		}
		result := must(Image(t.Context(), damaged, Options{Mask: mask}))
		if !slices.Equal(result.U16, must(Image(t.Context(), photo, Options{Mask: mask})).U16) {
			t.Errorf("%v in %v: the damage shows in the result", box, size)
		}
		for i, v := range result.U16 {
			if v != photo.U16[i] && mask.Pix[i/channels] == 0 || v < 500 || v > 2500 {
				t.Fatalf("%v in %v: sample %d went from %d to %d", box, size, i, photo.U16[i], v)
			}
		}
	}
}

// shore is dark below a slanted line and bright above.
func shore(side int) *raster.Image {
	m := raster.New(side, side, 1, false, raster.Float32)
	for i := range m.F32 {
		height := float32(side/2-i/side) + float32(i%side-side/2)/3
		m.F32[i] = 0.25 + 0.5*min(max(height+0.5, 0), 1)
	}
	return m
}

func TestAnEdgeGoesOnThroughAScratch(t *testing.T) {
	truth := shore(64)
	mask := maskOf(image.Pt(64, 64), func(x, _ int) bool { return x >= 30 && x < 35 })
	result := must(Image(t.Context(), truth, Options{Mask: mask}))
	scratch := image.Rect(30, 22, 35, 42)
	if got := psnr(truth.Crop(scratch), result.Crop(scratch)); got < 25 {
		t.Errorf("%.1f dB where the edge crosses", got)
	}
}

func TestSimilarSquaresContinueAPattern(t *testing.T) {
	truth := raster.New(60, 60, 1, false, raster.Float32)
	for i := range truth.F32 {
		x, y := i%60%5, i/60%6
		truth.F32[i] = float32((x*x+3*x*y+y)%7) / 7
	}
	mask := maskOf(image.Pt(60, 60), func(x, y int) bool { return x/2 == 15 && y > 24 && y < 36 })
	filled := truth.Clone()
	for p := range marked(mask) {
		filled.F32[p.Y*60+p.X] = 0.4
	}
	before := psnr(truth, filled)
	if err := refineThin(t.Context(), filled, mask, mask, similarSquares); err != nil {
		t.Fatal(err)
	}
	if after := psnr(truth, filled); after < before+8 {
		t.Errorf("from %.1f to %.1f dB", before, after)
	}
}

func TestAWideHoleKeepsTheShoreAndGetsTexture(t *testing.T) {
	const grain = 8
	truth := shore(160)
	mask := maskOf(image.Pt(160, 160), func(x, y int) bool { return math.Hypot(float64(x-80), float64(y-80)) < 24 })
	for _, blur := range []*Kernel{nil, must(Gaussian(0.3))} {
		opts := Options{Mask: mask, Blur: blur, Noise: denoise.WhiteNoise(0.5)}
		result := must(Image(t.Context(), denoise.AddNoise(truth, grain, 1), opts))
		var wrongSide, count, roughness float64
		for p := range marked(mask) {
			i := p.Y*160 + p.X
			count++
			if math.Abs(float64(result.F32[i]-truth.F32[i])) > 0.25 {
				wrongSide++
			}
			roughness += 255 * math.Abs(float64(result.F32[i]-result.F32[i+1]))
		}
		if wrongSide/count > 0.08 || roughness/count < grain/2 {
			t.Errorf("%.0f%% are on the wrong side; neighbours differ by %.1f", 100*wrongSide/count, roughness/count)
		}
	}
}

func TestDeadPixelsOfAMosaicTakeTheirOwnColour(t *testing.T) {
	mosaic := raster.New(24, 24, 1, false, raster.Float32)
	mosaic.Meta.Bayer = raster.RGGB
	for i := range mosaic.F32 {
		mosaic.F32[i] = float32(100 * (1 + mosaic.Meta.Bayer.Colour(i%24, i/24)))
	}
	damaged, mask := mosaic.Clone(), maskOf(image.Pt(24, 24), func(x, y int) bool { return x%7 == 3 && y%7 == 3 })
	for p := range marked(mask) {
		damaged.F32[p.Y*24+p.X] = float32(math.NaN())
	}
	if result := must(Image(t.Context(), damaged, Options{Mask: mask})); !slices.Equal(result.F32, mosaic.F32) {
		t.Errorf("got %v", result.F32)
	}
}

func TestTheWorkOfMendingGoesByTheMask(t *testing.T) {
	work := func(side int) (total int) {
		mask := maskOf(image.Pt(side, side), func(x, y int) bool { return x%(side/3) == 20 && y%(side/3) == 20 })
		opts := Options{Mask: mask, Progress: func(p prior.Progress) { total = p.Total }}
		must(Image(t.Context(), testimage.Photo(side, side, 1, 1, 1), opts))
		return total
	}
	if small, large := work(120), work(600); small == 0 || large != small {
		t.Errorf("nine dots take %d pixel rounds in a small image and %d in a large one", small, large)
	}
}

func TestSheetsHoldEveryMarkedPixelWithoutOverlap(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		depths := image.NewAlpha(image.Rect(5, 9, 205, 159))
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(depths.Pix)-1)).Draw(t, "pixels") {
			depths.Pix[i] = uint8(1 + i%3)
		}
		var patches []patch
		for _, s := range layOut(cover(depths, func(p patch) int { return area(p.window()) })) {
			var taken []image.Rectangle
			for i, p := range s.patches {
				place := image.Rectangle{s.corners[i], s.corners[i].Add(p.window().Size())}
				if !place.In(image.Rectangle{Max: s.size}) || slices.ContainsFunc(taken, place.Overlaps) {
					t.Fatalf("%v does not fit among %v", place, taken)
				}
				taken, patches = append(taken, place), append(patches, p)
			}
		}
		for at := range marked(depths) {
			if !slices.ContainsFunc(patches, func(p patch) bool { return at.In(p.Rectangle) }) {
				t.Fatalf("%v is in no patch", at)
			}
		}
	})
}
