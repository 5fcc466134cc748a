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

// maxValue separates data from the huge numbers that mark missing floats, as package raster does.
const maxValue = 1e30

// floatSteps is how many dequantization steps make up a typical difference
// between neighbouring floats.
const floatSteps = 256

// An Image is a member of a [Set]. It is upright, and has one channel if it is
// grey, however it was stored, and otherwise three. Its samples have 8 or 16 bits, or are floats.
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
	// Holes says that some pixels are [raster.Image.Missing].
	Holes bool
	// Step is the spacing of the stored values, with full scale 1.0. Floats
	// have a nominal step, far below their differences.
	Step float32

	missing   *raster.Mask
	fullScale float64 // as it was stored
}

// Hash returns 16 hexadecimal digits that identify an image's pixels. They do
// not depend on the file format, on metadata, on 8-bit values being stored in
// 16 bits, or on grey being stored as RGB.
func Hash(m *raster.Image) string {
	image, _ := examine(pictures([]*raster.Image{m})[0])
	return image.Hash
}

// pictures returns pages that are grey or RGB. Each band becomes a page of its own.
func pictures(pages []*raster.Image) (out []*raster.Image) {
	for _, page := range pages {
		if picture, err := page.Picture(); err == nil && !picture.Bands {
			out = append(out, picture)
			continue
		}
		for c := range page.Channels {
			out = append(out, page.Channel(c))
		}
	}
	return out
}

// withPlainSamples makes floats of the types that learners do not know, and NaN of a no-data value.
func withPlainSamples(m *raster.Image) *raster.Image {
	if m.Depth() > raster.Float32 || m.NoData != nil {
		return m.Stretch(raster.Range{High: m.FullScale()}, raster.Float32)
	}
	return m
}

// examine prepares m for use. The error says why nothing can be learned from it.
func examine(m *raster.Image) (Image, error) {
	fullScale := m.FullScale()
	m = withPlainSamples(m.Upright())
	if isGrey(m) {
		m = m.Channel(0)
	}
	image, float := Image{Image: m, missing: m.Missing(), fullScale: fullScale}, m.Depth() == raster.Float32
	image.Holes = image.missing != nil
	hash := sha256.New()
	fmt.Fprintln(hash, m.Width, m.Height, m.Channels)
	row, words := make([]float32, m.Channels*m.Width), make([]byte, 4*m.Channels*m.Width)
	first := slices.Repeat([]float32{float32(math.NaN())}, m.Channels) // visible value of each channel
	varies := false
	var exponents, differences float64 // sum of log2 |difference|, and their number
	for y := range m.Height {
		image.Read(row, 0, y, m.Width, 1)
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
	case m.Meta.Bayer != "":
		return image, errors.New("a Bayer mosaic, whose pattern would be learned")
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

// Read copies a window into dst, channel after channel, with full scale 1.0.
// It reports whether the window is free of holes, which it fills with NaN.
func (m Image) Read(dst []float32, x, y, width, height int) bool {
	var rows [3][]float32
	whole := true
	for j := range height {
		for c := range m.Channels {
			rows[c] = dst[(c*height+j)*width:][:width]
		}
		m.ReadRow(rows[:m.Channels], x, y+j)
		if m.missing == nil {
			continue
		}
		for i, why := range m.missing.Row(x, y+j)[:width] {
			for c := 0; c < m.Channels && why != raster.Present; c++ {
				rows[c][i], whole = float32(math.NaN()), false
			}
		}
	}
	return whole
}

// holeShare returns the share of the pixels in r that are holes.
func (m Image) holeShare(r image.Rectangle) float64 {
	holes := 0
	for y := r.Min.Y; y < r.Max.Y && m.missing != nil; y++ {
		holes += (&raster.Mask{Pixels: m.missing.Row(r.Min.X, y)[:r.Dx()]}).Count()
	}
	return float64(holes) / float64(r.Dx()*r.Dy())
}
