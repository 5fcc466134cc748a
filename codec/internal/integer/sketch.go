package integer

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// A Sketch is a matrix to about 1%, in a quarter of the memory.
type Sketch struct {
	rows int // padded to a multiple of four
	// quads has the values of four rows together for each column. They have seven
	// bits, so that two products with bytes fit in sixteen.
	quads   []int8
	offsets []int32
	gains   []float32
}

// byteZero is the byte that stands for zero in a SketchVector.
const byteZero = 128

// NewSketch returns the sketch of m, whose columns fill whole lanes.
func NewSketch(m kernel.Matrix) Sketch {
	const largest = 64
	rows := (m.Rows + 3) &^ 3
	s := Sketch{rows, make([]int8, rows*m.Cols), wholeLanes(make([]int32, m.Cols)), make([]float32, m.Cols)}
	peaks, inverse := make([]uint32, m.Cols), make([]float32, m.Cols)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			peaks[j] = max(peaks[j], magnitudeBits(v))
		}
	}
	for j, peak := range peaks {
		s.gains[j] = max(math.Float32frombits(peak), 1e-30) / largest
		inverse[j] = 1 / s.gains[j]
	}
	for i := range m.Rows {
		quads := s.quads[i&^3*m.Cols+i&3:]
		for j, v := range m.Row(i) {
			quads[4*j] = int8(math.RoundToEven(float64(v * inverse[j])))
			s.offsets[j] -= byteZero * int32(quads[4*j])
		}
	}
	return s
}

// magnitudeBits are ordered as the magnitudes are.
func magnitudeBits(v float32) uint32 { return math.Float32bits(v) &^ (1 << 31) }

// A SketchVector is a vector in a byte a value.
type SketchVector struct {
	bytes  []uint8
	scaled []float32
	unit   float32
}

// Set makes v the sketch of x.
func (v *SketchVector) Set(x []float32) {
	if len(v.scaled) != len(x) {
		v.bytes, v.scaled = make([]uint8, (len(x)+3)&^3), make([]float32, len(x))
	}
	var peak uint32
	for _, value := range x {
		peak = max(peak, magnitudeBits(value))
	}
	v.unit = max(math.Float32frombits(peak), 1e-6) / math.MaxInt8
	kernel.Affine(v.scaled, x, 1/v.unit, byteZero)
	kernel.Narrow(v.bytes, v.scaled, 1)
}

// Mul sets dst to about x times the matrix.
func (s *Sketch) Mul(dst []float32, x *SketchVector) {
	mulBytes(dst[:len(s.gains)], x.bytes[:s.rows], s.quads, s.offsets, s.gains, x.unit)
}

func mulBytesGo(dst []float32, x []uint8, quads []int8, offsets []int32, gains []float32, unit float32) {
	for j := range dst {
		sum := offsets[j]
		for i := 0; i < len(x); i += 4 {
			v, w := (*[4]uint8)(x[i:]), (*[4]int8)(quads[i*len(dst)+4*j:])
			sum += int32(v[0])*int32(w[0]) + int32(v[1])*int32(w[1]) + int32(v[2])*int32(w[2]) + int32(v[3])*int32(w[3])
		}
		dst[j] = float32(sum) * gains[j] * unit
	}
}
