package codec

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// A component is a picture that is coded by itself, with loss: red, green and blue together, or else one band, or one
// of the four lattices of a mosaic. Its exceptions are kept exactly: the pixels without a value, and the outliers.
type component struct {
	// lattices are where it lies in the page, one for each channel.
	lattices []lattice
	scale
	// exceptions marks those pixels, or is nil.
	exceptions *raster.Mask
}

// A scale relates a component's samples to the coder's values, which quality refers to.
type scale struct {
	// The value 0 is the sample with the key base, and each 1 adds span.
	base uint64
	span float64
	// Decoded values are held from least to most.
	least, most float32
}

func componentsOf(m *raster.Image) (all []component) {
	if m.RGB() {
		return []component{{lattices: latticesOf(m, 0, 1, 2)}}
	}
	for c := range m.Channels {
		for _, l := range latticesOf(m, c) {
			all = append(all, component{lattices: []lattice{l}})
		}
	}
	return all
}

// isWhole reports whether the component is all of m's channels, whose alpha it can ignore.
func (c *component) isWhole(m *raster.Image) bool {
	return len(c.lattices) == m.Channels && c.lattices[0].size == m.Bounds().Size() && (!m.Alpha || isPlain(m))
}

// isPlain reports whether m is coded on its full scale, without exceptions.
func isPlain(m *raster.Image) bool { return m.Depth() == raster.Uint8 && m.NoData == nil }

// newImage returns an image for the component's samples: m itself, or else one that is all zeros.
func (c *component) newImage(m *raster.Image) *raster.Image {
	if c.isWhole(m) {
		return m
	}
	size := c.lattices[0].size
	own := raster.New(size.X, size.Y, len(c.lattices), false, m.Depth())
	own.MaxValue, own.NoData = m.MaxValue, m.NoData
	return own
}

// exchange copies the component from the page to its own image, or back.
func (c *component) exchange(page, own *raster.Image, back bool) {
	ownKeys := keysOf(own)
	for i := 0; i < len(c.lattices) && own != page; i++ {
		c.lattices[i].eachRow(keysOf(page), back, func(row []uint64, start int) {
			if back {
				ownKeys.read(row, start*own.Channels+i, own.Channels)
			} else {
				ownKeys.write(row, start*own.Channels+i, own.Channels)
			}
		})
	}
}

// analyse sets the scale and the exceptions from the component's image, and returns what is to be coded.
func (c *component) analyse(m *raster.Image, l levels) lossy.Picture {
	p := lossy.Picture{Size: m.Bounds().Size(), Channels: m.Channels, Read: m.ReadRow}
	if isPlain(m) {
		return p
	}
	levels, inliers := l.Range, l.inliers
	c.base, c.span, c.least, c.most = keyOf(m, levels.Low), levels.Span(), 0, 0
	// Decoded values are added to the base, which must therefore be data. The next float is as good as the same.
	if m.NoData != nil && levels.Low == *m.NoData {
		c.base++
		if !m.Depth().Float() {
			levels.Low, levels.High = levels.Low+1, levels.High+1
		}
	}
	low, high := float32((inliers.Low-levels.Low)/c.span), float32((inliers.High-levels.Low)/c.span)
	c.exceptions = m.Missing()
	row := kernel.NewMatrix(m.Channels, m.Width)
	for y := range m.Height {
		m.ReadRowIn(levels, kernel.Rows(row), 0, y)
		for i, v := range row.Data {
			switch {
			case v >= c.least && v <= c.most:
			case v >= low && v <= high:
				c.least, c.most = min(c.least, v), max(c.most, v)
			case c.exceptions == nil:
				c.exceptions = &raster.Mask{Width: m.Width, Pixels: make([]raster.Absence, m.Width*m.Height)}
				fallthrough
			default:
				c.exceptions.Row(i%m.Width, y)[0] = raster.NoValue
			}
		}
	}
	filled := m.Filled(c.exceptions)
	p.Read = func(channels [][]float32, x, y int) {
		filled.ReadRowIn(levels, channels, x, y)
		for _, row := range channels {
			kernel.Clamp(row, row, c.least, c.most)
		}
	}
	return p
}

