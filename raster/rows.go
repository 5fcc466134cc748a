package raster

import (
	"slices"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
)

// ReadRow copies len(planes[0]) pixels, from (x, y) to the right, into one
// slice for each channel. Full scale becomes 1.
func (m *Image) ReadRow(planes [][]float32, x, y int) {
	switch at := (y*m.Width + x) * m.Samples(); {
	case !m.plainBytes():
		m.read(planes[:m.Channels], at)
	case m.Channels == 1:
		kernel.Widen(planes[0], m.U8[at:], fromBytes[0][0])
	default:
		kernel.SplitPixels(planes[0], planes[1], planes[2], m.U8[at:], &fromBytes)
	}
}

// ReadAlpha copies the opacity of len(dst) pixels, from (x, y) to the right.
// Opaque is 1, as is every pixel of an image without alpha.
func (m *Image) ReadAlpha(dst []float32, x, y int) {
	if !m.Alpha {
		for i := range dst {
			dst[i] = 1
		}
		return
	}
	m.read([][]float32{dst}, (y*m.Width+x)*m.Samples()+m.Channels)
}

// WriteRow is the inverse of ReadRow. Integer samples are rounded and clipped,
// floats are stored as they are, and alpha is left alone. Calls that write
// different pixels may run at the same time.
func (m *Image) WriteRow(planes [][]float32, x, y int) {
	switch at := (y*m.Width + x) * m.Samples(); {
	case !m.plainBytes():
		m.write(planes[:m.Channels], at)
	case m.Channels == 1:
		kernel.Narrow(m.U8[at:], planes[0], toBytes[0][0])
	default:
		kernel.JoinPixels(m.U8[at:], planes[0], planes[1], planes[2], &toBytes)
	}
}

// ReadRowIn is ReadRow for any range: a sample v becomes (v - r.Low) / r.Span(),
// which is computed before it is rounded to a float32, so a large offset costs
// no precision. Values outside the range are not clipped, short of ±2^60, and a
// sample that is not data reads as 0: every result is finite.
func (m *Image) ReadRowIn(r Range, planes [][]float32, x, y int) {
	at, n, scale := (y*m.Width+x)*m.Samples(), len(planes[0]), 1/r.Span()
	gain, offset := float32(scale), float32(-r.Low*scale)
	switch {
	case n == 0:
	case m.NoData == nil && m.Depth() <= Uint16 && m.onFullScale(r):
		m.ReadRow(planes, x, y)
	case !m.plainBytes() || m.NoData != nil:
		s, v := m.store(), m.values()
		for c, plane := range planes[:m.Channels] {
			s.readMapped(plane[:n], run{at + c, m.Samples()}, r.Low, scale, v)
		}
	case m.Channels == 1:
		kernel.Widen(planes[0], m.U8[at:], 1)
		kernel.Affine(planes[0], planes[0], gain, offset)
	default:
		s := rowScratches.Get().(*rowScratch)
		s.matrix = kernel.ColourMatrix{{0: gain, 3: offset}, {1: gain, 3: offset}, {2: gain, 3: offset}}
		kernel.SplitPixels(planes[0], planes[1], planes[2], m.U8[at:], &s.matrix)
		rowScratches.Put(s)
	}
}

// WriteRowIn is the inverse of ReadRowIn. Integers are rounded and saturate, and
// none becomes the no-data value. To keep samples exact, use AddRow.
func (m *Image) WriteRowIn(r Range, planes [][]float32, x, y int) {
	if m.Depth() <= Float32 && m.NoData == nil && m.onFullScale(r) {
		m.WriteRow(planes, x, y)
		return
	}
	v, row := m.values(), make([]float64, len(planes[0]))
	for c := 0; c < m.Channels && len(row) > 0; c++ {
		for i := range row {
			row[i] = r.Low + float64(planes[c][i])*r.Span()
			if !m.Depth().Float() {
				row[i] = v.avoidNoData(row[i])
			}
		}
		m.store().writePrecisely(run{(y*m.Width+x)*m.Samples() + c, m.Samples()}, row, v)
	}
}

