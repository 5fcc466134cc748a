package npy

import (
	"errors"
	"io"
	"unsafe"
)

// Bytes is a named array of int8 values, stored as a matrix of one row.
type Bytes struct {
	Name   string
	Values []int8
}

func (b Bytes) name() string { return b.Name }

func (b Bytes) raw() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(b.Values))), len(b.Values))
}

func (b Bytes) write(w io.Writer) error {
	if err := WriteHeader(w, "|i1", 1, len(b.Values)); err != nil {
		return err
	}
	_, err := w.Write(b.raw())
	return err
}

// FillBytes reads the array b.Name into the values that b already has.
func (a *Archive) FillBytes(b Bytes) error {
	return a.read(b.Name+".npy", func(r io.Reader, size int64) error {
		h, err := ReadHeader(r, size)
		if err != nil {
			return err
		}
		if h.Type != "|i1" || h.Rows != 1 || h.Cols != len(b.Values) {
			return errors.New("not a row of int8 values of the right length")
		}
		_, err = io.ReadFull(r, b.raw())
		return err
	})
}
