package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/tiff"
	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster/internal/packed"
)

var writableFormats = []Format{PNG, JPEG, TIFF, PNM, PAM, PFM, FITS, GzipFITS, NPY}

func single(m *Image) *File { return &File{Pages: []*Image{m}} }

func encodeBytes(t fataler, f *File, opts EncodeOptions) (data []byte, omitted string) {
	t.Helper()
	var out bytes.Buffer
	list := must(Encode(&out, f, opts))(t)
	return out.Bytes(), strings.Join(list, "; ")
}

func through(t fataler, f *File, opts EncodeOptions) (out *File, omitted string) {
	t.Helper()
	data, omitted := encodeBytes(t, f, opts)
	return must(decodeBytes(data))(t), omitted
}

func anyImage(t *rapid.T) *Image {
	m := New(rapid.IntRange(1, 40).Draw(t, "width"), rapid.IntRange(1, 20).Draw(t, "height"),
		rapid.SampledFrom([]int{1, 3}).Draw(t, "channels"), rapid.Bool().Draw(t, "alpha"),
		Depth(rapid.IntRange(0, 2).Draw(t, "depth")))
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	for i := range m.U8 {
		m.U8[i] = uint8(rng.Uint32())
	}
	for i := range m.U16 {
		m.U16[i] = uint16(rng.Uint32())
	}
	for i := range m.F32 {
		m.F32[i] = float32(1000 * rng.NormFloat64())
	}
	return m
}

// scene returns waves with some grain, and a flat upper third.
func scene(width, height, channels int) *Image {
	m, rng := New(width, height, channels, false, Uint8), rand.New(rand.NewPCG(1, 2))
	for i := len(m.U8) / 3; i < len(m.U8); i++ {
		x, y, c := float64(i/channels%width), float64(i/channels/width), float64(i%channels)
		m.U8[i] = uint8(125 + 110*math.Sin(x/23+c)*math.Cos(y/17-c) + 6*rng.Float64())
	}
	return m
}

func TestLosslessFormatsKeepEverySample(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := anyImage(t)
		float := m.Depth() == Float32
		for format, holds := range map[Format]bool{
			TIFF: true, PNG: !float, PAM: !float, PNM: !float && !m.Alpha, PFM: float && !m.Alpha,
		} {
			if !holds {
				continue
			}
			if f, omitted := through(t, single(m), EncodeOptions{Format: format}); f.Format != format ||
				omitted != "" ||
				f.Pages[0].Bounds() != m.Bounds() || !reflect.DeepEqual(f.Pages[0].store().bytes(), m.store().bytes()) {
				t.Fatalf("%v gave %+v without %q", format, f.Info(), omitted)
			}
		}
	})
}

// The image is large enough for several bands.
func TestOtherDecodersReadTheOutputWhateverTheThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	m := scene(701, 603, 3)
	for _, format := range []Format{PNG, TIFF, JPEG} {
		runtime.GOMAXPROCS(1)
		data, _ := encodeBytes(t, single(m), EncodeOptions{Format: format})
		runtime.GOMAXPROCS(3)
		if again, _ := encodeBytes(t, single(m), EncodeOptions{Format: format}); !bytes.Equal(data, again) {
			t.Errorf("%v depends on the number of threads", format)
		}
		ours, theirs, agreement := must(decodeBytes(data))(t).Pages[0], m, math.Inf(1)
		switch format {
		case TIFF:
			theirs = FromImage(must(tiff.Decode(bytes.NewReader(data)))(t))
		case JPEG:
			theirs, agreement = FromImage(must(jpeg.Decode(bytes.NewReader(data)))(t)), 50
		}
		if db := must(PSNR(ours, theirs, 0))(t); db < agreement || must(PSNR(m, ours, 0))(t) < min(agreement-8, 200) {
			t.Errorf("%v: the decoders agree to %.1f dB", format, db)
		}
	}
}

func TestJPEGKeepsFullChromaAndExtremeValues(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := anyImage(t)
		m = m.remake(m.Channels, false, Uint8, 0, nil) // floats become black or white
		f, _ := through(t, single(m), EncodeOptions{Format: JPEG, JPEGQuality: 100})
		if db := must(PSNR(m, f.Pages[0], 0))(t); db < 42 {
			t.Fatalf("%.1f dB", db)
		}
	})
}

func TestJPEGQualityTradesSize(t *testing.T) {
	m, previous := scene(64, 64, 1), 0
	for _, quality := range []int{1, 49, 80, 100} {
		data, _ := encodeBytes(t, single(m), EncodeOptions{Format: JPEG, JPEGQuality: quality})
		must(jpeg.Decode(bytes.NewReader(data)))(t)
		if len(data) <= previous {
			t.Errorf("quality %d takes %d bytes, the one before %d", quality, len(data), previous)
		}
		previous = len(data)
	}
}

func TestCountsOfAPGMAreKept(t *testing.T) {
	const file = "P5\n2 1\n4095\n\x0f\xff\x03\xe8"
	f := must(decodeBytes([]byte(file)))(t)
	if m := f.Pages[0]; m.FullScale() != 4095 || !slices.Equal(m.U16, []uint16{4095, 1000}) {
		t.Errorf("got %v of %g", m.U16, m.FullScale())
	}
	if data, _ := encodeBytes(t, f, EncodeOptions{}); string(data) != file {
		t.Errorf("wrote %q", data)
	}
	for _, format := range []Format{PNG, TIFF} {
		if out, _ := through(t, f, EncodeOptions{Format: format}); !slices.Equal(out.Pages[0].U16,
			[]uint16{65535, 16004}) {
			t.Errorf("%v holds %v", format, out.Pages[0].U16)
		}
	}
}

