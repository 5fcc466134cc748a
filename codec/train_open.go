package codec

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
)

// The first steps of training are open-loop: they code nothing, but give each
// block of the source the class that makes it sparsest. That yields ten times
// the samples in the same time, and no class is priced out before it has learned.
const (
	openShare = 0.2
	// openCrops take about as long as coding one.
	openCrops = 4
	// A block is learned from if it has minEnergy and, if it is a large one, leaves
	// out at most openLeftOut for each cell: about when the encoder would use it.
	minEnergy   = 4
	openLeftOut = 5
	// borderNoise is the deviation, in steps, that stands for a busy border's
	// errors of coding.
	borderNoise = 0.45
)

// glean adds the blocks of luma, and of one chroma plane, of the encoder's image.
func (h *harvest) glean(s *searcher, e *encoder, rng *rand.Rand) {
	s.setSource(&e.header, e.source, e.source.Bounds())
	for kind := range min(len(s.source), kinds) {
		plane := s.source[kind*(1+rng.IntN(2))]
		for level := range s.levels {
			side, stride := 1<<level, max(1, 1<<level/2)
			for y := 0; y+side <= s.rows; y += stride {
				for x := 0; x+side <= s.cols; x += stride {
					// Trees leave about so many blocks these neighbours.
					n := node{x: x, y: y, level: level, right: rng.Float32() < 0.65, below: rng.Float32() < 0.3}
					if s.loadOpen(plane, n, rng) {
						kept := sample{choice: choice{class: s.sparsest(&s.families[kind][level])}, target: keep(&h.floats, s.target.Data)}
						h.samples[kind][level] = append(h.samples[kind][level], kept)
					}
				}
			}
		}
	}
}

// loadOpen sets the target from a plane alone, and reports whether it is of use.
func (s *searcher) loadOpen(plane []int32, n node, rng *rand.Rand) bool {
	pixels, block, border := &s.blocks[0], s.target.Data[:s.dims], s.target.Data[s.dims:]
	mean := s.gather(s.blended[:s.border], plane, n)
	s.read(s.target.Data, pixels, plane, n, s.blended[:s.border], mean)
	energy := kernel.Dot(block, block)
	if energy < minEnergy || n.level > 0 && kernel.Dot(pixels.Data, pixels.Data)-energy > float32(int(openLeftOut)<<(2*n.level)) {
		return false
	}
	contrast := float32(math.Sqrt(float64(kernel.Dot(border, border)) / float64(len(border))))
	width := 2 * 1.732 * borderNoise * contrast / (contrast + 1)
	for i := range border {
		border[i] += width * (rng.Float32() - 0.5)
	}
	return true
}

func (s *searcher) sparsest(f *family) int {
	s.ranking.target.Set(s.target.Data)
	best := trial{cost: infinite}
	for class := range f.classes {
		if cost := s.ranking.roughCost(s.sketches[f.kind][f.firstClass:], class); cost < best.cost {
			best = trial{class, cost}
		}
	}
	return best.class
}
