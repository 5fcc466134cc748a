package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image/png"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

// anyPNG returns a valid file of any kind, whose rows have random filters and
// residuals, and whose data is cut into chunks anywhere.
func anyPNG(t *rapid.T) []byte {
	kind := rapid.SampledFrom([]byte{0, pngColour, pngColour | pngPalette, pngAlpha, pngColour | pngAlpha}).Draw(t,
		"kind")
	width, height := rapid.IntRange(1, 19).Draw(t, "width"), rapid.IntRange(1, 11).Draw(t, "height")
	bits := rapid.SampledFrom(pngDepths[kind]).Draw(t, "bits")
	interlacing := rapid.ByteRange(0, 1).Draw(t, "interlacing")
	header := append(binary.BigEndian.AppendUint64(nil, uint64(width)<<32|uint64(height)),
		bits, kind, 0, 0, interlacing)
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	levels := rapid.SampledFrom([]int{2, 256}).Draw(t, "levels")
	random := func(n int) (data []byte) {
		for range n {
			data = append(data, byte(rng.IntN(levels)))
		}
		return data
	}
	encoding, n := (&pngFile{header: header}).encoding()
	file, transparency := appendChunk([]byte(pngSignature), "IHDR", header), bytes.Repeat([]byte{0, 1}, n)
	if kind&pngPalette != 0 {
		colours := 1 + rng.IntN(1<<bits)
		file, transparency = appendChunk(file, "PLTE", random(3*colours)), random(1+rng.IntN(colours))
	}
	if kind&pngAlpha == 0 && rapid.Bool().Draw(t, "transparent") {
		file = appendChunk(file, "tRNS", transparency)
	}
	var rows []byte
	for _, pass := range pngPasses[interlacing] {
		for y := pass.first.Y; y < height && pass.first.X < width; y += pass.step.Y {
			rows = append(append(rows, byte(rng.IntN(5))),
				random(encoding.Size(n*(1+(width-1-pass.first.X)/pass.step.X)))...)
		}
	}
	for part := range slices.Chunk(deflated(rows), rapid.IntRange(1, 500).Draw(t, "chunk")) {
		file = appendChunk(file, "IDAT", part)
	}
	return appendChunk(file, "IEND", nil)
}

func TestEveryKindOfPNGMatchesTheStandardLibrary(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		for range 5 {
			data := anyPNG(t)
			got := must(decodeBytes(data))(t).Pages[0]
			want := fromImage(must(png.Decode(bytes.NewReader(data)))(t), got.Channels, got.Alpha, got.Depth())
			if !reflect.DeepEqual(got.store().bytes(), want.store().bytes()) {
				t.Fatalf("got %v, want %v", got.store().bytes(), want.store().bytes())
			}
		}
	})
}

func TestNoFlippedBitInPNGDataGoesUnseen(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		data := anyPNG(t)
		whole := must(decodeBytes(data))(t).Pages[0]
		at := rapid.IntRange(bytes.Index(data, []byte("IDAT"))+4, len(data)-13).Draw(t, "at")
		data[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		f, err := decodeBytes(data)
		if err == nil && bytes.Equal(f.Pages[0].store().bytes(), whole.store().bytes()) {
			return // the damage lies behind the last pixel
		}
		if !errors.Is(err, ErrBroken) && !errors.Is(err, ErrUnsupported) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestPNGDataMustFitItsHeader(t *testing.T) {
	header := append(binary.BigEndian.AppendUint64(nil, 2<<32|2), 8, 0, 0, 0, 0)
	long := appendChunk(appendChunk([]byte(pngSignature), "IHDR", header), "IDAT",
		deflated(make([]byte, 4*inflatedBand)))
	if f := must(decodeBytes(long))(t); len(f.Omitted) != 1 {
		t.Errorf("surplus rows are reported as %q", f.Omitted)
	}
	for cause, rows := range map[string][]byte{
		"fewer pixels":   {0, 1, 2, 0, 3},
		"unknown filter": {0, 1, 2, 5, 3, 4},
	} {
		file := appendChunk(appendChunk([]byte(pngSignature), "IHDR", header), "IDAT", deflated(rows))
		if _, err := decodeBytes(appendChunk(file, "IEND", nil)); !errors.Is(err, ErrBroken) ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}
