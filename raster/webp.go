package raster

import (
	"bytes"
	"encoding/binary"
	"image"
	"slices"

	"golang.org/x/image/webp"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/planar"
)

// A span is a chunk's place in the file, its eight bytes of header included.
type span struct{ offset, size int64 }

// The VP8L header holds the size and this flag, and VP8X that flag for the file.
const (
	losslessAlphaBit = 1 << 28
	extendedAlphaBit = 1 << 4
)

func (d *decoder) readWebP(check func(Info) error) (*Image, error) {
	chunks, err := d.webpChunks()
	if err != nil {
		return nil, err
	}
	if _, ok := chunks["ANMF"]; ok {
		return nil, errAnimation
	}
	info, frame, err := d.webpInfo(chunks)
	if err == nil {
		err = check(info)
	}
	if err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	for _, name := range []string{frame, "ALPH", "ICCP", "EXIF", "XMP "} {
		if data[name], err = d.readAt(chunks[name].offset, chunks[name].size); err != nil {
			return nil, err
		}
	}
	// x/image refuses files whose flags disagree with their chunks, which viewers
	// accept, so it gets a file with the image alone.
	body := []byte("WEBP")
	if info.Alpha && !info.Lossless {
		size := binary.LittleEndian.AppendUint64(nil, uint64(info.Width-1)|uint64(info.Height-1)<<24)[:6]
		body = padded(slices.Concat(body, []byte{'V', 'P', '8', 'X', 10, 0, 0, 0, extendedAlphaBit, 0, 0, 0},
			size, data["ALPH"]), 2)
	}
	body = padded(append(body, data[frame]...), 2)
	src, err := webp.Decode(bytes.NewReader(append(binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(body))),
		body...)))
	if err != nil {
		return nil, fault.Corrupt(err)
	}
	content := func(name string) []byte {
		if len(data[name]) <= 8 {
			return nil
		}
		return data[name][8:]
	}
	m := fromWebP(src, info)
	m.Meta = Metadata{ICC: content("ICCP"), XMP: content("XMP ")}
	m.Meta.setEXIF(content("EXIF"))
	return m, nil
}

func (d *decoder) webpChunks() (map[string]span, error) {
	head, err := d.readAt(0, 8)
	if err != nil {
		return nil, err
	}
	chunks, end := map[string]span{}, 8+int64(binary.LittleEndian.Uint32(head[4:]))
	for at := int64(12); at+8 <= end; {
		if head, err = d.readAt(at, 8); err != nil {
			return nil, err
		}
		size := 8 + int64(binary.LittleEndian.Uint32(head[4:]))
		chunks[string(head[:4])] = span{at, size}
		at += size + size%2
	}
	d.omitFrom(end)
	return chunks, nil
}

// webpInfo also returns the name of the chunk that holds the image.
func (d *decoder) webpInfo(chunks map[string]span) (info Info, frame string, err error) {
	const mask = 1<<14 - 1
	if c := chunks["VP8L"]; c.size >= 8+5 {
		head, err := d.readAt(c.offset+8+1, 4)
		if err != nil {
			return info, "", err
		}
		v := int(binary.LittleEndian.Uint32(head))
		return Info{Width: v&mask + 1, Height: v>>14&mask + 1, Channels: 3, Alpha: v&losslessAlphaBit != 0,
			Lossless: true}, "VP8L", nil
	}
	if chunks["VP8 "].size < 8+10 {
		return info, "", fault.Broken("it holds no image")
	}
	head, err := d.readAt(chunks["VP8 "].offset+8+6, 4)
	if err != nil {
		return info, "", err
	}
	v := int(binary.LittleEndian.Uint32(head))
	return Info{Width: v & mask, Height: v >> 16 & mask, Channels: 3, Alpha: chunks["ALPH"].size > 0}, "VP8 ", nil
}

// fromWebP converts lossy images itself: they are in limited range, which the
// type that holds them takes for full range.
func fromWebP(src image.Image, info Info) *Image {
	var planes []planar.Plane
	if s, ok := src.(*image.NYCbCrA); ok {
		src, planes = &s.YCbCr, []planar.Plane{planar.Stored(s.A, s.AStride, 1, 1)}
	}
	s, ok := src.(*image.YCbCr)
	if !ok {
		return fromImage(src, 3, info.Alpha, Uint8)
	}
	planes = slices.Insert(planes, 0, planar.Stored(s.Y, s.YStride, 1, 1), planar.Stored(s.Cb, s.CStride, 2, 2),
		planar.Stored(s.Cr, s.CStride, 2, 2))
	return info.withBytes(planar.Interleave(info.Width, info.Height, planes, &planar.LimitedRange))
}
