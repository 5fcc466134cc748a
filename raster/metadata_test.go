package raster

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster/internal/icc"
	"github.com/natprior/natprior/raster/internal/ifd"
)

const (
	makeTag     ifd.Tag = 271
	isoTag      ifd.Tag = 34855
	latitudeTag ifd.Tag = 2
)

// cameraFile is a JPEG lying on its side, with metadata written by ExifTool.
func cameraFile(t fataler) *File { return must(decodeBytes(fixture(t, "camera.jpg")))(t) }

// longProfile needs three JPEG segments.
func longProfile(space string) []byte {
	profile := padded(icc.New("test", false, 2, icc.SRGB), 150_000)
	copy(profile[16:], space)
	binary.BigEndian.PutUint32(profile, uint32(len(profile)))
	return profile
}

func TestMetadataSurvivesEveryPairOfFormats(t *testing.T) {
	source := cameraFile(t)
	m := source.Pages[0]
	m.Meta.ICC = longProfile("RGB ")
	title := strings.Repeat("Harbour ", 10_000) // too long for one JPEG segment
	m.Meta.XMP = bytes.Replace(m.Meta.XMP, []byte("Harbour"), []byte(title), 1)
	rich := []Format{JPEG, PNG, TIFF}
	for _, first := range rich {
		between, omittedFirst := through(t, source, EncodeOptions{Format: first, JPEGQuality: 100})
		for _, second := range rich {
			f, omitted := through(t, between, EncodeOptions{Format: second, JPEGQuality: 100})
			got := f.Pages[0].Meta
			exif, _ := ifd.Parse(got.EXIF)
			shown := f.Pages[0].Upright().Meta.Resolution.in(Inch)
			for what, kept := range map[string]bool{
				"everything":  omittedFirst+omitted == "" && f.Omitted == nil,
				"the profile": bytes.Equal(got.ICC, m.Meta.ICC),
				"EXIF": exif.Text(makeTag) == "Pinhole" && exif.Sub(ifd.EXIF).Int(isoTag, 0) == 3200 &&
					exif.Has(ifd.GPS),
				"XMP":  bytes.Contains(got.wholeXMP(), []byte(title)),
				"IPTC": bytes.HasPrefix(got.IPTC, m.Meta.IPTC) && bytes.Contains(got.IPTC, []byte("boats")),
				"the comment": slices.Contains(got.Comments, "Dull weather") ||
					exif.Text(ifd.Description) == "Dull weather",
				"resolution":  math.Abs(shown.X-240)+math.Abs(shown.Y-300) < 0.05,
				"the picture": must(PSNR(m, f.Pages[0], 0))(t) > 45,
				"one way up": (got.Orientation == 6) == (first == JPEG && second == JPEG) &&
					(got.Orientation == 6) == bytes.Contains(got.wholeXMP(), []byte("Orientation>6")),
			} {
				if !kept {
					t.Errorf("%v, then %v, does not keep %s", first, second, what)
				}
			}
		}
	}
}

func TestEXIFIsCopiedExactlyAndTurnedWithThePixels(t *testing.T) {
	f := cameraFile(t)
	source := slices.Clone(f.Pages[0].Meta.EXIF)
	if out, _ := through(t, f, EncodeOptions{}); !bytes.Equal(out.Pages[0].Meta.EXIF, source) {
		t.Error("JPEG to JPEG changed the EXIF data")
	}
	out, _ := through(t, f, EncodeOptions{Format: PNG})
	data := out.Pages[0].Meta.EXIF
	d, link := ifd.Parse(data)
	if d.Int(ifd.Orientation, 0) != 1 || d.Sub(ifd.EXIF).Int(ifd.PixelWidth, 0) != 19 ||
		d.Order.Uint32(data[link:]) != 0 {
		t.Error("the orientation, size or thumbnail is that of the pixels before turning")
	}
	if !bytes.Contains(out.Pages[0].Meta.ICC, []byte("Adobe RGB")) {
		t.Error("the colour space that EXIF names did not become a profile")
	}
	if !bytes.Equal(f.Pages[0].Meta.EXIF, source) {
		t.Error("Encode changed its argument")
	}
}

