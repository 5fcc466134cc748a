package main

import (
	"math"
	"runtime"
	"runtime/debug"
)

// The garbage collector's usual headroom, as much again as is in use, suits
// neither end of a batch's range. A small image is done sooner with no
// collection at all. For a large one the headroom would double the memory, and
// since images hold no pointers, collecting often costs next to nothing.
const (
	largeSize     = 1 << 20  // pixels, or bytes of a file
	largeHeap     = 16 << 20 // bytes in use once a first input is read
	smallHeap     = 72 << 20 // bytes that small inputs may fill before a collection
	leanGCPercent = 5
)

// A collector sets the garbage collector's pace by the size of the inputs.
type collector struct{ lean bool }

func (c *collector) expectSmall() {
	debug.SetMemoryLimit(smallHeap)
	debug.SetGCPercent(-1)
	askForHugePages()
}

func (c *collector) expectLarge() {
	c.lean = true
	debug.SetGCPercent(leanGCPercent)
	debug.SetMemoryLimit(math.MaxInt64)
}

// measureFirst catches a large first input whose size was not known beforehand, as from a pipe.
func (c *collector) measureFirst() {
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.HeapAlloc > largeHeap {
		c.expectLarge()
	}
}

// collect frees the memory of a finished step before the next one takes its own.
func (c *collector) collect() {
	if c.lean {
		runtime.GC()
	}
}
