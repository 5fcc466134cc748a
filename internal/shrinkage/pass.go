package shrinkage

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/stack"
)

// Pass runs a stack over one tile after another, reusing its memory. It
// is not safe for concurrent use.
type Pass struct {
	*Prepared
	tile    *pyramid.Pyramid
	spectra *stack.Spectra
	hidden  [pyramid.Levels]kernel.Matrix // a row of vectors for each row of patches
	stages  []stagePass                   // in use, all stages share one
	zeros   kernel.Matrix
	grads   gradients
}

// stagePass is what one stage computes.
type stagePass struct {
	*stage
	// fresh marks a guided first stage outside training. Its estimate is still the
	// input, so u = c, and the residual and the mixing can be left out.
	fresh      bool
	prepared   []preparedBand
	level      *pyramid.Level
	grid       image.Rectangle // the patches computed, counted from the level's first
	conditions kernel.Matrix
	bias       kernel.Matrix
	planes     []bandPass
	pooled     rowStore
	hidden     []rowStore // after the first pooling and after each context
	spread     []rowStore // a context's depthwise sums
	added      []rowStore // what a context adds
	patches    kernel.Matrix
}

type bandPass struct {
	noise                  bandNoise
	residual, estimate     rowStore // patches
	u, c, eu, ec           rowStore
	mixLogit, gateLogit, t rowStore
	z                      rowStore
}

// NewPass returns a pass of the stack.
func (p *Prepared) NewPass() *Pass {
	n := 1
	if p.training {
		n = len(p.stack.stages)
	}
	return &Pass{Prepared: p, stages: make([]stagePass, n)}
}

// Reach returns, for each level, how many cells of 4×4 pixels away its input
// can still change its result.
func (p *Pass) Reach() (reach [pyramid.Levels]int) {
	for i := range p.stack.stages {
		reach[p.stack.stages[i].Level] += p.stack.stages[i].reach()
	}
	return reach
}

// Run sets the estimate of every level of tile, which was planned with Reach
// and has its noisy planes and precision filled in.
func (p *Pass) Run(tile *pyramid.Pyramid, spectra *stack.Spectra) {
	p.tile, p.spectra = tile, spectra
	reach, level := p.Reach(), pyramid.Levels
	for i := range p.stack.stages {
		st := &p.stack.stages[i]
		for level > st.Level {
			level--
			p.enter(level)
		}
		reach[level] -= st.reach()
		s := &p.stages[i%len(p.stages)]
		p.plan(s, i, reach[level])
		p.run(s)
	}
}

// enter starts a level from the next coarser one.
func (p *Pass) enter(level int) {
	l, width := &p.tile.Level[level], p.stack.Shape().Hidden
	h := &p.hidden[level]
	h.Resize(l.Precision[0].Rows, l.Precision[0].Cols*width)
	if level >= p.stack.Shape().Stages[0].Level {
		for c, plane := range l.Noisy {
			copy(l.Estimate[c].Data, plane.Data)
		}
		clear(h.Data)
		return
	}
	for c, plane := range l.Estimate {
		p.tile.Enlarge(level, plane, p.tile.Level[level+1].Estimate[c])
	}
	p.eachParent(level, &p.hidden, func(fine, coarse []float32) { copy(fine, coarse) })
}

// eachParent pairs each patch's vector at a level with that of the nearest
// patch at the next coarser one.
func (p *Pass) eachParent(level int, vectors *[pyramid.Levels]kernel.Matrix, f func(fine, coarse []float32)) {
	fine, coarse, width := p.tile.Level[level].Cells.Min, p.tile.Level[level+1].Cells.Min, p.stack.Shape().Hidden
	for i := range vectors[level].Rows {
		row, parents := vectors[level].Row(i), vectors[level+1].Row((fine.Y+i+1)/2-coarse.Y)
		for j := range len(row) / width {
			f(row[j*width:][:width], parents[((fine.X+j+1)/2-coarse.X)*width:][:width])
		}
	}
}

