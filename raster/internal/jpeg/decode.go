// Package jpeg reads and writes 8-bit Huffman-coded JPEG (ITU-T T.81).
//
// It exists beside image/jpeg because that leaves chroma subsampled, drops all
// metadata, writes only 4:2:0, and uses one processor and no vectors.
package jpeg

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/jpeg/dct"
	"github.com/natprior/natprior/raster/internal/planar"
)

// The markers that callers meet.
const (
	APP0 = 0xe0
	COM  = 0xfe
)

const (
	baselineFrame    = 0xc0
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	arithmeticTables = 0xcc
	lastFrameMarker  = 0xcf
	firstRestart     = 0xd0
	startOfImage     = 0xd8
	endOfImage       = 0xd9
	startOfScan      = 0xda
	quantTables      = 0xdb
	restartInterval  = 0xdd
	adobeMarker      = APP0 + 14
)

// Segment is an application segment or a comment.
type Segment struct {
	Marker byte
	Data   []byte
}

// Header gives the shape of an image.
type Header struct{ Width, Height, Components int }

// Image is a decoded file.
type Image struct {
	Header
	// Pix holds Components samples for each pixel. Luma and chroma have become
	// RGB or, with four components, Adobe's inverted CMYK.
	Pix      []uint8
	Segments []Segment
	// Trailer is what follows the image. It is part of Decode's argument.
	Trailer []byte
	// Short says that the data ended a few blocks early, and those were made up.
	Short bool
}

// Colour says what the components mean.
type Colour int

const (
	// FromMarkers follows the conventions of JPEG files.
	FromMarkers Colour = iota
	// AsStored leaves the components as they are.
	AsStored
	// YCbCr takes them for luma and chroma.
	YCbCr
)

// Slack is the spare capacity that saves Decode from copying its argument. It
// exceeds what one coding unit can read past the end of a damaged file.
const Slack = 1 << 14

type component struct {
	id, quantTable byte
	across, down   int // blocks in a coding unit
	columns, rows  int // blocks in the image, padded to whole coding units
	steps          *[64]float32
	// pix holds the samples of a sequential image, levels the blocks of a
	// progressive one.
	pix    []uint8
	levels [][64]int16
	// exact has a bit for each coefficient whose last bit has been read.
	exact uint64
	scans int
}

type decoder struct {
	Image
	data         []byte
	pos          int
	check        func(Header) error
	progressive  bool
	components   []component
	across, down int // the largest sampling factors
	interval     int
	quant        [4]*[64]float32
	huffman      [2][4]*codeTable
}

// ReadHeader reads little more of a file than precedes its frame header. It
// gives the header with ErrArithmetic too.
func ReadHeader(r *io.SectionReader) (Header, error) {
	for n := int64(1 << 16); ; n *= 8 {
		data, err := fault.Read(r, 0, min(n, r.Size()))
		if err != nil {
			return Header{}, err
		}
		d := decoder{data: data, check: func(Header) error { return io.EOF }}
		if err = d.readSegments(); err == io.EOF {
			return d.Header, nil
		} else if err != fault.ErrTruncated || n >= r.Size() {
			return d.Header, err
		}
	}
}

// Decode decodes data, which it overwrites. It takes memory for the image only
// after check has accepted the header.
func Decode(data []byte, colour Colour, check func(Header) error) (*Image, error) {
	d := decoder{data: slices.Grow(data, Slack), check: check}
	if err := d.readSegments(); err != nil && (err != fault.ErrTruncated || !d.complete()) {
		return nil, err
	}
	planes := make([]planar.Plane, len(d.components))
	for i := range d.components {
		c := &d.components[i]
		if c.scans == 0 {
			return nil, fault.ErrTruncated
		}
		planes[i] = planar.Stored(c.pix, 8*c.columns, d.across/c.across, d.down/c.down)
		if d.progressive {
			planes[i].Rows = c.transformRows
		}
	}
	image := d.Image
	image.Pix = planar.Interleave(d.Width, d.Height, planes, d.matrix(colour))
	return &image, nil
}

// complete reports whether nothing but the end marker can be missing.
func (d *decoder) complete() bool {
	return d.components != nil && !slices.ContainsFunc(d.components, func(c component) bool { return ^c.exact != 0 })
}

func (d *decoder) readSegments() error {
	if !bytes.HasPrefix(d.data, []byte{0xff, startOfImage}) {
		return fault.Broken("the start marker is missing")
	}
	for {
		at, marker := nextMarker(d.data, d.pos)
		d.pos = at + 2
		switch {
		case marker == 0:
			return fault.ErrTruncated
		case marker == endOfImage && d.components == nil:
			return fault.Broken("it holds no image")
		case marker == endOfImage:
			d.Trailer = d.data[d.pos:]
			return nil
		case marker == 1 || (marker >= firstRestart && marker <= startOfImage):
			continue
		case d.pos+2 > len(d.data):
			return fault.ErrTruncated
		}
		end := d.pos + max(2, int(binary.BigEndian.Uint16(d.data[d.pos:])))
		if end > len(d.data) {
			return fault.ErrTruncated
		}
		body := d.data[d.pos+2 : end]
		d.pos = end
		if err := d.readSegment(marker, body); err != nil {
			return err
		}
	}
}

// nextMarker finds the first marker at or after pos; it is 0 if there is none.
// Stray bytes between segments are common, and libjpeg too passes over them.
func nextMarker(data []byte, pos int) (at int, marker byte) {
	for ; pos+1 < len(data); pos++ {
		if data[pos] == 0xff && data[pos+1] != 0 && data[pos+1] != 0xff {
			return pos, data[pos+1]
		}
	}
	return len(data), 0
}

