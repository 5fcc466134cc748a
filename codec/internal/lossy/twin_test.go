package lossy

import (
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 40) }

// eighths are few enough bits that no sum or product of them rounds, so no tie falls two ways.
func eighths(d data, n, most int) []float32 {
	return kerneltest.Values(d, n, func(r *rand.Rand) float32 { return float32(1+r.IntN(1+r.IntN(most))) / 8 })
}

var kernels = kerneltest.Table{Others: map[string]kerneltest.Case{
	"residuals": func(d data, n int) {
		d.Result(residuals(d.Floats(n), d.Floats(n), d.Floats(n), d.Positive(n), d.Positive(n), 0.7, 1.3))
	},
	"roundMagnitudes": func(d data, n int) {
		k := 16 * (1 + n%6)
		d.IntegerResult(uint64(roundMagnitudes(d.Floats(k), d.Floats(k), d.Floats(k), d.Positive(k), float32(n)/10)))
	},
	"priceMagnitudes": func(d data, n int) {
		k := 16 * (1 + n%6)
		magnitudes := kerneltest.Values(d, history+k, func(r *rand.Rand) float32 {
			return float32(r.IntN(1<<r.IntN(12)*r.IntN(2) + 1))
		})
		prices := d.Positive(2 * setPrices)
		d.Result(priceMagnitudes(d.Floats(k), magnitudes, d.Positive(k), d.Positive(k),
			prices, int32(k-n%2*8), 0.8, 0.3))
	},
	"advance": func(d data, n int) {
		rows, flags := 8*(1+n%5), n%4
		job := trellisGroup{
			targets: eighths(d, 8, 4+n*n/4), priors: eighths(d, 8, 20), inverse: eighths(d,
				8, 16), gains: eighths(d, 8, 4),
			turns: kerneltest.Integers[int32](d, 64, 1), pooled: eighths(d, 8*rows, 9),
			pooledFlags: eighths(d, 8*flags, 9),
			rows:        rows, flags: flags, pool: eighths(d, 7*50+44+flags, 3), width: 50, flagColumn: 44,
			prices: eighths(d, setPrices, 40), flagPrices: eighths(d, setPrices, 40), weight: 0.5, flagPrior: 0.25,
		}
		copy(job.costs[:], eighths(d, states, 30))
		for i := range job.runs {
			job.runs[i] = noRun + runStep*float32(i*n%9)
		}
		advance(&job)
		for _, values := range [][states]float32{job.costs, job.ends, job.runs} {
			copy(d.Floats(states), values[:])
		}
	},
}}
