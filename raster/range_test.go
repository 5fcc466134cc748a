package raster

import (
	"image"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

// measurements returns an image of any type and number of channels, whose
// samples are whole numbers from 10 to 109.
func measurements(t *rapid.T) *Image {
	m := New(rapid.IntRange(1, 40).Draw(t, "width"), rapid.IntRange(1, 20).Draw(t, "height"),
		rapid.IntRange(1, 5).Draw(t, "channels"), false, Depth(rapid.IntRange(0, int(Float64)).Draw(t, "depth")))
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	return filledWith(m, func(int) float64 { return float64(10 + rng.IntN(100)) })
}

func filledWith(m *Image, value func(i int) float64) *Image {
	all := make([]float64, m.store().length())
	for i := range all {
		all[i] = value(i)
	}
	m.store().writePrecisely(run{0, 1}, all, m.values())
	return m
}

func TestRangeIsEquivariantAndMatchesSorting(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := measurements(t)
		sorted := make([]float64, m.store().length())
		m.store().readPrecisely(sorted, run{0, 1})
		scale, offset := rapid.SampledFrom([]float64{1e-9, -3, 1e20}).Draw(t, "scale"), 7e-8
		other := filledWith(New(m.Width, m.Height, m.Channels, false, Float64), func(i int) float64 {
			return float64(sorted[i]*scale) + offset
		})
		slices.Sort(sorted)
		r, k := m.Range(), outliers(len(sorted), m.Channels)
		if want := (Range{sorted[k], sorted[len(sorted)-1-k]}); r != want {
			t.Fatalf("got %v, want %v", r, want)
		}
		a, b := float64(r.Low*scale)+offset, float64(r.High*scale)+offset
		if got := other.Range(); got != (Range{min(a, b), max(a, b)}) {
			t.Fatalf("got %v for %v times %g", got, r, scale)
		}
	})
}

func TestRangeIgnoresOutliersAndMissingPixels(t *testing.T) {
	const side = 1024
	ramp := func(i int) float64 { return 100 + 400*float64(i/side)/side }
	where := func(every int, value float64, otherwise func(int) float64) func(int) float64 {
		return func(i int) float64 {
			if i%every == 0 {
				return value
			}
			return otherwise(i)
		}
	}
	constant := func(v float64) func(int) float64 { return func(int) float64 { return v } }
	for name, c := range map[string]struct {
		value func(i int) float64
		want  Range
	}{
		"hot pixels":      {where(5003, 1e6, ramp), Range{100, 500}},
		"columns of NaN":  {where(16, math.NaN(), ramp), Range{100, 500}},
		"no-data value":   {where(2, -9999.9, ramp), Range{100, 500}},
		"huge markers":    {where(3, -math.MaxFloat32, ramp), Range{100, 500}},
		"bright columns":  {where(32, 900, ramp), Range{100, 900}},
		"sparse photons":  {where(side*side, 65535, where(100_003, 6, constant(5))), Range{5, 6}},
		"nearly all gaps": {where(300_007, 3, where(200_003, 8, constant(math.Inf(1)))), Range{3, 8}},
		"constant":        {constant(7), Range{7, 7}},
		"no data at all":  {constant(math.NaN()), Range{}},
	} {
		m := filledWith(New(side, side, 1, false, Float32), c.value)
		m.NoData = new(-9999.9)
		if got := m.Range(); math.Abs(got.Low-c.want.Low)+
			math.Abs(got.High-c.want.High) > (c.want.High-c.want.Low)/200 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMissingPixelsAreFoundAndFilled(t *testing.T) {
	m := &Image{Width: 5, Height: 1, Channels: 1, Alpha: true, NoData: new(255.),
		U8: []uint8{9, 5, 20, 255, 30, 99, 255, 255, 1, 0}}
	mask := m.Missing()
	if want := []Absence{Transparent, Present, Present, NoValue, Transparent}; !slices.Equal(mask.Row(0, 0), want) {
		t.Errorf("got %v", mask)
	}
	if got := m.Filled(mask).U8; !slices.Equal(got, []uint8{20, 255, 20, 255, 30, 99, 30, 99, 20, 255}) {
		t.Errorf("filled as %v", got)
	}
	if m.Range() != (Range{20, 30}) || m.Crop(image.Rect(1, 0, 3, 1)).Missing() != nil {
		t.Errorf("the range is %v, or whole pixels are missing", m.Range())
	}
}

func TestRowsInARangeReadAndAddForEveryType(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := measurements(t)
		y, r := rapid.IntRange(0, m.Height-1).Draw(t, "y"), Range{10, 110}
		planes, out := newPlanes(m.Channels, m.Width), m.Clone()
		out.AddRow(planes, r.Span(), 0, y, nil)
		if !reflect.DeepEqual(out, m) {
			t.Fatal("no change changed the image")
		}
		m.ReadRowIn(r, planes, 0, y)
		out.AddRow(planes, -r.Span(), 0, y, nil)
		row := make([]float64, m.Width)
		for c := range planes {
			out.readPrecisely(row, y, c)
			if slices.Max(row)-10 > 1e-4 || 10-slices.Min(row) > 1e-4 {
				t.Fatalf("channel %d less itself is %v", c, row)
			}
		}
	})
}