func (d *decoder) readSegment(marker byte, body []byte) error {
	switch {
	case marker == huffmanTables:
		return d.readHuffmanTables(body)
	case marker >= baselineFrame && marker <= progressiveFrame:
		d.progressive = marker == progressiveFrame
		return d.readFrame(body)
	case marker > 0xc8 && marker <= lastFrameMarker:
		return d.refuseArithmetic(marker, body)
	case marker > progressiveFrame && marker < 0xc8, marker == 0xf7:
		return fault.Unsupported("it uses lossless or hierarchical coding")
	case marker == quantTables:
		return d.readQuantTables(body)
	case marker == restartInterval:
		if len(body) != 2 {
			return fault.Broken("the restart interval is invalid")
		}
		d.interval = int(binary.BigEndian.Uint16(body))
	case marker == startOfScan:
		return d.readScan(body)
	case marker&0xf0 == APP0, marker == COM:
		d.Segments = append(d.Segments, Segment{marker, slices.Clone(body)})
	}
	return nil
}

// ErrArithmetic is the error for an arithmetic-coded file.
var ErrArithmetic = fault.Unsupported("it is arithmetic-coded")

// refuseArithmetic first reads the shape of the image from a frame header.
func (d *decoder) refuseArithmetic(marker byte, body []byte) error {
	if marker == arithmeticTables {
		return nil
	}
	d.check = func(Header) error { return ErrArithmetic }
	return d.readFrame(body)
}

func (d *decoder) readFrame(body []byte) error {
	invalid := fault.Broken("the frame header is invalid")
	if d.components != nil || len(body) < 6 || len(body) != 6+3*int(body[5]) {
		return invalid
	}
	d.Header = Header{int(binary.BigEndian.Uint16(body[3:])), int(binary.BigEndian.Uint16(body[1:])), int(body[5])}
	switch {
	case body[0] != 8:
		return fault.Unsupported("it has %d-bit samples, and only 8-bit JPEG is read", body[0])
	case d.Width == 0 || d.Height == 0 || d.Components == 0 || d.Components > 4:
		return invalid
	}
	components := make([]component, d.Components)
	for i := range components {
		c, spec := &components[i], body[6+3*i:]
		*c = component{id: spec[0], across: int(spec[1] >> 4), down: int(spec[1] & 15), quantTable: spec[2]}
		if min(c.across, c.down) < 1 || max(c.across, c.down) > 4 || c.quantTable > 3 {
			return invalid
		}
		if d.Components == 1 {
			c.across, c.down = 1, 1
		}
		d.across, d.down = max(d.across, c.across), max(d.down, c.down)
	}
	if err := d.check(d.Header); err != nil {
		return err
	}
	blocks := 0
	for i := range components {
		c := &components[i]
		if d.across%c.across != 0 || d.down%c.down != 0 {
			return fault.Unsupported("its subsampling is fractional")
		}
		c.columns, c.rows = divideUp(d.Width, 8*d.across)*c.across, divideUp(d.Height, 8*d.down)*c.down
		blocks += (c.columns - c.across) * (c.rows - c.down)
	}
	if blocks/8 > len(d.data) { // a block takes at least a bit
		return fault.ErrTruncated
	}
	d.components = components
	return nil
}

func divideUp(a, b int) int { return (a + b - 1) / b }

func (d *decoder) readQuantTables(body []byte) error {
	for len(body) > 0 {
		size, index := 1+int(body[0]>>4), body[0]&15
		if size > 2 || index > 3 || len(body) < 1+64*size {
			return fault.Broken("a quantization table is invalid")
		}
		steps := new([64]float32)
		for k, i := range &dct.Zigzag {
			for _, b := range body[1+k*size:][:size] {
				steps[i] = 256*steps[i] + float32(b)
			}
		}
		d.quant[index], body = steps, body[1+64*size:]
	}
	return nil
}

// matrix decides what the components mean, by libjpeg's rules.
func (d *decoder) matrix(colour Colour) *kernel.ColourMatrix {
	if colour == FromMarkers {
		colour = YCbCr
		c := d.components
		adobe, jfif := d.find(adobeMarker, "Adobe"), d.find(APP0, "JFIF\x00")
		switch {
		case len(c) == 4 && len(adobe) >= 12 && adobe[11] != 0:
			inverted := planar.FullRange
			for i, row := range inverted {
				inverted[i] = [4]float32{-row[0], -row[1], -row[2], 255 - row[3]}
			}
			return &inverted
		case len(c) != 3:
			colour = AsStored
		case jfif != nil:
		case len(adobe) >= 12 && adobe[11] == 0, len(adobe) < 12 && c[0].id == 'R' && c[1].id == 'G' && c[2].id == 'B':
			colour = AsStored
		}
	}
	if colour == AsStored {
		return &planar.RGB
	}
	return &planar.FullRange
}

func (d *decoder) find(marker byte, prefix string) []byte {
	for _, s := range d.Segments {
		if s.Marker == marker && bytes.HasPrefix(s.Data, []byte(prefix)) {
			return s.Data
		}
	}
	return nil
}

// transformRows gives rows of a progressive image's samples, which are never
// all in memory beside its coefficients.
func (c *component) transformRows(top, bottom int, scratch *[]uint8) ([]uint8, int) {
	first, last, stride := top/8, divideUp(bottom, 8), 8*c.columns
	*scratch = slices.Grow((*scratch)[:0], 8*(last-first)*stride)
	pix := (*scratch)[:8*(last-first)*stride]
	for y := first; y < last; y++ {
		for x := range c.columns {
			dct.Inverse(pix[8*((y-first)*stride+x):], stride, &c.levels[y*c.columns+x], c.steps)
		}
	}
	return pix[top%8*stride:], stride
}
