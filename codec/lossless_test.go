package codec

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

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
