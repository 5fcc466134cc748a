package synth

import (
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 256) }

var kernels = kerneltest.Table{
	Elementwise: map[string]kerneltest.Case{
		"binomial": func(d *kerneltest.Data, n int) { binomial(d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n)) },
		"stencil": func(d *kerneltest.Data, n int) {
			stencil(d.Floats(n), d.Floats(n+2), d.Floats(n), d.Floats(n), d.Floats(n), 0.2, -0.7)
		},
	},
}
