package raster

import (
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// Convert returns a copy with samples of the given type, on that type's full
// scale. Integer samples are rounded and clipped. Samples without data become
// NaN, or in integers a no-data value.
func (m *Image) Convert(depth Depth) *Image {
	switch depth = depth.known(); {
	case depth == m.Depth() && m.MaxValue == 0:
		return m.Clone()
	case depth <= Float32 && m.Depth() <= Float32 && m.NoData == nil && !m.negative():
		return m.remake(m.Channels, m.Alpha, depth, 0, nil)
	}
	return m.Stretch(Range{0, m.FullScale()}, depth)
}

// Stretch is Convert that takes the ends of a range for black and white.
func (m *Image) Stretch(r Range, depth Depth) *Image {
	out := m.retyped(depth.known())
	gain, black := out.FullScale()/r.Span(), r.Low
	if m.negative() && !out.negative() {
		gain, black = -gain, r.Low+r.Span()
	}
	if m.NoData != nil && !depth.Float() {
		out.NoData = new(0.)
		if (*m.NoData-black)*gain > out.FullScale()/2 {
			*out.NoData = out.FullScale()
		}
	}
	out.setMapped(m, func(v float64) float64 { return (v - black) * gain })
	return out
}

// retyped returns an image like m whose samples are zeros of the given type.
func (m *Image) retyped(depth Depth) *Image {
	out := New(m.Width, m.Height, m.Channels, m.Alpha, depth)
	out.Bands, out.Meta = m.Bands, m.Meta
	return out
}

// mapped returns the floats that f makes of m's samples.
func (m *Image) mapped(depth Depth, f func(float64) float64) *Image {
	out := m.retyped(depth)
	out.setMapped(m, f)
	return out
}

// setMapped sets m's channels to f of those of src, and its alpha to the same
// opacity. Where src has no data, so has m, if it can, and only there.
func (m *Image) setMapped(src *Image, f func(float64) float64) {
	from, to, n := src.values(), m.values(), m.Samples()
	avoid := !m.Depth().Float() && m.NoData != nil
	rows := make([][]float64, parallel.Workers(m.Height))
	parallel.For(m.Height, func(worker, y int) {
		if rows[worker] == nil {
			rows[worker] = make([]float64, m.Width)
		}
		row := rows[worker]
		for c := range n {
			src.readPrecisely(row, y, c)
			for i, v := range row {
				switch {
				case c == m.Channels:
					row[i] = v / from.high * to.high
				case !from.isData(v):
					row[i] = to.noData
				case avoid:
					row[i] = to.avoidNoData(f(v))
				default:
					row[i] = f(v)
				}
			}
			m.store().writePrecisely(run{y*m.Width*n + c, n}, row, to)
		}
	})
}

// avoidNoData returns x, or the nearest other integer if x would be stored as the no-data value.
func (v values) avoidNoData(x float64) float64 {
	switch {
	case math.RoundToEven(min(max(x, v.low), v.high)) != v.noData:
		return x
	case v.noData == v.low, x > v.noData && v.noData < v.high:
		return v.noData + 1
	}
	return v.noData - 1
}

// Grey returns the luminance, 0.299 R + 0.587 G + 0.114 B, or the mean of bands,
// at the same depth and with the same alpha. A grey image is copied.
func (m *Image) Grey() *Image {
	if m.Channels == 1 {
		return m.Clone()
	}
	if !m.RGB() || m.Depth() > Float32 || m.NoData != nil {
		return m.preciseGrey()
	}
	out := m.remake(1, m.Alpha, m.Depth(), m.MaxValue, func(planes [][]float32) {
		for i, r := range planes[0] {
			planes[0][i] = float32(0.299*r) + float32(0.587*planes[1][i]) + float32(0.114*planes[2][i])
		}
	})
	out.Meta.ICC, out.Meta.native.pngColour = nil, nil
	return out
}

func (m *Image) preciseGrey() *Image {
	out, v := m.Channel(0), m.values()
	sum, row := make([]float64, m.Width), make([]float64, m.Width)
	for y := range m.Height {
		clear(sum)
		for c := range m.Channels {
			weight := 1 / float64(m.Channels)
			m.readPrecisely(row, y, c)
			if m.RGB() {
				weight = [...]float64{0.299, 0.587, 0.114}[c]
			}
			for i, x := range row {
				sum[i] += weight * x
				if !v.isData(x) {
					sum[i] = math.NaN()
				}
			}
		}
		for i, x := range sum {
			if math.IsNaN(x) {
				sum[i] = v.noData
			}
		}
		out.store().writePrecisely(run{y * m.Width * out.Samples(), out.Samples()}, sum, v)
	}
	return out
}

// Picture returns m as grey or RGB: m itself if it has one channel or three, or
// else the colours of a TIFF without its extra channels. It is an error if the
// channels are all bands. The result may share m's samples.
func (m *Image) Picture() (*Image, error) {
	switch origin := m.Meta.native.tiff; {
	case m.Channels == 1 || m.Channels == 3:
		return m, nil
	case origin != nil && !origin.mislabelled && (m.Channels == 2 || origin.photometric == tiff.RGB):
		return m.firstChannels(), nil
	case origin != nil && origin.taggedAlpha && m.Channels == 4 && !m.Alpha &&
		m.Channel(3).Range().High == m.FullScale():
		// The fourth band is opaque in places, as alpha is.
		picture := *m
		picture.Channels, picture.Alpha, picture.Bands = 3, true, false
		return &picture, nil
	}
	return nil, fmt.Errorf("it has %d channels, which are neither grey nor RGB", m.Channels)
}

// firstChannels returns three channels, or one of two, with alpha.
func (m *Image) firstChannels() *Image {
	if m.Channels == 2 {
		return m.Channel(0)
	}
	out := m.reshaped(m.Width, m.Height, 3, m.Alpha)
	for c := range 3 {
		out.copyChannel(c, m, c)
	}
	out.Bands = false
	if m.Alpha {
		out.copyChannel(3, m, m.Channels)
	}
	return out
}

// remake passes m through float rows into a new image of another layout.
// change, if not nil, may alter each row: m's colour planes, then its opacity.
func (m *Image) remake(channels int, alpha bool, depth Depth, maxValue int, change func(planes [][]float32)) *Image {
	out := New(m.Width, m.Height, channels, alpha, depth)
	out.Bands, out.MaxValue, out.Meta = m.Bands && channels > 1, maxValue, m.Meta
	scratch := make([][][]float32, parallel.Workers(m.Height))
	for i := range scratch {
		scratch[i] = newPlanes(m.Channels+1, m.Width)
	}
	parallel.For(m.Height, func(worker, y int) {
		planes := scratch[worker]
		m.ReadRow(planes, 0, y)
		m.ReadAlpha(planes[m.Channels], 0, y)
		if change != nil {
			change(planes)
		}
		out.WriteRow(planes, 0, y)
		if alpha {
			out.WriteAlpha(planes[m.Channels], 0, y)
		}
	})
	return out
}

func newPlanes(count, length int) [][]float32 { return kernel.Rows(kernel.NewMatrix(count, length)) }
