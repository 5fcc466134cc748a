package synth

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"gonum.org/v1/gonum/floats"
)

const (
	// Below settledLevel the pieces are settled, and only patches where they meet
	// look for other sources. Higher is quicker, and copies more.
	settledLevel = 2
	// enlargingGuidance multiplies the guides' cost on a canvas that has just been
	// enlarged, and is too blurred to say where an edge belongs.
	enlargingGuidance = 30
	// enlargingSwitchPenalty keeps that blur from moving a source along a guide.
	enlargingSwitchPenalty = 0.7
	// roamingTries is how many patches from all over the exemplar are tried for one in a hole.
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

// A matcher replaces the patches of a canvas by near ones of the exemplar.
type matcher struct {
	*transport
	exemplar picture
	// For each class: some of the exemplar's patches, and their corners.
	candidates []powerDiagram
	corners    [][]corner
	usage      *usage
	guides     []guide
	// filling limits passes to the patches that touch a hole of the exemplar, which
	// has the size of the canvas. A hole need not be a fair sample of the texture,
	// so nothing is balanced.
	filling bool
	whole   []corner // of some patches without a hole, for filling
}

func newMatcher(t *transport, exemplar picture, s sample) *matcher {
	m := &matcher{transport: t, exemplar: exemplar, usage: newUsage(exemplar, s.corners)}
	for _, members := range s.members {
		corners := make([]corner, len(members))
		for i, member := range members {
			corners[i] = s.corners[member]
		}
		m.candidates = append(m.candidates, newPowerDiagram(linalg.PickRows(s.features, members)))
		m.corners = append(m.corners, corners)
	}
	return m
}

// A search is the hunt for the source of one patch.
type search struct {
	*matcher
	patch       []float32
	at, best    corner
	cost, error float32 // of the best: all told, and the part that is squared difference
	tried       int     // sources other than the best of the moment
	guidance    float32 // multiplies the cost of the guides
}

func (s *search) try(x, y int32) {
	e := &s.exemplar
	from := corner{min(max(x, 0), int32(e.width-side)), min(max(y, 0), int32(e.height-side))}
	if from == s.best {
		return
	}
	s.tried++
	var cost float32
	if !s.filling {
		cost = s.usage.price(from)
	}
	for _, g := range s.guides {
		cost += s.guidance * g.cost(from, s.at)
	}
	if cost >= s.cost {
		return
	}
	if d := kernel.Distance(s.patch, e.window(int(from.x), int(from.y), side)); cost+d < s.cost {
		s.best, s.cost, s.error = from, cost+d, d
	}
}

// propose tries the exemplar's patch of the same class that is nearest in its features.
func (s *search) propose(w *workspace, i int) {
	var choice [1]int
	k := w.classes[i]
	s.candidates[k].choose(choice[:], linalg.RowRange(w.features, i, i+1), &w.costs)
	s.try(s.corners[k][choice[0]].x, s.corners[k][choice[0]].y)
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
	errors       []float64 // summed over each row
}

// match makes one pass over the canvas, starting from an earlier matching if
// there is one. If that is of a coarser level, the pass only enlarges its pieces.
func (m *matcher) match(c *canvas, earlier *matching, stride int, sharpness float64) (*matching, error) {
	g := c.newGrid(stride)
	p := &pass{matcher: m, earlier: earlier, zoom: 1, seed: c.rng.Uint64(), errors: make([]float64, len(g.ys))}
	p.matching = matching{grid: g, sources: slices.Repeat([]corner{nowhere}, g.patches()),
		width: c.width, height: c.height, level: c.level}
	if earlier != nil {
		p.zoom <<= earlier.level - c.level
		p.across = links(g.xs, earlier.xs, c.width, earlier.width, int(p.zoom), c.tiles())
		p.down = links(g.ys, earlier.ys, c.height, earlier.height, int(p.zoom), c.tiles())
	}
	s, balanced := sweep{grid: g, sharpness: sharpness, change: p.change}, p.zoom == 1 && !m.filling
	if m.filling {
		blank := make([]float32, side*side*c.planes)
		s.only = func(x, y int) bool { return isHole(kernel.Distance(blank, m.exemplar.window(x, y, side))) }
	}
	if balanced {
		if err := m.plan(c); err != nil {
			return nil, err
		}
	}
	if err := c.run(s); err != nil {
		return nil, err
	}
	if balanced {
		m.usage.charge(p.sources, float32(floats.Sum(p.errors)/float64(g.patches())))
	}
	return new(p.matching), nil
}

func (p *pass) change(worker int, b batch) {
	var w *workspace
	if p.zoom == 1 && !p.filling {
		// Averaging blurs, which would draw patches to ever smoother sources. Moving
		// them onto the mixture first undoes that.
		w = p.classify(worker, b.patches)
		p.move(w, b.patches)
	}
	sources := p.sources[b.row*len(p.xs):]
	for i, column := range b.columns {
		at := corner{int32(p.xs[column]), int32(p.ys[b.row])}
		s := search{matcher: p.matcher, patch: b.patches.Row(i), at: at, best: nowhere,
			cost: math.MaxFloat32, guidance: 1}
		if p.zoom > 1 {
			s.guidance = enlargingGuidance
		}
		p.inherit(&s, column, b.row)
		if p.zoom == 1 || s.best == nowhere && p.filling {
			if column > 0 && sources[column-1] != nowhere {
				s.try(sources[column-1].x+at.x-int32(p.xs[column-1]), sources[column-1].y)
			}
			if s.best == nowhere || s.tried != 1 || p.earlier == nil || p.filling || p.level >= settledLevel {
				s.cost -= p.switchPenalty() * s.error
				random := rand.NewPCG(p.seed, uint64(b.row*len(p.xs)+column))
				if p.filling {
					s.roam(random.Uint64(), roamingTries)
				} else {
					s.propose(w, i)
				}
				s.scatter(random.Uint64())
				s.searchNeighbours()
			}
		} else if p.guides != nil {
			s.cost -= enlargingSwitchPenalty * s.error
			s.searchNeighbours()
		}
		if s.best == nowhere && p.filling { // all that were tried have holes; the next pass replaces it
			s.best = p.whole[0]
		} else if s.best == nowhere {
			s.best = p.corners[0][0]
		}
		sources[column] = s.best
		p.errors[b.row] += float64(s.error)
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
