package raster

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"image"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/natprior/natprior/raster/internal/fault"
)

// PNG's pixels are read here because image/png takes twice as long: it uses one
// processor, and holds the image a second time, as RGBA.

// The filters that a row can have.
const (
	noFilter = iota
	leftFilter
	aboveFilter
	averageFilter
	paethFilter
)

// A pngPass holds every step-th pixel from first on.
type pngPass struct{ first, step image.Point }

// pngPasses has the passes of each method of interlacing: none, and Adam7.
var pngPasses = [2][]pngPass{{
	{image.Pt(0, 0), image.Pt(1, 1)},
}, {
	{image.Pt(0, 0), image.Pt(8, 8)}, {image.Pt(4, 0), image.Pt(8, 8)},
	{image.Pt(0, 4), image.Pt(4, 8)}, {image.Pt(2, 0), image.Pt(4, 4)},
	{image.Pt(0, 2), image.Pt(2, 4)}, {image.Pt(1, 0), image.Pt(2, 2)},
	{image.Pt(0, 1), image.Pt(1, 2)},
}}

// inflatedBand is how many bytes go from one processor to the other at once. It
// trades the cost of waking a processor against cache.
const inflatedBand = 1 << 17

// readImage inflates the data on one processor and unfilters it on another.
func (f *pngFile) readImage(file io.ReaderAt, info Info, report *omissions) (*Image, error) {
	encoding, n := f.encoding()
	bandSize := min(info.Height*(1+encoding.Size(info.Width*n)), inflatedBand)
	r, w := io.Pipe()
	var inflating sync.WaitGroup
	inflating.Go(func() { w.CloseWithError(f.inflate(bufio.NewWriterSize(w, bandSize), file)) })
	defer inflating.Wait()
	defer r.Close()

	rows, m := bufio.NewReaderSize(r, bandSize), info.holding(encoding, info.Width*info.Height*n, math.MaxUint16)
	for _, pass := range pngPasses[f.header[12]] {
		if err := f.readPass(m.store().bytes(), rows, pass, info); err != nil {
			return nil, err
		}
	}
	// Like libpng, pass over surplus data, and over a cut that spares every pixel.
	surplus, err := io.Copy(io.Discard, rows)
	if err != nil && err != fault.ErrTruncated {
		return nil, err
	}
	report.omitIf(surplus > 0, "data after the end of the image")
	switch {
	case f.header[9]&pngPalette != 0, encoding.Bits < 8:
		m.U8 = f.lookUp(m.U8, info)
	case f.transparency != nil:
		m.U8, m.U16 = withColourKey(m.U8, f.transparency), withColourKey(m.U16, f.transparency)
	}
	return m, nil
}

// inflate writes the filtered rows to w, and checks every checksum.
func (f *pngFile) inflate(w *bufio.Writer, file io.ReaderAt) error {
	const bufferSize = 1 << 16
	chunks := &dataChunks{r: bufio.NewReaderSize(io.NewSectionReader(file, f.dataStart, f.dataEnd-f.dataStart),
		bufferSize)}
	z, err := zlib.NewReader(bufio.NewReaderSize(chunks, bufferSize))
	if err == nil {
		_, err = io.Copy(w, z)
	}
	// The chunks' checksums vouch for data whose own was computed wrongly.
	if err == nil || err == zlib.ErrChecksum {
		_, err = io.Copy(io.Discard, chunks)
	}
	return cmp.Or(chunks.damage, fault.Corrupt(err), w.Flush())
}

// dataChunks reads the content of a run of IDAT chunks.
type dataChunks struct {
	r      *bufio.Reader
	left   int64  // bytes in the present chunk
	sum    uint32 // of it so far
	inside bool
	damage error
}

func (c *dataChunks) Read(p []byte) (int, error) {
	for c.left == 0 && c.damage == nil {
		if err := c.next(); err != nil {
			return 0, err
		}
	}
	if c.damage != nil {
		return 0, c.damage
	}
	n, err := c.r.Read(p[:min(int64(len(p)), c.left)])
	c.left, c.sum = c.left-int64(n), crc32.Update(c.sum, crc32.IEEETable, p[:n])
	return n, err
}

