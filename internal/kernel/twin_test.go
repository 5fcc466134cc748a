package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 256) }

var kernels = kerneltest.Table{
	Elementwise: map[string]kerneltest.Case{
		"affine":     func(d data, n int) { Affine(d.Floats(n), d.Floats(n), 0.3, -2) },
		"combine":    func(d data, n int) { Combine(d.Floats(n), d.Floats(n), d.Floats(n), 0.3, -2) },
		"product":    func(d data, n int) { Product(d.Floats(n), d.Floats(n), d.Floats(n)) },
		"addProduct": func(d data, n int) { AddProduct(d.Floats(n), d.Floats(n), d.Floats(n)) },
		"relu":       func(d data, n int) { Relu(d.Floats(n), d.Floats(n)) },
		"clamp":      func(d data, n int) { Clamp(d.Floats(n), d.Floats(n), -1, 2) },
		"shrink":     func(d data, n int) { Shrink(d.Floats(n), d.Floats(n), -1, 2) },
		"rotate":     func(d data, n int) { Rotate(d.Floats(n), d.Floats(n), 0.6, -0.8) },
		"adam":       func(d data, n int) { Adam(d.Floats(n), d.Positive(n), d.Floats(n), d.Floats(n), 0.9, 0.01) },

		"fill":            func(d data, n int) { Fill(d.Floats(n), 0.3) },
		"quotient":        func(d data, n int) { Quotient(d.Floats(n), d.Floats(n), d.Positive(n), 0.3) },
		"powerOfTwo":      func(d data, n int) { Exp2(d.Floats(n), d.Floats(n), 2.5) },
		"binaryLogarithm": func(d data, n int) { Log2(d.Floats(n), d.Positive(n), 0.3) },

		"wherePositive": func(d data, n int) { WherePositive(d.Floats(n), d.Floats(n), quarters(d, n, 1)) },

		"logCosh":     func(d data, n int) { d.Result(LogCosh(d.Floats(n), d.Floats(n), d.Floats(n))) },
		"logCoshEach": func(d data, n int) { LogCoshEach(d.Floats(n), d.Floats(n), d.Floats(n), d.Floats(n)) },
		"bell":        func(d data, n int) { d.Result(Bell(d.Floats(n), d.Floats(n), d.Floats(n))) },
		"ramp":        func(d data, n int) { d.Result(Ramp(d.Floats(n), d.Floats(n), d.Floats(n))) },
		"root":        func(d data, n int) { d.Result(Root(d.Floats(n), d.Floats(n), d.Positive(n), 0.1)) },
		"logarithm":   func(d data, n int) { d.Result(Logarithm(d.Floats(n), d.Floats(n), d.Positive(n), 0.1)) },

		"wiener":       func(d data, n int) { Wiener(d.Floats(n), d.Floats(n), d.Positive(n), 0.7) },
		"gaussianCost": func(d data, n int) { GaussianCost(d.Floats(n), d.Floats(n), d.Positive(n), 0.3, 0.2) },
		"cuts": func(d data, n int) {
			(*GainTable)(d.Floats(len(GainTable{}))).Cuts(d.Floats(n), d.Floats(n), d.Floats(n), 40, 300, 0.2)
		},

		"halve":   func(d data, n int) { Halve(d.Floats(n), d.Floats(2*n), d.Floats(2*n)) },
		"stretch": func(d data, n int) { Stretch(d.Floats(2*n), d.Floats(n+1)) },

		"widen":  func(d data, n int) { Widen(d.Floats(n), d.Bytes(n), 0.3) },
		"narrow": func(d data, n int) { Narrow(d.Bytes(n), quarters(d, n, 300), 1.5) },
		"splitPixels": func(d data, n int) {
			SplitPixels(d.Floats(2*n), d.Floats(2*n), d.Floats(2*n), d.Bytes(6*n), &dyadicColours)
		},
		"joinPixels": func(d data, n int) {
			m := 2 * n
			JoinPixels(d.Bytes(3*m), quarters(d, m, 200), quarters(d, m, 200), quarters(d, m, 200), &dyadicColours)
		},
	},
	Others: map[string]kerneltest.Case{
		"tiles":        func(d data, n int) { tiles(randomJob(d, n, n%11, 1+n*37%131)) },
		"pairTiles":    func(d data, n int) { pairTiles(randomPairJob(d, n)) },
		"integerTiles": func(d data, n int) { integerTiles(randomIntegerJob(d, n)) },
		"roundRows": func(d data, n int) {
			rows, depth := n%19+1, 16*(n%5+1)
			pairs := d.Floats(rows * depth / 2)
			roundRows(d.Floats(rows), pairs, d.Floats(rows*depth), depth)
			for _, pair := range pairs {
				d.IntegerResult(uint64(math.Float32bits(pair)))
			}
			clear(pairs)
		},
		"integerRows": func(d data, n int) {
			pairs := d.Floats(16)
			integerRows(pairs, d.Floats(16 + n)[n:], d.Floats(16), 1000)
			d.IntegerResult(uint64(math.Float32bits(pairs[n%16])))
			clear(pairs)
		},
		"pairRows": func(d data, n int) {
			pairs := d.Floats(16)
			pairRows(pairs, d.Floats(16 + n)[n:], d.Floats(16))
			d.IntegerResult(uint64(math.Float32bits(pairs[n%16])))
		},
		"copyRows":  func(d data, n int) { copyRows(d.Floats(3*n+4), n+2, d.Floats(3*n+2), n+1, 3, n) },
		"transpose": func(d data, n int) { TransposeTo(matrix(d, n%37+1, n+1), matrix(d, n+1, n%37+1)) },
		"addRows":   func(d data, n int) { AddRows(d.Floats(3*n+1), d.Floats(n%5*(3*n+1))) },
		"peak":      func(_ data, n int) { peak(64 * n) },

		"dot": func(d data, n int) { d.Result(Dot(d.Floats(2*n), d.Floats(2*n))) },
		"distance": func(d data, n int) {
			cols := 8 * (n%4 + 1)
			d.Result(Distance(d.Floats((n+1)*cols), matrix(d, n+1, cols)))
		},
		"cheapest": func(d data, n int) {
			d.IntegerResult(uint64(Cheapest(quarters(d, 8*n+8, 2), quarters(d, 8*n+8, 2))))
		},
		"steepest": func(d data, n int) {
			m := min(16*n+16, MaxCoordinates)
			d.IntegerResult(uint64(Steepest(quarters(d, m, 5), quarters(d, m, 5), quarters(d, m, 5), 0.5, -1, 2)))
		},
	},
}

