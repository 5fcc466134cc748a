package synth

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

const (
	// histogramPixels is how many pixels stand for a picture's histogram.
	histogramPixels = 1 << 16
	// quantileCount is the number of ranks at which a histogram is kept.
	quantileCount = 1025
	// histogramBins is a power of two.
	histogramBins = 2048
)

// sortedValues returns a rising sample of a plane, to which each picture gives alike.
func sortedValues(pictures []picture, plane int) (values []float32) {
	count := histogramPixels / len(pictures)
	for _, p := range pictures {
		pixels := p.width * p.height
		repeats := (count + pixels - 1) / pixels
		for i := range count {
			at := spaced(i, count, pixels*repeats, 0) / repeats
			if v := p.pixel(at%p.width, at/p.width)[plane]; !isHole(v) {
				values = append(values, v)
			}
		}
	}
	slices.Sort(values)
	return values
}

// interpolate returns the value at a share, from 0 to 1, of the way along table.
func interpolate(table []float32, share float32) float32 {
	at := float32(0)
	if share > 0 {
		at = min(share, 1) * float32(len(table)-1)
	}
	i := int(at)
	return table[i] + (at-float32(i))*(table[min(i+1, len(table)-1)]-table[i])
}

// learnQuantiles returns the Quantiles of a texture.
func learnQuantiles(pictures []picture) matrix {
	quantiles := kernel.NewMatrix(pictures[0].planes, quantileCount)
	parallel.For(quantiles.Rows, func(_, plane int) {
		values := sortedValues(pictures, plane)
		for i := range quantileCount {
			quantiles.Row(plane)[i] = interpolate(values, float32(i)/(quantileCount-1))
		}
	})
	return quantiles
}

// A histogram counts values in equal bins.
type histogram struct {
	low, high float32
	// below has the share of the values that lie below each bin, and last 1.
	below [histogramBins + 1]float32
}

func newHistogram(values []float32) *histogram {
	// An odd step does not fall in with the usual widths.
	sample, step := values, len(values)/histogramPixels|1
	if step > 1 {
		sample = make([]float32, len(values)/step)
		for i := range sample {
			sample[i] = values[i*step]
		}
	}
	h := &histogram{}
	h.low, h.high = rangeOf(kernel.View(1, len(sample), sample))
	var counts [histogramBins]int32
	unit := h.binsPerUnit()
	for _, v := range sample {
		counts[min(int((v-h.low)*unit+0.5), histogramBins-1)]++
	}
	var sum int32
	for i, count := range counts {
		sum += count
		h.below[i+1] = float32(sum) / float32(len(sample))
	}
	return h
}

// The first bin is centred on the lowest value, and the last on the highest.
func (h *histogram) binsPerUnit() float32 { return (histogramBins - 1) / max(h.high-h.low, 1e-30) }

// quantiles is learnQuantiles, to within a bin.
func (h *histogram) quantiles() []float32 {
	quantiles, bin := make([]float32, quantileCount), 0
	for i := range quantiles {
		share := float32(i) / (quantileCount - 1)
		for h.below[bin+1] < share {
			bin++
		}
		quantiles[i] = h.low + float32(bin)/h.binsPerUnit()
	}
	quantiles[quantileCount-1] = h.high
	return quantiles
}

// A curve says by how much the values in each bin of a histogram are to move.
type curve struct {
	low, binsPerUnit float32
	shifts           [histogramBins + 1]float32
}

// curveTo moves each value towards the one that has its rank among the quantiles. Equal values move
// together, so flat areas stay flat.
func (h *histogram) curveTo(wanted []float32, limit float32) *curve {
	c, own := &curve{low: h.low, binsPerUnit: h.binsPerUnit()}, h.quantiles()
	// Where the texture has two distinct colours and the picture too much of one,
	// an exact match would sprinkle it with the other.
	limit = min(limit, (interpolate(wanted, 0.99)-interpolate(wanted, 0.01))/4)
	for i := range c.shifts {
		share := (h.below[max(i-1, 0)] + h.below[min(i+2, histogramBins)]) / 2
		// Overshooting an end of the range makes black, white, clear and opaque exact.
		target := interpolate(wanted, share)
		switch target {
		case wanted[0]:
			target -= 2 / c.binsPerUnit
		case wanted[len(wanted)-1]:
			target += 2 / c.binsPerUnit
		}
		c.shifts[i] = min(max(target-interpolate(own, share), -limit), limit)
	}
	return c
}

func (c *curve) apply(values []float32) {
	const chunk = 1024
	eachRow((len(values)-1)/chunk+1, chunk, func(row int) {
		var buffer [chunk]float32
		bins := buffer[:min(chunk, len(values)-row*chunk)]
		kernel.Affine(bins, values[row*chunk:], 1, -c.low)
		kernel.Scale(bins, bins, c.binsPerUnit)
		kernel.Clamp(bins, bins, 0, histogramBins-1)
		to := values[row*chunk:][:len(bins)]
		for i, at := range bins {
			bin := int32(at) & (histogramBins - 1)
			to[i] += c.shifts[bin] + (at-float32(bin))*(c.shifts[bin+1]-c.shifts[bin])
		}
	})
}

// matchHistogram moves values by at most limit towards the wanted quantiles, and into their range.
func matchHistogram(values, wanted []float32, limit float32) {
	newHistogram(values).curveTo(wanted, limit).apply(values)
	kernel.Clamp(values, values, wanted[0], wanted[len(wanted)-1])
}

// matchHistogram matches each plane to a row of quantiles.
func (p picture) matchHistogram(quantiles matrix) {
	for c, wanted := range kernel.Rows(quantiles) {
		plane := p.plane(c)
		matchHistogram(plane.Data, wanted, math.MaxFloat32)
		p.setPlane(c, plane)
	}
	p.wrap()
}
