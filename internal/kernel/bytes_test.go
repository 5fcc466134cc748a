package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomBytes(rng *rand.Rand, n, limit int) []uint8 {
	b := make([]uint8, n)
	for i := range b {
		b[i] = uint8(rng.IntN(limit))
	}
	return b
}

// The matrix and scales are dyadic, so both versions are exact. Buffers are
// longer than the kernels need, so a write past the end fails too.
func TestByteKernelsMatchTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	m := &ColourMatrix{{1, 0.5, -0.25, 3}, {-1, 2, 0.125, -7}, {0.75, 0, 1, 0.5}}
	for n := range 70 {
		src := randomBytes(rng, 4*n, 4+n%2*252)
		run := func(twin bool) (f []float32, b []uint8) {
			f, b = make([]float32, 4*80), make([]uint8, 5*80)
			x, y, z := f[:n], f[80:][:n], f[160:][:n]
			pick(twin, SplitPixels, splitPixelsGo)(x, y, z, src, m)
			pick(twin, Widen, widenGo)(f[240:][:n], src[:n], 0.25)
			pick(twin, JoinPixels, joinPixelsGo)(b, x, y, z, m)
			pick(twin, Narrow, narrowGo)(b[240:], y, 1.5)
			pick(twin, PaethResidual, paethResidualGo)(b[320:][:n], src, src[n:], src[2*n:], src[3*n:])
			return f, b
		}
		gotFloats, gotBytes := run(false)
		wantFloats, wantBytes := run(true)
		if !slices.Equal(gotFloats, wantFloats) || !slices.Equal(gotBytes, wantBytes) {
			t.Fatalf("%d values: got %v %v, want %v %v", n, gotFloats, gotBytes, wantFloats, wantBytes)
		}
	}
}

func TestNarrowClipsEverything(t *testing.T) {
	inf := float32(math.Inf(1))
	src, want := []float32{inf - inf, inf, -inf, 1e20, -3, 0.5, 1.5, 254.6}, []uint8{0, 255, 0, 255, 0, 0, 2, 255}
	for _, twin := range []bool{false, true} {
		got := make([]uint8, len(src))
		if pick(twin, narrow, narrowGo)(got, src, 1); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestDCTMatchesItsDefinition(t *testing.T) {
	const stride = 11
	wave := func(k, x int) float64 {
		return math.Cos(float64((2*x+1)*k)*math.Pi/16) * math.Sqrt(float64(min(k, 1)+1)/8)
	}
	if want := []uint8{0, 1, 8, 16, 9, 2, 3, 10, 17, 24}; !slices.Equal(Zigzag[:10], want) {
		t.Fatalf("the zigzag starts %v, want %v", Zigzag[:10], want)
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 40 {
		twin := trial%2 == 0
		src := randomValues(rng, 8*stride)
		var gains, steps [64]float32
		for i := range gains {
			gains[i], steps[i] = 2*rng.Float32(), 90*rng.Float32()
		}
		var levels, byRow [64]int16
		nonzero := pick(twin, forwardDCT, forwardDCTGo)(&levels, src, stride, &gains, &cosinesByPlace)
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
		pick(twin, inverseDCT, inverseDCTGo)(dst, stride, &byRow, &steps, &cosines)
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