// WriteAlpha is the inverse of ReadAlpha, for an image that has alpha.
func (m *Image) WriteAlpha(alpha []float32, x, y int) {
	m.write([][]float32{alpha}, (y*m.Width+x)*m.Samples()+m.Channels)
}

// AddRow adds change times unit to the samples of len(change[0]) pixels, from
// (x, y) to the right. change has a slice of finite numbers for each channel; to
// undo ReadRowIn's scale, unit is the range's Span. Integers are rounded and
// saturate, and a change of zero leaves any sample exact.
//
// Samples that are not data stay as they are, and none becomes such a sample.
// So do the pixels that keep marks, which is nil or a row of a [Mask]. Calls
// that change different pixels may run at the same time.
func (m *Image) AddRow(change [][]float32, unit float64, x, y int, keep []Absence) {
	at, n := (y*m.Width+x)*m.Samples(), len(change[0])
	if n == 0 {
		return
	}
	if !m.plainBytes() || m.NoData != nil || keep != nil {
		s, v := m.store(), m.values()
		for c, plane := range change[:m.Channels] {
			s.add(run{at + c, m.Samples()}, plane[:n], unit, keep, v)
		}
		return
	}
	s := rowScratches.Get().(*rowScratch)
	s.values = slices.Grow(s.values[:0], 3*n)
	sums := [3][]float32{s.values[:n], s.values[n : 2*n], s.values[2*n : 3*n]}
	if m.Channels == 1 {
		kernel.Widen(sums[0], m.U8[at:], 1)
		kernel.Axpy(sums[0], change[0], float32(unit))
		kernel.Narrow(m.U8[at:], sums[0], 1)
	} else {
		kernel.SplitPixels(sums[0], sums[1], sums[2], m.U8[at:], &identity)
		for c, sum := range sums {
			kernel.Axpy(sum, change[c], float32(unit))
		}
		kernel.JoinPixels(m.U8[at:], sums[0], sums[1], sums[2], &identity)
	}
	rowScratches.Put(s)
}

// A rowScratch holds what the kernels are given, which cannot lie on the stack.
type rowScratch struct {
	matrix kernel.ColourMatrix
	values []float32
}

var rowScratches = sync.Pool{New: func() any { return new(rowScratch) }}

var (
	fromBytes = kernel.ColourMatrix{{0: 1.0 / 255}, {1: 1.0 / 255}, {2: 1.0 / 255}}
	toBytes   = kernel.ColourMatrix{{0: 255}, {1: 255}, {2: 255}}
	identity  = kernel.ColourMatrix{{0: 1}, {1: 1}, {2: 1}}
)

// plainBytes reports whether m has the layout that the vector kernels handle.
func (m *Image) plainBytes() bool {
	return m.U8 != nil && !m.Alpha && m.MaxValue == 0 && (m.Channels == 1 || m.Channels == 3)
}

// read fills plane c from sample number at+c and those whole pixels after it.
func (m *Image) read(planes [][]float32, at int) {
	n, s, scale := len(planes[0]), m.store(), float32(1/m.FullScale())
	for c := 0; c < len(planes) && n > 0; c++ {
		s.read(planes[c][:n], run{at + c, m.Samples()}, scale)
	}
}

// write is the inverse of read.
func (m *Image) write(planes [][]float32, at int) {
	n, s, v := len(planes[0]), m.store(), m.values()
	for c := 0; c < len(planes) && n > 0; c++ {
		s.write(run{at + c, m.Samples()}, planes[c][:n], float32(v.high), v)
	}
}

// readPrecisely sets dst to the samples of one channel of a row.
func (m *Image) readPrecisely(dst []float64, y, channel int) {
	m.store().readPrecisely(dst, run{y*m.Width*m.Samples() + channel, m.Samples()})
}

// eachRow passes the samples of one channel to use, row by row.
func (m *Image) eachRow(channel int, use func(y int, row []float64)) {
	row := make([]float64, m.Width)
	for y := range m.Height {
		m.readPrecisely(row, y, channel)
		use(y, row)
	}
}
