package synth

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

const (
	// enlargingGuidance multiplies the guides' cost on a canvas that has just been
	// enlarged, and is too blurred to say where an edge belongs.
	enlargingGuidance = 30
	// enlargingSwitchPenalty keeps that blur from moving a source along a guide.
	enlargingSwitchPenalty = 0.7
	// roamingTries is how many patches from all over the exemplar are tried for one in a hole. Each
	// coarser level tries twice as many.
	roamingTries = 128
)

// nowhere is the source of a patch that has none.
var nowhere = corner{-1, -1}

// A matching says from where in the exemplar each patch of a grid was taken.
type matching struct {
	grid
	sources []corner
	// The size of the canvas, and its level.
	width, height, level int
}

// A link ties a patch to a nearby one of an earlier grid, along one axis: its
// index there, and how far this patch lies from it, in pixels of this level.
type link struct {
	index  int
	offset int32
}

// links returns, for each corner on an axis of n pixels, the earlier corners on
// either side of it. zoom is 2 if they are of the next coarser level, and else 1.
func links(corners, earlier []int, n, earlierN, zoom int, tiles bool) [][2]link {
	ratio := 1.0
	if zoom > 1 {
		ratio = coarsen(earlierN, n, tiles)
	}
	result, count := make([][2]link, len(corners)), len(earlier)
	// A tile's corners go on for ever; any other's stop at the ends.
	at := func(i int) (index int, centre float64) {
		index, turns := min(max(i, 0), count-1), 0
		if tiles {
			index = (i%count + count) % count
			turns = (i - index) / count
		}
		return index, float64(earlier[index]+turns*earlierN) + side/2
	}
	i := -side
	for j, corner := range corners {
		centre := (float64(corner) + side/2) * ratio
		for ; tiles || i < count; i++ {
			if _, next := at(i + 1); next > centre {
				break
			}
		}
		for k := range 2 {
			index, other := at(i + k)
			result[j][k] = link{index, int32(math.Round((centre-other)*float64(zoom))) + int32(zoom-1)*side/2}
		}
	}
	return result
}

// A matcher replaces the patches of a canvas that touch a hole by near ones of the exemplar, which has the
// size of the canvas. It searches as PatchMatch does (Barnes and others).
type matcher struct {
	exemplar picture
	level    int
	whole    []corner // of some patches without a hole
	guides   []guide
	offsets  *correlogram
}

// A search is the hunt for the source of one patch.
type search struct {
	*matcher
	patch       []float32
	at, best    corner
	cost, error float32 // of the best: all told, and the part that grows with the squared difference
	guidance    float32 // multiplies the cost of the guides
}

func (s *search) try(x, y int32) {
	e := &s.exemplar
	from := corner{min(max(x, 0), int32(e.width-side)), min(max(y, 0), int32(e.height-side))}
	if from == s.best {
		return
	}
	var cost float32
	for _, g := range s.guides {
		cost += s.guidance * g.cost(from, s.at)
	}
	if cost >= s.cost {
		return
	}
	d := kernel.Distance(s.patch, e.window(int(from.x), int(from.y), side))
	if d *= s.offsets.factor(from, s.at, s.level); cost+d < s.cost {
		s.best, s.cost, s.error = from, cost+d, d
	}
}

// roam tries patches anywhere in the exemplar.
func (s *search) roam(random uint64, tries int) {
	for i := range tries {
		c := s.whole[(int(random>>32)+i*len(s.whole)/tries)%len(s.whole)]
		s.try(c.x, c.y)
	}
}

// scatter tries a few places, ever nearer to the best, which random picks.
func (s *search) scatter(random uint64) {
	for reach := int32(32); reach > 1; reach /= 4 {
		s.try(s.best.x+int32(random&0xff)%(2*reach+1)-reach, s.best.y+int32(random>>8&0xff)%(2*reach+1)-reach)
		random >>= 16
	}
}

// searchNeighbours tries the places next to the best.
func (s *search) searchNeighbours() {
	for _, step := range [...]corner{{1, 0}, {0, 1}} {
		from := s.best
		s.try(from.x+step.x, from.y+step.y)
		s.try(from.x-step.x, from.y-step.y)
	}
}

// A pass replaces each patch of a grid by one of the exemplar.
type pass struct {
	*matcher
	matching
	earlier      *matching // nil in the first pass
	across, down [][2]link
	zoom         int32
	seed         uint64
}

// match makes one pass over the canvas, starting from an earlier matching if
// there is one. If that is of a coarser level, the pass only enlarges its pieces.
func (m *matcher) match(c *canvas, earlier *matching, stride int, sharpness float64) (*matching, error) {
	g := c.newGrid(stride)
	p := &pass{matcher: m, earlier: earlier, zoom: 1, seed: c.rng.Uint64()}
	p.matching = matching{grid: g, sources: slices.Repeat([]corner{nowhere}, g.patches()),
		width: c.width, height: c.height, level: c.level}
	if earlier != nil {
		p.zoom <<= earlier.level - c.level
		p.across = links(g.xs, earlier.xs, c.width, earlier.width, int(p.zoom), c.tiles())
		p.down = links(g.ys, earlier.ys, c.height, earlier.height, int(p.zoom), c.tiles())
	}
	blank := make([]float32, side*side*c.planes)
	touchesHole := func(x, y int) bool { return isHole(kernel.Distance(blank, m.exemplar.window(x, y, side))) }
	return &p.matching, c.run(sweep{grid: g, sharpness: sharpness, only: touchesHole, change: p.change})
}

func (p *pass) change(_ int, b batch) {
	sources := p.sources[b.row*len(p.xs):]
	for i, column := range b.columns {
		at := corner{int32(p.xs[column]), int32(p.ys[b.row])}
		s := search{matcher: p.matcher, patch: b.patches.Row(i), at: at, best: nowhere,
			cost: math.MaxFloat32, guidance: 1}
		if p.zoom > 1 {
			s.guidance = enlargingGuidance
		}
		p.inherit(&s, column, b.row)
		if p.zoom == 1 || s.best == nowhere {
			if column > 0 && sources[column-1] != nowhere {
				s.try(sources[column-1].x+at.x-int32(p.xs[column-1]), sources[column-1].y)
			}
			s.cost -= p.switchPenalty() * s.error
			random := rand.NewPCG(p.seed, uint64(b.row*len(p.xs)+column))
			s.roam(random.Uint64(), min(roamingTries<<s.level, len(p.whole)))
			s.scatter(random.Uint64())
			s.searchNeighbours()
		} else if p.guides != nil {
			s.cost -= enlargingSwitchPenalty * s.error
			s.searchNeighbours()
		}
		if s.best == nowhere { // all that were tried have holes; the next pass replaces it
			s.best = p.whole[0]
		}
		sources[column] = s.best
		p.exemplar.cut(s.patch, int(s.best.x), int(s.best.y), side)
	}
}

// inherit tries the continuations of the four nearest patches of the earlier pass.
func (p *pass) inherit(s *search, column, row int) {
	if p.earlier == nil {
		return
	}
	for _, v := range p.down[row] {
		for _, h := range p.across[column] {
			if from := p.earlier.sources[v.index*len(p.earlier.xs)+h.index]; from != nowhere {
				s.try(from.x*p.zoom+h.offset, from.y*p.zoom+v.offset)
			}
		}
	}
}

// switchPenalty returns the share by which a new source must beat an inherited one.
// Higher makes larger pieces. A lattice leaves few sources that fit, and so
// would otherwise end up in very small ones.
func (m *matcher) switchPenalty() float32 {
	if m.guides != nil {
		return 0.3
	}
	return 0.1
}
