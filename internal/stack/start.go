package stack

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/nn"
)

// Training starts from plain shrinkage in a sine-windowed DCT, which is a tight frame at a
// stride of 4, and from random pooling that does not yet reach the gains.

const coefficients = nn.PatchSide * nn.PatchSide

// cosines has the functions of the 8×8 DCT in its rows.
var cosines = sync.OnceValue(func() kernel.Matrix { return linalg.Cosines(nn.PatchSide) })

// radius2 is the squared frequency of coefficient k of the DCT.
func radius2(k int) int { return k/8*(k/8) + k%8*(k%8) }

// byFrequency lists the coefficients from the lowest frequency up.
var byFrequency = func() (order [coefficients]int) {
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order[:], func(a, b int) int { return cmp.Compare(radius2(a), radius2(b)) })
	return order
}()

// Frame returns the functions of the sine-windowed DCT, one in each row.
func Frame() kernel.Matrix {
	line := linalg.LineCosines(nn.PatchSide)
	for i := range line.Data {
		line.Data[i] *= float32(math.Sin(math.Pi * (float64(i%8) + 0.5) / 8))
	}
	return kernel.Separable(line)
}

// startFrame sets the rows of filters to the frame's lowest functions, so that those of one
// lane are neighbours in frequency. Once all are used, further rows are set by extra.
func startFrame(filters kernel.Matrix, extra func(row []float32, frame kernel.Matrix, near int)) {
	frame, perLane := Frame(), min(filters.Rows, coefficients)/nn.Lanes
	for f := range filters.Rows {
		k := byFrequency[f%nn.Lanes*perLane+f/nn.Lanes%perLane]
		if f < coefficients {
			copy(filters.Row(f), frame.Row(k))
		} else {
			extra(filters.Row(f), frame, k)
		}
	}
}

// startAnalysis makes the filters past the frame random mixtures of its functions.
func startAnalysis(m kernel.Matrix, _ *rand.Rand) {
	// The guide and the residual must start alike.
	rng := rand.New(rand.NewPCG(0, 0))
	filters := kernel.NewMatrix(m.Cols, m.Rows)
	startFrame(filters, func(row []float32, frame kernel.Matrix, k int) {
		for _, near := range []int{k, k ^ 1, k ^ 8, k ^ 9} {
			kernel.Axpy(row, frame.Row(near), float32(0.5*rng.NormFloat64()))
		}
	})
	kernel.TransposeTo(m, filters)
}

func startSynthesis(m kernel.Matrix, _ *rand.Rand) {
	startFrame(m, func([]float32, kernel.Matrix, int) {})
}

// startTaps passes on mostly the middle.
func startTaps(m kernel.Matrix, rng *rand.Rand) {
	nn.Normal(0.05)(m, rng)
	kernel.Affine(m.Row(4), m.Row(4), 1, 0.8)
}

// fanIn starts a matrix that multiplies the size of random vectors by gain.
func fanIn(gain float64) nn.Start {
	return func(m kernel.Matrix, rng *rand.Rand) { nn.Normal(gain/math.Sqrt(float64(m.Rows)))(m, rng) }
}