func TestTransparencyIsLaidOnWhite(t *testing.T) {
	m := &Image{Width: 3, Height: 1, Channels: 1, Alpha: true, U8: []uint8{10, 255, 10, 0, 0, 51}}
	f, omitted := through(t, single(m), EncodeOptions{Format: PNM})
	if got := f.Pages[0].U8; !slices.Equal(got, []uint8{10, 255, 204}) || !strings.Contains(omitted, "transparency") {
		t.Errorf("got %v without %q", got, omitted)
	}
}

func TestFloatsInIntegerFormats(t *testing.T) {
	m := ramp(Float32, 0, 1)
	copy(m.F32, []float32{-0.1, 0.2, 1.5})
	f, omitted := through(t, single(m), EncodeOptions{Format: PNG})
	if got := f.Pages[0].U16[:3]; !slices.Equal(got, []uint16{0, 13107, 65535}) ||
		!strings.Contains(omitted, "clipped") {
		t.Errorf("got %v without %q", got, omitted)
	}
}

type fullDisk struct{ room int }

var errFull = errors.New("full")

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestEncodeErrors(t *testing.T) {
	m := scene(20, 20, 3)
	for cause, c := range map[string]struct {
		file *File
		opts EncodeOptions
	}{
		"no image":   {&File{}, EncodeOptions{}},
		"samples":    {single(&Image{Width: 2, Height: 2, Channels: 1, U8: []uint8{1}}), EncodeOptions{}},
		"2 pages":    {&File{Pages: []*Image{m, m}}, EncodeOptions{Format: PNG}},
		"WebP":       {single(m), EncodeOptions{Format: WebP}},
		"quality":    {single(m), EncodeOptions{JPEGQuality: 101}},
		"a side":     {single(New(70000, 1, 1, false, Uint8)), EncodeOptions{Format: JPEG}},
		"5 channels": {single(New(1, 1, 5, false, Uint8)), EncodeOptions{Format: PNG}},
	} {
		var out bytes.Buffer
		if _, err := Encode(&out, c.file, c.opts); err == nil || !strings.Contains(err.Error(), cause) ||
			out.Len() > 0 {
			t.Errorf("%s: got %v after %d bytes", cause, err, out.Len())
		}
	}
	for _, format := range writableFormats {
		data, _ := encodeBytes(t, single(m), EncodeOptions{Format: format})
		for _, room := range []int{0, len(data) / 2, len(data) - 1} {
			if _, err := Encode(&fullDisk{room}, single(m), EncodeOptions{Format: format}); !errors.Is(err, errFull) {
				t.Errorf("%v with room for %d bytes: got %v", format, room, err)
			}
		}
	}
}

func TestChoiceOfFormat(t *testing.T) {
	for info, want := range map[Info]Format{
		{Format: TIFF}: TIFF, {Format: WebP}: JPEG, {Format: WebP, Alpha: true}: PNG,
		{Format: BMP, Lossless: true}: PNG,
	} {
		if got := info.OutputFormat(); got != want {
			t.Errorf("%+v gives %v, want %v", info, got, want)
		}
	}
	for path, want := range map[string]Format{"a.b/IMG.JPEG": JPEG, "x.ome.tiff": TIFF, "x.pgm": PNM,
		"x.webp": 0, "a.FITS.gz": GzipFITS, "x.stk": 0, "png": 0} {
		if got, err := FormatFor(path); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gives %v, %v", path, got, err)
		}
	}
}

// BenchmarkCodecs times a 12-megapixel image, with Go's own codecs beside it.
func BenchmarkCodecs(b *testing.B) {
	f := single(scene(4032, 3024, 3))
	run := func(name string, work func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work(b)
			}
		})
	}
	for _, format := range []Format{JPEG, PNG, TIFF} {
		opts := EncodeOptions{Format: format}
		data, _ := encodeBytes(b, f, opts)
		run(format.String()+"/write", func(b *testing.B) { must(Encode(io.Discard, f, opts))(b) })
		run(format.String()+"/read", func(b *testing.B) { must(decodeBytes(data))(b) })
	}
	for _, depth := range []Depth{Uint16, Float32} {
		m := f.Pages[0].Grey().Convert(depth)
		m.Meta.native.tiff = &tiffOrigin{encoding: packed.Encoding{Bits: 8, Order: binary.LittleEndian}} // uncompressed
		for _, format := range []Format{TIFF, FITS, NPY} {
			path, opts := filepath.Join(b.TempDir(), "image"), EncodeOptions{Format: format}
			run(fmt.Sprintf("grey %v %v/write", depth, format), func(b *testing.B) {
				file := must(os.Create(path))(b)
				must(Encode(file, single(m), opts))(b)
				must(0, file.Close())(b)
			})
			run(fmt.Sprintf("grey %v %v/read", depth, format), func(b *testing.B) {
				must(ReadFile(path, DecodeOptions{}))(b)
			})
		}
	}
	data, _ := encodeBytes(b, f, EncodeOptions{Format: JPEG})
	standard := must(jpeg.Decode(bytes.NewReader(data)))(b)
	run("standard JPEG/write", func(b *testing.B) {
		must(0, jpeg.Encode(io.Discard, standard, &jpeg.Options{Quality: DefaultJPEGQuality}))(b)
	})
	run("standard JPEG/read", func(b *testing.B) { must(jpeg.Decode(bytes.NewReader(data)))(b) })
	pngData, _ := encodeBytes(b, f, EncodeOptions{Format: PNG})
	run("standard PNG/read", func(b *testing.B) { must(png.Decode(bytes.NewReader(pngData)))(b) })
	run("standard PNG/write", func(b *testing.B) { must(0, png.Encode(io.Discard, f.Pages[0].ToImage()))(b) })
}
