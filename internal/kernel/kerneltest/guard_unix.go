//go:build unix

package kerneltest

import (
	"testing"

	"golang.org/x/sys/unix"
)

// guardedRegion returns whole pages, followed by one that faults.
func guardedRegion(tb testing.TB, size int) []byte {
	memory, err := unix.Mmap(-1, 0, size+unix.Getpagesize(), unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		tb.Cleanup(func() { _ = unix.Munmap(memory) })
		err = unix.Mprotect(memory[:size], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return memory[:size:size]
}
