package codec

import (
	"bytes"
	"errors"
	"image"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/natprior/natprior/raster"
)

func TestAllMetadataIsKept(t *testing.T) {
	m := scene(20, 10, 3, false, raster.Uint8, 1)
	m.Bands, m.Meta = true, raster.Metadata{
		Orientation: 6, ICC: bytes.Repeat([]byte("profile"), 999), XMP: []byte("<x/>"), IPTC: []byte{0x1c},
		Resolution: raster.Resolution{X: 300, Y: 72.5, Unit: raster.Inch}, Comments: []string{"one",
			"two"}, Stack: "ImageJ=1.53",
	}
	for _, opts := range []Options{{}, {Lossless: true}} {
		if _, got, _ := roundTrip(t, m, opts); !reflect.DeepEqual(got.Meta, m.Meta) || !got.Bands {
			t.Errorf("got %+v", got.Meta)
		}
	}
}

func TestTheSuggestedFormatKeepsTheMetadata(t *testing.T) {
	for _, c := range []struct {
		meta   raster.Metadata
		noData *float64
		want   raster.Format
	}{
		{meta: raster.Metadata{XMP: []byte("<x/>"), Orientation: 6}, want: raster.PNG},
		{meta: raster.Metadata{Stack: "ImageJ=1.53\nunit=micron\n"}, want: raster.TIFF},
		{noData: new(0.0), want: raster.TIFF},
	} {
		m := scene(20, 10, 1, false, raster.Uint8, 1)
		m.Meta, m.NoData = c.meta, c.noData
		data, _, _ := roundTrip(t, m, Options{})
		if got := must(ReadInfo(bytes.NewReader(data))).Format; got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestPagesFollowOneAnother(t *testing.T) {
	pages := []*raster.Image{
		scene(40, 30, 1, false, raster.Uint16, 1), scene(40, 30, 1, false, raster.Uint16, 2),
		scene(40, 30, 1, false, raster.Uint16, 3), scene(40, 30, 1, false, raster.Uint16, 4),
	}
	pages[0].Meta.XMP, pages[2].Meta.XMP, pages[3].Meta.XMP = []byte("<a/>"), []byte("<a/>"), []byte("<b/>")
	stack := raster.Stack{Pages: 4, Axes: []raster.Axis{
		{Kind: raster.TimeAxis, Size: 2}, {Kind: raster.DepthAxis, Size: 2},
	}}
	for _, opts := range []Options{{PSNR: 45}, {Lossless: true}} {
		var file bytes.Buffer
		w := must(NewWriter(&file, stack, opts))
		results := append(must(w.WritePages(t.Context(), pages[:3])), must(w.WritePage(t.Context(), pages[3])))
		if _, err := decodeBytes(file.Bytes(), DecodeOptions{}); err == nil {
			t.Error("Decode passed over three pages")
		}
		cut := must(NewReader(bytes.NewReader(file.Bytes()[:file.Len()-results[3].Bytes]), DecodeOptions{}))
		if _, err := cut.NextPages(t.Context(), 4); !errors.Is(err, ErrDamaged) {
			t.Errorf("without the last page: %v", err)
		}
		r := must(NewReader(&file, DecodeOptions{}))
		got := append([]*raster.Image{must(r.NextPage(t.Context()))}, must(r.NextPages(t.Context(), 9))...)
		if _, err := r.NextPage(t.Context()); err != io.EOF || !slices.Equal(r.Stack.Axes, stack.Axes) ||
			r.Info.Format != raster.TIFF {
			t.Errorf("%+v, %+v, %v", r.Info, r.Stack, err)
		}
		for i, m := range pages {
			if psnr := must(raster.PSNR(m, got[i], 0)); psnr != results[i].PSNR || psnr < 45 ||
				!bytes.Equal(got[i].Meta.XMP, m.Meta.XMP) {
				t.Errorf("page %d: %.2f dB, with %q", i, psnr, got[i].Meta.XMP)
			}
		}
	}
}

func TestImagePackageReadsFiles(t *testing.T) {
	for _, m := range []*raster.Image{scene(9, 7, 1, false, raster.Uint8, 1), scene(9, 7, 3, true, raster.Uint16, 1)} {
		data, want, _ := roundTrip(t, m, Options{})
		got, format, err := image.Decode(bytes.NewReader(data))
		if err != nil || format != "npi" || !reflect.DeepEqual(got, want.ToImage()) {
			t.Fatalf("format %q, error %v", format, err)
		}
		config, _, err := image.DecodeConfig(bytes.NewReader(data))
		if err != nil || config != (image.Config{ColorModel: got.ColorModel(), Width: 9, Height: 7}) {
			t.Errorf("config %+v, error %v", config, err)
		}
	}
}
