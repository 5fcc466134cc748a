package ifd

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/packed"
)

// Layout is the variant of the structure.
type Layout struct {
	Order packed.Order
	Big   bool // BigTIFF
}

// sizes returns the bytes in an offset and in a directory's count of fields.
func (l Layout) sizes() (word, count int) {
	if l.Big {
		return 8, 8
	}
	return 4, 2
}

// Word returns the type of an offset.
func (l Layout) Word() Type {
	if l.Big {
		return Long8
	}
	return Long
}

// A Reader reads the directories of one file.
type Reader struct {
	Layout
	// First is the offset of the first directory.
	First int64
	r     *io.SectionReader
	// A page often shares a value with the one before, and it is then read once.
	values, earlier map[[2]int64][]byte
	budget          int64 // the bytes that Use has yet to allow
}

// A file's bytes may be used maxReuse times over, and spareUse more in all. That
// is room for pages that share a profile, and for blank tiles stored once.
const (
	maxReuse = 16
	spareUse = 32 << 20
)

// Use accounts for each use of n bytes of the file. Offsets can point to the
// same bytes any number of times, so without it a small file could take time
// and memory in proportion to the square of its size.
func (r *Reader) Use(n int64) error {
	if r.budget -= min(n, r.budget+1); r.budget < 0 {
		return fault.Broken("its parts overlap many times over")
	}
	return nil
}

// Renew restores the budget, for reading a part again.
func (r *Reader) Renew() { r.budget = maxReuse*r.r.Size() + spareUse }

// Open reads the header. It also accepts those of Olympus's and Panasonic's RAW files.
func Open(r *io.SectionReader) (*Reader, error) {
	head, err := fault.Read(r, 0, 8)
	if err != nil {
		return nil, err
	}
	in := &Reader{r: r, values: map[[2]int64][]byte{}}
	in.Renew()
	switch string(head[:4]) {
	case "II*\x00", "II+\x00", "IIRO", "IIRS", "IIU\x00":
		in.Order = binary.LittleEndian
	case "MM\x00*", "MM\x00+", "MMOR":
		in.Order = binary.BigEndian
	default:
		return nil, fault.Broken("the header is invalid")
	}
	first := head[4:]
	if in.Big = in.Order.Uint16(head[2:]) == '+'; in.Big {
		if first, err = fault.Read(r, 8, 8); err != nil {
			return nil, err
		}
	}
	in.First = integer(in.Order, first)
	return in, nil
}

// Parse returns the first directory of a structure in memory, and where in the
// data the offset of the next one is stored. The directory is empty if the data
// is invalid.
func Parse(data []byte) (d Dir, link int64) {
	if r, err := Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))); err == nil {
		if d, link, err = r.dir(r.First, 0); err == nil {
			return d, link
		}
	}
	return NewDir(binary.LittleEndian), 0
}

// ParseNext is Parse for the second directory, which in EXIF describes the thumbnail.
func ParseNext(data []byte) Dir {
	if r, err := Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))); err == nil {
		if _, next, err := r.Dir(r.First); err == nil && next != 0 {
			if d, _, err := r.Dir(next); err == nil {
				return d
			}
		}
	}
	return NewDir(binary.LittleEndian)
}

// Dir reads a directory with its EXIF and GPS directories. next is the offset
// of the one after it, or 0.
func (r *Reader) Dir(offset int64) (d Dir, next int64, err error) {
	r.values, r.earlier = map[[2]int64][]byte{}, r.values
	d, link, err := r.dir(offset, 0)
	if err != nil {
		return d, 0, err
	}
	word, _ := r.sizes()
	if b, err := fault.Read(r.r, link, int64(word)); err == nil {
		next = integer(r.Order, b)
	}
	return d, next, nil
}

// maxDepth lets the EXIF directory point to the interoperability directory.
const maxDepth = 2

func (r *Reader) dir(offset int64, depth int) (d Dir, link int64, err error) {
	word, countSize := r.sizes()
	count, err := r.read(offset, int64(countSize))
	if err != nil {
		return d, 0, err
	}
	offset += int64(countSize)
	entries, err := r.read(offset, min(integer(r.Order, count), 1<<16)*int64(4+2*word))
	if err != nil {
		return d, 0, err
	}
	d = NewDir(r.Order)
	d.Start, d.End = offset-int64(countSize), offset+int64(len(entries)+word)
	for entry := range slices.Chunk(entries, 4+2*word) {
		offset += int64(len(entry))
		tag := Tag(r.Order.Uint16(entry))
		f := Field{Type: Type(r.Order.Uint16(entry[2:])), Offset: offset - int64(word)}
		if f.Type == utf8 {
			f.Type = ASCII
		}
		if tag == Description && d.Has(tag) {
			tag = SecondDescription
		}
		size, value := min(integer(r.Order, entry[4:4+word]), 1<<40)*int64(f.Type.size()), entry[4+word:]
		switch {
		case size == 0 || d.Has(tag):
			continue
		case size <= int64(word):
			f.Data = value[:size:size]
		case tag != PhotoshopLayers: // larger than the image, and never used
			f.Offset = integer(r.Order, value)
			f.Data, err = r.value(f.Offset, size)
		}
		if err == nil && (tag == EXIF || tag == GPS || tag == Interoperability) {
			if f.Sub = r.sub(f, depth); f.Sub == nil {
				continue
			}
		}
		if err == nil {
			d.Fields[tag] = f
		} else if err != fault.ErrTruncated {
			return d, 0, err
		}
		d.Incomplete, err = d.Incomplete || err != nil, nil
	}
	return d, offset, nil
}

// sub returns nil for a pointer that leads nowhere, as editors often leave them.
func (r *Reader) sub(f Field, depth int) *Dir {
	offset := integer(r.Order, f.Data[:f.Type.size()])
	if depth == maxDepth || offset == 0 {
		return nil
	}
	sub, _, err := r.dir(offset, depth+1)
	if err != nil {
		return nil
	}
	return &sub
}

func (r *Reader) value(offset, size int64) (data []byte, err error) {
	key := [2]int64{offset, size}
	if data = r.values[key]; data == nil {
		data = r.earlier[key]
	}
	r.values[key] = data
	if data != nil {
		return data, r.Use(size)
	}
	r.values[key], err = r.read(offset, size)
	return r.values[key], err
}

func (r *Reader) read(offset, size int64) ([]byte, error) {
	if size <= r.r.Size()-offset {
		if err := r.Use(size); err != nil {
			return nil, err
		}
	}
	return fault.Read(r.r, offset, size)
}
