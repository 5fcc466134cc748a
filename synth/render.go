package synth

import (
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
)

const (
	// A step at a seam is spread over blendReach of the distance between pieces. Further hides larger
	// steps, and lets the colour of one object run into the next.
	blendReach = 0.17
	// A seam is levelled in full up to a contour of weakContour. From strongContour on, one object
	// lies in front of another, and only what exceeds riseAllowance times the contour's own step is levelled.
	weakContour, strongContour, riseAllowance = 24.0, 56.0, 1.3
	// A step is levelled by at most blendLimit times a small difference between far pixels, so that a
	// seam through ink leaves no smudge on the paper.
	blendLimit = 3.0
	// featherShare is what a pixel takes from the piece on the other side of each seam that it touches.
	featherShare = 0.2
)

// A seam is two neighbouring pixels of a result whose sources are not neighbours.
type seam struct {
	a, b int32 // b is to the right of a, or below it
	// afterA and beforeB are the sources that b and a would have in the other's piece.
	afterA, beforeB int32
	weight          float32 // the share of the step that is levelled
}

// A renderer makes the planes of a result: it copies pixels as a quilt says, and levels the steps at the
// seams by Poisson blending. That is linear, and the same for all planes, so maps stay in agreement.
type renderer struct {
	*quilt
	seams []seam
	// free, if it has data, is 1 where blending may change a pixel.
	free matrix
	// exact says that all pieces agree at their seams, as those of an exactly repeating pattern can.
	exact bool
}

// levelled returns the share of the step between two sources that is taken out where they meet.
func (x *index) levelled(a, b int32) float32 {
	fine, reach := x.features.fine, int32(x.sampling/2+1)
	var rise float32
	for _, at := range [...]int32{a, b} {
		for _, d := range [...]int32{reach, reach * int32(x.features.width)} {
			rise = max(rise, fine[max(at-d, 0)].mismatch(fine[min(at+d, int32(len(fine)-1))]))
		}
	}
	contour := float32(max(fine[a].contour(), fine[b].contour()))
	unexplained := 1 - riseAllowance*rise/(fine[a].mismatch(fine[b])+1)
	return min(max((strongContour-contour)/(strongContour-weakContour), unexplained, 0), 1)
}

func newRenderer(q *quilt, free matrix) *renderer {
	fine, stride, rows := q.features.fine, int32(q.features.width), make([][]seam, q.height)
	eachRow(q.height, q.width, func(y int) {
		add := func(a, b, step int32) {
			from, to := q.from[a], q.from[b]
			s := seam{a: a, b: b, afterA: from + step, beforeB: to - step}
			if int(s.afterA) >= len(fine) || step == 1 && s.afterA%stride == 0 {
				s.afterA = from
			}
			if s.beforeB < 0 || step == 1 && to%stride == 0 {
				s.beforeB = to
			}
			s.weight = q.levelled(from, to)
			rows[y] = append(rows[y], s)
		}
		first, below := int32(y*q.width), int32((y+1)%q.height*q.width)
		row, next, down := q.from[first:][:q.width], q.from[below:][:q.width], q.tiles || below > 0
		for i, from := range row {
			if i+1 < len(row) && row[i+1] != from+1 {
				add(first+int32(i), first+int32(i)+1, 1)
			}
			if next[i] != from+stride && down {
				add(first+int32(i), below+int32(i), stride)
			}
		}
		if q.tiles && row[0] != row[len(row)-1]+1 {
			add(first+int32(q.width)-1, first, 1)
		}
	})
	r := &renderer{quilt: q, seams: slices.Concat(rows...), free: free}
	var squares float64
	for _, s := range r.seams {
		mismatch := fine[q.from[s.b]].mismatch(fine[s.afterA])
		squares += float64(mismatch * mismatch)
	}
	r.exact = squares <= float64(len(r.seams))
	return r
}

