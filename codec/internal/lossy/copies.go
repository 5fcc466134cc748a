package lossy

import (
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// patternSides are those of the squares by which a matcher finds earlier pixels.
var patternSides = [...]int{4, 8}

// A matcher links each place in a plane to the last one before it that has the same square of pixels.
type matcher struct {
	// previous is by side and place. It is -1 for the first of a kind, and for a square of one value.
	previous     [len(patternSides)][]int32
	hashes, last []uint32
	tried        []vector
}

func (m *matcher) index(plane []float32, stride int) {
	const tableBits = 20
	m.hashes = append(m.hashes[:0], make([]uint32, len(plane))...)
	m.last = append(m.last[:0], make([]uint32, 1<<tableBits)...)
	hashes := m.hashes
	for i, v := range plane {
		hashes[i] = math.Float32bits(v)
	}
	// Each round doubles the side. Four equal hashes keep theirs, which marks a square of one value.
	for half := 1; half < patternSides[len(patternSides)-1]; half *= 2 {
		end := max(len(plane)-(2*half-1)*(stride+1), 0)
		for i, a := range hashes[:end] {
			b, c, d := hashes[i+half], hashes[i+half*stride], hashes[i+half*stride+half]
			hashes[i] = a + (b-a)*0x9e3779b1 ^ ((c-a)*0x85ebca6b+(d-a)*0xc2b2ae35)>>3*uint32(2*half+1)
		}
		k := slices.Index(patternSides[:], 2*half)
		if k < 0 {
			continue
		}
		clear(m.last)
		m.previous[k] = slices.Grow(m.previous[k][:0], len(plane))[:len(plane)]
		for i := range plane {
			m.previous[k][i] = -1
			if i < end && hashes[i] != math.Float32bits(plane[i]) {
				last := &m.last[hashes[i]*0x9e3779b1>>(32-tableBits)]
				m.previous[k][i], *last = int32(*last)-1, uint32(i+1)
			}
		}
	}
}

// findCopy returns the earlier block that is most worth copying, with a guess at the cost.
func (s *searcher) findCopy(v *view) (best vector, least float32) {
	least = infinite
	if !s.drawn || v.Copies == 0 {
		return best, least
	}
	m, at, area := &s.matches, (v.y*s.stride+v.x)*s.Cell, v.Side*v.Side
	pixels := s.blocks[0][:area]
	s.readBlock(pixels, s.source[s.plane], v, 0)
	// Mending an error costs its square while that is small, and then its rate.
	knee := copyKnee * float32(area)
	try := func(from vector) {
		window := kernel.Matrix{Rows: v.Side, Cols: v.Side, Stride: s.stride,
			Data: s.samples[s.plane][at+from.offset(s.stride):]}
		cost := knee * rangecoder.Log2(1+s.errorCost(v, squaredDistance(pixels, window))/knee)
		if cost < least {
			if cost += BitCost * s.vectorBits(v, from); cost < least {
				best, least = from, cost
			}
		}
	}
	s.listCandidates(v.node)
	m.tried = append(m.tried[:0], s.vectors.candidates...)
	for _, from := range m.tried {
		try(from)
	}
	// Up to four parts of the block lead to places where they have been seen.
	for k, side := range patternSides {
		if side > v.Side || 4*side < v.Side && k == 0 || s.plane > 0 {
			continue
		}
		parts, across := 0, v.Side/side
		for i := 0; i < across*across && parts < 4; i++ {
			part := i * 7 % (across * across)
			place := at + (part/across*s.stride+part%across)*side
			earlier := m.previous[k][place]
			parts += rangecoder.Count(earlier >= 0)
			for n := 0; earlier >= 0 && n < s.chain; earlier, n = m.previous[k][earlier], n+1 {
				from := vector{int16(int(earlier)%s.stride - place%s.stride),
					int16(int(earlier)/s.stride - place/s.stride)}
				if !slices.Contains(m.tried[max(len(m.tried)-32, 0):], from) && s.canCopy(v.node, from) {
					m.tried = append(m.tried, from)
					try(from)
				}
			}
		}
	}
	return best, least
}

// copyKnee is the squared error for each pixel, in steps, from which mending a copy is cheaper than bearing it.
const copyKnee = 0.5

func squaredDistance(pixels []float32, window kernel.Matrix) (sum float32) {
	if window.Cols%8 == 0 {
		return kernel.Distance(pixels, window)
	}
	for y := range window.Rows {
		for x, v := range window.Row(y) {
			v -= pixels[y*window.Cols+x]
			sum += v * v
		}
	}
	return sum
}

// tryCopy makes c a copy if that costs less than limit, and returns the lower cost.
func (s *searcher) tryCopy(v *view, c *choice, from vector, limit float32) float32 {
	s.setCopy(v, from)
	s.proposed = s.proposed[:0]
	for symbol := 2 * v.Classes; symbol < v.Symbols; symbol++ {
		s.proposed = append(s.proposed, trial{symbol: symbol})
	}
	vectorCost := BitCost * s.vectorBits(v, from)
	cost := s.chooseBlock(v, c, s.proposed, limit-vectorCost)
	if !v.IsCopy(c.symbol) {
		return limit
	}
	c.vector, c.blend = from, [maxGuides]uint8{noBlend, noBlend}
	return cost + vectorCost
}
