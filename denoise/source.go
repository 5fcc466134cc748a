package denoise

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// A source is a grey or RGB image as the models see it: in a standard range, and with each
// pixel that has no data replaced by one nearby.
type source struct {
	*raster.Image
	missing *raster.Mask
	// span becomes 0 to 1.
	span raster.Range
	// The rest is what correct has found, if it was called.
	deviations *tiling.Map // of the noise, by cell
	overshoot  float32     // in deviations, of the samples that were clipped; zero if none were
	banding    banding
	spikes     [][]spike // by row
}

// Samples further than headroom outside the range in use are read as if they were only so far.
// A sun or a star then cannot drown its surroundings, and itself stays as it is.
const headroom = 1

func newSource(img *raster.Image) *source {
	missing := img.Missing()
	return &source{Image: img.Filled(missing), missing: missing, span: standardRange(img)}
}

// standardRange is all of 8 bits, which pictures fill, and otherwise the range in use.
func standardRange(img *raster.Image) raster.Range {
	if img.Depth() == raster.Uint8 {
		return raster.Range{High: img.FullScale()}
	}
	return img.Range()
}

func (s *source) size() image.Point { return s.Bounds().Size() }

// step returns the distance between the values that a sample can have, or zero for floats.
func (s *source) step() float32 {
	if s.Depth().Float() {
		return 0
	}
	return float32(1 / s.span.Span())
}

// readChannels reads a row of each channel, with no correction.
func (s *source) readChannels(rows [][]float32, x, y int) {
	s.ReadRowIn(s.span, rows, x, y)
	if s.Depth() != raster.Uint8 {
		for _, row := range rows {
			kernel.Clamp(row, row, -headroom, 1+headroom)
		}
	}
}

// A rowBuffer is scratch memory for a row of each channel.
type rowBuffer struct {
	memory kernel.Matrix
	rows   [][]float32
}

func (b *rowBuffer) get(channels, width int) [][]float32 {
	b.memory.Resize(channels, width)
	b.rows = b.rows[:0]
	for c := range channels {
		b.rows = append(b.rows, b.memory.Row(c))
	}
	return b.rows
}

// A reader reads a source for one worker.
type reader struct {
	*source
	channels, scratch rowBuffer
	// local has the deviation at each pixel of the cells' row that was last asked for.
	local   kernel.Matrix
	localAt image.Rectangle
}

// read is a tiling.Source of the corrected luma/chroma planes.
func (r *reader) read(planes [][]float32, x, y int) {
	rows := r.channels.get(len(planes), len(planes[0]))
	r.readChannels(rows, x, y)
	if r.deviations != nil {
		r.applyCorrections(rows, x, y)
	}
	yuv.ToLumaChroma(planes, rows)
}

// deviationRow returns the deviation of the noise at n pixels from (x, y).
func (r *reader) deviationRow(x, y, n int) []float32 {
	if at := image.Rect(x, y/stack.Cell, x+n, y/stack.Cell+1); at != r.localAt {
		r.localAt = at
		r.local.Resize(1, n)
		for i := 0; i < n; {
			end := min(n, i+stack.Cell-(x+i)%stack.Cell)
			v := nearest(r.deviations, (x+i)/stack.Cell, at.Min.Y)[0]
			for ; i < end; i++ {
				r.local.Data[i] = v
			}
		}
	}
	return r.local.Data
}

// nearest returns the vector of the point of m that is nearest to (x, y).
func nearest(m *tiling.Map, x, y int) []float32 {
	return m.At(min(max(x, m.Rect.Min.X), m.Rect.Max.X-1), min(max(y, m.Rect.Min.Y), m.Rect.Max.Y-1))
}
