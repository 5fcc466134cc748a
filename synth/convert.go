package synth

import (
	"errors"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// maxValue separates data, whose squares must add up in float32, from the huge
// numbers that mark missing floats.
const maxValue = 1e15

var depthBits = [...]int{raster.Uint8: 8, raster.Uint16: 16, raster.Float32: 32}

// samplesOf returns the type of sample that holds those of all images. The
// profile is that of the first with that many channels.
func samplesOf(images ...*raster.Image) prior.Samples {
	s := prior.Samples{White: images[0].MaxValue}
	for _, m := range images {
		if m.Channels > s.Channels {
			s.Channels, s.Profile = m.Channels, m.Meta.ICC
		}
		if m.FullScale() != images[0].FullScale() || m.Depth() != images[0].Depth() {
			s.White = 0
		}
		s.Alpha, s.Bits = s.Alpha || m.Alpha, max(s.Bits, depthBits[m.Depth()])
	}
	return s
}

// planesOf returns the planes that the images need, however they are stored:
// one for grey or three for colour, and one more if any pixel is not opaque. It
// passes over the pixels that ignored marks, if that is not nil.
func planesOf(ignored []bool, images ...*raster.Image) int {
	colours, alpha := 1, 0
	for _, m := range images {
		line := newLine(m.Width)
		for y := 0; y < m.Height && (colours < m.Channels || m.Alpha && alpha == 0); y++ {
			line.read(m, y)
			for x, opacity := range line.alpha {
				if ignored != nil && ignored[y*m.Width+x] {
					continue
				}
				if opacity < 1 {
					alpha = 1
				}
				if r := line.rgb[0][x]; opacity > 0 && !isHole(r) && (r != line.rgb[1][x] || r != line.rgb[2][x]) {
					colours = 3
				}
			}
		}
	}
	return colours + alpha
}

// A line is one row of an image.
type line struct {
	rgb   [3][]float32
	alpha []float32
}

func newLine(width int) line {
	m := kernel.NewMatrix(4, width)
	return line{[3][]float32{m.Row(0), m.Row(1), m.Row(2)}, m.Row(3)}
}

func (l line) read(m *raster.Image, y int) {
	m.ReadRow(l.rgb[:m.Channels], 0, y)
	for _, channel := range l.rgb[m.Channels:] {
		copy(channel, l.rgb[0])
	}
	m.ReadAlpha(l.alpha, 0, y)
}

// toPicture multiplies colours by alpha, so that those which cannot be seen play
// no part. Pixels that are not numbers become holes.
func toPicture(m *raster.Image, planes int) (picture, error) {
	// The rest of its pyramid takes a third as much again, and the search its share.
	if err := ram.Check(float64(m.Width*m.Height) * float64(6*planes+2)); err != nil {
		return picture{}, err
	}
	p, line := newPicture(m.Width, m.Height, planes, 0), newLine(m.Width)
	for y := range m.Height {
		line.read(m, y)
		for x, opacity := range line.alpha {
			pixel := p.pixel(x, y)
			pixel[planes-1] = opacity
			for c := range planes - 1 + planes%2 {
				pixel[c] = line.rgb[c][x] * opacity
			}
			if slices.ContainsFunc(pixel, func(v float32) bool { return !(v > -maxValue && v < maxValue) }) {
				copy(pixel, []float32{hole, hole, hole, hole})
			}
		}
	}
	return p, nil
}

// toImage returns the top left of p.
func (p picture) toImage(width, height int, s prior.Samples) *raster.Image {
	m := raster.New(width, height, s.Channels, s.Alpha, raster.Depth(slices.Index(depthBits[:], s.Bits)))
	m.MaxValue, m.Meta.ICC = s.White, s.Profile
	lines := make([]line, parallel.Workers(height))
	for i := range lines {
		lines[i] = newLine(width)
	}
	parallel.For(height, func(worker, y int) {
		l := lines[worker]
		for x := range width {
			pixel, opacity, gain := p.pixel(x, y), float32(1), float32(1)
			if p.planes%2 == 0 {
				pixel, opacity = pixel[:p.planes-1], min(max(pixel[p.planes-1], 0), 1)
				gain = 1 / max(opacity, 1.0/65535)
			}
			for c := range s.Channels {
				l.rgb[c][x] = gain * pixel[min(c, len(pixel)-1)]
			}
			l.alpha[x] = opacity
		}
		m.WriteRow(l.rgb[:s.Channels], 0, y)
		if s.Alpha {
			writeAlpha(m, l.alpha, y)
		}
	})
	return m
}

func writeAlpha(m *raster.Image, alpha []float32, y int) {
	white := float32(m.FullScale())
	for x, opacity := range alpha {
		switch at := (y*m.Width+x)*m.Samples() + m.Channels; m.Depth() {
		case raster.Uint8:
			m.U8[at] = uint8(opacity*white + 0.5)
		case raster.Uint16:
			m.U16[at] = uint16(opacity*white + 0.5)
		default:
			m.F32[at] = opacity
		}
	}
}

// upright checks an image, and turns it as it is displayed.
func upright(m *raster.Image) (*raster.Image, error) {
	if m == nil {
		return nil, errors.New("there is no image")
	}
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return m.Upright(), nil
}
