package raster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/packed"
)

// An array is a block of samples with any number of axes, as NumPy and FITS store it.
type array struct {
	shape []int
	// letters has one for each axis. A page spans y, x and s or b.
	letters string
	// fortran says that the first axis is the fastest, and not the last.
	fortran bool
	// element is NumPy's name of the samples' type, if that is where they came from.
	element string
}

const pageLetters = "yxsb"

// fewChannels is the most planes that are held together as one page.
const fewChannels = 4

// newArray names the axes of a shape, by the letters that a user gave or else by those guessed.
func newArray(shape []int, given, guessed string) (array, error) {
	letters := given
	if given == "" || len(shape) == 2 && len(given) != 2 {
		letters = guessed
	}
	switch {
	case letters == "":
		return array{}, fmt.Errorf("%w: the shape %s can be read in several ways", ErrAxes, shapeText(shape))
	case len(letters) != len(shape):
		return array{}, fmt.Errorf("%w: %q does not fit the shape %s", ErrAxes, letters, shapeText(shape))
	}
	if c, first := strings.Index(letters, "c"), strings.IndexAny(letters, "yx"); c == len(shape)-1 && shape[c] == 3 {
		letters = letters[:c] + "s"
	} else if c > first || c >= 0 && c == first-1 && shape[c] <= fewChannels {
		letters = strings.Replace(letters, "c", "b", 1)
	}
	a := array{shape: shape, letters: letters}
	if a.size("s") > fewChannels {
		return a, fmt.Errorf("%w: %d samples are no RGB pixel", ErrAxes, a.size("s"))
	}
	return a, nil
}

func shapeText(shape []int) string { return strings.ReplaceAll(fmt.Sprint(shape), " ", ", ") }

// arrayOf returns the array for a grid of pages like m.
func arrayOf(axes []Axis, m *Image, planar bool) (a array) {
	add := func(letter byte, size int) { a.shape, a.letters = append(a.shape, size), a.letters+string(letter) }
	for _, axis := range axes {
		add(byte(axis.Kind), axis.Size)
	}
	if planar && m.Samples() > 1 {
		add('b', m.Samples())
	}
	add('y', m.Height)
	add('x', m.Width)
	if !planar && m.Samples() > 1 {
		add('b', m.Samples())
	}
	return a
}

// size returns that of the axis with one of the letters, or 1 if there is none.
func (a array) size(letters string) int {
	if i := strings.IndexAny(a.letters, letters); i >= 0 {
		return a.shape[i]
	}
	return 1
}

// stride returns the samples between neighbours along axis i.
func (a array) stride(i int) int {
	stride := 1
	for k, size := range a.shape {
		if i >= 0 && k != i && (k < i) == a.fortran {
			stride *= size
		}
	}
	return stride
}

func (a array) samples() int {
	a.fortran = false
	return a.shape[0] * a.stride(0)
}

// grid returns the axes along which the pages lie.
func (a array) grid() (axes []Axis) {
	for i, size := range a.shape {
		if !strings.Contains(pageLetters, a.letters[i:i+1]) {
			axes = append(axes, Axis{AxisKind(a.letters[i]), size})
		}
	}
	return withoutUnitAxes(axes)
}

func (a array) info(depth Depth) Info {
	info := Info{Width: a.size("x"), Height: a.size("y"), Channels: a.size("sb"), Depth: depth, Lossless: true}
	info.Bands = a.size("b") > 1
	if a.size("s")%2 == 0 {
		info.Channels, info.Alpha = info.Channels-1, true
	}
	return info
}

// holds reports whether m is the size of a page.
func (a array) holds(m *Image) bool {
	return a.size("x") == m.Width && a.size("y") == m.Height && a.size("sb") == m.Samples()
}

// A pageView is where the samples of a page lie in an array.
type pageView struct{ first, across, down, channel int }

func (a array) view(page int) pageView {
	along := func(letters string) int { return a.stride(strings.IndexAny(a.letters, letters)) }
	v := pageView{0, along("x"), along("y"), along("sb")}
	for i, size := range slices.Backward(a.shape) {
		if !strings.Contains(pageLetters, a.letters[i:i+1]) {
			v.first, page = v.first+page%size*a.stride(i), page/size
		}
	}
	return v
}

// compact reports whether no other page has samples between those of one like m.
func (v pageView) compact(m *Image) bool {
	last := (m.Width-1)*v.across + (m.Height-1)*v.down + (m.Samples()-1)*v.channel
	return last+1 == m.Width*m.Height*m.Samples()
}

