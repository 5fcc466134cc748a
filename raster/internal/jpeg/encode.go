package jpeg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster/internal/bands"
	"github.com/natprior/natprior/raster/internal/jpeg/dct"
	"github.com/natprior/natprior/raster/internal/planar"
)

const (
	// MaxSegment is the most data that a Segment holds.
	MaxSegment = 1<<16 - 3
	// maxSide is libjpeg's limit, a little under the format's.
	maxSide = 65500
)

// standardSteps are the quantization tables of T.81 annex K, for luma and
// chroma. They are quality 50.
var standardSteps = [2][64]int{{
	16, 11, 10, 16, 24, 40, 51, 61,
	12, 12, 14, 19, 26, 58, 60, 55,
	14, 13, 16, 24, 40, 57, 69, 56,
	14, 17, 22, 29, 51, 87, 80, 62,
	18, 22, 37, 56, 68, 109, 103, 77,
	24, 35, 55, 64, 81, 104, 113, 92,
	49, 64, 78, 87, 103, 121, 120, 101,
	72, 92, 95, 98, 112, 100, 103, 99,
}, {
	17, 18, 24, 47, 99, 99, 99, 99,
	18, 21, 26, 66, 99, 99, 99, 99,
	24, 26, 56, 99, 99, 99, 99, 99,
	47, 66, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99,
}}

// A coder holds the tables for luma or for chroma.
type coder struct {
	gains [64]float32
	codes [2][256]code
}

