package ifd

import (
	"encoding/binary"
	"maps"
	"slices"
)

// maxPinnedOffset bounds the padding spent on keeping a maker note in its place.
const maxPinnedOffset = 1 << 14

type writer struct {
	Layout
	out []byte
	// pinned is the maker note that lies at its old offset.
	pinned []byte
}

// Encode returns a header followed by the chain of directories, which must have
// l's byte order. Its length is even, and does not depend on the fields' values.
//
// Many cameras' maker notes hold offsets from the start of the structure, so the
// first directory's stays where it was read from if that is near the start.
func (l Layout) Encode(dirs ...Dir) []byte {
	w := writer{Layout: l, out: []byte("II")}
	if l.Order == binary.BigEndian {
		w.out = []byte("MM")
	}
	if l.Big {
		w.out = w.put(w.put(w.put(w.out, '+', 2), 8, 2), 0, 2)
	} else {
		w.out = w.put(w.out, '*', 2)
	}
	word, _ := l.sizes()
	link := len(w.out)
	w.out = w.put(w.out, 0, word)
	if note := dirs[0].Sub(EXIF).Fields[MakerNote]; len(note.Data) > word && note.Offset >= int64(len(w.out)) && note.Offset <= maxPinnedOffset {
		w.out = append(w.out, make([]byte, int(note.Offset)-len(w.out))...)
		w.value(note.Data)
		w.pinned = note.Data
	}
	for _, d := range dirs {
		w.put(w.out[:link], len(w.out), word)
		link = w.dir(d)
	}
	return w.out
}

func (w *writer) put(dst []byte, v, size int) []byte {
	return appendInteger(w.Order, dst, int64(v), size)
}

func (w *writer) value(data []byte) {
	w.out = append(w.out, data...)
	w.out = append(w.out, make([]byte, len(w.out)%2)...)
}

// dir appends d with its values, and returns the place of its link to the next.
func (w *writer) dir(d Dir) (link int) {
	word, countSize := w.sizes()
	start := len(w.out)
	table := w.put(nil, len(d.Fields), countSize)
	link = start + countSize + len(d.Fields)*(4+2*word)
	w.out = append(w.out, make([]byte, link+word-start)...)
	for _, tag := range slices.Sorted(maps.Keys(d.Fields)) {
		f := d.Fields[tag]
		if f.Sub != nil {
			f.Type, f.Data = Long, w.put(nil, len(w.out), 4)
			w.dir(*f.Sub)
		}
		table = w.put(w.put(w.put(table, int(tag), 2), int(f.Type), 2), len(f.Data)/f.Type.size(), word)
		switch {
		case len(f.Data) <= word:
			table = append(append(table, f.Data...), make([]byte, word-len(f.Data))...)
		case w.pinned != nil && &f.Data[0] == &w.pinned[0]:
			table = w.put(table, int(f.Offset), word)
		default:
			table = w.put(table, len(w.out), word)
			w.value(f.Data)
		}
	}
	copy(w.out[start:], table)
	return link
}
