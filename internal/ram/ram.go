// Package ram finds out beforehand whether the system will refuse memory,
// because a Go program cannot recover from an allocation that fails.
package ram

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
)

const (
	// trifle is too little to be worth a system call.
	trifle = 16 << 20
	// reserve is for scratch memory, and for the runtime's rounding of its heap.
	reserve = 192 << 20
)

// ErrShort marks a job that needs more memory than the system grants.
var ErrShort = errors.New("not enough memory")

// Check returns ErrShort if the heap cannot grow by so many bytes: under a
// limit such as ulimit -v or -d, or beyond all of the machine's memory and swap.
// It does not see limits that the system enforces by killing, as a container's.
func Check(bytes float64) error {
	if bytes < trifle || granted(int(min(bytes+reserve, math.MaxInt/2))) {
		return nil
	}
	// The heap's free parts count against a limit, but will be used again.
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	if more := bytes + reserve - float64(stats.HeapIdle); more < 1 || granted(int(min(more, math.MaxInt/2))) {
		return nil
	}
	return fmt.Errorf("%w: it needs about %.1f GB", ErrShort, (bytes+reserve)/1e9)
}

// AppendAll appends all that r holds to data, while there is memory for it.
func AppendAll(data []byte, r io.Reader) ([]byte, error) {
	for {
		if err := Check(2 * float64(len(data))); err != nil {
			return nil, err
		}
		data = slices.Grow(data, max(len(data), bytes.MinRead))
		for len(data) < cap(data) {
			n, err := r.Read(data[len(data):cap(data)])
			if data = data[:len(data)+n]; err == io.EOF {
				return data, nil
			} else if err != nil {
				return nil, err
			}
		}
	}
}
