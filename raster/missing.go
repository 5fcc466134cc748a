package raster

import "math"

// Absence is the reason why a pixel holds no data.
type Absence uint8

const (
	// Present marks a pixel with data.
	Present Absence = iota
	// Transparent marks a pixel that alpha hides, or nearly. Editors leave any
	// colour at all under such pixels.
	Transparent
	// NoValue marks a pixel with a sample that is not finite, equals
	// [Image.NoData], or is a float of 1e30 or more in magnitude.
	NoValue
)

// faintestVisible is the opacity, against the image's highest, up to which a
// pixel counts as transparent.
const faintestVisible = 1. / 20

// Mask says which pixels of an image hold no data. A nil Mask says that all do.
type Mask struct {
	Width int
	// Pixels has an entry for each pixel, top row first.
	Pixels []Absence
}

// Row returns the entries from (x, y) to the end of that row, or nil for a nil Mask.
func (k *Mask) Row(x, y int) []Absence {
	if k == nil {
		return nil
	}
	return k.Pixels[y*k.Width+x : (y+1)*k.Width]
}

// Count returns the number of pixels without data.
func (k *Mask) Count() (n int) {
	for i := 0; k != nil && i < len(k.Pixels); i++ {
		if k.Pixels[i] != Present {
			n++
		}
	}
	return n
}

// Missing returns the pixels without data, or nil if there is none. A pixel is
// missing if any of its channels is. Bands can each have gaps of their own:
// ask each [Image.Channel] for those.
func (m *Image) Missing() *Mask {
	var mask *Mask
	mark := func(pixel int, why Absence) {
		if mask == nil {
			mask = &Mask{m.Width, make([]Absence, m.Width*m.Height)}
		}
		mask.Pixels[pixel] = why
	}
	if m.Alpha {
		faintest := m.faintestAlpha()
		m.eachRow(m.Channels, func(y int, row []float64) {
			for x, alpha := range row {
				if !(alpha > faintest) {
					mark(y*m.Width+x, Transparent)
				}
			}
		})
	}
	n := m.Samples()
	m.store().findMissing(m.values(), func(i int) {
		if i%n < m.Channels {
			mark(i/n, NoValue)
		}
	})
	return mask
}

// faintestAlpha returns the alpha sample up to which a pixel is transparent.
func (m *Image) faintestAlpha() float64 {
	highest, full := 0.0, m.FullScale()
	row := make([]float64, m.Width)
	for y := 0; y < m.Height && highest < full; y++ {
		m.readPrecisely(row, y, m.Channels)
		for _, alpha := range row {
			if alpha > highest {
				highest = min(alpha, full)
			}
		}
	}
	return highest * faintestVisible
}

// Filled returns a copy in which each pixel that the mask marks is replaced by
// one with data nearby, or m itself for a nil mask. Pixels are mirrored into
// the gaps, along rows and columns in turn and further each time, so that
// texture and noise go on as they do past a mirrored edge. If no pixel has
// data, all become zero.
func (m *Image) Filled(mask *Mask) *Image {
	if mask == nil {
		return m
	}
	out := m.Clone()
	f := filler{out.store().bytes(), m.Bytes() / len(mask.Pixels), make([]bool, len(mask.Pixels))}
	for pixel, why := range mask.Pixels {
		f.missing[pixel] = why != Present
		if why != Present {
			clear(f.pixel(pixel))
		}
	}
	// Narrow gaps are closed from their nearest sides first.
	for _, depth := range []int{8, math.MaxInt} {
		for y := range m.Height {
			f.line(y*m.Width, 1, m.Width, depth)
		}
		for x := range m.Width {
			f.line(x, m.Width, m.Height, depth)
		}
	}
	return out
}

type filler struct {
	samples   []byte
	pixelSize int
	missing   []bool
}

func (f filler) pixel(i int) []byte { return f.samples[i*f.pixelSize:][:f.pixelSize] }

// line fills up to depth pixels from each end of every gap in a line of pixels.
func (f filler) line(first, step, length, depth int) {
	known := func(i int) bool { return 0 <= i && i < length && !f.missing[first+i*step] }
	mirror := func(edge, direction, count int) {
		from := edge
		for i := 1; i <= count; i++ {
			to := first + (edge+direction*i)*step
			copy(f.pixel(to), f.pixel(first+from*step))
			f.missing[to] = false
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
			mirror(start-1, 1, min(left, depth))
		}
		if end < length {
			mirror(end, -1, min(right, depth))
		}
		start = end
	}
}
