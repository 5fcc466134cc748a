package main

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// askForHugePages puts the next allocations, up to 36 MB, on huge pages where
// the system grants them on request. Faulting in small pages one by one takes a
// quarter of the time of decoding a small image. Memory that is not used is not taken.
func askForHugePages() {
	_ = unix.Madvise(make([]byte, smallHeap/2), unix.MADV_HUGEPAGE) // only a hint
	runtime.GC()
}
