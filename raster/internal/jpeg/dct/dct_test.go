package dct

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 8) }

var kernels = kerneltest.Table{Others: map[string]kerneltest.Case{
	"inverseDCT": func(d data, n int) {
		levels := kerneltest.Integers[int16](d, 64+n, 7)
		Inverse(d.Bytes(7*n+64), n+8, (*[64]int16)(levels[n:]), (*[64]float32)(d.Positive(64)))
	},
	"forwardDCT": func(d data, n int) {
		levels := (*[64]int16)(kerneltest.Integers[int16](d, 64, 16))
		d.IntegerResult(Forward(levels, d.Floats(7*n+64), n+8, (*[64]float32)(d.Positive(64))))
	},
}}

func TestDCTMatchesItsDefinition(t *testing.T) { kerneltest.OnEachTarget(t, testDCT) }

func testDCT(t *testing.T) {
	const stride = 11
	wave := func(k, x int) float64 {
		return math.Cos(float64((2*x+1)*k)*math.Pi/16) * math.Sqrt(float64(min(k, 1)+1)/8)
	}
	if want := []uint8{0, 1, 8, 16, 9, 2, 3, 10, 17, 24}; !slices.Equal(Zigzag[:10], want) {
		t.Fatalf("the zigzag starts %v, want %v", Zigzag[:10], want)
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for range 10 {
		src := make([]float32, 8*stride)
		for i := range src {
			src[i] = float32(2 * rng.NormFloat64())
		}
		var gains, steps [64]float32
		for i := range gains {
			gains[i], steps[i] = 2*rng.Float32(), 90*rng.Float32()
		}
		var levels, byRow [64]int16
		nonzero := Forward(&levels, src, stride, &gains)
		for k, i := range Zigzag {
			want := 0.0
			for p := range 64 {
				want += float64(src[p/8*stride+p%8]*gains[i]) * wave(int(i/8), p/8) * wave(int(i%8), p%8)
			}
			if math.Abs(float64(levels[k])-want) > 0.501 || (levels[k] != 0) != (nonzero>>k&1 == 1) {
				t.Fatalf("level %d is %d, want %g; mask %x", k, levels[k], want, nonzero)
			}
			byRow[i] = levels[k]
		}
		dst := make([]uint8, 8*stride)
		Inverse(dst, stride, &byRow, &steps)
		for p, got := range dst {
			want := 128.0
			for i, level := range byRow {
				want += float64(level) * float64(steps[i]) * wave(i/8, p/stride) * wave(i%8, p%stride)
			}
			if p%stride >= 8 {
				want = 0
			}
			if math.Abs(float64(got)-min(max(want, 0), 255)) > 0.501 {
				t.Fatalf("byte %d is %d, want %g", p, got, want)
			}
		}
	}
}
