package merge

import (
	"image"
	"math"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// Blocks are interpolated by Lanczos filters, at so many phases of a pixel. A short one does for the
// smooth luma that the flow is found in. The planes need a long one, or their finest detail is lost.
const phases, shortTaps, longTaps = 64, 4, 10

// An interpolator has a filter for each phase, and the kernel that applies it.
type interpolator struct {
	filters kernel.Matrix
	apply   func(dst []float32, dstStride int, src []float32, srcStride int, across, down []float32)
}

var (
	rough = sync.OnceValue(func() *interpolator { return &interpolator{lanczos(shortTaps), interpolateShort} })
	sharp = sync.OnceValue(func() *interpolator { return &interpolator{lanczos(longTaps), interpolateLong} })
)

func lanczos(taps int) kernel.Matrix {
	filters, lobes := kernel.NewMatrix(phases, taps), float64(taps/2)
	for phase, filter := range kernel.Rows(filters) {
		var sum float32
		for k := range filter {
			x := math.Pi*(float64(k+1)-lobes-float64(phase)/phases) + 1e-9
			filter[k] = float32(math.Sin(x) * math.Sin(x/lobes) / (x * x))
			sum += filter[k]
		}
		kernel.Scale(filter, filter, 1/sum)
	}
	return filters
}

// warp sets strips to a row of blocks of the aligned frame. Where the flow varies, as it does under
// rotation, each quarter of a block leans towards the blocks that it touches.
func (m *motion) warp(strips []kernel.Matrix, by int, blocks image.Point) {
	// Displacements that differ by far more than edge belong to different things.
	const edge, negligible = 2, 0.03
	for bx := range blocks.X {
		own := m.flow[by*blocks.X+bx]
		lean := func(dx, dy int) vector {
			d := m.affine.change(vector{float32(dx), float32(dy)}.times(block))
			if at := image.Pt(bx+dx, by+dy); at.In(image.Rectangle{Max: blocks}) {
				d = m.flow[at.Y*blocks.X+at.X].minus(own)
			}
			return d.times(0.25 / (1 + d.squared()/(edge*edge)))
		}
		across, down := [2]vector{lean(-1, 0), lean(1, 0)}, [2]vector{lean(0, -1), lean(0, 1)}
		corner := cornerOf(bx, by).plus(own)
		if max(across[0].squared(), across[1].squared(), down[0].squared(), down[1].squared()) < negligible*negligible {
			sharp().fetch(strips, bx*block, 0, m.frame.Planes, corner)
			continue
		}
		// Each fetch writes a whole block, of which later ones cover all but its first quarter.
		for i := range 4 {
			x, y := i%2*cell, i/2*cell
			place := corner.plus(vector{float32(x), float32(y)}).plus(across[i%2]).plus(down[i/2])
			sharp().fetch(strips, bx*block+x, y, m.frame.Planes, place)
		}
	}
}

// fetch sets the block at (x, y) of each strip to that of a plane whose corner is at a place, or as
// near to it as the planes reach. They have one rectangle.
func (p *interpolator) fetch(strips []kernel.Matrix, x, y int, planes []tiling.Map, place vector) {
	taps, first := p.filters.Cols, &planes[0]
	locate := func(v float32, start, n int) (int, []float32) {
		at := min(max(int((v-float32(start+taps/2-1))*phases+0.5), 0), (n-block-taps)*phases)
		return at / phases, p.filters.Data[at%phases*taps:][:taps]
	}
	column, across := locate(place.x, first.Rect.Min.X, first.Cols)
	row, down := locate(place.y, first.Rect.Min.Y, first.Rows)
	window := block + taps - 1
	for i := range strips {
		dst, src := &strips[i], &planes[i]
		p.apply(dst.Data[y*dst.Stride+x:][:(block-1)*dst.Stride+block], dst.Stride,
			src.Data[row*src.Stride+column:][:(window-1)*src.Stride+window], src.Stride, across, down)
	}
}

func interpolateShortGo(dst []float32, dstStride int, src []float32, srcStride int, across, down []float32) {
	interpolateLongGo(dst, dstStride, src, srcStride, across, down)
}

// interpolateLongGo sets 8×8 values by filtering src across and then down.
func interpolateLongGo(dst []float32, dstStride int, src []float32, srcStride int, across, down []float32) {
	var rows [block + longTaps - 1][block]float32
	for y := range block + len(down) - 1 {
		for x := range block {
			for k, tap := range across {
				rows[y][x] += tap * src[y*srcStride+x+k]
			}
		}
	}
	for y := range block {
		for x := range block {
			var sum float32
			for k, tap := range down {
				sum += tap * rows[y+k][x]
			}
			dst[y*dstStride+x] = sum
		}
	}
}
