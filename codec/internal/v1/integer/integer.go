// Package integer holds the codec's integer kernels, which give the same bits on
// every machine. Sums wrap around. They are made and tested as those of
// internal/kernel are.
package integer

// Lanes divides the length of every result that is a vector.
const Lanes = 8

// Table is a matrix of integers in a byte each: element (i, j) is
// Gain[i] * Data[i*Cols+j].
type Table struct {
	Rows, Cols int
	Gain       []int32
	Data       []int8
}

// maxTerms is the most rows that accumulate takes at once.
const maxTerms = 64

// Accumulate sets dst to base plus x[i] times row first+i, for every i. dst and
// base have Cols values and may be the same. x must not be empty.
func (t *Table) Accumulate(dst, base, x []int32, first int) {
	for i := 0; i < len(x); i += maxTerms {
		n := min(maxTerms, len(x)-i)
		gains, rows := t.Gain[first+i:][:n], t.Data[(first+i)*t.Cols:][:n*t.Cols]
		accumulate(wholeLanes(dst[:t.Cols]), base[:t.Cols], x[i:][:n], gains, rows)
		base = dst
	}
}

// AddRow sets dst to base plus x times row i.
func (t *Table) AddRow(dst, base []int32, x int32, i int) {
	addRow(wholeLanes(dst[:t.Cols]), base[:t.Cols], t.Data[i*t.Cols:][:t.Cols], x*t.Gain[i])
}

// MaxWordGain is the highest gain with which a table's elements fit in 16 bits.
const MaxWordGain = 255

// Words is a table in 16 bits an element, for products with dense vectors.
type Words struct {
	rows, cols int
	pairs      []int16 // the values of two rows together for each column
}

// Words returns a table with an even number of rows and no gain over
// MaxWordGain in that form.
func (t *Table) Words() Words {
	w := Words{t.Rows, t.Cols, make([]int16, t.Rows*t.Cols)}
	for i, gain := range t.Gain {
		pairs := w.pairs[i&^1*t.Cols+i&1:]
		for j, v := range t.Data[i*t.Cols:][:t.Cols] {
			pairs[2*j] = int16(gain) * int16(v)
		}
	}
	return w
}

// Mul sets dst to x times the table. The values of x must fit in 16 bits.
func (w *Words) Mul(dst, x []int32) { mulPairs(wholeLanes(dst[:w.cols]), x[:w.rows], w.pairs) }

// Rescale sets dst = min(max((x + 2^(shift-1)) >> shift, low), high).
func Rescale(dst, x []int32, shift, low, high int32) {
	rescale(wholeLanes(dst), x[:len(dst)], 1<<(shift-1), shift, low, high)
}

// The arguments of Power are clamped to this range.
const (
	minPower = -12 << 8
	maxPower = 14 << 8
)

// Power sets dst to about 4096 · 2^(x/256), which is at least 1 and at most
// 2^26. A parabola stands for each octave.
func Power(dst, x []int32) { power(wholeLanes(dst), x[:len(dst)]) }

func wholeLanes(x []int32) []int32 {
	if len(x) == 0 || len(x)%Lanes != 0 {
		panic("integer: vectors must fill whole lanes")
	}
	return x
}

func accumulateGo(dst, base, x, gain []int32, rows []int8) {
	copy(dst, base)
	for i, v := range x {
		if v != 0 {
			addRowGo(dst, dst, rows[i*len(dst):], v*gain[i])
		}
	}
}

func mulPairsGo(dst, x []int32, pairs []int16) {
	clear(dst)
	for i := 0; i < len(x); i += 2 {
		for j := range dst {
			dst[j] += x[i]*int32(pairs[i*len(dst)+2*j]) + x[i+1]*int32(pairs[i*len(dst)+2*j+1])
		}
	}
}

func addRowGo(dst, base []int32, row []int8, x int32) {
	for j, w := range row[:len(dst)] {
		dst[j] = base[j] + x*int32(w)
	}
}

func rescaleGo(dst, x []int32, half, shift, low, high int32) {
	for i := range dst {
		dst[i] = min(max((x[i]+half)>>shift, low), high)
	}
}

func powerGo(dst, x []int32) {
	for i := range dst {
		v := min(max(x[i], minPower), maxPower)
		f := v & 255
		dst[i] = (1<<16 + 168*f + 88*f*f>>8) << 10 >> (14 - v>>8)
	}
}