// Encode writes m's grey or RGB pixels and its segments as a baseline file
// with no subsampling. quality is 1 to 100 on libjpeg's scale. Each row of
// blocks is a restart interval, so that rows can be coded side by side.
func Encode(w io.Writer, m *Image, quality int) error {
	if max(m.Width, m.Height) > maxSide {
		return fmt.Errorf("JPEG holds at most %d pixels a side, not %dx%d; write PNG or TIFF",
			maxSide, m.Width, m.Height)
	}
	var coders [2]coder
	segments := slices.Clone(m.Segments)
	for i := range min(m.Components, 2) {
		segments = append(segments, coders[i].start(i, quality)...)
	}
	frame := []byte{8, byte(m.Height >> 8), byte(m.Height), byte(m.Width >> 8), byte(m.Width), byte(m.Components)}
	scan := []byte{byte(m.Components)}
	for c := range byte(m.Components) {
		frame, scan = append(frame, c+1, 0x11, min(c, 1)), append(scan, c+1, 0x11*min(c, 1))
	}
	segments = append(segments,
		Segment{baselineFrame, frame},
		Segment{restartInterval, binary.BigEndian.AppendUint16(nil, uint16(divideUp(m.Width, 8)))},
		Segment{startOfScan, append(scan, 0, 63, 0)})
	header := []byte{0xff, startOfImage}
	for _, s := range segments {
		header = append(binary.BigEndian.AppendUint16(append(header, 0xff, s.Marker), uint16(2+len(s.Data))), s.Data...)
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	rows, perBand := divideUp(m.Height, 8), bands.Rows(8*m.Width*m.Components)
	return bands.Write(w, divideUp(rows, perBand), func() bands.Encoder {
		e := newRowEncoder(m, &coders)
		return func(dst []byte, band int) []byte {
			for row := band * perBand; row < min(rows, (band+1)*perBand); row++ {
				marker := byte(firstRestart + row%8)
				if row == rows-1 {
					marker = endOfImage
				}
				dst = append(appendStuffed(dst, e.encode(row)), 0xff, marker)
			}
			return dst
		}
	})
}

// start sets up table number index and returns the segments that define it.
func (c *coder) start(index, quality int) []Segment {
	percent := 200 - 2*quality
	if quality < 50 {
		percent = 5000 / quality
	}
	steps := []byte{byte(index)}
	for _, i := range &dct.Zigzag {
		step := min(max((standardSteps[index][i]*percent+50)/100, 1), 255)
		steps, c.gains[i] = append(steps, byte(step)), 1/float32(step)
	}
	segments := []Segment{{quantTables, steps}}
	for class := range c.codes {
		spec := standardSpec(class, index)
		for symbol, code := range spec.codes() {
			c.codes[class][symbol] = code
		}
		segments = append(segments, Segment{huffmanTables, append([]byte{byte(class<<4 | index)}, spec...)})
	}
	return segments
}

func appendStuffed(dst, src []byte) []byte {
	for part := range bytes.SplitAfterSeq(src, []byte{0xff}) {
		dst = append(append(dst, part...), 0)
	}
	return dst[:len(dst)-1]
}

// A rowEncoder codes rows of blocks.
type rowEncoder struct {
	*Image
	coders *[2]coder
	stride int
	planes [][]float32 // eight rows of each component, centred on zero
	levels [64]int16
	out    []byte
}

// maxBlockBytes is 64 codes of 16 bits, each with a value of 11.
const maxBlockBytes = 64 * (16 + 11) / 8

func newRowEncoder(m *Image, coders *[2]coder) *rowEncoder {
	columns := divideUp(m.Width, 8)
	e := &rowEncoder{Image: m, coders: coders, stride: 8 * columns,
		out: make([]byte, columns*m.Components*maxBlockBytes+16)}
	for range m.Components {
		e.planes = append(e.planes, make([]float32, 8*e.stride))
	}
	return e
}

// load fills the planes, repeating the image's last row and column.
func (e *rowEncoder) load(row int) {
	for y := range 8 {
		src, at := e.Pix[min(8*row+y, e.Height-1)*e.Width*e.Components:], y*e.stride
		luma := e.planes[0][at:][:e.Width]
		if e.Components == 1 {
			kernel.Widen(luma, src, 1)
			kernel.Affine(luma, luma, 1, -128)
		} else {
			kernel.SplitPixels(luma, e.planes[1][at:], e.planes[2][at:], src, &planar.ToYCbCr)
		}
		for _, plane := range e.planes {
			for x := e.Width; x < e.stride; x++ {
				plane[at+x] = plane[at+e.Width-1]
			}
		}
	}
}

// encode returns a row's bits, padded with ones to a whole byte.
func (e *rowEncoder) encode(row int) []byte {
	e.load(row)
	var w bitWriter
	var previous [3]int16
	for x := 0; x < e.stride; x += 8 {
		for i, plane := range e.planes {
			c := &e.coders[min(i, 1)]
			nonzero := dct.Forward(&e.levels, plane[x:], e.stride, &c.gains)
			e.levels[0], previous[i] = e.levels[0]-previous[i], e.levels[0]
			w = c.writeBlock(w, e.out, &e.levels, nonzero)
		}
	}
	return e.out[:w.put(e.out, 0x7f, 7).pos]
}

func (c *coder) writeBlock(w bitWriter, out []byte, levels *[64]int16, nonzero uint64) bitWriter {
	value, size := magnitude(levels[0])
	dc, ac := c.codes[dcClass][size], &c.codes[acClass]
	w = w.put(out, dc.bits<<size|value, dc.length+size)
	last := 0
	for nonzero &^= 1; nonzero != 0; nonzero &= nonzero - 1 {
		k := bits.TrailingZeros64(nonzero)
		run := k - last - 1
		for ; run > sixteenZeros; run -= 16 {
			w = w.put(out, ac[sixteenZeros<<4].bits, ac[sixteenZeros<<4].length)
		}
		value, size := magnitude(levels[k&63])
		code := ac[uint8(run<<4)|size]
		w, last = w.put(out, code.bits<<(size&31)|value, code.length+size), k
	}
	if last < 63 {
		w = w.put(out, ac[0].bits, ac[0].length)
	}
	return w
}

// magnitude returns the bits that stand for a level, and their number.
func magnitude(level int16) (value uint32, size uint8) {
	v := int32(level)
	sign := v >> 31
	size = uint8(bits.Len32(uint32((v^sign)-sign)<<1|1) - 1)
	return uint32(v+sign) & (1<<(size&31) - 1), size
}

// A bitWriter is a place in a buffer: pos whole bytes, and the low count bits
// of pending. It is passed by value to stay in registers.
type bitWriter struct {
	pending uint64
	count   uint8
	pos     int
}

// put appends 1 to 32 bits. It writes eight bytes at pos.
func (w bitWriter) put(out []byte, v uint32, n uint8) bitWriter {
	pending, count := w.pending<<(n&63)|uint64(v), w.count+n
	binary.BigEndian.PutUint64(out[w.pos:w.pos+8], pending<<(-count&63))
	return bitWriter{pending, count & 7, w.pos + int(count>>3)}
}
