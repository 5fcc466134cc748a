package synth

import (
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

const stoneRadius = 6

// stones is a material of round stones that do not touch.
type stones struct{ albedo, normals, height, labels *raster.Image }

func newStones(side int) stones {
	s := stones{raster.New(side, side, 3, false, raster.Uint8), raster.New(side, side, 3, false, raster.Uint16),
		raster.New(side, side, 1, false, raster.Float32), raster.New(side, side, 1, false, raster.Uint8)}
	rng, centres := rand.New(rand.NewPCG(5, 6)), []image.Point{}
	near := func(p image.Point, reach float64) int {
		return slices.IndexFunc(centres, func(c image.Point) bool {
			return math.Hypot(float64(p.X-c.X), float64(p.Y-c.Y)) < reach
		})
	}
	for range side {
		if p := image.Pt(rng.IntN(side), rng.IntN(side)); near(p, 2*stoneRadius+3) < 0 {
			centres = append(centres, p)
		}
	}
	for i := range side * side {
		p, colour, normal := image.Pt(i%side, i/side), [3]int{50, 45, 40}, [3]float64{0, 0, 1}
		if k := near(p, stoneRadius); k >= 0 {
			x, y := float64(p.X-centres[k].X)/(stoneRadius+1), float64(p.Y-centres[k].Y)/(stoneRadius+1)
			colour = [3]int{130 + k*37%100, 130 + k*59%100, 130 + k*71%100}
			normal = [3]float64{x, -y, math.Sqrt(1 - x*x - y*y)}
			s.height.F32[i], s.labels.U8[i] = float32(20*normal[2]), uint8(5*k+5)
		}
		for c := range 3 {
			s.albedo.U8[3*i+c], s.normals.U16[3*i+c] = uint8(colour[c]+rng.IntN(9)), uint16(32767*(normal[c]+1))
		}
	}
	return s
}

// mapped returns a grey 16-bit map that is a function of an 8-bit colour image.
func mapped(albedo *raster.Image, f func(r, g, b float64) float64) *raster.Image {
	m := raster.New(albedo.Width, albedo.Height, 1, false, raster.Uint16)
	for i := range m.U16 {
		p := albedo.U8[3*i:]
		m.U16[i] = uint16(65535 * f(float64(p[0])/255, float64(p[1])/255, float64(p[2])/255))
	}
	return m
}

func TestMapsStayAlignedInTheirOwnSamples(t *testing.T) {
	s := newStones(112)
	rough := func(r, g, _ float64) float64 { return 0.5 + 0.5*math.Sin(9*r-4*g) }
	maps := []*raster.Image{s.albedo, s.normals, s.height, s.labels, mapped(s.albedo, rough)}
	for name, results := range map[string][]*raster.Image{
		"new":     must(FromMaps(t.Context(), maps, Options{Width: 150, Height: 130, Tile: true})),
		"wrapped": must(Wrap(t.Context(), maps, Options{})),
	} {
		for i, m := range results {
			if m.Depth() != maps[i].Depth() || m.Channels != maps[i].Channels || m.Bounds() != results[0].Bounds() {
				t.Fatalf("%s: map %d is %v, with %d channels in %v", name, i, m.Depth(), m.Channels, m.Bounds())
			}
		}
		var tilts []float64
		for n := range slices.Chunk(values(results[1]), 3) {
			tilt := math.Hypot(2*n[0]-1, 2*n[1]-1)
			within(t, name+": length of a normal", math.Hypot(tilt, 2*n[2]-1), 1, 1e-4)
			tilts = append(tilts, tilt)
		}
		stone := values(mapped(results[0], func(r, _, _ float64) float64 { return math.Round(r + 0.15) }))
		within(t, name+": height against colour", stat.Correlation(values(results[2]), stone, nil), 1, 0.04)
		within(t, name+": tilt against colour", stat.Correlation(tilts, stone, nil), 0.93, 0.04)
		within(t, name+": a function of the colour",
			stat.Correlation(values(results[4]), values(mapped(results[0], rough)), nil), 1, 0.03)
		if slices.ContainsFunc(results[3].U8, func(label uint8) bool { return label%5 != 0 }) {
			t.Errorf("%s: labels were mixed", name)
		}
	}
}

func TestFiltersOfTheColoursStayThose(t *testing.T) {
	// filtered returns a function of the brightness in each 5x5 square of a tile.
	filtered := func(m *raster.Image, f func(at func(dx, dy int) float64) float64) *raster.Image {
		grey, n := values(mapped(m, func(r, g, b float64) float64 { return (r + g + b) / 3 })), m.Width
		out := raster.New(n, n, 1, false, raster.Float32)
		for i := range out.F32 {
			out.F32[i] = float32(f(func(dx, dy int) float64 { return grey[(i/n+dy+n)%n*n+(i%n+dx+n)%n] }))
		}
		return out
	}
	albedo := testimage.Leaves(200, 200, 3, 1).Convert(raster.Uint8)
	for name, f := range map[string]func(func(int, int) float64) float64{
		"edges": func(at func(int, int) float64) float64 {
			return math.Hypot(at(1, 0)-at(-1, 0), at(0, 1)-at(0, -1))
		},
		"cavities": func(at func(int, int) float64) (depth float64) {
			for i := range 25 {
				depth += (at(i%5-2, i/5-2) - at(0, 0)) / 25
			}
			return depth
		},
	} {
		made := filtered(albedo, f).Crop(albedo.Bounds().Inset(2))
		maps := []*raster.Image{albedo.Crop(albedo.Bounds().Inset(2)), made}
		results := must(FromMaps(t.Context(), maps, Options{Width: 100, Height: 100, Tile: true}))
		within(t, name, stat.Correlation(values(results[1]), values(filtered(results[0], f)), nil), 1, 0.02)
	}
}

func TestNormalsStayTheSlopesOfTheHeight(t *testing.T) {
	normalsOf := func(height *raster.Image) *raster.Image {
		n, m := height.Width, raster.New(height.Width, height.Width, 3, false, raster.Float32)
		at := func(x, y int) float64 { return float64(height.F32[(y+n)%n*n+(x+n)%n]) }
		for i := range n * n {
			x, y := i%n, i/n
			v := r3.Unit(r3.Vec{X: at(x-1, y) - at(x+1, y), Y: at(x, y+1) - at(x, y-1), Z: 0.7})
			copy(m.F32[3*i:], []float32{float32(v.X), float32(v.Y), float32(v.Z)})
		}
		return m
	}
	height := discs(64)
	maps := []*raster.Image{litGrain(64, 64), normalsOf(height), height}
	results := must(FromMaps(t.Context(), maps, Options{Width: 80, Height: 80, Tile: true}))
	within(t, "distance", floats.Distance(values(results[1]), values(normalsOf(results[2])), 2)/80, 0, 0.04)
}

func TestMapOfAnotherSizeIsNamed(t *testing.T) {
	_, err := FromMaps(t.Context(), []*raster.Image{discs(32), discs(32), discs(33)}, Options{})
	if culprit, ok := errors.AsType[*MapError](err); !ok || culprit.Index != 2 {
		t.Errorf("got %v", err)
	}
}

// patchAreas returns the areas of the connected bright patches that do not touch the image's edge.
func patchAreas(m *raster.Image) (areas []int) {
	red := values(mapped(m, func(r, _, _ float64) float64 { return r }))
	for first := range red {
		area, inner := 0, true
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			if i := queue[0]; red[i] > 0.35 {
				red[i], area = 0, area+1
				inner = inner && image.Pt(i%m.Width, i/m.Width).In(m.Bounds().Inset(1))
				queue = append(queue, max(i-1, 0), max(i-m.Width, 0), min(i+1, len(red)-1), min(i+m.Width, len(red)-1))
			}
		}
		if area > 0 && inner {
			areas = append(areas, area)
		}
	}
	return areas
}

