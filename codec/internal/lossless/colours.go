package lossless

import (
	"math/bits"

	"github.com/natprior/natprior/codec/internal/exact"
)

// Many pictures use few of the colours near their own: they have been through YCbCr, a tone curve or a palette. No
// smooth distribution says that. So the symbols in a window around the prediction are reweighed by
//
//	(seen + prior) / (expected + prior)
//
// in two tables, which count how often each colour has been seen, and how often it was expected without that table.
// The first knows a colour by its samples, and the second by their differences. Each prior is learned on the way,
// and grows large where its table is of no use.
type colourCounts struct {
	on bool
	// tables has the counts, and from half on the expectations. Windows of other colours may overlap by chance.
	tables            []float32
	half              int
	logPriors, priors [2]float32
	// useless counts the latest steps in which both priors were at their highest.
	useless int

	// For each row of the front, bases has the first symbol of the window, and keys its place in each table.
	bases [front]int32
	keys  [2 * front]int32
	// edges are where the window's symbols start in the mixture. parts are their new weights, and starts the
	// sums of those before.
	edges, parts, starts [front * window]int32
	found                [front]int32
	units                [front]float32
}

const (
	// window is one more than the symbols that are reweighed.
	window = 16
	// With more than mostColourSymbols in a plane, colours seldom repeat.
	mostColourSymbols = 1023
	// The logarithms of the priors lie within these. The tables are given up after patience steps at the highest.
	leastLogPrior, mostLogPrior, patience = -6, 6, 1000
	firstLogPrior, priorRate              = 3, 0.0625
)

func (c *colourCounts) start(pixels int, on bool) {
	c.on = on
	if on {
		// The hashes fill the power of two, which must exceed the room that windows take past it.
		c.half = 1<<min(max(bits.Len(uint(pixels-1)), 12), 19) + 4*mostColourSymbols
		c.tables, c.logPriors, c.useless = zeroed(c.tables, 2*c.half), [2]float32{firstLogPrior, firstLogPrior}, 0
	}
}

// reweigh readies the windows of the front, whose mixture is known.
func (c *colourCounts) reweigh(w *wavefront, step, top int) {
	if !c.on {
		return
	}
	last, first := line(w.planes[1].samples, step), line(w.planes[w.guides].samples, step)
	shift := 33 - bits.Len(uint(c.half))
	place := func(key int32) int32 { return int32(uint32(key) * 0x9e3779b1 >> (shift & 31)) }
	for i := range front {
		m := w.mixture[i:]
		mean := m[front] + float32(m[4*front]*(m[0]-m[front]))
		base := int32(exact.Clamp(mean-(window/2-1.5), 0, float32(top-(window-2))))
		a, b := min(int32(first[i]), mostColourSymbols), min(int32(last[i]), mostColourSymbols)
		c.bases[i], c.keys[i], c.keys[front+i] = base, place(a<<12+b)+base, place(b-a+1<<24)+mostColourSymbols+base-a
	}
	c.priors = [2]float32{exact.Exp2(c.logPriors[0]), exact.Exp2(c.logPriors[1])}
	reweigh(c.edges[:], c.parts[:], c.starts[:], w.mixture[:], c.bases[:], c.keys[:], c.tables, c.half,
		c.priors[:], float32(top), massOf(float32(top)))
}

func reweighGo(
	edges, parts, starts []int32, mixture []float32, bases, keys []int32, tables []float32,
	half int, priors []float32, top, mass float32,
) {
	for i := range front {
		edges, parts, starts := edges[i*window:][:window], parts[i*window:][:window], starts[i*window:][:window]
		for k := range edges {
			switch symbol := float32(bases[i] + int32(k)); {
			case symbol > top:
				edges[k] = total
			case symbol > 0:
				edges[k] = startOf(mixture[i:], symbol, mass)
			default:
				edges[k] = 0
			}
		}
		starts[0], parts[window-1] = 0, 0
		for k := range window - 1 {
			part := float32(edges[k+1] - edges[k])
			for t, prior := range priors {
				at := int(keys[t*front+i]) + k
				part *= (tables[at] + prior) / (tables[half+at] + prior)
			}
			parts[k] = int32(exact.Clamp(part, 0, total)) + 1
			starts[k+1] = starts[k] + parts[k]
		}
	}
}

// growth returns how much the reweighing adds to the total of row i.
func (c *colourCounts) growth(i int) int32 {
	return c.starts[i*window+window-1] - (c.edges[i*window+window-1] - c.edges[i*window])
}

func (c *colourCounts) total(i int) int32 {
	if !c.on {
		return total
	}
	return total + c.growth(i)
}

// part returns the part of a symbol, given that in the mixture, which is not needed within the window.
func (c *colourCounts) part(i int, symbol, start, end int32) (int32, int32) {
	switch k := int(symbol - c.bases[i]); {
	case !c.on || k < 0:
		return start, end
	case k >= window-1:
		return start + c.growth(i), end + c.growth(i)
	default:
		start = c.edges[i*window] + c.starts[i*window+k]
		return start, start + c.parts[i*window+k]
	}
}

// find returns the symbol at a place within the window. For any other it returns -1 and the place in the mixture.
func (c *colourCounts) find(i int, place int32) (symbol, plain int32) {
	starts, inside := (*[window]int32)(c.starts[i*window:]), place-c.edges[i*window]
	switch {
	case !c.on || inside < 0:
		return -1, place
	case inside >= starts[window-1]:
		return -1, place - c.growth(i)
	}
	var k int32
	for step := int32(window / 2); step > 0; step /= 2 {
		k += step &^ ((inside - starts[(k+step)%window]) >> 31)
	}
	return c.bases[i] + k, 0
}

// count learns from the front's symbols.
func (c *colourCounts) count(w *wavefront, step int) {
	if !c.on {
		return
	}
	for i, symbol := range line(w.planes[0].samples, step) {
		k := int32(symbol) - c.bases[i]
		c.units[i] = w.active[i] / float32(c.total(i))
		if w.active[i] == 0 || uint32(k) >= window-1 {
			k = window
		}
		c.found[i] = k
	}
	var slopes [2 * window]float32
	count(c.tables, c.half, slopes[:], c.parts[:], c.keys[:], c.found[:], c.units[:], c.priors[:])
	for t := range c.logPriors {
		var slope float32
		for _, s := range slopes[t*window:][:window] {
			slope += s
		}
		c.logPriors[t] = exact.Clamp(c.logPriors[t]+float32(slope*c.priors[t]*priorRate), leastLogPrior, mostLogPrior)
	}
	c.useless++
	if min(c.logPriors[0], c.logPriors[1]) < mostLogPrior-2 {
		c.useless = 0
	}
	c.on = c.useless < patience
}

func countGo(tables []float32, half int, slopes []float32, parts, keys, found []int32, units, priors []float32) {
	for i := range front {
		for t, prior := range priors {
			for k := range window {
				at, p, hit := int(keys[t*front+i])+k, float32(float32(parts[i*window+k])*units[i]), float32(0)
				if int32(k) == found[i] {
					hit = 1
				}
				seen, expected := tables[at], tables[half+at]
				inverse := 1 / (seen + prior)
				tables[at], tables[half+at] = seen+hit, fma(p*inverse, expected+prior, expected)
				slopes[t*window+k] = fma(hit-p, inverse-1/(expected+prior), slopes[t*window+k])
			}
		}
	}
}
