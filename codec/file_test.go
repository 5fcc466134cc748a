package codec

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

func decodeBytes(data []byte, opts DecodeOptions) (*raster.Image, error) {
	return Decode(context.Background(), bytes.NewReader(data), opts)
}

func TestEveryCutAndFlippedBitIsAnError(t *testing.T) {
	data, _, _ := roundTrip(t, scene(16, 12, 3, true, raster.Uint8, 1), Options{Quality: 40})
	checkDamage(t, data)
	checkDamage(t, must(os.ReadFile("testdata/matched.npi")))
}

func checkDamage(t *testing.T, data []byte) {
	refuse := func(what string, at int, damaged []byte) {
		if _, err := decodeBytes(damaged, DecodeOptions{}); !errors.Is(err, ErrDamaged) &&
			!errors.Is(err, ErrFormat) && !errors.Is(err, ErrNewer) {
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

// withChecksum returns a file of one page, given all but its checksum.
func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

func TestASmallFileCannotClaimALargeImage(t *testing.T) {
	data, _, _ := roundTrip(t, scene(8, 8, 1, false, raster.Uint8, 1), Options{})
	claim := func(h pageHeader) error {
		page := wire.AppendSection(slices.Clone(data[:len(magic)+10]), wire.AppendSection(h.bytes(), nil))
		_, err := decodeBytes(withChecksum(page), DecodeOptions{})
		return err
	}
	for _, h := range []pageHeader{{width: 30000, height: 30000, channels: 1},
		{width: 300, height: 300, channels: 60000}} {
		if err := claim(h); !errors.Is(err, ErrDamaged) {
			t.Errorf("%+v: %v", h, err)
		}
	}
	if err := claim(pageHeader{width: 1, height: raster.DefaultMaxPixels, channels: 1}); !errors.Is(err,
		raster.ErrTooLarge) {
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
		if missing, ok := errors.AsType[*ModelError](err); !ok || missing.Needed != own.Hash() ||
			!strings.Contains(err.Error(), own.Hash().String()) {
			t.Errorf("got %v", err)
		}
	}
}

// FuzzDecode mends the checksum, so that changes reach the decoder itself.
func FuzzDecode(f *testing.F) {
	for _, path := range append(must(filepath.Glob("testdata/*.npi")), must(filepath.Glob("testdata/v2/*.npi"))...) {
		data := must(os.ReadFile(path))
		f.Add(data[:len(data)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := NewReader(bytes.NewReader(withChecksum(body)), DecodeOptions{MaxPixels: 1 << 16})
		for err == nil {
			var m *raster.Image
			if m, err = r.NextPage(t.Context()); err == nil && m.Validate() != nil {
				t.Fatal(m.Validate())
			}
		}
	})
}
