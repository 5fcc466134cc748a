package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster/internal/fits"
)

// stored returns a file's samples in the order of an array with its channels first if they were planes.
func stored(f *File) (values []float64) {
	for _, m := range f.Pages {
		for i := range m.store().length() {
			pixels := m.Width * m.Height
			if m.planar() {
				i = i%pixels*m.Samples() + i/pixels
			}
			values = append(values, m.store().value(i))
		}
	}
	return values
}

func TestArraysOfOtherProgramsKeepTheirValuesAndAxes(t *testing.T) {
	for name, want := range map[string]struct {
		axes     []Axis
		channels int
		depth    Depth
	}{
		"fortran.npy":      {[]Axis{{IndexAxis, 2}}, 1, Int32},
		"frames.tif":       {nil, 4, Uint16},
		"imagej.tif":       {[]Axis{{TimeAxis, 2}, {DepthAxis, 3}, {ChannelAxis, 2}}, 1, Float32},
		"palette.ome.tif":  {[]Axis{{ChannelAxis, 3}, {DepthAxis, 2}}, 1, Uint8},
		"bands.tif":        {nil, 6, Int16},
		"extensions.fits":  {[]Axis{{IndexAxis, 2}}, 1, Float32},
		"unsigned.fits.gz": {nil, 1, Uint16},
	} {
		source := must(ReadFile("testdata/arrays/"+name, DecodeOptions{}))(t)
		again, omitted := through(t, source, EncodeOptions{})
		for _, f := range []*File{source, again} {
			m := f.Pages[0]
			if !slices.Equal(f.Stack.Axes, want.axes) || m.Channels != want.channels || m.Depth() != want.depth ||
				m.Alpha || m.Bounds().Size().X != 7 || omitted != "" || f.Omitted != nil {
				t.Errorf("%s: got %+v along %v, without %q and %q", name, f.Info(), f.Stack.Axes, f.Omitted, omitted)
			}
			for i, v := range stored(f) {
				if v != float64(i%251) {
					t.Fatalf("%s: sample %d is %g", name, i, v)
				}
			}
		}
	}
}

func TestEveryTypeAndBandSurvivesTheFormatsForMeasurements(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := measurements(t)
		copy(m.store().bytes(), rapid.SliceOf(rapid.Byte()).Draw(t, "first bytes"))
		m.Bands = m.Channels > 1
		f := &File{Pages: slices.Repeat([]*Image{m}, rapid.IntRange(1, 3).Draw(t, "pages"))}
		for format, axes := range map[Format]string{TIFF: "", NPY: "iyxb", FITS: "ibyx", GzipFITS: "ibyx"} {
			if len(f.Pages) == 1 {
				axes = strings.TrimPrefix(axes, "i")
			}
			if m.Channels == 1 {
				axes = strings.ReplaceAll(axes, "b", "")
			}
			data, omitted := encodeBytes(t, f, EncodeOptions{Format: format})
			out := must(Decode(bytes.NewReader(data), DecodeOptions{Axes: axes}))(t)
			last := out.Pages[len(out.Pages)-1]
			if len(out.Pages) != len(f.Pages) || last.info() != m.info() || omitted != "" ||
				!bytes.Equal(last.store().bytes(), m.store().bytes()) {
				t.Fatalf("%v gave %d pages like %+v, without %q", format, len(out.Pages), last.info(), omitted)
			}
		}
	})
}

func npyFile(element string, data []byte, shape ...int) []byte {
	var file bytes.Buffer
	_ = npy.WriteHeader(&file, element, shape...) // a buffer takes anything
	size := int(element[2] - '0')
	for _, n := range shape {
		size *= n
	}
	return append(file.Bytes(), append(data, make([]byte, size-len(data))...)...)
}

func TestAxesOfAnArray(t *testing.T) {
	for _, c := range []struct {
		shape       []int
		axes, wants string
	}{
		{[]int{40, 50}, "tyx", "50x40x1 []"},
		{[]int{40, 50, 3}, "", "50x40x3 RGB []"},
		{[]int{40, 50, 7}, "", "50x40x7 []"},
		{[]int{3, 40, 50}, "", "50x40x3 []"},
		{[]int{90, 20, 20}, "", "20x20x1 [{105 90}]"},
		{[]int{6, 40, 50, 3}, "", "50x40x3 RGB [{105 6}]"},
		{[]int{20, 30, 40}, "yxt", "30x20x1 [{116 40}]"},
		{[]int{5, 2, 9, 8}, "czyx", "8x9x1 [{99 5} {122 2}]"},
		{[]int{20, 30, 40}, "", "its axes are unclear: the shape [20, 30, 40] can be read in several ways"},
		{[]int{20, 30, 40}, "yx", `its axes are unclear: "yx" does not fit the shape [20, 30, 40]`},
	} {
		data := npyFile("<u2", bytes.Repeat([]byte("natprior"), 90), c.shape...)
		f, err := Decode(bytes.NewReader(data), DecodeOptions{Axes: c.axes})
		got := fmt.Sprint(err)
		if err == nil {
			m := f.Pages[0]
			got = fmt.Sprintf("%dx%dx%d%s %v",
				m.Width, m.Height, m.Channels, map[bool]string{true: " RGB"}[m.RGB()], f.Stack.Axes)
			if again, _ := encodeBytes(t, f, EncodeOptions{}); !bytes.Equal(again, data) {
				t.Errorf("%v as %q is written back otherwise", c.shape, c.axes)
			}
		}
		if got != c.wants || err != nil && !errors.Is(err, ErrAxes) {
			t.Errorf("%v as %q: got %s, want %s", c.shape, c.axes, got, c.wants)
		}
	}
}

