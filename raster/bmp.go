package raster

import (
	"bufio"
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/packed"
)

// BMP is read here because golang.org/x/image/bmp refuses run lengths, 16-bit
// pixels and most bit masks, all of which common programs write.

// The compression methods.
const (
	bmpPlain      = 0
	bmpRunLength8 = 1
	bmpRunLength4 = 2
	bmpMasks      = 3
	bmpAlphaMasks = 6
)

// The sizes of the file header and of some versions of the image header.
const (
	bmpFileHeader = 14
	bmpCoreHeader = 12
	bmpInfoHeader = 40
	bmpOS2Header  = 64
	bmpV5Header   = 124
)

// bmpHeader is BITMAPV5HEADER. Earlier versions are a start of it.
type bmpHeader struct {
	Size                           uint32
	Width, Height                  int32
	Planes, Bits                   uint16
	Compression, _, XDense, YDense uint32
	Colours, _                     uint32
	Masks                          [4]uint32
	Space                          [4]byte
	_                              [13]uint32
	ProfileOffset, ProfileSize, _  uint32
}

type bmpFile struct {
	bmpHeader
	info       Info
	dataOffset int64
	colours    palette[uint8]
}

func (d *decoder) readBMP(check func(Info) error) (*Image, error) {
	f, err := d.readBMPHeader()
	if err == nil {
		err = check(f.info)
	}
	if err != nil {
		return nil, err
	}
	meta := Metadata{Resolution: perMetre(f.XDense, f.YDense)}
	if string(f.Space[:]) == "DEBM" && f.ProfileSize > 0 {
		meta.ICC, err = d.readAt(bmpFileHeader+int64(f.ProfileOffset), int64(f.ProfileSize))
		d.omitIf(err != nil, "an incomplete colour profile")
	}
	left := max(0, d.r.Size()-f.dataOffset)
	read := f.readRows
	if f.Compression == bmpRunLength8 || f.Compression == bmpRunLength4 {
		read = f.readRuns
	}
	pix, err := read(bufio.NewReaderSize(io.NewSectionReader(d.r, f.dataOffset, left), 1<<16), left)
	if err != nil {
		return nil, err
	}
	if f.Bits <= 8 {
		pix = lookUp(f.colours, f.info, pix, 0)
	}
	m := f.info.withBytes(pix)
	// A fourth byte that is all zeros, or all ones, is only padding.
	if m.Alpha && (m.alphaIsAll(0) || m.alphaIsAll(1)) {
		m.Alpha = false
		storage{samples: 4}.interpret(m)
	}
	m.Meta = meta
	return m, nil
}

func (d *decoder) readBMPHeader() (*bmpFile, error) {
	head, err := d.readAt(0, min(d.r.Size(), bmpFileHeader+bmpV5Header+4*256))
	if err != nil {
		return nil, err
	}
	le := binary.LittleEndian
	f := &bmpFile{dataOffset: int64(le.Uint32(head[10:]))}
	size, entry := int(head[bmpFileHeader]), 4
	if size < bmpCoreHeader || size > bmpV5Header {
		return nil, fault.Broken("the header is invalid")
	}
	if head = head[bmpFileHeader:]; len(head) < size {
		return nil, fault.ErrTruncated
	}
	if size == bmpInfoHeader && (head[16] == bmpMasks || head[16] == bmpAlphaMasks) {
		size = min(size+12+4*int(head[16]/bmpAlphaMasks), len(head)) // the masks follow
	}
	if size == bmpCoreHeader {
		f.Width, f.Height = int32(le.Uint16(head[4:])), int32(le.Uint16(head[6:]))
		f.Bits, entry = le.Uint16(head[10:]), 3
	} else if _, err := binary.Decode(padded(slices.Clone(head[:size]), bmpV5Header), le, &f.bmpHeader); err != nil {
		return nil, err
	}
	if err := f.chooseMasks(); err != nil {
		return nil, err
	}
	f.info = Info{Width: int(f.Width), Height: int(max(f.Height, -f.Height)), Channels: 3,
		Alpha: f.Masks[3] != 0, Lossless: true}
	if f.Bits <= 8 {
		count := 1 << f.Bits
		if f.Colours > 0 {
			count = int(min(f.Colours, uint32(count)))
		}
		for c := head[size:]; len(c) >= entry && len(f.colours) < count; c = c[entry:] {
			f.colours = append(f.colours, [3]uint8{c[2], c[1], c[0]})
		}
		f.info.Channels = f.colours.channels()
	}
	return f, nil
}

