package tiff

import (
	"bufio"
	"bytes"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/ccitt"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

const (
	uncompressed       = 1
	group3Compression  = 3
	group4Compression  = 4
	lzwCompression     = 5
	oldJPEG            = 6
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

	33003: {name: "JPEG 2000"}, 33005: {name: "JPEG 2000"}, 34712: {name: "JPEG 2000"}, 50002: {name: "JPEG XL"},
}

var libtiffCompressions = map[int]string{
	2: "CCITT run-length", oldJPEG: "old-style JPEG", 32909: "PixarLog", 34661: "JBIG", 34887: "LERC", 34925: "LZMA",
	50001: "WebP",
}

// checkCompression returns the name of a method that only libtiff decodes, or
// an error for one that it does not know either.
func checkCompression(d ifd.Dir) (foreign string, err error) {
	const twoDimensional, fillBits = 1, 4
	const remedy = "save it with deflate, LZW or no compression"
	method := d.Int(ifd.Compression, uncompressed)
	switch c, known := compressions[method]; {
	case method == group3Compression && d.Int(ifd.T4Options, 0)&(twoDimensional|fillBits) != 0:
		return "two-dimensional or padded fax", nil
	case c.bestRatio > 0:
		return "", nil
	case libtiffCompressions[method] != "":
		return libtiffCompressions[method], nil
	case known:
		return "", fault.Unsupported("it uses %s compression; %s", c.name, remedy)
	}
	return "", fault.Unsupported("it uses compression method %d; %s", method, remedy)
}

// A chunkReader holds what one goroutine reuses from chunk to chunk.
type chunkReader struct {
	row, spare    []byte
	stored, plain []byte // for LZW
	buffered      bufio.Reader
	zlib          io.ReadCloser
	zstd          *zstd.Decoder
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
		r = ccitt.NewReader(r, ccitt.MSB, ccitt.Group3, g.chunkWidth, g.storedRows(i), fax)
	case group4Compression:
		r = ccitt.NewReader(r, ccitt.MSB, ccitt.Group4, g.chunkWidth, ccitt.AutoDetectHeight, fax)
	case lzwCompression:
		r, err = c.expandLZW(r, int(g.sizes[i]), g.rowSize()*g.rows(i))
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

func (c *chunkReader) expandLZW(r io.Reader, stored, plain int) (io.Reader, error) {
	if err := ram.Check(float64(max(0, stored-cap(c.stored)) + max(0, plain-cap(c.plain)))); err != nil {
		return nil, err
	}
	c.stored = slices.Grow(c.stored[:0], stored+lzwSlack)[:stored]
	c.plain = slices.Grow(c.plain[:0], plain+lzwSlack)[:plain]
	if _, err := io.ReadFull(r, c.stored); err != nil {
		return nil, err
	}
	return bytes.NewReader(c.plain), expandLZW(c.plain, c.stored)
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
		if h.Width != g.chunkWidth || h.Height < g.rows(i) || h.Height > g.chunkHeight+maxTileOverhang ||
			h.Components != g.samplesInEachPlane {
			return fault.Broken("a strip or tile has the wrong size")
		}
		return nil
	})
	if err != nil {
		return nil, err
	} else if m.Short {
		return nil, chunkError(io.ErrUnexpectedEOF)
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
