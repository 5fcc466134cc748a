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

// maxValue is the most, in spans of an image's levels, whose square still adds up in float32.
const maxValue = 1e15

var depthBits = [...]int{raster.Uint8: 8, raster.Uint16: 16, raster.Float32: 32}

// A source is an image with the levels that it is read in, and its pixels without data.
type source struct {
	*raster.Image
	levels  raster.Range
	missing *raster.Mask
	// Values, as they are read, must lie between low and high.
	low, high float32
}

// newSource checks an image, and turns it as it is displayed. It is read in its own levels.
func newSource(m *raster.Image) (source, error) {
	if m == nil {
		return source{}, errors.New("there is no image")
	}
	err := checkImage(m)
	if err == nil {
		m, err = m.Picture()
	}
	if err != nil {
		return source{}, err
	}
	m = m.Upright()
	s := source{Image: m, missing: m.Missing()}
	s.measure(m, m.Levels())
	return s, nil
}

// measure sets the levels, and takes the bounds on values from the range that m uses.
func (s *source) measure(m *raster.Image, levels raster.Range) {
	s.levels, s.low, s.high = levels, -maxValue, maxValue
	if m.Depth() == raster.Uint8 {
		return
	}
	used := m.Range()
	read := func(v float64) float32 { return float32(min(max((v-levels.Low)/levels.Span(), -maxValue), maxValue)) }
	if reach := outlierSpans * (used.High - used.Low); reach > 0 {
		s.low, s.high = read(used.Low-reach), read(used.High+reach)
	}
}

// onFullScale returns a source in the units that a model has.
func onFullScale(m *raster.Image) source {
	s := source{Image: m, missing: m.Missing()}
	s.measure(m, raster.Range{High: m.FullScale()})
	return s
}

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
		s.Alpha, s.Bits = s.Alpha || m.Alpha, max(s.Bits, depthBits[min(m.Depth(), raster.Float32)])
	}
	return s
}

// planesOf returns the planes that the images need, however they are stored:
// one for grey or three for colour, and one more if any pixel is not opaque.
func planesOf(images ...source) int {
	colours, alpha := 1, 0
	for _, m := range images {
		line := newLine(m.Width)
		for y := 0; y < m.Height && (colours < m.Channels || m.Alpha && alpha == 0); y++ {
			line.read(m, y)
			for x, opacity := range line.alpha {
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

// read makes holes of the pixels that have no value.
func (l line) read(m source, y int) {
	m.ReadRowIn(m.levels, l.rgb[:m.Channels], 0, y)
	for x, why := range m.missing.Row(0, y) {
		for c := 0; c < m.Channels && why == raster.NoValue; c++ {
			l.rgb[c][x] = hole
		}
	}
	for _, channel := range l.rgb[m.Channels:] {
		copy(channel, l.rgb[0])
	}
	m.ReadAlpha(l.alpha, 0, y)
}

// toPicture multiplies colours by alpha, so that those which cannot be seen play
// no part. Pixels without a value, and outliers, become holes.
func toPicture(m source, planes int) (picture, error) {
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
			outside := func(channel []float32) bool { return !(channel[x] > m.low && channel[x] < m.high) }
			if slices.ContainsFunc(line.rgb[:], outside) && opacity > 0 || slices.ContainsFunc(pixel, isHole) {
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
	levels := raster.Range{High: m.FullScale()}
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
			for c := range m.Channels {
				l.rgb[c][x] = gain * pixel[min(c, len(pixel)-1)]
			}
			l.alpha[x] = opacity
		}
		m.WriteRowIn(levels, l.rgb[:m.Channels], 0, y)
		if m.Alpha {
			m.WriteAlpha(l.alpha, 0, y)
		}
	})
	return m
}
