package raster

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/natprior/natprior/raster/internal/boxes"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

// rawHeader finds the EXIF data of a RAW file: in its TIFF directories, in
// Canon's boxes, or in Fujifilm's preview. For the few other kinds, the
// converter's summary is used.
func (d *decoder) rawHeader() (h foreignHeader, err error) {
	h = foreignHeader{converter: &rawConverter, info: Info{Channels: 3, Depth: Uint16, Lossless: true}}
	const previewAt = 84
	switch head := startOf(d.r, previewAt+8); {
	case bytes.HasPrefix(head, []byte("FUJIFILM")):
		head.Bytes(previewAt)
		h.meta = previewMetadata(io.NewSectionReader(d.r, head.Int(4), head.Int(4)))
	case signature("????ftyp").starts(string(head)):
		h.meta = canonMetadata(d.r)
	default:
		h.readDirectories(d.r)
	}
	// These describe the camera's own JPEG.
	h.meta.EXIF, h.meta.ICC = withoutRendering(h.meta.EXIF), nil
	return h, nil
}

func (h *foreignHeader) readDirectories(r *io.SectionReader) {
	in, err := ifd.Open(r)
	if err != nil {
		return
	}
	first, _, err := in.Dir(in.First)
	if err != nil {
		return
	}
	h.meta = metadataIn(first)
	for _, offset := range append(first.Ints(ifd.SubIFDs), in.First) {
		dir, _, _ := in.Dir(offset) // an unreadable one has no size
		if size := (Info{Width: dir.Int(ifd.Width, 0), Height: dir.Int(ifd.Height, 0)}); size.pixels() >
			h.info.pixels() {
			h.info.Width, h.info.Height = size.Width, size.Height
		}
	}
}

func previewMetadata(preview *io.SectionReader) (meta Metadata) {
	const longestStart = 1 << 18
	var segments []jpeg.Segment
	f := startOf(preview, longestStart)
	for f.Bytes(2); f.Int(1) == 0xff && len(f) > 0; {
		marker := byte(f.Int(1))
		segments = append(segments, jpeg.Segment{Marker: marker, Data: f.Bytes(max(0, int(f.Int(2))-2))})
	}
	meta.setEXIF(joinEXIF(exifSegment.take(&segments)))
	if packets := xmpSegment.take(&segments); packets != nil {
		meta.XMP = packets[0]
	}
	return meta
}

// canonMetadata joins the directories that a CR3 file has in separate boxes.
func canonMetadata(r *io.SectionReader) (meta Metadata) {
	container := boxes.After(boxes.Find(boxes.Find(r, "moov"), "uuid"), 16)
	directory := func(name string) ifd.Dir {
		dir, _ := ifd.Parse(boxes.Read(boxes.Find(container, name)))
		return dir.InOrder(binary.LittleEndian)
	}
	first := directory("CMT1")
	for tag, name := range map[ifd.Tag]string{ifd.EXIF: "CMT2", ifd.GPS: "CMT4"} {
		if dir := directory(name); len(dir.Fields) > 0 {
			first.Fields[tag] = ifd.Field{Type: ifd.Long, Sub: &dir}
		}
	}
	meta = metadataIn(first)
	for name, content := range boxes.All(r) {
		if name == "uuid" && string(startOf(content, 16)) == jp2XMP {
			meta.XMP = boxes.Read(boxes.After(content, 16))
		}
	}
	return meta
}

// withoutRendering drops what EXIF says about the size, colour space and mosaic
// of the pixels, which does not hold for a picture developed from them.
func withoutRendering(data []byte) []byte {
	const colourSpace, filterPattern = 40961, 41730
	d, link := ifd.Parse(exifWithoutPreviews(data))
	if link == 0 {
		return nil
	}
	for _, tag := range []ifd.Tag{ifd.PixelWidth, ifd.PixelHeight, ifd.Interoperability, colourSpace, filterPattern} {
		delete(d.Sub(ifd.EXIF).Fields, tag)
	}
	return ifd.Layout{Order: d.Order}.Encode(d)
}
