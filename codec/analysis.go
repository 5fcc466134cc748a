package codec

import (
	"math"

	"github.com/natprior/natprior/codec/internal/integer"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// analysis is the floating-point inverse of a model's synthesis. Only the
// encoder's choices depend on it, so it need not be the same on every machine.
type analysis struct {
	// reduce takes a line of a large block to its block of orthonormal
	// low-frequency coordinates, by level: Block × size, and its transpose.
	reduce, reduceT [maxLevels]kernel.Matrix
	// forward takes a reduced block followed by its border to the coefficients
	// of the block less its prediction: (dims + border) × dims, by kind and class.
	forward  [kinds][]kernel.Matrix
	sketches [kinds][]integer.Sketch
}

func newAnalysis(m *Model) *analysis {
	a := &analysis{}
	for level := 1; level < m.levels; level++ {
		enlarge := unround(m.table(m.enlarge[level]), 0, m.Block, enlargeBits)
		kernel.Scale(enlarge.Data, enlarge.Data, float32(math.Exp2(-float64(level)/2)))
		a.reduce[level] = mend(enlarge, 0.5).Slice(0, m.Block, 0, m.Block<<level)
		a.reduceT[level] = a.reduce[level].Transpose()
	}
	for kind, families := range m.families {
		a.forward[kind], a.sketches[kind] = make([]kernel.Matrix, m.classes[kind]), make([]integer.Sketch, m.classes[kind])
		for i := range families {
			f := &families[i]
			parallel.For(f.classes, func(_, class int) {
				forward := m.forwardOf(f, class)
				a.forward[kind][f.firstClass+class], a.sketches[kind][f.firstClass+class] = forward, integer.NewSketch(forward)
			})
		}
	}
	return a
}

func (m *Model) forwardOf(f *family, class int) kernel.Matrix {
	forward := kernel.NewMatrix(m.dims+m.border, m.dims)
	inverse, predicted := forward.Slice(0, m.dims, 0, m.dims), forward.Slice(m.dims, forward.Rows, 0, m.dims)
	kernel.TransposeTo(inverse, mend(unround(m.of(f, basisPart), class*m.dims, m.dims, basisBits), 1))
	kernel.Mul(predicted, unround(m.of(f, predictorPart), class*m.border, m.border, weightBits), inverse)
	kernel.Scale(predicted.Data, predicted.Data, -1)
	return forward
}

// mend returns b + share (I - b bᵀ) b for rows b that are nearly orthonormal.
// To second order, a share of 1 gives their dual, and one of a half the nearest
// orthonormal rows.
func mend(b kernel.Matrix, share float32) kernel.Matrix {
	gram, mended := kernel.NewMatrix(b.Rows, b.Rows), kernel.NewMatrix(b.Rows, b.Cols)
	kernel.MulTB(gram, b, b)
	kernel.Mul(mended, gram, b)
	kernel.Combine(mended.Data, b.Data, mended.Data, 1+share, -share)
	return mended
}
