package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// handmadeTIFF returns an 8-bit grey page, after edit, followed by the bytes 1 to 240.
func handmadeTIFF(width, height int64, edit func(ifd.Dir)) []byte {
	const dataOffset = 1000
	d := ifd.NewDir(binary.BigEndian)
	for tag, v := range map[ifd.Tag]int64{
		ifd.Width: width, ifd.Height: height, ifd.BitsPerSample: 8, ifd.Photometric: tiff.MinIsBlack,
		ifd.StripOffsets: dataOffset,
	} {
		d.SetInts(tag, ifd.Long, v)
	}
	if edit != nil {
		edit(d)
	}
	data := padded(ifd.Layout{Order: d.Order}.Encode(d), dataOffset)
	for i := range 240 {
		data = append(data, byte(i+1))
	}
	return data
}

func TestTIFFToTIFFKeepsTheWaySamplesAreStored(t *testing.T) {
	for _, name := range []string{"grey-12", "grey-32", "grey-float64", "grey-min-is-white",
		"deep-motorola", "rgb-none"} {
		f := must(decodeBytes(must(os.ReadFile("testdata/exact/" + name + ".tif"))(t)))(t)
		out, _ := through(t, f, EncodeOptions{})
		got, want := out.Pages[0], f.Pages[0]
		if !reflect.DeepEqual(got.Meta.native.tiff, want.Meta.native.tiff) ||
			!reflect.DeepEqual(got.store().bytes(), want.store().bytes()) {
			t.Errorf("%s: stored as %+v, want %+v", name, got.Meta.native.tiff, want.Meta.native.tiff)
		}
	}
}

func TestStacksKeepPagesDescriptionAndDisplayColours(t *testing.T) {
	const description = "ImageJ=1.54f\nimages=3\nslices=3\nunit=micron\n"
	green := []int64{0, 0, 0, 65535, 0, 0}
	f := must(decodeBytes(handmadeTIFF(10, 8, func(d ifd.Dir) {
		d.SetText(ifd.Description, description)
		d.SetInts(ifd.Photometric, ifd.Short, tiff.Palette)
		d.SetInts(ifd.ColorMap, ifd.Short, green...)
	})))(t)
	data, omitted := encodeBytes(t, f, EncodeOptions{})
	out := must(decodeBytes(data))(t)
	if len(out.Pages) != 3 || out.Pages[2].U8[0] != 161 || out.Pages[0].Meta.Stack != description || omitted != "" {
		t.Fatalf("got %d pages, described as %q, without %q", len(out.Pages), out.Pages[0].Meta.Stack, omitted)
	}
	if !slices.Equal(out.Pages[1].Meta.native.tiff.colourMap, green) {
		t.Error("the display colours are lost")
	}
	if !bytes.Contains(data, slices.Concat(f.Pages[0].U8, f.Pages[1].U8, f.Pages[2].U8)) {
		t.Error("the pages do not follow each other, as ImageJ needs")
	}
}

func TestPreviewOfARawFileIsNeverUsed(t *testing.T) {
	const colourFilterArray, sensorOffset = 32803, 1240
	data := handmadeTIFF(10, 8, func(d ifd.Dir) { d.SetInts(ifd.SubIFDs, ifd.Long, sensorOffset) })
	sensor := ifd.NewDir(binary.BigEndian)
	sensor.SetInts(ifd.Photometric, ifd.Short, colourFilterArray)
	data = append(data, ifd.Layout{Order: sensor.Order}.Encode(sensor)[8:]...)
	if _, err := decodeBytes(data); !errors.Is(err, ErrNeedsConverter) || !strings.Contains(err.Error(), "RAW") {
		t.Errorf("got %v", err)
	}
}

func TestExtraChannelsAreBandsAndAlphaIsFoundAmongThem(t *testing.T) {
	f := must(decodeBytes(handmadeTIFF(2, 1, func(d ifd.Dir) {
		d.SetInts(ifd.Photometric, ifd.Short, tiff.RGB)
		d.SetInts(ifd.SamplesPerPixel, ifd.Short, 5)
		d.SetInts(ifd.ExtraSamples, ifd.Short, straightAlpha, 0)
	})))(t)
	for format, want := range map[Format][]uint8{TIFF: {1, 2, 3, 5, 4, 6, 7, 8, 10, 9}, PNG: {1, 2, 3, 4, 6, 7, 8, 9}} {
		out, omitted := through(t, f, EncodeOptions{Format: format})
		if got := out.Pages[0]; !slices.Equal(got.U8, want) || !got.Alpha ||
			(omitted == "extra channels") != (format == PNG) {
			t.Errorf("%v holds %v without %q", format, got.U8, omitted)
		}
	}
}

