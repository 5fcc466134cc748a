package raster

import (
	"bytes"
	"encoding/binary"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster/internal/ifd"
)

func describedAs(t *testing.T, descriptions ...string) *File {
	return must(decodeBytes(handmadeTIFF(10, 8, func(d ifd.Dir) {
		d.SetText(ifd.Description, descriptions[0])
		d.SetText(ifd.SecondDescription, strings.Join(descriptions[1:], ""))
	})))(t)
}

const omeOfTwoFiles = `<?xml version="1.0"?><OME UUID="urn:b"><Image><Pixels DimensionOrder="XYCZT" Type="uint8" ` +
	`SizeX="10" SizeY="8" SizeC="2" SizeZ="1" SizeT="1"><Channel Name="red"/><Channel Name="µ"/>` +
	`<TiffData IFD="0"><UUID FileName="a.tif">urn:a</UUID></TiffData>` +
	`<TiffData FirstC="1" IFD="0"><UUID FileName="b.tif">urn:b</UUID></TiffData>` +
	`<Plane TheC="0" TheZ="0" TheT="0" DeltaT="4"/><Plane TheC="1" TheZ="0" TheT="0" DeltaT="5"/>` +
	`</Pixels></Image></OME>`

func TestOMEResultNamesNoOriginal(t *testing.T) {
	f := describedAs(t, omeOfTwoFiles, "ImageJ=1.51\nunit=um\n")
	if got := f.Stack.Place(0); got != (Place{Channel: 1}) {
		t.Errorf("the page is at %+v", got)
	}
	out, omitted := through(t, f, EncodeOptions{})
	want := `SizeC="1" SizeZ="1" SizeT="1"><Channel Name="µ"/>` +
		`<TiffData IFD="0" PlaneCount="1" FirstZ="0" FirstC="0" FirstT="0"/>` +
		`<Plane TheC="0" TheZ="0" TheT="0" DeltaT="5"/></Pixels>`
	meta := out.Pages[0].Meta
	if !strings.Contains(meta.Stack, want) || strings.Contains(meta.Stack, "urn:b") ||
		!strings.Contains(omitted, "OME set") {
		t.Errorf("alone it is %s, without %q", meta.Stack, omitted)
	}
	if meta.native.secondStack != "ImageJ=1.51\nunit=um\n" {
		t.Errorf("the second description is %q", meta.native.secondStack)
	}

	out, omitted = through(t, f, EncodeOptions{Sibling: func(name string) string { return "<" + name }})
	doc := parseOME(out.Pages[0].Meta.Stack)
	if doc.files[doc.id] != "<b.tif" || doc.files[resultID("urn:a")] != "<a.tif" ||
		len(doc.files) != 2 || omitted != "" {
		t.Errorf("in a set it is %s, without %q", out.Pages[0].Meta.Stack, omitted)
	}
}

func TestDescriptionsStayTrueOrGo(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{"imagej.tif", "ImageJ=1.11a\nloop=false\n"},
		{"frames.tif", `{"shape":[4,2,3]}`},
		{"palette.ome.tif", ""},
	} {
		f := must(ReadFile("testdata/arrays/"+c.source, DecodeOptions{}))(t)
		f.Pages = []*Image{f.Pages[0].Crop(image.Rect(0, 0, 3, 2))}
		out, omitted := through(t, f, EncodeOptions{})
		if got := out.Pages[0].Meta.Stack; got != c.want || (omitted != "") != (c.want == "") {
			t.Errorf("%s is described as %q, without %q", c.source, got, omitted)
		}
	}
}

func TestDoubtfulAlphaIsABandThatKeepsItsTag(t *testing.T) {
	f := must(ReadFile("testdata/arrays/frames.tif", DecodeOptions{}))(t)
	data, _ := encodeBytes(t, f, EncodeOptions{})
	d, _ := ifd.Parse(data)
	if _, err := f.Pages[0].Picture(); err == nil || d.Int(ifd.ExtraSamples, 0) != straightAlpha {
		t.Errorf("four frames are a picture, or are written with %v", d)
	}
	f.Pages[0].SetChannel(3, filledWith(f.Pages[0].Channel(3), func(int) float64 { return 65535 }))
	if out, _ := through(t, f, EncodeOptions{Format: PNG}); !out.Pages[0].Alpha {
		t.Error("an opaque fourth channel is no alpha in PNG")
	}
}

