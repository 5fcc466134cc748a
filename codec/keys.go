package codec

import (
	"image"
	"math"
	"slices"
	"unsafe"

	"github.com/natprior/natprior/raster"
)

// keys reads and writes the samples of an image as unsigned integers in the same order. Every bit pattern has
// its own key, those of NaNs too.
type keys interface {
	// read sets dst to the keys of the samples from first on, step apart, and write is its inverse.
	read(dst []uint64, first, step int)
	write(src []uint64, first, step int)
}

func keysOf(m *raster.Image) keys {
	switch m.Depth() {
	case raster.Uint8:
		return keysIn[uint8]{samples: m.U8}
	case raster.Uint16:
		return keysIn[uint16]{samples: m.U16}
	case raster.Uint32:
		return keysIn[uint32]{samples: m.U32}
	case raster.Uint64:
		return keysIn[uint64]{samples: m.U64}
	case raster.Int8:
		return keysIn[uint8]{bitsOf[uint8](m.I8), 1 << 7, 0}
	case raster.Int16:
		return keysIn[uint16]{bitsOf[uint16](m.I16), 1 << 15, 0}
	case raster.Int32:
		return keysIn[uint32]{bitsOf[uint32](m.I32), 1 << 31, 0}
	case raster.Int64:
		return keysIn[uint64]{bitsOf[uint64](m.I64), 1 << 63, 0}
	case raster.Float32:
		return keysIn[uint32]{bitsOf[uint32](m.F32), 1 << 31, math.MaxInt32}
	default:
		return keysIn[uint64]{bitsOf[uint64](m.F64), 1 << 63, math.MaxInt64}
	}
}

// sameSamples reports whether two images of one layout are equal, bit for bit.
func sameSamples(a, b *raster.Image) bool {
	n := a.Width * a.Samples()
	rowA, rowB := make([]uint64, n), make([]uint64, n)
	for y := range a.Height {
		keysOf(a).read(rowA, y*n, 1)
		keysOf(b).read(rowB, y*n, 1)
		if !slices.Equal(rowA, rowB) {
			return false
		}
	}
	return true
}

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// bitsOf returns the same memory, as unsigned integers of the same size.
func bitsOf[U unsigned, T int8 | int16 | int32 | int64 | float32 | float64](samples []T) []U {
	return unsafe.Slice((*U)(unsafe.Pointer(unsafe.SliceData(samples))), len(samples))
}

// A key is a sample with its sign flipped and, if it is a negative float, its magnitude too.
type keysIn[U unsigned] struct {
	samples         []U
	sign, magnitude U
}

func (k keysIn[U]) read(dst []uint64, first, step int) {
	for i := range dst {
		v := k.samples[first+i*step]
		if v&k.sign != 0 {
			v ^= k.magnitude
		}
		dst[i] = uint64(v ^ k.sign)
	}
}

func (k keysIn[U]) write(src []uint64, first, step int) {
	for i, key := range src {
		v := U(key) ^ k.sign
		if v&k.sign != 0 {
			v ^= k.magnitude
		}
		k.samples[first+i*step] = v
	}
}

// A lattice is some of an image's pixels, and one sample of each. A mosaic has four for its one channel.
type lattice struct {
	size image.Point
	// The sample of point (x, y) is at first + x across + y down.
	first, across, down int
}

// latticesOf returns those of some samples of each pixel.
func latticesOf(m *raster.Image, samples ...int) (all []lattice) {
	pitch := 1
	if m.Meta.Bayer != "" && m.Width%2 == 0 && m.Height%2 == 0 {
		pitch = 2
	}
	for _, sample := range samples {
		for phase := range pitch * pitch {
			first := (phase/pitch*m.Width+phase%pitch)*m.Samples() + sample
			all = append(all, lattice{m.Bounds().Size().Div(pitch), first, pitch * m.Samples(),
				pitch * m.Width * m.Samples()})
		}
	}
	return all
}

// eachRow visits the keys of each row, and writes back what visit leaves if write is set.
func (l lattice) eachRow(k keys, write bool, visit func(row []uint64, start int)) {
	row := make([]uint64, l.size.X)
	for y := range l.size.Y {
		if !write {
			k.read(row, l.first+y*l.down, l.across)
		}
		visit(row, y*l.size.X)
		if write {
			k.write(row, l.first+y*l.down, l.across)
		}
	}
}
