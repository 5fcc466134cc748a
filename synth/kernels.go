package synth

// The twins of this package's kernels. internal/kernel/_generate writes the rest.

// stencilGo sets dst[i] = centre row[i+1] + around (row[i] + row[i+2] + above[i] + below[i] + extra[i]).
func stencilGo(dst, row, above, below, extra []float32, centre, around float32) {
	for i := range dst {
		dst[i] = centre*row[i+1] + around*(row[i]+row[i+2]+above[i]+below[i]+extra[i])
	}
}

// binomialGo sets dst = (a + 2 b + c) / 4.
func binomialGo(dst, a, b, c []float32) {
	for i := range dst {
		dst[i] = (a[i]+c[i])*0.25 + b[i]*0.5
	}
}
