package ifd

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/natprior/natprior/raster/internal/packed"
)

// Most maker notes are a directory behind a signature. Some makers count its
// offsets from the note, which can then lie anywhere. Others (Canon, Panasonic,
// Sony, Sigma, older Olympus and Pentax) count from the start of the file.

// maxSignature is the length of the longest signature.
const maxSignature = 22

// A note is a maker note that was read from some offset.
type note struct {
	data   []byte
	order  packed.Order
	offset int64
}

// movedNote returns a maker note for another offset than the one it was read from.
func movedNote(data []byte, from, to int64) []byte {
	for start := 0; start <= maxSignature && from != to; start += 2 {
		for _, order := range []packed.Order{binary.LittleEndian, binary.BigEndian} {
			if n := (note{data, order, from}); n.entries(start) != nil {
				n.data = slices.Clone(data)
				return n.move(start, to)
			}
		}
	}
	return data
}

// entries returns the entries of the directory at start, or nil if there is none.
func (n note) entries(start int) (entries [][]byte) {
	if start < 0 || start+2 > len(n.data) {
		return nil
	}
	end := start + 2 + 12*int(n.order.Uint16(n.data[start:]))
	if end > len(n.data) {
		return nil
	}
	valid := 0
	for entry := range slices.Chunk(n.data[start+2:end], 12) {
		entries = append(entries, entry)
		if n.size(entry) > 0 {
			valid++
		}
	}
	// Cameras leave a few entries blank.
	if 4*valid < 3*len(entries) {
		return nil
	}
	return entries
}

func (n note) size(entry []byte) int64 {
	return int64(n.order.Uint32(entry[4:])) * int64(Type(n.order.Uint16(entry[2:])).size())
}

// move shifts the offsets of the directory at start, if they count from the start of the file.
func (n note) move(start int, to int64) []byte {
	// The first value lies close behind the entries, whichever way they count.
	first := int64(math.MaxInt64)
	for _, entry := range n.entries(start) {
		if n.size(entry) > 4 && n.order.Uint32(entry[8:]) != 0 {
			first = min(first, int64(n.order.Uint32(entry[8:])))
		}
	}
	behind := int64(start + 2 + 12*len(n.entries(start)))
	distance := func(a, b int64) int64 { return max(a-b, b-a) }
	if distance(first-n.offset, behind) >= distance(first, behind) {
		return n.data
	}
	n.shift(start, to-n.offset, maxNested)
	// Canon ends a note with a TIFF header that gives the offset at which it is true.
	if footer := n.data[max(0, len(n.data)-8):]; bytes.HasPrefix(footer, []byte("II*\x00")) && len(footer) == 8 {
		n.order.PutUint32(footer[4:], n.order.Uint32(footer[4:])+uint32(to-n.offset))
	}
	return n.data
}

// maxNested bounds the directories below a note's own. Olympus has nine.
const maxNested = 32

// shift moves the offsets of a directory, and those of up to so many below it.
func (n note) shift(start int, by int64, below int) {
	for _, entry := range n.entries(start) {
		nested, pointer := Type(n.order.Uint16(entry[2:])) == directory, int64(n.order.Uint32(entry[8:]))
		if inside := pointer - n.offset; (n.size(entry) > 4 || nested) && inside >= 0 && inside < int64(len(n.data)) {
			n.order.PutUint32(entry[8:], uint32(pointer+by))
			if nested && below > 0 {
				below--
				n.shift(int(inside), by, 0)
			}
		}
	}
}