func TestWriteRowInUndoesReadRowIn(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := measurements(t)
		planes, out, r := newPlanes(m.Channels, m.Width), m.blank(m.Width, m.Height), Range{10, 138}
		for y := range m.Height {
			m.ReadRowIn(r, planes, 0, y)
			out.WriteRowIn(r, planes, 0, y)
		}
		if !reflect.DeepEqual(out, m) {
			t.Fatalf("got %v, want %v", out.store(), m.store())
		}
	})
}

func TestRowsKeepPrecisionLimitsAndGaps(t *testing.T) {
	nan, planes := math.Float32frombits(0x7fc00123), newPlanes(1, 3)
	for _, m := range []*Image{{I32: []int32{2e9, 2e9 + 1, 2e9 + 4}}, {F64: []float64{2e9, 2e9 + 1, 2e9 + 4}}} {
		m.Width, m.Height, m.Channels = 3, 1, 1
		m.ReadRowIn(Range{2e9, 2e9 + 4}, planes, 0, 0)
		if !slices.Equal(planes[0], []float32{0, 0.25, 1}) {
			t.Errorf("%v reads as %v", m.Depth(), planes[0])
		}
	}
	for _, c := range []struct {
		before, after *Image
		change        []float32
		keep          []Absence
	}{
		{&Image{I16: []int16{-32760, 32760, -3}}, &Image{I16: []int16{-32768, 32767, -1}}, []float32{-9, 9, 1.6}, nil},
		{&Image{U16: []uint16{0, 2, 5}, NoData: new(0.)}, &Image{U16: []uint16{0, 1, 5}},
			[]float32{4, -7, 3}, []Absence{0, 0, 1}},
		{&Image{U16: []uint16{4090, 1, 1}, MaxValue: 4095}, &Image{U16: []uint16{4095, 0, 1}},
			[]float32{9, -9, 0.4}, nil},
		{&Image{I64: []int64{1<<60 + 1, 5, -5}}, &Image{I64: []int64{1<<60 + 2, math.MaxInt64, math.MinInt64}},
			[]float32{1, 1e19, -1e19}, nil},
		{&Image{U64: []uint64{math.MaxUint64 - 1, 5, 5}}, &Image{U64: []uint64{math.MaxUint64 - 1, math.MaxUint64, 3}},
			[]float32{0, 1e20, -2}, nil},
		{&Image{F32: []float32{nan, -3e38, 1}, NoData: new(0.)}, &Image{F32: []float32{nan, -3e38, 1}},
			[]float32{1, 3e38, -1}, nil},
	} {
		m := c.before
		m.Width, m.Height, m.Channels = 3, 1, 1
		m.AddRow([][]float32{c.change}, 1, 0, 0, c.keep)
		if !slices.Equal(m.store().bytes(), c.after.store().bytes()) {
			t.Errorf("%v: got %+v", m.Depth(), m.store())
		}
	}
}

func TestChannelsComeOutAndGoBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		m := measurements(t)
		out := m.blank(m.Width, m.Height)
		for c := range m.Channels {
			channel := m.Channel(c)
			out.SetChannel(c, channel)
			if channel.Validate() != nil || channel.store().value(0) != m.store().value(c) {
				t.Fatalf("channel %d is %+v", c, channel)
			}
		}
		if !reflect.DeepEqual(out, m) {
			t.Fatal("the channels do not make up the image")
		}
	})
}

func TestBayerPatternFollowsThePixels(t *testing.T) {
	for orientation := range 9 {
		m := filledWith(New(5, 4, 1, false, Uint8), func(i int) float64 { return float64(GRBG.Colour(i%5, i/5)) })
		m.Meta = Metadata{Bayer: GRBG, Orientation: orientation}
		m = m.Upright().Crop(image.Rect(1, 0, 9, 9))
		for i, colour := range m.U8 {
			if m.Meta.Bayer.Colour(i%m.Width, i/m.Width) != int(colour) {
				t.Fatalf("orientation %d gives %s for %v", orientation, m.Meta.Bayer, m.U8)
			}
		}
	}
}

// BenchmarkRows times a pass over 12 megapixels in pieces of a tile's width.
func BenchmarkRows(b *testing.B) {
	const piece = 504
	bytes, planes := scene(4032, 3024, 3), newPlanes(3, piece)
	for _, m := range []*Image{bytes, bytes.Convert(Uint16), bytes.Convert(Float32)} {
		r, small := m.Range(), m.Crop(image.Rect(0, 2000, 128, 2128))
		for name, work := range map[string]func(x, y int){
			"ReadRow":   func(x, y int) { m.ReadRow(planes, x, y) },
			"ReadRowIn": func(x, y int) { m.ReadRowIn(r, planes, x, y) },
			"AddRow":    func(x, y int) { m.AddRow(planes, 0, x, y, nil) },
			"ReadRow and WriteRow": func(x, y int) {
				m.ReadRow(planes, x, y)
				m.WriteRow(planes, x, y)
			},
		} {
			b.Run(m.Depth().String()+"/"+name, func(b *testing.B) {
				for b.Loop() {
					for i := range m.Width * m.Height / piece {
						work(i*piece%m.Width, i*piece/m.Width)
					}
				}
			})
		}
		for name, m := range map[string]*Image{"Range": m, "Range of 128x128": small} {
			b.Run(m.Depth().String()+"/"+name, func(b *testing.B) {
				for b.Loop() {
					m.Range()
				}
			})
		}
	}
}
