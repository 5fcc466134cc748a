package raster

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/packed"
)

// npyBool is NumPy's name of its truth values, which are bytes of 0 and 1.
const npyBool = "|b1"

func (d *decoder) openNPY() error {
	h, err := npy.ReadDescription(io.NewSectionReader(d.r, 0, d.r.Size()), d.r.Size())
	switch {
	case h.Type != "" && !npy.Known(h.Type):
		return fault.Unsupported("%v", err)
	case err != nil:
		return fault.Broken("%v", err)
	case len(h.Shape) < 2:
		return fault.Unsupported("it has the shape %s, and an image has at least two axes", shapeText(h.Shape))
	}
	encoding := npyEncoding(h.Type)
	guessed := guessAxes(h.Shape, depthFor(encoding))
	if guessed == "" && d.headerOnly {
		guessed = strings.Repeat("i", len(h.Shape)-2) + "yx"
	}
	a, err := newArray(h.Shape, d.options.Axes, guessed)
	if err != nil {
		return err
	}
	a.fortran, a.element = h.Fortran, h.Type
	if err := d.admit(a.info(depthFor(encoding)), pagesIn(a.grid())); err != nil {
		return err
	}
	d.omitFrom(h.Start + int64(a.samples())*int64(encoding.Size(1)))
	d.stack.Axes, d.stack.parts = a.grid(), []part{{array: a}}
	r := &arrayReader{array: a, data: io.NewSectionReader(d.r, h.Start, d.r.Size()-h.Start), encoding: encoding}
	d.page = func(i int) (*Image, error) {
		m, err := r.page(i)
		if err == nil && h.Type == npyBool {
			m.MaxValue = 1
		}
		return m, err
	}
	return nil
}

// npyEncoding takes a type that npy knows.
func npyEncoding(element string) packed.Encoding {
	e := packed.Encoding{Bits: 8 * int(element[2]-'0'), Float: element[1] == 'f', Signed: element[1] == 'i'}
	e.Order = binary.LittleEndian
	if element[0] == '>' {
		e.Order = binary.BigEndian
	}
	return e
}

// No image has a side as short as a short axis if its other axes are long.
const shortAxis, longAxis = 16, 32

// guessAxes names the axes of a shape that can hardly mean anything else, and
// otherwise returns nothing.
func guessAxes(shape []int, depth Depth) string {
	if len(shape) == 2 {
		return "yx"
	}
	before := strings.Repeat("i", len(shape)-3)
	a, b, c := shape[len(shape)-3], shape[len(shape)-2], shape[len(shape)-1]
	brief := func(size int, others ...int) bool {
		return size <= fewChannels && slices.Min(others) > fewChannels ||
			size <= shortAxis && slices.Min(others) >= longAxis
	}
	switch {
	case brief(c, a, b) && c == 4 && depth == Uint8:
		return before + "yxs"
	case brief(c, a, b):
		return before + "yxc"
	case brief(a, b, c) && a == 3:
		return before + "cyx"
	case brief(a, b, c), b == c && a != b && b > fewChannels:
		return before + "iyx"
	}
	return ""
}

// npyWriter returns the writer for a stack whose first page is m.
func (w *Writer) npyWriter(m *Image) (pageWriter, error) {
	if w.stack.varied {
		return nil, fmt.Errorf("%w, and an array cannot hold that; write TIFF", errUnlikePages)
	}
	a := arrayOf(w.grid(), m, m.Meta.native.planar)
	if parts := w.stack.parts; w.stack.source == NPY && len(parts) == 1 && parts[0].array.holds(m) {
		a = parts[0].array
	}
	if a.element == "" || depthFor(npyEncoding(a.element)) != m.Depth() || a.element == npyBool && m.MaxValue != 1 {
		a.element = depths[m.Depth()].numpy
	}
	err := npy.WriteHeader(w.out, a.element, a.shape...)
	return (&arrayWriter{array: a, out: w.out, encoding: npyEncoding(a.element)}).writePage, err
}
