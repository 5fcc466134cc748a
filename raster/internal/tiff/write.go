package tiff

import (
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/raster/internal/bands"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/spool"
)

// Output is a page to write. The Writer adds the fields that describe its
// layout to Dir. All pages of a file have the same byte order.
type Output struct {
	Page
	// Memory holds the samples, interleaved.
	Memory []byte
}

// A Writer writes the pages of a file one after another, and never seeks.
//
// Uncompressed pages that are all alike follow each other in one run, as ImageJ
// expects of a stack, with the first directory before them and the others
// after. Otherwise each page has its directory before it.
type Writer struct {
	Out io.Writer
	// Pages is how many there will be. Unless they are Alike, Bytes bounds the
	// size of all their samples.
	Pages int
	Alike bool
	Bytes float64

	layout  ifd.Layout
	written int
	at      int64 // the bytes written so far
	// In one run, each page has runPage bytes, and the directories that wait in
	// tail go to runEnd.
	runPage, runEnd int64
	tail            spool.Spool
}

// directoryAllowance is the room that a file must have for each page's
// directory, if it is not to be BigTIFF.
const directoryAllowance = 16 << 10

// lzwGrowth is the most that LZW lengthens data: to 12 bits a byte.
const lzwGrowth = 1.5

// WritePage writes the next page. The file is whole after the last.
func (w *Writer) WritePage(p Output) error {
	if w.runPage > 0 {
		p.Compressed = false
		if p.Size() != w.runPage {
			return errors.New("the pages of the stack differ in size")
		}
	}
	p.describe()
	var strips stripList
	if p.Compressed {
		if err := p.writeStrips(&strips); err != nil {
			return err
		}
	}
	sizes, size := p.stripSizes(strips)
	if w.written == 0 {
		w.plan(&p, sizes, size)
	}
	w.written++
	if err := w.writeDirectory(&p, sizes, size); err != nil {
		return err
	}
	for _, strip := range strips {
		if _, err := w.Out.Write(strip); err != nil {
			return err
		}
	}
	if !p.Compressed {
		if err := p.writeStrips(w.Out); err != nil {
			return err
		}
	}
	return w.endPage(size)
}

// plan chooses the layout. The file is BigTIFF only if it may need to be.
func (w *Writer) plan(p *Output, sizes []int64, size int64) {
	w.layout.Order = p.Dir.Order
	rest := w.Bytes
	if w.Alike {
		rest = float64(w.Pages-1) * float64(p.Size())
	}
	if p.method() == lzwCompression {
		rest *= lzwGrowth
	}
	total := float64(w.directory(p, 0, 0, sizes).End()+size) + rest + float64(w.Pages-1)*directoryAllowance
	w.layout.Big = total > math.MaxUint32
	if w.Alike && !p.Compressed {
		w.runPage = size
	}
}

// directory returns p's directory at the given offset, for strips that follow each other from start on.
func (w *Writer) directory(p *Output, offset, start int64, sizes []int64) *ifd.Block {
	offsets := make([]int64, len(sizes))
	for i, size := range sizes {
		offsets[i], start = start, start+size
	}
	p.Dir.SetInts(ifd.StripOffsets, w.layout.Word(), offsets...)
	p.Dir.SetInts(ifd.StripByteCounts, w.layout.Word(), sizes...)
	return w.layout.Block(offset, p.Dir)
}

func (w *Writer) writeDirectory(p *Output, sizes []int64, size int64) error {
	var block *ifd.Block
	var next int64
	out := w.Out
	if w.runPage > 0 && w.written > 1 {
		block, out = w.directory(p, w.runEnd+w.tail.Size(), w.at, sizes), &w.tail
		next = block.End()
	} else {
		block = w.directory(p, w.at, w.directory(p, w.at, 0, sizes).End(), sizes)
		w.at = block.End()
		next = even(w.at + max(size, w.runPage*int64(w.Pages)))
		w.runEnd = next
	}
	if !w.layout.Big && next > math.MaxUint32 {
		return errors.New("the pages' metadata takes the file past the 4 GB of a classic TIFF")
	}
	if w.written < w.Pages {
		block.SetNext(next)
	}
	_, err := out.Write(block.Bytes)
	return err
}

// endPage writes what follows the samples of a page.
func (w *Writer) endPage(size int64) error {
	w.at += size
	if last := w.written == w.Pages; w.runPage > 0 && !last || last && w.tail.Size() == 0 {
		return nil
	}
	padding := make([]byte, w.at%2)
	w.at = even(w.at)
	_, err := w.Out.Write(padding)
	if err == nil && w.tail.Size() > 0 {
		_, err = io.Copy(w.Out, w.tail.Reader())
	}
	return err
}