// chooseMasks sets the bits of red, green, blue and alpha in a pixel.
func (f *bmpFile) chooseMasks() error {
	switch plain := f.Compression == bmpPlain; {
	case plain && (f.Bits == 1 || f.Bits == 2 || f.Bits == 4 || f.Bits == 8),
		f.Compression == bmpRunLength8 && f.Bits == 8, f.Compression == bmpRunLength4 && f.Bits == 4:
		f.Masks = [4]uint32{}
	case plain && f.Bits == 16:
		f.Masks = [4]uint32{31 << 10, 31 << 5, 31}
	case plain && (f.Bits == 24 || f.Bits == 32):
		f.Masks = [4]uint32{255 << 16, 255 << 8, 255, 255 << 24 * uint32(f.Bits/32)}
	case (f.Compression == bmpMasks || f.Compression == bmpAlphaMasks) && f.Bits >= 16 && f.Bits <= 32 &&
		f.Bits%8 == 0 && f.Size != bmpOS2Header:
	default:
		return fault.Unsupported("it has %d-bit pixels with compression method %d", f.Bits, f.Compression)
	}
	return nil
}

// row returns the row of pix that is stored in place y. Unless the height is
// negative, the file starts at the bottom.
func (f *bmpFile) row(pix []uint8, y int) []uint8 {
	if f.Height > 0 {
		y = f.info.Height - 1 - y
	}
	size := len(pix) / f.info.Height
	return pix[y*size:][:size]
}

// readRows returns palette indices, or else the samples.
func (f *bmpFile) readRows(r *bufio.Reader, available int64) ([]uint8, error) {
	encoding := packed.Encoding{Bits: int(f.Bits)}
	size, masks := encoding.Size(f.info.Width), f.Masks[:3]
	if int64((size+3)&^3)*int64(f.info.Height-1)+int64(size) > available {
		return nil, fault.ErrTruncated
	}
	if f.info.Alpha {
		masks = f.Masks[:]
	} else if f.Bits <= 8 {
		masks = masks[:1]
	}
	pix, stored := make([]uint8, f.info.Width*f.info.Height*len(masks)), make([]byte, size+3)
	for y := range f.info.Height {
		if n, err := io.ReadFull(r, stored[:(size+3)&^3]); n < size { // the last row may lack its padding
			return nil, fault.Corrupt(err)
		}
		if f.Bits <= 8 {
			encoding.Unpack(f.row(pix, y), 0, 1, f.info.Width, stored)
		} else {
			unmask(f.row(pix, y), stored, int(f.Bits/8), masks)
		}
	}
	return pix, nil
}

// unmask scales the bits under each mask to a byte. src has pixels of the given
// size, and three bytes to spare.
func unmask(dst, src []byte, size int, masks []uint32) {
	for c, mask := range masks {
		shift := bits.TrailingZeros32(mask) & 31
		gain := 255 << 32 / uint64(max(mask>>shift, 1))
		for i := range len(dst) / len(masks) {
			v := binary.LittleEndian.Uint32(src[i*size:]) & mask >> shift
			dst[i*len(masks)+c] = uint8((uint64(v)*gain + 1<<31) >> 32)
		}
	}
}

// bmpSparsest bounds the pixels for each byte of run-length data. Runs give 128,
// and skipping more.
const bmpSparsest = 1 << 12

// readRuns returns palette indices. Skipped pixels get the first.
func (f *bmpFile) readRuns(r *bufio.Reader, available int64) ([]uint8, error) {
	if int64(f.info.Width)*int64(f.info.Height)/bmpSparsest > available {
		return nil, fault.ErrTruncated
	}
	pix, encoding := make([]uint8, f.info.Width*f.info.Height), packed.Encoding{Bits: int(f.Bits)}
	var code [2]byte
	var stored [256]byte
	for x, y := 0, 0; y < f.info.Height; {
		_, err := io.ReadFull(r, code[:])
		count := int(code[0])
		switch {
		case err != nil:
		case count > 0:
			for i := range encoding.Size(count) {
				stored[i] = code[1]
			}
		case code[1] == 0: // the end of a row
			x, y = 0, y+1
		case code[1] == 1: // the end of the image
			return pix, nil
		case code[1] == 2: // a jump
			_, err = io.ReadFull(r, code[:])
			x, y = x+int(code[0]), y+int(code[1])
		default:
			count = int(code[1])
			_, err = io.ReadFull(r, stored[:(encoding.Size(count)+1)&^1])
		}
		if err != nil {
			return nil, fault.Corrupt(err)
		}
		if count = min(count, f.info.Width-x); count > 0 {
			encoding.Unpack(f.row(pix, y), x, 1, count, stored[:])
			x += count
		}
	}
	return pix, nil
}
