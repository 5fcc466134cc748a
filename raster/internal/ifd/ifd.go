// Package ifd reads and writes image file directories: the tagged structure
// that TIFF, BigTIFF and EXIF share.
package ifd

import (
	"bytes"
	"math"
	"slices"

	"github.com/natprior/natprior/raster/internal/packed"
)

// Type is the type of a field's values.
type Type uint16

// The types that this module makes or treats specially.
const (
	Byte      Type = 1
	ASCII     Type = 2
	Short     Type = 3
	Long      Type = 4
	Rational  Type = 5
	Undefined Type = 7
	Long8     Type = 16

	signedRational Type = 10
	float          Type = 11
	double         Type = 12
	directory      Type = 13
	// utf8 is Exif 3's type for text. It is read as ASCII, which is how every
	// other program stores UTF-8, and the only type that TIFF readers know.
	utf8 Type = 129
)

// size returns the bytes in one value, or 0 for an unknown type.
func (t Type) size() int {
	sizes := [...]int{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8}
	if int(t) >= len(sizes) {
		return 0
	}
	return sizes[t]
}

// Field is a tag's values, or the directory that it points to.
type Field struct {
	Type Type
	// Data is in the byte order of the directory.
	Data []byte
	// Offset is where Data was read from.
	Offset int64
	Sub    *Dir
}

// Dir is a directory.
type Dir struct {
	Order  packed.Order
	Fields map[Tag]Field
	// Incomplete says that fields were dropped because their values lie outside
	// the file.
	Incomplete bool
	// Start and End are where its table of fields was read from.
	Start, End int64
}

// NewDir returns an empty directory.
func NewDir(order packed.Order) Dir { return Dir{Order: order, Fields: map[Tag]Field{}} }

// Has reports whether the tag is present.
func (d Dir) Has(tag Tag) bool {
	_, ok := d.Fields[tag]
	return ok
}

// Sub returns the directory that a tag points to, which may be empty.
func (d Dir) Sub(tag Tag) Dir {
	if sub := d.Fields[tag].Sub; sub != nil {
		return *sub
	}
	return NewDir(d.Order)
}

// Ints returns a tag's values as integers that are not negative.
func (d Dir) Ints(tag Tag) []int64 {
	f := d.Fields[tag]
	if len(f.Data) == 0 {
		return nil
	}
	size := f.Type.size()
	values := make([]int64, len(f.Data)/size)
	for i := range values {
		values[i] = integer(d.Order, f.Data[i*size:][:size])
	}
	return values
}

func integer(order packed.Order, b []byte) int64 {
	switch len(b) {
	case 1:
		return int64(b[0])
	case 2:
		return int64(order.Uint16(b))
	case 4:
		return int64(order.Uint32(b))
	}
	return int64(min(order.Uint64(b), math.MaxInt64/2))
}

// Int returns a tag's first value, at most MaxInt32, or else fallback.
func (d Dir) Int(tag Tag, fallback int) int {
	f := d.Fields[tag]
	if len(f.Data) == 0 {
		return fallback
	}
	return int(min(integer(d.Order, f.Data[:f.Type.size()]), math.MaxInt32))
}

// Ratio returns a tag's first value as a fraction, or 0.
func (d Dir) Ratio(tag Tag) float64 {
	f := d.Fields[tag]
	switch {
	case len(f.Data) == 0:
		return 0
	case f.Type == float:
		return max(0, float64(math.Float32frombits(d.Order.Uint32(f.Data))))
	case f.Type == double:
		return max(0, math.Float64frombits(d.Order.Uint64(f.Data)))
	case f.Type != Rational && f.Type != signedRational:
		return float64(d.Int(tag, 0))
	}
	if denominator := d.Order.Uint32(f.Data[4:]); denominator != 0 {
		return float64(d.Order.Uint32(f.Data)) / float64(denominator)
	}
	return 0
}

// Text returns a tag's bytes without the zeros that end them.
func (d Dir) Text(tag Tag) string { return string(bytes.TrimRight(d.Fields[tag].Data, "\x00")) }

// SetInts sets a tag to integers of the given type.
func (d Dir) SetInts(tag Tag, t Type, values ...int64) {
	var data []byte
	for _, v := range values {
		data = appendInteger(d.Order, data, v, t.size())
	}
	d.SetBytes(tag, t, data)
}

func appendInteger(order packed.Order, dst []byte, v int64, size int) []byte {
	switch size {
	case 1:
		return append(dst, byte(v))
	case 2:
		return order.AppendUint16(dst, uint16(v))
	case 4:
		return order.AppendUint32(dst, uint32(v))
	}
	return order.AppendUint64(dst, uint64(v))
}

// SetRatio sets a tag to a fraction close to v, which is positive.
func (d Dir) SetRatio(tag Tag, v float64) {
	denominator := 1.0
	for v*denominator != math.Round(v*denominator) && max(v, 1)*denominator*10 < math.MaxUint32 {
		denominator *= 10
	}
	numerator := min(math.Round(v*denominator), math.MaxUint32)
	d.SetBytes(tag, Rational, d.Order.AppendUint32(d.Order.AppendUint32(nil, uint32(numerator)), uint32(denominator)))
}

// SetBytes sets a tag to raw data, unless that is empty.
func (d Dir) SetBytes(tag Tag, t Type, data []byte) {
	if len(data) > 0 {
		d.Fields[tag] = Field{Type: t, Data: data}
	}
}

// SetText sets a tag to a string, unless that is empty.
func (d Dir) SetText(tag Tag, text string) {
	if text != "" {
		d.SetBytes(tag, ASCII, []byte(text+"\x00"))
	}
}

// Size returns the bytes in the directory's own values.
func (d Dir) Size() (bytes int64) {
	for _, f := range d.Fields {
		bytes += int64(len(f.Data))
	}
	return bytes
}

// EachPart passes the start and end of every part of the data that d was read
// from: its table, its values, and those of the directories below it.
func (d Dir) EachPart(use func(start, end int64)) {
	use(d.Start, d.End)
	for _, f := range d.Fields {
		use(f.Offset, f.Offset+int64(len(f.Data)))
		if f.Sub != nil {
			f.Sub.EachPart(use)
		}
	}
}

// Pick returns a directory with those of d's fields that keep accepts.
func (d Dir) Pick(keep func(Tag) bool) Dir {
	out := NewDir(d.Order)
	for tag, f := range d.Fields {
		if keep(tag) {
			out.Fields[tag] = f
		}
	}
	return out
}

// InOrder returns d with its values in the given byte order.
func (d Dir) InOrder(order packed.Order) Dir {
	if order == d.Order {
		return d
	}
	out := NewDir(order)
	for tag, f := range d.Fields {
		if f.Sub != nil {
			sub := f.Sub.InOrder(order)
			f.Sub = &sub
		}
		size := f.Type.size()
		if f.Type == Rational || f.Type == signedRational {
			size /= 2
		}
		f.Data = slices.Clone(f.Data)
		for value := range slices.Chunk(f.Data, size) {
			slices.Reverse(value)
		}
		out.Fields[tag] = f
	}
	return out
}
