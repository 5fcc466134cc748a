package raster

import "math"

// Depth is the type of an image's samples.
type Depth int

// The sample types. Pictures have one of the first three, which go from the
// least precise to the most; measurements can have any.
const (
	Uint8 Depth = iota
	Uint16
	Float32
	Int8
	Int16
	Int32
	Uint32
	Int64
	Uint64
	Float64
)

var depths = [...]struct {
	name       string
	numpy, ome string // the names that those formats give the type
	bits       int
	low, high  float64 // the extremes of an integer
}{
	Uint8:   {"8-bit", "|u1", "uint8", 8, 0, math.MaxUint8},
	Uint16:  {"16-bit", "<u2", "uint16", 16, 0, math.MaxUint16},
	Float32: {"float", "<f4", "float", 32, 0, 0},
	Int8:    {"signed 8-bit", "|i1", "int8", 8, math.MinInt8, math.MaxInt8},
	Int16:   {"signed 16-bit", "<i2", "int16", 16, math.MinInt16, math.MaxInt16},
	Int32:   {"signed 32-bit", "<i4", "int32", 32, math.MinInt32, math.MaxInt32},
	Uint32:  {"32-bit", "<u4", "uint32", 32, 0, math.MaxUint32},
	Int64:   {"signed 64-bit", "<i8", "int64", 64, math.MinInt64, math.MaxInt64},
	Uint64:  {"64-bit", "<u8", "uint64", 64, 0, math.MaxUint64},
	Float64: {"64-bit float", "<f8", "double", 64, 0, 0},
}

// known takes a value that is no type for Float32.
func (d Depth) known() Depth {
	if d < 0 || int(d) >= len(depths) {
		return Float32
	}
	return d
}

// String returns a name such as "8-bit", "signed 16-bit" or "float".
func (d Depth) String() string { return depths[d.known()].name }

// Bits returns the size of a sample.
func (d Depth) Bits() int { return depths[d.known()].bits }

// Float reports whether samples are floating-point numbers, and not whole counts.
func (d Depth) Float() bool { return d.known() == Float32 || d == Float64 }

// Signed reports whether samples are integers that can be negative.
func (d Depth) Signed() bool { return depths[d.known()].low < 0 }

func (d Depth) largest() float64 { return depths[d.known()].high }

// Depth returns the type of the samples.
func (m *Image) Depth() Depth {
	switch {
	case m.U8 != nil:
		return Uint8
	case m.U16 != nil:
		return Uint16
	case m.F32 != nil:
		return Float32
	}
	for d := Int8; d <= Float64; d++ {
		if m.storeOf(d).present() {
			return d
		}
	}
	return Float32
}

// storeOf returns the field that holds samples of a type.
func (m *Image) storeOf(d Depth) store {
	switch d {
	case Uint8:
		return (*typed[uint8])(&m.U8)
	case Uint16:
		return (*typed[uint16])(&m.U16)
	case Int8:
		return (*typed[int8])(&m.I8)
	case Int16:
		return (*typed[int16])(&m.I16)
	case Int32:
		return (*typed[int32])(&m.I32)
	case Uint32:
		return (*typed[uint32])(&m.U32)
	case Int64:
		return (*typed[int64])(&m.I64)
	case Uint64:
		return (*typed[uint64])(&m.U64)
	case Float64:
		return (*typed[float64])(&m.F64)
	}
	return (*typed[float32])(&m.F32)
}

func (m *Image) store() store { return m.storeOf(m.Depth()) }
