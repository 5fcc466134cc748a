package synth

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// draw returns a grey float image.
func draw(width, height int, shade func(x, y float64) float64) *raster.Image {
	m := raster.New(width, height, 1, false, raster.Float32)
	for i := range m.F32 {
		m.F32[i] = float32(shade(float64(i%width), float64(i/width)))
	}
	return m
}

// discs is bright discs on a dark ground that lightens to the right, so that it
// does not tile.
func discs(side int) *raster.Image {
	rng, centres := rand.New(rand.NewPCG(1, 2)), [][2]float64{}
	for range side * side / 160 {
		centres = append(centres, [2]float64{rng.Float64() * float64(side), rng.Float64() * float64(side)})
	}
	return draw(side, side, func(x, y float64) float64 {
		shade := 0.1 + 0.2*x/float64(side)
		if slices.ContainsFunc(centres, func(c [2]float64) bool { return math.Hypot(x-c[0], y-c[1]) < 4 }) {
			shade = 0.8
		}
		return shade + 0.02*rng.NormFloat64()
	})
}

// stripes is noisy rows with the given period.
func stripes(side int, period float64) *raster.Image {
	rng := rand.New(rand.NewPCG(3, 4))
	return draw(side, side, func(_, y float64) float64 {
		return 0.5 + 0.3*math.Cos(2*math.Pi*y/period) + 0.03*rng.NormFloat64()
	})
}

func values(m *raster.Image) (x []float64) {
	for _, v := range m.Convert(raster.Float32).F32 {
		x = append(x, float64(v))
	}
	return x
}

// steps returns the differences between pixels of a grey image and those to their right.
func steps(m *raster.Image) (d []float64) {
	x := values(m)
	for i := range x {
		if (i+1)%m.Width != 0 {
			d = append(d, x[i+1]-x[i])
		}
	}
	return d
}

func within(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4g, want %.4g ± %.2g", what, got, want, tolerance)
	}
}

func reopen(model *prior.Model) *prior.Model {
	var file bytes.Buffer
	must(0, model.Write(&file))
	return must(prior.Read(bytes.NewReader(file.Bytes()), int64(file.Len())))
}

func TestTilesKeepTheStatisticsAndWrap(t *testing.T) {
	exemplar, opts := discs(64), Options{Width: 101, Height: 90, Tile: true}
	model := reopen(must(Train(t.Context(), dataset.SetOf(exemplar), TrainOptions{})))
	for name, m := range map[string]*raster.Image{
		"exemplar": must(FromExemplar(t.Context(), exemplar, opts)),
		"model":    must(FromModel(t.Context(), model, opts)),
	} {
		x, d := values(m), steps(m)
		within(t, name+": mean", stat.Mean(x, nil), stat.Mean(values(exemplar), nil), 0.02)
		within(t, name+": detail", stat.StdDev(d, nil)/stat.StdDev(steps(exemplar), nil), 1, 0.12)
		// A Gaussian field would have none.
		within(t, name+": kurtosis of steps", stat.ExKurtosis(d, nil)/stat.ExKurtosis(steps(exemplar), nil), 1, 0.5)
		var across, down []float64
		for y := range m.Height {
			across = append(across, x[y*m.Width]-x[(y+1)*m.Width-1])
		}
		for i := range m.Width {
			down = append(down, x[i]-x[len(x)-m.Width+i])
		}
		// Unrelated pixels would differ by 2.4 times as much as neighbours.
		if seam := stat.StdDev(append(across, down...), nil) / stat.StdDev(d, nil); seam > 1.5 {
			t.Errorf("%s: steps over the edge are %.2f times those inside", name, seam)
		}
	}
}

// rowShare returns the share of a grey image's variance that its rows' means have.
func rowShare(m *raster.Image) float64 {
	var means []float64
	for row := range slices.Chunk(values(m), m.Width) {
		means = append(means, stat.Mean(row, nil))
	}
	return stat.PopVariance(means, nil) / stat.PopVariance(values(m), nil)
}

