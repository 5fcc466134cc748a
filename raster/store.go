package raster

import (
	"math"
	"slices"
	"unsafe"

	"github.com/natprior/natprior/internal/ram"
)

type sample interface {
	uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64 | float32 | float64
}

// A store is an image's samples, whatever their type. Its methods are the only
// code that depends on that type.
type store interface {
	present() bool
	length() int
	allocate(n int)
	// detach replaces the samples by a copy.
	detach()
	// bytes returns the memory of the samples.
	bytes() []byte
	value(i int) float64
	// copyFrom copies n samples from src, which has the same type.
	copyFrom(to run, src store, from run, n int)

	// read sets dst to the samples times scale, and write is its inverse.
	read(dst []float32, from run, scale float32)
	write(to run, src []float32, scale float32, v values)
	// readPrecisely sets dst to the samples, and writePrecisely is its inverse.
	readPrecisely(dst []float64, from run)
	writePrecisely(to run, src []float64, v values)
	// readMapped sets dst to (sample - offset) * scale, or to 0 where there is no data.
	readMapped(dst []float32, from run, offset, scale float64, v values)
	// add adds change * unit to the samples that are data, except where keep says not to.
	add(to run, change []float32, unit float64, keep []Absence, v values)

	// findMissing calls found with the number of each sample that is not data.
	findMissing(v values, found func(i int))
	interpret(s storage, m *Image)
}

// A run is every step-th sample from number at on.
type run struct{ at, step int }

// values says what an image's samples can be.
type values struct {
	low, high float64 // of integers
	noData    float64 // NaN if there is no such value
}

// hugeMarker separates data from the huge numbers that mark missing floats,
// such as the lowest float32 and netCDF's 9.97e36.
const hugeMarker = 1e30

func (v values) isData(x float64) bool { return math.Abs(x) < hugeMarker && x != v.noData }

func (m *Image) values() values {
	depth := m.Depth()
	v := values{low: depths[depth].low, high: m.FullScale(), noData: math.NaN()}
	if m.NoData != nil {
		v.noData = *m.NoData
		if depth == Float32 {
			v.noData = float64(float32(v.noData))
		}
	}
	return v
}

type typed[T sample] []T

func isFloat[T sample]() bool { return T(1)/2 != 0 }

func (s *typed[T]) present() bool       { return *s != nil }
func (s *typed[T]) length() int         { return len(*s) }
func (s *typed[T]) allocate(n int)      { *s = ram.Make[T](n) }
func (s *typed[T]) detach()             { *s = slices.Clone(*s) }
func (s *typed[T]) value(i int) float64 { return float64((*s)[i]) }

func (s *typed[T]) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*s))), len(*s)*int(unsafe.Sizeof(T(0))))
}

func (s *typed[T]) copyFrom(to run, src store, from run, n int) {
	dst, source := *s, *src.(*typed[T])
	if to.step == 1 && from.step == 1 {
		copy(dst[to.at:][:n], source[from.at:])
		return
	}
	for i := range n {
		dst[to.at+i*to.step] = source[from.at+i*from.step]
	}
}

func (s *typed[T]) read(dst []float32, from run, scale float32) {
	src := (*s)[from.at:]
	for i := range dst {
		dst[i] = float32(src[i*from.step]) * scale
	}
}

func (s *typed[T]) write(to run, src []float32, scale float32, v values) {
	dst := (*s)[to.at:]
	switch {
	case isFloat[T]():
		for i, x := range src {
			dst[i*to.step] = T(x)
		}
	case v.low == 0 && v.high <= math.MaxUint16:
		for i, x := range src {
			if x *= scale; !(x > 0) {
				x = 0
			} else if x > scale {
				x = scale
			}
			// the sum's low bits hold the rounded value
			dst[i*to.step] = T(uint16(math.Float32bits(float32(x) + 1<<23)))
		}
	default:
		for i, x := range src {
			dst[i*to.step] = saturate[T](float64(x)*v.high, v)
		}
	}
}

// saturate returns the integer nearest to x that v allows, ties to even. NaN becomes 0.
func saturate[T sample](x float64, v values) T {
	switch {
	case x > v.low && x < v.high:
		return T(math.RoundToEven(x))
	case x <= v.low:
		return T(v.low)
	case x >= v.high && v.high < 1<<53:
		return T(v.high)
	case x >= v.high: // a float64 holds only the power of two above the largest value
		return T(v.high/2) - 1 + T(v.high/2)
	}
	return 0
}

func (s *typed[T]) readPrecisely(dst []float64, from run) {
	src := (*s)[from.at:]
	for i := range dst {
		dst[i] = float64(src[i*from.step])
	}
}

func (s *typed[T]) writePrecisely(to run, src []float64, v values) {
	dst := (*s)[to.at:]
	for i, x := range src {
		if isFloat[T]() {
			dst[i*to.step] = T(x)
		} else {
			dst[i*to.step] = saturate[T](x, v)
		}
	}
}

// maxMapped bounds what readMapped gives, so that its square is finite too.
const maxMapped = 1 << 60

func (s *typed[T]) readMapped(dst []float32, from run, offset, scale float64, v values) {
	src, float := (*s)[from.at:], isFloat[T]()
	for i := range dst {
		x := float64(src[i*from.step])
		mapped := (x - offset) * scale
		switch {
		case x == v.noData, float && !(x*x < hugeMarker*hugeMarker):
			mapped = 0
		case float && mapped*mapped > maxMapped*maxMapped:
			mapped = math.Copysign(maxMapped, mapped)
		}
		dst[i] = float32(mapped)
	}
}

func (s *typed[T]) add(to run, change []float32, unit float64, keep []Absence, v values) {
	dst := (*s)[to.at:]
	for i, c := range change {
		old, d := dst[i*to.step], float64(float64(c)*unit)
		x := float64(old)
		if x == v.noData || (keep != nil && keep[i] != Present) {
			continue
		}
		if isFloat[T]() {
			if sum := T(x + d); d != 0 && v.isData(x) && v.isData(float64(sum)) {
				dst[i*to.step] = sum
			}
			continue
		}
		// The sum is taken in integers, of which a float64 does not hold all.
		d = math.RoundToEven(d)
		sum := old + T(int64(d))
		if target := x + d; !(target > v.low && target < v.high && math.Abs(d) < 1<<62) {
			sum = old
			if math.Abs(d) > 0 {
				sum = saturate[T](target, v)
			}
		}
		if float64(sum) == v.noData {
			sum = stepToward(sum, old)
		}
		dst[i*to.step] = sum
	}
}

func stepToward[T sample](x, goal T) T {
	if goal > x {
		return x + 1
	}
	return x - 1
}

func (s *typed[T]) findMissing(v values, found func(i int)) {
	if !isFloat[T]() && math.IsNaN(v.noData) {
		return
	}
	for i, x := range *s {
		if !v.isData(float64(x)) {
			found(i)
		}
	}
}
