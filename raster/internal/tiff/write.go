package tiff

import (
	"encoding/binary"
	"hash/adler32"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/raster/internal/bands"
	"github.com/natprior/natprior/raster/internal/ifd"
)

// Output is a page to write. Write adds the fields that describe its layout to
// Dir. All pages of a file have the same byte order.
type Output struct {
	Page
	// AppendRow appends row y, in the page's encoding. Calls may overlap.
	AppendRow func(dst []byte, y int) []byte
	strips    stripList
}

// stripList keeps each write as a strip of its own.
type stripList [][]byte

func (s *stripList) Write(strip []byte) (int, error) {
	*s = append(*s, slices.Clone(strip))
	return len(strip), nil
}

// Write writes the directories and then all pages' samples in one run, which
// ImageJ expects of an uncompressed stack. The file is BigTIFF only if it must be.
func Write(w io.Writer, pages []Output) error {
	for i := range pages {
		p := &pages[i]
		p.describe()
		if p.Compressed {
			if err := p.writeStrips(&p.strips); err != nil {
				return err
			}
		}
	}
	layout := ifd.Layout{Order: pages[0].Dir.Order}
	head, size := directories(layout, pages)
	if size > math.MaxUint32 {
		layout.Big = true
		head, _ = directories(layout, pages)
	}
	_, err := w.Write(head)
	for _, p := range pages {
		if !p.Compressed && err == nil {
			err = p.writeStrips(w)
		}
		for i := 0; i < len(p.strips) && err == nil; i++ {
			_, err = w.Write(p.strips[i])
		}
	}
	return err
}

func (p *Output) rowSize() int      { return p.Encoding.Size(p.Width * p.Samples) }
func (p *Output) rowsPerStrip() int { return min(p.Height, bands.Rows(p.rowSize())) }
func (p *Output) stripCount() int   { return (p.Height-1)/p.rowsPerStrip() + 1 }

// predicts is false for the depths at which common readers lack the predictor.
func (p *Output) predicts() bool {
	return p.Compressed && (p.Encoding.Bits == 8 || p.Encoding.Bits == 16)
}

func (p *Output) describe() {
	d := p.Dir
	d.SetInts(ifd.Width, ifd.Long, int64(p.Width))
	d.SetInts(ifd.Height, ifd.Long, int64(p.Height))
	d.SetInts(ifd.RowsPerStrip, ifd.Long, int64(p.rowsPerStrip()))
	d.SetInts(ifd.Photometric, ifd.Short, int64(p.Photometric))
	d.SetInts(ifd.SamplesPerPixel, ifd.Short, int64(p.Samples))
	d.SetInts(ifd.BitsPerSample, ifd.Short, slices.Repeat([]int64{int64(p.Encoding.Bits)}, p.Samples)...)
	d.SetInts(ifd.PlanarConfig, ifd.Short, 1)
	d.SetInts(ifd.Compression, ifd.Short, uncompressed)
	if p.Compressed {
		d.SetInts(ifd.Compression, ifd.Short, deflateCompression)
	}
	if p.predicts() {
		d.SetInts(ifd.Predictor, ifd.Short, differencePredictor)
	}
	if p.Encoding.Float {
		d.SetInts(ifd.SampleFormat, ifd.Short, slices.Repeat([]int64{floatFormat}, p.Samples)...)
	}
}

// directories returns all that precedes the samples, and the size of the file.
func directories(layout ifd.Layout, pages []Output) (head []byte, size int64) {
	word := ifd.Long
	if layout.Big {
		word = ifd.Long8
	}
	dirs := make([]ifd.Dir, len(pages))
	for range 2 { // the first round finds where the samples start
		size = int64(len(head))
		for i, p := range pages {
			offsets, sizes := make([]int64, p.stripCount()), make([]int64, p.stripCount())
			for s := range sizes {
				if p.Compressed {
					sizes[s] = int64(len(p.strips[s]))
				} else {
					sizes[s] = int64(min(p.rowsPerStrip(), p.Height-s*p.rowsPerStrip()) * p.rowSize())
				}
				offsets[s], size = size, size+sizes[s]
			}
			p.Dir.SetInts(ifd.StripOffsets, word, offsets...)
			p.Dir.SetInts(ifd.StripByteCounts, word, sizes...)
			dirs[i] = p.Dir
		}
		head = layout.Encode(dirs...)
	}
	return head, size
}

func (p *Output) writeStrips(w io.Writer) error {
	return bands.Write(w, p.stripCount(), func() bands.Encoder {
		var deflater bands.Deflater
		var plain, row []byte
		return func(dst []byte, strip int) []byte {
			top := strip * p.rowsPerStrip()
			if !p.Compressed {
				return p.appendRows(dst, &row, top)
			}
			plain = p.appendRows(plain[:0], &row, top)
			dst = append(deflater.Append(append(dst, bands.ZlibHeader...), plain), bands.FinalBlock...)
			return binary.BigEndian.AppendUint32(dst, adler32.Checksum(plain))
		}
	})
}

// appendRows appends the strip that starts at row top, after prediction.
func (p *Output) appendRows(dst []byte, scratch *[]byte, top int) []byte {
	for y := top; y < min(p.Height, top+p.rowsPerStrip()); y++ {
		start := len(dst)
		if dst = p.AppendRow(dst, y); p.predicts() {
			*scratch = append((*scratch)[:0], dst[start:]...)
			addLeft(dst[start:], *scratch, p.Encoding, p.Samples, -1)
		}
	}
	return dst
}
