// Package boxes reads the nested boxes of which HEIF, JPEG XL, JPEG 2000 and
// Canon's CR3 files are made (ISO/IEC 14496-12).
package boxes

import (
	"bytes"
	"encoding/binary"
	"io"
	"iter"

	"github.com/natprior/natprior/raster/internal/fault"
)

// All yields the name and content of each box in r. The last may be cut short.
func All(r *io.SectionReader) iter.Seq2[string, *io.SectionReader] {
	return func(yield func(string, *io.SectionReader) bool) {
		for at := int64(0); ; {
			head, err := fault.Read(r, at, min(16, r.Size()-at))
			if err != nil || len(head) < 8 {
				return
			}
			size, start := uint64(binary.BigEndian.Uint32(head)), uint64(8)
			if size == 1 && len(head) == 16 {
				size, start = binary.BigEndian.Uint64(head[8:]), 16
			}
			if left := uint64(r.Size() - at); size == 0 || size > left {
				size = left
			}
			if size < start || !yield(string(head[4:8]), io.NewSectionReader(r, at+int64(start), int64(size-start))) {
				return
			}
			at += int64(size)
		}
	}
}

// Find returns the content of the first box with a name, which is empty if there is none.
func Find(r *io.SectionReader, name string) *io.SectionReader {
	for found, content := range All(r) {
		if found == name {
			return content
		}
	}
	return io.NewSectionReader(bytes.NewReader(nil), 0, 0)
}

// After returns r without its first n bytes.
func After(r *io.SectionReader, n int64) *io.SectionReader {
	return io.NewSectionReader(r, min(n, r.Size()), max(r.Size()-n, 0))
}

// Fields are a box's content, from which values are taken in turn. Past its end they are zero.
type Fields []byte

// Read returns all of a box, or nothing if it cannot be read.
func Read(r *io.SectionReader) Fields {
	data, _ := fault.Read(r, 0, r.Size())
	return data
}

// Bytes takes up to n bytes.
func (f *Fields) Bytes(n int) []byte {
	n = min(n, len(*f))
	taken := (*f)[:n:n]
	*f = (*f)[n:]
	return taken
}

// Int takes an integer of so many bytes. It is at most 2^47.
func (f *Fields) Int(size int) (v int64) {
	for _, b := range f.Bytes(size) {
		v = min(v<<8|int64(b), 1<<47)
	}
	return v
}

// Text takes a string and the zero that ends it.
func (f *Fields) Text() string {
	text, rest, _ := bytes.Cut(*f, []byte{0})
	*f = rest
	return string(text)
}

// Version takes the version and flags that some boxes start with.
func (f *Fields) Version() (version, flags int64) { return f.Int(1), f.Int(3) }
