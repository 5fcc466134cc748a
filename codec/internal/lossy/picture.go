package lossy

import (
	"context"
	"image"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/progress"
)

// Rows reads or writes pixels from (x, y) to the right, in a slice for each channel. The picture's range is
// 0 to 1, and some values may lie outside it.
type Rows func(channels [][]float32, x, y int)

// A Picture has one channel, or red, green and blue.
type Picture struct {
	Size     image.Point
	Channels int
	// Read gives an encoder the source, and may be called from several goroutines.
	Read Rows
	// NewSink returns what takes the decoded pixels in one goroutine. It may change them.
	NewSink func() Rows
}

// Settings are those of an encoder.
type Settings struct {
	// Step is that of the quantizer, as a share of the range.
	Step   float64
	Tuning *Tuning
	Effort int
	// Drawn switches on the tools for text and graphics.
	Drawn bool
	// JPEG, unless nil, lets trees be coded as the JPEG blocks that they once were.
	JPEG     JPEGHistory
	Progress progress.Func
}

const (
	// A tile's sides are multiples of tileUnit, up to MaxTileSide.
	tileUnit    = 64
	MaxTileSide = 2048
	// photoTileSide keeps the cores busy, although each tile starts with nothing to predict from. In drawn
	// pictures, copies gain more from the largest tiles.
	photoTileSide = 768
	// A photograph that fits in one is halved all the same, for a second core, if it has more than leastHalved
	// pixels. That costs 0.4% in size, which the highest efforts do not give away.
	leastHalved, leastEffortForOneTile = 512 * 512, 8
	// The step is 2^(3 - n/stepsInOctave) for a number n up to maxStep.
	stepsInOctave, maxStep = 512, 1<<14 - 1
)

// A header starts a picture's data.
type header struct {
	size, tileSize image.Point
	channels       int
	step           int
	tuning         *Tuning
	drawn          bool
	// filter is the number of the post-filter, or zero.
	filter int
	// origin is the colour that is coded as zero, in 255ths of the range.
	origin []byte
	// jpeg has a table for each plane, or is nil. With it, the planes are JPEG's.
	jpeg []jpegTable
}

// jpegFlag follows those of the tuning, of copies and of the post-filter.
const jpegFlag = 16

var jpegOrigin = []byte{128, 128, 128}

func newHeader(m *Model, p Picture, s Settings) header {
	h := header{size: p.Size, channels: p.Channels, tuning: s.Tuning, drawn: s.Drawn}
	h.step = min(max(int(math.Round((3-math.Log2(s.Step))*stepsInOctave)), 0), maxStep)
	h.filter = min(s.effort().filter, len(m.Filters))
	most := []int{photoTileSide, MaxTileSide}[rangecoder.Count(s.Drawn)]
	tiles := image.Pt(parts(p.Size.X, most), parts(p.Size.Y, most))
	if tiles == image.Pt(1, 1) && !s.Drawn && s.Effort < leastEffortForOneTile && p.Size.X*p.Size.Y > leastHalved {
		tiles = []image.Point{{2, 1}, {1, 2}}[rangecoder.Count(p.Size.Y > p.Size.X)]
	}
	h.tileSize = image.Pt(parts(p.Size.X, tiles.X*tileUnit), parts(p.Size.Y, tiles.Y*tileUnit)).Mul(tileUnit)
	if s.JPEG != nil && s.JPEG.pays(&h) {
		h.jpeg, h.origin = slices.Clone(s.JPEG), jpegOrigin[:p.Channels]
		return h
	}
	first := [][]float32{{0}, {0}, {0}}[:p.Channels]
	p.Read(first, 0, 0)
	for _, v := range first {
		h.origin = append(h.origin, byte(min(max(v[0], 0), 1)*math.MaxUint8+0.5))
	}
	return h
}

// parts returns how many pieces of a size it takes to cover n.
func parts(n, size int) int { return (n + size - 1) / size }

