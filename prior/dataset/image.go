package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/raster"
)

const (
	// maxValue separates data from the huge numbers that mark missing floats.
	maxValue = 1e30
	// minOpacity is the least alpha at which a colour is taken to be real.
	minOpacity = 0.5
	// floatSteps is how many dequantization steps make up a typical difference
	// between neighbouring floats.
	floatSteps = 256
)

// An Image is a member of a [Set]. It is upright, and has one channel if it is
// grey, however it was stored.
type Image struct {
	*raster.Image
	// Partner, in a [PairedSet], is the other picture of the same scene. It has the
	// same size and channels, and may have another depth.
	Partner *raster.Image
	// Name is the file's path, with the page's number if there are several.
	Name string
	// Hash is the [Hash] of the pixels as they were read.
	Hash string
	// HeldOut says that the image is for judging a model, not for learning it.
	HeldOut bool
	// Holes says that some pixels are transparent, NaN or infinite.
	Holes bool
	// Step is the spacing of the stored values, with full scale 1.0. Floats
	// have a nominal step, far below their differences.
	Step float32
}

// Hash returns 16 hexadecimal digits that identify an image's pixels. They do
// not depend on the file format, on metadata, on 8-bit values being stored in
// 16 bits, or on grey being stored as RGB.
func Hash(m *raster.Image) string {
	image, _ := examine(m)
	return image.Hash
}

// examine prepares m for use. The error says why nothing can be learned from it.
func examine(m *raster.Image) (Image, error) {
	m = m.Upright()
	if isGrey(m) {
		m = firstChannel(m)
	}
	image, float := Image{Image: m}, m.Depth() == raster.Float32
	hash := sha256.New()
	fmt.Fprintln(hash, m.Width, m.Height, m.Channels)
	row, words := make([]float32, m.Channels*m.Width), make([]byte, 4*m.Channels*m.Width)
	first := slices.Repeat([]float32{float32(math.NaN())}, m.Channels) // visible value of each channel
	varies := false
	var exponents, differences float64 // sum of log2 |difference|, and their number
	for y := range m.Height {
		if !image.read(row, 0, y, m.Width, 1, float || m.Alpha) {
			image.Holes = true
		}
		for i, v := range row {
			word := math.Float32bits(v)
			if !float && v == v {
				word = uint32(v*65535 + 0.5)
			}
			binary.LittleEndian.PutUint32(words[4*i:], word)
		}
		hash.Write(words)
		for i := 0; i < len(row) && (float || !varies); i++ {
			before := &first[i/m.Width]
			if d := math.Abs(float64(row[i] - *before)); d > 0 {
				varies = true
				exponents += float64(math.Ilogb(d))
				differences++
			}
			if row[i] == row[i] {
				*before = row[i]
			}
		}
	}
	image.Hash = hex.EncodeToString(hash.Sum(nil)[:8])
	switch {
	case !varies && image.Holes:
		return image, errors.New("constant apart from transparent or missing pixels")
	case !varies:
		return image, errors.New("constant")
	case float:
		image.Step = float32(math.Exp2(exponents/differences) / floatSteps)
	default:
		image.Step = float32(float64(spacing(m)) / m.FullScale())
	}
	return image, nil
}

// spacing returns the counts between neighbouring levels of an integer image,
// such as 16 for 12-bit data that was shifted to fill 16 bits. It is at most
// one 8-bit level.
func spacing(m *raster.Image) int {
	divisor := 0
	for i := 0; i < len(m.U16) && divisor != 1; i++ {
		if m.Alpha && i%m.Samples() == m.Channels {
			continue
		}
		for d := max(int(m.U16[i])-int(m.U16[0]), int(m.U16[0])-int(m.U16[i])); d != 0; {
			divisor, d = d, divisor%d
		}
	}
	return max(1, min(divisor, int(m.FullScale())/255))
}

func isGrey(m *raster.Image) bool {
	return m.Channels == 3 && equalChannels(m.U8, m.Samples()) && equalChannels(m.U16, m.Samples()) &&
		equalChannels(m.F32, m.Samples())
}

func equalChannels[T uint8 | uint16 | float32](pixels []T, samples int) bool {
	for i := 0; i < len(pixels); i += samples {
		if r := pixels[i]; r == r && (r != pixels[i+1] || r != pixels[i+2]) {
			return false
		}
	}
	return true
}

// luminance returns m itself if it is grey.
func luminance(m *raster.Image) *raster.Image {
	if m.Channels == 1 {
		return m
	}
	return m.Grey()
}

// firstChannel is Grey for equal channels, without the rounding of its weights.
func firstChannel(m *raster.Image) *raster.Image {
	grey := m.Grey()
	for i := 0; i < len(grey.F32); i += grey.Samples() {
		grey.F32[i] = m.F32[i/grey.Samples()*m.Samples()]
	}
	return grey
}

// Read copies a window into dst, channel after channel, with full scale 1.0.
// It reports whether the window is free of holes, which it fills with NaN.
func (m Image) Read(dst []float32, x, y, width, height int) bool {
	return m.read(dst, x, y, width, height, m.Holes)
}

func (m Image) read(dst []float32, x, y, width, height int, findHoles bool) bool {
	var rows [3][]float32
	var opacity []float32
	if findHoles {
		opacity = make([]float32, width)
	}
	whole := true
	for j := range height {
		for c := range m.Channels {
			rows[c] = dst[(c*height+j)*width:][:width]
		}
		m.ReadRow(rows[:m.Channels], x, y+j)
		if !findHoles {
			continue
		}
		m.ReadAlpha(opacity, x, y+j)
		for _, row := range rows[:m.Channels] {
			for i, v := range row {
				if !(v < maxValue && v > -maxValue && opacity[i] >= minOpacity) {
					row[i], whole = float32(math.NaN()), false
				}
			}
		}
	}
	return whole
}

// holeShare returns the share of the pixels in r that are holes.
func (m Image) holeShare(r image.Rectangle) float64 {
	if !m.Holes {
		return 0
	}
	holes, row := 0, make([]float32, m.Channels*r.Dx())
	for y := r.Min.Y; y < r.Max.Y; y++ {
		m.Read(row, r.Min.X, y, r.Dx(), 1)
		for _, v := range row {
			if v != v {
				holes++
			}
		}
	}
	return float64(holes) / float64(len(row)*r.Dy())
}
