package posterior

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

const (
	// lanes is the number of patches that a matrix product takes at once.
	lanes = 16
	// chunk is the most patches in a batch, which then stays in the cache. An
	// odd number of cache lines keeps its rows from evicting one another.
	chunk = 15 * lanes
)

// A lattice says where patches lie: at the same offsets in every square of
// period pixels of the image.
type lattice struct {
	patch, period int
	offsets       []image.Point
}

// evenOrder lists the places of a 4×4 square so that the first 2, 4 and 8 are
// spread evenly over its rows and columns.
var evenOrder = [...]image.Point{
	{0, 0}, {2, 2}, {1, 3}, {3, 1}, {1, 1}, {3, 3}, {2, 0}, {0, 2},
	{1, 0}, {3, 2}, {2, 3}, {0, 1}, {2, 1}, {0, 3}, {3, 0}, {1, 2},
}

// newLattice returns a lattice under which about cover patches hold each pixel.
func newLattice(patch, cover int) lattice {
	step, count := max(1, patch/8), 1
	l := lattice{patch: patch, period: 4 * step}
	for count < len(evenOrder) && 3*count*patch*patch < 2*cover*l.period*l.period {
		count *= 2
	}
	for _, p := range evenOrder[:count] {
		l.offsets = append(l.offsets, p.Mul(step))
	}
	return l
}

// A sweep changes all patches of a lattice that touch a region of one plane.
type sweep struct {
	lattice
	shift  int // moves the lattice to the right
	level  *level
	plane  int
	source kernel.Matrix  // the plane
	shrink func(batch)    // replaces patches by their changes
	guide  *kernel.Matrix // the first estimate of the plane, or nil
	region image.Rectangle
}

// widened returns the sweep over all that so many later ones read.
func (s sweep) widened(later int) sweep {
	s.region = s.region.Inset(later * (1 - s.patch)).Intersect(s.level.pixels)
	return s
}

// A sweeper is the memory for sweeps.
type sweeper struct {
	taper []float32
	batch batch
	// The rings hold the image rows under a row of patches, from column left on.
	// Each is dealt out into a piece for each place in the lattice's period, so
	// that the same pixel of neighbouring patches is contiguous.
	noisy, guide, change, weight kernel.Matrix
	left, piece                  int
	lines                        kernel.Matrix
}

// floorMod returns a modulo n, from 0 to n-1.
func floorMod(a, n int) int { return (a%n + n) % n }

// run sets dst, in the region, to the weighted mean of the patches' estimates.
func (w *sweeper) run(s sweep, dst kernel.Matrix) {
	origin, top, noisy := s.level.pixels.Min, s.region.Min.Y+1-s.patch, s.source
	w.left = s.region.Min.X + 1 - s.patch
	w.left -= floorMod(w.left-s.shift, s.period)
	patches := ((s.region.Max.X-w.left-1)/s.period/lanes + 1) * lanes
	w.piece = patches + s.patch/s.period + 2
	for _, ring := range []*kernel.Matrix{&w.noisy, &w.guide, &w.change, &w.weight} {
		ring.Resize(s.patch, s.period*w.piece)
	}
	w.lines.Resize(2, s.period*w.piece)
	for y := top + 1 - s.patch; y < s.region.Max.Y; y++ {
		last := y + s.patch - 1
		slot, row := floorMod(last, s.patch), tiling.Mirror(last-origin.Y, dst.Rows)
		w.deal(w.noisy.Row(slot), noisy.Row(row), w.left-origin.X)
		if s.guide != nil {
			w.deal(w.guide.Row(slot), s.guide.Row(row), w.left-origin.X)
		}
		clear(w.change.Row(slot))
		clear(w.weight.Row(slot))
		for _, offset := range s.offsets {
			for j := 0; j < patches && y >= top && floorMod(y, s.period) == offset.Y; j += chunk {
				w.shrinkRun(s, offset.X+j*s.period, y, min(chunk, patches-j))
			}
		}
		if y < s.region.Min.Y {
			continue
		}
		slot, line := floorMod(y, s.patch), w.lines.Row(0)
		for k := range s.period {
			weights := w.weight.Row(slot)[k*w.piece:][:w.piece]
			for j, change := range w.change.Row(slot)[k*w.piece:][:w.piece] {
				line[j*s.period+k] = change / weights[j]
			}
		}
		row, from := y-origin.Y, s.region.Min.X-origin.X
		kernel.Combine(dst.Row(row)[from:][:s.region.Dx()], noisy.Row(row)[from:], line[s.region.Min.X-w.left:], 1, 1)
	}
}

// deal fills a row of a ring from column x of src on, mirroring at its ends.
func (w *sweeper) deal(dst, src []float32, x int) {
	line, from := w.lines.Row(0), max(0, -x)
	to := from + copy(line[from:], src[x+from:])
	for _, part := range [][2]int{{0, from}, {to, len(line)}} {
		for i := part[0]; i < part[1]; i++ {
			line[i] = src[tiling.Mirror(x+i, len(src))]
		}
	}
	period := len(line) / w.piece
	kernel.TransposeTo(kernel.View(period, w.piece, dst), kernel.View(w.piece, period, line))
}

// shrinkRun shrinks n patches, a period apart, and adds them to the rings. The
// first has its corner in column x of the rings and row y of the level.
func (w *sweeper) shrinkRun(s sweep, x, y, n int) {
	// eachRow visits the rows of a patch with their slots in the rings.
	eachRow := func(visit func(r, slot int)) {
		for r, slot := 0, floorMod(y, s.patch); r < s.patch; r, slot = r+1, slot+1 {
			if slot == s.patch {
				slot = 0
			}
			visit(r, slot)
		}
	}
	column := func(c int) int { return (x+c)%s.period*w.piece + (x+c)/s.period }

	// A patch is scaled by the root of the precision at its centre.
	scales, precision := w.lines.Row(0)[:n], s.level.precision
	centre := image.Pt(w.left+x+s.patch/2, y+s.patch/2).Sub(s.level.pixels.Min)
	nearest := func(pixel, cells int) int { return min(max(pixel/cell-1, 0), cells-1) }
	precisions := precision.Row(nearest(centre.Y, precision.Rows))
	for j := range scales {
		scales[j] = float32(math.Sqrt(float64(precisions[nearest(centre.X+j*s.period, len(precisions))])))
	}
	b := &w.batch
	b.resize(s.patch*s.patch, n, s.guide != nil)
	for c := range s.patch {
		at := column(c)
		eachRow(func(r, slot int) {
			kernel.Product(b.noisy.Row(r*s.patch+c), w.noisy.Row(slot)[at:], scales)
			if b.guided {
				kernel.Product(b.guide.Row(r*s.patch+c), w.guide.Row(slot)[at:], scales)
			}
		})
	}

	s.shrink(*b)

	// A patch weighs one over the noise that it has left, and its change goes
	// back to the image's scale.
	factors, weights := b.kept, scales
	for j, scale := range scales {
		factors[j] = scale / b.kept[j]
		weights[j] = scale * factors[j]
	}
	across := w.lines.Row(1)
	clear(across)
	for c := range s.patch {
		at := column(c)
		kernel.Axpy(across[at:][:n], weights, w.taper[c])
		eachRow(func(r, slot int) { kernel.AddProduct(w.change.Row(slot)[at:][:n], b.noisy.Row(r*s.patch+c), factors) })
	}
	eachRow(func(r, slot int) { kernel.Axpy(w.weight.Row(slot), across, w.taper[r]) })
}
