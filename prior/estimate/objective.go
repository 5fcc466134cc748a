package estimate

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"gonum.org/v1/gonum/floats"
)

const (
	// chunkSamples is how many samples are worked on at once: enough to fill
	// the matrix kernel, few enough for the second-level cache.
	chunkSamples = 128
	// Chunks are summed in at most maxLanes runs of at least laneChunks, and the
	// runs in order, so that the result does not depend on the threads.
	maxLanes, laneChunks = 32, 2
	// laneValues bounds the memory of all lanes' sums.
	laneValues = 1 << 26
)

// A contrast returns the sum of a function G over x, and sets score to G' and
// slope to its derivative.
type contrast func(score, slope, x []float32) float32

// An objective is the mean, over samples z, of the sum of a contrast: of each
// response y = V z if there is no pooling, otherwise of each pooled energy π y².
// A sample may hold several frames side by side. The same V then acts on each,
// and energies are pooled over all of them.
type objective struct {
	contrast contrast
	pooling  pooling
	frames   int
	// free says that V need not be orthogonal, and that -log det V is added.
	free bool
	// joint, unless nil, takes the place of the contrast. From s.y it sets s.score
	// to ψ, and adds to the values. If asked, it sets s.slope and s.energy so that
	// the products of their blocks of rows add up to the cross moment.
	joint func(values []float64, s *objectiveScratch, withCross bool)
	// adapt, unless nil, fits the joint's own parameters to the filters v. The
	// optimizers call it every few steps.
	adapt   func(v matrix, terms []term)
	samples int
	chunks  []matrix // a column for each sample
	// importance has the running total of the chunks' importance, from zero on.
	importance []float64
	lanes      []moments
	scratch    []objectiveScratch
}

// objectiveScratch has a column for each sample of a chunk. Responses have a block
// of rows for each frame.
type objectiveScratch struct {
	y, energy, score, slope, pooled, poolScore, poolSlope, pooling matrix
	// responses or energies, with a row for each sample
	byRow matrix
}

// moments are means over samples. ψ is the derivative of the summed contrast
// with respect to y, and ψ' that of each ψ[i] with respect to y[i].
type moments struct {
	values   []float64 // the contrast, by component; if they are coupled, all in the first
	slopes   []float64 // ψ'
	gradient matrix    // ψ yᵀ, the gradient for a change of V to (1 + D) V
	cross    matrix    // ψ' (y²)ᵀ, if asked for
}

func (m *moments) reset(components, cols int, withCross bool) {
	m.values, m.slopes = make([]float64, components), make([]float64, components)
	m.gradient.Resize(components, cols)
	m.cross.Resize(0, 0)
	if withCross {
		m.cross.Resize(components, components)
	}
	clear(m.gradient.Data)
	clear(m.cross.Data)
}

// evaluate returns the moments of the filters v, one a row, over some terms.
func (o *objective) evaluate(v matrix, terms []term, withCross bool) moments {
	return o.sum(terms, v.Rows, v.Rows, withCross, func(sum *moments, t term, s *objectiveScratch) {
		o.accumulate(sum, v, t, s)
	})
}

// sum returns what add sums over some terms into moments of the given shape.
func (o *objective) sum(
	terms []term, rows, cols int, withCross bool, add func(*moments, term, *objectiveScratch),
) moments {
	lanes := o.lanes[:max(1, min(len(o.lanes), len(terms)/laneChunks))]
	parallel.For(len(lanes), func(worker, lane int) {
		lanes[lane].reset(rows, cols, withCross)
		for _, t := range terms[lane*len(terms)/len(lanes) : (lane+1)*len(terms)/len(lanes)] {
			add(&lanes[lane], t, &o.scratch[worker])
		}
	})
	var m moments
	m.reset(rows, cols, withCross)
	for _, lane := range lanes {
		floats.Add(m.values, lane.values)
		floats.Add(m.slopes, lane.slopes)
		kernel.Axpy(m.gradient.Data, lane.gradient.Data, 1)
		kernel.Axpy(m.cross.Data, lane.cross.Data, 1)
	}
	return m
}

var ones = func() (x [chunkSamples]float32) {
	for i := range x {
		x[i] = 1
	}
	return x
}()

// rowBlock returns the view of the k-th n rows of m.
func rowBlock(m matrix, k, n int) matrix { return linalg.RowRange(m, k*n, (k+1)*n) }

