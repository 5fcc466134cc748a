package shrinkage

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
)

// gradients holds the gradients of the values of a pass.
type gradients struct {
	estimate [pyramid.Levels][3]kernel.Matrix
	hidden   [pyramid.Levels]kernel.Matrix
	planes   []bandGradients
	spread   rowStore // of the output of a depthwise filter
	pooled   kernel.Matrix
	bias     kernel.Matrix
	ones     kernel.Matrix // 1 × patches, to sum over a row
	flipped  kernel.Matrix
	dz       kernel.Matrix
}

type bandGradients struct {
	noise   bandNoise
	u, c, e rowStore
}

// back adds to grad the gradient of a loss with respect to the weights, given
// its gradient with respect to each plane of the last Run's estimate, which it
// uses up. The stack must have been prepared for training.
func (p *Pass) back(grad *weights, dEstimate []kernel.Matrix) {
	g, level := &p.grads, 0
	copy(g.estimate[0][:], dEstimate)
	p.clearHiddenGradient(0)
	for i := len(p.stages) - 1; i >= 0; i-- {
		s, into := &p.stages[i], &grad.stages[i]
		for ; level < s.Level; level++ {
			p.leave(level)
		}
		g.plan(s)
		for row := range s.grid.Dy() {
			s.shrinkBack(into, g, row)
		}
		for k := len(s.contexts) - 1; k >= 0; k-- {
			s.widenBack(&into.contexts[k], g, k, p.weightsT[i][k])
		}
		s.poolBack(into, g)
		kernel.MulTAAdd(into.poolBias, s.conditions, g.bias)
		for c := range s.planes {
			s.planes[c].noise.back(&into.bands[c], &g.planes[c].noise, &s.prepared[c], &p.spectra[level][c], s.conditions, &g.dz)
			centreColumns(into.bands[c].guide)
		}
	}
}

func (p *Pass) clearHiddenGradient(level int) {
	p.grads.hidden[level].Resize(p.hidden[level].Rows, p.hidden[level].Cols)
	clear(p.grads.hidden[level].Data)
}

// leave takes the gradients back through enter.
func (p *Pass) leave(level int) {
	g := &p.grads
	for c, plane := range p.tile.Level[level+1].Estimate {
		g.estimate[level+1][c].Resize(plane.Rows, plane.Cols)
		p.tile.EnlargeBack(level, g.estimate[level][c], g.estimate[level+1][c])
	}
	p.clearHiddenGradient(level + 1)
	p.eachParent(level, &g.hidden, func(fine, coarse []float32) { kernel.Axpy(coarse, fine, 1) })
}

func (g *gradients) plan(s *stagePass) {
	rows, patches := s.grid.Dy(), s.grid.Dx()
	setLength(&g.planes, len(s.planes))
	for c := range g.planes {
		b, filters := &g.planes[c], s.bands[c].residual.Cols
		b.noise.resize(filters)
		for _, store := range []*rowStore{&b.u, &b.c, &b.e} {
			store.reset(rows, patches, filters, rows, 0)
		}
	}
	g.pooled.Resize(patches, s.bias.Cols)
	g.bias.Resize(1, s.bias.Cols)
	clear(g.bias.Data)
	g.ones.Resize(1, patches)
	for j := range g.ones.Data {
		g.ones.Data[j] = 1
	}
}

func (s *stagePass) shrinkBack(into *stage, g *gradients, i int) {
	h, dh := s.hidden[len(s.contexts)].row(i), s.vectors(g.hidden[s.Level], i)
	// logitBack takes a gradient back through logit = h weights + bias.
	logitBack := func(d, dWeights, dBias, weightsT kernel.Matrix) {
		kernel.MulTAAdd(dWeights, h, d)
		kernel.MulAdd(dBias, g.ones, d)
		kernel.MulAdd(dh, d, weightsT)
	}
	for plane := range s.planes {
		b, w, d, dw := &s.planes[plane], &s.prepared[plane], &g.planes[plane], &into.bands[plane]
		z, logit, du := b.z.row(i), b.gateLogit.row(i), d.u.row(i).Data
		g.dz.Resize(z.Rows, z.Cols)
		kernel.Gather(s.patches.Data, s.strip(g.estimate[s.Level][plane], i))
		kernel.MulTAAdd(dw.synthesis, z, s.patches)
		kernel.Mul(g.dz, s.patches, w.transposed.synthesis)
		t, e := s.gated(b, i)
		kernel.GateBack(du, d.e.row(i).Data, g.dz.Data, t, logit.Data, e, w.slope.Data, dw.slope.Data)
		logitBack(logit, dw.gate, d.noise.gateBias, w.transposed.gate)
		if s.Guided {
			dc, mixLogit := d.c.row(i).Data, b.mixLogit.row(i)
			kernel.Scale(dc, g.dz.Data, -1)
			kernel.MixBack(du, dc, du, b.u.row(i).Data, b.c.row(i).Data, mixLogit.Data)
			logitBack(mixLogit, dw.mix, d.noise.mixBias, w.transposed.mix)
		}
	}
}

