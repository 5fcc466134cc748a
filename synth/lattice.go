package synth

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// stiffness is how much more a source's error of phase costs than the
	// difference that it makes to the wave. Higher keeps rows straighter, and leaves
	// less choice of sources.
	stiffness = 3
	// leastGuide is the least power of a second guiding wave, relative to the first.
	// The frequency of a weaker one is too uncertain.
	leastGuide = 0.15
)

// A lattice is the waves of a texture as they lie on a canvas.
type lattice struct {
	waves, placed []prior.Wave
	// shift is where the canvas starts in the exemplar. It and the waves are in
	// pixels of the coarsest level, top, where the canvas has this size.
	shift              complex128
	top, width, height int
}

func frequency(w prior.Wave) complex128 { return complex(w.X, w.Y) }
func power(w prior.Wave) float32        { return (kernel.Dot(w.Cos, w.Cos) + kernel.Dot(w.Sin, w.Sin)) / 2 }
func dot(a, b complex128) float64       { return real(cmplx.Conj(a) * b) }
func cross(a, b complex128) float64     { return imag(cmplx.Conj(a) * b) }

// crosses reports whether two frequencies are far from parallel.
func crosses(a, b complex128) bool { return math.Abs(cross(a, b)) > 0.2*cmplx.Abs(a*b) }

// newLattice shifts waves by the seed; at seed zero they start in the corner as
// they do in the exemplar. On a tile they are also bent as little as makes each
// repeat a whole number of times.
func (c *canvas) newLattice(waves []prior.Wave, seed uint64) lattice {
	l := lattice{waves: waves, shift: complex(float64(seed%127*37%127), float64(seed%113*71%113)),
		top: c.level, width: c.width, height: c.height}
	for _, w := range waves {
		sin, cos := math.Sincos(2 * math.Pi * dot(frequency(w), l.shift))
		placed := prior.Wave{X: w.X, Y: w.Y, Cos: make([]float32, c.planes), Sin: make([]float32, c.planes)}
		kernel.Combine(placed.Cos, w.Cos, w.Sin, float32(cos), float32(sin))
		kernel.Combine(placed.Sin, w.Sin, w.Cos, float32(cos), float32(-sin))
		l.placed = append(l.placed, placed)
	}
	if c.tiles() && len(waves) > 0 {
		width, height := math.Ldexp(float64(c.opts.Width), -c.level), math.Ldexp(float64(c.opts.Height), -c.level)
		for i, cycles := range wholeCycles(waves, width, height) {
			l.placed[i].X, l.placed[i].Y = real(cycles)/float64(c.width), imag(cycles)/float64(c.height)
		}
	}
	return l
}

// wholeCycles returns how often each wave repeats across and down a tile. The
// first and one that crosses it are rounded, and the others follow them, so that
// harmonics stay harmonics.
func wholeCycles(waves []prior.Wave, width, height float64) []complex128 {
	round := func(f complex128) complex128 { return complex(math.Round(real(f)), math.Round(imag(f))) }
	cycles := make([]complex128, len(waves))
	for i, w := range waves {
		cycles[i] = complex(w.X*width, w.Y*height)
	}
	a, b := cycles[0], cycles[0]*1i
	if i := slices.IndexFunc(cycles, func(f complex128) bool { return crosses(a, f) }); i >= 0 {
		b = cycles[i]
	}
	for i, f := range cycles {
		area := complex(cmp.Or(cross(a, b), 1), 0)
		cycles[i] = round((complex(cross(f, b), 0)*round(a) + complex(cross(a, f), 0)*round(b)) / area)
	}
	return cycles
}

// A guide charges for a source whose phase in a wave is not that of the patch that
// it is to replace. Both phases are in cycles, and linear in the patches' corners.
type guide struct {
	source, target complex128
	offset, weight float64
}

// mainWaves returns the indices of the first wave, and of a strong one that crosses it.
func mainWaves(waves []prior.Wave) (main []int) {
	for i, w := range waves {
		if i == 0 || len(main) == 1 && crosses(frequency(waves[0]), frequency(w)) &&
			power(w) >= leastGuide*power(waves[0]) {
			main = append(main, i)
		}
	}
	return main
}

// guides returns those of the main waves, for the canvas at its present level.
func (l lattice) guides(c *canvas) (guides []guide) {
	zoom := math.Ldexp(1, c.level-l.top)
	across, down := zoom, zoom
	if c.tiles() {
		across, down = float64(l.width)/float64(c.width), float64(l.height)/float64(c.height)
	}
	for _, i := range mainWaves(l.waves) {
		w := l.waves[i]
		g := guide{source: frequency(w) * complex(zoom, 0), target: complex(l.placed[i].X*across, l.placed[i].Y*down)}
		// Phases are compared at the centres of patches; a wave starts at the centre of a coarse pixel.
		g.offset = dot(g.target-g.source, complex(side/2, side/2)) - dot(frequency(l.placed[i])-frequency(w),
			0.5+0.5i) + dot(frequency(w), l.shift)
		g.weight = stiffness * side * side * 4 * math.Pi * math.Pi * float64(power(w))
		guides = append(guides, g)
	}
	return guides
}

func (g guide) cost(source, target corner) float32 {
	miss := dot(g.target, complex(float64(target.x), float64(target.y))) + g.offset - dot(g.source,
		complex(float64(source.x), float64(source.y)))
	miss -= math.RoundToEven(miss)
	return float32(g.weight * miss * miss)
}
