package raster

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/raster/internal/jpeg"
)

func (k segmentKind) room() int { return jpeg.MaxSegment - len(k.prefix) }

// split cuts data into segments. header, if not nil, gives the headerSize bytes
// that go before part i, which starts at offset.
func (k segmentKind) split(data []byte, headerSize int, header func(i, offset int) []byte) (segments []jpeg.Segment) {
	size := k.room() - headerSize
	for part := range slices.Chunk(data, size) {
		body := []byte(k.prefix)
		if header != nil {
			body = append(body, header(len(segments), len(segments)*size)...)
		}
		segments = append(segments, jpeg.Segment{Marker: k.marker, Data: append(body, part...)})
	}
	return segments
}

func (w *Writer) writeJPEG(m *Image) error {
	meta := m.Meta
	segments := slices.Concat(
		jfifSegment.split(w.jfif(meta), 0, nil),
		exifSegment.split(w.fitEXIF(meta.EXIF), 0, nil),
		xmpSegments(meta),
		w.profileSegments(meta.ICC),
		photoshopSegment.split(resources(meta.IPTC, meta.native.photoshop), 0, nil),
		meta.native.jpegSegments,
	)
	for _, comment := range meta.Comments {
		segments = append(segments, commentSegment.split([]byte(comment), 0, nil)...)
	}
	header := jpeg.Header{Width: m.Width, Height: m.Height, Components: m.Channels}
	return jpeg.Encode(w.out, &jpeg.Image{Header: header, Pix: m.U8, Segments: segments}, w.opts.JPEGQuality)
}

// jfif returns the JFIF segment, which holds a resolution in whole numbers.
func (w *Writer) jfif(meta Metadata) []byte {
	r := meta.Resolution
	if r.X != math.Round(r.X) {
		r = r.in(Inch)
	}
	if r.Unit == NoUnit && r.informative() && min(r.X, r.Y) < 100 {
		r.X, r.Y = 100*r.X, 100*r.Y
	}
	if !r.informative() || min(r.X, r.Y) < 1 || max(r.X, r.Y) > math.MaxUint16 {
		w.omitIf(r.informative(), "the resolution")
		r = Resolution{1, 1, NoUnit}
	}
	data := binary.BigEndian.AppendUint16([]byte{1, 2, byte(r.Unit)}, uint16(math.Round(r.X)))
	return append(binary.BigEndian.AppendUint16(data, uint16(math.Round(r.Y))), 0, 0)
}

// fitEXIF makes the data fit one segment, as the standard demands. Data that a
// camera spread over several is written back that way.
func (w *Writer) fitEXIF(data []byte) []byte {
	if len(data) <= exifSegment.room() || w.stack.source == JPEG {
		return data
	}
	if short := withoutMakerNote(data); len(short) <= exifSegment.room() {
		w.omit("the EXIF maker note and thumbnail (too large for JPEG)")
		return short
	}
	w.omit("EXIF (too large for JPEG)")
	return nil
}

func xmpSegments(meta Metadata) []jpeg.Segment {
	packet, extension := meta.XMP, meta.native.extendedXMP
	if len(packet) > xmpSegment.room() {
		packet, extension = bareXMP(meta.wholeXMP()), nil
		if len(packet) > xmpSegment.room() {
			packet, extension = pointerXMP(fmt.Sprintf("%X", md5.Sum(packet))), packet
		}
	}
	id := extensionID(packet)
	if id == "" {
		extension = nil
	}
	return append(xmpSegment.split(packet, 0, nil),
		extendedXMPSegment.split(extension, extendedXMPHeader, func(_, offset int) []byte {
			return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte(id), uint32(len(extension))),
				uint32(offset))
		})...)
}

func (w *Writer) profileSegments(profile []byte) []jpeg.Segment {
	count := (len(profile)-1)/(iccSegment.room()-2) + 1
	if count > math.MaxUint8 {
		w.omit("the colour profile (too large for JPEG)")
		return nil
	}
	return iccSegment.split(profile, 2, func(i, _ int) []byte { return []byte{byte(i + 1), byte(count)} })
}
