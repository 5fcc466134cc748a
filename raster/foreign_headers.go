package raster

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/boxes"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
)

// A file in one of these formats is a bare codestream, or else boxes around one.
const (
	jxlCodestream = "\xff\x0a"
	jp2Codestream = "\xff\x4f\xff\x51"
)

// startOf returns up to n bytes from the start of r.
func startOf(r *io.SectionReader, n int64) boxes.Fields {
	return boxes.Read(io.NewSectionReader(r, 0, min(n, r.Size())))
}

func (d *decoder) jxlHeader() (h foreignHeader, err error) {
	// Whether a file is lossless, deep or transparent lies far into its codestream.
	h = foreignHeader{converter: &jxlConverter, info: Info{Channels: 3, Lossless: true}}
	stream := startOf(d.r, 16)
	if !bytes.HasPrefix(stream, []byte(jxlCodestream)) {
		stream = nil
		for name, content := range boxes.All(d.r) {
			switch {
			case name == "jxlc":
				stream = startOf(content, 16)
			case name == "jxlp" && len(stream) < 16:
				stream = append(stream, startOf(boxes.After(content, 4), 16)...)
			case name == "jbrd":
				h.converter, h.info.Lossless = &jxlToJPEG, false
			case name == "Exif":
				f := boxes.Read(content)
				f.Bytes(int(min(f.Int(4), math.MaxInt32))) // up to the TIFF header
				h.meta.setEXIF(f)
			case name == "xml ":
				h.meta.XMP = boxes.Read(content)
			case name == "brob":
				h.packed = append(h.packed, string(startOf(content, 4)))
			}
		}
	}
	if !bytes.HasPrefix(stream, []byte(jxlCodestream)) {
		return h, fault.Broken("it holds no image")
	}
	h.info.Width, h.info.Height = jxlSize(stream[len(jxlCodestream):])
	return h, nil
}

// jxlSize reads the size header of ISO/IEC 18181-1, whose bits start with the lowest.
func jxlSize(data []byte) (width, height int) {
	at := 0
	take := func(n int) (v int) {
		for i := range n {
			if at/8 < len(data) {
				v |= int(data[at/8]>>(at%8)&1) << i
			}
			at++
		}
		return v
	}
	small := take(1) == 1
	side := func() int {
		if small {
			return 8 * (take(5) + 1)
		}
		return take([...]int{9, 13, 18, 30}[take(2)]) + 1
	}
	height = side()
	ratio := [...][2]int64{{}, {1, 1}, {12, 10}, {4, 3}, {3, 2}, {16, 9}, {5, 4}, {2, 1}}[take(3)]
	if ratio[0] == 0 {
		return side(), height
	}
	return int(min(int64(height)*ratio[0]/ratio[1], math.MaxInt32)), height
}

// These name JPEG 2000's boxes of metadata.
const (
	jp2XMP     = "\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac"
	jp2EXIF    = "JpgTiffExif->JP2"
	jp2GeoTIFF = "\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03"
)

func (d *decoder) jp2Header() (h foreignHeader, err error) {
	h = foreignHeader{converter: &jp2Converter, info: Info{Lossless: true}}
	const sizeSegment = 43
	stream := startOf(d.r, sizeSegment)
	if !bytes.HasPrefix(stream, []byte(jp2Codestream)) {
		stream = startOf(boxes.Find(d.r, "jp2c"), sizeSegment)
		d.readJP2Boxes(&h.meta)
	}
	if len(stream) < sizeSegment || string(stream.Bytes(4)) != jp2Codestream {
		return h, fault.Broken("it holds no image")
	}
	stream.Bytes(4)
	right, bottom, left, top := stream.Int(4), stream.Int(4), stream.Int(4), stream.Int(4)
	stream.Bytes(16) // the tiles
	h.info.Width = int(min(max(right-left, -1), math.MaxInt32))
	h.info.Height = int(min(max(bottom-top, -1), math.MaxInt32))
	h.info.Channels = max(1, int(stream.Int(2)))
	if stream.Int(1)&0x7f >= 8 {
		h.info.Depth = Uint16
	}
	return h, nil
}

func (d *decoder) readJP2Boxes(meta *Metadata) {
	const restrictedProfile = 2
	if colour := boxes.Read(boxes.Find(boxes.Find(d.r, "jp2h"), "colr")); colour.Int(1) >= restrictedProfile {
		colour.Bytes(2)
		meta.ICC = colour
	}
	for name, content := range boxes.All(d.r) {
		switch id := string(startOf(content, 16)); {
		case name == "xml " || name == "asoc":
			d.omit("JPEG 2000's XML boxes")
		case name != "uuid":
		case id == jp2XMP:
			meta.XMP = boxes.Read(boxes.After(content, 16))
		case id == jp2EXIF:
			meta.setEXIF(boxes.Read(boxes.After(content, 16)))
			meta.Orientation = 0
		case id == jp2GeoTIFF:
			dir, _ := ifd.Parse(boxes.Read(boxes.After(content, 16)))
			meta.native.tiffFields = dir.Pick(isPortable)
		}
	}
}

// exrHeader reads the attributes of the first part: each is a name, a type, a size and a value.
func (d *decoder) exrHeader() (h foreignHeader, err error) {
	const longestHeader = 1 << 24
	le := binary.LittleEndian
	h = foreignHeader{converter: &exrConverter, info: Info{Channels: 3, Depth: Float32, Lossless: true}}
	h.meta.native.pngColour = []pngChunk{{"gAMA", binary.BigEndian.AppendUint32(nil, 100_000)}} // its values are light
	f := startOf(d.r, longestHeader)
	f.Bytes(8)
	for name := f.Text(); name != ""; name = f.Text() {
		f.Text()
		size := append(f.Bytes(4), 0, 0, 0, 0)
		value := f.Bytes(int(le.Uint32(size) & math.MaxInt32))
		if name == "dataWindow" && len(value) == 16 {
			side := func(at int) int {
				return int(min(int64(int32(le.Uint32(value[at+8:])))-int64(int32(le.Uint32(value[at:])))+1,
					math.MaxInt32))
			}
			h.info.Width, h.info.Height = side(0), side(4)
		}
		d.omitIf(!slices.Contains(strings.Fields(requiredEXR), name), "OpenEXR's further attributes")
	}
	if h.info.Width == 0 {
		return h, fault.Broken("it holds no image")
	}
	return h, nil
}

const requiredEXR = "channels compression dataWindow displayWindow lineOrder pixelAspectRatio screenWindowCenter " +
	"screenWindowWidth tiles type chunkCount"