// With this matrix and quarters, all versions of the pixel kernels are exact.
var dyadicColours = ColourMatrix{{1, 0.5, -0.25, 3}, {-1, 2, 0.125, -7}, {0.75, 0, 1, 0.5}}

// quarters returns multiples of 1/4 within ±limit, among which are zeros and ties.
func quarters(d data, n, limit int) []float32 {
	return kerneltest.Values(d, n, func(r *rand.Rand) float32 { return float32(r.IntN(8*limit)-4*limit) / 4 })
}

// matrix returns one with gaps between its rows.
func matrix(d data, rows, cols int) Matrix {
	return Matrix{rows, cols, cols + 3, d.Floats(rows*(cols+3) - 3)}
}

// randomJob has n+1 rows, and goes through the forms of a product as n grows.
func randomJob(d data, n, depth, cols int) *job {
	a, b := matrix(d, n+1, max(depth, 1)), matrix(d, max(depth, 1), cols)
	c, start := matrix(d, n+1, cols), matrix(d, n+1, cols)
	p := &job{
		rows: n + 1, depth: depth, cols: cols, a: a.first(), b: b.first(), c: c.first(),
		aRow: a.Stride, aCol: 1, bRow: b.Stride, cRow: c.Stride, dRow: start.Stride,
	}
	if n%3 > 0 {
		p.d = start.first()
	}
	return p
}

func randomPairJob(d data, n int) *job {
	p := randomJob(d, n%64, 16*(1+n%5), 16*(1+n%9))
	pairs := kerneltest.Values(d, p.depth/2*p.cols, func(r *rand.Rand) float32 {
		return math.Float32frombits(toBfloat16(r.Float32()-0.5)>>16 | toBfloat16(r.Float32()-0.5))
	})
	p.b, p.bRow = &pairs[0], p.cols
	return p
}

func randomIntegerJob(d data, n int) *job {
	pairs := func(n int) *float32 {
		return &kerneltest.Values(d, n, func(r *rand.Rand) float32 {
			return math.Float32frombits(uint32(r.IntN(2048))<<16 | uint32(uint16(r.IntN(4096)-2048)))
		})[0]
	}
	p := randomPairJob(d, n)
	p.a, p.aRow, p.b, p.bRow = pairs(p.rows*p.depth), p.depth, pairs(p.depth*p.cols), p.cols
	p.unit, p.units = 0x1p-22, &d.Positive(p.rows)[0]
	return p
}
