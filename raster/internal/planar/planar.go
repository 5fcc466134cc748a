// Package planar turns subsampled planes of bytes, as lossy codecs store them,
// into interleaved pixels.
package planar

import (
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// BT.601's weights of red and blue in luma, and the scales that they give to
// the colour differences.
const (
	red, blue = 0.299, 0.114
	green     = 1 - red - blue
	crScale   = 2 * (1 - red)
	cbScale   = 2 * (1 - blue)
)

// ToYCbCr maps RGB bytes to JPEG's luma and chroma, each centred on zero.
var ToYCbCr = kernel.ColourMatrix{
	{red, green, blue, -128},
	{-red / cbScale, -green / cbScale, 0.5, 0},
	{0.5, -green / crScale, -blue / crScale, 0},
}

// The ways in which three planes give RGB.
var (
	RGB          = kernel.ColourMatrix{{0: 1}, {1: 1}, {2: 1}}
	FullRange    = fromYCbCr(0, 255, 255)
	LimitedRange = fromYCbCr(16, 219, 224)
)

func fromYCbCr(black, lumaRange, chromaRange float32) (m kernel.ColourMatrix) {
	luma, chroma := 255/lumaRange, 255/chromaRange
	for i, w := range [3][2]float32{{0, crScale}, {-cbScale * blue / green, -crScale * red / green}, {cbScale, 0}} {
		m[i] = [4]float32{luma, w[0] * chroma, w[1] * chroma, -black*luma - 128*(w[0]+w[1])*chroma}
	}
	return m
}

// Plane is one component of an image.
type Plane struct {
	// A sample covers Across × Down pixels.
	Across, Down int
	// Rows returns the rows of samples from top to just before bottom. It may
	// keep them in *scratch, which belongs to the calling goroutine.
	Rows func(top, bottom int, scratch *[]uint8) (pix []uint8, stride int)
}

// Stored returns a plane whose samples are all in memory.
func Stored(pix []uint8, stride, across, down int) Plane {
	return Plane{across, down, func(top, _ int, _ *[]uint8) ([]uint8, int) { return pix[top*stride:], stride }}
}

// bandRows trades the rows that neighbouring bands both fetch against cache.
const bandRows = 128

// Interleave returns pixels with a sample from each plane. The first three
// planes, if there are as many, go through the matrix. As in libjpeg and
// libwebp, planes of half the resolution are interpolated and coarser ones
// repeated.
func Interleave(width, height int, planes []Plane, matrix *kernel.ColourMatrix) []uint8 {
	n := len(planes)
	pix := make([]uint8, width*height*n)
	bands := (height + bandRows - 1) / bandRows
	workers := make([][]enlarger, parallel.Workers(bands))
	parallel.For(bands, func(worker, band int) {
		if workers[worker] == nil {
			for _, p := range planes {
				workers[worker] = append(workers[worker], newEnlarger(p, width, height))
			}
		}
		e, top, bottom := workers[worker], band*bandRows, min(height, (band+1)*bandRows)
		for c := range e {
			e[c].fetch(top, bottom)
		}
		bytes := make([]uint8, 3*width)
		for y := top; y < bottom; y++ {
			interleaveRow(pix[y*width*n:][:width*n], e, y, matrix, bytes)
		}
	})
	return pix
}

func interleaveRow(dst []uint8, e []enlarger, y int, matrix *kernel.ColourMatrix, bytes []uint8) {
	n := len(e)
	switch n {
	case 1:
		kernel.Narrow(dst, e[0].row(y), 1)
		return
	case 3:
		kernel.JoinPixels(dst, e[0].row(y), e[1].row(y), e[2].row(y), matrix)
		return
	}
	c := 0
	if n > 3 {
		interleaveRow(bytes, e[:3], y, matrix, nil)
		for x := range len(dst) / n {
			*(*[3]uint8)(dst[x*n:]) = [3]uint8(bytes[3*x:])
		}
		c = 3
	}
	for ; c < n; c++ {
		kernel.Narrow(bytes, e[c].row(y), 1)
		for x := range len(dst) / n {
			dst[x*n+c] = bytes[x]
		}
	}
}

// An enlarger gives the rows of one plane at the image's resolution.
type enlarger struct {
	Plane
	width, rows int // of the image, and of the plane
	pix         []uint8
	top, stride int
	scratch     []uint8
	near        []float32 // with room for one more sample at each end
	far, wide   []float32
}

func newEnlarger(p Plane, width, height int) enlarger {
	columns := (width + p.Across - 1) / p.Across
	return enlarger{
		Plane: p, width: width, rows: (height + p.Down - 1) / p.Down,
		near: make([]float32, columns+2), far: make([]float32, columns), wide: make([]float32, width+3),
	}
}

// fetch prepares the image's rows from top to just before bottom.
func (e *enlarger) fetch(top, bottom int) {
	margin := min(e.Down-1, 1)
	e.top = max(0, top/e.Down-margin)
	e.pix, e.stride = e.Rows(e.top, min(e.rows, (bottom-1)/e.Down+1+margin), &e.scratch)
}

func (e *enlarger) row(y int) []float32 {
	columns := len(e.far)
	samples := e.near[1 : 1+columns]
	kernel.Widen(samples, e.pix[(y/e.Down-e.top)*e.stride:], 1)
	smooth := e.Across <= 2 && e.Down <= 2
	if smooth && e.Down == 2 {
		other := min(max(y/2+y%2*2-1, 0), e.rows-1)
		kernel.Widen(e.far, e.pix[(other-e.top)*e.stride:], 1)
		kernel.Combine(samples, samples, e.far, 0.75, 0.25)
	}
	switch {
	case e.Across == 1:
		return samples
	case smooth:
		e.near[0], e.near[columns+1] = samples[0], samples[columns-1]
		kernel.Stretch(e.wide[:2*columns+2], e.near)
		return e.wide[1 : 1+e.width]
	}
	for x := range e.width {
		e.wide[x] = samples[x/e.Across]
	}
	return e.wide[:e.width]
}
