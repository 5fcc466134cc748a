package kernel

import (
	"math"
	"unsafe"

	"github.com/natprior/natprior/internal/kernel/isa"
)

// Precision says how a product may round its factors. Sums are float32.
type Precision int

const (
	// Float32 rounds nothing.
	Float32 Precision = iota
	// Bfloat16 permits rounding both factors to eight significant bits. Where the
	// processor has no bfloat16 dot product it computes as Float32.
	Bfloat16
)

const (
	// tileRows is a multiple of the heights of the wider register tiles.
	tileRows = 24
	// maxRounded is the most values of a that pairTiles rounds at once. They go on
	// the stack, and should stay in the first-level cache.
	maxRounded = tileRows * blockDepth
)

// Weights is a matrix in the form that is quickest to multiply by. Its rows and
// columns are multiples of 16.
type Weights struct {
	m Matrix
	// With pairs, row k of m has rows 2k and 2k+1 as bfloat16, in the low and the
	// high half of each value.
	pairs bool
}

// Pack sets w to m, reusing w's memory.
func (w *Weights) Pack(m Matrix, p Precision) {
	w.resize(m.Rows, m.Cols)
	copyRows(w.m.Data, w.m.Stride, m.Data[:m.span()], m.Stride, m.Rows, m.Cols)
	w.round(p)
}

// PackTransposed sets w to the transpose of m, reusing w's memory.
func (w *Weights) PackTransposed(m Matrix, p Precision) {
	w.resize(m.Cols, m.Rows)
	TransposeTo(w.m, m)
	w.round(p)
}

// resize gives rows an odd number of cache lines, so that those of a panel spread
// over the whole cache.
func (w *Weights) resize(rows, cols int) {
	if rows <= 0 || cols <= 0 || (rows|cols)%16 != 0 {
		panic("kernel: the rows and columns of weights must be positive multiples of 16")
	}
	w.m.Resize(rows, cols|16)
	w.m.Cols = cols
}

func (w *Weights) round(p Precision) {
	w.pairs = p == Bfloat16 && isa.Active >= isa.AVX512BF16
	if w.pairs {
		for k := range w.m.Rows / 2 {
			pairRows(w.m.Row(k), w.m.Row(2*k), w.m.Row(2*k+1))
		}
	}
}

// Apply sets c = d + a w. A d without Data is zero, and d may be c itself or
// Repeat(rows, bias). It is safe for concurrent use.
func (w *Weights) Apply(c, d, a Matrix) { w.apply(&c, &d, &a, 0) }

// ApplyRelu is Apply with c = max(d + a w, 0).
func (w *Weights) ApplyRelu(c, d, a Matrix) { w.apply(&c, &d, &a, 1) }

func (w *Weights) apply(c, d, a *Matrix, relu uint8) {
	p := job{b: &w.m.Data[0], bRow: w.m.Stride, relu: relu}
	switch {
	case !p.describe(c, d, a, false, w.m.Rows, w.m.Cols):
	case !w.pairs:
		p.run(blockRows, false)
	case p.rows*p.depth <= maxRounded:
		p.run(p.rows, true)
	default:
		p.run(tileRows*max(1, blockDepth/p.depth), true)
	}
}

// toBfloat16 returns the bits of v, which is not NaN, rounded to even in their high half.
func toBfloat16(v float32) uint32 {
	bits := math.Float32bits(v)
	return (bits + 0x7fff + bits>>16&1) &^ 0xffff
}

func pairRowsGo(dst, even, odd []float32) {
	for j := range dst {
		dst[j] = math.Float32frombits(toBfloat16(even[j])>>16 | toBfloat16(odd[j]))
	}
}

func pairTilesGo(p *job) {
	p.eachRow(func(i int, c []float32) {
		for k, v := range unsafe.Slice(offset(p.a, i*p.aRow), p.depth) {
			x := math.Float32frombits(toBfloat16(v))
			for j, pair := range unsafe.Slice(offset(p.b, k/2*p.bRow), p.cols) {
				c[j] += x * math.Float32frombits(math.Float32bits(pair)>>(k%2*16)<<16)
			}
		}
	})
}
