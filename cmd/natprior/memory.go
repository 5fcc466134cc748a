package main

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/natprior/natprior/internal/ram"
)

// The garbage collector's usual headroom, as much again as is in use, suits
// neither end of a batch's range. A small image is done sooner with no
// collection at all. For a large one the headroom would double the memory, and
// since images hold no pointers, collecting often costs next to nothing.
const (
	largePixels   = 1 << 21
	largeHeap     = 16 << 20 // bytes of a file, or in use once a first input is read
	smallHeap     = 72 << 20 // bytes that small inputs may fill before a collection
	leanGCPercent = 5
	// A stack of small pages is in between: little is in use, and garbage comes fast.
	stackGCPercent = 50
)

// heapRoom is the size of the heap at which the garbage collector does all that it can.
var heapRoom = sync.OnceValue(ram.Room)

// A collector sets the garbage collector's pace by the size of the inputs.
type collector struct {
	mu               sync.Mutex // is held while the pace changes
	lean, smallPages bool
	held             int // bytes that the batch holds besides its images
}

func (c *collector) expectSmall() {
	c.change(func() {})
	// The next allocations reuse this memory, with its huge pages. What they do not use is not taken.
	ram.Make[byte](smallHeap / 2)
	runtime.GC()
}

func (c *collector) expectLarge() { c.change(func() { c.lean = true }) }

// expectSmallPages holds from the start of such a stack to its end.
func (c *collector) expectSmallPages(now bool) { c.change(func() { c.smallPages = now }) }

func (c *collector) change(state func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state()
	percent, limit := -1, min(heapRoom(), smallHeap+int64(c.held))
	if c.smallPages {
		percent, limit = stackGCPercent, heapRoom()
	} else if c.lean {
		percent, limit = leanGCPercent, heapRoom()
	}
	debug.SetGCPercent(percent)
	debug.SetMemoryLimit(limit)
}

// measureFirst catches a large first input whose size was not known beforehand, as from a pipe.
func (c *collector) measureFirst() {
	large := func() bool {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc > uint64(largeHeap+c.held)
	}
	if c.lean || !large() {
		return
	}
	runtime.GC() // most of it may be the buffers that a pipe outgrew
	if large() {
		c.expectLarge()
	}
}

// collect frees the memory of a finished step before the next one takes its own.
func (c *collector) collect() {
	if c.lean {
		runtime.GC()
	}
}

// collectOften keeps garbage from doubling the memory of a large sample. Matrices hold no pointers, so
// collections are cheap. A small sample is done before the first, which sets that pace.
func collectOften() {
	const percent = 20
	new(collector).expectSmall()
	runtime.AddCleanup(new([16]int), func(limit int64) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, heapRoom())
}
