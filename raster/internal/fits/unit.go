package fits

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
)

// maxAxes is far more than any image has.
const maxAxes = 99

// A Unit is a header and its data.
type Unit struct {
	Header
	// Bits is BITPIX, which is negative for floats.
	Bits int
	// Shape has the slowest axis first.
	Shape []int
	// The unit lies from Start to End, which may be past a file that lacks its
	// last padding, and its data from Data on.
	Start, Data, End int64
}

// IsImage reports whether the data is an array of two or more axes, and not empty.
func (u Unit) IsImage() bool {
	return (u.Start == 0 || u.Text("XTENSION") == "IMAGE") && len(u.Shape) >= 2 && !slices.Contains(u.Shape, 0)
}

// IsCompressedImage reports whether the unit is a table that holds an image's compressed tiles.
func (u Unit) IsCompressedImage() bool {
	return u.Text("XTENSION") == "BINTABLE" && u.Text("ZIMAGE") == "T"
}

// Follows reports whether an extension starts at the given offset.
func Follows(r *io.SectionReader, offset int64) bool {
	head, _ := fault.Read(r, offset, 9)
	return string(head) == "XTENSION="
}

// ReadHeader reads the header at the given offset.
func ReadHeader(r *io.SectionReader, offset int64) (u Unit, err error) {
	u.Start = offset
	for ended := false; !ended; offset += blockSize {
		block, err := fault.Read(r, offset, blockSize)
		if err != nil {
			return u, err
		}
		for card := range slices.Chunk(block, CardSize) {
			if ended = ended || IsEnd(string(card)); !ended {
				u.Header = append(u.Header, string(card))
			}
		}
		if len(u.Header) > maxCards {
			return u, fault.Broken("a header has no end")
		}
	}
	u.Data = offset
	if u.Bits, u.Shape, err = u.Layout(""); err != nil {
		return u, err
	}
	values := float64(min(len(u.Shape), 1))
	for i, size := range u.Shape {
		// Random groups mark themselves by a first axis of zero.
		if size > 0 || i < len(u.Shape)-1 || u.Text("GROUPS") != "T" {
			values *= float64(size)
		}
	}
	if !u.IsImage() {
		values = u.Number("GCOUNT", 1) * (values + u.Number("PCOUNT", 0))
	}
	size := values * math.Abs(float64(u.Bits)) / 8
	if !(size >= 0 && size < math.MaxInt64/2) {
		return u, fault.ErrTruncated
	}
	u.End = u.Data + int64(size) + Padding(int64(size))
	if int64(size) > r.Size()-u.Data {
		return u, fault.ErrTruncated
	}
	return u, nil
}

// maxCards is a hundred times the longest headers that pipelines write.
const maxCards = 1 << 20

// Layout returns BITPIX and the shape. The prefix "Z" gives those of a compressed image.
func (h Header) Layout(prefix string) (bits int, shape []int, err error) {
	bits = int(h.Number(prefix+"BITPIX", 0))
	axes := h.Number(prefix+"NAXIS", -1)
	if !slices.Contains([]int{8, 16, 32, 64, -32, -64}, bits) || axes < 0 || axes > maxAxes {
		return 0, nil, fault.Broken("a header gives no valid BITPIX and NAXIS")
	}
	for n := int(axes); n > 0; n-- {
		size := h.Number(fmt.Sprint(prefix, "NAXIS", n), -1)
		if size < 0 || size >= math.MaxInt/2 {
			return 0, nil, fault.Broken("a header gives no valid NAXIS%d", n)
		}
		shape = append(shape, int(size))
	}
	return bits, shape, nil
}

// IsStructural reports whether a keyword says how a unit is laid out.
func IsStructural(key string) bool {
	return slices.Contains([]string{"SIMPLE", "XTENSION", "BITPIX", "NAXIS", "PCOUNT", "GCOUNT"}, key) ||
		strings.TrimRight(key, "0123456789") == "NAXIS"
}

// ForImage returns the header with the cards that an image's unit must start with.
func (h Header) ForImage(primary bool, bits int, shape []int) Header {
	start := Header{Card("XTENSION", "IMAGE"), Card("BITPIX", bits), Card("NAXIS", len(shape))}
	for n := range shape {
		start = append(start, Card(fmt.Sprint("NAXIS", n+1), shape[len(shape)-1-n]))
	}
	if primary {
		start[0], h = Card("SIMPLE", true), h.Without("INHERIT")
	} else {
		start, h = append(start, Card("PCOUNT", 0), Card("GCOUNT", 1)), h.Without("EXTEND")
	}
	for i, card := range start {
		start[i] = h.Kept(card)
	}
	return append(start, slices.DeleteFunc(h, func(card string) bool { return IsStructural(Key(card)) })...)
}
