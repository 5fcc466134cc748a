//go:build unix

package ram

import "golang.org/x/sys/unix"

// granted maps memory and returns it untouched, which takes microseconds.
func granted(bytes int) bool {
	block, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	return err == nil && unix.Munmap(block) == nil
}
