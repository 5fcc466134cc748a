package synth

import (
	"image"
	"math"
	"math/rand/v2"
)

const (
	// usageInCut is what a unit of price costs over a square step, in seams of a step's length and unit
	// cost. Higher evens out the use of the exemplar, with worse seams.
	usageInCut = 150.0
	// biteWeight is what a pixel of a seam costs for each unit of depth that it bites out of an object.
	// Lower leaves slivers of objects, and higher has them overlap.
	biteWeight = 6
	// A cut along superpixels may move by bandRadius pixels in the end.
	bandRadius = 3
)

// The sides of a cut on which a superpixel can lie.
const outOfPiece, undecided, inPiece = -1, 0, 1

// A cutter finds the piece for one site at a time. A site is a window of the result, which on a tile may
// run over the edges.
type cutter struct {
	*quilt
	site     image.Rectangle
	rng      *rand.Rand
	window   []int32 // the sources within the site
	template template
	// costs are those of the places searched, and typical is their mean.
	costs   matrix
	typical float32
	// pressure scales the prices by how badly the best place fits, so that they never spoil a perfect fit.
	pressure       float32
	sums, searched matrix
	zeros          []float32
	// rewards are what a piece gains by covering a pixel, and needed are the offsets of some that it must.
	rewards []reward
	needed  []int32
	graph   flowGraph
	nodeOf  []int32 // of each superpixel that is in the graph, and else 0
	sides   []int32 // of each node
	// chosen marks nodes, and taken pixels of the window.
	chosen, taken []bool
	bandNodes     []int32
	band          []bandPixel
}

// A reward is for the pixel that lies at an offset from the piece's corner in the exemplar.
type reward struct{ offset, gain int32 }

type bandPixel struct{ x, y, cost int32 }

func (c *cutter) run() {
	c.readWindow()
	c.readTemplate()
	c.chosen = c.chosen[:0]
	if len(c.template.taps) == 0 {
		c.paint(c.firstCorner())
		return
	}
	candidates, closest := c.candidates(), float32(math.Inf(1))
	for i, at := range candidates {
		var distance float32
		candidates[i], distance = c.refine(at)
		closest = min(closest, distance)
	}
	c.pressure = float32(math.Sqrt(float64(closest / c.typical)))
	c.readRewards()
	best, least := image.Point{}, int64(math.MaxInt64/2)
	for _, at := range candidates {
		if cost := c.cut(at, least); cost < least {
			best, least, c.chosen = at, cost, c.chosen[:0]
			for node := range c.graph.terminal {
				c.chosen = append(c.chosen, c.graph.withSource(node))
			}
		}
	}
	c.paint(best)
}

func (c *cutter) readWindow() {
	c.window = c.window[:0]
	for y := c.site.Min.Y; y < c.site.Max.Y; y++ {
		row := c.from[inside(y, c.height, true)*c.width:][:c.width]
		first := inside(c.site.Min.X, c.width, true)
		n := min(c.site.Dx(), c.width-first)
		c.window = append(append(c.window, row[first:first+n]...), row[:c.site.Dx()-n]...)
	}
}

// priceUnit converts a price times an area to the cost of seams, of which every sampling-th pixel counts.
func (c *cutter) priceUnit() float32 { return c.pressure * usageInCut / float32(c.step*c.sampling) }

// readRewards finds the seams that a piece can hide, and the prices that it can save.
func (c *cutter) readRewards() {
	w, h, stride := c.site.Dx(), c.site.Dy(), int32(c.features.width)
	c.rewards, c.needed = c.rewards[:0], c.needed[:0]
	seam := func(offset, a, b, step int32) {
		if a != uncovered && b != uncovered {
			c.rewards = append(c.rewards, reward{offset, c.seamCost(a, max(b-step, 0))})
		}
	}
	unit := c.usage.unit * c.priceUnit()
	for y := range h {
		row, first := c.window[y*w:][:w], int32(y)*stride
		for x := 0; x < w && y+1 < h; x += c.sampling {
			if below := c.window[(y+1)*w+x]; below != row[x]+stride {
				seam(first+int32(x), row[x], below, stride)
			}
		}
		if y%c.sampling != 0 {
			continue
		}
		for x, from := range row[1:] {
			if from != row[x]+1 {
				seam(first+int32(x), row[x], from, 1)
			}
		}
		for x := 0; x < w; x += c.sampling {
			if row[x] == uncovered {
				c.needed = append(c.needed, first+int32(x))
			} else {
				c.rewards = append(c.rewards, reward{first + int32(x),
					int32(unit * c.usage.prices[c.regions.labels[row[x]]])})
			}
		}
	}
}

