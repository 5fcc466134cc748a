package spectral

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func complexNoise(n int, seed uint64) []complex128 {
	rng, x := rand.New(rand.NewPCG(seed, 1)), make([]complex128, n)
	for i := range x {
		x[i] = complex(rng.NormFloat64(), rng.NormFloat64())
	}
	return x
}

func TestTransformMatchesItsDefinition(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		shape := []int{rapid.IntRange(1, 3).Draw(t, "a"),
			rapid.SampledFrom([]int{1, 2, 15, 64, 126, 131, 2 * 97, 211}).Draw(t, "b"),
			rapid.IntRange(1, 4).Draw(t, "c")}
		n := shape[0] * shape[1] * shape[2]
		x, k := complexNoise(n, rapid.Uint64().Draw(t, "seed")), rapid.IntRange(0, n-1).Draw(t, "bin")
		var want complex128
		for j, v := range x {
			turns, stride := 0.0, n
			for _, side := range shape {
				stride /= side
				turns += float64(j/stride%side*(k/stride%side)) / float64(side)
			}
			want += v * cmplx.Rect(1, -2*math.Pi*turns)
		}
		fft, y := NewFFT(shape...), slices.Clone(x)
		fft.Forward(y)
		if cmplx.Abs(y[k]-want) > 1e-9 {
			t.Fatalf("got %v, want %v", y[k], want)
		}
		fft.Inverse(y)
		if !cmplxs.EqualApprox(x, y, 1e-9) {
			t.Fatal("Inverse does not undo Forward")
		}
	})
}

// x(t) = a x(t-1) + noise has the power 1/|1 - a exp(-iw)|², and the minimum-phase
// whitener (1, -a).
func TestCausalWhitenerUndoesAnAutoregression(t *testing.T) {
	const a = 0.6
	rng, courses := rand.New(rand.NewPCG(1, 2)), kernel.NewMatrix(3000, 64)
	for _, row := range kernel.Rows(courses) {
		x := rng.NormFloat64() / math.Sqrt(1-a*a)
		for i := range row {
			x = a*x + rng.NormFloat64()
			row[i] = float32(x + 100)
		}
	}
	power, amplitude := CoursePower(courses), make([]float64, 33)
	for k, got := range power {
		amplitude[k] = cmplx.Abs(1 - cmplx.Rect(a, 2*math.Pi*float64(k)/64))
		if want := 1 / (amplitude[k] * amplitude[k]); math.Abs(got/want-1) > 0.1 {
			t.Errorf("power at bin %d is %.3f, want %.3f", k, got, want)
		}
	}
	if h := minimumPhase(amplitude); !floats.EqualApprox(h[:4], []float64{1, -a, 0, 0}, 1e-6) {
		t.Errorf("taps are %.3f", h[:4])
	}
	// At the cutoff half of the power is noise, so the gain is half that of whitening.
	var response complex128
	for k, tap := range CausalWhitener(power, 0.25, 64) {
		response += cmplx.Rect(tap, -2*math.Pi*0.25*float64(k))
	}
	if got := cmplx.Abs(response) / amplitude[16]; math.Abs(got-0.5) > 0.02 {
		t.Errorf("gain at the cutoff is %.3f of whitening", got)
	}
}

func TestStillCoursesGiveFiniteTaps(t *testing.T) {
	courses := kernel.NewMatrix(2, 8)
	if h := CausalWhitener(CoursePower(courses), 0.28, 5); !slices.Equal(h, make([]float64, 5)) {
		t.Errorf("taps are %v", h)
	}
}

func BenchmarkFFT(b *testing.B) {
	for _, n := range []int{64, 512, 37 * 32, 4000, 4031, 3023} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			fft, x := NewFFT(n), make([]complex128, n)
			for b.Loop() {
				fft.Forward(x)
			}
		})
	}
}

func TestPeriodogramIsTheFFTUnderAWindow(t *testing.T) {
	const n = 12
	x, tile, power := complexNoise(n*n, 1), kernel.NewMatrix(n, n), make([]float64, n*n)
	hann := func(i int) float64 { return math.Pow(math.Sin(math.Pi*(float64(i)+0.5)/n), 2) / math.Sqrt(3*n/8.0) }
	for i, v := range x {
		tile.Data[i], x[i] = float32(real(v)), complex(real(v)*hann(i/n)*hann(i%n), 0)
	}
	NewPeriodogram(Waves(n)).Add(power, tile)
	NewFFT(n, n).Forward(x)
	for i, v := range x {
		// The first bin on either axis is kept free of the mean, and so differs.
		if y, x := Signed(i/n, n), Signed(i%n, n); y*y != 1 && x*x != 1 &&
			math.Abs(math.Sqrt(power[i])-cmplx.Abs(v)) > 1e-5 {
			t.Errorf("amplitude at (%d, %d) is %.5f, want %.5f", x, y, math.Sqrt(power[i]), cmplx.Abs(v))
		}
	}
}
