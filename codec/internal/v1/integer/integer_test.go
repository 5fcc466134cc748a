package integer

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPowerIsNearTheExponential(t *testing.T) {
	x, got := make([]int32, Lanes), make([]int32, Lanes)
	for x[0] = minPower; x[0] <= maxPower; x[0]++ {
		Power(got, x)
		if want := 4096 * math.Exp2(float64(x[0])/256); math.Abs(float64(got[0])-want) > 1+0.004*want {
			t.Fatalf("Power(%d) = %d, not %g", x[0], got[0], want)
		}
	}
}

func TestWordsMultiplyAsTheirTableDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for cols := Lanes; cols <= 136; cols += Lanes {
		table := Table{Rows: 2 + 2*rng.IntN(60), Cols: cols}
		var x []int32
		for range table.Rows {
			x, table.Gain = append(x, int32(int16(rng.Uint32()))), append(table.Gain, 1+rng.Int32N(MaxWordGain))
			for range cols {
				table.Data = append(table.Data, int8(rng.Uint32()))
			}
		}
		words, got, twin, want := table.Words(), make([]int32, cols), make([]int32, cols), make([]int32, cols)
		table.Accumulate(want, want, x, 0)
		words.Mul(got, x)
		mulPairsGo(twin, x, words.pairs)
		if !slices.Equal(got, want) || !slices.Equal(twin, want) {
			t.Fatalf("%d x %d: %v and its twin %v, not %v", table.Rows, cols, got, twin, want)
		}
	}
}