// next passes the checksum of a chunk, or else the head of the next one.
func (c *dataChunks) next() error {
	var word [8]byte
	if c.inside = !c.inside; !c.inside {
		_, err := io.ReadFull(c.r, word[:4])
		if err == nil && binary.BigEndian.Uint32(word[:]) != c.sum {
			c.damage = fault.Broken("the checksum of the image data is wrong")
		}
		return err
	}
	if _, err := io.ReadFull(c.r, word[:]); err != nil {
		c.inside = false
		return err
	}
	if string(word[4:]) != "IDAT" {
		c.damage = fault.Broken("another chunk interrupts the image data")
	}
	c.left, c.sum = int64(binary.BigEndian.Uint32(word[:])), crc32.ChecksumIEEE(word[4:])
	return nil
}

func (f *pngFile) readPass(samples []byte, r io.Reader, pass pngPass, info Info) error {
	encoding, n := f.encoding()
	width, pixel := (info.Width-pass.first.X+pass.step.X-1)/pass.step.X, encoding.Size(n)
	// Both rows start with a pixel of zeros, which is left of the image.
	row, above := make([]byte, pixel+encoding.Size(width*n)), make([]byte, pixel+encoding.Size(width*n))
	for y := pass.first.Y; y < info.Height && width > 0; y += pass.step.Y {
		if _, err := io.ReadFull(r, row[pixel-1:]); err == io.EOF || err == io.ErrUnexpectedEOF {
			return fault.Broken("it holds fewer pixels than its header says")
		} else if err != nil {
			return err
		}
		filter := row[pixel-1]
		row[pixel-1] = 0
		if filter > paethFilter {
			return fault.Broken("a row has the unknown filter %d", filter)
		}
		unfilter(filter, row[pixel:], row, above[pixel:], above)
		at := (y*info.Width + pass.first.X) * n
		if n == 1 || pass.step.X == 1 {
			encoding.Unpack(samples, at, pass.step.X, width*n, row[pixel:])
		} else {
			for x := range width {
				encoding.Unpack(samples, at+x*pass.step.X*n, 1, n, row[(1+x)*pixel:])
			}
		}
		row, above = above, row
	}
	return nil
}

// unfilter adds to each byte of x the filter's prediction from its neighbours.
// left is x itself, from one pixel earlier.
func unfilter(filter byte, x, left, above, corner []byte) {
	left, above, corner = left[:len(x)], above[:len(x)], corner[:len(x)]
	switch filter {
	case leftFilter:
		for i := range x {
			x[i] += left[i]
		}
	case aboveFilter:
		for i := range x {
			x[i] += above[i]
		}
	case averageFilter:
		for i := range x {
			x[i] += byte((int(left[i]) + int(above[i])) >> 1)
		}
	case paethFilter:
		for i := range x {
			x[i] += byte(paeth(int(left[i]), int(above[i]), int(corner[i])))
		}
	}
}

// paeth returns the one of a, b and c that is nearest to a + b - c. With the
// distances multiplied out, that takes two comparisons and no branch.
func paeth(a, b, c int) int {
	low, high, bound := min(a, b), max(a, b), 3*c-a-b
	if high <= bound {
		c = low
	}
	if bound <= low {
		c = high
	}
	return c
}

// lookUp returns the samples for indices into the palette, or for greys of under
// eight bits. An index outside the palette is black.
func (f *pngFile) lookUp(indices []uint8, info Info) []uint8 {
	colours, opacities := f.colours(), slices.Repeat([]uint8{255}, 256)
	if f.header[9]&pngPalette != 0 {
		copy(opacities, f.transparency)
	} else {
		colours = make(palette[uint8], 1<<f.header[8])
		for i := range colours {
			colours[i][0] = uint8(i * 255 / (len(colours) - 1))
		}
		if info.Alpha {
			opacities[f.transparency[1]] = 0
		}
	}
	if info.Alpha {
		pairs := make([]uint8, 2*len(indices))
		for i, index := range indices {
			pairs[2*i], pairs[2*i+1] = index, opacities[index]
		}
		indices = pairs
	}
	return lookUp(colours, info, indices, 1)
}

// withColourKey adds alpha to pixels, of which those of one colour are
// transparent. key has two bytes for each sample of that colour.
func withColourKey[T uint8 | uint16](pixels []T, key []byte) []T {
	if pixels == nil {
		return nil
	}
	var colour []T
	for sample := range slices.Chunk(key, 2) {
		colour = append(colour, T(binary.BigEndian.Uint16(sample)))
	}
	out := make([]T, 0, len(pixels)+len(pixels)/len(colour))
	for pixel := range slices.Chunk(pixels, len(colour)) {
		alpha := ^T(0)
		if slices.Equal(pixel, colour) {
			alpha = 0
		}
		out = append(append(out, pixel...), alpha)
	}
	return out
}
