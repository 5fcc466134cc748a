package synth

import (
	"context"
	"image"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
)

const (
	// uncovered is the source of a pixel that has none yet.
	uncovered = -1
	// batchSites is how many pieces are chosen at the same prices. More suit more threads, and let
	// the same part of the exemplar be taken more often.
	batchSites = 16
)

// A quilt is a result under way: pieces of an exemplar, each cut to fit those before it (Efros and
// Freeman; Kwatra and others). It holds no colours, only where each pixel comes from.
type quilt struct {
	*index
	ctx           context.Context
	opts          Options
	width, height int
	tiles         bool
	// from holds indices into the exemplar's planes.
	from    []int32
	usage   *usage
	repeats []repeat
	effort  int // how many candidates are cut for each site
}

// newQuilt returns an empty quilt whose pieces are to be about step pixels apart.
func newQuilt(ctx context.Context, m *material, step int, opts Options) (*quilt, error) {
	x, err := newIndex(ctx, m, step)
	if err != nil {
		return nil, err
	}
	return &quilt{index: x, ctx: ctx, opts: opts, width: opts.Width, height: opts.Height, tiles: opts.Tile,
		effort: candidateCount,
		from:   slices.Repeat([]int32{uncovered}, opts.Width*opts.Height), usage: newUsage(ctx, x, m.unknown)}, nil
}

// set gives a pixel its source.
func (q *quilt) set(x, y int, source int32) {
	at := &q.from[y*q.width+x]
	if x%q.sampling == 0 && y%q.sampling == 0 {
		q.usage.replace(*at, source)
	}
	*at = source
}

type interval struct{ from, to int }

// spans covers a side of n pixels by spans that overlap by half. On a tile the last runs over the edge.
func (q *quilt) spans(n int) (spans []interval) {
	overlap := min(q.step, n/2)
	covered, least := n-overlap, 1
	if q.tiles { // no span may meet itself
		overlap, covered, least = min(q.step, n/3), n, min(n, 3)
	}
	count := max((covered-1)/q.step+1, least)
	for i := range count {
		spans = append(spans, interval{i * covered / count, (i+1)*covered/count + overlap})
	}
	return spans
}

// coveringSites returns windows that cover the result, each after those above it and to its left.
func (q *quilt) coveringSites() (sites []image.Rectangle) {
	across, down := q.spans(q.width), q.spans(q.height)
	for diagonal := range len(across) + 2*len(down) {
		for j := max(0, (diagonal-len(across)+2)/2); j < len(down) && 2*j <= diagonal; j++ {
			x, y := across[diagonal-2*j], down[j]
			sites = append(sites, image.Rect(x.from, y.from, x.to, y.to))
		}
	}
	return sites
}

// batches groups sites that do not overlap, and keeps the order of those that do.
func (q *quilt) batches(sites []image.Rectangle) (batches [][]image.Rectangle) {
	// The sites' edges part the result into cells, which each site covers whole or not at all.
	xs, ys := []int{0}, []int{0}
	for _, s := range sites {
		xs, ys = append(xs, inside(s.Min.X, q.width, true), s.Max.X%q.width),
			append(ys, inside(s.Min.Y, q.height, true), s.Max.Y%q.height)
	}
	slices.Sort(xs)
	slices.Sort(ys)
	xs, ys = slices.Compact(xs), slices.Compact(ys)
	cells := func(edges []int, from, to, n int) (covered []int) {
		first, _ := slices.BinarySearch(edges, inside(from, n, true))
		for i := first; edges[i%len(edges)]+i/len(edges)*n < edges[first]+to-from; i++ {
			covered = append(covered, i%len(edges))
		}
		return covered
	}
	busyUntil := make([]int32, len(xs)*len(ys))
	for _, s := range sites {
		columns, rows, b := cells(xs, s.Min.X, s.Max.X, q.width), cells(ys, s.Min.Y, s.Max.Y, q.height), 0
		for _, y := range rows {
			for _, x := range columns {
				b = max(b, int(busyUntil[y*len(xs)+x]))
			}
		}
		if b == len(batches) {
			batches = append(batches, nil)
		}
		batches[b] = append(batches[b], s)
		for _, y := range rows {
			for _, x := range columns {
				busyUntil[y*len(xs)+x] = int32(b + 1)
			}
		}
	}
	return batches
}

// place puts a piece in each site.
func (q *quilt) place(sites []image.Rectangle) error {
	cutters, done := make([]cutter, runtime.GOMAXPROCS(0)), 0
	for _, independent := range q.batches(sites) {
		for batch := range slices.Chunk(independent, batchSites) {
			q.usage.update()
			err := parallel.Try(q.ctx, len(batch), func(worker, i int) error {
				c := &cutters[worker]
				c.quilt, c.site, c.rng = q, batch[i], rand.New(rand.NewPCG(q.opts.Seed, uint64(done+i)))
				c.run()
				return nil
			})
			if err != nil {
				return err
			}
			done += len(batch)
			q.opts.Progress.Count("synthesizing", done, len(sites))
		}
	}
	return nil
}
