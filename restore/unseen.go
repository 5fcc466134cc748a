package restore

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/spectral"
)

// A window is a part of a tile in which unseen data are guessed, on a small torus of its own.
type window struct {
	*filters
	// Rectangle may run over the edges of the tile's torus. Its corner is the origin here.
	image.Rectangle
	// r is the residual, and free is 1 where it may be changed.
	r, free                 []float32
	gradient, step, scratch []float32
}

func newWindow(k *Kernel, r image.Rectangle, gap image.Point) *window {
	f := newFilters(k, r.Size().Add(gap))
	return &window{f, r, f.newPlane(), f.newPlane(), f.newPlane(), f.newPlane(), f.newPlane()}
}

// windowsAround returns rectangles that hold the marks with a margin, and take little work.
func windowsAround(marks *image.Alpha, margin int) (windows []image.Rectangle) {
	for _, p := range cover(marks, func(p patch) int { return area(p.Inset(-margin - spectral.TorusStep)) }) {
		windows = append(windows, p.Inset(-margin).Intersect(marks.Rect))
	}
	return windows
}

// eachRun pairs the runs of one of the window's planes with those of a plane of the tile.
func (w *window) eachRun(own []float32, tile kernel.Matrix, use func(own, tile []float32)) {
	x := wrap(w.Min.X, tile.Cols)
	n := min(w.Dx(), tile.Cols-x)
	for y := range w.Dy() {
		here, there := own[y*w.Width:][:w.Dx()], tile.Row(wrap(w.Min.Y+y, tile.Rows))
		use(here[:n], there[x:x+n])
		use(here[n:], there[:w.Dx()-n])
	}
}

// load sets a plane from the tile's, and to a value outside the window.
func (w *window) load(own []float32, tile kernel.Matrix, outside float32) {
	kernel.Fill(own, outside)
	w.eachRun(own, tile, func(own, tile []float32) { copy(own, tile) })
}

func (w *window) store(own []float32, tile kernel.Matrix) {
	w.eachRun(own, tile, func(own, tile []float32) { copy(tile, own) })
}

// guess lowers rᵀ precision r, which is what it costs the scene to explain r, by steps of
// preconditioned conjugate gradients. The unknowns are the free data and the lights, if any. It
// stops after a step that gains less than leastGain for each sample.
func (w *window) guess(steps int, leastGain float32, l *lights) {
	previous := float32(math.Inf(1))
	w.Filter(w.gradient, w.r, w.precision)
	for range steps {
		kernel.Product(w.scratch, w.gradient, w.free)
		w.Filter(w.scratch, w.scratch, w.conditioner)
		kernel.Product(w.scratch, w.scratch, w.free)
		slope := kernel.Dot(w.scratch, w.gradient)
		if l != nil {
			slope += l.slope(w)
		}
		if !(slope > 1e-12) { // nothing is left but rounding
			return
		}
		kernel.Combine(w.step, w.step, w.scratch, slope/previous, -1)
		change := w.step
		if l != nil {
			change = l.turn(w, slope/previous)
		}
		w.Filter(w.scratch, change, w.precision)
		descent := -kernel.Dot(change, w.gradient)
		length := descent / kernel.Dot(change, w.scratch)
		kernel.Axpy(w.gradient, w.scratch, length)
		kernel.Axpy(w.r, change, length)
		if l != nil {
			kernel.Axpy(l.brightness, l.step, length)
		}
		if length*descent < leastGain*float32(len(w.r)) {
			return
		}
		previous = slope
	}
}