func TestRowsStayStraightFarBeyondTheExemplar(t *testing.T) {
	for _, tile := range []bool{false, true} {
		m := must(FromExemplar(t.Context(), stripes(48, 9.3), Options{Width: 400, Height: 50, Tile: tile, Seed: 5}))
		within(t, "share of the rows", rowShare(m), 1, 0.07)
	}
}

func TestWavesFindAPlantedFrequency(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	noise := func(_, _ float64) float64 { return rng.NormFloat64() }
	if waves := findWaves(must(toPicture(onFullScale(draw(48, 40, noise)), 1)), freePeriod); waves != nil {
		t.Errorf("noise has the waves %v", waves)
	}
	planted := draw(48, 40, func(x, y float64) float64 {
		return 2*math.Sin(2*math.Pi*(0.113*x+0.171*y)) + noise(x, y)/2
	})
	w := findWaves(must(toPicture(onFullScale(planted), 1)), freePeriod)[0]
	within(t, "X", w.X, 0.113, 0.001)
	within(t, "Y", w.Y, 0.171, 0.001)
	within(t, "Sin", float64(w.Sin[0]), 2, 0.15)
}

func TestFieldHasTheExemplarsVariance(t *testing.T) {
	top := must(toPicture(onFullScale(stripes(48, 5)), 1))
	c, err := newCanvas(t.Context(), Options{Width: 200, Height: 200}, 1, side, 0)
	if err != nil {
		t.Fatal(err)
	}
	must(0, c.drawField(learnField([]picture{top}, nil), nil))
	_, want := top.moments()
	_, got := c.moments()
	within(t, "ratio of deviations", float64(got[0]/want[0]), 1, 0.1)
}

// The fixture was written by the first release, from stripes(24, 6). It must open
// in every later one, and never be made again.
func TestFirstModelFileStillWorks(t *testing.T) {
	m := must(FromModel(t.Context(), must(prior.ReadFile("testdata/stripes-1.prior")), Options{Width: 64, Height: 48}))
	within(t, "share of the rows", rowShare(m), 1, 0.07)
	within(t, "deviation", stat.StdDev(values(m), nil), 0.3/math.Sqrt2, 0.02)
}

func TestSeedAloneDecides(t *testing.T) {
	run := func(threads int, seed uint64) []float32 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		opts := Options{Width: 50, Height: 70, Seed: seed}
		model := must(Train(t.Context(), dataset.SetOf(discs(32)), TrainOptions{}))
		return append(must(FromExemplar(t.Context(), discs(48), opts)).F32,
			must(FromModel(t.Context(), model, opts)).F32...)
	}
	first := run(1, 7)
	if !slices.Equal(first, run(3, 7)) {
		t.Error("the number of threads changes the result")
	}
	if slices.Equal(first, run(1, 8)) {
		t.Error("the seed does not change the result")
	}
}

// cutOut is red discs on a transparent ground, whose hidden colour is given.
func cutOut(hidden uint16) *raster.Image {
	m := raster.New(40, 40, 3, true, raster.Uint16)
	m.Meta.ICC, m.Meta.EXIF = []byte("profile"), []byte("where it was taken")
	for i, v := range discs(40).F32 {
		copy(m.U16[4*i:], []uint16{0, hidden, 0, 0})
		if v > 0.5 {
			copy(m.U16[4*i:], []uint16{uint16(v * 65535), 0, 0, 65535})
		}
	}
	return m
}

func TestSampleTypeAlphaAndProfileCarryOver(t *testing.T) {
	opts := Options{Width: 48, Height: 40}
	direct := must(FromExemplar(t.Context(), cutOut(0), opts))
	if !reflect.DeepEqual(direct, must(FromExemplar(t.Context(), cutOut(65535), opts))) {
		t.Error("a colour that cannot be seen changes the result")
	}
	model := reopen(must(Train(t.Context(), dataset.SetOf(cutOut(65535)), TrainOptions{})))
	for _, m := range []*raster.Image{direct, must(FromModel(t.Context(), model, opts))} {
		if m.Depth() != raster.Uint16 || !m.Alpha || m.Channels != 3 || string(m.Meta.ICC) != "profile" ||
			m.Meta.EXIF != nil {
			t.Fatalf("got %v, alpha %t, %d channels, %+v", m.Depth(), m.Alpha, m.Channels, m.Meta)
		}
		var clear, opaque float64
		for pixel := range slices.Chunk(m.U16, 4) {
			switch {
			case pixel[1] != 0:
				t.Fatalf("pixel %v has green in it", pixel)
			case pixel[3] == 0:
				clear++
			case pixel[3] == 65535:
				opaque++
			}
		}
		if opaque < 100 || clear+opaque < 0.8*48*40 {
			t.Errorf("only %g pixels are clear, and %g opaque", clear, opaque)
		}
	}
}