// respond sets s.y to the responses to a chunk, and gives that shape to the
// energies and derivatives.
func (o *objective) respond(v matrix, z matrix, s *objectiveScratch) {
	for _, m := range []*matrix{&s.y, &s.energy, &s.score, &s.slope} {
		m.Resize(o.frames*v.Rows, z.Cols)
	}
	for f := range o.frames {
		kernel.Mul(rowBlock(s.y, f, v.Rows), v, rowBlock(z, f, v.Cols))
	}
}

func (o *objective) accumulate(sum *moments, v matrix, t term, s *objectiveScratch) {
	o.respond(v, t.matrix, s)
	n, withCross, weight := v.Rows, sum.cross.Rows > 0, float64(t.weight)
	if o.pooling != nil || withCross {
		kernel.Product(s.energy.Data, s.y.Data, s.y.Data)
	}
	switch {
	case o.joint != nil:
		values := make([]float64, n)
		o.joint(values, s, withCross)
		floats.AddScaled(sum.values, weight, values)
	case o.pooling != nil:
		sum.values[0] += weight * o.pooledScores(s, withCross)
	default:
		o.addSeparate(sum, s, weight)
	}
	for f := range o.frames {
		s.addProducts(sum.gradient, rowBlock(s.score, f, n), rowBlock(s.y, f, n), t.weight)
	}
	for k := 0; withCross && k < s.slope.Rows/n; k++ {
		s.addProducts(sum.cross, rowBlock(s.slope, k, n), rowBlock(s.energy, k, n), t.weight)
	}
}

// addSeparate takes the contrast of each response.
func (o *objective) addSeparate(sum *moments, s *objectiveScratch, weight float64) {
	for i := range s.y.Rows {
		sum.values[i] += weight * float64(o.contrast(s.score.Row(i), s.slope.Row(i), s.y.Row(i)))
		sum.slopes[i] += weight * float64(kernel.Dot(s.slope.Row(i), ones[:]))
	}
}

// addProducts adds weight a bᵀ to sum.
func (s *objectiveScratch) addProducts(sum, a, b matrix, weight float32) {
	s.byRow.Resize(b.Cols, b.Rows)
	kernel.TransposeTo(s.byRow, b)
	kernel.Scale(s.byRow.Data, s.byRow.Data, weight)
	kernel.MulAdd(sum, a, s.byRow)
}

// pooledScores returns the sum of G(c) for c = π y², and sets
//
//	ψ = 2 y πᵀG'(c),   ψ' = 2 πᵀG'(c) + 4 y² πᵀG''(c).
//
// Where pools overlap, the second term of ψ' is left out: it is small there, and
// would misjudge the curvature of a rotation between neighbours.
//
// Of several frames, y² is the mean.
func (o *objective) pooledScores(s *objectiveScratch, withSlope bool) (sum float64) {
	n := s.y.Rows / o.frames
	for _, m := range []*matrix{&s.pooled, &s.poolScore, &s.poolSlope} {
		m.Resize(o.pooling.pools(n), s.y.Cols)
	}
	energy, score := rowBlock(s.energy, 0, n), rowBlock(s.score, 0, n)
	for f := 1; f < o.frames; f++ {
		kernel.Combine(energy.Data, energy.Data, rowBlock(s.energy, f, n).Data, float32(f)/float32(f+1), 1/float32(f+1))
	}
	o.pooling.pool(s.pooled, energy, &s.pooling)
	for k := range s.pooled.Rows {
		sum += float64(o.contrast(s.poolScore.Row(k), s.poolSlope.Row(k), s.pooled.Row(k)))
	}
	kernel.Scale(s.poolScore.Data, s.poolScore.Data, 2/float32(o.frames))
	o.pooling.spread(score, s.poolScore, &s.pooling)
	s.slope.Resize(n, s.y.Cols)
	if withSlope && o.pooling.disjoint() {
		o.pooling.spread(s.slope, s.poolSlope, &s.pooling)
		kernel.Product(s.slope.Data, s.slope.Data, energy.Data)
		kernel.Combine(s.slope.Data, score.Data, s.slope.Data, 1, 4)
	} else if withSlope {
		kernel.Scale(s.slope.Data, score.Data, float32(o.frames))
	}
	for f := o.frames - 1; f >= 0; f-- {
		kernel.Product(rowBlock(s.score, f, n).Data, score.Data, rowBlock(s.y, f, n).Data)
	}
	return sum
}

func (o *objective) components() int { return o.chunks[0].Rows / o.frames }

// separate reports whether each component has a contrast of its own, which may be
// minimized or maximized.
func (o *objective) separate() bool { return o.pooling == nil && o.joint == nil }
