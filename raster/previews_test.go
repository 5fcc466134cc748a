package raster

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

func TestNoOutputHoldsAPreview(t *testing.T) {
	preview := fixture(t, "lossy/grey.jpg")
	scan, source := preview[len(preview)-40:], fixture(t, "camera.jpg")
	start := bytes.Index(source, []byte(exifPrefix)) + len(exifPrefix)
	exif := source[start:][:bytes.Index(source[start:], scan)+len(scan)]
	d, _ := ifd.Parse(exif)
	d.Sub(ifd.EXIF).SetBytes(ifd.MakerNote, ifd.Undefined, slices.Concat([]byte("before"), preview, []byte("after")))
	const secret = "c2VjcmV0"
	for name, meta := range map[string]Metadata{
		"thumbnail":      {EXIF: exif},
		"unlinked bytes": {EXIF: append(slices.Clone(exif), secret...)},
		"maker note":     {EXIF: ifd.Layout{Order: d.Order}.Encode(d)},
		"XMP": {XMP: []byte(`<a GImage:Data="` + secret + `"><xmp:Thumbnails><b/>` +
			secret + `</xmp:Thumbnails></a>`)},
		"IPTC": {IPTC: []byte("\x1c\x02\xca\x00\x08" + secret + "\x1c\x02\x05\x00\x01a")},
		"segments": {native: native{jpegSegments: []jpeg.Segment{{Marker: 0xe5, Data: preview[:200]},
			{Marker: 0xe5, Data: scan}}}},
	} {
		m := scene(9, 9, 3)
		m.Meta = meta
		outputs := [][]byte{must(m.MarshalMetadata())(t)}
		for _, format := range []Format{JPEG, PNG, TIFF} {
			data, _ := encodeBytes(t, single(m), EncodeOptions{Format: format})
			outputs = append(outputs, data)
		}
		for i, data := range outputs {
			if bytes.Contains(data, scan) || bytes.Contains(data, []byte(secret)) {
				t.Errorf("output %d shows the %s", i, name)
			}
			if meta.EXIF != nil && !bytes.Contains(data, []byte("Pinhole")) ||
				name == "maker note" && !bytes.Contains(data, []byte("\x00after")) {
				t.Errorf("output %d loses more than the %s", i, name)
			}
		}
	}
}

func TestMakerNoteIsRelocatedWhenItMustMove(t *testing.T) {
	const offset = 100_000
	for base, signature := range map[uint32]string{offset: "Panasonic\x00\x00\x00", 0: "OLYMPUS\x00II\x03\x00"} {
		// One entry, whose text lies behind the directory.
		note := binary.LittleEndian.AppendUint32([]byte(signature+"\x01\x00\x25\x00\x02\x00\x08\x00\x00\x00"), base+30)
		note = append(note, "\x00\x00\x00\x00serial7\x00"...)
		d, exif := ifd.NewDir(binary.LittleEndian), ifd.NewDir(binary.LittleEndian)
		exif.Fields[ifd.MakerNote] = ifd.Field{Type: ifd.Undefined, Data: note, Offset: offset}
		d.Fields[ifd.EXIF] = ifd.Field{Sub: &exif}
		m := scene(3, 3, 1)
		m.Meta = metadataIn(d)
		data, _ := encodeBytes(t, single(m), EncodeOptions{Format: TIFF})
		written, _ := ifd.Parse(data)
		moved := written.Sub(ifd.EXIF).Fields[ifd.MakerNote]
		if base == 0 {
			data = moved.Data
		}
		if at := binary.LittleEndian.Uint32(moved.Data[22:]); int(at) > len(data) ||
			!bytes.HasPrefix(data[at:], []byte("serial7")) {
			t.Errorf("%q points to %d", signature, at)
		}
	}
}

func TestUTF8FieldsOfExif3ReachTIFF(t *testing.T) {
	const artist = 315
	m := scene(3, 3, 1)
	m.Meta.EXIF = []byte(
		"II*\x00\x08\x00\x00\x00\x01\x00\x3b\x01\x81\x00\x05\x00\x00\x00\x1a\x00\x00\x00\x00\x00\x00\x00Zoë\x00")
	data, _ := encodeBytes(t, single(m), EncodeOptions{Format: TIFF})
	if d, _ := ifd.Parse(data); d.Text(artist) != "Zoë" {
		t.Errorf("got %v", d)
	}
}

