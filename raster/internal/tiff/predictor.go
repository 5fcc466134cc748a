package tiff

import (
	"encoding/binary"

	"github.com/natprior/natprior/raster/internal/packed"
)

const (
	noPredictor         = 1
	differencePredictor = 2
	floatPredictor      = 3
)

// unpredict undoes a predictor on a row whose pixels have the given number of
// samples. It returns the samples, in row or in spare, and their encoding.
func unpredict(row, spare []byte, predictor int, e packed.Encoding, samples int) ([]byte, packed.Encoding) {
	switch predictor {
	case differencePredictor:
		addLeft(row, row, e, samples, 1)
	case floatPredictor:
		// The row holds every sample's highest byte, then every second highest…
		addLeft(row, row, packed.Encoding{Bits: 8}, samples, 1)
		size := e.Bits / 8
		count := len(row) / size
		for b := range size {
			for i, v := range row[b*count:][:count] {
				spare[i*size+b] = v
			}
		}
		row, e.Order = spare, binary.BigEndian
	}
	return row, e
}

// addLeft sets dst to src plus sign times the same sample of the pixel to the
// left. In place and with a sign of 1, it gives running sums.
func addLeft(dst, src []byte, e packed.Encoding, samples, sign int) {
	pixel := samples * e.Bits / 8
	copy(dst, src[:pixel])
	dst, src, left := dst[pixel:len(src)], src[pixel:], src[:len(src)-pixel]
	switch o := e.Order; {
	case e.Bits == 8:
		for i := range dst {
			dst[i] = src[i] + uint8(sign)*left[i]
		}
	case e.Bits == 16 && o == binary.LittleEndian:
		for i := 0; i+2 <= len(dst); i += 2 {
			o := binary.LittleEndian // the usual case, without indirect calls
			o.PutUint16(dst[i:], o.Uint16(src[i:])+uint16(sign)*o.Uint16(left[i:]))
		}
	case e.Bits == 16:
		for i := 0; i < len(dst); i += 2 {
			o.PutUint16(dst[i:], o.Uint16(src[i:])+uint16(sign)*o.Uint16(left[i:]))
		}
	case e.Bits == 32:
		for i := 0; i < len(dst); i += 4 {
			o.PutUint32(dst[i:], o.Uint32(src[i:])+uint32(sign)*o.Uint32(left[i:]))
		}
	case e.Bits == 64:
		for i := 0; i < len(dst); i += 8 {
			o.PutUint64(dst[i:], o.Uint64(src[i:])+uint64(sign)*o.Uint64(left[i:]))
		}
	}
}
