package merge

import (
	"github.com/natprior/natprior/internal/kernel"
)

// A misfit has two mean squares for each cell, over what noise would give: that of the pixels'
// differences, and that of their mean. Both are smoothed over the cells around.
type misfit struct{ fine, coarse kernel.Matrix }

// A comparison is an aligned frame against the reference.
type comparison struct {
	differences []kernel.Matrix
	misfit
	// present is 1 in the cells where both have data, and otherwise 0.
	present, weights kernel.Matrix
	// noise is the frame's variance over the reference's, and shared the part that they have in common.
	noise, shared float32
}

// compare sets all of c but its weights.
func (m *Merger) compare(c *comparison, a *motion) {
	planes, width, size := m.reference.Planes, m.cells.X*cell, m.reference.size()
	c.differences = resized(c.differences, len(planes))
	for p := range planes {
		c.differences[p].Resize(m.cells.Y*cell, width)
	}
	c.present.Resize(m.cells.Y, m.cells.X)
	c.noise = min(max(a.gain*a.gain*a.frame.Variance/m.reference.Variance, 1./16), 16)
	m.measure(&c.misfit, 1+c.noise, func() differenceRows {
		strips := make([]kernel.Matrix, len(planes))
		for p := range strips {
			strips[p] = kernel.NewMatrix(block+cell, width+cell)
		}
		return func(p, y int) []float32 {
			flow := a.flow[y/block*width/block:]
			if p == 0 && y%block == 0 {
				a.warp(strips, y/block, blocksOf(size))
			}
			if p == 0 && y%cell == 0 {
				present, middle := c.present.Row(y/cell), float32(min(y+cell/2, size.Y-1))
				for cx := range present {
					x, u := float32(min(cx*cell+cell/2, size.X-1)), flow[cx*cell/block]
					present[cx] = 1
					if a.frame.lacks(x+u.x, middle+u.y) || m.reference.lacks(x, middle) {
						present[cx] = 0
					}
				}
			}
			d := c.differences[p].Row(y)
			kernel.Combine(d, strips[p].Row(y%block), planes[p].Run(y, 0, width), a.gain, -1)
			if p == 0 {
				kernel.Affine(d, d, 1, a.offset)
			}
			return d
		}
	})
	c.shared = m.sharedNoise(c)
}

// differenceRows gives a row of a plane. It is asked for a row of cells at a time, from the top of
// a block down, and plane by plane.
type differenceRows func(plane, y int) []float32

// measure sets the misfit of differences that have so many times the reference's noise.
func (m *Merger) measure(to *misfit, noise float32, newRows func() differenceRows) {
	// Most of a scene's detail is in luma, so that is where a bad fit shows.
	shares := []float32{1}
	if len(m.reference.Planes) == 3 {
		shares = []float32{0.6, 0.2, 0.2}
	}
	m.eachBand(func(first, end int) {
		rows, sums := newRows(), kernel.NewMatrix(3, m.cells.X*cell)
		for cy := first; cy < end; cy++ {
			fine, coarse, means := m.raw.fine.Row(cy), m.raw.coarse.Row(cy), sums.Row(2)[:m.cells.X]
			clear(fine)
			clear(coarse)
			for p, share := range shares {
				clear(sums.Data)
				for y := cy * cell; y < (cy+1)*cell; y++ {
					d := rows(p, y)
					kernel.AddProduct(sums.Row(0), d, d)
					kernel.Axpy(sums.Row(1), d, 1./cell)
				}
				meansOf(means, sums.Row(0), cell)
				kernel.Axpy(fine, means, share/(noise*cell*m.noise.Spectra[0][p].Variance()))
				meansOf(means, sums.Row(1), cell)
				kernel.Product(means, means, means)
				kernel.Axpy(coarse, means, share/(noise*m.noise.Spectra[2][p].Variance()))
			}
			kernel.Quotient(fine, fine, m.variances.Row(cy), 0)
			kernel.Quotient(coarse, coarse, m.variances.Row(cy), 0)
		}
	})
	to.fine.Resize(m.cells.Y, m.cells.X)
	to.coarse.Resize(m.cells.Y, m.cells.X)
	smooth(to.fine, m.raw.fine)
	smooth(to.coarse, m.raw.coarse)
}

