package v1

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"math"

	"github.com/natprior/natprior/raster"
)

// start is the length of the magic number and the version, which the caller has checked.
const start = 5

// A Damage says why a file cannot be what an encoder wrote.
type Damage string

func (d Damage) Error() string { return string(d) }

// The bits of the header's flags.
const (
	colourFlag = 1 << iota
	deepFlag
	alphaFlag
	filterFlag
	whiteFlag
	metadataFlag
	allFlags = 1<<iota - 1
)

const (
	// Tiles' sides are multiples of tileUnit, up to maxTileSide.
	tileUnit    = 32
	maxTileSide = 1024
	// A tile's data has at least a byte for each pixelsPerByte, so that a small
	// file cannot ask for much memory.
	pixelsPerByte = 4096
	// stepBits is the precision of the step, which counts 16-bit samples.
	stepBits = 8
)

// header is the start of a file.
type header struct {
	flags          byte
	model          [8]byte
	size, tileSize image.Point
	step           uint32
	// origin is the 16-bit sample that is coded as zero, and white the image's
	// MaxValue.
	origin, white int
}

// byteOrigin is the origin of 8-bit images, whose samples count 257 times.
const byteOrigin = 128 * 257

func (h *header) has(flag byte) bool { return h.flags&flag != 0 }

func (h *header) channels() int { return 1 + 2*int(flag(h.has(colourFlag))) }

func (h *header) depth() raster.Depth {
	if h.has(deepFlag) {
		return raster.Uint16
	}
	return raster.Uint8
}

// fullScale returns white as a 16-bit sample.
func (h *header) fullScale() int {
	switch {
	case h.white == 0:
		return math.MaxUint16
	case h.has(deepFlag):
		return h.white
	}
	return 257 * h.white
}

// relativeStep returns the step as a share of full scale.
func (h *header) relativeStep() float64 {
	return float64(h.step) / (1 << stepBits) / float64(h.fullScale())
}

// tiles yields the tiles' rectangles, row by row.
func (h *header) tiles(yield func(image.Rectangle) bool) {
	for y := 0; y < h.size.Y; y += h.tileSize.Y {
		for x := 0; x < h.size.X; x += h.tileSize.X {
			if !yield(image.Rect(x, y, min(x+h.tileSize.X, h.size.X), min(y+h.tileSize.Y, h.size.Y))) {
				return
			}
		}
	}
}

func leastData(r image.Rectangle) int { return r.Dx() * r.Dy() / pixelsPerByte }

// A File is a header and its sections, still compressed.
type File struct {
	header
	metadata      []byte
	colour, alpha [][]byte // by tile
}

// A parser reads numbers and sections. After a failure it returns zeros.
type parser struct {
	data   []byte
	failed bool
}

func (p *parser) number(low, high int) int {
	n, used := binary.Uvarint(p.data)
	if p.failed = p.failed || used <= 0 || n < uint64(low) || n > uint64(high); p.failed {
		return 0
	}
	p.data = p.data[used:]
	return int(n)
}

func (p *parser) take(n int) (taken []byte) {
	if p.failed = p.failed || n > len(p.data); p.failed {
		return nil
	}
	taken, p.data = p.data[:n], p.data[n:]
	return taken
}

func (p *parser) section(least int) []byte { return p.take(p.number(least, math.MaxInt32)) }

func (p *parser) header() (h header, err error) {
	fixed := p.take(start + 1 + len(h.model))
	if p.failed {
		return h, Damage("it is cut short")
	}
	h.flags, h.model = fixed[start], [8]byte(fixed[start+1:])
	h.size = image.Pt(p.number(1, math.MaxInt32), p.number(1, math.MaxInt32))
	h.tileSize = image.Pt(p.number(1, maxTileSide/tileUnit), p.number(1, maxTileSide/tileUnit)).Mul(tileUnit)
	h.step, h.origin = uint32(p.number(1, math.MaxInt32)), byteOrigin
	largest := math.MaxUint8
	if h.has(deepFlag) {
		largest = math.MaxUint16
		h.origin = p.number(0, largest)
	}
	if h.has(whiteFlag) {
		h.white = p.number(1, largest)
	}
	if p.failed || h.flags&^allFlags != 0 {
		return h, Damage("its header is impossible")
	}
	return h, nil
}

// Parse checks everything that can be checked without decoding, in data that starts with the
// magic number and the version.
func Parse(data []byte, maxPixels int64) (*File, error) {
	body, sum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(sum) {
		return nil, Damage("it was cut short or altered, for its checksum does not match")
	}
	p := parser{data: body}
	h, err := p.header()
	if err != nil {
		return nil, err
	}
	// A thin image is decoded in whole blocks, and takes their memory.
	padded := int64(max(h.size.X, tileUnit)) * int64(max(h.size.Y, tileUnit))
	if int64(h.size.X)*int64(h.size.Y) > maxPixels || padded > max(maxPixels, maxTileSide*maxTileSide) {
		return nil, fmt.Errorf("%dx%d pixels are %w of %d", h.size.X, h.size.Y, raster.ErrTooLarge, maxPixels)
	}
	f := &File{header: h}
	if f.has(metadataFlag) {
		f.metadata = p.section(0)
	}
	for r := range f.tiles {
		f.colour = append(f.colour, p.section(leastData(r)))
		if f.has(alphaFlag) {
			f.alpha = append(f.alpha, p.section(0))
		}
		if p.failed {
			break
		}
	}
	if p.failed || len(p.data) > 0 {
		return nil, Damage("its sections do not fit its size")
	}
	return f, nil
}
