package ifd

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
)

// maxPinnedOffset bounds the padding spent on keeping a maker note in its place.
const maxPinnedOffset = 1 << 14

// A Block is a directory with its values, ready for its place in a file. Its
// length is even, and does not depend on the fields' values.
type Block struct {
	Layout
	Bytes []byte
	// start is the offset of Bytes, and link the place in them that points to the next directory.
	start int64
	link  int
	// pinned is the maker note that lies at its old offset.
	pinned []byte
}

// Encode returns a header followed by the directory, which must have l's byte order.
func (l Layout) Encode(d Dir) []byte { return l.Block(0, d).Bytes }

// Block encodes a directory that starts at an even offset. At offset 0 the
// file's header comes first, and then a maker note that was read from near the
// start: one that keeps its place is sure to keep its meaning.
func (l Layout) Block(offset int64, d Dir) *Block {
	b := &Block{Layout: l, start: offset}
	if offset == 0 {
		b.header(d.Sub(EXIF).Fields[MakerNote])
	}
	b.link = b.dir(d)
	return b
}

// SetNext sets the offset of the next directory.
func (b *Block) SetNext(offset int64) {
	word, _ := b.sizes()
	appendInteger(b.Order, b.Bytes[:b.link], offset, word)
}

func (b *Block) header(note Field) {
	b.Bytes = []byte("II")
	if b.Order == binary.BigEndian {
		b.Bytes = []byte("MM")
	}
	if b.Big {
		b.Bytes = b.put(b.put(b.put(b.Bytes, '+', 2), 8, 2), 0, 2)
	} else {
		b.Bytes = b.put(b.Bytes, '*', 2)
	}
	word, _ := b.sizes()
	b.link, b.Bytes = len(b.Bytes), b.put(b.Bytes, 0, word)
	if len(note.Data) > word && note.Offset >= b.End() && note.Offset <= maxPinnedOffset {
		b.Bytes = append(b.Bytes, make([]byte, note.Offset-b.End())...)
		b.value(note.Data)
		b.pinned = note.Data
	}
	b.SetNext(b.End())
}

// End returns the offset after the block.
func (b *Block) End() int64 { return b.start + int64(len(b.Bytes)) }

func (b *Block) put(dst []byte, v, size int) []byte {
	return appendInteger(b.Order, dst, int64(v), size)
}

func (b *Block) value(data []byte) {
	b.Bytes = append(b.Bytes, data...)
	b.Bytes = append(b.Bytes, make([]byte, len(b.Bytes)%2)...)
}

// dir appends d with its values, and returns the place of its link to the next.
func (b *Block) dir(d Dir) (link int) {
	word, countSize := b.sizes()
	start := len(b.Bytes)
	table := b.put(nil, len(d.Fields), countSize)
	link = start + countSize + len(d.Fields)*(4+2*word)
	b.Bytes = append(b.Bytes, make([]byte, link+word-start)...)
	byNumber := func(x, y Tag) int { return cmp.Or(cmp.Compare(uint16(x), uint16(y)), cmp.Compare(x, y)) }
	for _, tag := range slices.SortedFunc(maps.Keys(d.Fields), byNumber) {
		f := d.Fields[tag]
		if f.Sub != nil {
			f.Type, f.Data = b.Word(), appendInteger(b.Order, nil, b.End(), word)
			b.dir(*f.Sub)
		}
		table = b.put(b.put(b.put(table, int(tag), 2), int(f.Type), 2), len(f.Data)/f.Type.size(), word)
		switch {
		case len(f.Data) <= word:
			table = append(append(table, f.Data...), make([]byte, word-len(f.Data))...)
		case b.pinned != nil && &f.Data[0] == &b.pinned[0]:
			table = appendInteger(b.Order, table, f.Offset, word)
		default:
			table = appendInteger(b.Order, table, b.End(), word)
			if tag == MakerNote {
				f.Data = movedNote(f.Data, f.Offset, b.End())
			}
			b.value(f.Data)
		}
	}
	copy(b.Bytes[start:], table)
	return link
}