func TestMakerNoteStaysAtItsOffsetInTIFF(t *testing.T) {
	const offset = 900
	f := cameraFile(t)
	d, _ := ifd.Parse(f.Pages[0].Meta.EXIF)
	d.Sub(ifd.EXIF).Fields[ifd.MakerNote] = ifd.Field{Type: ifd.Undefined, Data: []byte("maker note"), Offset: offset}
	f.Pages[0].Meta.EXIF = ifd.Layout{Order: d.Order}.Encode(d)
	data, _ := encodeBytes(t, f, EncodeOptions{Format: TIFF})
	if d, _ := ifd.Parse(data); d.Sub(ifd.EXIF).Fields[ifd.MakerNote].Offset != offset ||
		!bytes.HasPrefix(data[offset:], []byte("maker note")) {
		t.Error("the note has moved")
	}
}

func TestStripLeavesOnlyWhatAffectsTheLook(t *testing.T) {
	f := cameraFile(t)
	for format := PNG; format.Writable(); format++ {
		data, _ := encodeBytes(t, f, EncodeOptions{Format: format, Strip: true})
		m := must(decodeBytes(data))(t).Pages[0]
		if meta := m.Meta; meta.EXIF != nil || meta.XMP != nil || meta.IPTC != nil || meta.Comments != nil ||
			bytes.Contains(data, []byte("Pinhole")) {
			t.Errorf("%v keeps %+v", format, meta)
		}
		if m.Width != 19 || m.Meta.Orientation > 1 {
			t.Errorf("%v is not upright", format)
		}
		if format <= TIFF && (!bytes.Contains(m.Meta.ICC, []byte("Adobe RGB")) || !m.Meta.Resolution.known()) {
			t.Errorf("%v loses the colour space or the resolution", format)
		}
	}
}

func TestFormatsWithoutMetadataSayWhatIsLost(t *testing.T) {
	f, omitted := through(t, cameraFile(t), EncodeOptions{Format: PFM})
	if want := "EXIF; XMP; IPTC; the resolution; comments"; omitted != want || f.Pages[0].Width != 19 {
		t.Errorf("left out %q, want %q; width %d", omitted, want, f.Pages[0].Width)
	}
}

// withSegments inserts segments after a JPEG's start marker.
func withSegments(file []byte, kind segmentKind, data []byte) []byte {
	var segments []byte
	for _, s := range kind.split(data, 0, nil) {
		segments = append(binary.BigEndian.AppendUint16(append(segments, 0xff, s.Marker), uint16(2+len(s.Data))),
			s.Data...)
	}
	return slices.Insert(file, 2, segments...)
}

// The profile makes every mixture of inks green, until all four are nearly full.
func TestInkProfileIsApplied(t *testing.T) {
	header, line := make([]byte, 128), []byte{0, 0, 255, 255}
	copy(header[16:], "CMYKLab ")
	table := append(bytes.Repeat([]byte{200, 0, 60, 0, 190, 0}, 15), 0, 0, 128, 0, 128, 0)
	profile := slices.Concat(header, []byte("\x00\x00\x00\x01A2B0\x00\x00\x00\x90\x00\x00\x00\x00mft2"),
		[]byte{4: 4, 3, 2, 45: 2, 47: 2}, bytes.Repeat(line, 4), table, bytes.Repeat(line, 3))
	jpeg := withSegments(fixture(t, "lossy/cmyk.jpg"), iccSegment, append([]byte{1, 1}, profile...))
	tiff := handmadeTIFF(2, 8, func(d ifd.Dir) {
		d.SetInts(ifd.Photometric, ifd.Short, 5)
		d.SetInts(ifd.SamplesPerPixel, ifd.Short, 4)
		d.SetBytes(ifd.ICC, ifd.Undefined, profile)
	})
	for _, file := range [][]byte{jpeg, tiff} {
		m := must(decodeBytes(file))(t).Pages[0]
		if m.Meta.ICC != nil || m.U8[1] < 200 || m.U8[0] > 100 || m.U8[2] > 100 {
			t.Errorf("the first pixel is %v", m.U8[:3])
		}
	}
}

