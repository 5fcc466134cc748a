package raster

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
)

// Metadata can hold small copies of the picture, which show it as it was before
// any change. None is kept, so no output shows other pixels than its own.

// withoutPreviews removes the pictures in m. It reports only what is more than a preview.
func (m Metadata) withoutPreviews(report *omissions) Metadata {
	m.EXIF, m.IPTC = exifWithoutPreviews(m.EXIF), iptcWithoutPreview(m.IPTC)
	for _, packet := range []*[]byte{&m.XMP, &m.native.extendedXMP} {
		report.omitIf(bytes.Contains(*packet, []byte("GImage:Data")) || bytes.Contains(*packet, []byte("GDepth:Data")),
			"the pictures inside XMP (an original or a depth map)")
	}
	if whole := m.wholeXMP(); xmpPicture.Match(whole) {
		m.XMP, m.native.extendedXMP = withoutProperties(whole, xmpPictureNames), nil
	}
	// A picture goes on in the further segments that have the marker of its first.
	var markers []byte
	for _, s := range m.native.jpegSegments {
		if start, _ := findJPEG(s.Data); start >= 0 || slices.ContainsFunc(pictureMarks, func(mark string) bool {
			return bytes.Contains(s.Data, []byte(mark))
		}) {
			markers = append(markers, s.Marker)
		}
	}
	if markers != nil {
		report.omit("vendors' JPEG segments that hold pictures")
		m.native.jpegSegments = slices.DeleteFunc(slices.Clone(m.native.jpegSegments), func(s jpeg.Segment) bool {
			return slices.Contains(markers, s.Marker)
		})
	}
	return m
}

// pictureMarks start a PNG, and a further EXIF block with its own thumbnail.
var pictureMarks = []string{pngSignature, exifPrefix}

const xmpPictureNames = `x[ma]p:Thumbnails|x[ma]pGImg:image|G(?:Image|Depth):\w+|GCamera:RelitInputImageData`

var xmpPicture = regexp.MustCompile(`:Thumbnails|pGImg:image|GImage:Data|GDepth:Data|RelitInputImageData`)

// exifWithoutPreviews erases the thumbnail, any JPEG inside a maker note or
// elsewhere, and bytes that nothing points to. All else keeps its place.
func exifWithoutPreviews(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	data = slices.Clone(data)
	for at := 0; ; {
		start, end := findJPEG(data[at:])
		if start < 0 {
			break
		}
		clear(data[at+start : at+end])
		at += end
	}
	d, link := ifd.Parse(data)
	if link == 0 {
		return data
	}
	needed, end := make([]bool, len(data)), int64(0)
	mark := func(from, to int64, value bool) {
		for i := max(from, 0); i < min(to, int64(len(data))); i++ {
			needed[i] = value
		}
	}
	// A maker note may point anywhere, so with one only the thumbnail is known to be free.
	mark(0, int64(len(data)), d.Sub(ifd.EXIF).Has(ifd.MakerNote))
	thumbnail := ifd.ParseNext(data)
	thumbnail.EachPart(func(from, to int64) { mark(from, to, false) })
	for _, tags := range [][2]ifd.Tag{{ifd.ThumbnailOffset, ifd.ThumbnailLength},
		{ifd.StripOffsets, ifd.StripByteCounts}} {
		// The strips follow each other.
		from, size := int64(thumbnail.Int(tags[0], 0)), int64(0)
		for _, n := range thumbnail.Ints(tags[1]) {
			size = min(size+n, int64(len(data)))
		}
		mark(from, from+size, false)
	}
	mark(0, 8, true)
	d.EachPart(func(from, to int64) {
		mark(from, to, true)
		end = max(end, to)
	})
	mark(link, link+4, false)
	for i := range data {
		if !needed[i] {
			data[i] = 0
		}
	}
	return data[:min(int64(len(data)), max(end, int64(len(bytes.TrimRight(data, "\x00")))))]
}

// findJPEG returns where the first JPEG stream in data starts and ends, or -1.
// Some cameras spoil its first byte.
func findJPEG(data []byte) (start, end int) {
	const quantTables, startOfScan = 0xdb, 0xda
	for at := 0; ; at = start + 1 {
		n := bytes.Index(data[at:], []byte{0xd8, 0xff})
		start = at + n
		if n < 0 {
			return -1, 0
		}
		tables := false
		for end = start + 1; end+4 <= len(data) && data[end] == 0xff && data[end+1] >= 0xc0; {
			marker := data[end+1]
			tables, end = tables || marker == quantTables, end+2+int(binary.BigEndian.Uint16(data[end+2:]))
			if marker == startOfScan || !tables && end > start+maxJPEGPreamble {
				break
			}
		}
		end = min(end, len(data))
		if !tables {
			continue
		}
		if n := bytes.Index(data[end:], []byte{0xff, 0xd9}); n >= 0 {
			return max(start-1, 0), end + n + 2
		}
		return max(start-1, 0), len(data)
	}
}

// maxJPEGPreamble is more than a preview has before its tables. It bounds the search.
const maxJPEGPreamble = 1 << 13

// iptcWithoutPreview drops the datasets that hold a preview, and those that describe it.
func iptcWithoutPreview(data []byte) []byte {
	const marker, application, firstPreview, lastPreview = 0x1c, 2, 200, 202
	var kept []byte
	rest := data
	for len(rest) >= 5 && rest[0] == marker {
		start, size := 5, int(binary.BigEndian.Uint16(rest[3:]))
		if size >= 0x8000 { // it gives the length of the length
			start, size = min(5+size&0x7fff, len(rest)), 0
			for _, b := range rest[5:start] {
				size = min(size<<8|int(b), len(rest))
			}
		}
		end := min(start+size, len(rest))
		if rest[1] != application || rest[2] < firstPreview || rest[2] > lastPreview {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	if len(kept)+len(rest) == len(data) {
		return data
	}
	return append(kept, rest...)
}

// Retouched returns the metadata for a picture whose content has been changed.
// It lacks the parts that could still show what was there: vendors' data, in
// which pictures cannot be recognized, and the marks of faces and other regions.
// omitted names them for the user.
func (m Metadata) Retouched() (kept Metadata, omitted []string) {
	var report omissions
	if d, _ := ifd.Parse(m.EXIF); d.Sub(ifd.EXIF).Has(ifd.MakerNote) {
		report.omit("the EXIF maker note")
		m.EXIF = withoutMakerNote(m.EXIF)
	}
	if whole := m.wholeXMP(); bytes.Contains(whole, []byte("Region")) {
		m.XMP, m.native.extendedXMP = withoutProperties(whole, turnedRegionNames+"|"+otherRegionNames), nil
		report.omitIf(len(m.XMP) < len(whole), "XMP regions")
	}
	n := &m.native
	report.omitIf(len(n.jpegSegments)+len(n.pngChunks)+len(n.photoshop) > 0 || n.tiffFields.Has(ifd.ImageJMetadata),
		"other programs' private data")
	n.jpegSegments, n.pngChunks, n.photoshop = nil, nil, nil
	n.tiffFields = n.tiffFields.Pick(func(tag ifd.Tag) bool {
		return tag != ifd.ImageJCounts && tag != ifd.ImageJMetadata
	})
	return m.withoutPreviews(&report), report
}