func TestStonesStayWhole(t *testing.T) {
	exemplar := newStones(160).albedo
	want := slices.Max(patchAreas(exemplar))
	areas := patchAreas(must(FromExemplar(t.Context(), exemplar, Options{Width: 300, Height: 300})))
	var cut, touching float64
	for _, area := range areas {
		if area < want-want/20 {
			cut++
		} else if area > want+want/20 {
			touching++
		}
	}
	within(t, "share of cut stones", cut/float64(len(areas)), 0, 0.05)
	within(t, "share of stones that lie on another", touching/float64(len(areas)), 0, 0.2)
}

// blotches returns the deviation between the means of the 16x16 blocks of a grey image.
func blotches(m *raster.Image) float64 {
	var means []float64
	for i := range m.Width / 16 * (m.Height / 16) {
		corner := image.Pt(i%(m.Width/16), i/(m.Width/16)).Mul(16)
		means = append(means, stat.Mean(values(m.Crop(image.Rect(0, 0, 16, 16).Add(corner))), nil))
	}
	return stat.StdDev(means, nil)
}

// litGrain is white noise under a light that falls off to the right and to the top and bottom.
func litGrain(width, height int) *raster.Image {
	rng := rand.New(rand.NewPCG(7, 8))
	return draw(width, height, func(x, y float64) float64 {
		return (0.8 - 0.4*x/float64(width) - 0.4*math.Pow(y/float64(height)-0.5, 2)) * (1 + 0.1*rng.NormFloat64())
	})
}

