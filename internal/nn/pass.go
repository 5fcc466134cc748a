package nn

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// A Pass runs a program over one rectangle after another, reusing its memory. It is not
// safe for concurrent use.
type Pass struct {
	*Program
	tasks             []task
	values, gradients []buffer // by step
	// needed has the points of each value that are read or written, and work those that each segment
	// visits.
	needed []image.Rectangle
	work   map[*segment]image.Rectangle
	// held has the points that a value has in the next Run, and started the first of its rows that are
	// new. fronts are those that each sweep then takes, of all up to lastFronts.
	held                []image.Rectangle
	started, lastFronts []int
	fronts              []span
	padded              image.Rectangle
	shared              []kernel.Matrix // by slot
	scratch             [2]kernel.Matrix
	operand             kernel.Operand
}

// NewPass returns a pass of the program.
func (p *Program) NewPass() *Pass {
	n := len(p.steps)
	pass := &Pass{
		Program: p, tasks: make([]task, n), values: make([]buffer, n), gradients: make([]buffer, n),
		needed: make([]image.Rectangle, n), work: map[*segment]image.Rectangle{},
		held: make([]image.Rectangle, n), started: make([]int, n), shared: make([]kernel.Matrix, p.slots),
		fronts: make([]span, len(p.sweeps)), lastFronts: make([]int, len(p.sweeps)),
	}
	for i, s := range p.steps {
		t := &pass.tasks[i]
		*t = task{
			step: s, out: &pass.values[i], dOut: &pass.gradients[i],
			scratch: &pass.scratch, operand: &pass.operand, padded: &pass.padded,
		}
		for _, in := range s.in {
			t.in, t.dIn = append(t.in, &pass.values[in.index]), append(t.dIn, &pass.gradients[in.index])
		}
	}
	return pass
}

// Plan readies the pass to compute, on an image of the given size, the wanted points of
// each output.
func (p *Pass) Plan(size image.Point, wanted ...image.Rectangle) {
	p.padded = p.graph.padded(size)
	clear(p.needed)
	for i, s := range p.outputs {
		p.need(s, wanted[i])
	}
	for i := len(p.steps) - 1; i >= 0; i-- {
		if seg := p.steps[i].segment; seg != nil && seg.steps[0].index == i {
			p.planSegment(seg)
		}
	}
	for k := range p.sweeps {
		p.planFronts(k)
	}
	copy(p.held, p.needed)
	// A shared buffer must have its full size before any value takes a view of it.
	for range 2 {
		for _, s := range p.steps {
			p.planBuffers(s)
		}
	}
}

func (p *Pass) need(s *step, r image.Rectangle) {
	if r == everywhere || s.Grid == Global && !r.Empty() {
		r = s.domain(p.padded)
	}
	p.needed[s.index] = p.needed[s.index].Union(r)
}

// planSegment finds the points that a segment visits, and those that it reads.
func (p *Pass) planSegment(seg *segment) {
	var work image.Rectangle
	for _, s := range seg.steps {
		r := p.needed[s.index].Intersect(s.domain(p.padded))
		if scatter, ok := s.op.(scatterer); ok && !r.Empty() {
			p.need(s.in[0], r)
			r = scatter.visits(r).Intersect(seg.grid.domain(p.padded))
		}
		work = work.Union(r)
	}
	p.work[seg] = work
	if work.Empty() {
		return
	}
	for _, s := range seg.steps {
		if scatter, ok := s.op.(scatterer); ok {
			p.need(s, scatter.cover(work))
		} else {
			p.need(s, work)
		}
		for i, in := range s.in {
			p.need(in, s.op.reach(i, work))
		}
	}
}

// planFronts finds the fronts at which sweep k has work, or rows to clear.
func (p *Pass) planFronts(k int) {
	var fronts image.Rectangle
	for _, seg := range p.sweeps[k] {
		for _, s := range seg.steps {
			r := p.needed[s.index]
			if s.scatters() {
				r = p.work[seg]
			}
			fronts = fronts.Union(r.Add(image.Pt(0, seg.lag)))
		}
	}
	p.fronts[k], p.lastFronts[k] = span{fronts.Min.Y, fronts.Max.Y}, fronts.Max.Y
	if p.Sliding {
		p.fronts[k].to = fronts.Min.Y
	}
}

func (p *Pass) planBuffers(s *step) {
	value, gradient, r := &p.values[s.index], &p.gradients[s.index], p.needed[s.index]
	p.started[s.index] = r.Min.Y
	shape := func(b *buffer, l layout, memory *kernel.Matrix) {
		switch l {
		case local:
			memory.Resize(min(r.Dx(), s.segment.chunk), s.Width)
		case ring:
			memory.Resize(s.rows, r.Dx()*s.Width)
		default:
			memory.Resize(r.Dy(), r.Dx()*s.Width)
		}
		*b = buffer{tiling.Map{Rect: r, Width: s.Width, Matrix: *memory}, l}
	}
	stored := whole
	if s.Grid == Global {
		stored = global
	}
	switch {
	case s.parameter != nil:
		*value = buffer{tiling.Map{Width: s.Width, Matrix: s.matrix}, global}
	case s.op == nil:
		value.layout = stored
	case p.Training && s.local:
		shape(value, local, &value.Matrix)
	case p.Training:
		shape(value, stored, &value.Matrix)
	case s.inPlace:
		*value = p.values[s.in[0].index]
	case s.local:
		shape(value, local, &p.shared[s.slot])
	case s.rows > 0:
		shape(value, ring, &p.shared[s.slot])
	case p.Sliding && stored == whole:
		value.Rect = image.Rectangle{}
	default:
		shape(value, stored, &p.shared[s.slot])
	}
	switch {
	case !p.Training || s.parameter != nil && s.learns:
	case s.local:
		shape(gradient, local, &p.shared[s.slot])
	case s.learns || s.Grid == Global:
		shape(gradient, stored, &gradient.Matrix)
	default: // a place for what some operations pass back whether it is wanted or not
		gradient.Resize(1, r.Dx()*s.Width)
		clear(gradient.Data)
		gradient.Width, gradient.layout = s.Width, local
	}
}