func (s *stagePass) widenBack(into *pooling, g *gradients, k int, weightsT kernel.Matrix) {
	g.startDepthwise(&s.hidden[k], s.contexts[k].taps)
	for i := range s.grid.Dy() {
		added := s.added[k].row(i)
		kernel.WherePositive(added.Data, s.vectors(g.hidden[s.Level], i).Data, added.Data)
		kernel.MulTAAdd(into.weights, s.spread[k].row(i), added)
		kernel.MulAdd(into.bias, g.ones, added)
		kernel.Mul(g.spread.row(i), added, weightsT)
	}
	for i := range s.grid.Dy() {
		g.depthwiseBack(s.vectors(g.hidden[s.Level], i), into.taps, &s.hidden[k], i)
	}
}

// startDepthwise readies g.spread for the gradient of the output of filtering
// input with taps.
func (g *gradients) startDepthwise(input *rowStore, taps kernel.Matrix) {
	g.spread.reset(input.rows, input.patches, input.values, input.rows, input.pad)
	g.flipped.Resize(taps.Rows, taps.Cols)
	for t := range taps.Rows {
		copy(g.flipped.Row(t), taps.Row(taps.Rows-1-t))
	}
}

// depthwiseBack adds row i's share of the gradients of a depthwise filter's
// input and taps.
func (g *gradients) depthwiseBack(dInput, dTaps kernel.Matrix, input *rowStore, i int) {
	window, step := input.window(i)
	kernel.DepthwiseTaps(dTaps.Data, g.spread.row(i).Data, window, step)
	window, step = g.spread.window(i)
	kernel.Depthwise(dInput.Data, dInput.Data, window, step, g.flipped.Data)
}

// poolBack goes back through the first pooling and the analysis.
func (s *stagePass) poolBack(into *stage, g *gradients) {
	g.startDepthwise(&s.pooled, s.taps)
	for i := range s.grid.Dy() {
		dh := s.vectors(g.hidden[s.Level], i).Data
		kernel.WherePositive(dh, dh, s.hidden[0].row(i).Data)
		copy(g.spread.row(i).Data, dh)
	}
	for i := range s.grid.Dy() {
		clear(g.pooled.Data)
		g.depthwiseBack(g.pooled, into.taps, &s.pooled, i)
		kernel.MulAdd(g.bias, g.ones, g.pooled)
		for plane := range s.planes {
			s.analyseBack(&into.bands[plane], g, plane, i)
		}
	}
}

func (s *stagePass) analyseBack(dw *band, g *gradients, plane, i int) {
	b, w, d := &s.planes[plane], &s.prepared[plane], &g.planes[plane]
	du, de := d.u.row(i), d.e.row(i)
	// energyBack goes back through the pooling and the energies e of x, whose
	// gradient from the gains is in de.
	energyBack := func(dx, x, e, dPool, poolT kernel.Matrix) {
		kernel.MulTAAdd(dPool, e, g.pooled)
		kernel.MulAdd(de, g.pooled, poolT)
		kernel.EnergyBack(dx.Data, de.Data, x.Data, b.noise.perFilter.Data, d.noise.perFilter.Data, s.precision(plane, i))
	}
	if s.Guided {
		energyBack(d.c.row(i), b.c.row(i), b.ec.row(i), dw.poolC, w.transposed.poolC)
		clear(de.Data)
	}
	energyBack(du, b.u.row(i), b.eu.row(i), dw.poolU, w.transposed.poolU)
	kernel.MulTAAdd(dw.residual, b.residual.row(i), du)
	kernel.Mul(s.patches, du, w.transposed.residual)
	if s.Guided {
		dc := d.c.row(i)
		kernel.Axpy(dc.Data, du.Data, 1)
		kernel.MulTAAdd(dw.guide, b.estimate.row(i), dc)
		kernel.MulAdd(s.patches, dc, w.transposed.guide)
	}
	kernel.OverlapAdd(s.strip(g.estimate[s.Level][plane], i), s.patches.Data, 1)
}