// plan readies s for stage i, whose output later stages need for later cells
// around the level's own result.
func (p *Pass) plan(s *stagePass, i, later int) {
	s.stage, s.prepared = &p.stack.stages[i], p.bands[i]
	s.level, s.fresh = &p.tile.Level[s.Level], i == 0 && s.Guided && !p.training
	cells := s.level.Needed.Inset(-later - s.poolReach()).Intersect(s.level.Cells).Sub(s.level.Cells.Min)
	s.grid = image.Rectangle{Min: cells.Min, Max: cells.Max.Add(image.Pt(2, 2))}

	width := p.stack.Shape().Hidden
	reset := func(store *rowStore, values, keep, pad int) {
		if p.training {
			keep = math.MaxInt
		}
		store.reset(s.grid.Dy(), s.grid.Dx(), values, keep, pad)
	}
	s.conditions = conditionsAt(p.spectra, s.Level)
	s.bias.Resize(1, width)
	kernel.Mul(s.bias, s.conditions, s.poolBias)
	setLength(&s.planes, min(len(s.bands), len(s.level.Noisy)))
	for c := range s.planes {
		b := &s.planes[c]
		b.noise.set(&s.prepared[c], &p.spectra[s.Level][c], s.conditions)
		filters, waiting := s.bands[c].residual.Cols, s.poolReach()+1
		reset(&b.residual, patchPixels, 1, 0)
		reset(&b.u, filters, waiting, 0)
		reset(&b.gateLogit, filters, 1, 0)
		reset(&b.z, filters, 1, 0)
		if !s.Guided {
			reset(&b.eu, filters, waiting, 0)
			continue
		}
		reset(&b.estimate, patchPixels, 1, 0)
		reset(&b.eu, filters, 1, 0)
		reset(&b.c, filters, waiting, 0)
		reset(&b.ec, filters, waiting, 0)
		reset(&b.mixLogit, filters, 1, 0)
		reset(&b.t, filters, 1, 0)
	}
	reset(&s.pooled, width, 3, 1)
	setLength(&s.hidden, len(s.Dilations)+1)
	setLength(&s.spread, len(s.Dilations))
	setLength(&s.added, len(s.Dilations))
	for k, d := range s.Dilations {
		reset(&s.hidden[k], width, 2*d+1, d)
		reset(&s.spread[k], width, 1, 0)
		reset(&s.added[k], width, 1, 0)
	}
	reset(&s.hidden[len(s.Dilations)], width, 1, 0)
	s.patches.Resize(s.grid.Dx(), patchPixels)
	p.zeros.Resize(s.grid.Dx(), width)
	clear(p.zeros.Data)
}

// setLength keeps the elements that a shorter length hides, with their memory.
func setLength[T bandPass | rowStore | bandGradients](s *[]T, n int) {
	all := (*s)[:cap(*s)]
	*s = append(all, make([]T, max(0, n-len(all)))...)[:n]
}

// run takes rows of patches through the stage as a pipeline. Synthesis trails
// analysis by at least a row, so the estimate can change in place.
func (p *Pass) run(s *stagePass) {
	rows := s.grid.Dy()
	inside := func(i int) bool { return 0 <= i && i < rows }
	for front := range rows + s.poolReach() {
		if inside(front) {
			s.analyse(front)
		}
		i := front - 1
		if inside(i) {
			h := s.hidden[0].row(i).Data
			window, step := s.pooled.window(i)
			kernel.Depthwise(h, s.vectors(p.hidden[s.Level], i).Data, window, step, s.taps.Data)
			kernel.Relu(h, h)
		}
		for k, d := range s.Dilations {
			if i -= d; inside(i) {
				s.widen(k, i, p.zeros.Data)
			}
		}
		if inside(i) {
			h := s.hidden[len(s.Dilations)].row(i)
			copy(s.vectors(p.hidden[s.Level], i).Data, h.Data)
			s.shrink(i, h)
		}
	}
}

// vectors returns row i of the stage's grid in a level's map of vectors.
func (s *stagePass) vectors(all kernel.Matrix, i int) kernel.Matrix {
	width := s.bias.Cols
	return kernel.View(s.grid.Dx(), width, all.Row(s.grid.Min.Y + i)[s.grid.Min.X*width:])
}

