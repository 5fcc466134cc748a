package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/raster"
)

// DEFLATE wins on a picture that repeats its noise exactly, and so a lossless page may hold the chunks of a PNG
// file. It leaves out their lengths and checksums, the signature, the size and the end, which are more bytes
// than an .npi file adds.

const pngSignature = "\x89PNG\r\n\x1a\n"

// A limitedBuffer fails once it holds more than its limit.
type limitedBuffer struct {
	data  []byte
	limit int
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.data = append(b.data, p...); len(b.data) > b.limit {
		return 0, errors.New("too long")
	}
	return len(p), nil
}

// encodePNG returns the chunks of m's samples, or nil if PNG cannot hold them in about limit bytes.
func encodePNG(m *raster.Image, limit int) (data []byte) {
	if !isPicture(m) {
		return nil
	}
	bare := &raster.Image{Width: m.Width, Height: m.Height, Channels: m.Channels, Alpha: m.Alpha, U8: m.U8, U16: m.U16}
	file := limitedBuffer{limit: limit + limit/64 + 256}
	if _, err := raster.Encode(&file, &raster.File{Pages: []*raster.Image{bare}},
		raster.EncodeOptions{Format: raster.PNG}); err != nil {
		return nil
	}
	// The writer has an IHDR chunk, and the rest is image data.
	for rest := file.data[len(pngSignature):]; len(rest) > 0; {
		end := 8 + int(binary.BigEndian.Uint32(rest))
		switch string(rest[4:8]) {
		case "IHDR":
			data = append(data, rest[16:end]...)
		case "IDAT":
			data = append(data, rest[8:end]...)
		case "IEND":
		default:
			return nil
		}
		rest = rest[end+crc32.Size:]
	}
	return data
}

func decodePNG(h pageHeader, data []byte) (*raster.Image, error) {
	const headerRest, longestChunk = 5, 1 << 30
	file := []byte(pngSignature)
	chunk := func(name string, content []byte) {
		start := len(file) + 4
		file = append(append(binary.BigEndian.AppendUint32(file, uint32(len(content))), name...), content...)
		file = binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
	}
	size := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(h.width)), uint32(h.height))
	split := min(headerRest, len(data))
	chunk("IHDR", append(size, data[:split]...))
	for part := range slices.Chunk(data[split:], longestChunk) {
		chunk("IDAT", part)
	}
	chunk("IEND", nil)
	f, err := raster.Decode(bytes.NewReader(file), raster.DecodeOptions{MaxPixels: int64(h.width) * int64(h.height)})
	if err != nil && !errors.Is(err, raster.ErrBroken) && !errors.Is(err, raster.ErrUnsupported) {
		return nil, err
	}
	if err != nil || f.Pages[0].Channels != h.channels || f.Pages[0].Alpha != h.has(alphaFlag) ||
		f.Pages[0].Depth() != h.depth {
		return nil, wire.Damaged("its samples cannot be read")
	}
	return f.Pages[0], nil
}
