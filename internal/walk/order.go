package walk

import (
	"cmp"
	"strings"
)

// CompareNumbered orders names as people number them, frame2 before frame10.
func CompareNumbered(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, "0123456789"), strings.TrimLeft(b, "0123456789")
		x, y := strings.TrimLeft(a[:len(a)-len(restA)], "0"), strings.TrimLeft(b[:len(b)-len(restB)], "0")
		if restA == a || restB == b {
			x, y, restA, restB = a[:1], b[:1], a[1:], b[1:]
		}
		if order := cmp.Or(len(x)-len(y), strings.Compare(x, y)); order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return len(a) - len(b)
}