func TestMetaMorphStackKeepsItsPlanesAndScale(t *testing.T) {
	const planes, settingsAt = 3, 1240
	words := func(values ...uint32) []byte { return must(binary.Append(nil, binary.LittleEndian, values))(t) }
	d := ifd.NewDir(binary.LittleEndian)
	for tag, v := range map[ifd.Tag]int64{ifd.Width: 10, ifd.Height: 8, ifd.BitsPerSample: 8, ifd.StripOffsets: 1000} {
		d.SetInts(tag, ifd.Long, v)
	}
	d.SetBytes(ifd.MetaMorphPlane, ifd.Rational, slices.Repeat(words(3, 2), planes))
	d.SetBytes(ifd.MetaMorph, ifd.Long, words(3, 1, 4, settingsAt))
	data := padded(ifd.Layout{Order: d.Order}.Encode(d), 1000)
	data = append(append(data, bytes.Repeat([]byte{1, 2, 3}, 80)...), words(1, 4, 3, 'u'|'m'<<8)...)
	// The tag counts four pairs, of which the directory has written two.
	parsed, _ := ifd.Parse(data)
	entry := bytes.Index(data, []byte("\x5c\x83\x04\x00"))
	binary.LittleEndian.PutUint32(data[entry+8:], uint32(len(data)))
	data = slices.Concat(data, parsed.Fields[ifd.MetaMorph].Data, words(5, settingsAt, 6, settingsAt+8))

	out, _ := through(t, must(decodeBytes(data))(t), EncodeOptions{})
	meta := out.Pages[0].Meta
	if !slices.Equal(out.Stack.Axes, []Axis{{DepthAxis, planes}}) || out.Pages[2].U8[0] != 2 ||
		!strings.HasSuffix(meta.Stack, "unit=um\nspacing=1.5\n") || meta.Resolution.X != 4 {
		t.Errorf("got %v, described as %q at %v", out.Stack.Axes, meta.Stack, meta.Resolution)
	}
}

func TestGeoTIFFKeepsNoDataAndDropsStatistics(t *testing.T) {
	const coefficients = 50844
	f := must(decodeBytes(handmadeTIFF(10, 8, func(d ifd.Dir) {
		d.SetText(ifd.GDALNoData, "7")
		d.SetText(ifd.GDALMetadata, "<a>\n  <Item name=\"STATISTICS_MEAN\" sample=\"0\">3</Item>\n</a>")
		d.SetInts(coefficients, ifd.Long, 1, 2, 3)
		d.SetInts(ifd.RowsPerStrip, ifd.Short, 4)
		d.SetInts(ifd.StripOffsets, ifd.Short, 1000, 0)
		d.SetInts(ifd.StripByteCounts, ifd.Short, 40, 0)
	})))(t)
	data, omitted := encodeBytes(t, f, EncodeOptions{})
	d, _ := ifd.Parse(data)
	if f.Pages[0].Missing().Count() != 1+40 || d.Text(ifd.GDALNoData) != "7" ||
		d.Text(ifd.GDALMetadata) != "<a>\n</a>" ||
		!d.Has(coefficients) || omitted != "" || f.Omitted != nil {
		t.Errorf("%d pixels are missing; wrote %v without %q", f.Pages[0].Missing().Count(), d, omitted)
	}
}

// ImageJ 1.53 undoes a predictor only after LZW.
func TestOnlyLZWHasAPredictor(t *testing.T) {
	const lzw = 5
	for _, depth := range []Depth{Uint8, Uint16} {
		data, _ := encodeBytes(t, single(scene(9, 9, 3).Convert(depth)), EncodeOptions{Format: TIFF})
		if d, _ := ifd.Parse(data); d.Has(ifd.Predictor) != (d.Int(ifd.Compression, 0) == lzw) {
			t.Errorf("%v is written with %v", depth, d)
		}
	}
}
