package merge

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
)

// A template is a level of the reference, ready for measuring.
type template struct {
	level
	blocks image.Point
	// gradients are those across and down, and the rest is by block: their means and covariances,
	// and the mean luma.
	gradients [2]kernel.Matrix
	slopes    []vector
	tensors   []tensor
	means     []float32
}

func (t *template) set(l level) {
	t.level, t.blocks = l, blocksOf(l.size)
	width, n := t.blocks.X*block, t.blocks.X*t.blocks.Y
	t.slopes, t.tensors, t.means = resized(t.slopes, n), resized(t.tensors, n), resized(t.means, n)
	across, down := &t.gradients[0], &t.gradients[1]
	across.Resize(t.blocks.Y*block, width)
	down.Resize(t.blocks.Y*block, width)
	sums := kernel.NewMatrix(6, width)
	for by := range t.blocks.Y {
		clear(sums.Data)
		for y := by * block; y < (by+1)*block; y++ {
			gx, gy := across.Row(y), down.Row(y)
			kernel.Combine(gx, l.luma.Run(y, 1, width+1), l.luma.Run(y, -1, width-1), 0.5, -0.5)
			kernel.Combine(gy, l.luma.Run(y+1, 0, width), l.luma.Run(y-1, 0, width), 0.5, -0.5)
			for i, row := range [][]float32{gx, gy, l.luma.Run(y, 0, width)} {
				kernel.Axpy(sums.Row(i), row, 1)
			}
			kernel.AddProduct(sums.Row(3), gx, gx)
			kernel.AddProduct(sums.Row(4), gx, gy)
			kernel.AddProduct(sums.Row(5), gy, gy)
		}
		m := blockMeans(sums)
		for bx := range t.blocks.X {
			i, s := by*t.blocks.X+bx, vector{m[0][bx], m[1][bx]}
			t.slopes[i], t.means[i] = s, m[2][bx]
			t.tensors[i] = tensor{m[3][bx] - s.x*s.x, m[4][bx] - s.x*s.y, m[5][bx] - s.y*s.y}
		}
	}
}

// blockMeans turns each row of sums over a block's rows into the blocks' means.
func blockMeans(sums kernel.Matrix) (means [6][]float32) {
	for i := range sums.Rows {
		means[i] = sums.Row(i)[:sums.Cols/block]
		meansOf(means[i], sums.Row(i), block)
		kernel.Scale(means[i], means[i], 1./block)
	}
	return means
}

func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}
