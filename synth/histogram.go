package synth

import (
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

const (
	// histogramPixels is how many pixels stand for a picture's histogram.
	histogramPixels = 1 << 16
	// quantileCount is the number of ranks at which a histogram is kept.
	quantileCount = 1025
	// curveKnots is the number of points on the curve that corrects a histogram.
	curveKnots = 1024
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

// matchHistogram moves each value towards the one that has its rank among the
// quantiles, and into their range. Equal values move together, so flat areas stay flat.
func (p picture) matchHistogram(quantiles matrix) {
	shifts, lows, spans := kernel.NewMatrix(p.planes, curveKnots), make([]float32, p.planes), make([]float32, p.planes)
	parallel.For(p.planes, func(_, plane int) {
		values, wanted := sortedValues([]picture{p}, plane), quantiles.Row(plane)
		// Where the texture has two distinct colours and the picture too much of one,
		// an exact match would sprinkle it with the other.
		limit := (interpolate(wanted, 0.99) - interpolate(wanted, 0.01)) / 4
		lows[plane], spans[plane] = values[0], values[len(values)-1]-values[0]
		rank := func(knot float32) int {
			return sort.Search(len(values), func(i int) bool {
				return values[i] >= lows[plane]+spans[plane]*knot/(curveKnots-1)
			})
		}
		for i := range curveKnots {
			share := float32(rank(float32(i)-1)+rank(float32(i)+1)) / float32(2*len(values))
			// Overshooting an end of the range makes black, white, clear and opaque exact.
			target := interpolate(wanted, share)
			switch target {
			case wanted[0]:
				target -= 2 * spans[plane] / curveKnots
			case wanted[len(wanted)-1]:
				target += 2 * spans[plane] / curveKnots
			}
			shifts.Row(plane)[i] = min(max(target-interpolate(values, share), -limit), limit)
		}
	})
	parallel.For(p.height, func(_, y int) {
		row := p.row(y)
		for plane, low := range lows {
			shift, unit := shifts.Row(plane), 1/spans[plane]
			least, most := quantiles.Row(plane)[0], quantiles.Row(plane)[quantiles.Cols-1]
			for i := plane; i < len(row); i += p.planes {
				row[i] = min(max(row[i]+interpolate(shift, (row[i]-low)*unit), least), most)
			}
		}
	})
	p.wrap()
}