func TestGreyStoredAsColourGivesTheSame(t *testing.T) {
	grey, colour := discs(32).Convert(raster.Uint8), raster.New(32, 32, 3, true, raster.Uint8)
	for i, v := range grey.U8 {
		copy(colour.U8[4*i:], []uint8{v, v, v, 255})
	}
	opts := Options{Width: 30, Height: 30}
	a, b := must(FromExemplar(t.Context(), grey, opts)), must(FromExemplar(t.Context(), colour, opts))
	for i, v := range a.U8 {
		if !slices.Equal(b.U8[4*i:][:4], []uint8{v, v, v, 255}) {
			t.Fatalf("pixel %d is %v, but %d from the grey file", i, b.U8[4*i:][:4], v)
		}
	}
}

func TestConstantExemplarGivesItsColour(t *testing.T) {
	for _, level := range []float64{0, 0.7} {
		exemplar := draw(50, 50, func(_, _ float64) float64 { return level }).Convert(raster.Uint16)
		m := must(FromExemplar(t.Context(), exemplar, Options{Width: 60, Height: 33}))
		if slices.Min(m.U16) != exemplar.U16[0] || slices.Max(m.U16) != exemplar.U16[0] {
			t.Errorf("%d became %d to %d", exemplar.U16[0], slices.Min(m.U16), slices.Max(m.U16))
		}
	}
}

func TestBlendHasTheAverageColour(t *testing.T) {
	dark, light := discs(32), stripes(40, 6)
	model := must(Train(t.Context(), dataset.SetOf(dark, light), TrainOptions{}))
	m := must(FromModel(t.Context(), model, Options{Width: 80, Height: 80}))
	within(t, "mean", stat.Mean(values(m), nil), (stat.Mean(values(dark), nil)+0.5)/2, 0.02)
	within(t, "detail across", stat.Variance(steps(m), nil)/stat.Variance(steps(dark), nil), 0.45, 0.3)
}

func TestFillContinuesThePatternAndKeepsTheRest(t *testing.T) {
	whole := stripes(64, 9.3)
	mask := draw(64, 64, func(x, y float64) float64 { return max(0, min(1, 13-max(math.Abs(x-30), math.Abs(y-34)))) })
	damaged := whole.Clone()
	for i, v := range mask.F32 {
		damaged.F32[i] += 9 * v
	}
	filled := must(Fill(t.Context(), damaged, mask, Options{}))
	if !slices.Equal(filled.F32, must(Fill(t.Context(), whole, mask, Options{})).F32) {
		t.Error("what is in the hole changes the result")
	}
	var misses []float64
	for i, v := range mask.F32 {
		if v > 0 {
			misses = append(misses, float64(filled.F32[i]-whole.F32[i]))
		} else if filled.F32[i] != whole.F32[i] {
			t.Fatalf("pixel %d, outside the hole, changed", i)
		}
	}
	within(t, "error, of which 0.04 is noise,", stat.StdDev(misses, nil), 0.04, 0.03)
}

