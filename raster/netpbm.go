package raster

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/packed"
)

// blanks separate the words of a Netpbm file.
const blanks = " \t\r\n\v\f"

// maxWord is longer than any number or keyword.
const maxWord = 64

// netpbmReader reads PBM, PGM, PPM, PAM and PFM. Its first error sticks.
type netpbmReader struct {
	*bufio.Reader
	file     *io.SectionReader
	comments []string
	// separator is the blank that ended the last word.
	separator byte
	err       error
}

// netpbmHeader describes one image. kind is the letter after the "P".
type netpbmHeader struct {
	Info
	kind     byte
	samples  int
	maxValue int
	encoding packed.Encoding
	cmyk     bool
}

func (h netpbmHeader) plain() bool  { return h.kind <= '3' }
func (h netpbmHeader) bitmap() bool { return h.kind == '1' || h.kind == '4' }

func (d *decoder) netpbmAt(offset int64) *netpbmReader {
	file := io.NewSectionReader(d.r, offset, d.r.Size()-offset)
	return &netpbmReader{Reader: bufio.NewReaderSize(file, int(min(file.Size(), 1<<16))), file: file}
}

// openNetpbm finds where each image starts.
func (d *decoder) openNetpbm() error {
	var starts []int64
	for r, more := d.netpbmAt(0), true; more; {
		starts = append(starts, d.r.Size()-r.left())
		h, scale := r.header()
		if r.err != nil {
			return r.err
		}
		if err := d.admit(h.Info, 1); err != nil {
			return err
		}
		r.skipImage(h)
		if r.err != nil {
			return r.err
		}
		d.omitIf(scale != 1, "the scale factor")
		r.skipBlanks()
		next, _ := r.Peek(sniffBytes)
		r.comments, more = nil, netpbmFormat(string(next)) != 0
		if !more {
			d.omitTrailer(next)
		}
	}
	d.stack.arrange([][]Axis{{{IndexAxis, len(starts)}}}, IndexAxis)
	d.page = func(i int) (*Image, error) {
		r := d.netpbmAt(starts[i])
		h, _ := r.header()
		if err := cmp.Or(r.err, reserve(h.Info)); err != nil {
			return nil, err
		}
		m := r.image(h)
		if r.err != nil {
			return nil, r.err
		}
		m.Meta.Comments = r.comments
		if h.cmyk {
			d.takeInkProfile(&m.Meta)
		}
		return m, nil
	}
	return nil
}

// left returns the number of bytes not yet read.
func (r *netpbmReader) left() int64 {
	at, _ := r.file.Seek(0, io.SeekCurrent) // cannot fail
	return r.file.Size() - at + int64(r.Buffered())
}

func (r *netpbmReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// next returns the next byte, and a line break for a comment.
func (r *netpbmReader) next() (b byte, ok bool) {
	b, err := r.ReadByte()
	if b != '#' {
		return b, err == nil
	}
	var comment []byte
	for b, err = r.ReadByte(); err == nil && b != '\n' && b != '\r'; b, err = r.ReadByte() {
		comment = append(comment, b)
	}
	r.comments = append(r.comments, strings.TrimSpace(string(comment)))
	return b, err == nil
}

func isBlank(b byte) bool { return b <= ' ' && strings.IndexByte(blanks, b) >= 0 }

func (r *netpbmReader) skipBlanks() {
	for {
		if b, ok := r.next(); !ok {
			return
		} else if !isBlank(b) {
			_ = r.UnreadByte() // cannot fail after ReadByte
			return
		}
	}
}

// word reads up to limit bytes, and the blank after them if they are fewer.
func (r *netpbmReader) word(limit int) string {
	r.skipBlanks()
	word := make([]byte, 0, maxWord)
	for len(word) < limit {
		b, ok := r.next()
		r.separator = b
		if !ok || isBlank(b) {
			break
		}
		word = append(word, b)
	}
	if len(word) == 0 {
		r.fail(fault.ErrTruncated)
	}
	return string(word)
}

func (r *netpbmReader) number(limit int) int {
	word := r.word(limit)
	n, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		r.fail(fault.Broken("%q stands where a number should", word))
	}
	return int(n)
}

func (r *netpbmReader) header() (h netpbmHeader, scale float64) {
	h = netpbmHeader{kind: r.word(2)[1], samples: 1, maxValue: 1,
		encoding: packed.Encoding{Bits: 8, Order: binary.BigEndian}}
	scale = 1
	if h.kind == '7' {
		r.pamHeader(&h)
	} else {
		h.Width, h.Height = r.number(maxWord), r.number(maxWord)
	}
	switch h.kind {
	case '3', '6', 'F':
		h.samples = 3
	case '4':
		h.encoding.Bits = 1
	}
	switch h.kind {
	case '2', '3', '5', '6':
		h.maxValue = r.number(maxWord)
	case 'f', 'F':
		signed, err := strconv.ParseFloat(r.word(maxWord), 64)
		if err != nil || signed == 0 {
			r.fail(fault.Broken("the scale is invalid"))
		}
		scale, h.encoding.Bits, h.encoding.Float = math.Abs(signed), 32, true
		if signed < 0 {
			h.encoding.Order = binary.LittleEndian
		}
	}
	if h.maxValue < 1 || h.maxValue > math.MaxUint16 {
		r.fail(fault.Broken("the largest value is %d", h.maxValue))
	} else if h.maxValue > math.MaxUint8 {
		h.encoding.Bits = 16
	}
	h.Channels, h.Alpha, h.Depth, h.Lossless = 1, h.samples%2 == 0, depthFor(h.encoding), true
	if h.samples > 2 {
		h.Channels, h.Alpha = 3, h.Alpha != h.cmyk
	}
	return h, scale
}

