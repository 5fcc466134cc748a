package ram

import "unsafe"

// hugeSize is the size in bytes from which a slice is sure to hold a whole huge page.
const hugeSize = 4 << 20

// Make returns n zeros. Many go on huge pages where the system grants those on request, since
// faulting in small pages one by one takes longer than most passes over them.
func Make[T any](n int) []T {
	values := make([]T, n)
	if size := n * int(unsafe.Sizeof(values[0])); size >= hugeSize {
		askForHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}
