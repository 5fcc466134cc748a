package codec

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

func decodeBytes(data []byte, opts DecodeOptions) (*raster.Image, error) {
	return Decode(context.Background(), bytes.NewReader(data), opts)
}

func TestEveryCutAndFlippedBitIsAnError(t *testing.T) {
	data, _, _ := roundTrip(t, scene(24, 16, 3, true, raster.Uint8, 1), Options{Quality: 40})
	refuse := func(what string, at int, damaged []byte) {
		if _, err := decodeBytes(damaged, DecodeOptions{}); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrFormat) && !errors.Is(err, ErrNewer) {
			t.Fatalf("%s at byte %d: %v", what, at, err)
		}
	}
	refuse("an added byte", len(data), append(slices.Clone(data), 0))
	for i := range data {
		refuse("a cut", i, data[:i])
		for bit := range 8 {
			damaged := slices.Clone(data)
			damaged[i] ^= 1 << bit
			refuse("a flipped bit", i, damaged)
		}
	}
}

func TestASmallFileCannotClaimALargeImage(t *testing.T) {
	data, _, _ := roundTrip(t, scene(8, 8, 1, false, raster.Uint8, 1), Options{})
	f := must(parseFile(data, 64))
	f.size, f.tileSize, f.colour = image.Pt(30*maxTileSide, 30*maxTileSide), image.Pt(maxTileSide, maxTileSide), make([][]byte, 30*30)
	if _, err := decodeBytes(f.bytes(), DecodeOptions{}); !errors.Is(err, ErrDamaged) {
		t.Errorf("empty tiles: %v", err)
	}
	f.size = image.Pt(1, raster.DefaultMaxPixels)
	if _, err := decodeBytes(f.bytes(), DecodeOptions{}); !errors.Is(err, raster.ErrTooLarge) {
		t.Errorf("one column: %v", err)
	}
	if _, err := decodeBytes(data, DecodeOptions{MaxPixels: 63}); !errors.Is(err, raster.ErrTooLarge) {
		t.Errorf("over the limit: %v", err)
	}
	// A blank image is padded to the least size, and still opens.
	roundTrip(t, raster.New(500, 400, 1, false, raster.Uint8), Options{})
}

func TestTheWrongModelIsAnErrorThatGivesTheHash(t *testing.T) {
	own, other := must(NewModel(must(prior.DCT(6, 1)))), must(NewModel(must(prior.DCT(5, 1))))
	data, _, _ := roundTrip(t, scene(20, 20, 1, false, raster.Uint8, 1), Options{Model: own})
	for _, given := range []*Model{nil, other} {
		_, err := decodeBytes(data, DecodeOptions{Model: given})
		if missing, ok := errors.AsType[*ModelError](err); !ok || missing.Needed != own.Hash() || !strings.Contains(err.Error(), own.Hash().String()) {
			t.Errorf("got %v", err)
		}
	}
}

// FuzzDecode mends the checksum, so that changes reach the decoder itself.
func FuzzDecode(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.npi")) {
		data := must(os.ReadFile(path))
		f.Add(data[:len(data)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		data := binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
		if m, err := decodeBytes(data, DecodeOptions{MaxPixels: 1 << 16}); err == nil && m.Validate() != nil {
			t.Fatal(m.Validate())
		}
	})
}
