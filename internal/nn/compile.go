package nn

import (
	"image"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// Options are the settings of Compile.
type Options struct {
	// Given are nodes that the caller supplies like inputs, so that what leads to them
	// is left out.
	Given []*Node
	// Precision is that of the products with learned matrices. Those with constants round nothing.
	Precision kernel.Precision
	// Training makes passes keep what Backward needs.
	Training bool
	// Sliding makes passes go down what they have planned in bands: Plan, then Slide and Run for each.
	// They hold a band, not a tile, and no row is computed twice.
	Sliding bool
}

// A Program is the part of a graph that some outputs need, ordered for the cache.
//
// Successive operations on one grid form a sweep, which goes down the rows as a
// pipeline. A sweep is cut into segments wherever an operation reads its neighbours.
// A segment takes a short run of a row through all its operations at once. So values
// within a segment stay in the nearest caches, those between segments in a ring of
// a few rows, and only those between sweeps take a whole tile's memory.
//
// Any number of passes may share a program.
type Program struct {
	Options
	graph   *Graph
	outputs []*step
	steps   []*step
	byNode  map[*Node]*step
	sweeps  [][]*segment
	slots   int // buffers, which values that are not needed together share
}

// A step is a node's place in a program.
type step struct {
	*Node
	index   int
	op      op // nil for parameters, inputs and given nodes
	in      []*step
	readers []*step
	segment *segment
	// lastReader is the reader that is scheduled last.
	lastReader *step
	// learns says that the value depends on a parameter.
	learns bool
	// local says that only its own segment reads the value. rows, unless zero, is the
	// size of the ring that holds it. inPlace makes it overwrite its first input.
	local, inPlace bool
	rows, slot     int
	// repeated says that Backward computes a local value again, which is quicker than storing it.
	repeated bool
	// sameOperand says that a product has the left factor of the one that has just run.
	sameOperand bool
	// A matrix has its values as they are used, packed for products and for their gradients.
	matrix             kernel.Matrix
	packed, transposed *kernel.Weights
}

type segment struct {
	grid  Grid
	steps []*step
	sweep int
	lag   int // rows behind the front of the sweep
	chunk int // points in a run
}

// chunkValues is about the length of the widest vectors' runs. Longer runs leave the
// nearest caches, and shorter ones spend more on calls.
const chunkValues = 9216

// Compile returns the program that computes the outputs.
func Compile(outputs []*Node, opts Options) *Program {
	p := &Program{Options: opts, graph: outputs[0].graph, byNode: map[*Node]*step{}}
	for _, n := range outputs {
		p.outputs = append(p.outputs, p.include(n))
	}
	// Global values that do not wait for the image go first, so as not to cut a sweep.
	early := map[*step]bool{}
	for _, first := range []bool{true, false} {
		for _, n := range p.graph.nodes {
			s := p.byNode[n]
			if s == nil {
				continue
			}
			early[s] = s.op == nil || s.Grid == Global && !slices.ContainsFunc(s.in, func(in *step) bool {
				return !early[in] || in.Grid != Global
			})
			if early[s] == first {
				p.schedule(s)
			}
		}
	}
	for _, s := range slices.Backward(p.steps) {
		p.chooseStorage(s)
	}
	p.shareBuffers()
	p.shareOperands()
	p.pack()
	return p
}

// include returns the step of n, adding it and all that it reads.
func (p *Program) include(n *Node) *step {
	if s := p.byNode[n]; s != nil {
		return s
	}
	s := &step{Node: n, learns: n.learned}
	p.byNode[n] = s
	if n.op == nil || slices.Contains(p.Given, n) {
		return s
	}
	s.op = n.op
	for _, from := range n.in {
		in := p.include(from)
		s.in, in.readers, s.learns = append(s.in, in), append(in.readers, s), s.learns || in.learns
	}
	if _, ok := s.op.(multiplier); ok {
		matrix := s.in[1]
		matrix.packed = new(kernel.Weights)
		if p.Training {
			matrix.transposed = new(kernel.Weights)
		}
	}
	return s
}

// schedule appends s to the last segment, or to a new one if it has to wait for that.
func (p *Program) schedule(s *step) {
	s.index, p.steps = len(p.steps), append(p.steps, s)
	if s.op == nil {
		return
	}
	last := &segment{sweep: -1}
	if len(p.sweeps) > 0 {
		sweep := p.sweeps[len(p.sweeps)-1]
		last = sweep[len(sweep)-1]
	}
	grid := s.workGrid()
	newSweep, newSegment := last.sweep < 0 || last.grid != grid, false
	for i, in := range s.in {
		if in.segment != nil && in.segment.sweep == last.sweep {
			newSweep = newSweep || in.scatters()
			newSegment = newSegment || in.segment == last && s.rowReach(i) > 0
		}
	}
	if newSweep {
		p.sweeps = append(p.sweeps, nil)
	}
	if newSweep || newSegment {
		last = &segment{grid: grid, sweep: len(p.sweeps) - 1, chunk: chunkValues}
		p.sweeps[last.sweep] = append(p.sweeps[last.sweep], last)
	}
	s.segment, last.steps = last, append(last.steps, s)
	last.chunk = min(last.chunk, max(1, chunkValues/s.Width))
	if _, ok := s.op.(multiplier); ok {
		last.chunk = min(last.chunk, max(1, chunkValues/s.in[1].parameter.Rows))
	}
	for i, in := range s.in {
		in.lastReader = s
		if in.segment != nil && in.segment.sweep == last.sweep {
			last.lag = max(last.lag, in.segment.lag+s.rowReach(i))
		}
	}
}

func (s *step) scatters() bool {
	_, ok := s.op.(scatterer)
	return ok
}

// workGrid is the grid whose points the operation visits.
func (s *step) workGrid() Grid {
	if s.scatters() {
		return s.in[2].Grid
	}
	return s.Grid
}

// rowReach is how many rows above and below the operation reads input i, on its own grid.
func (s *step) rowReach(i int) int { return s.op.reach(i, image.Rect(0, 0, 1, 1)).Max.Y - 1 }

func (p *Program) chooseStorage(s *step) {
	if s.op == nil {
		return
	}
	if !slices.Contains(p.outputs, s) && !s.scatters() && s.Grid != Global {
		s.local, s.rows = true, 1
		for _, r := range s.readers {
			s.local = s.local && r.segment == s.segment
			if r.segment.sweep != s.segment.sweep {
				s.rows = 0
				break
			}
			for i, in := range r.in {
				if in == s {
					s.rows = max(s.rows, r.segment.lag-s.segment.lag+r.rowReach(i)+1)
				}
			}
		}
	}
	if p.Training {
		// No gradient needs the value of a product that is only added to another.
		_, product := s.op.(linear)
		s.rows, s.repeated = 0, s.local && (!product || slices.ContainsFunc(s.readers, func(r *step) bool {
			_, adds := r.op.(linear)
			return !adds || r.in[0] == s || r.repeated
		}))
		return
	}
	// A scatter can add to its input itself if all other readers are in its own sweep, rows ahead.
	if base := s.in[0]; s.scatters() && base.op != nil && !slices.Contains(p.outputs, base) {
		s.inPlace = !slices.ContainsFunc(base.readers, func(r *step) bool {
			return r != s && (r.segment.sweep != s.segment.sweep || r.segment.lag >= s.segment.lag)
		})
	}
}

// shareBuffers gives each value the buffer of an earlier one of its kind that is no
// longer needed, if there is one.
func (p *Program) shareBuffers() {
	type kind struct {
		local, ring bool
		grid        Grid
		width       int
	}
	type buffer struct {
		kind
		until int // the last step that needs its contents
	}
	var buffers []buffer
	// Rows of the steps of a sweep are interleaved, so a value that outlasts a run of
	// points holds its buffer for whole sweeps.
	first := func(s *step) int { return p.sweeps[s.segment.sweep][0].steps[0].index }
	last := func(s *step) int {
		sweep := p.sweeps[s.segment.sweep]
		steps := sweep[len(sweep)-1].steps
		return steps[len(steps)-1].index
	}
	for _, s := range p.steps {
		b, from := buffer{kind{grid: s.Grid, width: s.Width, ring: s.rows > 0}, len(p.steps)}, 0
		if s.op != nil && !slices.Contains(p.outputs, s) {
			b.until, from = last(s.lastReader), first(s)
			if s.local {
				b.kind, b.until, from = kind{local: true}, s.lastReader.index, s.index
			}
		}
		switch {
		case s.inPlace:
			s.slot = s.in[0].slot
		case s.op == nil || p.Sliding && !s.local:
			s.slot = -1
		default:
			s.slot = slices.IndexFunc(buffers, func(old buffer) bool { return old.until < from && old.kind == b.kind })
		}
		if s.slot < 0 {
			s.slot, buffers = len(buffers), append(buffers, b)
		}
		buffers[s.slot] = b
	}
	p.slots = len(buffers)
}

// shareOperands lets successive products of one value round it once.
func (p *Program) shareOperands() {
	for _, s := range p.steps {
		if s.op != (linear{}) {
			continue
		}
		if i := slices.Index(s.segment.steps, s); i > 0 {
			last := s.segment.steps[i-1]
			s.sameOperand = last.op == linear{} && last.in[0] == s.in[0] && (last.repeated || !s.repeated)
		}
	}
}

// Refresh makes programs follow a change to their weights. No pass may run meanwhile.
func Refresh(programs ...*Program) {
	parallel.For(len(programs), func(_, i int) { programs[i].pack() })
}

func (p *Program) pack() {
	for _, s := range p.steps {
		w := s.parameter
		if w == nil {
			continue
		}
		if w.centred {
			s.matrix.Resize(w.Rows, w.Cols)
			kernel.Copy(s.matrix, w.Matrix)
			centreColumns(s.matrix)
		} else {
			s.matrix = w.Matrix
		}
		precision := p.Precision
		if !s.learned {
			precision = kernel.Float32
		}
		if s.packed != nil {
			s.packed.Pack(s.matrix, precision)
		}
		if s.transposed != nil {
			s.transposed.PackTransposed(s.matrix, precision)
		}
	}
}

// centreColumns takes each column's mean out of it.
func centreColumns(m kernel.Matrix) {
	sum := make([]float32, m.Cols)
	for i := range m.Rows {
		kernel.Axpy(sum, m.Row(i), 1)
	}
	for i := range m.Rows {
		kernel.Axpy(m.Row(i), sum, -1/float32(m.Rows))
	}
}
