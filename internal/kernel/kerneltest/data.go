package kerneltest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/natprior/natprior/internal/kernel/isa"
)

// Data hands out random buffers. Their values depend only on the order in which
// they are asked for. Each ends where memory does, so that a kernel faults if it
// reads or writes too far, and follows a margin that must stay as it is.
type Data struct {
	tb      testing.TB
	regions [][]byte
	buffers []buffer
	// A benchmark goes through the same buffers again. They lie on the heap, since a
	// masked load is slow beside a guard.
	benchmark bool
	next      int
}

type buffer struct {
	margin, bytes []byte
	floats        bool
}

const (
	regionBytes = 1 << 20
	marginBytes = 64
	marginByte  = 0xa5
)

// Values returns n values of random.
func Values[T float32 | int32 | int16 | int8 | uint8](d *Data, n int, random func(*rand.Rand) T) []T {
	fresh := d.next == len(d.buffers)
	if fresh {
		_, floats := any(T(0)).(float32)
		d.addBuffer(n*int(unsafe.Sizeof(T(0))), floats)
	}
	values := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(d.buffers[d.next].bytes))), n)
	if fresh {
		rng := rand.New(rand.NewPCG(1, uint64(d.next)))
		for i := range values {
			values[i] = random(rng)
		}
	}
	d.next++
	return values
}

func (d *Data) addBuffer(size int, floats bool) {
	if d.benchmark {
		d.buffers = append(d.buffers, buffer{bytes: make([]byte, size)})
		return
	}
	if len(d.regions) == len(d.buffers) {
		d.regions = append(d.regions, guardedRegion(d.tb, regionBytes))
	}
	memory := d.regions[len(d.buffers)][regionBytes-size-marginBytes:]
	copy(memory, bytes.Repeat([]byte{marginByte}, marginBytes))
	d.buffers = append(d.buffers, buffer{memory[:marginBytes], memory[marginBytes:], floats})
}

// Floats returns n values of both signs, mostly within ±3.5.
func (d *Data) Floats(n int) []float32 {
	return Values(d, n, func(r *rand.Rand) float32 { return float32(2 * r.NormFloat64()) })
}

// Positive returns n values of at least 0.1.
func (d *Data) Positive(n int) []float32 {
	return Values(d, n, func(r *rand.Rand) float32 { return float32(0.1 + 2*r.ExpFloat64()) })
}

// Integers returns n values of all magnitudes that fit so many bits, with their sign.
func Integers[T int32 | int16 | int8 | uint8](d *Data, n, bits int) []T {
	return Values(d, n, func(r *rand.Rand) T { return T(int32(r.Uint32()) >> (31 - r.IntN(bits))) })
}

// Bytes returns n values, of which many are equal.
func (d *Data) Bytes(n int) []uint8 { return Integers[uint8](d, n, 10) }

// Result has a value that a kernel returned compared too.
func (d *Data) Result(v float32) { d.Floats(1)[0] = v }

// IntegerResult is Result for a value that must be exact.
func (d *Data) IntegerResult(v uint64) { binary.NativeEndian.PutUint64(d.Bytes(8), v) }

// run returns copies of the buffers as a case leaves them.
func (d *Data) run(c Case, n int, target isa.Target) (results []buffer) {
	defer func(active isa.Target) { isa.Active = active }(isa.Active)
	isa.Active, d.buffers, d.next = target, nil, 0
	c(d, n)
	for _, b := range d.buffers {
		results = append(results, buffer{slices.Clone(b.margin), slices.Clone(b.bytes), b.floats})
	}
	return results
}

// Near reports whether two floats agree to the rounding of a long sum.
func Near(got, want float32) bool {
	return got == want || math.Abs(float64(got-want)) <= 1e-4*(1+math.Abs(float64(want)))
}

func compare(got, want []buffer) error {
	for k, b := range got {
		if bytes.Count(b.margin, []byte{marginByte}) != marginBytes {
			return fmt.Errorf("memory before buffer %d has changed", k)
		}
		if bytes.Equal(b.bytes, want[k].bytes) {
			continue
		}
		for i, v := range b.bytes {
			if b.floats && i%4 == 0 && !Near(floatAt(b, i), floatAt(want[k], i)) {
				return fmt.Errorf("buffer %d has %g at %d, its twin %g", k, floatAt(b, i), i/4, floatAt(want[k], i))
			} else if !b.floats && v != want[k].bytes[i] {
				return fmt.Errorf("buffer %d has %d in byte %d, its twin %d", k, v, i, want[k].bytes[i])
			}
		}
	}
	return nil
}

func floatAt(b buffer, i int) float32 {
	return math.Float32frombits(binary.NativeEndian.Uint32(b.bytes[i:]))
}
