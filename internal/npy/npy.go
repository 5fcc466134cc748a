// Package npy reads and writes NumPy's array files, and zip archives of them.
//
// Values are streamed, and every size is checked against the file before
// memory is taken.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/natprior/natprior/internal/kernel"
)

// Magic starts every .npy file.
const Magic = "\x93NUMPY"

// maxHeader is far above the hundred-odd bytes that describe a plain matrix.
const maxHeader = 1 << 16

// maxAxes is NumPy's own limit.
const maxAxes = 64

// A Description is what a .npy file says about its array.
type Description struct {
	Shape   []int
	Type    string // NumPy's name of the element type, such as "<f4"
	Fortran bool   // the first axis is the fastest
	Start   int64  // the offset of the first value
}

// ReadDescription reads up to the first value of a file of size bytes, and
// checks that the file is long enough for its array.
func ReadDescription(r io.Reader, size int64) (Description, error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil || string(start[:6]) != Magic {
		return Description{}, errors.New("not a NumPy array")
	}
	used := 10
	if start[6] > 1 {
		used = 12
	}
	_, err := io.ReadFull(r, start[10:used])
	length := binary.LittleEndian.Uint32(start[8:])
	text := make([]byte, min(length, maxHeader))
	if err == nil {
		_, err = io.ReadFull(r, text)
	}
	if err != nil || length > maxHeader {
		return Description{}, errors.New("the array header is damaged")
	}
	d, err := parseDescription(string(text))
	if err != nil {
		return d, err
	}
	d.Start = int64(used + len(text))
	values := 1.0
	for _, n := range d.Shape {
		values *= float64(n)
	}
	if have := size - d.Start; values*float64(width(d.Type)) > float64(have) {
		shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(d.Shape), "[]"), " ", " x ")
		return d, fmt.Errorf("the array is cut short: %s values do not fit in %d bytes", shape, have)
	}
	return d, nil
}

// parseDescription reads a Python dictionary such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
func parseDescription(text string) (Description, error) {
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'")
	field := func(start, end string) string {
		_, rest, _ := strings.Cut(text, start)
		value, _, _ := strings.Cut(rest, end)
		return value
	}
	d := Description{Type: field("'descr':'", "'"), Fortran: strings.Contains(text, "'fortran_order':True")}
	if strings.Contains(text, "'descr':[") {
		d.Type = "record"
	}
	if !Known(d.Type) {
		return d, fmt.Errorf("elements of type %.20q are not supported: save the array as float32 or float64", d.Type)
	}
	for _, number := range strings.FieldsFunc(field("'shape':(", ")"), func(r rune) bool { return r == ',' }) {
		n, err := strconv.ParseUint(strings.TrimSuffix(number, "L"), 10, 31) // Python 2 marks long integers
		if err != nil || n == 0 || len(d.Shape) == maxAxes {
			return d, errors.New("the array is empty or has an impossible shape")
		}
		d.Shape = append(d.Shape, int(n))
	}
	return d, nil
}

// Known reports whether a type is a truth value, an integer or a float of up to 64 bits.
func Known(elementType string) bool { return Header{Type: elementType}.decoder() != nil }

// width returns the bytes in a value of a known type.
func width(elementType string) int { return int(elementType[2] - '0') }

// A Header is the Description of a matrix.
type Header struct {
	Rows, Cols int
	Type       string
	Fortran    bool
}

// ReadHeader is ReadDescription for an array that must have two axes.
func ReadHeader(r io.Reader, size int64) (Header, error) {
	d, err := ReadDescription(r, size)
	if err != nil {
		return Header{}, err
	}
	if len(d.Shape) != 2 {
		return Header{}, fmt.Errorf("the array has %d axes, not 2: reshape it to one sample per row", len(d.Shape))
	}
	return Header{d.Shape[0], d.Shape[1], d.Type, d.Fortran}, nil
}

// decoder returns the function that converts one stored value, or nil.
func (h Header) decoder() func([]byte) float64 {
	if len(h.Type) != 3 || !strings.Contains("<>|=", h.Type[:1]) {
		return nil
	}
	var order binary.ByteOrder = binary.LittleEndian
	if h.Type[0] == '>' {
		order = binary.BigEndian
	}
	switch h.Type[1:] {
	case "f2":
		return func(b []byte) float64 { return float64(kernel.FromHalf(order.Uint16(b))) }
	case "f4":
		return func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) }
	case "f8":
		return func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) }
	case "u1", "b1":
		return func(b []byte) float64 { return float64(b[0]) }
	case "u2":
		return func(b []byte) float64 { return float64(order.Uint16(b)) }
	case "u4":
		return func(b []byte) float64 { return float64(order.Uint32(b)) }
	case "u8":
		return func(b []byte) float64 { return float64(order.Uint64(b)) }
	case "i1":
		return func(b []byte) float64 { return float64(int8(b[0])) }
	case "i2":
		return func(b []byte) float64 { return float64(int16(order.Uint16(b))) }
	case "i4":
		return func(b []byte) float64 { return float64(int32(order.Uint32(b))) }
	case "i8":
		return func(b []byte) float64 { return float64(int64(order.Uint64(b))) }
	}
	return nil
}

// Values reads the next len(dst) values, in the order in which they are stored.
func Values(r io.Reader, h Header, dst []float32) error {
	if littleEndian := binary.NativeEndian.Uint16([]byte{1, 0}) == 1; littleEndian && h.Type == "<f4" {
		_, err := io.ReadFull(r, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), 4*len(dst)))
		return err
	}
	const partValues = 1024
	decode, width := h.decoder(), width(h.Type)
	buffer := make([]byte, min(len(dst), partValues)*width)
	for part := range slices.Chunk(dst, partValues) {
		if _, err := io.ReadFull(r, buffer[:len(part)*width]); err != nil {
			return err
		}
		if h.Type == "<f2" { // the built-in stacks, which every run loads
			for i := range part {
				part[i] = kernel.FromHalf(binary.LittleEndian.Uint16(buffer[2*i:]))
			}
			continue
		}
		for i := range part {
			part[i] = float32(decode(buffer[i*width:]))
		}
	}
	return nil
}

// WriteHeader writes all that precedes the values of an array with two or more axes, the last the fastest.
func WriteHeader(w io.Writer, elementType string, shape ...int) error {
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", elementType, sizes)
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text)))
	_, err := w.Write(append(header, text...))
	return err
}

// Write writes m as little-endian float32, row by row.
func Write(w io.Writer, m kernel.Matrix) error {
	err := WriteHeader(w, "<f4", m.Rows, m.Cols)
	for i := 0; i < m.Rows && err == nil; i++ {
		err = binary.Write(w, binary.LittleEndian, m.Row(i))
	}
	return err
}
