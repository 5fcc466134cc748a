package mosaic

import (
	"image/color"
	"testing"
)

func TestSheetShowsEachPatchAtItsOwnScale(t *testing.T) {
	img, err := Sheet{Patches: [][]float32{{-0.001}, {5, -5, 0}, nil, {0}}, Width: 1, Height: 1, Group: 2}.Image()
	if err != nil {
		t.Fatal(err)
	}
	area := map[color.RGBA]int{}
	for y := range img.Rect.Dy() {
		for x := range img.Rect.Dx() {
			area[img.RGBAAt(x, y)]++
		}
	}
	for _, c := range []color.RGBA{{0, 0, 0, 255}, {255, 0, 128, 255}, {128, 128, 128, 255}} {
		if area[c] != 16*16 {
			t.Errorf("%v covers %d pixels, want one enlarged value", c, area[c])
		}
	}
	if _, err := (Sheet{Patches: [][]float32{{1, 2}}, Width: 1, Height: 1}).Image(); err == nil {
		t.Error("a patch of two planes was drawn")
	}
}
