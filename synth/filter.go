package synth

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// blur filters a plane by [1 2 1] in both directions, with taps 2^i apart for each octave i in a range.
// Octaves 0 to n-1 together are nearly a Gaussian of deviation 0.4·2^n.
func blur(plane, scratch matrix, from, to int) {
	for octave := from; octave < to; octave++ {
		d := 1 << octave
		eachRow(plane.Rows, plane.Cols, func(y int) {
			binomial(scratch.Row(y), plane.Row(max(y-d, 0)), plane.Row(y), plane.Row(min(y+d, plane.Rows-1)))
		})
		eachRow(plane.Rows, plane.Cols, func(y int) {
			dst, row, last := plane.Row(y), scratch.Row(y), plane.Cols-1
			if len(row) > 2*d {
				binomial(dst[d:len(row)-d], row, row[d:], row[2*d:])
			}
			for i := range min(d, len(row)) {
				for _, x := range [...]int{i, last - i} {
					dst[x] = (row[max(x-d, 0)]+row[min(x+d, last)])/4 + row[x]/2
				}
			}
		})
	}
}

// gradientSizes sets dst to the length of the gradient of some planes together.
func gradientSizes(dst matrix, planes ...matrix) {
	clear(dst.Data)
	for _, plane := range planes {
		addSquaredGradient(dst, plane)
	}
	for i, v := range dst.Data {
		dst.Data[i] = float32(math.Sqrt(float64(v)))
	}
}

// addSquaredGradient adds that of a plane to sums, by central differences.
func addSquaredGradient(sums, plane matrix) {
	eachRow(plane.Rows, plane.Cols, func(y int) {
		sum, row, d := sums.Row(y), plane.Row(y), make([]float32, plane.Cols)
		kernel.Combine(d, plane.Row(min(y+1, plane.Rows-1)), plane.Row(max(y-1, 0)), 1, -1)
		kernel.AddProduct(sum, d, d)
		if d = d[:max(len(d)-2, 0)]; len(d) > 0 {
			kernel.Combine(d, row[2:], row, 1, -1)
			kernel.AddProduct(sum[1:len(d)+1], d, d)
		}
	})
}

// eachRow is parallel where that pays.
func eachRow(rows, cols int, job func(y int)) {
	const leastJob = 1 << 15
	step := leastJob/cols + 1
	parallel.For((rows-1)/step+1, func(_, i int) {
		for y := i * step; y < min((i+1)*step, rows); y++ {
			job(y)
		}
	})
}