// Close frees what the Writer holds.
func (w *Writer) Close() error { return w.tail.Close() }

func even(offset int64) int64 { return offset + offset%2 }

// stripList keeps each write as a strip of its own.
type stripList [][]byte

func (s *stripList) Write(strip []byte) (int, error) {
	*s = append(*s, slices.Clone(strip))
	return len(strip), nil
}

func (p *Output) rowsPerStrip() int   { return min(p.Height, bands.Rows(p.rowSize())) }
func (p *Output) stripsPerPlane() int { return (p.Height-1)/p.rowsPerStrip() + 1 }

// rows returns the plane of a strip, its first row and the row after its last.
func (p *Output) rows(strip int) (plane, top, bottom int) {
	top = strip % p.stripsPerPlane() * p.rowsPerStrip()
	return strip / p.stripsPerPlane(), top, min(p.Height, top+p.rowsPerStrip())
}

func (p *Output) stripSizes(compressed stripList) (sizes []int64, total int64) {
	sizes = make([]int64, p.stripsPerPlane()*p.planes())
	for i := range sizes {
		_, top, bottom := p.rows(i)
		sizes[i] = int64(bottom-top) * int64(p.rowSize())
		if p.Compressed {
			sizes[i] = int64(len(compressed[i]))
		}
		total += sizes[i]
	}
	return sizes, total
}

// method returns the compression. Bytes shrink well only as differences, which
// ImageJ before 1.54 undoes only after LZW. Deeper samples grow under LZW.
func (p *Output) method() int {
	switch {
	case !p.Compressed:
		return uncompressed
	case p.Encoding.Bits == 8:
		return lzwCompression
	}
	return deflateCompression
}

func (p *Output) describe() {
	d := p.Dir
	each := func(v int) []int64 { return slices.Repeat([]int64{int64(v)}, p.Samples) }
	d.SetInts(ifd.Width, ifd.Long, int64(p.Width))
	d.SetInts(ifd.Height, ifd.Long, int64(p.Height))
	d.SetInts(ifd.RowsPerStrip, ifd.Long, int64(p.rowsPerStrip()))
	d.SetInts(ifd.Photometric, ifd.Short, int64(p.Photometric))
	d.SetInts(ifd.SamplesPerPixel, ifd.Short, int64(p.Samples))
	d.SetInts(ifd.BitsPerSample, ifd.Short, each(p.Encoding.Bits)...)
	d.SetInts(ifd.PlanarConfig, ifd.Short, int64(min(p.planes(), separatePlanes)))
	d.SetInts(ifd.Compression, ifd.Short, int64(p.method()))
	if p.method() == lzwCompression {
		d.SetInts(ifd.Predictor, ifd.Short, differencePredictor)
	}
	if p.Encoding.Float {
		d.SetInts(ifd.SampleFormat, ifd.Short, each(floatFormat)...)
	} else if p.Encoding.Signed {
		d.SetInts(ifd.SampleFormat, ifd.Short, each(signedFormat)...)
	}
}

func (p *Output) writeStrips(w io.Writer) error {
	if !p.Compressed && !p.Planar && p.Encoding.Verbatim() {
		_, err := w.Write(p.Memory)
		return err
	}
	return bands.Write(w, p.stripsPerPlane()*p.planes(), func() bands.Encoder {
		var deflater bands.Deflater
		var lzw *lzwEncoder
		var plain, differences []byte
		return func(dst []byte, strip int) []byte {
			if !p.Compressed {
				return p.appendRows(dst, strip)
			}
			plain = p.appendRows(plain[:0], strip)
			if p.method() == deflateCompression {
				dst = append(deflater.Append(append(dst, bands.ZlibHeader...), plain), bands.FinalBlock...)
				return binary.BigEndian.AppendUint32(dst, adler32.Checksum(plain))
			}
			differences = slices.Grow(differences[:0], len(plain))[:len(plain)]
			if lzw == nil {
				lzw = new(lzwEncoder)
			}
			for at := 0; at < len(plain); at += p.rowSize() {
				addLeft(differences[at:], plain[at:at+p.rowSize()], p.Encoding, p.Samples/p.planes(), -1)
			}
			return lzw.append(dst, differences)
		}
	})
}

func (p *Output) appendRows(dst []byte, strip int) []byte {
	plane, top, bottom := p.rows(strip)
	count := p.Width * p.Samples
	for y := top; y < bottom; y++ {
		dst = p.Encoding.Append(dst, p.Memory, y*count+plane, p.planes(), count/p.planes())
	}
	return dst
}
