package denoise

import (
	"image"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

// sheetCell cuts the crop in a column of a preview's first row out again.
func sheetCell(sheet *raster.Image, column int, size image.Point) *raster.Image {
	corner := image.Pt(cropGap+column*(max(size.X, captionWidth)+cropGap), captionHeight)
	return sheet.Crop(image.Rectangle{corner, corner.Add(size)})
}

func TestPreviewShowsTheRealResultUpright(t *testing.T) {
	img := AddNoise(raster.New(50, 30, 3, false, raster.Uint8), 30, 1).Convert(raster.Uint8)
	img.Meta.Orientation = 6
	opts := Options{Noise: WhiteNoise(15), Strength: new(0.8)}
	sheet, err := Preview(t.Context(), img, opts)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Image(t.Context(), img, opts)
	if err != nil {
		t.Fatal(err)
	}
	size, before, after := image.Pt(30, 50), img.Upright().U8, result.Upright().U8
	if !slices.Equal(sheetCell(sheet, 0, size).U8, before) || !slices.Equal(sheetCell(sheet, 2, size).U8, after) {
		t.Error("the crops are not the input and the result")
	}
	for i, got := range sheetCell(sheet, 4, size).U8 {
		want := min(max(127+removedGain*(int(before[i])-int(after[i])), 0), 255)
		if int(got) != want && int(got) != want+1 {
			t.Fatalf("removed sample %d is %d, want %d", i, got, want)
		}
	}
}

func TestPreviewChoosesDetailAndShadowsButNoBlank(t *testing.T) {
	img := raster.New(4*previewSide, previewSide, 1, false, raster.Uint8)
	for i := range img.U8 {
		x := i % img.Width
		stripe := uint8(x / surveyBlock % 2)
		img.U8[i] = [...]uint8{0, 200 + stripe, 100 + 80*stripe, 20 + 3*stripe}[x/previewSide]
	}
	var got []int
	for _, s := range chooseSpots(img) {
		got = append(got, s.area.Min.X/previewSide)
	}
	if !slices.Equal(got, []int{2, 3, 1}) {
		t.Errorf("chose parts %v", got)
	}
}

func TestPreviewStretchesDimDeepData(t *testing.T) {
	img := raster.New(40, 40, 1, false, raster.Uint16)
	for i := range img.U16 {
		img.U16[i] = uint16(100 + 10*(i%40))
	}
	sheet, err := Preview(t.Context(), img, Options{Noise: WhiteNoise(0.01)})
	if err != nil {
		t.Fatal(err)
	}
	if shown := sheetCell(sheet, 0, image.Pt(40, 40)).U8; shown[0] != 0 || shown[39] != 255 {
		t.Errorf("the ramp runs from %d to %d", shown[0], shown[39])
	}
}

func TestPreviewSpotsFitAnyShape(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 3*previewSide)
		img := raster.New(side.Draw(t, "width"), side.Draw(t, "height"), 1, rapid.Bool().Draw(t, "alpha"), raster.Uint8)
		spots := chooseSpots(img)
		for i, s := range spots {
			overlaps := slices.ContainsFunc(spots[:i], func(other spot) bool { return other.area.Overlaps(s.area) })
			if s.area.Empty() || !s.area.In(img.Bounds()) || overlaps {
				t.Fatalf("spots are %v", spots)
			}
		}
		if len(spots) == 0 {
			t.Fatal("no spot")
		}
	})
}