func (h *header) bytes() []byte {
	flags := rangecoder.Count(h.tuning.Varies()) | rangecoder.Count(h.drawn)<<1 | h.filter<<2
	flags |= jpegFlag * rangecoder.Count(h.jpeg != nil)
	data := wire.AppendNumbers(nil, flags, h.step, h.tileSize.X/tileUnit, h.tileSize.Y/tileUnit)
	if h.jpeg == nil {
		return append(data, h.origin...)
	}
	coder := rangecoder.NewEncoder()
	codeTables(&coder, h.jpeg)
	return wire.AppendSection(data, coder.Finish())
}

func parseHeader(from *wire.Parser, m *Model, p Picture) header {
	flags := from.Number(0, 2*jpegFlag-1)
	h := header{size: p.Size, channels: p.Channels, tuning: []*Tuning{PSNR, Looks}[flags&1], drawn: flags&2 != 0}
	h.filter, h.step = flags>>2&3, from.Number(0, maxStep)
	from.Failed = from.Failed || h.filter > len(m.Filters)
	h.tileSize = image.Pt(from.Number(1, MaxTileSide/tileUnit), from.Number(1, MaxTileSide/tileUnit)).Mul(tileUnit)
	if flags&jpegFlag == 0 {
		h.origin = from.Take(p.Channels)
		return h
	}
	h.jpeg, h.origin = make([]jpegTable, p.Channels), jpegOrigin[:p.Channels]
	codeTables(new(rangecoder.NewDecoder(from.Section())), h.jpeg)
	return h
}

// grid cuts the picture into rectangles of a size, row by row. Those at the far edges are smaller.
type grid struct{ size, unit image.Point }

func (g grid) across() int { return parts(g.size.X, g.unit.X) }
func (g grid) count() int  { return g.across() * parts(g.size.Y, g.unit.Y) }

func (g grid) rectangle(i int) image.Rectangle {
	at := image.Pt(i%g.across()*g.unit.X, i/g.across()*g.unit.Y)
	return image.Rectangle{at, at.Add(g.unit)}.Intersect(image.Rectangle{Max: g.size})
}

// under lists the rectangles that meet r.
func (g grid) under(r image.Rectangle) (list []int) {
	r = r.Intersect(image.Rectangle{Max: g.size})
	for y := r.Min.Y / g.unit.Y; y*g.unit.Y < r.Max.Y; y++ {
		for x := r.Min.X / g.unit.X; x*g.unit.X < r.Max.X; x++ {
			list = append(list, y*g.across()+x)
		}
	}
	return list
}

func (h *header) tiles() grid   { return grid{h.size, h.tileSize} }
func (h *header) regions() grid { return grid{h.size, image.Pt(regionSide, regionSide)} }

// Encode returns the data of a picture, and gives its sinks what that decodes to.
func Encode(ctx context.Context, m *Model, p Picture, settings Settings) ([]byte, error) {
	f := newFrame(m, p, newHeader(m, p, settings))
	f.strengths = make([]byte, f.regions().count()*min(f.filter, 1))
	data, searchers := make([][]byte, len(f.rough)), make([]*searcher, parallel.Workers(math.MaxInt))
	var mu sync.Mutex
	done := 0
	err := f.run(ctx, func(worker, i int, samples [][]float32) *tile {
		if searchers[worker] == nil {
			searchers[worker] = newSearcher(m, f.tuning, settings.effort())
		}
		s := searchers[worker]
		s.setSource(&f.header, p.Read, f.tiles().rectangle(i), samples)
		if settings.keepsTexture() {
			s.emphasize()
		}
		data[i] = s.encode()
		mu.Lock()
		defer mu.Unlock()
		done++
		settings.Progress.Count("coding", done, len(data))
		return s.tile
	})
	all := append(f.bytes(), f.strengths...)
	for _, tile := range data {
		all = wire.AppendSection(all, tile)
	}
	return all, err
}

