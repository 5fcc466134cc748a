package kernel

import (
	"math"
	"unsafe"

	"github.com/natprior/natprior/internal/kernel/isa"
)

// Precision says how a product may round its factors. Sums keep their precision.
type Precision int

const (
	// Float32 rounds nothing.
	Float32 Precision = iota
	// Reduced permits 16 bits for each factor where that is quicker: bfloat16, with its eight
	// significant bits, or on AVX2 integers with a scale for each row. Magnitudes must lie
	// within about 1e±15.
	Reduced
)

const (
	// tileRows is a multiple of the heights of the wider register tiles.
	tileRows = 24
	// maxRounded is the most values of a that are rounded at once. They go on
	// the stack, and should stay in the first-level cache.
	maxRounded = tileRows * blockDepth
)

// Weights is a matrix in the form that is quickest to multiply by. Its rows and
// columns are multiples of 16.
type Weights struct {
	m    Matrix
	form form
	unit float32 // of integers
}

// A form is the way in which the right factor of a product is stored. Those of 16 bits have two of
// its rows in each of their own, in the low and the high half of each value.
type form uint8

const (
	floats    form = iota
	bfloat16s      // rows 2k and 2k+1
	integers       // rows k and k+8 of every 16
)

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
	switch {
	case p == Reduced && isa.Active >= isa.AVX512BF16:
		w.form = bfloat16s
		for k := range w.m.Rows / 2 {
			pairRows(w.m.Row(k), w.m.Row(2*k), w.m.Row(2*k+1))
		}
	case p == Reduced && isa.Active == isa.AVX2 && w.m.Rows >= minIntegerDepth:
		w.toIntegers()
	default:
		w.form = floats
	}
}

// An Operand is the left factor of products with Weights, a contiguous matrix. It keeps its rounded
// form for the next product. The zero value is ready for Set.
type Operand struct {
	values       []float32
	rounded      bool
	pairs, units Matrix
}

// Set makes o stand for the values, which must stay as they are while it is used.
func (o *Operand) Set(values []float32) *Operand {
	o.values, o.rounded = values, false
	return o
}

// Apply sets c = d + a w, for contiguous matrices. d is nil for zero, one row for a bias, or as long
// as c, which it may be. It is safe for concurrent use.
//
// Plain slices make short runs quicker than Matrix values would, which Go copies through memory.
func (w *Weights) Apply(c, d []float32, a *Operand) {
	depth, cols := w.m.Rows, w.m.Cols
	var p job
	p.rows, p.depth, p.cols, p.form = len(c)/cols, depth, cols, w.form
	p.a, p.aRow, p.aCol = &a.values[:p.rows*depth][0], depth, 1
	p.b, p.bRow, p.c, p.cRow = &w.m.Data[0], w.m.Stride, &c[0], cols
	if len(d) > cols {
		p.d, p.dRow = &d[:len(c)][0], cols
	} else if d != nil {
		p.d = &d[:cols][0]
	}
	switch {
	case w.form == floats:
		p.run(blockRows)
	case w.form == integers:
		p.runOnRoundedRows(a, w.unit)
	case p.rows*depth <= maxRounded:
		p.run(p.rows)
	default:
		p.run(tileRows * max(1, blockDepth/depth))
	}
}

// AddGradient adds aᵀ d to a matrix with the shape of w: its gradient in Apply, given that of c.
func (w *Weights) AddGradient(sum, a, d []float32) {
	rows, cols := w.m.Rows, w.m.Cols
	var p job
	p.rows, p.depth, p.cols = rows, len(d)/cols, cols
	p.a, p.aRow, p.aCol = &a[:p.depth*rows][0], 1, rows
	p.b, p.bRow = &d[0], cols
	p.c, p.cRow = &sum[:rows*cols][0], cols
	p.d, p.dRow = p.c, cols
	p.run(blockRows)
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
