package y4m

import (
	"encoding/binary"
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// A Frame is as a stream holds it: its Line, and then its Data.
type Frame struct {
	Header
	Layout
	Line string
	// Data has the planes one after another. Samples of more than 8 bits take two bytes, the low one first.
	Data []byte
}

func (f *Frame) sampleBytes() int { return (f.Bits + 7) / 8 }

func (f *Frame) chromaSize() image.Point {
	return image.Pt((f.Width+f.Across-1)/f.Across, (f.Height+f.Down-1)/f.Down)
}

// A plane is the stored samples of one, with those that stand for 0 and for a difference of 1.
type plane struct {
	size       image.Point
	data       []byte
	zero, unit float32
}

// planes returns luma, and any Cb and Cr.
func (f *Frame) planes() []plane {
	size, luma := f.chromaSize(), f.Width*f.Height*f.sampleBytes()
	planes := []plane{{image.Pt(f.Width, f.Height), f.Data[:luma], float32(f.Black), float32(f.White - f.Black)}}
	unit, n := float32(f.White), size.X*size.Y*f.sampleBytes()
	if !f.FullRange {
		unit = float32(int(224) << (f.Bits - 8))
	}
	for c := range min(f.Planes, 2) {
		planes = append(planes, plane{size, f.Data[luma+c*n:][:n], float32(int(1) << (f.Bits - 1)), unit})
	}
	return planes
}

// A stream does not say which matrix its colours go by. Any will do that is undone again, and these
// are the weights of red and blue in BT.601.
const red, blue = 0.299, 0.114

// Picture returns the frame as RGB or grey in floats, with black at 0 and white at 1 and nothing
// clipped. SetPicture gives the same frame back from it.
func (f *Frame) Picture() *raster.Image {
	var full []kernel.Matrix
	for c, p := range f.planes() {
		m := kernel.NewMatrix(p.size.Y, p.size.X)
		if f.Bits == 8 {
			kernel.Widen(m.Data, p.data, 1)
		}
		for i := 0; i < len(m.Data) && f.Bits > 8; i++ {
			m.Data[i] = float32(binary.LittleEndian.Uint16(p.data[2*i:]))
		}
		kernel.Affine(m.Data, m.Data, 1/p.unit, -p.zero/p.unit)
		if c > 0 {
			m = enlargeRows(enlargeRows(m.Transpose(), f.Across, f.Width).Transpose(), f.Down, f.Height)
		}
		full = append(full, m)
	}
	img := raster.New(f.Width, f.Height, len(full), false, raster.Float32)
	if len(full) == 1 {
		copy(img.F32, full[0].Data)
		return img
	}
	for i, y := range full[0].Data {
		r, b := y+2*(1-red)*full[2].Data[i], y+2*(1-blue)*full[1].Data[i]
		img.F32[3*i], img.F32[3*i+1], img.F32[3*i+2] = r, (y-red*r-blue*b)*(1/(1-red-blue)), b
	}
	return img
}

// SetPicture replaces luma and chroma by those of an image of the kind that Picture returns.
func (f *Frame) SetPicture(img *raster.Image) {
	planes := f.planes()
	full := make([]kernel.Matrix, len(planes))
	for c := range full {
		full[c] = kernel.NewMatrix(f.Height, f.Width)
	}
	if len(full) == 1 {
		copy(full[0].Data, img.F32)
	}
	for i := 0; i < len(full[0].Data) && len(full) > 1; i++ {
		r, g, b := img.F32[3*i], img.F32[3*i+1], img.F32[3*i+2]
		y := red*r + (1-red-blue)*g + blue*b
		full[0].Data[i], full[1].Data[i], full[2].Data[i] = y, (b-y)*(0.5/(1-blue)), (r-y)*(0.5/(1-red))
	}
	for c, p := range planes {
		m := full[c]
		if c > 0 {
			m = reduceRows(reduceRows(m, f.Down).Transpose(), f.Across).Transpose()
		}
		kernel.Affine(m.Data, m.Data, p.unit, p.zero)
		if f.Bits == 8 {
			kernel.Narrow(p.data, m.Data, 1)
			continue
		}
		kernel.Clamp(m.Data, m.Data, 0, float32(int(1)<<f.Bits-1))
		for i, v := range m.Data {
			binary.LittleEndian.PutUint16(p.data[2*i:], uint16(v+0.5))
		}
	}
}

// reduceRows returns the means of each factor rows.
func reduceRows(m kernel.Matrix, factor int) kernel.Matrix {
	means := kernel.NewMatrix((m.Rows+factor-1)/factor, m.Cols)
	for y := range m.Rows {
		kernel.Axpy(means.Row(y/factor), m.Row(y), 1/float32(min(factor, m.Rows-y/factor*factor)))
	}
	return means
}

// enlargeRows interpolates so many rows between those of m, such that reduceRows gives m again.
func enlargeRows(m kernel.Matrix, factor, rows int) kernel.Matrix {
	if factor == 1 {
		return m
	}
	large := kernel.NewMatrix(rows, m.Cols)
	for y := range rows {
		at := min(max((float32(y)+0.5)/float32(factor)-0.5, 0), float32(m.Rows-1))
		above := int(at)
		kernel.Combine(large.Row(y), m.Row(above), m.Row(min(above+1, m.Rows-1)), 1-at+float32(above),
			at-float32(above))
	}
	excess := reduceRows(large, factor)
	kernel.Axpy(excess.Data, m.Data, -1)
	for y := range rows {
		kernel.Axpy(large.Row(y), excess.Row(y/factor), -1)
	}
	return large
}
