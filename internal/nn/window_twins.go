package nn

// These are the portable twins of the kernels that read neighbours.

// The patch kernels go between a strip of eight rows of a plane, stride apart, and the 8×8 patches
// that start at every step-th column of it, one after another.

// gatherGo takes from each patch a share of one of its middle pixels.
func gatherGo(patches, strip []float32, stride, step int, share float32) {
	for i := range patches {
		patch := strip[i/64*step:]
		patches[i] = patch[i/8%8*stride+i%8] - share*patch[4*stride+4]
	}
}

func gatherDifferenceGo(patches, a, b []float32, aStride, bStride, step int) {
	for i := range patches {
		x, y := i/64*step+i%8, i/8%8
		patches[i] = a[y*aStride+x] - b[y*bStride+x]
	}
}

// overlapAddGo adds scale times the patches, at a step of 4, from left to right.
func overlapAddGo(patches, strip []float32, stride int, scale float32) {
	for i, v := range patches {
		strip[i/8%8*stride+i/64*4+i%8] += scale * v
	}
}

// depthwiseForwardGo sets dst[i] = base[i] + Σ taps[3r+c][i mod channels] row r[i + c step].
func depthwiseForwardGo(dst, base, above, middle, below, taps []float32, step, channels int) {
	copy(dst, base)
	for r, row := range [3][]float32{above, middle, below} {
		for c := range 3 {
			for i := range dst {
				dst[i] += taps[(3*r+c)*channels+i%channels] * row[i+c*step]
			}
		}
	}
}

// depthwiseTapsGo adds the gradient of the taps, given that of the output.
func depthwiseTapsGo(d, above, middle, below, dTaps []float32, step, channels int) {
	for r, row := range [3][]float32{above, middle, below} {
		for c := range 3 {
			for i, v := range d {
				dTaps[(3*r+c)*channels+i%channels] += v * row[i+c*step]
			}
		}
	}
}

// depthwiseInputGo adds the gradient of one row of the input, given the output's with two steps of
// zeros on each side, and that row's three taps.
func depthwiseInputGo(dst, d, taps []float32, step, channels int) {
	for c := range 3 {
		for i := range dst {
			dst[i] += taps[c*channels+i%channels] * d[i+(2-c)*step]
		}
	}
}

// repeatVectorsGo writes each vector of src count times in a row, the first only first times, until
// dst is full. The vectors of src are stride apart.
func repeatVectorsGo(dst, src []float32, width, stride, first, count int) {
	for i := 0; i*width < len(dst); i++ {
		copy(dst[i*width:][:width], src[(i+count-first)/count*stride:])
	}
}

// sumVectorsGo is the transpose of repeatVectorsGo: it adds the vectors of dst to those of src.
func sumVectorsGo(dst, src []float32, width, stride, first, count int) {
	for i, v := range dst {
		src[(i/width+count-first)/count*stride+i%width] += v
	}
}

// fetchGo stands for assembly that starts to bring rows of values into the cache. They may lie past
// the end of the slice.
func fetchGo(values []float32, rows, cols, stride int) {}
