package nn

import (
	"image"
	"math"
)

// A span is the rows, or the fronts of a sweep, from one up to another.
type span struct{ from, to int }

var noRows = span{math.MaxInt, math.MinInt}

func (s *span) include(from, to int) { s.from, s.to = min(s.from, from), max(s.to, to) }

// within returns the rows of r that lie in the span.
func (s span) within(r image.Rectangle) image.Rectangle {
	r.Min.Y, r.Max.Y = max(r.Min.Y, s.from), min(r.Max.Y, s.to)
	if r.Empty() {
		return image.Rectangle{}
	}
	return r
}

// Slide readies a pass of a sliding program for the next band of what was planned: the same rows of
// every output, which start where the last band ended. Each sweep goes on from where it stopped, and
// each map keeps the rows that are still to be read.
func (p *Pass) Slide(band image.Rectangle) {
	// A map is read from rows.from on, sooner or later, and up to rows.to for this band.
	rows := make([]span, len(p.steps))
	for i := range rows {
		rows[i] = noRows
	}
	for _, s := range p.outputs {
		rows[s.index].include(band.Min.Y, band.Max.Y)
	}
	for k := len(p.sweeps) - 1; k >= 0; k-- {
		p.advance(k, rows)
	}
	for _, s := range p.steps {
		value := &p.values[s.index]
		if s.Grid == Global || s.local || s.rows > 0 {
			continue
		}
		if s.scatters() && !s.inPlace && !value.Rect.Empty() {
			rows[s.index].include(math.MaxInt, value.Rect.Max.Y) // it has sums under way there
		}
		p.held[s.index] = rows[s.index].within(p.needed[s.index])
		switch {
		case s.inPlace:
			*value = p.values[s.in[0].index]
		case s.op != nil:
			p.started[s.index] = value.Slide(p.held[s.index], s.Width)
		}
	}
}

// advance moves sweep k as far as the rows of its values ask, and adds the rows that this touches.
func (p *Pass) advance(k int, rows []span) {
	fronts := &p.fronts[k]
	fronts.from = fronts.to
	for _, seg := range p.sweeps[k] {
		for _, s := range seg.steps {
			r := span{math.MinInt, rows[s.index].to}.within(p.needed[s.index])
			if r.Empty() {
				continue
			}
			if scatter, ok := s.op.(scatterer); ok {
				r = scatter.visits(r)
			}
			fronts.to = max(fronts.to, min(r.Max.Y+seg.lag, p.lastFronts[k]))
		}
	}
	for _, seg := range p.sweeps[k] {
		visited := span{fronts.from - seg.lag, fronts.to - seg.lag}
		now, left := visited.within(p.work[seg]), span{visited.from, math.MaxInt}.within(p.work[seg])
		touch := func(s *step, points func(image.Rectangle) image.Rectangle) {
			if !left.Empty() {
				rows[s.index].include(points(left).Min.Y, math.MinInt)
			}
			if !now.Empty() {
				rows[s.index].include(math.MaxInt, points(now).Max.Y)
			}
			if s.Grid == Global {
				rows[s.index] = span{0, 1}
			}
		}
		for _, s := range seg.steps {
			if scatter, ok := s.op.(scatterer); ok {
				touch(s, scatter.cover)
				rows[s.in[0].index].include(rows[s.index].from, rows[s.index].to)
			} else {
				rows[s.index].include(visited.from, visited.to)
			}
			for i, in := range s.in {
				touch(in, func(r image.Rectangle) image.Rectangle { return s.op.reach(i, r) })
			}
		}
	}
}
