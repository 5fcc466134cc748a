package denoise

import (
	"cmp"
	"image"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/tiling"
)

// Shrinkage spreads some of a faint spot's light over its surroundings. In
// images of stars or fluorescence, where that light is what gets measured, the
// smooth part of what was removed is put back wherever the estimate rises above
// its background.
const (
	// An image is one of spots if spotShare of its most detailed windows are
	// brighter in their detail than around it.
	spotShare = 0.87
	// spotReach is how far, in pixels, all the smoothing in keepSums reaches.
	spotReach = 23
	// A spot rises spotRise deviations above its background. All of its light
	// is restored where the smoothed excess over that reaches spotEdge.
	spotRise, spotEdge = 0.2, 0.01
)

// hasSpots reports whether the detail of the windows is mostly bright on dark.
func hasSpots(windows []*window) bool {
	windows = slices.Clone(windows)
	slices.SortFunc(windows, func(a, b *window) int { return cmp.Compare(b.contrast, a.contrast) })
	// Spots may be few, so only windows that stand out from the noise count.
	bright, n := 0, 0
	for _, w := range windows[:len(windows)/4] {
		if w.contrast < 4*windows[len(windows)*3/4].contrast {
			break
		}
		if n++; w.skew > 0 {
			bright++
		}
	}
	return n >= 2 && float64(bright) >= spotShare*float64(n)
}

// moments returns the second and third central moments of the 4×4 means of a
// window.
func moments(pixels kernel.Matrix) (second, third float32) {
	var means [16]float32
	var mean float32
	for i := range pixels.Rows {
		row := (*[windowSide]float32)(pixels.Row(i))
		for j := range 4 {
			m := &means[i/4*4+j]
			*m = *m + row[4*j]/16 + row[4*j+1]/16 + row[4*j+2]/16 + row[4*j+3]/16
		}
	}
	for _, m := range means {
		mean += m / 16
	}
	for _, m := range means {
		second, third = second+(m-mean)*(m-mean), third+(m-mean)*(m-mean)*(m-mean)
	}
	return second, third
}

// spotKeeper holds one worker's memory for keepSums.
type spotKeeper struct {
	mask, other, across, row kernel.Matrix
}

// keepSums restores the light of spots to the level's estimate in area. The
// result is right except within spotReach of those sides of area that are
// inside the image.
func (k *spotKeeper) keepSums(level *pyramid.Level, area image.Rectangle) {
	area = area.Sub(level.Pixels().Min)
	part := func(m kernel.Matrix) kernel.Matrix { return m.Slice(area.Min.Y, area.Max.Y, area.Min.X, area.Max.X) }
	for _, m := range []*kernel.Matrix{&k.mask, &k.other, &k.across} {
		m.Resize(area.Dy(), area.Dx())
	}
	mask, other := k.mask.Data, k.other.Data
	kernel.Copy(k.mask, part(level.Estimate[0]))
	k.smooth(k.mask, 1, 1, 2)
	copy(other, mask)
	k.smooth(k.other, 4, 8)
	kernel.Axpy(mask, other, -1)
	kernel.Affine(mask, mask, 1, -spotRise)
	kernel.Clamp(mask, mask, 0, 1)
	k.smooth(k.mask, 1, 2, 4)
	kernel.Scale(mask, mask, 1/spotEdge)
	kernel.Clamp(mask, mask, 0, 1)
	for c, plane := range level.Estimate {
		estimate, noisy := part(plane), part(level.Noisy[c])
		for y := range estimate.Rows {
			kernel.Combine(k.other.Row(y), noisy.Row(y), estimate.Row(y), 1, -1)
		}
		k.smooth(k.other, 1, 1, 1)
		kernel.Product(other, other, mask)
		for y := range estimate.Rows {
			kernel.Axpy(estimate.Row(y), k.other.Row(y), 1)
		}
	}
}

// smooth filters m with (1, 2, 1)/4 across and down, at each spacing in turn.
func (k *spotKeeper) smooth(m kernel.Matrix, spacings ...int) {
	for _, d := range spacings {
		k.row.Resize(1, m.Cols+2*d)
		padded := k.row.Data
		for y := range m.Rows {
			row := m.Row(y)
			copy(padded[d:], row)
			for i := range d {
				padded[i], padded[d+m.Cols+i] = row[tiling.Mirror(i-d, m.Cols)], row[tiling.Mirror(m.Cols+i, m.Cols)]
			}
			pyramid.Blend(k.across.Row(y), padded, padded[d:], padded[2*d:])
		}
		for y := range m.Rows {
			pyramid.Blend(m.Row(y), k.across.Row(tiling.Mirror(y-d, m.Rows)), k.across.Row(y), k.across.Row(tiling.Mirror(y+d, m.Rows)))
		}
	}
}
