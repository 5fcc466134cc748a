package synth

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

// outlierSpans is how far outside the range in use a sample of a deep image
// can lie and still be texture. A hot pixel further out would outweigh all others.
const outlierSpans = 32

// workingBytes is about the least memory that any work on a material takes for a pixel, besides its planes.
const workingBytes = 24

// A MapError is an error in one of the images of a material.
type MapError struct {
	// Index is the image's place in the material.
	Index int
	Err   error
}

func (e *MapError) Error() string { return e.Err.Error() }
func (e *MapError) Unwrap() error { return e.Err }

func checkImage(m *raster.Image) error {
	if m.Meta.Bayer != "" {
		return errors.New("it is a Bayer mosaic: turn it into a colour image first")
	}
	return m.Validate()
}

// upright checks the images of a material, and turns them as they are displayed.
func upright(maps []*raster.Image) ([]*raster.Image, error) {
	if len(maps) == 0 || slices.Contains(maps, nil) {
		return nil, errors.New("there is no image")
	}
	turned := make([]*raster.Image, len(maps))
	for i, m := range maps {
		if err := checkImage(m); err != nil {
			return nil, &MapError{i, err}
		}
		turned[i] = m.Upright()
		if m, first := turned[i], turned[0]; m.Bounds() != first.Bounds() {
			return nil, &MapError{i, fmt.Errorf("it has %dx%d pixels, but the first image %dx%d: "+
				"the maps of a material must have one size", m.Width, m.Height, first.Width, first.Height)}
		}
	}
	return turned, nil
}

// A material is aligned images as planes of floats.
type material struct {
	width, height int
	layers        []*layer
	// unknown, unless nil, marks the pixels that are not to be copied. They hold
	// mirrored copies of others.
	unknown []bool
}

// A layer is one image of a material.
type layer struct {
	like   *raster.Image // has its kind of samples
	levels raster.Range  // the samples that are 0 and 1 in the planes
	// planes holds each channel once, however many are equal, and channels says which
	// plane each sample of a pixel has.
	planes   []matrix
	channels []int
	// premultiplied says that the last plane is an opacity by which the others are multiplied.
	premultiplied bool
	normals       *normalEncoding
	relief        *relief       // of the normals, if they have one
	derived       []*derivation // of each plane that has one
	light         *light        // that has been taken out of the planes
}

// newMaterial reads upright images of one size. What hidden marks, unless it is nil, plays no
// part. The alpha of a single image is opacity; that of a map may be any measurement, and is
// one more channel.
func newMaterial(maps []*raster.Image, hidden []bool) (*material, error) {
	m := &material{width: maps[0].Width, height: maps[0].Height}
	bytes := workingBytes
	for _, image := range maps {
		bytes += 4 * image.Samples()
	}
	if err := ram.Check(float64(m.width*m.height) * float64(bytes)); err != nil {
		return nil, err
	}
	for _, image := range maps {
		mask := unknownPixels(image, hidden)
		if mask != nil && m.unknown == nil {
			m.unknown = make([]bool, len(mask.Pixels))
		}
		for i := 0; mask != nil && i < len(mask.Pixels); i++ {
			m.unknown[i] = m.unknown[i] || mask.Pixels[i] != raster.Present
		}
		m.layers = append(m.layers, newLayer(image.Filled(mask), len(maps) == 1))
	}
	return m, nil
}

// unknownPixels returns the pixels that are hidden, have no value or are outliers, or nil if there is none.
func unknownPixels(m *raster.Image, hidden []bool) (mask *raster.Mask) {
	mark := func(i int) {
		if mask == nil {
			mask = &raster.Mask{Width: m.Width, Pixels: make([]raster.Absence, m.Width*m.Height)}
		}
		mask.Pixels[i] = raster.NoValue
	}
	for i, is := range hidden {
		if is {
			mark(i)
		}
	}
	if missing := m.Missing(); missing != nil {
		for i, why := range missing.Pixels {
			if why == raster.NoValue {
				mark(i)
			}
		}
	}
	if m.Depth().Bits() == 8 {
		return mask
	}
	m = m.Filled(mask)
	used, rows := m.Range(), kernel.NewMatrix(m.Channels, m.Width)
	for y := 0; y < m.Height && used.High > used.Low; y++ {
		m.ReadRowIn(used, kernel.Rows(rows), 0, y)
		for i, v := range rows.Data {
			if v < -outlierSpans || v > 1+outlierSpans {
				mark(y*m.Width + i%m.Width)
			}
		}
	}
	return mask
}

