package exact

// These kernels work on rectangles, none empty, of planes whose rows are stride apart.

// MulDense sets the rows × cols values of c to the product of a and b, which are contiguous.
// Each sum starts at zero and takes its terms in order.
func MulDense(c, a, b []float32, rows, depth, cols int) {
	mulDense(c[:rows*cols], a[:rows*depth], b[:depth*cols], rows, depth, cols)
}

// MaxSample bounds what AddSquare gives.
const MaxSample = 1 << 20

// AddSquare sets a square of dst to x + offset + share y, held within ±MaxSample. dst and y have
// the same stride.
func AddSquare(dst, y []float32, stride int, x []float32, xStride, side int, offset, share float32) {
	span := (side-1)*stride + side
	addSquare(dst[:span], y[:span], stride, x[:(side-1)*xStride+side], xStride, side, offset, share)
}

func mulDenseGo(c, a, b []float32, rows, depth, cols int) {
	for i := range rows {
		row := c[i*cols:][:cols]
		clear(row)
		for k, v := range a[i*depth:][:depth] {
			addScaledGo(row, row, b[k*cols:], v)
		}
	}
}

func addSquareGo(dst, y []float32, stride int, x []float32, xStride, side int, offset, share float32) {
	for i := range side {
		for j, v := range x[i*xStride:][:side] {
			dst[i*stride+j] = Clamp(v+offset+float32(share*y[i*stride+j]), -MaxSample, MaxSample)
		}
	}
}
