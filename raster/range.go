package raster

import (
	"math"
	"math/bits"
	"slices"
)

// Range is an interval of sample values, in an image's own units.
type Range struct{ Low, High float64 }

// Span returns High - Low, or 1 for the range of a constant image.
func (r Range) Span() float64 {
	// Dividing by less would overflow.
	if span := r.High - r.Low; span > 0x1p-1000 {
		return span
	}
	return 1
}

const (
	// One pixel in tailPixels lies beyond each end of the range in use.
	tailPixels = 1000
	// rangePixels is the size of the survey. It trades time against the ends'
	// precision: 32 pixels lie beyond each.
	rangePixels = 1 << 15
	// A survey that finds fewer than fewPixels with data is made again, larger.
	fewPixels = 1 << 12
)

// Range returns the range in use: the values from the 0.1% to the 99.9% quantile
// of the channels' samples, so that hot pixels and stars lie outside it. Pixels
// without data take no part. Where nearly all samples are equal, as in sparse
// photon counts, it reaches from that value to the median of the others on each
// side. Low equals High only if the image is constant or has no data.
//
// Both ends are samples of the image, so scaling or shifting the samples does
// exactly the same to the range.
func (m *Image) Range() Range {
	faintest := math.Inf(-1)
	if m.Alpha {
		faintest = m.faintestAlpha()
	}
	pixels := m.Width * m.Height
	t, found := tails{}, 0
	for size := rangePixels; ; size *= 16 {
		if t, found = m.survey(min(size, pixels), faintest); found >= fewPixels*m.Channels || size >= pixels {
			break
		}
	}
	if found == 0 {
		return Range{}
	}
	beyond := outliers(found, m.Channels)
	r := Range{t.lowest[beyond], -t.highest[beyond]}
	if r.Low == r.High {
		return m.rangeAround(r.Low, faintest)
	}
	return r
}

// outliers returns how many of n samples lie beyond an end of the range: those
// of at least one pixel, unless the image is tiny.
func outliers(n, channels int) int { return min(max(n/tailPixels, channels), n/16) }

// tails holds the lowest of some values, and the highest negated, both ascending.
type tails struct{ lowest, highest []float64 }

// insert puts x in its place in a sorted list, whose last value drops out.
func insert(sorted []float64, x float64) {
	i, _ := slices.BinarySearch(sorted, x)
	copy(sorted[i+1:], sorted[i:])
	sorted[i] = x
}

// survey looks at so many pixels, and counts their samples that are data. Each
// lies at a random place in its own part of the image, so no pattern hides
// from them. The parts are visited out of order, or else every pixel of a
// gradient would enter the tails.
func (m *Image) survey(size int, faintest float64) (t tails, found int) {
	last := outliers(size*m.Channels, m.Channels)
	t = tails{slices.Repeat([]float64{math.Inf(1)}, last+1), slices.Repeat([]float64{math.Inf(1)}, last+1)}
	s, v, n, pixels := m.store(), m.values(), m.Samples(), m.Width*m.Height
	// Parts that follow each other are read as a batch, which is one call if they are single pixels.
	const batch = 16
	batches, samples := (size+batch-1)/batch, make([]float64, batch*n)
	order := bits.Len(uint(batches - 1))
	for i := range uint(1) << order {
		first := batch * int(bits.Reverse(i)>>(bits.UintSize-order))
		count := min(batch, size-first)
		if size == pixels && count > 0 {
			s.readPrecisely(samples[:count*n], run{first * n, 1})
		}
		for j := 0; j < count; j++ {
			pixel := samples[j*n:][:n]
			if size < pixels {
				place := (float64(first+j) + scatter(first+j)) * float64(pixels) / float64(size)
				s.readPrecisely(pixel, run{min(int(place), pixels-1) * n, 1})
			}
			if m.Alpha && !(pixel[m.Channels] > faintest) {
				continue
			}
			for _, x := range pixel[:m.Channels] {
				if !v.isData(x) {
					continue
				}
				found++
				if x < t.lowest[last] {
					insert(t.lowest, x)
				}
				if -x < t.highest[last] {
					insert(t.highest, -x)
				}
			}
		}
	}
	return t, found
}

// scatter hashes i to a number from 0 to just under 1, by SplitMix64's finalizer.
func scatter(i int) float64 {
	h := uint64(i+1) * 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return float64(h>>40) / (1 << 24)
}

// rangeAround widens the range of an image in which nearly all samples equal
// usual. The others are so few that a survey could miss them.
func (m *Image) rangeAround(usual, faintest float64) Range {
	var below, above []float64 // those below are negated
	v, alpha := m.values(), make([]float64, m.Width)
	for c := range m.Channels {
		m.eachRow(c, func(y int, row []float64) {
			if m.Alpha {
				m.readPrecisely(alpha, y, m.Channels)
			}
			for i, x := range row {
				switch {
				case x == usual || !v.isData(x) || !(alpha[i] > faintest):
				case x < usual:
					below = append(below, -x)
				default:
					above = append(above, x)
				}
			}
		})
	}
	median := func(values []float64, otherwise float64) float64 {
		slices.Sort(values)
		if len(values) == 0 {
			return otherwise
		}
		return values[(len(values)-1)/2]
	}
	return Range{-median(below, -usual), median(above, usual)}
}
