package merge

import (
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
