package shrinkage

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// Start sets the weights from which training begins: plain shrinkage in a
// sine-windowed DCT, which is a tight frame at a stride of 4, and random
// pooling that does not yet reach the gains.
func Start(s *prior.Stack, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	randomize := func(m kernel.Matrix, deviation float64) {
		for i := range m.Data {
			m.Data[i] = float32(deviation * rng.NormFloat64())
		}
	}
	line := linalg.LineCosines(8)
	for i := range line.Data {
		line.Data[i] *= float32(math.Sin(math.Pi * (float64(i%8) + 0.5) / 8))
	}
	frame := kernel.Separable(line)
	for _, st := range weightsOf(s).stages {
		for _, b := range st.bands {
			b.startFilters(frame, rng)
			randomize(b.poolU, 0.4/math.Sqrt(float64(st.Luma+2*st.Chroma)))
			randomize(b.poolC, 0.4/math.Sqrt(float64(st.Luma+2*st.Chroma)))
			randomize(b.gate, 0.01)
			randomize(b.mix, 0.01)
			slope, bias := float32(2), float32(-4.5)
			if st.Guided && st.Level != s.Shape().Stages[0].Level {
				bias = -0.5
			}
			kernel.Affine(b.slope.Data, b.slope.Data, 0, slope)
			kernel.Affine(b.gateBias.Row(0), b.gateBias.Row(0), 0, bias)
		}
		randomize(st.taps, 0.05)
		kernel.Affine(st.taps.Row(4), st.taps.Row(4), 1, 0.8)
		for _, c := range st.contexts {
			randomize(c.taps, 0.25)
			randomize(c.weights, 0.5/math.Sqrt(float64(s.Shape().Hidden)))
		}
	}
}

// startFilters takes the frame's functions from the lowest frequency up. Once
// all are used, further filters are random mixtures that synthesize nothing.
func (b band) startFilters(frame kernel.Matrix, rng *rand.Rand) {
	order := make([]int, patchPixels)
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(radius2(a), radius2(b)) })
	filters := kernel.NewMatrix(b.synthesis.Rows, patchPixels)
	for f := range filters.Rows {
		if f < patchPixels {
			copy(filters.Row(f), frame.Row(order[f]))
			copy(b.synthesis.Row(f), filters.Row(f))
			continue
		}
		k := order[1+(f-patchPixels)%(patchPixels-1)]
		for _, near := range []int{k, k ^ 1, k ^ 8, k ^ 9} {
			kernel.Axpy(filters.Row(f), frame.Row(near), float32(0.5*rng.NormFloat64()))
		}
	}
	kernel.TransposeTo(b.residual, filters)
	if b.guide.Rows > 0 {
		kernel.TransposeTo(b.guide, filters)
	}
}

// radius2 is the squared frequency of coefficient k of an 8×8 DCT.
func radius2(k int) int { return k/8*(k/8) + k%8*(k%8) }
