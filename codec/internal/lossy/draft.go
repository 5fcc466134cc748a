package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

// A Draft is a model's tables in floating point, by name. Each holds its matrices one after
// another, row by row.
type Draft struct {
	*Layout
	Tables map[string][]float32
}

// NewDraft returns a draft whose tables are all zero.
func NewDraft(l *Layout) *Draft {
	d := &Draft{l, map[string][]float32{}}
	l.eachPart(func(p part) { d.Tables[p.name] = make([]float32, p.count*p.rows*p.cols) })
	return d
}

// Round returns the draft as it is stored, with the same result on every machine.
func (d *Draft) Round() *prior.Coding2 {
	var parts []part
	d.eachPart(func(p part) { parts = append(parts, p) })
	c := &prior.Coding2{Coding2Shape: d.Coding2Shape, Tables: make([]prior.PackedTable, len(parts))}
	parallel.For(len(parts), func(_, i int) {
		p := parts[i]
		bytes, gains := p.sizes()
		t := prior.PackedTable{Name: p.name, Bytes: make([]int8, p.count*bytes), Floats: make([]float32, p.count*gains)}
		for k := range p.count {
			p.round(t.Bytes[k*bytes:][:bytes], t.Floats[k*gains:][:gains],
				d.Tables[p.name][k*p.rows*p.cols:][:p.rows*p.cols])
		}
		c.Tables[i] = t
	})
	return c
}

func (p part) round(bytes []int8, gains, values []float32) {
	switch p.form {
	case floats:
		copy(gains, values)
	case asOdds:
		for i, v := range values {
			bytes[i] = toByte(8 * v)
		}
	case byColumns:
		roundColumns(exact.Matrix{Pairs: bytes, Gains: gains}, values)
	default:
		for i := range p.rows {
			row, to, step := values[i*p.cols:][:p.cols], bytes[min(i*p.cols, len(bytes)):], 1
			if p.form == asPool {
				row, to = row[poolStart(i):], bytes[p.family.poolOffset(i):]
			} else if p.form == asBasis {
				to, step = bytes[i&^1*p.cols+i&1:], 2
				bytes[p.rows*p.cols+i] = frequencyOf(row, p.family)
			}
			gains[i] = roundRow(to, step, row)
		}
	}
}

// leastGain keeps products far from the numbers that are not normal, on which processors are slow.
const leastGain = 0x1p-24

func toByte(v float32) int8 {
	const rounder = 3 << 22 // leaves the nearest integer in the lowest bits
	return int8(math.Float32bits(exact.Clamp(v, -math.MaxInt8, math.MaxInt8) + rounder))
}

func roundRow(to []int8, step int, row []float32) (gain float32) {
	var peak uint32 // magnitudes are ordered as their bits are
	for _, v := range row {
		peak = max(peak, math.Float32bits(exact.Abs(v)))
	}
	gain = max(math.Float32frombits(peak)/math.MaxInt8, leastGain)
	for j, v := range row {
		to[j*step] = toByte(v / gain)
	}
	return gain
}

func roundColumns(m exact.Matrix, values []float32) {
	cols := len(m.Gains)
	peaks := make([]uint32, cols)
	for i := 0; i < len(values); i += cols {
		for j, v := range values[i:][:cols] {
			peaks[j] = max(peaks[j], math.Float32bits(exact.Abs(v)))
		}
	}
	for j, peak := range peaks {
		m.Gains[j] = max(math.Float32frombits(peak)/math.MaxInt8, leastGain)
	}
	for i := range len(values) / cols {
		pairs := m.Pairs[i&^1*cols+i&1:]
		for j, v := range values[i*cols:][:cols] {
			pairs[2*j] = toByte(v / m.Gains[j])
		}
	}
}

// frequencyOf returns a unit function's root mean square frequency, in the units of frequencyAt.
// A constant counts as a quarter of a cycle in the block.
func frequencyOf(function []float32, f *Family) int8 {
	n := f.Core
	var across, down float32
	for y := range n {
		row, below := function[y*n:][:n], function[min(y+1, n-1)*n:][:n]
		for x, v := range row {
			dx, dy := row[min(x+1, n-1)]-v, below[x]-v
			across, down = across+float32(dx*dx), down+float32(dy*dy)
		}
	}
	const cycles = 1 / (4 * math.Pi * math.Pi)
	square := (float32((across+down)*float32(n*n)*cycles) + 1.0/16) / float32(f.Side*f.Side)
	return frequencyAt(exact.Log2(square) / 2)
}

// frequencyAt takes the logarithm of the cycles in a pixel to sixteenths of an octave above 1/256.
func frequencyAt(log float32) int8 { return max(toByte(knotSpacing*(log+8)), 0) }