// belongs reports whether a frame has enough of the reference's structure.
func (m *Merger) belongs(c *comparison) bool {
	// Contrast and misfit count from beyondNoise on. No cell counts for more than mostContrast, or
	// for less than leastContrast.
	const beyondNoise, leastContrast, mostContrast, leastShare = 3, 0.02, 20, 0.25
	var all, found float64
	for i, contrast := range m.contrast.Data {
		weight := float64(min(max(contrast-beyondNoise, leastContrast), mostContrast))
		all += weight
		if c.present.Data[i] > 0 && c.coarse.Data[i] < beyondNoise+contrast/4 {
			found += weight
		}
	}
	return found > leastShare*all
}

// sharedNoise returns the share of the noise that a frame has in common with the reference, as
// repeated frames and those of compressed video do. It shows as too little misfit.
func (m *Merger) sharedNoise(c *comparison) float32 {
	// Interpolation and the error of the estimate can bring independent noise down to this.
	const independent = 0.7
	capped := m.raw.fine.Data
	kernel.Clamp(capped, c.fine.Data, 0, 1)
	return max(0, 1-kernel.Dot(capped, c.present.Data)/(independent*max(kernel.Dot(c.present.Data, c.present.Data), 1)))
}

// weigh sets the weights that a misfit earns.
func (f *misfit) weigh(weights *kernel.Matrix, strictness float32) {
	// A misfit counts from what noise alone often gives, and halves the weight at a further value.
	const fineNoise, fineHalf, coarseNoise, coarseHalf = 0.9, 0.27, 1.4, 1.8
	weights.Resize(f.fine.Rows, f.fine.Cols)
	for i, fine := range f.fine.Data {
		excess := strictness * (max(fine-fineNoise, 0)*(1/fineHalf) +
			max(f.coarse.Data[i]-coarseNoise, 0)*(1/coarseHalf))
		weights.Data[i] = 1 / (1 + excess*excess)
	}
}

// weighPair raises the weights of two frames on opposite sides of the reference to what their mean
// earns. What changes steadily, as from plane to plane of a z-stack, cancels in that.
func (m *Merger) weighPair(a, b *comparison) {
	// The mean halves what only one of them has, which is made up for.
	const pairStrictness = 2
	m.measure(&m.pair.misfit, 1+(a.noise+b.noise)/4, func() differenceRows {
		mean := make([]float32, m.cells.X*cell)
		return func(p, y int) []float32 {
			kernel.Combine(mean, a.differences[p].Row(y), b.differences[p].Row(y), 0.5, 0.5)
			return mean
		}
	})
	m.pair.weigh(&m.pair.weights, pairStrictness)
	// Frames of unequal noise get unequal weights, and then little cancels.
	even := min(a.noise, b.noise) / max(a.noise, b.noise)
	for i, weight := range m.pair.weights.Data {
		weight *= even * a.present.Data[i] * b.present.Data[i]
		a.weights.Data[i], b.weights.Data[i] = max(a.weights.Data[i], weight), max(b.weights.Data[i], weight)
	}
}

// accumulate adds a frame that has been weighed.
func (m *Merger) accumulate(c *comparison) {
	m.eachBand(func(first, end int) {
		byPixel := make([]float32, m.cells.X*cell)
		for cy := first; cy < end; cy++ {
			weights := c.weights.Row(cy)
			kernel.Product(weights, weights, c.present.Row(cy))
			kernel.Scale(weights, weights, 1/max(c.noise, 1))
			spread(byPixel, weights)
			for p := range m.sums {
				for y := cy * cell; y < (cy+1)*cell; y++ {
					kernel.AddProduct(m.sums[p].Run(y, 0, len(byPixel)), byPixel, c.differences[p].Row(y))
				}
			}
			kernel.Axpy(m.total.Row(cy), weights, 1)
			kernel.Axpy(m.shared.Row(cy), weights, c.shared)
			kernel.Product(weights, weights, weights)
			kernel.Axpy(m.squares.Row(cy), weights, c.noise)
		}
	})
	m.transients.add(m, c)
}

// spread gives each pixel of a row the value of its cell.
func spread(byPixel, byCell []float32) {
	for x, v := range byCell {
		*(*[cell]float32)(byPixel[x*cell:]) = [cell]float32{v, v, v, v}
	}
}