// keyOf returns the key of m's type for a value that it holds, or the nearest where 64 bits were rounded.
func keyOf(m *raster.Image, value float64) uint64 {
	one, key := raster.New(1, 1, 1, false, m.Depth()), []uint64{0}
	one.AddRow([][]float32{{1}}, value, 0, 0, nil)
	keysOf(one).read(key, 0, 1)
	return key[0]
}

// sink readies an image of the component for decoded pixels, and returns what takes them.
func (c *component) sink(m *raster.Image) func() lossy.Rows {
	if isPlain(m) {
		return func() lossy.Rows { return m.WriteRow }
	}
	row := slices.Repeat([]uint64{c.base}, m.Width*m.Channels)
	for y := range m.Height {
		keysOf(m).write(row, y*len(row), 1)
	}
	return func() lossy.Rows {
		return func(channels [][]float32, x, y int) {
			for _, row := range channels {
				kernel.Clamp(row, row, c.least, c.most)
			}
			m.AddRow(channels, c.span, x, y, nil)
		}
	}
}

// describe returns the scale and the exceptions of the component, whose image is m.
func (c *component) describe(ctx context.Context, m *raster.Image) ([]byte, error) {
	if isPlain(m) {
		return nil, nil
	}
	data := wire.AppendFloat(binary.AppendUvarint(nil, c.base), c.span)
	data = wire.AppendNumbers(data, int(math.Float32bits(-c.least)&math.MaxInt32),
		int(math.Float32bits(c.most)&math.MaxInt32))
	if c.exceptions == nil {
		return wire.AppendSection(data, nil), nil
	}
	marks, values, pixel := lossless.NewPlanes(m.Bounds().Size(), 1), []byte{}, make([]uint64, m.Channels)
	for i, why := range c.exceptions.Pixels {
		if why == raster.Present {
			continue
		}
		marks.Symbols[0][i] = 1
		keysOf(m).read(pixel, i*m.Channels, 1)
		for _, key := range pixel {
			values = binary.LittleEndian.AppendUint64(values, key)[:len(values)+m.Depth().Bits()/8]
		}
	}
	coded, err := lossless.Encode(ctx, nil, marks, nil)
	return wire.AppendSection(wire.AppendSection(data, coded), pack(values)), err
}

// parse reads the scale, and returns what then puts the exceptions into the decoded image m.
func (c *component) parse(ctx context.Context, from *wire.Parser, m *raster.Image) (finish func() error) {
	if isPlain(m) {
		return func() error { return nil }
	}
	limit := func() float32 {
		return math.Float32frombits(uint32(from.Number(0, int(math.Float32bits(math.MaxFloat32)))))
	}
	c.base, c.span, c.least, c.most = from.Wide(), from.Float(), -limit(), limit()
	coded := from.Section()
	if len(coded) == 0 {
		return func() error { return nil }
	}
	packed := from.Section()
	return func() error {
		marks, size, pixel := lossless.NewPlanes(m.Bounds().Size(), 1), m.Depth().Bits()/8, make([]uint64, m.Channels)
		values, err := unpack(packed, m.Bytes(), "its exact pixels")
		if err = cmp.Or(err, lossless.Decode(ctx, nil, marks, coded)); err != nil {
			return err
		}
		from, k := &wire.Parser{Data: values}, keysOf(m)
		for i, mark := range marks.Symbols[0] {
			if mark == 0 {
				continue
			}
			for channel := range pixel {
				var key [8]byte
				copy(key[:], from.Take(size))
				pixel[channel] = binary.LittleEndian.Uint64(key[:])
			}
			k.write(pixel, i*m.Channels, 1)
		}
		return from.Finish("its exact pixels")
	}
}
