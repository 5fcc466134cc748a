package integer

import (
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 40) }

var kernels = kerneltest.Table{
	Elementwise: map[string]kerneltest.Case{
		"addRow": func(d data, n int) {
			addRow(ints(d, 8*n), ints(d, 8*n), kerneltest.Integers[int8](d, 8*n, 8), 123456789)
		},
		"rescale": func(d data, n int) { rescale(ints(d, 8*n), ints(d, 8*n), 4, 3, -500, 1<<20) },
		"power":   func(d data, n int) { power(ints(d, 8*n), ints(d, 8*n)) },
	},
	Others: map[string]kerneltest.Case{
		"accumulate": func(d data, n int) {
			depth, cols := 1+n*7%maxTerms, 8*(1+n%33)
			accumulate(ints(d, cols), ints(d, cols), ints(d, depth), ints(d, depth),
				kerneltest.Integers[int8](d, depth*cols, 8))
		},
		"mulPairs": func(d data, n int) {
			depth, cols := 2+n%7*6, 8*(1+n%33)
			mulPairs(ints(d, cols), kerneltest.Integers[int32](d, depth, 16),
				kerneltest.Integers[int16](d, depth*cols, 16))
		},
		"mulRounded": func(d data, n int) {
			rows, depth, cols := 1+n%7, 8*(1+n%3), 8*(1+n%5)
			MulRounded(ints(d, rows*(cols+3)-3), cols+3, rows, ints(d, rows*depth), ints(d, depth*cols), depth, cols,
				10, 1<<19, -77)
		},
		"addShare": func(d data, n int) {
			side := 1 + n%35
			AddShare(ints(d, side*(side+3)-3), ints(d, side*(side+3)-3), side+3, side, 1234, -18)
		},
		"toFloats": func(d data, n int) { toFloats(d.Floats(3*n+4), n+2, ints(d, 3*n+2), n+1, 3, n, 5, 0.3) },
	},
}

func ints(d data, n int) []int32 { return kerneltest.Integers[int32](d, n, 32) }
