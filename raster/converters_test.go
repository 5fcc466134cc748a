package raster

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/natprior/natprior/raster/internal/ifd"
)

// converted reads a file through the real converter, and skips the test if that is not installed.
func converted(t *testing.T, data []byte) *File {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	f, err := Decode(bytes.NewReader(data), DecodeOptions{Convert: true})
	if _, missing := errors.AsType[*MissingProgramError](err); missing {
		t.Skip(err)
	}
	if left := must(os.ReadDir(temporary))(t); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
	return must(f, err)(t)
}

func TestConvertersGiveThePicture(t *testing.T) {
	for name, want := range map[string]struct {
		picture string
		db      float64
		output  Format
	}{
		"turned.avif":     {"rgb.png", 99, JPEG},
		"deep-alpha.heic": {"deep.png", 30, PNG},
		"alpha.jxl":       {"rgba.png", 99, PNG},
		"jpeg.jxl":        {"lossy/1x1.jpg", 99, JPEG},
		"deep-alpha.jp2":  {"deep.png", 99, TIFF},
		"half.exr":        {"rgb.png", 60, TIFF},
		"lzma.tif":        {"rgb.png", 99, TIFF},
		"Lab.tif":         {"rgb.png", 15, TIFF}, // libtiff and ImageMagick differ on white and gamma
		"arithmetic.jpg":  {"rgb.png", 22, JPEG},
		"rice.fits":       {"arrays/unsigned.fits.gz", 99, FITS},
	} {
		t.Run(name, func(t *testing.T) {
			data := fixture(t, "converted/"+name)
			if _, err := decodeBytes(data); !errors.Is(err, ErrNeedsConverter) || !errors.Is(err, ErrUnsupported) {
				t.Errorf("without leave to convert: %v", err)
			}
			// The limit applies before the program is even looked for.
			if _, err := Decode(bytes.NewReader(data), DecodeOptions{MaxPixels: 34}); !errors.Is(err, ErrTooLarge) {
				t.Errorf("over the limit: %v", err)
			}
			if got := must(ReadInfo("testdata/converted/" + name))(t).OutputFormat(); got != want.output {
				t.Errorf("the header asks for %v", got)
			}
			m, picture := converted(t, data).Pages[0], must(decodeBytes(fixture(t, want.picture)))(t).Pages[0]
			if db := must(PSNR(picture, m, 0))(t); db < want.db || m.Alpha != picture.Alpha ||
				m.Depth() < picture.Depth() {
				t.Errorf("got %+v at %.1f dB", m.info(), db)
			}
		})
	}
}

func TestHEIFArrivesUprightWithItsMetadata(t *testing.T) {
	meta := converted(t, fixture(t, "converted/turned.avif")).Pages[0].Meta
	exif, _ := ifd.Parse(meta.EXIF)
	if meta.Orientation != 1 || orientationIn(exif) != 1 || exif.Text(makeTag) != "Pinhole" ||
		!bytes.Contains(meta.XMP, []byte("Orientation>1")) || !bytes.Contains(meta.ICC, []byte("primaries 12")) {
		t.Errorf("got orientation %d, EXIF %v, XMP %s and %d bytes of profile",
			meta.Orientation, exif, meta.XMP, len(meta.ICC))
	}
}

// dng returns a RAW file, on its side, of a grey card that looks green to the sensor.
func dng(width, height int) []byte {
	const dataOffset, pattern, patternSize, neutral = 1000, 33422, 33421, 50728
	d := ifd.NewDir(binary.LittleEndian)
	for tag, v := range map[ifd.Tag]int{
		ifd.Width: width, ifd.Height: height, ifd.BitsPerSample: 16, ifd.Compression: 1, ifd.Photometric: 32803,
		ifd.StripOffsets: dataOffset, ifd.SamplesPerPixel: 1, ifd.Orientation: 6,
	} {
		d.SetInts(tag, ifd.Short, int64(v))
	}
	d.SetInts(ifd.DNGVersion, ifd.Byte, 1, 4, 0, 0)
	d.SetInts(patternSize, ifd.Short, 2, 2)
	d.SetInts(pattern, ifd.Byte, 0, 1, 1, 2)
	d.SetInts(neutral, ifd.Rational, 2<<32|1, 1<<32|1, 2<<32|1) // 1/2, 1 and 1/2
	d.SetText(makeTag, "Pinhole")
	d.SetText(makeTag+1, "Box")
	d.SetBytes(ifd.XMP, ifd.Byte, []byte("<x:xmpmeta>Harbour</x:xmpmeta>"))
	data := padded(ifd.Layout{Order: d.Order}.Encode(d), dataOffset)
	for i := range width * height {
		data = binary.LittleEndian.AppendUint16(data, 7000<<((i%width+i/width)%2))
	}
	return data
}

