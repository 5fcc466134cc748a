package integer

import "github.com/natprior/natprior/internal/kernel"

// These kernels work on rectangles, none empty, of planes of integers whose rows
// are stride apart.

// MulRounded sets the rows × cols values of c to the product of a and b, which
// are contiguous, rescaled as by Rescale to within ±limit, plus offset.
func MulRounded(c []int32, stride, rows int, a, b []int32, depth, cols int, shift, limit, offset int32) {
	run := mulRounded
	if (depth|cols)%Lanes != 0 {
		run = mulRoundedGo
	}
	c, a, b = c[:(rows-1)*stride+cols], a[:rows*depth], b[:depth*cols]
	run(c, stride, rows, a, b, depth, cols, 1<<(shift-1), shift, limit, offset)
}

// AddShare adds share/16 of guide less mean, rounded, to a square of dst.
func AddShare(dst, guide []int32, stride, side int, mean, share int32) {
	span := (side-1)*stride + side
	addShare(dst[:span], guide[:span], stride, side, mean, share)
}

// ToFloats sets dst to unit times src less mean.
func ToFloats(dst kernel.Matrix, src []int32, stride int, mean int32, unit float32) {
	src = src[:(dst.Rows-1)*stride+dst.Cols]
	toFloats(dst.Data[:(dst.Rows-1)*dst.Stride+dst.Cols], dst.Stride, src, stride, dst.Rows, dst.Cols, mean, unit)
}

func mulRoundedGo(c []int32, stride, rows int, a, b []int32, depth, cols int, half, shift, limit, offset int32) {
	for i := range rows {
		for j := range cols {
			sum := half
			for k, v := range a[i*depth:][:depth] {
				sum += v * b[k*cols+j]
			}
			c[i*stride+j] = min(max(sum>>shift, -limit), limit) + offset
		}
	}
}

func addShareGo(dst, guide []int32, stride, side int, mean, share int32) {
	for i := range side {
		for j, g := range guide[i*stride:][:side] {
			dst[i*stride+j] += (share*(g-mean) + 8) >> 4
		}
	}
}

func toFloatsGo(dst []float32, dstStride int, src []int32, stride, rows, cols int, mean int32, unit float32) {
	for i := range rows {
		row := dst[i*dstStride:][:cols]
		for j, v := range src[i*stride:][:cols] {
			row[j] = float32(v-mean) * unit
		}
	}
}
