package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"math"

	"github.com/natprior/natprior/raster"
)

// Extension is that of a compressed file's name.
const Extension = ".npi"

// FormatVersion is the version of the files that Encode writes, and the newest
// that Decode reads. docs/npi-format.md specifies it.
const FormatVersion = 1

const magic = "\x89NPI"

// Errors from decoding wrap one of these, [raster.ErrTooLarge] or a
// [ModelError], unless reading itself failed.
var (
	// ErrFormat marks data that does not start as an .npi file does.
	ErrFormat = errors.New("not an .npi file")
	// ErrDamaged marks a file that was cut short or altered.
	ErrDamaged = errors.New("the file is damaged")
	// ErrNewer marks a file of a later format version.
	ErrNewer = errors.New("the file needs a newer natprior")
)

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
	// maxHeader is the most bytes that a header takes.
	maxHeader = 64
)

// header is the start of a file.
type header struct {
	flags          byte
	model          Hash
	size, tileSize image.Point
	step           uint32
	// origin is the 16-bit sample that is coded as zero, and white the image's
	// MaxValue.
	origin, white int
}

// byteOrigin is the origin of 8-bit images, whose samples count 257 times.
const byteOrigin = 128 * 257

func (h *header) has(flag byte) bool { return h.flags&flag != 0 }

func (h *header) set(flag byte, on bool) {
	if h.flags &^= flag; on {
		h.flags |= flag
	}
}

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

// A file is a header and its sections, still compressed.
type file struct {
	header
	metadata      []byte
	colour, alpha [][]byte // by tile
}

func (f *file) bytes() []byte {
	data := append(append([]byte(magic), FormatVersion, f.flags), f.model[:]...)
	number := func(n int) { data = binary.AppendUvarint(data, uint64(n)) }
	section := func(s []byte) {
		number(len(s))
		data = append(data, s...)
	}
	for _, n := range []int{f.size.X, f.size.Y, f.tileSize.X / tileUnit, f.tileSize.Y / tileUnit, int(f.step)} {
		number(n)
	}
	if f.has(deepFlag) {
		number(f.origin)
	}
	if f.has(whiteFlag) {
		number(f.white)
	}
	if f.has(metadataFlag) {
		section(f.metadata)
	}
	for i, colour := range f.colour {
		if section(colour); f.has(alphaFlag) {
			section(f.alpha[i])
		}
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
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

// checkStart reports whether data starts as a file that this release reads.
func checkStart(data []byte) error {
	switch n := min(len(data), len(magic)); {
	case n == 0 || string(data[:n]) != magic[:n]:
		return ErrFormat
	case len(data) < len(magic)+2+len(Hash{}):
		return fmt.Errorf("%w: it is cut short", ErrDamaged)
	case data[n] > FormatVersion:
		return fmt.Errorf("%w: it has format version %d, and this release reads up to %d", ErrNewer, data[n], FormatVersion)
	}
	return nil
}

// header reads the header of data that has passed checkStart.
func (p *parser) header() (h header, err error) {
	start := p.take(len(magic) + 2)
	h.flags, h.model = start[len(magic)+1], Hash(p.take(len(h.model)))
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
	if p.failed || start[len(magic)] == 0 || h.flags&^allFlags != 0 {
		return h, fmt.Errorf("%w: its header is impossible", ErrDamaged)
	}
	return h, nil
}

// parseFile checks everything that can be checked without decoding.
func parseFile(data []byte, maxPixels int64) (*file, error) {
	if err := checkStart(data); err != nil {
		return nil, err
	}
	body, sum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(sum) || checkStart(body) != nil {
		return nil, fmt.Errorf("%w: it was cut short or altered, for its checksum does not match", ErrDamaged)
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
	f := &file{header: h}
	if f.has(metadataFlag) {
		f.metadata = p.section(0)
	}
	for r := range f.tiles {
		if f.colour = append(f.colour, p.section(leastData(r))); f.has(alphaFlag) {
			f.alpha = append(f.alpha, p.section(0))
		}
		if p.failed {
			break
		}
	}
	if p.failed || len(p.data) > 0 {
		return nil, fmt.Errorf("%w: its sections do not fit its size", ErrDamaged)
	}
	return f, nil
}
