package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/natprior/natprior/raster/internal/fits"
	"github.com/natprior/natprior/raster/internal/ifd"
)

func FuzzJPEG(f *testing.F)   { fuzzDecode(f, JPEG) }
func FuzzTIFF(f *testing.F)   { fuzzDecode(f, TIFF) }
func FuzzNetpbm(f *testing.F) { fuzzDecode(f, PNM, PAM, PFM) }

func FuzzFITS(f *testing.F) { fuzzDecode(f, FITS, GzipFITS) }
func FuzzNPY(f *testing.F)  { fuzzDecode(f, NPY) }

// FuzzForeignHeaders runs no converter, so it ends where one would start.
func FuzzForeignHeaders(f *testing.F) {
	fuzzDecode(f, HEIC, AVIF, JPEGXL, JPEG2000, OpenEXR, CameraRAW)
}

func FuzzOtherFormats(f *testing.F) { fuzzDecode(f, PNG, WebP, BMP) }

// fuzzDecode starts from files of the given formats. Whatever decodes must be
// valid, encode in some format, and decode again.
func fuzzDecode(f *testing.F, formats ...Format) {
	seeds := [][]byte{
		[]byte("P5 2 1 3 \x01\x02P2\n# note\n1 1 999 7"), []byte("Pf 1 1 2.5\n1234"),
		[]byte("P7\nWIDTH 1\nHEIGHT 1\nDEPTH 5\nMAXVAL 9\nTUPLTYPE CMYK_ALPHA\nENDHDR\n12345"),
		handmadeTIFF(10, 8, func(d ifd.Dir) { d.SetText(ifd.Description, "ImageJ=1\nimages=3\n") }),
		handmadeTIFF(10, 8, func(d ifd.Dir) { d.SetText(ifd.Description, omeOfTwoFiles) }), dng(4, 4),
		npyFile("<f2", nil, 2, 5, 5, 3), npyFile("|b1", nil, 3, 5, 6), []byte("FUJIFILMCCD-RAW "),
		fitsFile(16, make([]byte, 24), []int{3, 2, 2}, fits.Card("BLANK", 0), fits.Card("BSCALE", 3),
			fits.Card("DATASUM", "1")),
	}
	more := slices.Concat(fixtures(f, "refused/*"), fixtures(f, "arrays/*"), fixtures(f, "converted/*"))
	for _, path := range slices.Concat(fixtures(f, "exact/*"), lossyFixtures(f), more) {
		seeds = append(seeds, must(os.ReadFile(path))(f))
	}
	for _, format := range []Format{JPEG, PNG, TIFF} {
		data, _ := encodeBytes(f, cameraFile(f), EncodeOptions{Format: format})
		seeds = append(seeds, data)
	}
	for i, data := range seeds {
		if format, _ := sniff(string(data[:min(len(data), sniffBytes)])); slices.Contains(formats, format) {
			f.Add(data, uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, output uint8) {
		file, err := Decode(bytes.NewReader(withSoundChecksums(data)), DecodeOptions{MaxPixels: 1 << 12})
		if err != nil {
			if !slices.ContainsFunc([]error{ErrNotImage, ErrBroken, ErrUnsupported, ErrTooLarge, ErrAxes},
				func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		for _, m := range file.Pages {
			must(m, m.Validate())(t)
		}
		var out bytes.Buffer
		format := writableFormats[int(output)%len(writableFormats)]
		if _, err := Encode(&out, file, EncodeOptions{Format: format}); err == nil {
			if _, err := decodeBytes(out.Bytes()); err != nil && !errors.Is(err, ErrAxes) {
				t.Fatal(err)
			}
		} else if format == TIFF {
			t.Fatal(err)
		}
	})
}

// withSoundChecksums repairs those of a PNG, which would turn most changes away.
func withSoundChecksums(data []byte) []byte {
	rest, isPNG := bytes.CutPrefix(data, []byte(pngSignature))
	if !isPNG {
		return data
	}
	data = []byte(pngSignature)
	for len(rest) >= 12 && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-12) {
		end := 8 + binary.BigEndian.Uint32(rest)
		data, rest = appendChunk(data, string(rest[4:8]), rest[8:end]), rest[end+4:]
	}
	return append(data, rest...)
}

// FuzzMetadata reaches the parsers of metadata without the cost of decoding pixels.
func FuzzMetadata(f *testing.F) {
	meta := cameraFile(f).Pages[0].Meta
	for _, c := range meta.pngChunks() {
		f.Add(c.name, c.data)
	}
	f.Add("gAMA", []byte{0, 1, 0, 0})
	f.Add("cHRM", bytes.Repeat([]byte{0, 0, 99, 0}, 8))
	f.Add("8BIM", resources(meta.IPTC, nil))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if (name != "8BIM" && (!isChunkName(name) || name[0]&lowerCase == 0)) || name == "tRNS" || name == "acTL" {
			return
		}
		m := New(3, 2, 3, false, Uint8)
		if name == "8BIM" {
			m.Meta.setResources(data)
		} else {
			m.Meta = new(decoder).pngMetadata([]pngChunk{{name, data}})
		}
		for _, format := range []Format{JPEG, PNG, TIFF, PNM} {
			if out, _ := through(t, single(m), EncodeOptions{Format: format}); !bytes.Equal(out.Pages[0].U8, m.U8) {
				t.Errorf("metadata changed the pixels in %v", format)
			}
		}
	})
}

// FuzzMarshalled checks that whatever is accepted as metadata can be written in every format.
func FuzzMarshalled(f *testing.F) {
	for _, name := range []string{"camera.jpg", "arrays/extensions.fits", "arrays/palette.ome.tif",
		"arrays/fortran.npy"} {
		file := must(decodeBytes(fixture(f, name)))(f)
		f.Add(must(file.Pages[0].MarshalMetadata())(f), must(file.Stack.MarshalBinary())(f))
	}
	f.Fuzz(func(t *testing.T, metadata, stack []byte) {
		m, file := New(7, 5, 1, false, Float32), new(File)
		if m.UnmarshalMetadata(metadata) != nil || file.Stack.UnmarshalBinary(stack) != nil || file.Stack.Pages > 9 {
			return
		}
		file.Pages, file.Format = slices.Repeat([]*Image{m}, file.Stack.Pages), file.Stack.source
		for _, format := range writableFormats {
			if _, err := Encode(io.Discard, file, EncodeOptions{Format: format}); err != nil && format == TIFF {
				t.Fatal(err)
			}
		}
	})
}
