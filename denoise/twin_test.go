package denoise

import (
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

func TestKernelsMatchTheirTwins(t *testing.T) {
	kerneltest.Table{Others: map[string]kerneltest.Case{"despike": func(d *kerneltest.Data, n int) {
		row := func() []float32 {
			return kerneltest.Values(d, n+2, func(r *rand.Rand) float32 { return float32(r.IntN(3) + r.IntN(8)/7*100) })
		}
		d.Result(despike(d.Floats(n), row(), row(), row(), d.Positive(n)))
	}}}.Check(t)
}