// render makes the planes of each layer of a material in turn. It has finish work on them, and passes
// them to write.
func (r *renderer) render(
	m *material, finish func(layer int, planes []matrix) error, write func(layer int, planes []matrix),
) error {
	// Layers that others are made from keep their colours, and those with a relief come last.
	colours, needed := make([][]matrix, len(m.layers)), map[int]bool{0: true}
	var first, last []int
	for n, l := range m.layers {
		if l.relief == nil {
			first = append(first, n)
		} else {
			last, needed[l.relief.source] = append(last, n), true
		}
	}
	reach := max(2, blendReach*float32(r.step))
	solver := newPoisson(r.width, r.height, r.tiles, 1/(reach*reach), r.free)
	for _, n := range append(first, last...) {
		l := m.layers[n]
		planes := make([]matrix, len(l.planes))
		for i, plane := range l.planes {
			if err := r.ctx.Err(); err != nil {
				return err
			}
			planes[i] = r.copy(plane)
			if l.isContinuous(i) && !r.exact {
				r.blend(planes[i], plane, solver)
			}
		}
		if err := finish(n, planes); err != nil {
			return err
		}
		if needed[n] {
			colours[n] = planes[:len(l.colours())]
		}
		l.derive(planes, colours[0], r.tiles)
		if l.relief != nil {
			l.addRelief(planes, colours[l.relief.source], r.tiles, 1)
		}
		write(n, planes)
	}
	return r.ctx.Err()
}

func (r *renderer) copy(plane matrix) matrix {
	out := kernel.NewMatrix(r.height, r.width)
	eachRow(r.height, r.width, func(y int) {
		row := out.Row(y)
		for x, from := range r.from[y*r.width:][:len(row)] {
			row[x] = plane.Data[from]
		}
	})
	return out
}

// blend takes from each seam in a copy of a plane the part of its step that the gradients of the two sides
// do not explain, and smooths the stairs of what is left.
func (r *renderer) blend(out, plane matrix, solver *poisson) {
	limit := blendLimit * smallDifference(plane, r.step)
	f, values := solver.f.Data, plane.Data
	clear(f)
	for _, s := range r.seams {
		// How much more the piece of b has than that of a, at a and at b.
		atA, atB := values[s.beforeB]-values[r.from[s.a]], values[r.from[s.b]]-values[s.afterA]
		excess := s.weight * min(max((atA+atB)/2, -limit), limit)
		f[s.a] += excess
		f[s.b] -= excess
		// No more than the step that shows, or an object that the cut has left out would leave its outline.
		shown := values[r.from[s.b]] - values[r.from[s.a]] - excess
		out.Data[s.a] += featherShare * min(max(atA-excess, min(shown, 0)), max(shown, 0))
		out.Data[s.b] -= featherShare * min(max(atB-excess, min(shown, 0)), max(shown, 0))
	}
	if r.free.Data != nil {
		kernel.Product(f, f, r.free.Data)
	}
	solver.solve(1)
	low, high := rangeOf(plane)
	for y, row := range kernel.Rows(out) {
		kernel.Axpy(row, solver.row(y), 1)
		kernel.Clamp(row, row, low, high)
	}
}

// differences returns the sizes of some between pixels so far apart along an axis, in rising order.
func differences(plane matrix, distance int) []float32 {
	const samples = 1024
	dx, dy := min(distance, plane.Cols-1), min(distance, plane.Rows-1)
	columns, places := plane.Cols-dx, (plane.Cols-dx)*(plane.Rows-dy)
	sizes := make([]float32, min(samples, places))
	for i := range sizes {
		at := spaced(i, len(sizes), places, 0)
		x, y := at%columns, at/columns
		d := plane.Row(y + i%2*dy)[x] - plane.Row(y + (1-i%2)*dy)[x+dx]
		sizes[i] = max(d, -d)
	}
	slices.Sort(sizes)
	return sizes
}

// smallDifference returns one between pixels so far apart that stays small if most of the plane is plain.
func smallDifference(plane matrix, distance int) float32 {
	return interpolate(differences(plane, distance), 0.4)
}

// isFlat reports whether a plane is areas of one value with sharp edges, as a mask or a drawing is:
// most near pixels are equal, and most others differ by much. Blending would add values that it lacks.
func isFlat(plane matrix) bool {
	const near, much = 3, 1. / 16
	sizes := differences(plane, near)
	equal := sort.Search(len(sizes), func(i int) bool { return sizes[i] > 0 })
	return 2*equal > len(sizes) && sizes[(equal+len(sizes)-1)/2] >= much*sizes[len(sizes)-1]
}

func rangeOf(plane matrix) (low, high float32) {
	low, high = plane.Data[0], plane.Data[0]
	for _, v := range plane.Data {
		if v < low {
			low = v
		} else if v > high {
			high = v
		}
	}
	return low, high
}