// interleaved reports whether a page like m is stored as an Image is.
func (v pageView) interleaved(m *Image) bool {
	return v.across == m.Samples() && v.down == m.Width*m.Samples() && (v.channel == 1 || m.Samples() == 1)
}

// eachLine passes each channel of each row of m, with its place in the array.
func (v pageView) eachLine(m *Image, move func(inImage, inArray run)) {
	n := m.Samples()
	parallel.For(m.Height, func(_, y int) {
		for c := range n {
			move(run{y*m.Width*n + c, n}, run{v.first + y*v.down + c*v.channel, v.across})
		}
	})
}

func newStore(depth Depth, n int) (store, error) {
	if err := ram.Check(float64(n) * float64(depth.Bits()/8)); err != nil {
		return nil, err
	}
	s := new(Image).storeOf(depth)
	s.allocate(n)
	return s, nil
}

// An arrayReader reads the pages of an array. If they are interwoven, it holds all of them.
type arrayReader struct {
	array
	data     *io.SectionReader
	encoding packed.Encoding
	all      store
}

func (r *arrayReader) page(i int) (m *Image, err error) {
	info := r.info(depthFor(r.encoding))
	if err := reserve(info); err != nil {
		return nil, err
	}
	m, v := info.shell(), r.view(i)
	n, block := m.Width*m.Height*m.Samples(), r.all
	m.storeOf(info.Depth).allocate(n)
	m.Meta.native.planar = m.Samples() > 1 && strings.IndexAny(r.letters, "sb") < strings.IndexAny(r.letters, "yx")
	switch {
	case v.interleaved(m):
		return m, r.read(m.store(), v.first)
	case v.compact(m):
		block, err = r.readNew(v.first, n)
		v.first = 0
	case block == nil:
		block, err = r.readNew(0, r.samples())
		r.all = block
	}
	if err != nil {
		return nil, err
	}
	pixels := m.store()
	v.eachLine(m, func(inImage, inArray run) { pixels.copyFrom(inImage, block, inArray, m.Width) })
	return m, nil
}

func (r *arrayReader) readNew(first, n int) (store, error) {
	s, err := newStore(depthFor(r.encoding), n)
	if err == nil {
		err = r.read(s, first)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// pieceSamples is how many samples are read or written at once: few enough to
// be recoded while they are in the cache.
const pieceSamples = 1 << 17

// read fills dst with the samples from number first on.
func (r *arrayReader) read(dst store, first int) error {
	e, memory := r.encoding, dst.bytes()
	return parallel.Try(context.Background(), (dst.length()-1)/pieceSamples+1, func(_, piece int) error {
		at := piece * pieceSamples
		n := min(pieceSamples, dst.length()-at)
		stored := memory[at*e.Held():][:e.Size(n)]
		if !e.Whole() {
			stored = make([]byte, e.Size(n))
		}
		if got, err := r.data.ReadAt(stored, int64(first+at)*int64(e.Size(1))); got < len(stored) {
			return fault.Short(err)
		}
		if !e.Verbatim() {
			e.Unpack(memory, at, 1, n, stored)
		}
		return nil
	})
}

// An arrayWriter writes the pages of an array in order, with the last axis the
// fastest. If they are interwoven, it holds all of them until the last.
type arrayWriter struct {
	array
	out      io.Writer
	encoding packed.Encoding
	written  int
	block    store
	piece    []byte
}

func (w *arrayWriter) done() bool { return w.written == pagesIn(w.grid()) }

func (w *arrayWriter) writePage(m *Image) (err error) {
	if !w.holds(m) || depthFor(w.encoding) != m.Depth() {
		return errUnlikePages
	}
	w.fortran = false
	v, n := w.view(w.written), w.samples()
	w.written++
	if v.interleaved(m) {
		return w.write(m.store())
	}
	if v.compact(m) {
		v.first, n = 0, m.store().length()
	}
	if w.block == nil {
		if w.block, err = newStore(m.Depth(), n); err != nil {
			return err
		}
	}
	pixels := m.store()
	v.eachLine(m, func(inImage, inArray run) { w.block.copyFrom(inArray, pixels, inImage, m.Width) })
	if v.compact(m) || w.done() {
		return w.write(w.block)
	}
	return nil
}

func (w *arrayWriter) write(s store) (err error) {
	if w.encoding.Verbatim() {
		_, err = w.out.Write(s.bytes())
		return err
	}
	for at := 0; at < s.length() && err == nil; at += pieceSamples {
		w.piece = w.encoding.Append(w.piece[:0], s.bytes(), at, 1, min(pieceSamples, s.length()-at))
		_, err = w.out.Write(w.piece)
	}
	return err
}
