package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

// A target is a block that is to be coded, less all that is added to it after its enlargement.
type target struct {
	pixels []float32
	// cores has the block reduced to the core, and its transpose, with the given energy.
	cores  [2][]float32
	words  [2]exact.Vector
	energy float32
	// leftOut is the weighted energy that the reduction drops.
	leftOut float32
}

func newTarget(area int) target {
	return target{pixels: make([]float32, area), cores: [2][]float32{make([]float32, area), make([]float32, area)}}
}

// oriented returns the core as a symbol's class sees it.
func (t *target) oriented(v *view, symbol int) *exact.Vector {
	turned := symbol % 2
	if len(t.words[turned].Words) == 0 {
		core := t.cores[1][:v.Pixels]
		if turned == 1 {
			clear(core[v.Core*v.Core:])
			kernel.TransposeTo(kernel.View(v.Core, v.Core, core), kernel.View(v.Core, v.Core, t.cores[0]))
		}
		t.words[turned].Set(t.cores[turned][:v.Pixels])
	}
	return &t.words[turned]
}

// readBlock sets pixels to a plane's at a node, less an offset.
func (s *searcher) readBlock(pixels, plane []float32, v *view, offset float32) {
	exact.AddSquare(pixels, zeros[:], v.Side, plane[(v.y*s.stride+v.x)*s.Cell:], s.stride, v.Side, -offset, 0)
}

// reduce sets core to the coordinates of a block in the span of the enlargement.
func (s *searcher) reduce(core, pixels []float32, v *view) {
	clear(core[v.Core*v.Core : v.Pixels])
	if v.Core == v.Side {
		copy(core, pixels[:v.Side*v.Side])
		return
	}
	s.project(core, pixels, kernel.View(v.Core, v.Side, v.enlarge), kernel.View(v.Side, v.Core, v.enlargeT))
}

func (s *searcher) project(dst, pixels []float32, rows, columns kernel.Matrix) {
	half := kernel.View(rows.Rows, rows.Cols, s.columns)
	kernel.Mul(half, rows, kernel.View(rows.Cols, rows.Cols, pixels))
	kernel.Mul(kernel.View(rows.Rows, rows.Rows, dst), half, columns)
}

// setTarget readies the target, whose pixels have been set.
func (s *searcher) setTarget(v *view) {
	t, pixels := &s.target, s.target.pixels[:v.Side*v.Side]
	s.reduce(t.cores[0], pixels, v)
	t.words[0].Words, t.words[1].Words = t.words[0].Words[:0], t.words[1].Words[:0]
	t.energy, t.leftOut = kernel.Dot(t.cores[0][:v.Pixels], t.cores[0]), 0
	if v.Core == v.Side {
		return
	}
	t.leftOut = max(kernel.Dot(pixels, pixels)-t.energy, 0)
	if !s.tuning.Varies() {
		return
	}
	w := s.lowWeights(v)
	t.leftOut *= w.highest
	if v.Side > 2*v.Core {
		low := s.full[:len(w.extra)]
		s.project(low, pixels, w.rows, w.columns)
		kernel.Product(low, low, low)
		t.leftOut += kernel.Dot(low, w.extra)
	}
}

// lowWeights weigh what a large block leaves out. The upper half of its cosines have one weight,
// highest, and each of the lower half has an extra.
type lowWeights struct {
	rows, columns kernel.Matrix
	highest       float32
	extra         []float32
}

func (s *searcher) lowWeights(v *view) *lowWeights {
	w := &s.low[s.plane][v.level]
	if w.extra != nil {
		return w
	}
	weight := func(cycles float64) float32 {
		return exact.Exp2(-2 * s.tuning.logStep(s.plane, frequencyAt(float32(math.Log2(cycles)))))
	}
	half := v.Side / 2
	w.rows = linalg.LineCosines(v.Side).Slice(0, half, 0, v.Side)
	w.columns, w.highest, w.extra = w.rows.Transpose(), weight(0.3), make([]float32, half*half)
	for i := range w.extra {
		if x, y := i%half, i/half; max(x, y) >= v.Core {
			w.extra[i] = weight(math.Hypot(float64(x), float64(y))/float64(2*v.Side)) - w.highest
		}
	}
	return w
}

// setBlend makes the target the present plane's block less its mean and its guides' shares.
func (s *searcher) setBlend(v *view, blend [maxGuides]uint8) {
	pixels, offset := s.target.pixels, v.means[s.plane]
	for g, b := range blend[:s.plane] {
		offset -= shares[b] * v.means[g]
	}
	s.readBlock(pixels, s.source[s.plane], v, offset)
	for g, b := range blend[:s.plane] {
		if b != noBlend {
			s.subtract(v, s.samples[g], 0, shares[b])
		}
	}
	s.setBorder(v, blend)
	s.setTarget(v)
}

// setCopy makes the target the present plane's block less an earlier one.
func (s *searcher) setCopy(v *view, from vector) {
	s.readBlock(s.target.pixels, s.source[s.plane], v, 0)
	s.subtract(v, s.samples[s.plane], from.offset(s.stride), 1)
	s.setTarget(v)
}

// subtract takes from the target's pixels a share of a plane's, at an offset from the node.
func (s *searcher) subtract(v *view, plane []float32, offset int, share float32) {
	other := s.full[:v.Side*v.Side]
	exact.AddSquare(other, zeros[:], v.Side, plane[(v.y*s.stride+v.x)*s.Cell+offset:], s.stride, v.Side, 0, 0)
	kernel.Axpy(s.target.pixels[:len(other)], other, -share)
}
