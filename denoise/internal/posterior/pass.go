package posterior

import (
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/stack"
)

const (
	// cover is about how many patches of a sweep hold each pixel. Time grows
	// with it, and quality hardly does beyond this. Full-size chroma, which has
	// little detail, gets half.
	cover = 16
	// mergeReach is how many of the coarser level's pixels away merge reads.
	mergeReach = 2
	// Narrow noise is for the coarser levels to tell from detail, so at full size
	// its variance counts one over the root of its breadth times, up to maxExcess.
	maxExcess = 2
	// Under noise of at least this breadth, a level keeps more of its own luma.
	broad = 0.7
)

// Pass denoises one tile after another, reusing its memory. It is not
// safe for concurrent use.
type Pass struct {
	*Shrinker
	sweeper
	workspace
	spectra        *stack.Spectra
	bases          [pyramid.Levels][][]noisyBasis // by plane and class, under spectra
	fields         [pyramid.Levels][]noisyField   // by plane
	first, blurred kernel.Matrix
}

// NewPass returns a pass of the shrinker.
func (s *Shrinker) NewPass() *Pass {
	p := &Pass{Shrinker: s, sweeper: sweeper{window: patchWindow(s.patch)}}
	if s.field != nil {
		p.window = slices.Repeat([]float32{1}, s.patch)
	}
	return p
}

// Reach returns, for each level, how many cells its window needs around the
// result: with the planes' margin, enough for the sweeps and a merge.
func (p *Pass) Reach() (reach [pyramid.Levels]int) {
	sweeps := 2
	if p.field != nil {
		sweeps = fieldSteps
	}
	for i := range reach {
		reach[i] = (sweeps*(p.patch-1) + 2*mergeReach - 1) / pyramid.Cell
	}
	return reach
}

// Run sets the estimate of level 0 of tile, which was planned with Reach and has
// its noisy planes and precision filled in. It must not be given spectra that
// have changed since an earlier call.
func (p *Pass) Run(tile *pyramid.Pyramid, spectra *stack.Spectra) {
	p.setSpectra(spectra)
	cells := tile.Level[0].Needed
	for plane := range p.planes {
		p.denoise(tile, 0, plane, image.Rectangle{Min: cells.Min.Mul(pyramid.Cell), Max: cells.Max.Mul(pyramid.Cell)})
	}
}

func (p *Pass) setSpectra(spectra *stack.Spectra) {
	if p.spectra == spectra {
		return
	}
	p.spectra = spectra
	for level := range p.bases {
		p.bases[level], p.fields[level] = make([][]noisyBasis, len(p.planes)), nil
		for c, classes := range p.planes {
			spectrum := spectra[level][c]
			if level == 0 {
				kernel.Scale(spectrum[:], spectrum[:], float32(min(1/math.Sqrt(float64(breadth(&spectrum))), maxExcess)))
			}
			if p.field != nil {
				p.fields[level] = append(p.fields[level], fieldUnder(p.field, &spectrum))
			}
			for _, b := range classes {
				p.bases[level][c] = append(p.bases[level][c], b.under(&spectrum, p.patch, c > 0))
			}
		}
	}
}

// denoise sets the estimate of one plane of a level in the wanted pixels.
func (p *Pass) denoise(tile *pyramid.Pyramid, level, plane int, wanted image.Rectangle) {
	l := &tile.Level[level]
	s := sweep{level: l, plane: plane, source: l.Noisy[plane], region: wanted.Inset(-2 * mergeReach)}
	p.first.Resize(s.source.Rows, s.source.Cols)
	copy(l.Estimate[plane].Data, s.source.Data)
	if p.field != nil {
		p.descend(s, p.fields[level][plane])
	} else {
		s.lattice = newLattice(p.patch, cover)
		if level == 0 && plane > 0 {
			s.lattice = newLattice(p.patch, cover/2)
		}
		p.shrinkTwice(s, p.bases[level][plane])
	}
	if level+1 < pyramid.Levels {
		p.denoise(tile, level+1, plane, image.Rectangle{Min: wanted.Min.Div(2), Max: wanted.Max.Div(2)}.Inset(-mergeReach))
		p.merge(tile, level, plane)
	}
}

// shrinkTwice sets the estimate in the sweep's region, guided by a first one.
func (p *Pass) shrinkTwice(s sweep, classes []noisyBasis) {
	s.shrink = func(x batch) { p.shrinkByClass(classes, x) }
	p.run(s.widened(1), p.first)
	s.guide, s.shift = &p.first, 1
	p.run(s, s.level.Estimate[s.plane])
}

// merge replaces the low frequencies of a level's estimate by those of the next
// coarser level, which sees noise that is wider than a patch. It uses the coarser
// estimate up.
func (p *Pass) merge(tile *pyramid.Pyramid, level, plane int) {
	fine, coarse := tile.Level[level].Estimate[plane], tile.Level[level+1].Estimate[plane]
	corner := tile.Level[level].Pixels().Min.Div(2).Sub(tile.Level[level+1].Pixels().Min)
	p.blurred.Resize(coarse.Rows, coarse.Cols)
	halved := p.blurred.Data[:fine.Cols/2]
	for y := range fine.Rows / 2 {
		kernel.Halve(halved, fine.Row(2*y), fine.Row(2*y+1))
		kernel.Axpy(coarse.Row(corner.Y + y)[corner.X:][:len(halved)], halved, -1)
	}
	blur := func(dst, src []float32, step int) {
		dst = dst[step : len(dst)-step]
		kernel.Combine(dst, src, src[2*step:], 0.25, 0.25)
		kernel.Axpy(dst, src[step:], 0.5)
	}
	if plane == 0 && breadth(&p.spectra[0][0]) >= broad {
		blur(p.blurred.Data, coarse.Data, 1)
		blur(coarse.Data, p.blurred.Data, coarse.Cols)
	}
	p.first.Resize(fine.Rows, fine.Cols)
	tile.Enlarge(level, p.first, coarse)
	kernel.Axpy(fine.Data, p.first.Data, 1)
}
