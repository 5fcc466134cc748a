package v1

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"image"
	"io"
	"math"

	"github.com/natprior/natprior/raster"
)

// maxMetadata limits the bytes of all metadata together.
const maxMetadata = 64 << 20

// inflate unpacks a section of at most limit bytes.
func inflate(packed []byte, limit int) (data []byte, ok bool) {
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), int64(limit)+1))
	return data, err == nil && len(data) <= limit
}

func metadataBlocks(m *raster.Metadata) []*[]byte { return []*[]byte{&m.ICC, &m.EXIF, &m.XMP, &m.IPTC} }

func usableResolution(r raster.Resolution) bool {
	return min(r.X, r.Y) > 0 && max(r.X, r.Y) < math.Inf(1) && r.Unit >= raster.NoUnit && r.Unit <= raster.Centimetre
}

func unpackMetadata(packed []byte) (m raster.Metadata, err error) {
	data, ok := inflate(packed, maxMetadata)
	p := parser{data: data, failed: !ok}
	m.Orientation, m.Resolution.Unit = p.number(0, 8), raster.Unit(p.number(0, int(raster.Centimetre)))
	if pair := p.take(16); pair != nil {
		m.Resolution.X = math.Float64frombits(binary.LittleEndian.Uint64(pair))
		m.Resolution.Y = math.Float64frombits(binary.LittleEndian.Uint64(pair[8:]))
	}
	for _, block := range metadataBlocks(&m) {
		if section := p.section(0); len(section) > 0 {
			*block = section
		}
	}
	if p.failed || len(p.data) > 0 || m.Resolution != (raster.Resolution{}) && !usableResolution(m.Resolution) {
		return raster.Metadata{}, Damage("its metadata cannot be read")
	}
	return m, nil
}

// Alpha is stored as each sample less the one above it in the tile, modulo the
// range of a sample: all low bytes, then all high bytes if there are any.

// eachAlpha visits the alpha samples in r with the sample above each, or zero.
func eachAlpha[T uint8 | uint16](
	m *raster.Image, samples []T, r image.Rectangle, visit func(i int, sample *T, above T),
) {
	i, step := 0, m.Samples()
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x, i = x+1, i+1 {
			var above T
			at := (y*m.Width+x)*step + m.Channels
			if y > r.Min.Y {
				above = samples[at-m.Width*step]
			}
			visit(i, &samples[at], above)
		}
	}
}

func unpackAlpha(m *raster.Image, r image.Rectangle, packed []byte) error {
	n, deep := r.Dx()*r.Dy(), m.Depth() == raster.Uint16
	data, ok := inflate(packed, n<<flag(deep))
	switch {
	case !ok || len(data) != n<<flag(deep):
		return Damage("its alpha channel cannot be read")
	case deep:
		eachAlpha(m, m.U16, r, func(i int, sample *uint16, above uint16) {
			*sample = above + uint16(data[i]) + uint16(data[n+i])<<8
		})
	default:
		eachAlpha(m, m.U8, r, func(i int, sample *uint8, above uint8) { *sample = above + data[i] })
	}
	return nil
}
