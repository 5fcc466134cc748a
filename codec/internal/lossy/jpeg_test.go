package lossy

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"testing"
)

func greyPicture(m *image.Gray) Picture {
	return Picture{Size: m.Rect.Size(), Channels: 1, Read: func(channels [][]float32, x, y int) {
		for i := range channels[0] {
			channels[0][i] = float32(m.Pix[m.PixOffset(x+i, y)]) / 255
		}
	}}
}

func TestTheHistoryHasTheJPEGsTable(t *testing.T) {
	m, rng := image.NewGray(image.Rect(0, 0, 256, 200)), rand.New(rand.NewPCG(1, 2))
	for i := range m.Pix {
		m.Pix[i] = uint8(70 + rng.IntN(120))
	}
	if history := FindJPEGHistory(greyPicture(m)); history != nil {
		t.Errorf("noise has the history %v", history)
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, m, &jpeg.Options{Quality: 50}); err != nil {
		t.Fatal(err)
	}
	decoded := must(jpeg.Decode(&file)).(*image.Gray)
	history := FindJPEGHistory(greyPicture(decoded))
	if history == nil {
		t.Fatal("the JPEG has no history")
	}
	// These are the first rows of table K.1 in ITU-T T.81.
	for at, want := range []uint8{16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55} {
		if got := history[0][jpegRank[at]]; got != want {
			t.Errorf("step %d is %d, not %d", at, got, want)
		}
	}
}
