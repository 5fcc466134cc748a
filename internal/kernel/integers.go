package kernel

import (
	"math"
	"slices"
	"unsafe"
)

// AVX2 multiplies pairs of 16-bit integers one and a half times as fast as floats. A pair lies in the
// low and the high half of a float32.

const (
	// integerNorm bounds the length of a row of a, and of a column of b, as integers. Their product
	// then fits 32 bits.
	integerNorm = 32000
	// In sums of fewer terms than minIntegerDepth, converting costs more than integers save.
	minIntegerDepth = 32
	// minSquares keeps the scale of zeros finite.
	minSquares = 1e-32
)

func (w *Weights) toIntegers() {
	var longest float32
	for j := 0; j < w.m.Cols; j += 16 {
		var squares [16]float32
		for k := range w.m.Rows {
			AddProduct(squares[:], w.m.Row(k)[j:], w.m.Row(k)[j:])
		}
		longest = max(longest, slices.Max(squares[:]))
	}
	w.form, w.unit = integers, float32(math.Sqrt(float64(longest+minSquares)))/integerNorm
	for k := range w.m.Rows / 2 {
		integerRows(w.m.Row(k), w.m.Row(k/8*16+k%8), w.m.Row(k/8*16+k%8+8), 1/w.unit)
	}
}

// runOnRoundedRows runs a job whose b is integers of the given unit. Each row of a has a scale of its
// own, so that its result does not depend on the others.
func (p *job) runOnRoundedRows(a *Operand, unit float32) {
	if !a.rounded {
		a.pairs.Resize(p.rows, p.depth/2)
		a.units.Resize(1, p.rows)
		roundRows(a.units.Data, a.pairs.Data, a.values, p.depth)
		a.rounded = true
	}
	p.depth /= 2
	p.a, p.aRow, p.units, p.unit = &a.pairs.Data[0], p.depth, &a.units.Data[0], unit
	integerTiles(p)
}

func integerPair(low, high, scale float32) float32 {
	round := func(v float32) uint32 { return uint32(uint16(int16(math.RoundToEven(float64(v) * float64(scale))))) }
	return math.Float32frombits(round(low) | round(high)<<16)
}

func integerRowsGo(dst, low, high []float32, scale float32) {
	for j := range dst {
		dst[j] = integerPair(low[j], high[j], scale)
	}
}

// roundRowsGo scales each row of a by a power of two, to a length from 2^13.5 to 2^14.5, and pairs its
// values k and k+8 of every 16.
func roundRowsGo(units, pairs, a []float32, depth int) {
	for i := range units {
		row := a[i*depth:][:depth]
		_, exponent := math.Frexp(float64(dotGo(row, row) + minSquares))
		units[i] = float32(math.Ldexp(1, exponent>>1-14))
		for k := range depth / 2 {
			pairs[i*depth/2+k] = integerPair(row[k/8*16+k%8], row[k/8*16+k%8+8], 1/units[i])
		}
	}
}

// integerTilesGo runs a job whose factors are pairs, and whose depth counts those.
func integerTilesGo(p *job) {
	p.eachRow(func(i int, c []float32) {
		for j := range c {
			var sum int32
			for k := range p.depth {
				a, b := math.Float32bits(*offset(p.a, i*p.aRow+k*p.aCol)), math.Float32bits(*offset(p.b, k*p.bRow+j))
				sum += int32(int16(a))*int32(int16(b)) + int32(a)>>16*(int32(b)>>16)
			}
			c[j] += float32(sum) * (unsafe.Slice(p.units, p.rows)[i] * p.unit)
		}
	})
}
