// Package ram finds out beforehand whether the system will refuse memory,
// because a Go program cannot recover from an allocation that fails. It also
// makes large slices.
package ram

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"sort"
)

const (
	// trifle is too little to be worth a system call.
	trifle = 16 << 20
	// scratch is kept free for what is too small to be asked for, and arenaSlack for
	// the address space by which the runtime rounds its heap up.
	scratch, arenaSlack = 64 << 20, 128 << 20
)

// ErrShort marks a job that needs more memory than the system grants.
var ErrShort = errors.New("not enough memory")

// Check returns ErrShort if the heap cannot grow by so many bytes: under a limit
// such as ulimit -v or -d, in a container, or beyond all of the machine's memory
// and swap.
func Check(bytes float64) error {
	if bytes < trifle || mappable(bytes) && bytes+scratch <= containerRoom() {
		return nil
	}
	// The heap's free parts will be used again, and need not stay in memory.
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if mappable(bytes-float64(stats.HeapIdle)) && bytes+scratch <= containerRoom() {
		return nil
	}
	return fmt.Errorf("%w: it needs about %.1f GB more", ErrShort, (bytes+scratch)/1e9+0.05)
}

func mappable(bytes float64) bool {
	more := bytes + scratch + arenaSlack
	return more < 1 || granted(int(min(more, math.MaxInt/2)))
}

// Room returns about how far the heap can grow under the limits that Check sees.
// A program passes it to the garbage collector, which would otherwise let garbage
// fill as much again as is in use.
func Room() int64 {
	const unit, units = 16 << 20, 1 << 16
	mapped := sort.Search(units, func(n int) bool { return !mappable(float64(n) * unit) })
	return int64(max(trifle, min(float64(mapped)*unit, containerRoom()-scratch)))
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
			data = data[:len(data)+n]
			if err == io.EOF {
				return data, nil
			} else if err != nil {
				return nil, err
			}
		}
	}
}
