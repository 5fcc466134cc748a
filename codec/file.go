package codec

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

// Extension is that of a compressed file's name.
const Extension = ".npi"

// FormatVersion is the version of the files that are written, and the newest that is read.
// docs/npi-format.md specifies it.
const FormatVersion = 2

const magic = "\x89NPI"

// Errors from decoding wrap one of these, [raster.ErrTooLarge] or a [ModelError], unless reading itself failed.
var (
	// ErrFormat marks data that does not start as an .npi file does.
	ErrFormat = errors.New("not an .npi file")
	// ErrDamaged marks a file that was cut short or altered.
	ErrDamaged = wire.ErrDamaged
	// ErrNewer marks a file of a later format version.
	ErrNewer = errors.New("the file needs a newer natprior")
)

const (
	// maxStart is the most bytes that come before the first page's sections.
	maxStart = 80
	// maxPages and maxChannels are far above any use.
	maxPages, maxChannels = 1 << 24, 1 << 16
	// maxMetadata limits what a page's metadata, and a stack's, unpack to.
	maxMetadata = 1 << 30
	// A page has at least a byte for each samplesPerByte, so that a small file cannot ask for much memory.
	samplesPerByte = 8192
)

// checkStart reports whether data starts as a file that this release reads.
func checkStart(data []byte) error {
	switch n := min(len(data), len(magic)); {
	case n == 0 || string(data[:n]) != magic[:n]:
		return ErrFormat
	case len(data) < len(magic)+2+len(Hash{}):
		return wire.Damaged("it is cut short")
	case data[n] == 0:
		return wire.Damaged("its header is impossible")
	case data[n] > FormatVersion:
		return fmt.Errorf("%w: it has format version %d, and this release reads up to %d",
			ErrNewer, data[n], FormatVersion)
	}
	return nil
}

// A method is the way in which a page's samples are coded.
type method int

const (
	lossyMethod method = iota
	losslessMethod
	pngMethod
)

// The bits of a page's flags, above those of its method.
const (
	alphaFlag = 4 << iota
	metadataFlag
	whiteFlag
	// sameMetadataFlag says that the metadata is that of the last page which had any.
	sameMetadataFlag
	stackFlag
	allFlags = 4<<iota - 1
)

// storedDepths has the types of sample by their numbers in a file.
var storedDepths = []raster.Depth{
	raster.Uint8, raster.Uint16, raster.Uint32, raster.Uint64, raster.Int8, raster.Int16, raster.Int32, raster.Int64,
	raster.Float32, raster.Float64,
}

// storedFormats has the formats that a file may suggest, by their numbers in it.
var storedFormats = []raster.Format{raster.PNG, raster.TIFF, raster.FITS, raster.GzipFITS, raster.NPY}

// A pageHeader starts a page.
type pageHeader struct {
	flags                   int
	width, height, channels int
	depth                   raster.Depth
	white                   int
}

func headerOf(m *raster.Image) pageHeader {
	h := pageHeader{width: m.Width, height: m.Height, channels: m.Channels, depth: m.Depth(), white: m.MaxValue}
	h.flags = alphaFlag*rangecoder.Count(m.Alpha) | whiteFlag*rangecoder.Count(m.MaxValue > 0)
	return h
}

func (h pageHeader) has(flag int) bool { return h.flags&flag != 0 }
func (h pageHeader) method() method    { return method(h.flags & 3) }

// samples is a float, as it may not fit an integer.
func (h pageHeader) samples() float64 {
	return float64(h.width) * float64(h.height) * float64(h.channels+rangecoder.Count(h.has(alphaFlag)))
}

func (h pageHeader) leastBytes() float64 {
	if h.method() == pngMethod {
		return 0
	}
	return math.Floor(h.samples() / samplesPerByte)
}

func (h pageHeader) bytes() []byte {
	data := wire.AppendNumbers(nil, h.flags, h.width, h.height, (h.channels-1)<<4|slices.Index(storedDepths, h.depth))
	if h.has(whiteFlag) {
		data = wire.AppendNumbers(data, h.white)
	}
	return data
}

func parsePageHeader(from *wire.Parser) (h pageHeader) {
	h.flags, h.width, h.height = from.Number(0, allFlags), from.Number(1, math.MaxInt32), from.Number(1, math.MaxInt32)
	layout := from.Number(0, maxChannels<<4-1)
	h.channels = layout>>4 + 1
	if layout&15 < len(storedDepths) && h.method() <= pngMethod {
		h.depth = storedDepths[layout&15]
	} else {
		from.Failed = true
	}
	if h.has(whiteFlag) {
		h.white = from.Number(1, math.MaxInt)
	}
	return h
}

// pack returns data behind a byte that says whether it has been deflated.
func pack(data []byte) []byte {
	// The level is valid, and writing to a buffer cannot fail.
	packed := bytes.NewBuffer([]byte{1})
	w, _ := flate.NewWriter(packed, flate.DefaultCompression)
	_, _ = w.Write(data)
	_ = w.Close()
	if packed.Len() <= len(data) {
		return packed.Bytes()
	}
	return append([]byte{0}, data...)
}

// unpack undoes pack for at most limit bytes.
func unpack(packed []byte, limit int, what string) ([]byte, error) {
	var data []byte
	err := ErrDamaged
	if len(packed) > 0 && packed[0] == 0 {
		data, err = packed[1:], nil
	} else if len(packed) > 0 && packed[0] == 1 {
		data, err = ram.AppendAll(nil, io.LimitReader(flate.NewReader(bytes.NewReader(packed[1:])), int64(limit)+1))
	}
	if err != nil || len(data) > limit {
		return nil, wire.Damaged(what + " cannot be read")
	}
	return data, nil
}

// workingBytes is about the memory that decoding the page takes.
func (h pageHeader) workingBytes() float64 { return h.samples() * float64(h.depth.Bits()/4+2) }