// numberNodes sets nodeOf, from 1 on, for the cells of the superpixels that belong to the window at a
// corner. The caller clears it again with forgetNodes.
func (c *cutter) numberNodes(at image.Point) (cells image.Rectangle) {
	s := c.regions
	if c.nodeOf == nil {
		c.nodeOf = make([]int32, len(s.regions))
	}
	cells = image.Rectangle{at.Div(s.spacing), at.Add(c.site.Size()).Div(s.spacing).Add(image.Pt(1, 1))}.Inset(-1).
		Intersect(image.Rect(0, 0, s.columns, s.rows))
	for y := range cells.Dy() {
		for x := range cells.Dx() {
			c.nodeOf[(cells.Min.Y+y)*s.columns+cells.Min.X+x] = int32(y*cells.Dx() + x + 1)
		}
	}
	return cells
}

func (c *cutter) forgetNodes(cells image.Rectangle) {
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		clear(c.nodeOf[y*c.regions.columns:][cells.Min.X:cells.Max.X])
	}
}

// allowed returns where the superpixels of a piece can lie: inside its window, or over the result's edges.
func (c *cutter) allowed(window image.Rectangle) image.Rectangle {
	r := window.Inset(1)
	if c.tiles {
		return r
	}
	if c.site.Min.X == 0 {
		r.Min.X = 0
	}
	if c.site.Min.Y == 0 {
		r.Min.Y = 0
	}
	if c.site.Max.X == c.width {
		r.Max.X = c.features.width
	}
	if c.site.Max.Y == c.height {
		r.Max.Y = c.features.height
	}
	return r
}

// cut finds which superpixels of the window at a corner are best put in the site. It returns by how much
// the cost of the result then changes, or gives up at limit.
func (c *cutter) cut(at image.Point, limit int64) int64 {
	s, g, cells := c.regions, &c.graph, c.numberNodes(at)
	defer c.forgetNodes(cells)
	window := image.Rectangle{at, at.Add(c.site.Size())}
	allowed, labels, unit := c.allowed(window), s.labels[at.Y*c.features.width+at.X:], c.priceUnit()
	g.reset(cells.Dx()*cells.Dy() + 1)
	for _, r := range c.rewards {
		g.terminal[c.nodeOf[labels[r.offset]]] += r.gain
	}
	c.sides = append(c.sides[:0], make([]int32, len(g.terminal))...)
	for _, offset := range c.needed {
		c.sides[c.nodeOf[labels[offset]]] = inPiece
	}
	c.sides[0] = outOfPiece
	var fixed int64 // the part of the cost that the graph does not hold
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for label := y*s.columns + cells.Min.X; label < y*s.columns+cells.Max.X; label++ {
			r, n := &s.regions[label], c.nodeOf[label]
			if in := r.bounds.Intersect(window); !in.Empty() {
				share := float32(in.Dx()*in.Dy()) / float32(r.bounds.Dx()*r.bounds.Dy())
				g.terminal[n] -= int32(share * c.usage.prices[label] * c.usage.areas[label] * unit)
			}
			if c.sides[n] == inPiece {
				fixed -= int64(g.terminal[n])
			} else if !r.bounds.In(allowed) {
				c.sides[n] = outOfPiece
			}
		}
	}
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		for label := y*s.columns + cells.Min.X; label < y*s.columns+cells.Max.X; label++ {
			fixed += c.connect(label, window)
		}
	}
	for n, side := range c.sides {
		if side != undecided {
			g.terminal[n] = side
		} else {
			fixed -= int64(max(g.terminal[n], 0))
		}
	}
	return g.cut(limit-fixed) + fixed
}