func TestHalfFloatsTruthValuesAndPython2(t *testing.T) {
	var halves []byte
	for bits := range uint16(0x7c01) { // every number up to infinity
		halves = binary.BigEndian.AppendUint16(halves, bits|bits<<15)
	}
	for _, data := range [][]byte{npyFile(">f2", halves, 1, len(halves)/2), npyFile("|b1", []byte{0, 1}, 1, 2)} {
		old := bytes.Replace(bytes.Replace(data, []byte("(1, "), []byte("(1L,"), 1), []byte("), }"), []byte("L),}"), 1)
		if again, _ := encodeBytes(t, must(decodeBytes(old))(t), EncodeOptions{}); !bytes.Equal(again, data) {
			t.Errorf("%s is written back otherwise", data[10:25])
		}
	}
}

func fitsFile(bits int, data []byte, shape []int, cards ...string) []byte {
	h := fits.Header(cards).ForImage(true, bits, shape)
	return append(h.Bytes(), padded(data, 2880)...)
}

func TestFITSKeepsItsUnitsAndTrueChecksums(t *testing.T) {
	source := fixture(t, "arrays/extensions.fits")
	f := must(decodeBytes(source))(t)
	f.Pages[1].F32[0] += 2
	data, _ := encodeBytes(t, f, EncodeOptions{History: "café"})
	const block = 2880
	if !bytes.Equal(data[:block], source[:block]) || !bytes.Equal(data[3*block:], source[3*block:]) ||
		!bytes.Contains(data, []byte("HISTORY caf? ")) || !slices.Equal(f.Stack.Unchanged, []string{"ERR"}) {
		t.Errorf("the other units changed, or the history is missing; unchanged: %q", f.Stack.Unchanged)
	}
	if got := int16(binary.BigEndian.Uint16(data[2*block+70:])); got != (35+2-100)*2 {
		t.Errorf("the changed sample is stored as %d", got)
	}
	// The words of a unit sum to all ones.
	var sum uint64
	for word := range slices.Chunk(data[block:3*block], 4) {
		sum += uint64(binary.BigEndian.Uint32(word))
	}
	if sum%math.MaxUint32 != 0 {
		t.Errorf("the unit sums to %x", sum)
	}
}

func TestFITSBlanksAndMosaics(t *testing.T) {
	blank := fits.Card("BLANK", -32768)
	for cards, want := range map[[2]string]float64{
		{blank, fits.Card("BZERO", 32768)}: 32769, {blank, fits.Card("BZERO", 7)}: 8,
	} {
		source := fitsFile(16, []byte{0x80, 0, 0, 1}, []int{1, 2}, cards[0], cards[1], fits.Card("DATAMAX", 9))
		f := must(decodeBytes(source))(t)
		m := f.Pages[0]
		if !slices.Equal(m.Missing().Pixels, []Absence{NoValue, Present}) || m.store().value(1) != want {
			t.Errorf("%q gives %v", cards[1], m.store())
		}
		m.AddRow([][]float32{{5, -1e6}}, 1, 0, 0, nil)
		if data, _ := encodeBytes(t, f, EncodeOptions{}); !bytes.HasPrefix(data[2880:], []byte{0x80, 0, 0x80, 1}) ||
			bytes.Contains(data, []byte("DATAMAX")) {
			t.Errorf("%q is written as %x", cards[1], data[2880:2884])
		}
	}
	for card, want := range map[string]Bayer{
		fits.Card("XBAYROFF", 0): RGGB, fits.Card("XBAYROFF", 1): GRBG, fits.Card("ROWORDER", "BOTTOM-UP"): GBRG,
	} {
		f := must(decodeBytes(fitsFile(8, make([]byte, 4), []int{2, 2}, fits.Card("BAYERPAT", "RGGB"), card)))(t)
		got := f.Pages[0].Meta.Bayer
		f.Pages[0].Meta.Bayer = BGGR
		if out, _ := through(t, f, EncodeOptions{}); got != want || out.Pages[0].Meta.Bayer != BGGR {
			t.Errorf("%q gives %s, and BGGR comes back as %s", card, got, out.Pages[0].Meta.Bayer)
		}
	}
}

func TestPlacesAndLines(t *testing.T) {
	s := must(ReadFile("testdata/arrays/imagej.tif", DecodeOptions{}))(t).Stack
	if got := s.Place(9); got != (Place{Time: 1, Depth: 1, Channel: 1}) {
		t.Errorf("page 9 is at %+v", got)
	}
	if got := s.Lines(DepthAxis); !reflect.DeepEqual(got, [][]int{{0, 2, 4}, {1, 3, 5}, {6, 8, 10}, {7, 9, 11}}) {
		t.Errorf("the lines are %v", got)
	}
	var irregular Stack
	irregular.Pages = 4
	irregular.setPlaces([]Place{{Time: 1}, {}, {Position: 1}, {Time: 2}})
	if got := irregular.Lines(TimeAxis); irregular.Axes != nil || !reflect.DeepEqual(got, [][]int{{1, 0, 3}, {2}}) {
		t.Errorf("the lines are %v", got)
	}
}

// The axes are named in TIFF's terms, and read back from them.
func TestAxesPassBetweenFormats(t *testing.T) {
	for _, axes := range []string{"tzyx", "ztyx", "piyx"} {
		f := must(Decode(bytes.NewReader(npyFile("<u2", nil, 2, 3, 5, 7)), DecodeOptions{Axes: axes}))(t)
		if out, _ := through(t, f, EncodeOptions{Format: TIFF}); !slices.Equal(out.Stack.Axes, f.Stack.Axes) {
			t.Errorf("%s comes back as %v", axes, out.Stack.Axes)
		}
	}
}