func (r *netpbmReader) pamHeader(h *netpbmHeader) {
	fields := map[string]*int{"WIDTH": &h.Width, "HEIGHT": &h.Height, "DEPTH": &h.samples, "MAXVAL": &h.maxValue}
	for word := r.word(maxWord); word != "ENDHDR" && r.err == nil; word = r.word(maxWord) {
		if field := fields[word]; field != nil {
			*field = r.number(maxWord)
		}
		h.cmyk = h.cmyk || strings.HasPrefix(word, "CMYK")
	}
	if (h.cmyk && h.samples != 4 && h.samples != 5) || (!h.cmyk && (h.samples < 1 || h.samples > 4)) {
		r.fail(fault.Unsupported("it has %d channels", h.samples))
	}
}

// startImage moves from the header to the samples, and returns the least bytes that those take.
func (r *netpbmReader) startImage(h netpbmHeader) (size int64) {
	count := h.Width * h.samples
	size = int64(h.encoding.Size(count)) * int64(h.Height)
	if h.plain() {
		size = int64(count) * int64(h.Height) // a digit at least
	}
	if r.left() < size {
		r.fail(fault.ErrTruncated)
	} else if !h.plain() {
		r.finishLine(r.left() - size)
	}
	return size
}

func (r *netpbmReader) skipImage(h netpbmHeader) {
	size := r.startImage(h)
	switch {
	case r.err != nil:
	case h.plain():
		row := make([]byte, h.encoding.Size(h.Width*h.samples))
		for y := 0; y < h.Height && r.err == nil; y++ {
			r.row(row, h)
		}
	case size <= int64(r.Buffered()):
		_, _ = r.Discard(int(size)) // cannot fail
	default:
		_, _ = r.file.Seek(size-int64(r.Buffered()), io.SeekCurrent) // cannot fail
		r.Reset(r.file)
	}
}

func (r *netpbmReader) image(h netpbmHeader) *Image {
	r.startImage(h)
	if r.err != nil {
		return nil
	}
	count := h.Width * h.samples
	m, row := h.holding(h.encoding, count*h.Height, uint64(h.maxValue)), make([]byte, h.encoding.Size(count))
	for y := 0; y < h.Height && r.err == nil; y++ {
		r.row(row, h)
		h.encoding.Unpack(m.store().bytes(), netpbmRow(y, h.Height, h.encoding)*count, 1, count, row)
	}
	storage{samples: h.samples, inverted: h.bitmap() || h.cmyk, cmyk: h.cmyk, alphaAt: h.samples - 1}.interpret(m)
	if h.maxValue == 1 && !h.encoding.Float {
		return m.Convert(Uint8)
	}
	return m
}

// finishLine skips the rest of a header that ends in a Windows line end, or in
// blanks before the line end, if the file is longer by just that surplus. One
// blank should end it, and samples can look like blanks.
func (r *netpbmReader) finishLine(surplus int64) {
	if r.separator == '\n' || surplus > maxWord {
		return
	}
	if rest, _ := r.Peek(int(surplus)); string(bytes.TrimLeft(rest, " \t\r")) == "\n" {
		_, _ = r.Discard(len(rest)) // cannot fail after Peek
	}
}

// netpbmRow returns the row of the image that is stored in place y. PFM starts
// at the bottom.
func netpbmRow(y, height int, e packed.Encoding) int {
	if e.Float {
		return height - 1 - y
	}
	return y
}

func (r *netpbmReader) row(row []byte, h netpbmHeader) {
	if !h.plain() {
		_, err := io.ReadFull(r, row)
		r.fail(fault.Corrupt(err))
		return
	}
	digits := maxWord
	if h.bitmap() {
		digits = 1
	}
	for i := 0; i < len(row) && r.err == nil; i += h.encoding.Bits / 8 {
		v := min(r.number(digits), h.maxValue)
		if h.encoding.Bits == 16 {
			binary.BigEndian.PutUint16(row[i:], uint16(v))
		} else {
			row[i] = uint8(v)
		}
	}
}

// writeNetpbm writes one image of a PNM, PAM or PFM file.
func writeNetpbm(out io.Writer, m *Image, format Format) error {
	w, maxValue := bufio.NewWriterSize(out, 1<<16), int(m.FullScale())
	encoding := packed.Encoding{Bits: m.Depth().Bits(), Order: binary.BigEndian}
	var comments []byte
	for _, comment := range m.Meta.Comments {
		for line := range strings.FieldsFuncSeq(comment, func(r rune) bool { return r < ' ' }) {
			comments = fmt.Appendf(comments, "# %s\n", line)
		}
	}
	switch colour := m.Channels / 3; format {
	case PFM:
		encoding = packed.Encoding{Bits: 32, Float: true, Order: binary.LittleEndian}
		fmt.Fprintf(w, "P%c\n%d %d\n-1.0\n", "fF"[colour], m.Width, m.Height)
	case PAM:
		kind := [...]string{"GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"}[m.Samples()-1]
		fmt.Fprintf(w, "P7\n%sWIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL %d\nTUPLTYPE %s\nENDHDR\n",
			comments, m.Width, m.Height, m.Samples(), maxValue, kind)
	default:
		fmt.Fprintf(w, "P%c\n%s%d %d\n%d\n", "56"[colour], comments, m.Width, m.Height, maxValue)
	}
	var row []byte
	count := m.Width * m.Samples()
	for y := range m.Height {
		row = encoding.Append(row[:0], m.store().bytes(), netpbmRow(y, m.Height, encoding)*count, 1, count)
		if _, err := w.Write(row); err != nil {
			return err
		}
	}
	return w.Flush()
}
