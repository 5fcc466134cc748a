package raster

import "encoding/binary"

// Photoshop's image resources are where JPEG, and often TIFF and PNG, keep IPTC.
// Each is "8BIM", a number, a name and its data, both padded to an even length.

const (
	iptcResource      = 0x0404
	oldThumbnail      = 0x0409
	thumbnailResource = 0x040c
	iccResource       = 0x040f
	exifResource      = 0x0422
	xmpResource       = 0x0424
)

// setResources takes the IPTC records out of the resources and keeps the rest,
// but for copies of the pixels and of the other metadata, which would go stale.
func (m *Metadata) setResources(data []byte) {
	for len(data) >= 12 {
		sizeAt := 6 + (int(data[6])+2)&^1
		if sizeAt+4 > len(data) || int64(binary.BigEndian.Uint32(data[sizeAt:])) > int64(len(data)-sizeAt-4) {
			return
		}
		end := sizeAt + 4 + int(binary.BigEndian.Uint32(data[sizeAt:]))
		switch binary.BigEndian.Uint16(data[4:]) {
		case iptcResource:
			if len(m.IPTC) == 0 {
				m.IPTC = data[sizeAt+4 : end : end]
			}
		case oldThumbnail, thumbnailResource, iccResource, exifResource, xmpResource:
		default:
			m.native.photoshop = padded(append(m.native.photoshop, data[:end]...), 2)
		}
		data = data[min(end+end%2, len(data)):]
	}
}

// resources returns the IPTC records as a resource, followed by others.
func resources(iptc, others []byte) []byte {
	if len(iptc) == 0 {
		return others
	}
	data := binary.BigEndian.AppendUint32([]byte("8BIM\x04\x04\x00\x00"), uint32(len(iptc)))
	return append(padded(append(data, iptc...), 2), others...)
}

// padded appends zeros up to a multiple of size.
func padded(data []byte, size int) []byte {
	return append(data, make([]byte, (size-len(data)%size)%size)...)
}
