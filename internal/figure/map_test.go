package figure

import (
	"bytes"
	"image/png"
	"testing"
)

func TestMapsRunFromTheTopLeft(t *testing.T) {
	var file bytes.Buffer
	if err := WritePlots(&file, PNG, 1,
		Plot{Map: Map{Values: []float64{-5, 0.5, 0.5}, Columns: 2, High: 1}}); err != nil {
		t.Fatal(err)
	}
	img, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	green := func(column, row int) uint32 {
		_, g, _, _ := img.At(img.Bounds().Dx()*(1+2*column)/5, img.Bounds().Dy()*(1+2*row)/4).RGBA()
		return g >> 8
	}
	if low, middle, empty := green(0, 0), green(1, 0), green(1, 1); low != 0 || middle == 0 ||
		middle == 255 || green(0, 1) != middle || empty != 255 {
		t.Errorf("the lowest cell has %d green, the middle one %d, and the empty one %d", low, middle, empty)
	}
}
