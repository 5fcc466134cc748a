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

// A Header describes the matrix in a .npy file.
type Header struct {
	Rows, Cols int
	Type       string // NumPy's name of the element type, such as "<f4"
	Fortran    bool   // values are stored column by column
}

// ReadHeader reads up to the first value of a file of size bytes, and checks
// that the file is long enough for its matrix.
func ReadHeader(r io.Reader, size int64) (Header, error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil || string(start[:6]) != Magic {
		return Header{}, errors.New("not a NumPy array")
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
		return Header{}, errors.New("the array header is damaged")
	}
	h, err := parseHeader(string(text))
	if err != nil {
		return Header{}, err
	}
	if have := size - int64(used+len(text)); float64(h.Rows)*float64(h.Cols)*float64(h.width()) > float64(have) {
		return Header{}, fmt.Errorf("the array is cut short: %d x %d values do not fit in %d bytes", h.Rows, h.Cols, have)
	}
	return h, nil
}

// parseHeader reads a Python dictionary such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
func parseHeader(text string) (Header, error) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, " ", ""), `"`, "'")
	field := func(start, end string) string {
		_, rest, _ := strings.Cut(text, start)
		value, _, _ := strings.Cut(rest, end)
		return value
	}
	h := Header{Type: field("'descr':'", "'"), Fortran: strings.Contains(text, "'fortran_order':True")}
	if h.decoder() == nil {
		return h, fmt.Errorf("elements of type %.20q are not supported: save the array as float32", h.Type)
	}
	shape := strings.FieldsFunc(field("'shape':(", ")"), func(r rune) bool { return r == ',' })
	if len(shape) != 2 {
		return h, fmt.Errorf("the array has %d axes, not 2: reshape it to one sample per row", len(shape))
	}
	rows, err1 := strconv.ParseUint(shape[0], 10, 31)
	cols, err2 := strconv.ParseUint(shape[1], 10, 31)
	if err1 != nil || err2 != nil || rows == 0 || cols == 0 {
		return h, errors.New("the array is empty or has an impossible shape")
	}
	h.Rows, h.Cols = int(rows), int(cols)
	return h, nil
}

// width returns the bytes per value.
func (h Header) width() int { return int(h.Type[2] - '0') }

// decoder returns the function that converts one stored value, or nil.
func (h Header) decoder() func([]byte) float64 {
	if len(h.Type) != 3 {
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
	decode, width := h.decoder(), h.width()
	buffer := make([]byte, min(len(dst), partValues)*width)
	for part := range slices.Chunk(dst, partValues) {
		if _, err := io.ReadFull(r, buffer[:len(part)*width]); err != nil {
			return err
		}
		for i := range part {
			part[i] = float32(decode(buffer[i*width:]))
		}
	}
	return nil
}

func writeHeader(w io.Writer, elementType string, rows, cols int) error {
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", elementType, rows, cols)
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text)))
	_, err := w.Write(append(header, text...))
	return err
}

// Write writes m as little-endian float32, row by row.
func Write(w io.Writer, m kernel.Matrix) error {
	err := writeHeader(w, "<f4", m.Rows, m.Cols)
	for i := 0; i < m.Rows && err == nil; i++ {
		err = binary.Write(w, binary.LittleEndian, m.Row(i))
	}
	return err
}
