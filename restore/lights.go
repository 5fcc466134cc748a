package restore

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// A lamp or a glint can be many times brighter than the ceiling at which the data clip, and its
// blur then spreads that light over pixels that did not clip. No prior of pictures expects it, so
// it would be explained by ripples all around. It is therefore estimated and taken out beforehand.

const (
	// A clipped pixel tells of the scene where the kernel has at least faintWeight.
	faintWeight = 0.02
	// Data that are glowEvidence darker than their clipped neighbours allow show that there is a light.
	glowEvidence = 0.3
	// A pixel is white if whiteShare of what was seen of its blur is clipped, or if it hides more than brightLight.
	whiteShare, brightLight = 0.96, 2
	// No real kernel is so exact that data with more than trustedGlow of hidden light are of use.
	trustedGlow = 0.1
	// Lights are fitted in lightSteps, against a scene whose neighbours differ by sceneRoughness/255.
	lightSteps, sceneRoughness = 22, 15
	// Steps that explain less than lightGain of the noise's variance would take the scene's detail for lights.
	lightGain = 0.003
)

// seenShares returns how much of each pixel's light fell on data. That is the same in all channels until
// lights are removed.
func (b *blurred) seenShares() []float32 {
	seen := b.newPlane()
	kernel.Affine(seen, b.free[0].Data, -1, 1)
	for _, c := range b.clipped[0] {
		seen[c.index] = 1
	}
	b.Filter(seen, seen, b.back)
	return seen
}

// removeLights takes the light above the ceiling out of a channel's data, and marks the free data
// around the lights in gaps. It returns the pixels of the scene that are known to be white.
func (b *blurred) removeLights(ctx context.Context, channel int, ceiling float32, seenShares func() []float32,
	gaps *image.Alpha) ([]bound, error) {
	if len(b.clipped[channel]) == 0 {
		return nil, nil
	}
	// Of each pixel's light, seen fell on data, and share on clipped data. These count by their level,
	// which is 1 at the ceiling.
	share, seen := b.newPlane(), seenShares()
	for _, c := range b.clipped[channel] {
		share[c.index] = c.least / ceiling
	}
	b.Filter(share, share, b.back)

	// Without lights, all that a clipped pixel sees is at the ceiling, and glows into its neighbours.
	var white []bound
	clear(b.scratch)
	for i, s := range share {
		if s > faintWeight {
			b.scratch[i] = ceiling
			if s > whiteShare*seen[i] {
				white = append(white, bound{i, ceiling * s / seen[i]})
			}
		}
	}
	b.Filter(b.scratch, b.scratch, b.blur)
	tooDark := image.NewAlpha(b.bounds())
	for i, v := range b.data[channel].Data {
		if b.scratch[i]-v > glowEvidence+float32(4*b.noise/255) && b.free[channel].Data[i] == 0 {
			tooDark.Pix[i] = 1
		}
	}

	changed := make([]bool, len(share))
	for _, r := range windowsAround(tooDark, b.margin()) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		white = append(white, b.removeLightsIn(r, channel, share, ceiling)...)
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for x, free := range b.free[channel].Row(y)[r.Min.X:r.Max.X] {
				i := b.index(image.Pt(r.Min.X+x, y))
				gaps.Pix[i], changed[i] = gaps.Pix[i]|uint8(free), true
			}
		}
	}
	// What is left of the data there has no known bound.
	b.clipped[channel] = slices.DeleteFunc(b.clipped[channel], func(c bound) bool { return changed[c.index] })
	return white, nil
}

// laplacian measures roughness.
var laplacian = Kernel{kernel.View(3, 3, []float32{0, -.25, 0, -.25, 1, -.25, 0, -.25, 0}), image.Rect(-1, -1, 2, 2)}

// removeLightsIn fits lights in a rectangle, with the rest of the scene taken to be smooth. It
// returns the bright ones.
func (b *blurred) removeLightsIn(r image.Rectangle, channel int, share []float32, ceiling float32) (lit []bound) {
	w := newWindow(b.kernel, r, b.kernel.reach())
	data, inside := w.r, r.Sub(r.Min) // the data are the residual of a black scene
	w.load(data, b.data[channel], 0)
	w.load(w.free, b.free[channel], 1)
	bridge(kernel.View(w.Height, w.Width, data), inside)

	// A light that clips anything clips the pixel under the kernel's peak, unless that is unseen too.
	l, peak := &lights{plane: w.newPlane()}, b.kernel.peak()
	for i := range area(r) {
		p := image.Pt(i%r.Dx(), i/r.Dx())
		if share[b.index(p.Add(r.Min))] > faintWeight && w.free[w.index(p.Add(peak))] == 1 &&
			b.kernel.bounds.Add(p.Add(r.Min)).Intersect(b.bounds()).In(r) {
			l.places = append(l.places, w.index(p))
		}
	}
	n := len(l.places)
	l.brightness, l.descent, l.step = make([]float32, n), make([]float32, n), make([]float32, n)
	w.setWeight(math.Pow(b.noise/sceneRoughness, 2), w.responseOf(&laplacian).Re)
	l.curvature = kernel.Dot(w.power, w.precision.Re) / float32(len(w.power))
	w.guess(lightSteps, float32(lightGain*math.Pow(b.noise/255, 2)), l)

	// What lies under the ceiling goes back to the scene, where the prior can judge it.
	kept, hidden := w.newPlane(), w.newPlane()
	for i, at := range l.places {
		hidden[at] = max(0, l.brightness[i]-max(0, ceiling-data[at]))
		kept[at] = l.brightness[i] - hidden[at]
		if hidden[at] > brightLight {
			lit = append(lit, bound{b.index(image.Pt(at%w.Width, at/w.Width).Add(r.Min)), ceiling + wobble})
		}
	}
	w.Filter(kept, kept, w.blur)
	kernel.Axpy(data, kept, 1)
	w.Filter(hidden, hidden, w.blur)
	for i, glow := range hidden {
		if glow > trustedGlow {
			w.free[i] = 1
		}
	}
	w.store(data, b.data[channel])
	w.store(w.free, b.free[channel])
	return lit
}

// lights are further unknowns of window.guess: brightness is added to the scene at places, and so
// its blur is taken from the data.
type lights struct {
	places                    []int
	brightness, descent, step []float32
	// curvature is the objective's along one light, which preconditions them.
	curvature float32
	plane     []float32
}

// slope finds the descent, and returns the lights' part of the preconditioned gradient's square.
// Lights do not grow darker than nothing.
func (l *lights) slope(w *window) float32 {
	w.Filter(l.plane, w.gradient, w.back)
	for i, at := range l.places {
		if l.descent[i] = l.plane[at]; l.descent[i] < 0 && l.brightness[i] <= 0 {
			l.descent[i], l.step[i] = 0, 0
		}
	}
	return kernel.Dot(l.descent, l.descent) / l.curvature
}

// turn sets the new step, which keeps a share of the last. It returns what that and w.step do to the data.
func (l *lights) turn(w *window, keep float32) []float32 {
	kernel.Combine(l.step, l.step, l.descent, keep, 1/l.curvature)
	clear(l.plane)
	for i, at := range l.places {
		l.plane[at] = -l.step[i]
	}
	w.Filter(l.plane, l.plane, w.blur)
	kernel.Axpy(l.plane, w.step, 1)
	return l.plane
}
