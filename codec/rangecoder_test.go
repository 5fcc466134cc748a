package codec

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func TestRangeCoderRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		magnitudes := rapid.SliceOf(rapid.Int32Range(0, maxMagnitude)).Draw(t, "magnitudes")
		weights := rapid.SliceOfN(rapid.Int32Range(1, 1<<16), 1, 40).Draw(t, "weights")
		start := rapid.Int32Range(0, 1<<chanceBits).Draw(t, "probability")
		var total int32
		for _, w := range weights {
			total += w
		}
		code := func(c *rangeCoder, told int32) {
			var chances magnitudeChances
			for i := range chances {
				chances[i] = chance{p: start, seen: 1}
			}
			for _, m := range magnitudes {
				index := int(m) % len(weights)
				if got := c.magnitude(&chances, told*m); got != m {
					t.Fatalf("magnitude %d came back as %d", m, got)
				}
				if got := c.symbol(weights, total, int(told)*index); got != index {
					t.Fatalf("symbol %d came back as %d", index, got)
				}
			}
		}
		encoder := newRangeEncoder()
		code(&encoder, 1)
		decoder := newRangeDecoder(encoder.finish())
		code(&decoder, 0)
	})
}

func TestRangeCoderReachesTheEntropy(t *testing.T) {
	const n, p = 100_000, 0.05
	rng, c, ch, set := rand.New(rand.NewPCG(1, 1)), newRangeEncoder(), chance{p: 1 << (chanceBits - 1), seen: 1}, 0.0
	for range n {
		set += float64(flag(ch.learn(c.split(c.part(&ch), rng.Float64() < p))))
	}
	entropy := -(set*math.Log2(set/n) + (n-set)*math.Log2(1-set/n)) / 8
	if size := float64(len(c.finish())); math.Abs(size/entropy-1) > 0.005 {
		t.Errorf("%v bytes for an entropy of %.0f", size, entropy)
	}
}
