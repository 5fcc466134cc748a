package restore

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// blurred is the degradation by a kernel, on a torus that is larger than the data.
//
// The Fourier transform inverts a blur only if every pixel was observed. Those that were not lie
// past the borders, are missing or were clipped. They are unknowns too: each round sets them to
// what needs the least correction of the scene, and so nothing rings from them.
type blurred struct {
	*filters
	kernel *Kernel
	// noise is the deviation of the data, in 1/255 of the range.
	noise float64
	// floor is the value of no light at all.
	floor float32
	// data has the latest guess where free is 1, and an observation where it is 0.
	data, free planes
	// clipped has for each channel the data that were at least as high as they read.
	clipped [][]bound
	// windows hold the free data.
	windows []*window
	scratch []float32
}

// A bound is the least value that a sample of a plane can have.
type bound struct {
	index int
	least float32
}

func newBlurred(k *Kernel, size image.Point, channels int, noise float64, floor float32) *blurred {
	f := newFilters(k, size)
	return &blurred{filters: f, kernel: k, noise: noise, floor: floor, scratch: f.newPlane(),
		data: newPlanes(channels, f.Width, f.Height), free: newPlanes(channels, f.Width, f.Height)}
}

// watchBorders starts the windows anew, with the bands between the opposite edges of the data.
func (b *blurred) watchBorders(data image.Rectangle) {
	b.windows = nil
	band := func(from, to, size, reach int) (first, end int) {
		width := min(roundUp(from+size-to+2*reach), size)
		first = (from + size + to - width) / 2
		return first, first + width
	}
	if data.Dx() < b.Width {
		r := b.bounds()
		r.Min.X, r.Max.X = band(data.Min.X, data.Max.X, b.Width, b.kernel.reach().X)
		b.watch(r)
	}
	if data.Dy() < b.Height {
		r := b.bounds()
		r.Min.Y, r.Max.Y = band(data.Min.Y, data.Max.Y, b.Height, b.kernel.reach().Y)
		b.watch(r)
	}
}

func (b *blurred) watch(r image.Rectangle) {
	b.windows = append(b.windows, newWindow(b.kernel, r, image.Point{}))
}

// margin is that of a window around the pixels that it is for.
func (b *blurred) margin() int { return max(b.kernel.reach().X, b.kernel.reach().Y) + 8 }

// rounds returns the schedule, whose numbers gave the highest PSNR on training photographs. A fifth
// round adds only 0.1 dB.
func (b *blurred) rounds() []round {
	noise := b.noise
	rounds := []round{
		{sigma: 49 * math.Pow(noise, 0.3), rho: 1, relaxation: 1.25, first: true, coarse: true},
		{sigma: 26 * math.Pow(noise, 0.4), rho: 0.48, relaxation: 1.3, momentum: 0.1},
		{sigma: 10 * math.Pow(noise, 0.55), rho: 0.48, relaxation: 1.4, momentum: 0.1},
		{sigma: 3.75 * math.Pow(noise, 0.7), rho: 0.56, relaxation: 1.5},
	}
	for i := range rounds {
		rounds[i].rho *= math.Pow(noise/rounds[i].sigma, 2)
	}
	return rounds
}

func (b *blurred) black() float32 { return b.floor }

func (b *blurred) residual(r, x []float32, channel int) {
	b.Filter(r, x, b.blur)
	kernel.Combine(r, b.data[channel].Data, r, 1, -1)
}

const (
	// The steps of guess trade time against errors along the borders.
	firstGuessSteps, laterGuessSteps = 4, 1
	// In later rounds the guesses first go so many times the way to what the denoised scene predicts.
	overshoot = 1.9
)

func (b *blurred) adjoint(r []float32, channel int, now round) {
	if channel == 0 {
		b.setWeight(now.rho, nil)
		for _, w := range b.windows {
			w.setWeight(now.rho, nil)
		}
	}
	data, steps := b.data[channel].Data, firstGuessSteps
	kernel.Axpy(data, r, -1) // while the guesses move, this is A x
	if !now.first {
		steps = laterGuessSteps
		kernel.Product(b.scratch, r, b.free[channel].Data)
		kernel.Axpy(r, b.scratch, -overshoot)
		b.holdClipped(r, channel)
	}
	residual := kernel.View(b.Height, b.Width, r)
	for _, w := range b.windows {
		w.load(w.free, b.free[channel], 0)
		if kernel.Dot(w.free, w.free) == 0 {
			continue
		}
		w.load(w.r, residual, 0)
		w.guess(steps, 0, nil)
		w.store(w.r, residual)
	}
	kernel.Axpy(data, r, 1)
	b.Filter(r, r, b.inverse)
}

// holdClipped takes a clipped sample as observed while the scene's blur is darker, and as free
// otherwise. The data hold that blur.
func (b *blurred) holdClipped(r []float32, channel int) {
	free := b.free[channel].Data
	for _, c := range b.clipped[channel] {
		free[c.index] = 1
		if lack := c.least - b.data[channel].Data[c.index]; lack > 0 {
			free[c.index], r[c.index] = 0, lack
		}
	}
}

// bridge fills a torus around a window by fading from each edge to the opposite one.
func bridge(plane kernel.Matrix, window image.Rectangle) {
	fade := func(i, gap int) float32 {
		t := float32(i+1) / float32(gap+1)
		return t * t * (3 - 2*t)
	}
	gap := image.Pt(plane.Cols, plane.Rows).Sub(window.Size())
	for y := window.Min.Y; y < window.Max.Y; y++ {
		row := plane.Row(y)
		last, first := row[window.Max.X-1], row[window.Min.X]
		for i := range gap.X {
			row[(window.Max.X+i)%plane.Cols] = last + fade(i, gap.X)*(first-last)
		}
	}
	last, first := plane.Row(window.Max.Y-1), plane.Row(window.Min.Y)
	for i := range gap.Y {
		kernel.Combine(plane.Row((window.Max.Y+i)%plane.Rows), last, first, 1-fade(i, gap.Y), fade(i, gap.Y))
	}
}
