package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/ifd"
)

// fataler is what tests, benchmarks and property checks have in common.
type fataler interface {
	Helper()
	Fatal(...any)
}

func must[T any](v T, err error) func(fataler) T {
	return func(t fataler) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func fixture(t fataler, name string) []byte {
	return must(os.ReadFile(filepath.Join("testdata", name)))(t)
}

func fixtures(t fataler, pattern string) []string {
	paths := must(filepath.Glob(filepath.Join("testdata", pattern)))(t)
	if len(paths) == 0 {
		t.Fatal("no files match", pattern)
	}
	return paths
}

func lossyFixtures(t fataler) []string {
	return slices.DeleteFunc(fixtures(t, "lossy/*"), func(path string) bool { return filepath.Ext(path) == ".png" })
}

func decodeBytes(data []byte) (*File, error) { return Decode(bytes.NewReader(data), DecodeOptions{}) }

// largestDifference compares m, alpha included, with what image/png reads from
// a file, in 255ths of full scale.
func largestDifference(t *testing.T, m *Image, path string) (largest float64) {
	t.Helper()
	want := must(png.Decode(bytes.NewReader(must(os.ReadFile(path))(t))))(t)
	if want.Bounds() != m.Bounds() {
		t.Fatalf("the bounds are %v, want %v", m.Bounds(), want.Bounds())
	}
	got := newPlanes(4, m.Width)
	for y := range m.Height {
		m.ReadRow(got, 0, y)
		m.ReadAlpha(got[3], 0, y)
		for x := range m.Width {
			for c, v := range straight(want.At(x, y)) {
				if c < 3 {
					c %= m.Channels
				}
				largest = max(largest, math.Abs(255*float64(got[c][x])-float64(v)/257))
			}
		}
	}
	return largest
}

func TestLosslessFilesOfOtherPrograms(t *testing.T) {
	for _, path := range fixtures(t, "exact/*") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := must(ReadFile(path, DecodeOptions{}))(t)
			source, _, _ := strings.Cut(filepath.Base(path), "-")
			m, tolerance := f.Pages[0], 0.001
			if m.MaxValue > 0 || strings.Contains(path, "float16") {
				tolerance = 0.1
			}
			if d := largestDifference(t, m, "testdata/"+source+".png"); d > tolerance {
				t.Errorf("samples differ by up to %g", d)
			}
			grey, alpha := source == "grey" || source == "bw", source == "rgba" || source == "deep"
			if len(f.Pages) != 1 || (m.Channels == 1) != grey || m.Alpha != alpha || !f.Lossless {
				t.Errorf("got %d pages like %+v", len(f.Pages), f.Info())
			}
			if info := must(ReadInfo(path))(t); info != f.Info() {
				t.Errorf("the header says %+v, the file %+v", info, f.Info())
			}
		})
	}
}

func TestLossyFilesMatchImageMagick(t *testing.T) {
	for _, path := range lossyFixtures(t) {
		if d := largestDifference(t, must(ReadFile(path, DecodeOptions{}))(t).Pages[0], path+".png"); d > 3.01 {
			t.Errorf("%s: samples differ by up to %g", path, d)
		}
	}
}

