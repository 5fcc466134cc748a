package codec

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"reflect"

	"github.com/natprior/natprior/raster"
)

// maxMetadata limits the bytes of all metadata together.
const maxMetadata = 64 << 20

func deflate(data []byte) []byte {
	// The level is valid, and writing to a buffer cannot fail.
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

// packMetadata returns the metadata section, or nil if there is nothing to keep.
func packMetadata(m raster.Metadata) ([]byte, error) {
	if m.Orientation < 2 || m.Orientation > 8 {
		m.Orientation = 0
	}
	if !usableResolution(m.Resolution) {
		m.Resolution = raster.Resolution{}
	}
	if reflect.ValueOf(m).IsZero() {
		return nil, nil
	}
	data := []byte{byte(m.Orientation), byte(m.Resolution.Unit)}
	data = binary.LittleEndian.AppendUint64(data, math.Float64bits(m.Resolution.X))
	data = binary.LittleEndian.AppendUint64(data, math.Float64bits(m.Resolution.Y))
	for _, block := range metadataBlocks(&m) {
		data = append(binary.AppendUvarint(data, uint64(len(*block))), *block...)
	}
	if len(data) > maxMetadata {
		return nil, fmt.Errorf("its metadata takes %d bytes, over the limit of %d", len(data), maxMetadata)
	}
	return deflate(data), nil
}

func metadataBlocks(m *raster.Metadata) []*[]byte { return []*[]byte{&m.ICC, &m.EXIF, &m.XMP, &m.IPTC} }

func usableResolution(r raster.Resolution) bool {
	return min(r.X, r.Y) > 0 && max(r.X, r.Y) < math.Inf(1) && r.Unit >= raster.NoUnit && r.Unit <= raster.Centimetre
}

// Alpha is stored as each sample less the one above it in the tile, modulo the
// range of a sample: all low bytes, then all high bytes if there are any.

// eachAlpha visits the alpha samples in r with the sample above each, or zero.
func eachAlpha[T uint8 | uint16](m *raster.Image, samples []T, r image.Rectangle, visit func(i int, sample *T, above T)) {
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

func packAlpha(m *raster.Image, r image.Rectangle) []byte {
	n := r.Dx() * r.Dy()
	if m.Depth() == raster.Uint8 {
		data := make([]byte, n)
		eachAlpha(m, m.U8, r, func(i int, sample *uint8, above uint8) { data[i] = *sample - above })
		return deflate(data)
	}
	data := make([]byte, 2*n)
	eachAlpha(m, m.U16, r, func(i int, sample *uint16, above uint16) {
		data[i], data[n+i] = byte(*sample-above), byte((*sample-above)>>8)
	})
	return deflate(data)
}
