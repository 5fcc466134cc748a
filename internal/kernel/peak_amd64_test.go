//go:build !purego

package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/sys/cpu"
)

// BenchmarkMultiply times products at the shapes in use, in turns with a loop
// of nothing but multiply-adds, and reports their share of that peak.
func BenchmarkMultiply(b *testing.B) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		b.Skip("needs AVX2 and FMA")
	}
	shapes := []struct {
		use        string
		m, k, n    int
		transposed bool
	}{
		{"luma", 256, 64, 64, false},
		{"chroma", 256, 64, 16, false},
		{"chromaSynthesis", 256, 16, 64, false},
		{"pooling", 256, 64, 32, false},
		{"context", 256, 32, 32, false},
		{"gates", 256, 32, 64, false},
		{"gradient", 64, 256, 64, true},
		{"sources", 1024, 256, 256, false},
		{"covariance", 256, 1024, 256, true},
	}
	for _, s := range shapes {
		b.Run(fmt.Sprintf("%s/%dx%dx%d", s.use, s.m, s.k, s.n), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 0))
			x, w := View(s.m, s.k, randomValues(rng, s.m*s.k)), View(s.k, s.n, randomValues(rng, s.k*s.n))
			c, mul := NewMatrix(s.m, s.n), Mul
			if s.transposed {
				x, mul = x.Transpose(), MulTA
			}
			repeats := 1 + 1<<24/(s.m*s.k*s.n)
			work := repeats * s.m * s.k * s.n
			var product, peak time.Duration
			for b.Loop() {
				start := time.Now()
				for range repeats {
					mul(c, x, w)
				}
				middle := time.Now()
				peakAVX2(work / (12 * 8))
				product, peak = product+middle.Sub(start), peak+time.Since(middle)
			}
			b.ReportMetric(2*float64(work*b.N)/float64(product), "GFLOP/s")
			b.ReportMetric(100*float64(peak)/float64(product), "%peak")
		})
	}
}
