package lossy

import (
	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// transformJPEG sets block to the cosine coefficients of the square at the start of a plane, in 255ths of the range, of
// which each is unit samples. It first rounds to those, as a JPEG's decoder had before it turned them into colours.
func transformJPEG(block *[jpegArea]float32, plane []float32, stride int, unit float32) {
	const rounder = 3 << 22 // a float32 this large has no fraction
	var half [jpegArea]float32
	exact.AddSquare(block[:], zeros[:], jpegSide, plane, stride, jpegSide, 0, 0)
	kernel.Affine(block[:], block[:], 1/unit, rounder)
	kernel.Affine(block[:], block[:], 1, -rounder)
	exact.MulDense(half[:], cosines, block[:], jpegSide, jpegSide, jpegSide)
	exact.MulDense(block[:], half[:], cosinesT, jpegSide, jpegSide, jpegSide)
}

// findJPEGBlocks rounds the source to levels.
func (s *searcher) findJPEGBlocks(h *header) {
	s.trial.resize(s.tile)
	s.jpegErrors = resizePlanes(s.jpegErrors, len(s.source), len(s.trial.blocks[0]))
	across := s.stride / jpegSide
	var block [jpegArea]float32
	for p, plane := range s.source {
		table, unit := &h.jpeg[p], h.jpegUnit(p)
		for i := 0; table[0] != 0 && i < len(s.trial.blocks[p]); i++ {
			transformJPEG(&block, plane[(i/across*s.stride+i%across)*jpegSide:], s.stride, unit)
			b, squares := &s.trial.blocks[p][i], float32(0)
			b.used = 1
			for k, at := range jpegOrder {
				c, step := block[at%jpegArea], float32(table[k])
				if 2*exact.Abs(c) > step {
					level := max(int(min(exact.Abs(c)/step+0.5, maxJPEGLevel)), 1) * int(sign(c))
					b.levels[k], b.used, c = int16(level), b.used|1<<k, c-float32(level)*step
				}
				squares += c * c
			}
			s.jpegErrors[p][i] = squares * unit * unit
		}
	}
}

// searchWithJPEG is search for a node that may be JPEG blocks. They are priced by a coder of their own, which learns
// from all of them: one that learned only from those chosen would never find the first worth its bits.
func (s *searcher) searchWithJPEG(n node) float32 {
	s.trial.coder = new(rangecoder.NewEncoder())
	s.trial.codeBlocks(s.tile, n, nil)
	r, across, cost := s.jpegBlocksOf(n), s.stride/jpegSide, BitCost*8*float32(len(s.trial.coder.Finish()))
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			weight := float32(1)
			if s.tuning.Varies() {
				weight = s.importance.at(node{x: x * jpegSide / s.Cell, y: y * jpegSide / s.Cell})
			}
			cost += weight * s.jpegErrors[s.plane][y*across+x]
		}
	}
	learned, c := s.searchNode(n), &s.slotAt(n).choice
	if c.jpeg = cost < learned; !c.jpeg {
		return learned
	}
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			s.paintJPEG(&s.trial.blocks[s.plane][y*across+x], x, y)
		}
	}
	s.recordJPEG(n, s.trial.blocks[s.plane])
	return cost
}
