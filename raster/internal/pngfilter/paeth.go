// Package pngfilter applies PNG's Paeth filter. Its kernel is made and tested as
// those of internal/kernel are.
package pngfilter

// PaethResidual sets dst to x less the prediction from the bytes to the
// left, above, and in the corner between them.
func PaethResidual(dst, x, left, above, corner []uint8) {
	n := len(dst)
	paethResidual(dst, x[:n], left[:n], above[:n], corner[:n])
}

func paethResidualGo(dst, x, left, above, corner []uint8) {
	distance := func(d int) int { return max(d, -d) }
	for i := range dst {
		a, b, c := int(left[i]), int(above[i]), int(corner[i])
		toA, toB, toC := distance(b-c), distance(a-c), distance(a+b-2*c)
		if toB > toC {
			b, toB = c, toC
		}
		if toA > toB {
			a = b
		}
		dst[i] = x[i] - uint8(a)
	}
}