// Needs returns the points of an input or given node that the planned work reads.
func (p *Pass) Needs(n *Node) image.Rectangle {
	if s := p.byNode[n]; s != nil {
		return p.held[s.index].Intersect(n.domain(p.padded))
	}
	return image.Rectangle{}
}

// Set supplies an input or given node for the planned work. m must cover what Needs
// returns, and stay as it is until that work is done.
func (p *Pass) Set(n *Node, m tiling.Map) {
	s := p.byNode[n]
	if s == nil {
		return
	}
	value, r := &p.values[s.index], p.held[s.index]
	if r.In(m.Rect) && r.In(n.domain(p.padded)) {
		value.Map = m
		return
	}
	memory := &p.shared[s.slot]
	memory.Resize(r.Dy(), r.Dx()*s.Width)
	clear(memory.Data)
	value.Map = tiling.Map{Rect: r, Width: s.Width, Matrix: *memory}
	value.CopyFrom(m.View(p.Needs(n)))
}

// Value returns an output of the last Run. It covers at least the wanted points.
func (p *Pass) Value(n *Node) tiling.Map { return p.values[p.byNode[n].index].Map }

// Run computes the outputs.
func (p *Pass) Run() {
	for k, sweep := range p.sweeps {
		for _, seg := range sweep {
			for _, s := range seg.steps {
				if s.scatters() && !s.inPlace {
					p.copyBase(s)
				}
			}
		}
		for front := p.fronts[k].from; front < p.fronts[k].to; front++ {
			for _, seg := range sweep {
				p.runRow(seg, front-seg.lag)
			}
		}
	}
}

// copyBase starts the new rows of a scatter's value as those of its first input.
func (p *Pass) copyBase(s *step) {
	base := &p.values[s.in[0].index]
	if fresh := (span{p.started[s.index], math.MaxInt}).within(base.Rect); !fresh.Empty() {
		p.values[s.index].CopyFrom(base.View(fresh))
	}
}

func (p *Pass) runRow(seg *segment, y int) {
	work := p.work[seg]
	inside := work.Min.Y <= y && y < work.Max.Y
	// What readers reach past the domain is zero.
	for _, s := range seg.steps {
		r, value := &p.needed[s.index], &p.values[s.index]
		switch {
		case *r == work || y < r.Min.Y || y >= r.Max.Y || s.scatters():
		case inside:
			clear(value.values(run{y, r.Min.X, work.Min.X}))
			clear(value.values(run{y, work.Max.X, r.Max.X}))
		default:
			clear(value.values(run{y, r.Min.X, r.Max.X}))
		}
	}
	for x := work.Min.X; inside && x < work.Max.X; x += seg.chunk {
		at := run{y, x, min(x+seg.chunk, work.Max.X)}
		for _, s := range seg.steps {
			s.op.forward(&p.tasks[s.index], at)
		}
	}
}

// Gradient returns the place for the gradient of a loss with respect to an output, for
// the caller to add to between ClearGradients and Backward. After that it also returns the
// gradient of a learned input.
func (p *Pass) Gradient(n *Node) tiling.Map { return p.gradients[p.byNode[n].index].Map }

// ClearGradients readies a pass of a program for training for Backward.
func (p *Pass) ClearGradients() {
	for _, s := range p.steps {
		if !s.local && (s.parameter == nil || !s.learns) {
			clear(p.gradients[s.index].Data)
		}
	}
}

// Backward takes the outputs' gradients back through the last Run. It adds to weights,
// which is shaped like the Arrays of the graph's Weights.
func (p *Pass) Backward(weights []kernel.Matrix) {
	for _, s := range p.steps {
		if s.parameter != nil && s.learns {
			p.gradients[s.index] = buffer{tiling.Map{Width: s.Width, Matrix: weights[s.parameter.index]}, global}
		}
	}
	for i := len(p.steps) - 1; i >= 0; i-- {
		if s := p.steps[i]; s.segment != nil && s.segment.steps[0] == s {
			p.backSegment(s.segment)
		}
	}
	for _, s := range p.steps {
		if s.parameter != nil && s.parameter.centred {
			centreColumns(weights[s.parameter.index])
		}
	}
}

func (p *Pass) backSegment(seg *segment) {
	work := p.work[seg]
	for y := work.Min.Y; y < work.Max.Y; y++ {
		for x := work.Min.X; x < work.Max.X; x += seg.chunk {
			at := run{y, x, min(x+seg.chunk, work.Max.X)}
			for _, s := range seg.steps {
				if s.repeated {
					s.op.forward(&p.tasks[s.index], at)
				}
			}
			for i := len(seg.steps) - 1; i >= 0; i-- {
				s := seg.steps[i]
				for _, in := range s.in {
					if in.local && in.lastReader == s {
						clear(p.gradients[in.index].values(at))
					}
				}
				if s.learns {
					s.op.backward(&p.tasks[s.index], at)
				}
			}
		}
	}
	for _, s := range seg.steps {
		d := &p.gradients[s.index]
		if s.scatters() && s.in[0].learns {
			r := d.Rect.Intersect(p.needed[s.in[0].index])
			for y := r.Min.Y; y < r.Max.Y; y++ {
				at := run{y, r.Min.X, r.Max.X}
				p.gradients[s.in[0].index].add(at, d.values(at))
			}
		}
	}
}