func newLayer(m *raster.Image, alphaIsOpacity bool) *layer {
	l := &layer{like: m.Crop(image.Rect(0, 0, 1, 1)), levels: m.Levels()}
	all := make([]matrix, m.Samples())
	for c := range all {
		all[c] = kernel.NewMatrix(m.Height, m.Width)
	}
	parallel.For(m.Height, func(_, y int) {
		rows := make([][]float32, len(all))
		for c := range rows {
			rows[c] = all[c].Row(y)
		}
		m.ReadRowIn(l.levels, rows[:m.Channels], 0, y)
		if m.Alpha {
			m.ReadAlpha(rows[m.Channels], 0, y)
		}
	})
	if m.Alpha && alphaIsOpacity {
		alpha := all[m.Channels].Data
		l.premultiplied = slices.ContainsFunc(alpha, func(a float32) bool { return a < 1 })
		for _, plane := range all[:m.Channels] {
			kernel.Product(plane.Data, plane.Data, alpha)
		}
	}
	for c, plane := range all {
		i := slices.IndexFunc(l.planes, func(p matrix) bool { return slices.Equal(p.Data, plane.Data) })
		if i < 0 || c == m.Channels {
			i, l.planes = len(l.planes), append(l.planes, plane)
		}
		l.channels = append(l.channels, i)
	}
	l.normals, l.derived = findNormals(l), make([]*derivation, len(l.planes))
	return l
}

// colours returns the planes other than alpha.
func (l *layer) colours() []matrix {
	if l.like.Alpha {
		return l.planes[:len(l.planes)-1]
	}
	return l.planes
}

// isContinuous reports whether a plane may take values between those that are copied to it.
func (l *layer) isContinuous(plane int) bool {
	return l.derived[plane] == nil && !isFlat(l.planes[plane])
}

// blank returns an image with the layer's kind of samples, and what else affects its look.
func (l *layer) blank(width, height int) *raster.Image {
	like := l.like
	m := raster.New(width, height, like.Channels, like.Alpha, like.Depth())
	m.Bands, m.MaxValue, m.NoData, m.Meta = like.Bands, like.MaxValue, like.NoData, like.Stripped().Meta
	return m
}

// read is the inverse of write.
func (l *layer) read(m *raster.Image, x, y int, planes []matrix, at, n int) {
	rows := l.rows(planes, at, n)
	m.ReadRowIn(l.levels, rows[:m.Channels], x, y)
	if l.like.Alpha {
		m.ReadAlpha(rows[m.Channels], x, y)
	}
	for i := 0; l.premultiplied && i < len(planes)-1; i++ {
		colour := planes[i].Data[at:][:n]
		kernel.Product(colour, colour, rows[m.Channels])
	}
}

// rows returns n values of each channel, from an index of planes like the layer's.
func (l *layer) rows(planes []matrix, at, n int) [][]float32 {
	rows := make([][]float32, len(l.channels))
	for c, i := range l.channels {
		rows[c] = planes[i].Data[at:][:n]
	}
	return rows
}

// write sets n pixels of m, from (x, y) to the right, to those at an index of planes like
// the layer's. It overwrites these.
func (l *layer) write(m *raster.Image, x, y int, planes []matrix, at, n int) {
	rows := l.rows(planes, at, n)
	for i := 0; l.premultiplied && i < len(planes)-1; i++ {
		colour := planes[i].Data[at:][:n]
		kernel.Quotient(colour, colour, rows[m.Channels], math.SmallestNonzeroFloat32*(1<<24))
	}
	if l.normals != nil {
		l.normals.normalize(rows)
	}
	m.WriteRowIn(l.levels, rows[:m.Channels], x, y)
	if m.Alpha {
		m.WriteAlpha(rows[m.Channels], x, y)
	}
}

// sampleOf returns at most n of the values of a plane, evenly spread. Planes of one size
// give those of the same pixels.
func sampleOf(plane matrix, n int) []float32 {
	values := make([]float32, min(n, plane.Rows*plane.Cols))
	for i := range values {
		at := spaced(i, len(values), plane.Rows*plane.Cols, 0)
		values[i] = plane.Row(at / plane.Cols)[at%plane.Cols]
	}
	return values
}

func meanOf(values []float32) float32 {
	var sum float64
	for _, v := range values {
		sum += float64(v)
	}
	return float32(sum / float64(len(values)))
}