// connect adds the borders of a superpixel to the graph, with the cost of a seam along each. A border
// with one whose side is decided becomes a gain or a loss, and a fixed cost, which is returned.
func (c *cutter) connect(label int, window image.Rectangle) (fixed int64) {
	g, n, stride := &c.graph, c.nodeOf[label], int32(c.features.width)
	left, top, w, h := int32(window.Min.X), int32(window.Min.Y), int32(window.Dx()), int32(window.Dy())
	for _, b := range c.regions.regions[label].borders {
		other := c.nodeOf[b.other]
		own, others := c.sides[n], c.sides[other]
		if own == others && own != undecided {
			continue
		}
		var cost, bite int32
		deeper := int32(c.regionDepths[b.other]) - int32(c.regionDepths[label])
		for _, p := range b.pixels {
			x, y := p.x-left, p.y-top
			if uint32(x) < uint32(w) && uint32(y) < uint32(h) && c.window[y*w+x] != uncovered {
				there := c.window[y*w+x]
				cost += c.seamCost(p.y*stride+p.x, there)
				bite += min(int32(c.regionDepths[c.regions.labels[there]]), max(deeper, -deeper))
			}
		}
		// To take the ground without the object on it bites that object's shape out of one that is there.
		withOwn, withOther := cost+biteWeight*bite, cost
		if deeper < 0 {
			withOwn, withOther = withOther, withOwn
		}
		if own == others && cost > 0 {
			g.connect(n, other, withOwn, withOther)
		}
		cost = withOther
		if own == inPiece || others == outOfPiece {
			cost = withOwn
		}
		g.terminal[n] += others * cost
		g.terminal[other] += own * cost
		if own == inPiece || others == inPiece {
			fixed += int64(cost)
		}
	}
	return fixed
}

// take marks the chosen superpixels of the window at a corner, and the uncovered pixels.
func (c *cutter) take(at image.Point) {
	defer c.forgetNodes(c.numberNodes(at))
	w := c.site.Dx()
	c.taken = append(c.taken[:0], make([]bool, len(c.window))...)
	for y := range c.site.Dy() {
		taken, sources := c.taken[y*w:][:w], c.window[y*w:][:w]
		for x, label := range c.regions.labels[(at.Y+y)*c.features.width+at.X:][:w] {
			taken[x] = sources[x] == uncovered || len(c.chosen) > 0 && c.chosen[c.nodeOf[label]]
		}
	}
}

// refineCut moves the edge of what is taken to the cheapest seam between the pixels near it.
func (c *cutter) refineCut(at image.Point) {
	w, h, g := c.site.Dx(), c.site.Dy(), &c.graph
	c.bandNodes, c.band = append(c.bandNodes[:0], make([]int32, w*h)...), c.band[:0]
	include := func(x, y int) {
		i := y*w + x
		if x > 0 && y > 0 && x < w-1 && y < h-1 && c.bandNodes[i] == 0 && c.window[i] != uncovered {
			cost := c.seamCost(c.window[i], int32((at.Y+y)*c.features.width+at.X+x))
			c.band = append(c.band, bandPixel{int32(x), int32(y), cost})
			c.bandNodes[i] = int32(len(c.band))
		}
	}
	for y := range h - 1 {
		row, below := c.taken[y*w:][:w], c.taken[(y+1)*w:][:w]
		for x := range w - 1 {
			for d := 1 - bandRadius; row[x] != row[x+1] && d <= bandRadius; d++ {
				include(x+d, y)
			}
			for d := 1 - bandRadius; row[x] != below[x] && d <= bandRadius; d++ {
				include(x, y+d)
			}
		}
	}
	g.reset(len(c.band))
	for n, p := range c.band {
		for _, step := range [...]int{1, w, -1, -w} {
			switch i := int(p.y)*w + int(p.x) + step; {
			case c.bandNodes[i] > 0:
				if step > 0 {
					other := c.bandNodes[i] - 1
					cost := p.cost + c.band[other].cost
					g.connect(int32(n), other, cost, cost)
				}
			case c.taken[i]:
				g.terminal[n] += 2 * p.cost
			default:
				g.terminal[n] -= 2 * p.cost
			}
		}
	}
	g.cut(math.MaxInt64)
	for n, p := range c.band {
		c.taken[int(p.y)*w+int(p.x)] = g.withSource(n)
	}
}

// paint puts the chosen part of the window at a corner in the site.
func (c *cutter) paint(at image.Point) {
	c.take(at)
	c.refineCut(at)
	w := c.site.Dx()
	for j := range c.site.Dy() {
		first := (at.Y+j)*c.features.width + at.X
		x, y := inside(c.site.Min.X, c.width, true), inside(c.site.Min.Y+j, c.height, true)
		row, counted := c.from[y*c.width:][:c.width], y%c.sampling == 0
		for i, taken := range c.taken[j*w:][:w] {
			if taken && counted {
				c.set(x, y, int32(first+i))
			} else if taken {
				row[x] = int32(first + i)
			}
			x++
			if x == c.width {
				x = 0
			}
		}
	}
}
