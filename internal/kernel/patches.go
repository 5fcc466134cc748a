package kernel

// The patch kernels go between a strip of eight image rows and the 8×8 patches
// that start at every fourth column of it, one patch (64 values) after
// another. A strip with n patches is 4n + 4 wide.

// Gather sets patches to those of strip.
func Gather(patches []float32, strip Matrix) {
	gather(patches, stripData(patches, strip), strip.Stride)
}

// GatherDifference sets patches to those of a - b, which have equal strides.
func GatherDifference(patches []float32, a, b Matrix) {
	if a.Stride != b.Stride {
		panic("kernel: strips differ in stride")
	}
	gatherDifference(patches, stripData(patches, a), stripData(patches, b), a.Stride)
}

// OverlapAdd adds scale times the patches to strip.
func OverlapAdd(strip Matrix, patches []float32, scale float32) {
	overlapAdd(patches, stripData(patches, strip), strip.Stride, scale)
}

func stripData(patches []float32, strip Matrix) []float32 {
	if len(patches) == 0 || len(patches)%64 != 0 || strip.Rows != 8 || strip.Cols != len(patches)/16+4 {
		panic("kernel: patches do not match their strip")
	}
	return strip.Data[:strip.span()]
}

// Depthwise filters each channel of a row of feature vectors with its own 3×3
// taps: dst[i] = base[i] + Σ taps[3r+c][i mod channels] rows[r][i + c step].
// taps is 9 × channels, channels is a multiple of eight, and step is the
// dilation times channels.
func Depthwise(dst, base []float32, rows [3][]float32, step int, taps []float32) {
	n := windowLength(dst, step, taps)
	depthwise(dst, base[:len(dst)], rows[0][:n], rows[1][:n], rows[2][:n], taps, step, len(taps)/9)
}

// DepthwiseTaps adds to dTaps the gradient of Depthwise's taps, given the
// gradient d of its output.
func DepthwiseTaps(dTaps, d []float32, rows [3][]float32, step int) {
	n := windowLength(d, step, dTaps)
	depthwiseTaps(d, rows[0][:n], rows[1][:n], rows[2][:n], dTaps, step, len(dTaps)/9)
}

func windowLength(row []float32, step int, taps []float32) int {
	if patchCount(row, taps[:len(taps)/9]) == 0 || step < 0 {
		panic("kernel: empty row or negative step")
	}
	return len(row) + 2*step
}

func gatherGo(patches, strip []float32, stride int) {
	for i := 0; i < len(patches); i += 8 {
		copy(patches[i:i+8], strip[i/8%8*stride+i/64*4:])
	}
}

func gatherDifferenceGo(patches, a, b []float32, stride int) {
	for i := 0; i < len(patches); i += 8 {
		at := i/8%8*stride + i/64*4
		combineGo(patches[i:i+8], a[at:], b[at:], 1, -1)
	}
}

func overlapAddGo(patches, strip []float32, stride int, scale float32) {
	for i := 0; i < len(patches); i += 8 {
		row := strip[i/8%8*stride+i/64*4:][:8]
		combineGo(row, row, patches[i:], 1, scale)
	}
}

func depthwiseGo(dst, base, above, middle, below, taps []float32, step, channels int) {
	copy(dst, base)
	for r, row := range [3][]float32{above, middle, below} {
		for c := range 3 {
			for i := 0; i < len(dst); i += channels {
				out, in := dst[i:][:channels], row[i+c*step:][:channels]
				for k, tap := range taps[(3*r+c)*channels:][:channels] {
					out[k] += tap * in[k]
				}
			}
		}
	}
}

func depthwiseTapsGo(d, above, middle, below, dTaps []float32, step, channels int) {
	for r, row := range [3][]float32{above, middle, below} {
		for c := range 3 {
			out := dTaps[(3*r+c)*channels:][:channels]
			for i := 0; i < len(d); i += channels {
				for k := range out {
					out[k] += d[i+k] * row[i+c*step+k]
				}
			}
		}
	}
}