func TestRefusalsNameTheFileAndTheCause(t *testing.T) {
	for _, path := range fixtures(t, "refused/*") {
		_, err := ReadFile(path, DecodeOptions{})
		cause, _, _ := strings.Cut(filepath.Base(path), ".")
		if !errors.Is(err, ErrUnsupported) {
			t.Fatalf("%s: got %v", path, err)
		}
		if rest, named := strings.CutPrefix(err.Error(), path); !named || !strings.Contains(rest, cause) {
			t.Errorf("%s: got %q", path, err)
		}
	}
	for head, cause := range map[string]string{
		"\x00\x00\x00\x18ftypcrx \x00\x00\x00\x01crx isom": "RAW",
		"II*\x00\x10\x00\x00\x00CR\x02\x00":                "RAW",
		"FUJIFILMCCD-RAW 0201":                             "RAW",
		"IIRO\x08\x00\x00\x00":                             "RAW",
		"IIU\x00\x18\x00\x00\x00":                          "RAW",
		"GIF89a":                                           "GIF",
		string(withChunk(fixture(t, "rgb.png"), "acTL", "\x00\x00\x00\x02\x00\x00\x00\x00")): "animation",
	} {
		if _, err := decodeBytes([]byte(head)); !errors.Is(err, ErrUnsupported) ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

// withChunk inserts a chunk after a PNG's header.
func withChunk(file []byte, name, data string) []byte {
	const headerEnd = 33
	return slices.Concat(file[:headerEnd], appendChunk(nil, name, []byte(data)), file[headerEnd:])
}

func TestOtherFilesAreNotImages(t *testing.T) {
	for head, cause := range map[string]string{
		"PK\x03\x04": ".npz", "\x1a\x45\xdf\xa3": "video", "\x89NPI": "decompress",
	} {
		if _, err := decodeBytes([]byte(head)); !errors.Is(err, ErrNotImage) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v", head, err)
		}
	}
	for _, text := range []string{"", "P", "P1 is urgent", "PF Changs", "BMW service, due in March",
		"RIFF\x00\x00\x00\x00WAVEfmt ", "\x00\x00\x00\x14ftypisom\x00\x00\x00\x00mp41"} {
		if _, err := decodeBytes([]byte(text)); !errors.Is(err, ErrNotImage) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// A cut may fall in padding or metadata; then the pixels must be whole, or else said not to be.
func TestTruncationNeverGivesWrongPixels(t *testing.T) {
	for _, path := range append(fixtures(t, "exact/*"), lossyFixtures(t)...) {
		data := must(os.ReadFile(path))(t)
		whole := must(decodeBytes(data))(t).Pages[0]
		for n := len(data) - 1; n > sniffBytes; n -= 1 + (len(data)-n)/8 {
			f, err := decodeBytes(data[:n])
			if strings.Contains(path, "plain.ppm") && len(data)-n < 6 {
				continue // part of a number is a number
			}
			if err == nil && !madeUp(f) && !bytes.Equal(f.Pages[0].store().bytes(), whole.store().bytes()) {
				t.Errorf("%s: %d of %d bytes give other pixels", path, n, len(data))
			} else if err != nil && !errors.Is(err, ErrBroken) {
				t.Errorf("%s: %d of %d bytes: %v", path, n, len(data), err)
			}
		}
	}
}

func madeUp(f *File) bool { return strings.Contains(strings.Join(f.Omitted, ""), "made up") }

func TestJPEGThatIsAFewBytesShortIsCompletedAndReported(t *testing.T) {
	m := scene(160, 128, 3)
	data, _ := encodeBytes(t, single(m), EncodeOptions{Format: JPEG})
	f := must(decodeBytes(slices.Delete(slices.Clone(data), len(data)-9, len(data)-2)))(t)
	if db := must(PSNR(m, f.Pages[0], 0))(t); db < 35 || !madeUp(f) {
		t.Errorf("got %.1f dB, without %q", db, f.Omitted)
	}
	if _, err := decodeBytes(slices.Delete(data, len(data)*4/5, len(data)-2)); !errors.Is(err, ErrBroken) {
		t.Errorf("with a fifth missing: %v", err)
	}
}

func TestPixelLimit(t *testing.T) {
	for _, path := range append(fixtures(t, "exact/*"), fixtures(t, "lossy/*")...) {
		must(ReadFile(path, DecodeOptions{MaxPixels: 27 * 19}))(t)
		if _, err := ReadFile(path, DecodeOptions{MaxPixels: 27*19 - 1}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	pages := "P5 2 2 255 abcd"
	if _, err := Decode(strings.NewReader(pages+pages), DecodeOptions{MaxPixels: 7}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("two pages: got %v", err)
	}
}

func TestImageBeyondAllMemoryIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows is not asked for memory beforehand")
	}
	sparse := handmadeTIFF(3e7, 3e7, func(d ifd.Dir) {
		d.SetInts(ifd.StripOffsets, ifd.Long, 0)
		d.SetInts(ifd.StripByteCounts, ifd.Long, 0)
	})
	_, err := Decode(bytes.NewReader(sparse), DecodeOptions{MaxPixels: 1e15})
	if !errors.Is(err, ram.ErrShort) && !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestSmallFilesCannotClaimMuchMemory(t *testing.T) {
	const side = 30000
	jpg, bmp := fixture(t, "lossy/1x1.jpg"), fixture(t, "exact/rgb-v3.bmp")
	binary.BigEndian.PutUint32(jpg[bytes.Index(jpg, []byte{0xff, 0xc0})+5:], side<<16|side)
	binary.LittleEndian.PutUint64(bmp[18:], side<<32|side)
	pngFile := fixture(t, "rgb.png")
	binary.BigEndian.PutUint64(pngFile[16:], side<<32|side)
	pngFile = slices.Concat(appendChunk([]byte(pngSignature), "IHDR", pngFile[16:29]), pngFile[33:])
	for i, data := range [][]byte{jpg, bmp, pngFile, []byte("P6 30000 30000 255 abc"), handmadeTIFF(side, side, nil)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decodeBytes(data)
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrBroken) || taken > 1<<20 {
			t.Errorf("file %d took %d bytes: %v", i, taken, err)
		}
	}
}

func TestUntidyFilesGiveTheSamePixels(t *testing.T) {
	jpg, pngFile := fixture(t, "lossy/2x2.jpg"), fixture(t, "rgba.png")
	tables, scan := bytes.Index(jpg, []byte{0xff, 0xc4}), bytes.Index(jpg, []byte{0xff, 0xda})
	badText := withChunk(pngFile, "tEXt", "Title\x00abc")
	badText[45] ^= 1
	brokenLink := handmadeTIFF(9, 9, nil)
	_, link := ifd.Parse(brokenLink)
	brokenLink[link] = 1
	for name, pair := range map[string][2][]byte{
		"no end marker":          {jpg, jpg[:len(jpg)-2]},
		"stray bytes":            {jpg, slices.Concat(jpg[:scan], []byte{0, 7, 0xff}, jpg[scan:])},
		"no Huffman tables":      {jpg, slices.Concat(jpg[:tables], jpg[scan:])},
		"damaged text":           {pngFile, badText},
		"tRNS beside alpha":      {pngFile, withChunk(pngFile, "tRNS", "\x00\x00\x00\x00\x00\x00")},
		"tRNS of the wrong size": {fixture(t, "rgb.png"), withChunk(fixture(t, "rgb.png"), "tRNS", "\x00\x00")},
		"no IEND":                {pngFile, pngFile[:len(pngFile)-12]},
		"no last checksums":      {pngFile, pngFile[:len(pngFile)-12-8]},
		"a link to no page":      {handmadeTIFF(9, 9, nil), brokenLink},
		"Windows line ends":      {[]byte("P5 2 1 255 ab"), []byte("P5\r\n# note\r\n2 1\r\n255\r\nab")},
		"a blank before the end": {[]byte("P5 2 1 255 ab"), []byte("P5\n2 1\n255 \nab")},
		"samples that look text": {[]byte("P2 2 1 255 10 35"), []byte("P5 2 1 255\r\n#")},
	} {
		want, got := must(decodeBytes(pair[0]))(t), must(decodeBytes(pair[1]))(t)
		if !bytes.Equal(got.Pages[0].U8, want.Pages[0].U8) {
			t.Errorf("%s: the pixels differ", name)
		}
	}
}

func TestDamageInsideAFileIsAnError(t *testing.T) {
	jpg, deflated := fixture(t, "lossy/rgb.jpg"), fixture(t, "exact/rgb-zip.tif")
	deflated[100] ^= 1
	zeroed := func(data []byte) []byte { return padded(data[:len(data)-60], 1<<12) }
	for name, data := range map[string][]byte{
		"a lost restart interval": slices.Delete(jpg, bytes.Index(jpg, []byte{0xff, 0xd2}),
			bytes.Index(jpg, []byte{0xff, 0xd3})),
		"a JPEG ending in zeros":  zeroed(fixture(t, "lossy/1x1.jpg")),
		"a PNG ending in zeros":   zeroed(fixture(t, "rgb.png")),
		"a flipped bit in a TIFF": deflated,
	} {
		if _, err := decodeBytes(data); !errors.Is(err, ErrBroken) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