func TestDirectoriesSurviveEveryLayout(t *testing.T) {
	source, _ := ifd.Parse(cameraFile(t).Pages[0].Meta.EXIF)
	for _, layout := range []ifd.Layout{{Order: binary.LittleEndian}, {Order: binary.BigEndian, Big: true},
		{Order: binary.LittleEndian, Big: true}} {
		d, _ := ifd.Parse(layout.Encode(source.InOrder(layout.Order)))
		if d.Sub(ifd.EXIF).Int(isoTag, 0) != 3200 || d.Sub(ifd.GPS).Ratio(latitudeTag) != 12 ||
			d.Text(makeTag) != "Pinhole" {
			t.Errorf("%+v gives %v", layout, d)
		}
	}
}

// Damage can make deflate data longer than its rows, and the last tiles are
// longer anyway.
func TestNoFlippedBitInDeflateDataGoesUnseen(t *testing.T) {
	for _, name := range []string{"exact/rgb-zip.tif", "exact/grey-float32.tif"} {
		data := fixture(t, name)
		whole := must(decodeBytes(data))(t).Pages[0]
		d, _ := ifd.Parse(data)
		start := d.Int(ifd.StripOffsets, 0)
		for i := range d.Int(ifd.StripByteCounts, 0) {
			damaged := bytes.Clone(data)
			damaged[start+i] ^= 1 << (i % 8)
			if f, err := decodeBytes(damaged); err == nil &&
				!reflect.DeepEqual(f.Pages[0].store().bytes(), whole.store().bytes()) {
				t.Errorf("%s: a flipped bit in byte %d gives other pixels", name, start+i)
			}
		}
	}
}

func TestSmallFilesCannotRepeatTheirParts(t *testing.T) {
	const copies, size = 2000, 1 << 16
	// Each directory is a copy of the first, and so points to the same description.
	pages := handmadeTIFF(1, 1, func(d ifd.Dir) { d.SetText(ifd.Description, strings.Repeat("x", size)) })
	_, link := ifd.Parse(pages)
	directory := slices.Clone(pages[8 : link+4])
	for range copies {
		binary.BigEndian.PutUint32(pages[link:], uint32(len(pages)))
		pages = append(pages, directory...)
		link = int64(len(pages) - 4)
	}
	stack := func(pages int, edit func(ifd.Dir)) []byte {
		return append(handmadeTIFF(1, 1, func(d ifd.Dir) {
			d.SetText(ifd.Description, fmt.Sprintf("ImageJ=1\nimages=%d\n", pages))
			edit(d)
		}), make([]byte, pages)...)
	}
	for name, data := range map[string][]byte{
		"listed pages":   pages,
		"unlisted pages": stack(copies, func(d ifd.Dir) { d.SetText(makeTag, strings.Repeat("x", size)) }),
		"tiny pages":     stack(fault.MaxPages+1, func(ifd.Dir) {}),
		"strips": padded(handmadeTIFF(size, copies, func(d ifd.Dir) {
			d.SetInts(ifd.RowsPerStrip, ifd.Short, 1)
			d.SetInts(ifd.StripOffsets, ifd.Short, slices.Repeat([]int64{8}, copies)...)
		}), 2*size),
	} {
		if _, err := decodeBytes(data); err == nil || !strings.Contains(err.Error(), "many times over") &&
			err.Error() != fault.In("TIFF", fault.ErrManyPages).Error() {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestResolutionMayBeAFloat(t *testing.T) {
	const double ifd.Type = 12
	f := must(decodeBytes(handmadeTIFF(2, 2, func(d ifd.Dir) {
		d.SetInts(ifd.XResolution, double, int64(math.Float64bits(72.5)))
		d.SetInts(ifd.YResolution, ifd.Short, 300)
	})))(t)
	if got := f.Pages[0].Meta.Resolution; got != (Resolution{72.5, 300, Inch}) {
		t.Errorf("got %v", got)
	}
}
