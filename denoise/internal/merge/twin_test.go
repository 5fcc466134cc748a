package merge

import (
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

func TestKernelsMatchTheirTwins(t *testing.T) {
	with := func(p func() *interpolator) kerneltest.Case {
		return func(d *kerneltest.Data, n int) {
			taps := p().filters.Cols
			window := block + taps - 1
			p().apply(d.Floats(block*(block+n)), block+n, d.Floats(window*(window+n)), window+n, d.Floats(taps),
				d.Floats(taps))
		}
	}
	kerneltest.Table{Others: map[string]kerneltest.Case{"interpolateShort": with(rough),
		"interpolateLong": with(sharp)}}.Check(t)
}
