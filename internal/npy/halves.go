package npy

import (
	"encoding/binary"
	"io"

	"github.com/natprior/natprior/internal/kernel"
)

// Halves is a contiguous array that is stored as float16 if that loses nothing.
type Halves struct{ Array }

func (h Halves) write(w io.Writer) error {
	var halves []byte
	for _, v := range h.Data {
		half := kernel.ToHalf(v)
		if kernel.FromHalf(half) != v {
			return h.Array.write(w)
		}
		halves = binary.LittleEndian.AppendUint16(halves, half)
	}
	if err := WriteHeader(w, "<f2", h.Rows, h.Cols); err != nil {
		return err
	}
	_, err := w.Write(halves)
	return err
}
