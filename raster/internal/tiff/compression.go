package tiff

import (
	"bufio"
	"bytes"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/ccitt"
	"golang.org/x/image/tiff/lzw"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

const (
	uncompressed       = 1
	group3Compression  = 3
	group4Compression  = 4
	lzwCompression     = 5
	jpegCompression    = 7
	deflateCompression = 8
	packBits           = 32773
	oldDeflate         = 32946
	zstdCompression    = 50000
)

var compressions = map[int]struct {
	name string
	// bestRatio bounds the bytes that one stored byte can stand for. It is zero
	// for a method that is not read.
	bestRatio         int64
	predicts, bilevel bool
}{
	uncompressed:       {"no", 1, false, false},
	group3Compression:  {"fax", 1 << 16, false, true},
	group4Compression:  {"fax", 1 << 16, false, true},
	lzwCompression:     {"LZW", 1 << 12, true, false},
	jpegCompression:    {"JPEG", 1 << 12, false, false},
	deflateCompression: {"deflate", 1032, true, false},
	oldDeflate:         {"deflate", 1032, true, false},
	packBits:           {"PackBits", 64, false, false},
	zstdCompression:    {"Zstandard", 1 << 16, true, false},

	2: {name: "CCITT run-length"}, 6: {name: "old-style JPEG"}, 33003: {name: "JPEG 2000"}, 33005: {name: "JPEG 2000"},
	34712: {name: "JPEG 2000"}, 34887: {name: "LERC"}, 34925: {name: "LZMA"}, 50001: {name: "WebP"}, 50002: {name: "JPEG XL"},
}

func checkCompression(method int) error {
	const remedy = "save it with deflate, LZW or no compression"
	if c, ok := compressions[method]; !ok {
		return fault.Unsupported("it uses compression method %d; %s", method, remedy)
	} else if c.bestRatio == 0 {
		return fault.Unsupported("it uses %s compression; %s", c.name, remedy)
	}
	return nil
}

// A chunkReader holds what one goroutine reuses from chunk to chunk.
type chunkReader struct {
	row, spare []byte
	buffered   bufio.Reader
	zlib       io.ReadCloser
	zstd       *zstd.Decoder
}

// open returns the rows of chunk i.
func (c *chunkReader) open(g *grid, i int) (r io.Reader, err error) {
	r = io.NewSectionReader(g.file, g.offsets[i], g.sizes[i])
	if g.Lossy {
		return g.decodeJPEG(r, i)
	}
	if g.Dir.Int(ifd.FillOrder, 1) == 2 {
		r = bitReverser{r}
	}
	c.buffered.Reset(r)
	r = &c.buffered
	// In fax data the runs called white are zeros, whatever zero stands for.
	fax := &ccitt.Options{Invert: true}
	switch g.compression {
	case group3Compression:
		if g.Dir.Int(ifd.T4Options, 0)&1 != 0 {
			return nil, fault.Unsupported("it uses two-dimensional group 3 fax compression")
		}
		if g.Dir.Int(ifd.T4Options, 0)&4 != 0 {
			return nil, fault.Unsupported("it uses group 3 fax compression with fill bits")
		}
		r = ccitt.NewReader(r, ccitt.MSB, ccitt.Group3, g.chunkWidth, g.chunkHeight, fax)
	case group4Compression:
		r = ccitt.NewReader(r, ccitt.MSB, ccitt.Group4, g.chunkWidth, ccitt.AutoDetectHeight, fax)
	case lzwCompression:
		r = lzw.NewReader(r, lzw.MSB, 8)
	case packBits:
		r = &packBitsReader{r: &c.buffered}
	case deflateCompression, oldDeflate:
		if c.zlib == nil {
			c.zlib, err = zlib.NewReader(r)
		} else {
			err = c.zlib.(zlib.Resetter).Reset(r, nil)
		}
		r = c.zlib
	case zstdCompression:
		if c.zstd == nil {
			// With a concurrency of 1 it starts no goroutine and needs no Close.
			c.zstd, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
		} else {
			err = c.zstd.Reset(r)
		}
		r = c.zstd
	}
	if err != nil {
		return nil, chunkError(err)
	}
	return r, nil
}

// verify reads on to the checksum that ends a chunk, if there is one. It may lie
// behind a tile's padding, or behind the surplus that damage decodes to.
func (c *chunkReader) verify(r io.Reader) error {
	if r == c.zlib {
		if _, err := io.Copy(io.Discard, r); err != nil {
			return chunkError(err)
		}
	}
	return nil
}

func (g *grid) decodeJPEG(r io.Reader, i int) (io.Reader, error) {
	// The shared tables, less their end marker, go before the chunk.
	tables := bytes.TrimSuffix(g.Dir.Fields[ifd.JPEGTables].Data, []byte{0xff, 0xd9})
	size := len(tables) + int(g.sizes[i])
	data := make([]byte, size, size+jpeg.Slack)
	if _, err := io.ReadFull(r, data[copy(data, tables):]); err != nil {
		return nil, err
	}
	colour := jpeg.AsStored
	if g.Photometric == YCbCr {
		colour = jpeg.YCbCr
	}
	m, err := jpeg.Decode(data, colour, func(h jpeg.Header) error {
		if h.Width != g.chunkWidth || h.Height < g.rows(i) || h.Height > g.chunkHeight+maxTileOverhang || h.Components != g.samplesInEachPlane {
			return fault.Broken("a strip or tile has the wrong size")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return bytes.NewReader(m.Pix), nil
}

type bitReverser struct{ r io.Reader }

func (b bitReverser) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	for i, v := range p[:n] {
		p[i] = bits.Reverse8(v)
	}
	return n, err
}

type packBitsReader struct {
	r       *bufio.Reader
	pending []byte
	run     [128]byte
}

func (p *packBitsReader) Read(dst []byte) (int, error) {
	for len(p.pending) == 0 {
		header, err := p.r.ReadByte()
		switch n := int(int8(header)); {
		case err != nil || n == -128:
		case n >= 0:
			p.pending = p.run[:n+1]
			_, err = io.ReadFull(p.r, p.pending)
		default:
			p.pending = p.run[:1-n]
			header, err = p.r.ReadByte()
			for i := range p.pending {
				p.pending[i] = header
			}
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(dst, p.pending)
	p.pending = p.pending[n:]
	return n, nil
}
