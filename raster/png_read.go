package raster

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/packed"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

// The bits of PNG's colour type.
const (
	pngPalette = 1 << iota
	pngColour
	pngAlpha
)

// bestDeflateRatio is the most bytes that one byte of deflate data stands for.
const bestDeflateRatio = 1032

type pngChunk struct {
	name string
	data []byte
}

// pngDepths lists the bits that a sample can have, by colour type.
var pngDepths = map[byte][]byte{
	0: {1, 2, 4, 8, 16}, pngColour | pngPalette: {1, 2, 4, 8},
	pngColour: {8, 16}, pngAlpha: {8, 16}, pngColour | pngAlpha: {8, 16},
}

// pngFile is a file sorted into what the pixels need and the rest, in which
// faults do not cost the image.
type pngFile struct {
	header, palette, transparency []byte
	others                        []pngChunk
	// The IDAT chunks lie between these offsets.
	dataStart, dataEnd int64
	next               int64 // the offset of the first chunk not yet read
}

func (d *decoder) readPNG(check func(Info) error) (*Image, error) {
	f := &pngFile{next: int64(len(pngSignature))}
	if err := cmp.Or(d.checkPNGSignature(), d.readPNGChunks(f, true)); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	encoding, samples := f.encoding()
	if f.header[9]&pngPalette == 0 && f.transparency != nil && len(f.transparency) != 2*samples {
		d.omit("damaged metadata")
		f.transparency = nil
	}
	info := f.info()
	if err := check(info); err != nil {
		return nil, err
	}
	if err := d.readPNGChunks(f, false); err != nil {
		return nil, err
	}
	if int64(info.Width)*int64(info.Height)/8*int64(encoding.Bits*samples)/bestDeflateRatio > f.dataEnd-f.dataStart {
		return nil, fault.ErrTruncated
	}
	meta := d.pngMetadata(f.others)
	if meta.ICC != nil && f.header[9]&pngColour != 0 {
		info.Channels = 3 // a palette of greys, but the profile is for colour
	}
	m, err := f.readImage(d.r, info, &d.omissions)
	if err != nil {
		return nil, err
	}
	m.Meta = meta
	return m, nil
}

func (f *pngFile) check() error {
	bits, kind := f.header[8], f.header[9]
	switch {
	case !slices.Contains(pngDepths[kind], bits):
		return fault.Broken("colour type %d with %d bits is invalid", kind, bits)
	case f.header[10] != 0 || f.header[11] != 0 || int(f.header[12]) >= len(pngPasses):
		return fault.Broken("the header is invalid")
	case kind&pngPalette != 0 && (len(f.palette) == 0 || len(f.palette) > 3*256 || len(f.palette)%3 != 0):
		return fault.Broken("the palette is missing or invalid")
	}
	return nil
}

// encoding returns how samples are stored, and how many a pixel has.
func (f *pngFile) encoding() (e packed.Encoding, samples int) {
	e = packed.Encoding{Bits: int(f.header[8]), Order: binary.BigEndian}
	if kind := f.header[9]; kind&pngPalette == 0 {
		return e, 1 + int(kind&pngColour+kind&pngAlpha/pngAlpha)
	}
	return e, 1
}

func (f *pngFile) colours() (colours palette[uint8]) {
	for i := 0; i+3 <= len(f.palette); i += 3 {
		colours = append(colours, [3]uint8(f.palette[i:]))
	}
	return colours
}

func (f *pngFile) info() Info {
	encoding, _ := f.encoding()
	kind := f.header[9]
	info := Info{
		Width: int(int32(binary.BigEndian.Uint32(f.header))), Height: int(int32(binary.BigEndian.Uint32(f.header[4:]))),
		Channels: 1 + int(kind&pngColour), Alpha: kind&pngAlpha != 0 || f.transparency != nil,
		Depth: depthFor(encoding), Lossless: true,
	}
	if kind&pngPalette != 0 {
		info.Channels = f.colours().channels()
	}
	return info
}

func (d *decoder) checkPNGSignature() error {
	head, err := d.readAt(0, int64(len(pngSignature)))
	if err == nil && string(head) != pngSignature {
		return fault.Broken("the signature is wrong, as after a transfer in text mode")
	}
	return err
}

// readPNGChunks reads on to the image data, or else to the end. Whatever follows
// the data may be missing or damaged: reading the pixels shows if they are whole.
func (d *decoder) readPNGChunks(f *pngFile, untilData bool) error {
	for {
		at, afterData := f.next, f.dataStart > 0
		head, err := d.readAt(at, 8)
		if afterData && (err == fault.ErrTruncated || err == nil && !isChunkName(string(head[4:]))) {
			d.omitFrom(at)
			return nil
		} else if err != nil {
			return err
		}
		name, end := string(head[4:]), at+12+int64(binary.BigEndian.Uint32(head))
		switch {
		case (name == "IHDR") != (f.header == nil), name == "IHDR" && end-at != 12+13:
			return fault.Broken("the header is invalid")
		case !isChunkName(name):
			return fault.Broken("there is no valid chunk at byte %d", at)
		case name == "IEND" && !afterData:
			return fault.Broken("it holds no image")
		case name == "IEND":
			d.omitFrom(end)
			return nil
		case name == "IDAT" && untilData:
			return nil
		case name == "IDAT":
			f.dataStart, f.dataEnd = cmp.Or(f.dataStart, at), min(end, d.r.Size())
		case afterData && (end > d.r.Size() || name == "tRNS" || name == "PLTE"):
			d.omit("damaged metadata")
		default:
			err = d.readPNGChunk(f, at+4, end)
		}
		f.next = end
		if err != nil {
			return err
		}
	}
}

// readPNGChunk reads a chunk from its name to the end of its checksum.
func (d *decoder) readPNGChunk(f *pngFile, start, end int64) error {
	raw, err := d.readAt(start, end-start)
	if err != nil {
		return err
	}
	name, data := string(raw[:4]), raw[4:len(raw)-4]
	if crc32.ChecksumIEEE(raw[:len(raw)-4]) != binary.BigEndian.Uint32(raw[len(raw)-4:]) {
		if name == "IHDR" || name == "PLTE" {
			return fault.Broken("the checksum of the %s chunk is wrong", name)
		}
		d.omit("damaged metadata")
		return nil
	}
	switch name {
	case "IHDR":
		f.header = data
	case "PLTE":
		f.palette = data
	case "tRNS":
		if f.header[9]&pngAlpha == 0 && len(data) > 0 {
			f.transparency = data
		}
	case "acTL":
		if !slices.Equal(data[:min(4, len(data))], []byte{0, 0, 0, 1}) {
			return errAnimation
		}
	default:
		if name[0]&lowerCase == 0 {
			return fault.Unsupported("it needs the chunk %q, which is not standard", name)
		}
		f.others = append(f.others, pngChunk{name, data})
	}
	return nil
}

// lowerCase is the bit of a chunk's name that says, in the first letter, that
// the chunk is optional, and in the last that editors may copy it.
const lowerCase = 0x20

func isChunkName(name string) bool {
	return len(name) == 4 && !strings.ContainsFunc(name, func(r rune) bool {
		return r|lowerCase < 'a' || r|lowerCase > 'z'
	})
}
