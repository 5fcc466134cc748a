package raster

import (
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"io"
	"slices"

	"github.com/natprior/natprior/raster/internal/bands"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/pngfilter"
)

// writePNG compresses bands of rows side by side, as parts of one zlib stream.
// image/png would take longer than denoising does.
func writePNG(w io.Writer, m *Image, quick bool) error {
	encoding := packed.Encoding{Bits: m.Depth().Bits(), Order: binary.BigEndian}
	kind := byte(m.Channels & pngColour)
	if m.Alpha {
		kind |= pngAlpha
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(m.Width)), uint32(m.Height))
	head := appendChunk([]byte(pngSignature), "IHDR", append(header, byte(encoding.Bits), kind, 0, 0, 0))
	for _, c := range m.Meta.pngChunks() {
		head = appendChunk(head, c.name, c.data)
	}
	if _, err := w.Write(appendChunk(head, "IDAT", []byte(bands.ZlibHeader))); err != nil {
		return err
	}
	rows := bands.Rows(encoding.Size(m.Width * m.Samples()))
	sums := make([]checksum, (m.Height-1)/rows+1)
	err := bands.Write(w, len(sums), func() bands.Encoder {
		deflater := bands.Deflater{Quick: quick}
		var filtered, compressed []byte
		return func(dst []byte, i int) []byte {
			filtered = appendFiltered(filtered[:0], m, encoding, i*rows, min(m.Height, (i+1)*rows))
			sums[i] = checksum{adler32.Checksum(filtered), len(filtered)}
			compressed = deflater.Append(compressed[:0], filtered)
			return appendChunk(dst, "IDAT", compressed)
		}
	})
	if err != nil {
		return err
	}
	tail := binary.BigEndian.AppendUint32([]byte(bands.FinalBlock), joinChecksums(sums))
	_, err = w.Write(appendChunk(appendChunk(nil, "IDAT", tail), "IEND", nil))
	return err
}

func appendChunk(dst []byte, name string, data []byte) []byte {
	dst = append(append(binary.BigEndian.AppendUint32(dst, uint32(len(data))), name...), data...)
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[len(dst)-len(data)-4:]))
}

// appendFiltered appends the rows from top to just before bottom.
func appendFiltered(dst []byte, m *Image, e packed.Encoding, top, bottom int) []byte {
	count := m.Width * m.Samples()
	size, pixel := e.Size(count), e.Size(m.Samples())
	// Both rows start with a pixel of zeros, which is left of the image.
	row, above := make([]byte, pixel+size), make([]byte, pixel+size)
	if top > 0 {
		e.Append(above[:pixel], m.store().bytes(), (top-1)*count, 1, count)
	}
	for y := top; y < bottom; y++ {
		e.Append(row[:pixel], m.store().bytes(), y*count, 1, count)
		dst = slices.Grow(append(dst, paethFilter), size)[:len(dst)+1+size]
		pngfilter.PaethResidual(dst[len(dst)-size:], row[pixel:], row, above[pixel:], above)
		row, above = above, row
	}
	return dst
}

// checksum is the Adler-32 of length bytes.
type checksum struct {
	sum    uint32
	length int
}

// joinChecksums returns the Adler-32 of the parts in sequence. Its low half is 1
// plus the sum of the bytes, and its high half the sum of the low half's values.
func joinChecksums(parts []checksum) uint32 {
	const modulus = 65521
	low, high := uint64(1), uint64(0)
	for _, p := range parts {
		before := low + modulus - 1
		high = (high + uint64(p.sum>>16) + before*uint64(p.length%modulus)) % modulus
		low = (before + uint64(p.sum&0xffff)) % modulus
	}
	return uint32(high<<16 | low)
}