func TestInkProfileIsNotAttachedToRGB(t *testing.T) {
	profile := icc.New("inks", false, 2, icc.SRGB)
	copy(profile[16:], "CMYK")
	f := must(decodeBytes(withSegments(fixture(t, "lossy/cmyk.jpg"), iccSegment, append([]byte{1, 1}, profile...))))(t)
	if f.Pages[0].Meta.ICC != nil || !strings.Contains(strings.Join(f.Omitted, ""), "CMYK colour profile") {
		t.Errorf("left out %q", f.Omitted)
	}
	f.Pages[0].Meta.ICC = profile
	if out, omitted := through(t, f, EncodeOptions{}); out.Pages[0].Meta.ICC != nil || omitted == "" {
		t.Error("Encode attached it")
	}
}

func TestAttachmentsAreReportedAndNoLongerAdvertised(t *testing.T) {
	const packet = `<rdf:Description hdrgm:Version="1.0" GCamera:MotionPhoto='1' xmp:Rating="5">` +
		`<Container:Directory><rdf:Seq/></Container:Directory></rdf:Description>`
	data := withSegments(withSegments(fixture(t, "lossy/2x2.jpg"), xmpSegment, []byte(packet)),
		pictureListSegment, []byte("offsets"))
	f := must(decodeBytes(append(data, "\xff\xd8\xff hdrgm:Gamma \x00\x00\x00\x18ftypmp42"...)))(t)
	if want := []string{"the HDR gain map", "the motion clip"}; !slices.Equal(f.Omitted, want) {
		t.Errorf("left out %q, want %q", f.Omitted, want)
	}
	out, _ := encodeBytes(t, f, EncodeOptions{})
	if !bytes.Contains(out, []byte(`<rdf:Description xmp:Rating="5"></rdf:Description>`)) ||
		bytes.Contains(out, []byte("MPF")) {
		t.Errorf("the packet is %s", f.Pages[0].Meta.XMP)
	}
}

func TestPNGColourChunks(t *testing.T) {
	const linear, usual = "\x00\x01\x86\xa0", "\x00\x00\xb1\x8f"
	for gamma, needsProfile := range map[string]bool{linear: true, usual: false} {
		source := withChunk(withChunk(fixture(t, "rgb.png"), "gAMA", gamma), "tEXt", "Title\x00Harbour")
		f := must(decodeBytes(source))(t)
		if data, _ := encodeBytes(t, f, EncodeOptions{}); !bytes.Contains(data, []byte("gAMA"+gamma)) ||
			!bytes.Contains(data, []byte("Harbour")) {
			t.Error("PNG to PNG loses chunks")
		}
		out, omitted := through(t, f, EncodeOptions{Format: JPEG})
		if (out.Pages[0].Meta.ICC != nil) != needsProfile || !strings.Contains(omitted, "PNG text") {
			t.Errorf("gAMA %q gives a profile of %d bytes, without %q", gamma, len(out.Pages[0].Meta.ICC), omitted)
		}
	}
}

// The red of the published sRGB profile is (0.4361, 0.2225, 0.0139).
func TestMadeProfileHasThePublishedPrimaries(t *testing.T) {
	profile := icc.New("sRGB", false, 2.2, icc.SRGB)
	red := profile[binary.BigEndian.Uint32(profile[bytes.Index(profile, []byte("rXYZ"))+4:])+8:]
	for i, want := range []float64{0.4361, 0.2225, 0.0139} {
		if got := float64(binary.BigEndian.Uint32(red[4*i:])) / 65536; math.Abs(got-want) > 2e-4 {
			t.Errorf("value %d is %.4f, want %.4f", i, got, want)
		}
	}
}
