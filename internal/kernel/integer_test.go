package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIntegerKernelsMatchTheirTwinsExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n, bits int) []int32 {
		x := make([]int32, n)
		for i := range x {
			x[i] = int32(rng.Uint32()) >> (32 - bits)
		}
		return x
	}
	for n := IntegerLanes; n <= 200; n += IntegerLanes {
		for _, bits := range []int{3, 14, 32} {
			depth := 1 + rng.IntN(64)
			base, x, gain, rows := random(n, bits), random(depth, bits), random(depth, bits), make([]int8, 64*n)
			for i := range rows {
				rows[i] = int8(rng.Uint32())
			}
			for name, run := range map[string]func(twin bool, dst []int32){
				"accumulate": func(twin bool, dst []int32) { pick(twin, accumulate, accumulateGo)(dst, base, x, gain, rows) },
				"addRow":     func(twin bool, dst []int32) { pick(twin, addRow, addRowGo)(dst, base, rows, base[0]) },
				"rescale":    func(twin bool, dst []int32) { pick(twin, rescale, rescaleGo)(dst, base, 4, 3, -500, 1<<20) },
				"power":      func(twin bool, dst []int32) { pick(twin, power, powerGo)(dst, base) },
			} {
				got, want := make([]int32, n+1), make([]int32, n+1)
				run(false, got[:n])
				run(true, want[:n])
				if !slices.Equal(got, want) {
					t.Fatalf("%s, %d values of %d bits: %v, its twin %v", name, n, bits, got, want)
				}
			}
		}
	}
}

func TestPowerIsNearTheExponential(t *testing.T) {
	x, got := make([]int32, IntegerLanes), make([]int32, IntegerLanes)
	for x[0] = minPower; x[0] <= maxPower; x[0]++ {
		Power(got, x)
		if want := 4096 * math.Exp2(float64(x[0])/256); math.Abs(float64(got[0])-want) > 1+0.004*want {
			t.Fatalf("Power(%d) = %d, not %g", x[0], got[0], want)
		}
	}
}

func TestBlockKernelsMatchTheirTwinsExactly(t *testing.T) {
	const stride, size = 45, 45 * 41
	rng := rand.New(rand.NewPCG(1, 2))
	for side := IntegerLanes; side <= 40; side += IntegerLanes {
		var a, b, got, want [size]int32
		for i := range size {
			a[i], b[i] = int32(rng.Uint32())>>(side/2), int32(rng.Uint32())>>24
		}
		var gotFloats, wantFloats [size]float32
		run := func(twin bool, ints *[size]int32, floats *[size]float32) {
			pick(twin, mulRounded, mulRoundedGo)(ints[:], stride, side-3, a[:], b[:], 48-side, side, 512, 10, 1<<19, -77)
			pick(twin, addShare, addShareGo)(ints[:], a[:], stride, side, 1234, -18)
			pick(twin, toFloats, toFloatsGo)(floats[:], stride-1, ints[:], stride, side-1, side, 5, 0.3)
		}
		run(false, &got, &gotFloats)
		if run(true, &want, &wantFloats); got != want || gotFloats != wantFloats {
			t.Errorf("side %d: the kernels and their twins differ", side)
		}
	}
}

func TestWordsMultiplyAsTheirTableDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for cols := IntegerLanes; cols <= 136; cols += IntegerLanes {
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
		if mulPairsGo(twin, x, words.pairs); !slices.Equal(got, want) || !slices.Equal(twin, want) {
			t.Fatalf("%d x %d: %v and its twin %v, not %v", table.Rows, cols, got, twin, want)
		}
	}
}
