package posterior

import (
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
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
	window
	sweeper
	workspace
	spectra        *stack.Spectra
	bases          [stack.Levels][][]noisyBasis // by plane and class, under spectra
	fields         [stack.Levels][]noisyField   // by plane
	first, blurred kernel.Matrix
}

// NewPass returns a pass of the shrinker.
func (s *Shrinker) NewPass() *Pass {
	p := &Pass{Shrinker: s, sweeper: sweeper{taper: patchWindow(s.patch)}}
	if s.field != nil {
		p.taper = slices.Repeat([]float32{1}, s.patch)
	}
	return p
}

// Plan readies the pass for a tile of an image of the given size. Each level needs enough cells
// around its result, with the planes' margin, for the sweeps and a merge.
func (p *Pass) Plan(size image.Point, tile image.Rectangle) {
	sweeps := 2
	if p.field != nil {
		sweeps = fieldSteps
	}
	p.plan(size, len(p.planes), tile, (sweeps*(p.patch-1)+2*mergeReach-1)/cell)
}

// Tell describes the noise in the planned tile. A nil precision is 1 everywhere. The spectra
// must not have changed since an earlier call.
func (p *Pass) Tell(spectra *stack.Spectra, precision stack.Precision) {
	p.setSpectra(spectra)
	for i := range p.levels {
		m := &p.levels[i].precision
		if precision == nil {
			kernel.Fill(m.Data, 1)
		} else {
			precision(i, m)
		}
	}
}

// Run sets the estimate of the tile.
func (p *Pass) Run() {
	for plane := range p.planes {
		p.denoise(0, plane, p.wanted)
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
				kernel.Scale(spectrum[:], spectrum[:],
					float32(min(1/math.Sqrt(float64(breadth(&spectrum))), maxExcess)))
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
func (p *Pass) denoise(level, plane int, wanted image.Rectangle) {
	l := &p.levels[level]
	s := sweep{level: l, plane: plane, source: l.noisy[plane].Matrix, region: wanted.Inset(-2 * mergeReach)}
	p.first.Resize(s.source.Rows, s.source.Cols)
	copy(l.estimate[plane].Data, s.source.Data)
	if p.field != nil {
		p.descend(s, p.fields[level][plane])
	} else {
		s.lattice = newLattice(p.patch, cover)
		if level == 0 && plane > 0 {
			s.lattice = newLattice(p.patch, cover/2)
		}
		p.shrinkTwice(s, p.bases[level][plane])
	}
	if level+1 < stack.Levels {
		p.denoise(level+1, plane, image.Rectangle{Min: wanted.Min.Div(2), Max: wanted.Max.Div(2)}.Inset(-mergeReach))
		p.merge(level, plane)
	}
}

// shrinkTwice sets the estimate in the sweep's region, guided by a first one.
func (p *Pass) shrinkTwice(s sweep, classes []noisyBasis) {
	s.shrink = func(x batch) { p.shrinkByClass(classes, x) }
	p.run(s.widened(1), p.first)
	s.guide, s.shift = &p.first, 1
	p.run(s, s.level.estimate[s.plane].Matrix)
}

// merge replaces the low frequencies of a level's estimate by those of the next
// coarser level, which sees noise that is wider than a patch. It uses the coarser
// estimate up.
func (p *Pass) merge(level, plane int) {
	fine, coarse := &p.levels[level].estimate[plane], &p.levels[level+1].estimate[plane]
	corner := fine.Rect.Min.Div(2).Sub(coarse.Rect.Min)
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
	enlarged := p.first.Data[:fine.Cols]
	for y := range fine.Rows {
		tiling.Interpolate(enlarged, coarse, fine.Rect.Min.X, fine.Rect.Min.Y+y, &p.enlarging)
		kernel.Axpy(fine.Row(y), enlarged, 1)
	}
}
