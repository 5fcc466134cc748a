package denoise

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// faintestVisible is the opacity, against the image's highest, below which a
// pixel counts as hidden. Editors leave any colour at all under such pixels.
const faintestVisible = 1. / 20

// maxValue separates data from the huge numbers that mark missing floats.
const maxValue = 1e30

// source is an image as the denoiser sees it: with each hidden pixel replaced
// by a visible one nearby. Hidden pixels are those that are transparent or not
// finite.
type source struct {
	*raster.Image
	original *raster.Image
	hidden   []bool  // by pixel; nil if none is
	peak     float64 // the largest magnitude of a float sample; 0 for integers
	surveys  [pyramid.Levels][]*window
}

func newSource(img *raster.Image) *source {
	s := &source{Image: img, original: img}
	hide := func(pixel int) {
		if s.hidden == nil {
			s.hidden = make([]bool, img.Width*img.Height)
		}
		s.hidden[pixel] = true
	}
	for i, v := range img.F32 {
		if !(-maxValue <= v && v <= maxValue) {
			hide(i / img.Samples())
		}
	}
	if img.Alpha {
		var highest float32
		eachAlpha(img, func(_ int, alpha float32) {
			if alpha > highest {
				highest = min(alpha, 1)
			}
		})
		eachAlpha(img, func(pixel int, alpha float32) {
			if alpha <= highest*faintestVisible {
				hide(pixel)
			}
		})
	}
	if s.hidden != nil {
		s.Image = img.Clone()
		s.fill()
	}
	var peak float32
	for pixel := range slices.Chunk(s.F32, s.Samples()) {
		for _, v := range pixel[:s.Channels] {
			if v > peak || -v > peak {
				peak = max(v, -v)
			}
		}
	}
	s.peak = float64(peak)
	return s
}

func eachAlpha(img *raster.Image, f func(pixel int, alpha float32)) {
	row := make([]float32, img.Width)
	for y := range img.Height {
		img.ReadAlpha(row, 0, y)
		for x, alpha := range row {
			f(y*img.Width+x, alpha)
		}
	}
}

// fill mirrors the visible pixels into the hidden ones, along rows and columns
// in turn and further each time, so that the noise goes on as it does past the
// edge of an image.
func (s *source) fill() {
	switch s.Depth() {
	case raster.Uint8:
		fillHidden(s.U8, s)
	case raster.Uint16:
		fillHidden(s.U16, s)
	default:
		fillHidden(s.F32, s)
	}
}

func fillHidden[T uint8 | uint16 | float32](samples []T, s *source) {
	n, missing := s.Samples(), make([]bool, len(s.hidden))
	for pixel, hidden := range s.hidden {
		if missing[pixel] = hidden; hidden {
			clear(samples[pixel*n:][:n])
		}
	}
	// line fills up to depth pixels from each end of every gap in a line.
	line := func(first, step, length, depth int) {
		known := func(i int) bool { return 0 <= i && i < length && !missing[first+i*step] }
		reflect := func(edge, direction, count int) {
			from := edge
			for i := 1; i <= count; i++ {
				to := first + (edge+direction*i)*step
				copy(samples[to*n:][:n], samples[(first+from*step)*n:])
				missing[to] = false
				if known(from - direction) {
					from -= direction
				}
			}
		}
		for start := 0; start < length; start++ {
			if known(start) {
				continue
			}
			end := start
			for end < length && !known(end) {
				end++
			}
			left, right := end-start, end-start
			if start > 0 && end < length {
				left, right = (end-start+1)/2, (end-start)/2
			}
			if start > 0 {
				reflect(start-1, 1, min(left, depth))
			}
			if end < length {
				reflect(end, -1, min(right, depth))
			}
			start = end
		}
	}
	for _, depth := range []int{8, math.MaxInt} {
		for y := range s.Height {
			line(y*s.Width, 1, s.Width, depth)
		}
		for x := range s.Width {
			line(x, s.Width, s.Height, depth)
		}
	}
}

// readPlanes reads a row of luma/chroma planes, times scale. rgb is scratch
// memory of the same shape.
func (s *source) readPlanes(planes, rgb [][]float32, x, y int, scale float32) {
	s.ReadRow(rgb, x, y)
	for _, row := range rgb {
		kernel.Scale(row, row, scale)
	}
	yuv.ToLumaChroma(planes, rgb)
}

// clearHidden zeroes the values of hidden pixels in a row that starts at (x, y).
func (s *source) clearHidden(row []float32, x, y int) {
	if s.hidden == nil {
		return
	}
	for i, hidden := range s.hidden[y*s.Width+x:][:len(row)] {
		if hidden {
			row[i] = 0
		}
	}
}