// strip returns the pixels of a plane under row i of the grid.
func (s *stagePass) strip(plane kernel.Matrix, i int) kernel.Matrix {
	x, y := pyramid.Cell*s.grid.Min.X+s.Offset[0], pyramid.Cell*(s.grid.Min.Y+i)+s.Offset[1]
	return plane.Slice(y, y+8, x, x+pyramid.Cell*(s.grid.Dx()+1))
}

func (s *stagePass) precision(plane, i int) []float32 {
	return s.level.Precision[plane].Row(s.grid.Min.Y + i)[s.grid.Min.X:]
}

// analyse computes the filter outputs and energies of row i and pools them.
func (s *stagePass) analyse(i int) {
	pooled := s.pooled.row(i)
	sum := kernel.Repeat(pooled.Rows, s.bias.Data)
	for plane := range s.planes {
		b, w := &s.planes[plane], &s.prepared[plane]
		x, residual, u, eu := s.strip(s.level.Estimate[plane], i), b.residual.row(i), b.u.row(i), b.eu.row(i)
		if !s.fresh {
			kernel.GatherDifference(residual.Data, s.strip(s.level.Noisy[plane], i), x)
		}
		if s.Guided {
			estimate, c, ec := b.estimate.row(i), b.c.row(i), b.ec.row(i)
			kernel.Gather(estimate.Data, x)
			kernel.Mul(c, estimate, w.centredGuide)
			kernel.Energy(ec.Data, c.Data, b.noise.perFilter.Data, s.precision(plane, i))
			if s.fresh {
				kernel.MulPlus(pooled, sum, ec, w.poolBoth)
				sum = pooled
				continue
			}
			kernel.MulPlus(u, c, residual, w.residual)
			kernel.MulPlus(pooled, sum, ec, w.poolC)
			sum = pooled
		} else {
			kernel.Mul(u, residual, w.residual)
		}
		kernel.Energy(eu.Data, u.Data, b.noise.perFilter.Data, s.precision(plane, i))
		kernel.MulPlus(pooled, sum, eu, w.poolU)
		sum = pooled
	}
}

// widen applies context k to row i.
func (s *stagePass) widen(k, i int, zeros []float32) {
	w, spread, added := &s.contexts[k], s.spread[k].row(i), s.added[k].row(i)
	window, step := s.hidden[k].window(i)
	kernel.Depthwise(spread.Data, zeros, window, step, w.taps.Data)
	kernel.MulPlus(added, kernel.Repeat(added.Rows, w.bias.Data), spread, w.weights)
	kernel.Relu(added.Data, added.Data)
	kernel.Combine(s.hidden[k+1].row(i).Data, s.hidden[k].row(i).Data, added.Data, 1, 1)
}

// gated returns the values that the gains multiply, and the energies that
// each gain sees directly.
func (s *stagePass) gated(b *bandPass, i int) (t, e []float32) {
	if s.fresh {
		return b.c.row(i).Data, b.ec.row(i).Data
	}
	if s.Guided {
		return b.t.row(i).Data, b.ec.row(i).Data
	}
	return b.u.row(i).Data, b.eu.row(i).Data
}

// shrink applies the gains that follow from h to row i, and adds the change to
// the estimate.
func (s *stagePass) shrink(i int, h kernel.Matrix) {
	for plane := range s.planes {
		b, w := &s.planes[plane], &s.prepared[plane]
		z, logit := b.z.row(i), b.gateLogit.row(i)
		t, e := s.gated(b, i)
		if s.Guided && !s.fresh {
			mixLogit := b.mixLogit.row(i)
			kernel.MulPlus(mixLogit, kernel.Repeat(h.Rows, b.noise.mixBias.Data), h, w.mix)
			kernel.Mix(t, b.u.row(i).Data, b.c.row(i).Data, mixLogit.Data)
		}
		kernel.MulPlus(logit, kernel.Repeat(h.Rows, b.noise.gateBias.Data), h, w.gate)
		kernel.Gate(z.Data, t, logit.Data, e, w.slope.Data)
		if s.Guided {
			kernel.Axpy(z.Data, b.c.row(i).Data, -1)
		}
		kernel.Mul(s.patches, z, w.synthesis)
		kernel.OverlapAdd(s.strip(s.level.Estimate[plane], i), s.patches.Data, 1)
	}
}