func TestRAWIsDevelopedWithTheCamerasWhiteBalance(t *testing.T) {
	f := converted(t, dng(64, 48))
	m := f.Pages[0]
	exif, _ := ifd.Parse(m.Meta.EXIF)
	if f.Info().OutputFormat() != TIFF || m.Width != 48 || m.Meta.Orientation != 1 ||
		exif.Text(makeTag) != "Pinhole" || !bytes.Contains(m.Meta.XMP, []byte("Harbour")) {
		t.Fatalf("got %+v with %+v", f.Info(), m.Meta)
	}
	// 14000 of 65535 is half way up sRGB's curve.
	for _, v := range m.U16[3*(32*48+24):][:3] {
		if v < 32000 || v > 33500 {
			t.Errorf("a channel of the card is %d", v)
		}
	}
}

func TestRAWMetadataOutsideTIFF(t *testing.T) {
	box := func(name string, content ...[]byte) []byte {
		body := bytes.Join(content, nil)
		return append(append(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), name...), body...)
	}
	camera := fixture(t, "camera.jpg")
	first, _ := ifd.Parse(cameraFile(t).Pages[0].Meta.EXIF)
	encode := ifd.Layout{Order: first.Order}.Encode
	settings := encode(first.Sub(ifd.EXIF))
	delete(first.Fields, ifd.EXIF)
	fujifilm := binary.BigEndian.AppendUint64(padded([]byte("FUJIFILMCCD-RAW "), 84), 92<<32|uint64(len(camera)))
	for name, data := range map[string][]byte{
		"RAF": append(fujifilm, camera...),
		"CR3": append(box("ftyp", []byte("crx ")),
			box("moov", box("uuid", make([]byte, 16), box("CMT1", encode(first)), box("CMT2", settings)))...),
	} {
		meta := must((&decoder{r: sectionOf(data)}).rawHeader())(t).meta
		exif, _ := ifd.Parse(meta.EXIF)
		if exif.Sub(ifd.EXIF).Int(isoTag, 0) != 3200 || meta.Orientation != 6 || profileFromEXIF(meta.EXIF) != nil {
			t.Errorf("%s gives %v", name, exif)
		}
	}
}

func TestConverterThatIsMissingFailsOrHangs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins are shell scripts")
	}
	programs, temporary := t.TempDir(), t.TempDir()
	t.Setenv("PATH", programs)
	t.Setenv("TMPDIR", temporary)
	open := func(ctx context.Context, script string) error {
		if script != "" {
			must(0, os.WriteFile(filepath.Join(programs, "vips"), []byte("#!/bin/sh\n"+script), 0o700))(t)
		}
		_, err := Open(ctx, "testdata/converted/turned.avif", DecodeOptions{Convert: true})
		return err
	}
	if e, ok := errors.AsType[*MissingProgramError](open(t.Context(), "")); !ok ||
		!strings.Contains(e.Install, "vips") {
		t.Errorf("missing: %v", e)
	}
	if err := open(t.Context(), `echo "no $2" >&2; exit 1`); !strings.HasSuffix(err.Error(),
		"vips failed: no in.heif") {
		t.Errorf("failing: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := open(ctx, `: >"$TMPDIR/scratch"; exec /bin/sleep 100`); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("hanging: %v", err)
	}
	if left := must(os.ReadDir(temporary))(t); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}