func TestSizesAndRegionsTurnWithThePixels(t *testing.T) {
	const packet = `<a exif:PixelXDimension="20" exif:PixelYDimension="10" MPReg:Rectangle="0.1, 0.2, 0.1, 0.2">` +
		`<mwg-rs:AppliedToDimensions stDim:w="20" stDim:h="10"/>` +
		`<mwg-rs:Regions><mwg-rs:Area><stArea:x>0.15</stArea:x>` +
		`<stArea:y>0.3</stArea:y><stArea:w>0.1</stArea:w><stArea:h>0.2</stArea:h></mwg-rs:Area></mwg-rs:Regions>` +
		`<Iptc4xmpExt:ImageRegion>x</Iptc4xmpExt:ImageRegion></a>`
	const want = `<a exif:PixelXDimension="10" exif:PixelYDimension="20" MPReg:Rectangle="0.6, 0.1, 0.2, 0.1">` +
		`<mwg-rs:AppliedToDimensions stDim:w="10" stDim:h="20"/><mwg-rs:Regions><mwg-rs:Area><stArea:x>0.7</stArea:x>` +
		`<stArea:y>0.15</stArea:y><stArea:w>0.2</stArea:w><stArea:h>0.1</stArea:h></mwg-rs:Area></mwg-rs:Regions></a>`
	m := New(20, 10, 1, false, Uint8)
	m.U8[2*20+2] = 1 // the region's top left pixel
	d, exif := ifd.NewDir(binary.BigEndian), ifd.NewDir(binary.BigEndian)
	exif.SetInts(ifd.SubjectArea, ifd.Short, 3, 3, 2, 4)
	exif.SetInts(ifd.PixelWidth, ifd.Short, 20)
	exif.SetInts(ifd.PixelHeight, ifd.Long, 10)
	d.Fields[ifd.EXIF] = ifd.Field{Sub: &exif}
	m.Meta = Metadata{Orientation: 6, XMP: []byte(packet), EXIF: ifd.Layout{Order: d.Order}.Encode(d)}
	f, omitted := through(t, single(m), EncodeOptions{Format: PNG})
	got := f.Pages[0]
	d, _ = ifd.Parse(got.Meta.EXIF)
	if exif = d.Sub(ifd.EXIF); got.U8[2*10+7] != 1 || !slices.Equal(exif.Ints(ifd.SubjectArea), []int64{7, 3, 4, 2}) ||
		exif.Int(ifd.PixelWidth, 0) != 10 || string(got.Meta.XMP) != want || !strings.Contains(omitted, "regions") {
		t.Errorf("got %v and %s, without %q", exif, got.Meta.XMP, omitted)
	}
	got.Meta.Orientation, got.Width, got.Height = 6, 20, 10
	if d, _ := ifd.Parse(got.Upright().Meta.EXIF); d.Sub(ifd.EXIF).Int(ifd.PixelWidth, 0) != 10 {
		t.Error("a size that was upright already is turned")
	}
	if kept, omitted := m.Meta.Retouched(); bytes.Contains(kept.XMP, []byte("stArea")) || len(omitted) != 1 {
		t.Errorf("after retouching: %s, without %q", kept.XMP, omitted)
	}
}

// Whatever a direct copy of a file keeps, so does one through the marshalled form.
func TestMarshalledMetadataCarriesAll(t *testing.T) {
	sources := [][]byte{
		withSegments(fixture(t, "camera.jpg"), segmentKind{0xe7, ""}, []byte("vendor")),
		withChunk(withChunk(fixture(t, "rgb.png"), "cICP", "\x09\x10\x00\x01"), "tEXt", "Title\x00Harbour"),
		fixture(t, "exact/grey-12.tif"), fixture(t, "exact/grey-min-is-white.tif"),
		handmadeTIFF(10, 8, func(d ifd.Dir) {
			d.SetText(ifd.GDALNoData, "7")
			d.SetInts(33550, ifd.Long, 10, 10, 0)
		}),
	}
	for _, path := range fixtures(t, "arrays/*") {
		sources = append(sources, fixture(t, strings.TrimPrefix(path, "testdata")))
	}
	for i, source := range sources {
		f := must(decodeBytes(source))(t)
		want, _ := encodeBytes(t, f, EncodeOptions{})
		data := must(f.Stack.MarshalBinary())(t)
		f.Stack = Stack{}
		must(0, f.Stack.UnmarshalBinary(data))(t)
		for _, m := range f.Pages {
			data := must(m.MarshalMetadata())(t)
			m.Meta, m.NoData, m.Bands = Metadata{}, nil, false
			must(0, m.UnmarshalMetadata(data))(t)
		}
		if got, _ := encodeBytes(t, f, EncodeOptions{}); !bytes.Equal(got, want) {
			t.Errorf("file %d, a %v, comes out otherwise", i, f.Format)
		}
	}
}

func TestMarshalledFormIsFixed(t *testing.T) {
	const form = "N\x08\x00\x00\x00\x00\x00\x00\xf0\xbfO\x01\x06B\x04RGGBX\x02<aC\x02hi"
	m := &Image{Channels: 1, NoData: new(-1.),
		Meta: Metadata{Orientation: 6, Bayer: RGGB, XMP: []byte("<a"), Comments: []string{"hi"}}}
	back := &Image{Channels: 1}
	if got := must(m.MarshalMetadata())(t); string(got) != form || back.UnmarshalMetadata(got) != nil ||
		!reflect.DeepEqual(back, m) {
		t.Errorf("got %q, which gives %+v", got, back)
	}
	for _, damaged := range []string{form[:len(form)-1], "?\x00", "O\x01\x09", "G\x04IDAT", "X\xff\xff\xff\xff\x7f"} {
		if back.UnmarshalMetadata([]byte(damaged)) == nil {
			t.Errorf("%q is accepted", damaged)
		}
	}
	for _, damaged := range []string{"", "n\x02\x02\x00a\x02t\x03", "n\x02\x01\x00A\x07 yx \x01\x01\x01"} {
		if new(Stack).UnmarshalBinary([]byte(damaged)) == nil {
			t.Errorf("the stack %q is accepted", damaged)
		}
	}
}
