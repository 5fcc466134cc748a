package rangecoder

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

func TestEveryElementRoundTrips(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		values := rapid.SliceOf(rapid.IntRange(-MaxMagnitude, MaxMagnitude)).Draw(t, "values")
		weights := rapid.SliceOfN(rapid.Int32Range(1, 1<<18), 1, 40).Draw(t, "weights")
		p := rapid.Uint32Range(1, 1<<ProbabilityBits-1).Draw(t, "probability")
		var total int32
		for _, w := range weights {
			total += w
		}
		// A decoder is told only zeros.
		code := func(c *Coder, told int) {
			var chances Magnitudes
			tree := make([]Chance, 64)
			for _, v := range values {
				want := [...]int{v, v & 1, v & 0xffff, v & 63, v & 0xffff % len(weights)}
				got := [...]int{
					c.Signed(&chances, told*v), Count(c.Bit(p, told*want[1] == 1)), c.Bits(16, told*want[2]),
					c.Tree(tree, told*want[3]), c.Symbol(weights, total, told*want[4]),
				}
				if got != want {
					t.Fatalf("%v came back as %v", want, got)
				}
			}
		}
		encoder := NewEncoder()
		code(&encoder, 1)
		decoder := NewDecoder(encoder.Finish())
		code(&decoder, 0)
	})
}

func TestAnAdaptiveBitReachesTheEntropy(t *testing.T) {
	const n, p = 100_000, 0.05
	rng, c, chance, set := rand.New(rand.NewPCG(1, 1)), NewEncoder(), Chance(0), 0.0
	for range n {
		set += float64(Count(c.Adaptive(&chance, rng.Float64() < p)))
	}
	entropy := -(set*math.Log2(set/n) + (n-set)*math.Log2(1-set/n)) / 8
	if size := float64(len(c.Finish())); math.Abs(size/entropy-1) > 0.005 {
		t.Errorf("%v bytes for an entropy of %.0f", size, entropy)
	}
}
