package lossy

import (
	"image"
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/yuv"
	"gonum.org/v1/gonum/mat"
)

const sqrt3 = 1.7320508

var (
	// PSNR counts every error alike.
	PSNR = &Tuning{colours: yuv.FromRGB, gains: [3]float32{sqrt3, 1.805, 1.573}, leastJPEGStep: 0.7}
	// Looks counts errors as the eye does.
	Looks = &Tuning{
		colours:       [3][3]float32{{0.3 * sqrt3, 0.62 * sqrt3, 0.08 * sqrt3}, {-0.24, -0.36, 0.6}, {0.8, -0.8, 0}},
		gains:         [3]float32{sqrt3, 1.19, 1.69},
		leastJPEGStep: 1.6,
		curves: [3][9]float32{
			{-0.45, -0.45, -0.45, -0.45, -0.35, 0, 0.3, 0.4, 0.4},
			{-0.7, -0.7, -0.7, -0.5, -0.1, 0.4, 0.8, 1, 1},
			{-0.7, -0.7, -0.7, -0.5, -0.1, 0.4, 0.8, 1, 1},
		},
		following: [3]float32{1, 0.25, 0.25},
	}
)

// unit returns the step as a share of the range.
func (h *header) unit() float64 {
	log := 3 - float64(h.step)/stepsInOctave
	if h.jpeg != nil {
		// The samples of JPEG blocks depend on it, and must be the same everywhere.
		return float64(exact.Exp2(float32(log)))
	}
	return math.Exp2(log)
}

// jpegColours has JFIF's shares of red, green and blue in Y, Cb and Cr.
var jpegColours = [3][3]float32{{0.299, 0.587, 0.114}, {-0.168736, -0.331264, 0.5}, {0.5, -0.418688, -0.081312}}

// gain returns the factor by which a plane of JPEG's, or a single channel, is weighted.
func (h *header) gain(plane int) float32 {
	// Grey should look as it would in three equal channels, while its PSNR counts only one.
	if h.channels == 1 && !h.tuning.Varies() {
		return 1
	}
	return h.tuning.gains[plane]
}

// A converter takes rows from a picture's channels to planes, and back.
type converter struct {
	toPlanes, toChannels kernel.Matrix
	origin               []float32
	channels, planes     kernel.Matrix
	channelRows          [][]float32
}

func (h *header) newConverter() *converter {
	c := &converter{toPlanes: kernel.NewMatrix(h.channels, h.channels)}
	for i, v := range h.origin {
		copy(c.toPlanes.Row(i), h.tuning.colours[i][:])
		if h.jpeg != nil {
			kernel.Scale(c.toPlanes.Row(i), jpegColours[i][:], h.gain(i))
		}
		c.origin = append(c.origin, float32(v)/math.MaxUint8)
	}
	if h.channels == 1 {
		c.toPlanes.Data[0] = h.gain(0)
	}
	kernel.Scale(c.toPlanes.Data, c.toPlanes.Data, float32(1/h.unit()))
	var inverse mat.Dense
	_ = inverse.Inverse(linalg.ToDense(c.toPlanes)) // every tuning's colours have one
	c.toChannels = linalg.FromDense(&inverse)
	return c
}

func (c *converter) resize(width int) {
	c.channels.Resize(len(c.origin), width)
	c.planes.Resize(len(c.origin), width)
	c.channelRows = c.channelRows[:0]
	for i := range c.origin {
		c.channelRows = append(c.channelRows, c.channels.Row(i))
	}
}

// read sets the planes to the pixels from (x, y).
func (c *converter) read(from Rows, x, y int) {
	from(c.channelRows, x, y)
	for i, row := range c.channelRows {
		kernel.Affine(row, row, 1, -c.origin[i])
	}
	kernel.Mul(c.planes, c.toPlanes, c.channels)
}

// write passes on the planes as the pixels from (x, y).
func (c *converter) write(to Rows, x, y int) {
	kernel.Mul(c.channels, c.toChannels, c.planes)
	for i, row := range c.channelRows {
		kernel.Affine(row, row, 1, c.origin[i])
	}
	to(c.channelRows, x, y)
}

// setSource readies the searcher for a rectangle of a picture. The last row and column are repeated
// to fill whole cells.
func (s *searcher) setSource(h *header, read Rows, r image.Rectangle, samples [][]float32) {
	s.resize(r.Size(), h.channels, samples)
	s.drawn, s.source = h.drawn, resizePlanes(s.source, h.channels, len(s.samples[0]))
	c := h.newConverter()
	c.resize(r.Dx())
	for y := range s.rows * s.Cell {
		c.read(read, r.Min.X, min(r.Min.Y+y, r.Max.Y-1))
		for p, plane := range s.source {
			row := plane[y*s.stride:][:s.stride]
			kernel.Clamp(row[:r.Dx()], c.planes.Row(p), -exact.MaxSample/2, exact.MaxSample/2)
			kernel.Fill(row[r.Dx():], row[r.Dx()-1])
		}
	}
	s.jpegSteps = h.jpegSteps()
	if h.jpeg != nil {
		s.findJPEGBlocks(h)
		s.wanted = s.trial.blocks
	}
	if s.tuning.Varies() {
		s.setMasking(float32(h.unit() / sqrt3))
	}
}

// IsDrawn reports whether a picture holds text or graphics. Their edges meet runs of equal pixels, as
// those in photographs seldom do.
func IsDrawn(p Picture) bool {
	const (
		run, contrast = 4, 0.1
		// Such edges must be a share of all edges, or of all pixels.
		ofEdges, ofPixels = 0.2, 0.004
		mostRows          = 128
	)
	row := kernel.NewMatrix(p.Channels, p.Size.X)
	var pixels, edges, drawn float64
	for y := 0; y < p.Size.Y; y += parts(p.Size.Y, mostRows) {
		p.Read(kernel.Rows(row), 0, y)
		line, equal := row.Row(p.Channels/2), 1
		for x := 1; x+1 < len(line); x++ {
			if line[x] == line[x-1] {
				equal++
				continue
			}
			if exact.Abs(line[x+1]-line[x-1]) > contrast || exact.Abs(line[x]-line[x-1]) > contrast {
				edges++
				drawn += float64(rangecoder.Count(equal >= run))
			}
			equal = 1
		}
		pixels += float64(len(line))
	}
	return drawn > ofEdges*edges || drawn > ofPixels*pixels
}

// The steps at qualities 1 and 100, as shares of the range.
const worstStep, bestStep = 128.0 / 255, 1.5 / 255

// Step returns the step for a quality.
func (t *Tuning) Step(quality float64) float64 {
	return worstStep * math.Pow(bestStep/worstStep, (quality-1)/99)
}
