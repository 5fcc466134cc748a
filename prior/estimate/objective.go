package estimate

import (
	"github.com/natprior/natprior/internal/kernel"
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

var contrasts = map[Nonlinearity]contrast{
	LogCosh: kernel.LogCosh, Gauss: kernel.Bell, RobustSkew: kernel.Ramp,
	Skew: func(score, slope, y []float32) float32 {
		kernel.Product(score, y, y)
		kernel.Scale(slope, y, 2)
		return kernel.Dot(score, y) / 3
	},
	Kurtosis: func(score, slope, y []float32) float32 {
		kernel.Product(slope, y, y)
		kernel.Product(score, slope, y)
		kernel.Scale(slope, slope, 3)
		return kernel.Dot(score, y) / 4
	},
}

// An objective is the mean, over samples z, of the sum of a contrast: of each
// response y = V z if there is no pooling, otherwise of each pooled energy π y².
type objective struct {
	contrast contrast
	pooling  pooling
	// Each chunk is kept both ways round, as the two products need it. The rows
	// of bySample are padded with zeros to whole register tiles.
	byComponent []matrix
	bySample    matrix
	lanes       []moments
	scratch     []objectiveScratch
}

type objectiveScratch struct {
	y, energy, score, slope, pooled, poolScore, poolSlope, pooling matrix
}

// newObjective takes samples z, one a row, in random order.
func newObjective(z matrix, g contrast, p pooling) *objective {
	o := &objective{contrast: g, pooling: p, bySample: z, scratch: make([]objectiveScratch, parallel.Workers(maxLanes))}
	if z.Cols%16 != 0 {
		o.bySample = kernel.NewMatrix(z.Rows, z.Cols+16-z.Cols%16)
		kernel.Copy(o.bySample, z)
	}
	o.byComponent = make([]matrix, (z.Rows+chunkSamples-1)/chunkSamples)
	parallel.For(len(o.byComponent), func(_, c int) {
		o.byComponent[c] = rows(z, c*chunkSamples, min(z.Rows, (c+1)*chunkSamples)).Transpose()
	})
	o.lanes = make([]moments, max(1, min(maxLanes, laneValues/(z.Cols*z.Cols))))
	return o
}

// moments are means over samples. ψ is the derivative of the summed contrast
// with respect to y, and ψ' that of each ψ[i] with respect to y[i].
type moments struct {
	values   []float64 // the contrast, by component; with pooling all in the first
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
	lanes := o.lanes[:max(1, min(len(o.lanes), len(chunks)/laneChunks))]
	parallel.For(len(lanes), func(worker, lane int) {
		lanes[lane].reset(v.Rows, o.bySample.Cols, withCross)
		for _, c := range chunks[lane*len(chunks)/len(lanes) : (lane+1)*len(chunks)/len(lanes)] {
			o.accumulate(&lanes[lane], v, c, &o.scratch[worker])
		}
	})
	var m moments
	m.reset(v.Rows, o.bySample.Cols, withCross)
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
	m.gradient = m.gradient.Slice(0, v.Rows, 0, v.Cols).Clone()
	return m
}

var ones = func() (x [chunkSamples]float32) {
	for i := range x {
		x[i] = 1
	}
	return x
}()

func (o *objective) accumulate(sum *moments, v matrix, chunk int, s *objectiveScratch) {
	z, withCross := o.byComponent[chunk], sum.cross.Rows > 0
	for _, m := range []*matrix{&s.y, &s.energy, &s.score, &s.slope} {
		m.Resize(v.Rows, z.Cols)
	}
	kernel.Mul(s.y, v, z)
	if o.pooling != nil || withCross {
		kernel.Product(s.energy.Data, s.y.Data, s.y.Data)
	}
	if o.pooling != nil {
		sum.values[0] += o.pooledScores(s, withCross)
	} else {
		for i := range v.Rows {
			sum.values[i] += float64(o.contrast(s.score.Row(i), s.slope.Row(i), s.y.Row(i)))
			sum.slopes[i] += float64(kernel.Dot(s.slope.Row(i), ones[:]))
		}
	}
	kernel.MulAdd(sum.gradient, s.score, rows(o.bySample, chunk*chunkSamples, chunk*chunkSamples+z.Cols))
	if withCross {
		s.y.Resize(z.Cols, v.Rows)
		kernel.TransposeTo(s.y, s.energy)
		kernel.MulAdd(sum.cross, s.slope, s.y)
	}
}

// pooledScores returns the sum of G(c) for c = π y², and sets
//
//	ψ = 2 y πᵀG'(c),   ψ' = 2 πᵀG'(c) + 4 y² πᵀG''(c).
//
// Where pools overlap, the second term of ψ' is left out: it is small there, and
// would misjudge the curvature of a rotation between neighbours.
func (o *objective) pooledScores(s *objectiveScratch, withSlope bool) (sum float64) {
	for _, m := range []*matrix{&s.pooled, &s.poolScore, &s.poolSlope} {
		m.Resize(o.pooling.pools(s.y.Rows), s.y.Cols)
	}
	o.pooling.pool(s.pooled, s.energy, &s.pooling)
	for k := range s.pooled.Rows {
		sum += float64(o.contrast(s.poolScore.Row(k), s.poolSlope.Row(k), s.pooled.Row(k)))
	}
	kernel.Scale(s.poolScore.Data, s.poolScore.Data, 2)
	o.pooling.spread(s.score, s.poolScore, &s.pooling)
	if withSlope && o.pooling.disjoint() {
		o.pooling.spread(s.slope, s.poolSlope, &s.pooling)
		kernel.Product(s.slope.Data, s.slope.Data, s.energy.Data)
		kernel.Combine(s.slope.Data, s.score.Data, s.slope.Data, 1, 4)
	} else if withSlope {
		kernel.Copy(s.slope, s.score)
	}
	kernel.Product(s.score.Data, s.score.Data, s.y.Data)
	return sum
}

func (o *objective) components() int { return o.byComponent[0].Rows }
