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
	// joint, unless nil, takes the place of the contrast. From s.y it sets s.score
	// to ψ, and adds to the values. If asked, it sets s.slope and s.energy so that
	// the products of their blocks of rows add up to the cross moment.
	joint func(values []float64, s *objectiveScratch, withCross bool)
	// adapt, unless nil, fits the joint's own parameters to the filters v. The
	// optimizers call it every few steps.
	adapt func(v matrix, chunks []int)
	// Each chunk is kept both ways round, as the two products need it. The rows
	// of bySample are padded with zeros to whole register tiles.
	byComponent []matrix
	bySample    matrix
	lanes       []moments
	scratch     []objectiveScratch
}

// objectiveScratch has a column for each sample of a chunk. Responses have a block
// of rows for each frame.
type objectiveScratch struct {
	y, energy, score, slope, pooled, poolScore, poolSlope, pooling matrix
}

// newObjective takes samples z, one a row, in random order.
func newObjective(z matrix, g contrast, p pooling) *objective {
	wide := z
	if padded(z.Cols) > z.Cols {
		wide = kernel.NewMatrix(z.Rows, padded(z.Cols))
		kernel.Copy(wide, z)
	}
	o := objectiveOfFrames(wide, 1, z.Cols)
	o.contrast, o.pooling = g, p
	return o
}

// padded rounds a number of columns up to whole register tiles.
func padded(n int) int { return (n + 15) / 16 * 16 }

// objectiveOfFrames takes samples of several frames of n values, of which the last
// is padded, and leaves the contrast open.
func objectiveOfFrames(z matrix, frames, n int) *objective {
	o := &objective{frames: frames, bySample: z, scratch: make([]objectiveScratch, parallel.Workers(maxLanes))}
	o.byComponent = make([]matrix, (z.Rows+chunkSamples-1)/chunkSamples)
	parallel.For(len(o.byComponent), func(_, c int) {
		o.byComponent[c] = z.Slice(c*chunkSamples, min(z.Rows, (c+1)*chunkSamples), 0, frames*n).Transpose()
	})
	o.lanes = make([]moments, max(1, min(maxLanes, laneValues/(n*n))))
	return o
}

// moments are means over samples. ψ is the derivative of the summed contrast
// with respect to y, and ψ' that of each ψ[i] with respect to y[i].
type moments struct {
	values   []float64 // the contrast, by component; if they are coupled, all in the first
	slopes   []float64 // ψ'
	gradient matrix    // ψ zᵀ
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

// first returns the chunks that hold the first n samples.
func (o *objective) first(n int) []int {
	chunks := make([]int, min(len(o.byComponent), (n+chunkSamples-1)/chunkSamples))
	for c := range chunks {
		chunks[c] = c
	}
	return chunks
}

// evaluate returns the moments of the filters v, one a row, over some chunks.
func (o *objective) evaluate(v matrix, chunks []int, withCross bool) moments {
	m := o.mean(chunks, v.Rows, padded(v.Cols), withCross, func(sum *moments, chunk int, s *objectiveScratch) {
		o.accumulate(sum, v, chunk, s)
	})
	m.gradient = m.gradient.Slice(0, v.Rows, 0, v.Cols).Clone()
	return m
}

// mean returns, for each sample, the mean of what add sums over some chunks into
// moments of the given shape.
func (o *objective) mean(
	chunks []int, rows, cols int, withCross bool, add func(sum *moments, chunk int, s *objectiveScratch),
) moments {
	lanes := o.lanes[:max(1, min(len(o.lanes), len(chunks)/laneChunks))]
	parallel.For(len(lanes), func(worker, lane int) {
		lanes[lane].reset(rows, cols, withCross)
		for _, c := range chunks[lane*len(chunks)/len(lanes) : (lane+1)*len(chunks)/len(lanes)] {
			add(&lanes[lane], c, &o.scratch[worker])
		}
	})
	var m moments
	m.reset(rows, cols, withCross)
	count := 0
	for _, c := range chunks {
		count += o.byComponent[c].Cols
	}
	weight := 1 / float64(count)
	for _, lane := range lanes {
		floats.AddScaled(m.values, weight, lane.values)
		floats.AddScaled(m.slopes, weight, lane.slopes)
		kernel.Axpy(m.gradient.Data, lane.gradient.Data, float32(weight))
		kernel.Axpy(m.cross.Data, lane.cross.Data, float32(weight))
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
func (o *objective) respond(v matrix, chunk int, s *objectiveScratch) {
	z := o.byComponent[chunk]
	for _, m := range []*matrix{&s.y, &s.energy, &s.score, &s.slope} {
		m.Resize(o.frames*v.Rows, z.Cols)
	}
	for f := range o.frames {
		kernel.Mul(rowBlock(s.y, f, v.Rows), v, rowBlock(z, f, v.Cols))
	}
}

func (o *objective) accumulate(sum *moments, v matrix, chunk int, s *objectiveScratch) {
	o.respond(v, chunk, s)
	n, first, count, withCross := v.Rows, chunk*chunkSamples, s.y.Cols, sum.cross.Rows > 0
	if o.pooling != nil || withCross {
		kernel.Product(s.energy.Data, s.y.Data, s.y.Data)
	}
	switch {
	case o.joint != nil:
		o.joint(sum.values, s, withCross)
	case o.pooling != nil:
		sum.values[0] += o.pooledScores(s, withCross)
	default:
		for i := range n {
			sum.values[i] += float64(o.contrast(s.score.Row(i), s.slope.Row(i), s.y.Row(i)))
			sum.slopes[i] += float64(kernel.Dot(s.slope.Row(i), ones[:]))
		}
	}
	for f := range o.frames {
		kernel.MulAdd(sum.gradient, rowBlock(s.score, f, n),
			o.bySample.Slice(first, first+count, f*v.Cols, f*v.Cols+sum.gradient.Cols))
	}
	for k := 0; withCross && k < s.slope.Rows/n; k++ {
		s.y.Resize(count, n)
		kernel.TransposeTo(s.y, rowBlock(s.energy, k, n))
		kernel.MulAdd(sum.cross, rowBlock(s.slope, k, n), s.y)
	}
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

func (o *objective) components() int { return o.byComponent[0].Rows / o.frames }

// separate reports whether each component has a contrast of its own, which may be
// minimized or maximized.
func (o *objective) separate() bool { return o.pooling == nil && o.joint == nil }