func TestLightIsEvenedUnlessKept(t *testing.T) {
	exemplar := litGrain(96, 96)
	even := must(FromExemplar(t.Context(), exemplar, Options{Width: 128, Height: 128}))
	within(t, "mean", stat.Mean(values(even), nil), stat.Mean(values(exemplar), nil), 0.005)
	within(t, "blotches, of which the grain has 0.004,", blotches(even), 0.004, 0.002)
	model := must(Train(t.Context(), dataset.SetOf(litGrain(48, 48)), TrainOptions{Steps: 1}))
	within(t, "blotches of a model", blotches(must(FromModel(t.Context(), model, Options{Width: 64, Height: 64}))),
		0.004, 0.004)
	kept := must(FromExemplar(t.Context(), exemplar, Options{Width: 128, Height: 128, KeepLight: true}))
	within(t, "blotches that are kept", blotches(kept), blotches(exemplar), 0.03)
}

func TestPlanksAndHuesAreNoLight(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	planks, hues := raster.New(64, 64, 3, false, raster.Uint8), raster.New(64, 64, 3, false, raster.Uint8)
	for i := range 64 * 64 {
		tone := [...]uint8{90, 160, 130, 80, 170, 110, 190, 140}[i%64/8] + uint8(rng.IntN(20))
		copy(planks.U8[3*i:], []uint8{tone, tone - 20, tone - 50})
		copy(hues.U8[3*i:], []uint8{200, uint8(3*(i/64) + rng.IntN(20)), uint8(rng.IntN(20))})
	}
	for name, m := range map[string]*raster.Image{"planks": planks, "red to yellow": hues} {
		if findLight(newLayer(m, true).planes, []int{0, 1, 2}) != nil {
			t.Errorf("%s: taken for light", name)
		}
	}
}

func TestWrapKeepsTheInsideAndTiles(t *testing.T) {
	m := litGrain(120, 96)
	wrapped, inside := must(Wrap(t.Context(), []*raster.Image{m}, Options{}))[0], m.Bounds().Inset(96/8)
	if !slices.Equal(wrapped.Crop(inside).F32, m.Crop(inside).F32) {
		t.Error("pixels outside the band changed")
	}
	left, right := values(wrapped.Crop(image.Rect(0, 0, 1, 96))), values(wrapped.Crop(image.Rect(119, 0, 120, 96)))
	within(t, "step over the edge, which was 0.4,", stat.Mean(left, nil)-stat.Mean(right, nil), 0, 0.04)
	within(t, "grain", stat.StdDev(steps(wrapped), nil)/stat.StdDev(steps(m), nil), 1, 0.1)
}

func TestMaterialsOfAnyShapeWork(t *testing.T) {
	defer fewChecks(25)()
	property.Check(t, func(t *rapid.T) {
		width, height := rapid.IntRange(16, 90).Draw(t, "width"), rapid.IntRange(16, 90).Draw(t, "height")
		period, slant := rapid.Float64Range(3, 40).Draw(t, "period"), rapid.Float64Range(-2, 2).Draw(t, "slant")
		waves := draw(width, height, func(x, y float64) float64 {
			return 0.5 + 0.4*math.Sin(2*math.Pi*(y+slant*x)/period)
		})
		maps := []*raster.Image{waves, litGrain(width, height), raster.New(width, height, 3, true, raster.Uint8)}
		opts := Options{Width: rapid.IntRange(1, 90).Draw(t, "new width"), Seed: rapid.Uint64().Draw(t, "seed"),
			Height: rapid.IntRange(1, 90).Draw(t, "new height"), Tile: rapid.Bool().Draw(t, "tile")}
		for i, m := range append(must(FromMaps(t.Context(), maps, opts)), must(Wrap(t.Context(), maps, opts))...) {
			if x := values(m); !(slices.Min(x) > -0.1 && slices.Max(x) < 1.3) {
				t.Fatalf("result %d runs from %g to %g", i, slices.Min(x), slices.Max(x))
			}
		}
	})
}
