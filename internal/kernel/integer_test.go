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