// Decode gives a picture's sinks its pixels.
func Decode(ctx context.Context, m *Model, p Picture, data []byte) error {
	from := &wire.Parser{Data: data}
	h := parseHeader(from, m, p)
	strengths, sections := from.Take(h.regions().count()*min(h.filter, 1)), [][]byte(nil)
	for len(sections) < h.tiles().count() && !from.Failed {
		sections = append(sections, from.Section())
	}
	if err := from.Finish("its tiles"); err != nil {
		return err
	}
	p.Read = nil
	f, tiles := newFrame(m, p, h), make([]*tile, parallel.Workers(math.MaxInt))
	f.strengths = strengths
	return f.run(ctx, func(worker, i int, samples [][]float32) *tile {
		if tiles[worker] == nil {
			tiles[worker] = newTile(m, h.tuning, false)
		}
		t := tiles[worker]
		t.resize(h.tiles().rectangle(i).Size(), h.channels, samples)
		t.drawn, t.jpegSteps, t.coder = h.drawn, h.jpegSteps(), rangecoder.NewDecoder(sections[i])
		t.code()
		return t
	})
}

// A frame is a picture on its way through the tiles' coders and then, region by region, through the
// post-filter. It keeps only the tiles that some region still needs.
type frame struct {
	header
	picture   Picture
	post      *postFilter // nil for none
	rough     []roughTile
	strengths []byte // by region
}

// A roughTile is decoded, but not filtered.
type roughTile struct {
	samples [][]float32
	stride  int
	steps   stepMap
	// ready is closed once the rest is set. waiting counts the regions that have yet to read it.
	ready   chan struct{}
	waiting atomic.Int32
}

func newFrame(m *Model, p Picture, h header) *frame {
	f := &frame{header: h, picture: p, rough: make([]roughTile, h.tiles().count())}
	if h.filter > 0 {
		f.post = newPostFilter(m.Filters[h.filter-1], &h)
	}
	return f
}

// A job codes a tile or, if it has tiles to wait for, renders a region.
type job struct {
	index int
	tiles []int
}

// plan puts each region after the tiles that it needs, and so many more as keep it from waiting.
func (f *frame) plan() (jobs []job) {
	reach, lag, after := 0, parallel.Workers(len(f.rough))-1, make([][]job, len(f.rough))
	if f.post != nil {
		reach = f.post.reach
	}
	for i := range f.regions().count() {
		tiles := f.tiles().under(f.regions().rectangle(i).Inset(-reach))
		for _, t := range tiles {
			f.rough[t].waiting.Add(1)
		}
		last := min(tiles[len(tiles)-1]+lag, len(after)-1)
		after[last] = append(after[last], job{i, tiles})
	}
	for i := range f.rough {
		f.rough[i].ready = make(chan struct{})
		jobs = append(append(jobs, job{index: i}), after[i]...)
	}
	return jobs
}

// run has code make each tile, in the given memory if it can, and renders the picture.
func (f *frame) run(ctx context.Context, code func(worker, i int, samples [][]float32) *tile) error {
	jobs := f.plan()
	renderers, spare := make([]*renderer, parallel.Workers(len(jobs))), make(chan [][]float32, len(f.rough))
	return parallel.Try(ctx, len(jobs), func(worker, k int) error {
		j := jobs[k]
		if j.tiles == nil {
			var samples [][]float32
			select {
			case samples = <-spare:
			default:
			}
			f.rough[j.index].set(code(worker, j.index, samples))
			close(f.rough[j.index].ready)
			return nil
		}
		for _, t := range j.tiles {
			select {
			case <-f.rough[t].ready:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if renderers[worker] == nil {
			renderers[worker] = f.newRenderer()
		}
		renderers[worker].render(j.index)
		for _, t := range j.tiles {
			if f.rough[t].waiting.Add(-1) == 0 {
				spare <- f.rough[t].samples
				f.rough[t].samples = nil
			}
		}
		return nil
	})
}

func (r *roughTile) set(t *tile) {
	r.samples, r.stride, r.steps = t.samples, t.stride, stepMap{t.steps.cols, slices.Clone(t.steps.thirds)}
}
