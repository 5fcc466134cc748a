package nn

import (
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 64) }

const filters = 48

var kernels = kerneltest.Table{
	Elementwise: map[string]kerneltest.Case{
		"energyForward": func(d data, n int) {
			energyForward(d.Floats(n*filters), d.Floats(n*filters), d.Floats(filters), d.Floats(filters),
				d.Positive(n*Lanes))
		},
		"mixForward": func(d data, n int) { mixForward(d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n)) },
		"mixBackward": func(d data, n int) {
			mixBackward(d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n))
		},
		"gateForward": func(d data, n int) {
			m := n * filters
			gateForward(d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(filters), -1)
		},
		"spreadLanes": func(d data, n int) {
			spreadLanes(d.Floats(4*n), d.Floats(4*n), d.Positive(3*n), d.Floats(3*n), 3)
		},
		"redescendForward": func(d data, n int) {
			redescendForward(d.Floats(n), d.Floats(n), d.Positive(n), d.Floats(n))
		},
		"redescendBackward": func(d data, n int) {
			redescendBackward(d.Floats(n), d.Floats(n), d.Floats(n), d.Positive(n), d.Floats(n))
		},
		"depthwiseForward": func(d data, n int) {
			m := (n + 1) * filters
			row := func() []float32 { return d.Floats(m + 4*filters) }
			depthwiseForward(d.Floats(m), d.Floats(m), row(), row(), row(), d.Floats(9*filters), 2*filters, filters)
		},
		"depthwiseInput": func(d data, n int) {
			m := (n + 1) * filters
			depthwiseInput(d.Floats(m), d.Floats(m+4*filters), d.Floats(3*filters), 2*filters, filters)
		},
	},
	Others: map[string]kerneltest.Case{
		"energyBackward": func(d data, n int) {
			m, f := n*filters, filters
			energyBackward(d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(f), d.Floats(f), d.Floats(f), d.Floats(f),
				d.Positive(n*Lanes), d.Floats(n*Lanes))
		},
		"gateBackward": func(d data, n int) {
			m := n * filters
			gateBackward(d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(m), d.Floats(m),
				d.Floats(filters), d.Floats(filters))
		},
		"gather": func(d data, n int) {
			step := 4 << (n % 2)
			gather(d.Floats(64*n+64), d.Floats(8*(step*n+11)-3), step*n+11, step, float32(n%3/2))
		},
		"gatherDifference": func(d data, n int) {
			gatherDifference(d.Floats(64*n+64), d.Floats(8*(4*n+11)-3), d.Floats(8*(4*n+8)), 4*n+11, 4*n+8, 4)
		},
		"overlapAdd": func(d data, n int) { overlapAdd(d.Floats(64*n+64), d.Floats(8*(4*n+11)-3), 4*n+11, -0.5) },
		"depthwiseTaps": func(d data, n int) {
			m := (n + 1) * filters
			row := func() []float32 { return d.Floats(m + 2*filters) }
			depthwiseTaps(d.Floats(m), row(), row(), row(), d.Floats(9*filters), filters, filters)
		},
		"fetch": func(d data, n int) { fetch(d.Floats(n), 2, n, n) },
		"repeatVectors": func(d data, n int) {
			repeatVectors(d.Floats(n*filters), d.Floats((n/3+2)*filters), filters, filters, 1+n%3, 3)
		},
		"sumVectors": func(d data, n int) {
			sumVectors(d.Floats(n*filters), d.Floats((n/3+2)*filters), filters, filters*(n%2), 1+n%3, 3)
		},
	},
}
