package lossless

import (
	"image"
	"math/bits"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// Photographs are coded plane after plane, along a wavefront. The front has one sample from each of so many rows,
// each two columns behind the one above. Then none of them needs another, and all their arithmetic is on vectors.
// A row of the front that has passed the end of a row of the image goes on with the one front rows further down.
const (
	front = 64
	// streams is the number of arithmetic coders, which the rows of the front take in turn.
	streams = 16
	// A plane is also predicted from the planes just before it, its guides.
	maxGuides = 2

	// A skewed plane has a line for each step: the front, between copies of the rows above and below it.
	margin     = 8
	lineLength = front + 2*margin
	// Neighbours lie within reach steps, and each row of the image is followed by a gap.
	reach, gap = 12, 6
)

// offsetsOf returns where some neighbours lie in a skewed plane, from reach lines before the present one.
func offsetsOf(neighbours ...image.Point) (offsets []int32) {
	for _, p := range neighbours {
		offsets = append(offsets, int32((reach+p.X+2*p.Y)*lineLength+margin+p.Y))
	}
	return offsets
}

var (
	// earlier has the neighbours in a sample's own plane, from the nearest.
	earlier = offsetsOf([]image.Point{
		{-1, 0}, {0, -1}, {-1, -1}, {1, -1}, {-2, 0}, {0, -2}, {-2, -1}, {-1, -2}, {1, -2}, {2, -2}, {-2, -2}, {-3, 0},
		{0, -3}, {-4, -1}, {-3, -1}, {-1, -3}, {1, -3}, {3, -2}, {2, -3}, {-3, -2}, {-2, -3}, {-4, 0}, {0, -4}, {3, -3},
	}...)
	// around has those in a guide, from the sample's own place.
	around = offsetsOf([]image.Point{
		{0, 0}, {-1, 0}, {0, -1}, {1, 0}, {0, 1}, {-1, -1}, {1, -1}, {-1, 1}, {1, 1}, {-2, 0}, {0, -2}, {2, 0}, {0, 2},
	}...)
)

// A neighbourhood counts the neighbours that a regression takes from a sample's plane and from each guide.
type neighbourhood [1 + maxGuides]int

// Two regressions predict each sample: one with many neighbours and a long memory, and one with few.
var (
	neighbourhoods = [2][networks]neighbourhood{{{12}, {8, 6}, {6, 5, 5}}, {{6}, {4, 4}, {3, 3, 3}}}
	fadings        = [2]fading{{15. / 64, 24. / 64, 21. / 64, 1}, {19. / 64, 19. / 64, 10. / 64, 1}}
)

// A skewed plane has its samples, and the errors of the first regression.
type skewed struct{ samples, errors []float32 }

// A wavefront codes the planes of one tile.
type wavefront struct {
	model  *Model
	coders [streams]rangecoder.Coder
	size   image.Point
	// A row of the front takes period steps for a row of the image.
	period, steps int
	// planes has the present one, then its guides.
	planes [1 + maxGuides]skewed
	guides int
	// gradient, in training, has the networks' gradients added to it, and bits the samples' cost.
	gradient []kernel.Matrix
	bits     float64

	colours     colourCounts
	learners    [networks]*learner
	regressions [2]*regression
	// second has the errors of the second regression, in a ring of lines.
	second []float32
	// These have a value for each row of the front.
	levels                                      [1 + maxGuides][front]float32
	predicted                                   [2][front]float32
	scale, inverse, active, symbols, spare, far [front]float32
	weights                                     [period * front]float32
	mixture                                     [mixtureRows * front]float32
	starts, ends                                [front]int32
}

// leastSide is that of a tile which is worth a whole front.
const leastSide = 24

func (w *wavefront) start(size image.Point) {
	w.size, w.period, w.guides, w.learners = size, max(size.X+gap, 2*front+gap), 0, [networks]*learner{}
	w.steps = (size.Y-1)/front*w.period + 2*((size.Y-1)%front) + size.X
	if size.Y > front {
		w.steps = max(w.steps, ((size.Y-1)/front-1)*w.period+2*(front-1)+size.X)
	}
}

// codePlane writes or reads the symbols, from 0 to top, of a plane whose rows are stride apart.
func (w *wavefront) codePlane(symbols []uint16, stride, top int) {
	recycled := w.planes[maxGuides]
	copy(w.planes[1:], w.planes[:])
	n := (w.steps + 2*reach + 1) * lineLength
	w.planes[0] = skewed{zeroed(recycled.samples, n), zeroed(recycled.errors, n)}
	w.second = zeroed(w.second, n)
	if w.learners[w.guides] == nil {
		w.learners[w.guides] = newLearner(w.model.weights[w.guides*networkSize:][:networkSize])
	}
	for i := range w.regressions {
		counts := neighbourhoods[i][w.guides]
		w.regressions[i] = newRegression(counts[0]+counts[1]+counts[2], fadings[i])
	}
	clear(w.far[:])
	w.colours.start(w.size.X*w.size.Y, w.guides > 0 && w.gradient == nil && top >= window-2 && top <= mostColourSymbols)
	for step := range w.steps {
		w.predict(step, float32(top))
		w.describe(step, float32(top))
		toMixture(w.mixture[:], w.learners[w.guides].forward(), w.predicted[0][:], w.scale[:])
		w.colours.reweigh(w, step, top)
		w.codeFront(step, symbols, stride, top)
		w.colours.count(w, step)
		w.learn(step, float32(top))
	}
	w.guides = min(w.guides+1, maxGuides)
}

func zeroed(memory []float32, n int) []float32 { return append(memory[:0], make([]float32, n)...) }

// line returns the front of a skewed plane at a step.
func line(plane []float32, step int) []float32 { return plane[(step+reach)*lineLength+margin:][:front] }

func (w *wavefront) predict(step int, top float32) {
	at := step * lineLength
	// A plane's level is the mean of the samples to the left and above.
	for p, plane := range w.planes[:1+w.guides] {
		sumMagnitudes(w.levels[p][:], plane.samples[at:], earlier[:2], 0.5)
	}
	for i, r := range w.regressions {
		k := 0
		for p, count := range neighbourhoods[i][w.guides][:1+w.guides] {
			// Given the level, the sample above follows from that to the left.
			offsets := [][]int32{ownTerms, guideTerms}[min(p, 1)][:count]
			differences(r.row(step, k), w.planes[p].samples[at:], offsets, w.levels[p][:])
			k += count
		}
		weighRows(w.predicted[i][:], w.levels[0][:], r.row(step, 0), r.weights, r.n, top)
	}
}

var ownTerms, guideTerms = earlier[1:], append([]int32{around[0]}, around[2:]...)

const signedInputs = 16

// leastScale is about the error of rounding.
const leastScale = 0.3

// describe sets the scale and the network's inputs.
func (w *wavefront) describe(step int, top float32) {
	at, x, own := step*lineLength, w.learners[w.guides].values[0], w.planes[0]
	next := func(rows int) (taken []float32) {
		taken, x = x[:rows*front], x[rows*front:]
		return taken
	}
	sumMagnitudes(w.scale[:], own.errors[at:], earlier[:4], 0.125)
	sumMagnitudes(w.spare[:], own.errors[at:], earlier[:12], 0.04)
	exact.AddScaled(w.scale[:], w.scale[:], w.spare[:], 1)
	kernel.Affine(w.scale[:], w.scale[:], 1, leastScale)
	kernel.Quotient(w.inverse[:], ones[:], w.scale[:], 0)

	signed := x[:signedInputs*front]
	differences(next(6), own.samples[at:], earlier[:6], w.predicted[0][:])
	differences(next(4), own.errors[at:], earlier[:4], zeros[:])
	exact.AddScaled(next(1), w.predicted[1][:], w.predicted[0][:], -1)
	switch w.guides {
	case 0:
		differences(next(3), own.samples[at:], earlier[6:9], w.predicted[0][:])
		differences(next(2), own.errors[at:], earlier[4:6], zeros[:])
	case 1:
		differences(next(5), w.planes[1].errors[at:], around[:5], zeros[:])
	default:
		differences(next(3), w.planes[1].errors[at:], around[:3], zeros[:])
		differences(next(2), w.planes[2].errors[at:], around[:2], zeros[:])
	}
	squashRows(signed, w.inverse[:])

	magnitudes := x[:(inputs-signedInputs-1)*front]
	sum := func(plane []float32, offsets []int32) {
		sumMagnitudes(next(1), plane[at:], offsets, 2/float32(len(offsets)))
	}
	sum(own.errors, earlier[:1])
	sum(own.errors, earlier[1:2])
	sum(own.errors, earlier[2:6])
	sum(own.errors, earlier[12:])
	sum(w.second, earlier[:4])
	sum(w.second, earlier[4:12])
	kernel.Scale(next(1), w.far[:], 2)
	for g := range maxGuides {
		errors := w.planes[1+g].errors
		if g < w.guides {
			sum(errors, around[:1])
			sum(errors, earlier[:6])
			sum(errors, later)
		} else {
			sum(own.errors, rings[g][0])
			sum(own.errors, rings[g][1])
			sum(own.errors, rings[g][2])
		}
	}
	scaleRows(magnitudes[:13*front], magnitudes, w.inverse[:])
	copy(next(1), w.scale[:])
	kernel.Scale(next(1), w.predicted[0][:], 4/(top+1))
	exact.LogMagnitude(magnitudes, magnitudes)
}

var (
	later = offsetsOf(image.Pt(1, 0), image.Pt(0, 1), image.Pt(1, 1), image.Pt(-1, 1))
	// rings stand in for the guides that a plane lacks.
	rings = [maxGuides][3][]int32{
		{earlier[2:3], offsetsOf(image.Pt(0, -2), image.Pt(0, -3), image.Pt(0, -4)),
			offsetsOf(image.Pt(-2, 0), image.Pt(-3, 0), image.Pt(-4, 0))},
		{earlier[3:4], offsetsOf(image.Pt(2, -2), image.Pt(3, -3), image.Pt(1, -2), image.Pt(3, -2)), earlier[6:12]},
	}
	zeros [front]float32
	ones  = func() (ones [front]float32) {
		for i := range ones {
			ones[i] = 1
		}
		return ones
	}()
)

// codeFront takes the front's symbols through the coders, and leaves them in the skewed plane.
func (w *wavefront) codeFront(step int, symbols []uint16, stride, top int) {
	var at [front]int32
	x, y := step%w.period, step/w.period*front
	for i := range at {
		at[i], w.active[i] = -1, 0
		if x < w.size.X && uint(y) < uint(w.size.Y) {
			at[i], w.active[i] = int32(y*stride+x), 1
		}
		x, y = x-2, y+1
		if x < 0 {
			x, y = x+w.period, y-front
		}
	}
	if w.coders[0].Decoding() {
		w.readFront(&at, symbols, top)
	} else {
		w.writeFront(&at, symbols, top)
	}
	// Off the image, a row repeats its last sample, and then takes those above and to the right.
	samples, before := line(w.planes[0].samples, step), w.planes[0].samples[(step+reach-1)*lineLength+margin-1:]
	copy(samples, w.symbols[:])
	for i, index := range at {
		if index < 0 {
			if x := (step - 2*i + front*w.period) % w.period; x >= w.size.X && x < w.size.X+gap/2 {
				samples[i] = before[i+1]
			} else {
				samples[i] = before[i]
			}
		}
	}
}

func (w *wavefront) writeFront(at *[front]int32, symbols []uint16, top int) {
	for i, index := range at {
		w.symbols[i] = float32(symbols[max(index, 0)])
	}
	bound(w.starts[:], w.ends[:], w.symbols[:], w.mixture[:], float32(top), massOf(float32(top)))
	for i, index := range at {
		switch start, end, c := w.starts[i], w.ends[i], &w.coders[i%streams]; {
		case index < 0:
		case w.gradient != nil:
			w.bits += float64(totalBits - rangecoder.Log2(float32(end-start)))
		default:
			unit, _ := c.Cut(w.colours.total(i))
			start, end = w.colours.part(i, int32(symbols[index]), start, end)
			c.Part(unit, start, end)
		}
	}
}

func (w *wavefront) readFront(at *[front]int32, symbols []uint16, top int) {
	rounds, mass := bits.Len(uint(top)), massOf(float32(top))
	for first := 0; first < front; first += streams {
		starts, ends, found, searching := w.starts[:streams], w.ends[:streams], w.symbols[first:][:streams], false
		var units [streams]uint64
		var known [streams]int32
		for i := range streams {
			units[i], starts[i] = w.coders[i].Cut(w.colours.total(first + i))
			known[i], starts[i] = w.colours.find(first+i, starts[i])
			searching = searching || known[i] < 0 && at[first+i] >= 0
		}
		if searching {
			bisect(found, starts, w.mixture[first:], rounds, float32(int(1)<<rounds)/2, float32(top), mass)
			bound(starts, ends, found, w.mixture[first:], float32(top), mass)
		}
		for i, index := range at[first:][:streams] {
			symbol := known[i]
			if index >= 0 {
				if symbol < 0 {
					symbol = int32(found[i])
				}
				start, end := w.colours.part(first+i, symbol, starts[i], ends[i])
				w.coders[i].Part(units[i], start, end)
				found[i], symbols[index] = float32(symbol), uint16(symbol)
			}
		}
	}
}

const (
	// The network learns from one front in learningPeriod, which trades time against size.
	learningPeriod = 5
	// farRate makes far a mean of the errors further left.
	farRate = 0.08
	// A sample's weight in the regressions is 1 / (scale + ownShare |error|)².
	ownShare = 0.5
)

func (w *wavefront) learn(step int, top float32) {
	own := w.planes[0]
	samples := line(own.samples, step)
	for i, errors := range [...][]float32{line(own.errors, step), line(w.second, step)} {
		exact.AddScaled(errors, samples, w.predicted[i][:], -1)
		kernel.Product(errors, errors, w.active[:])
		exact.AddScaled(w.regressions[i].row(step, w.regressions[i].n)[:front], samples, w.levels[0][:], -1)
	}
	for _, plane := range [...][]float32{own.samples, own.errors, w.second} {
		w.copyMargins(plane, step)
	}
	sumMagnitudes(w.spare[:], own.errors[step*lineLength:], around[:1], 1)
	weights := w.weights[step%period*front:][:front]
	exact.AddScaled(weights, w.scale[:], w.spare[:], ownShare)
	kernel.Product(weights, weights, weights)
	kernel.Quotient(weights, w.active[:], weights, 0)
	sumMagnitudes(w.spare[:], own.errors[step*lineLength:], earlier[12:], 1.0/12)
	exact.AddScaled(w.spare[:], w.spare[:], w.far[:], -1)
	kernel.Affine(w.spare[:], w.spare[:], 1, 0x1p-20)
	exact.AddScaled(w.far[:], w.far[:], w.spare[:], farRate)
	if step%period == period-1 {
		w.regressions[0].refit(w.weights[:])
		w.regressions[1].refit(w.weights[:])
	}
	l := w.learners[w.guides]
	if step%learningPeriod == 0 {
		slopes(l.slopes[3], samples, w.mixture[:], w.scale[:], w.active[:], top)
		l.backward()
		for i := 0; i < len(l.gradients) && w.gradient != nil; i++ {
			kernel.Axpy(w.gradient[3*w.guides+i].Data, l.gradients[i].Data, 1)
		}
		l.descend()
	}
}

// copyMargins puts the last rows of the front above the first of a later step, and the first below the last of
// an earlier one.
func (w *wavefront) copyMargins(plane []float32, step int) {
	const rows = 4
	apart, from := w.period-2*front, line(plane, step)
	if later := step + apart; later < w.steps+reach {
		*(*[rows]float32)(plane[(later+reach)*lineLength+margin-rows:]) = [rows]float32(from[front-rows:])
	}
	if earlier := step - apart; earlier >= 0 {
		*(*[rows]float32)(plane[(earlier+reach)*lineLength+margin+front:]) = [rows]float32(from)
	}
}