func TestErrorsNameTheCause(t *testing.T) {
	flat := func(side int, v float64) *raster.Image {
		return draw(side, side, func(_, _ float64) float64 { return v })
	}
	cause := func(_ *raster.Image, err error) error { return err }
	ctx, exemplar := t.Context(), discs(32)
	for want, err := range map[string]error{
		"at least 16x16":      cause(FromExemplar(ctx, discs(15), Options{})),
		"cannot make 40000x1": cause(FromExemplar(ctx, exemplar, Options{Width: 40000, Height: 1})),
		"cannot make 20000x2": cause(FromExemplar(ctx, exemplar, Options{Width: 20000, Height: 20000})),
		"cannot make -1x":     cause(FromExemplar(ctx, exemplar, Options{Width: -1})),
		"without a hole":      cause(FromExemplar(ctx, flat(32, math.NaN()), Options{})),
		"the mask has 20x20":  cause(Fill(ctx, exemplar, flat(20, 1), Options{})),
		"marks no hole":       cause(Fill(ctx, exemplar, flat(32, 0), Options{})),
		"too little is left":  cause(Fill(ctx, exemplar, flat(32, 1), Options{})),
		"cannot synthesize":   cause(FromModel(ctx, &prior.Model{Params: new(prior.Stack)}, Options{})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := FromExemplar(ctx, exemplar, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gives %v", err)
	}
}

func TestAnyShapeStaysInTheExemplarsRange(t *testing.T) {
	defer fewChecks(12)()
	property.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		density := rapid.SampledFrom([]float64{0.002, 0.1, 1}).Draw(t, "density")
		scale := rapid.SampledFrom([]float64{1e-9, 1, 1e9}).Draw(t, "scale")
		exemplar := draw(rapid.IntRange(16, 60).Draw(t, "width"), rapid.IntRange(16, 60).Draw(t, "height"),
			func(_, _ float64) float64 {
				return scale * (1 + max(0, density-rng.Float64())/density)
			})
		opts := Options{Width: rapid.IntRange(1, 70).Draw(t, "new width"),
			Height: rapid.IntRange(1, 70).Draw(t, "new height"), Tile: rapid.Bool().Draw(t, "tile")}
		results := []*raster.Image{must(FromExemplar(t.Context(), exemplar, opts))}
		if model, err := Train(t.Context(), dataset.SetOf(exemplar), TrainOptions{}); !errors.Is(err,
			dataset.ErrNoImages) {
			results = append(results, must(FromModel(t.Context(), must(model, err), opts)))
		}
		for _, m := range results {
			low, high := float64(slices.Min(m.F32))/scale, float64(slices.Max(m.F32))/scale
			if m.Width != opts.Width || m.Height != opts.Height || !(low > 0.999 && high < 2.001) {
				t.Fatalf("%dx%d pixels from %g to %g", m.Width, m.Height, low, high)
			}
		}
	})
}

// fewChecks limits rapid to n cases, until the result is called.
func fewChecks(n int) func() {
	checks := flag.Lookup("rapid.checks").Value
	before := checks.String()
	if before == flag.Lookup("rapid.checks").DefValue {
		must(0, checks.Set(strconv.Itoa(n)))
	}
	return func() { must(0, checks.Set(before)) }
}

func TestMeasurementsKeepTheirTypeAndGaps(t *testing.T) {
	const side, floor, noData = 48, 2e9, -9999
	m, mask := raster.New(side, side, 1, false, raster.Int32), raster.New(side, side, 1, false, raster.Uint8)
	for i := range m.I32 {
		m.I32[i] = floor + int32(i*i%97)
	}
	m.NoData, m.I32[5], mask.U8[20*side+20] = new(float64(noData)), noData, 255
	m.I32[9*side+9] = 0 // an outlier
	m.Meta.XMP = []byte(`<a><mwg-rs:Regions>Ann</mwg-rs:Regions></a>`)
	texture, err := FromExemplar(t.Context(), m, Options{Width: 32, Height: 32})
	if err != nil {
		t.Fatal(err)
	}
	if low, high := slices.Min(texture.I32), slices.Max(texture.I32); low < floor-50 ||
		high > floor+150 || high-low < 50 {
		t.Errorf("the texture runs from %d to %d", low, high)
	}
	filled, err := Fill(t.Context(), m, mask, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if v := filled.I32[20*side+20]; v < floor-50 || v > floor+150 ||
		!slices.Equal(filled.I32[:20*side], m.I32[:20*side]) ||
		string(filled.Meta.XMP) != "<a></a>" {
		t.Errorf("the hole holds %d, or another pixel changed, or %s remains", v, filled.Meta.XMP)
	}
}
