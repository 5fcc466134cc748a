package nn

import (
	"context"
	"image"
	"maps"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// Keep marks n as a map that Evaluate computes once for the whole image, rather than again
// for each tile that needs it.
func (n *Node) Keep() *Node {
	n.kept = true
	return n
}

// A Feed supplies the inputs of a planned pass, through Needs and Set.
type Feed func(*Pass)

// Evaluate returns the outputs over all of an image, in a graph that pools over it. It
// goes over the tiles once for each round of kept maps that wait for earlier ones. Each
// worker calls newFeed once in a round.
func Evaluate(ctx context.Context, outputs []*Node, size image.Point, precision kernel.Precision,
	newFeed func() Feed) ([]tiling.Map, error) {
	done := map[*Node]tiling.Map{}
	for slices.ContainsFunc(outputs, func(n *Node) bool { return done[n].Width == 0 }) {
		ready, read := nextRound(outputs, done)
		// Maps that nothing reads any more can go.
		maps.DeleteFunc(done, func(n *Node, _ tiling.Map) bool { return !read[n] })
		program := Compile(ready, Options{Given: slices.Collect(maps.Keys(done)), Precision: precision})
		for _, n := range ready {
			done[n] = tiling.NewMap(n.Domain(size), n.Width)
		}
		all := image.Rectangle{Max: size}
		tiles := tiling.Cut(all, 0)
		if ready[0].Grid == Global {
			tiles = []image.Rectangle{all}
		}
		err := tiling.Run(ctx, tiles, func() tiling.Worker {
			return &evaluator{Pass: program.NewPass(), feed: newFeed(), size: size, maps: done}
		}, nil)
		if err != nil {
			return nil, err
		}
	}
	results := make([]tiling.Map, len(outputs))
	for i, n := range outputs {
		results[i] = done[n]
	}
	return results, nil
}

// nextRound returns the kept nodes and outputs that can be computed from those that are
// done, the global ones first and apart, and all that is still to be read.
func nextRound(outputs []*Node, done map[*Node]tiling.Map) (ready []*Node, read map[*Node]bool) {
	read, waits := map[*Node]bool{}, map[*Node]bool{}
	var visit func(n *Node)
	visit = func(n *Node) {
		if read[n] {
			return
		}
		read[n] = true
		if done[n].Width > 0 {
			return
		}
		for _, in := range n.in {
			visit(in)
			// Only a mean has to wait. Other readers can be in the same round.
			waits[n] = waits[n] || waits[in] || done[in].Width == 0 && (n.op == mean{} || in.op == mean{})
		}
		if !waits[n] && (n.kept || slices.Contains(outputs, n)) {
			ready = append(ready, n)
		}
	}
	for _, n := range outputs {
		visit(n)
	}
	isLocal := func(n *Node) bool { return n.Grid != Global }
	if global := slices.DeleteFunc(slices.Clone(ready), isLocal); len(global) > 0 {
		return global, read
	}
	return ready, read
}

// An evaluator computes its tiles' parts of a round's maps.
type evaluator struct {
	*Pass
	feed   Feed
	size   image.Point
	maps   map[*Node]tiling.Map
	wanted []image.Rectangle
}

func (e *evaluator) Plan(tile image.Rectangle) {
	e.wanted = e.wanted[:0]
	for _, s := range e.outputs {
		// A point belongs to the tile that it starts in, or to the nearest.
		r := s.Domain(e.size)
		cut := func(pixel, size int, edge *int) {
			if 0 < pixel && pixel < size {
				*edge = (pixel + s.Step - 1) / s.Step
			}
		}
		cut(tile.Min.X, e.size.X, &r.Min.X)
		cut(tile.Min.Y, e.size.Y, &r.Min.Y)
		cut(tile.Max.X, e.size.X, &r.Max.X)
		cut(tile.Max.Y, e.size.Y, &r.Max.Y)
		e.wanted = append(e.wanted, r)
	}
	e.Pass.Plan(e.size, e.wanted...)
}

func (e *evaluator) Run(image.Rectangle) {
	e.feed(e.Pass)
	for _, n := range e.Given {
		e.Set(n, e.maps[n])
	}
	e.Pass.Run()
	for i, s := range e.outputs {
		to, from := e.maps[s.Node], e.Value(s.Node)
		to.CopyFrom(from.View(e.wanted[i]))
	}
}
