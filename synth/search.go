package synth

import (
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

const (
	// candidateCount is how many of the best matches are cut to fit, before one is chosen.
	candidateCount = 5
	// searchSide bounds the places that one search looks at, along each axis, in cells.
	searchSide = 128
	// usageInSearch is what a unit of price costs, against the mismatch of an average place.
	usageInSearch = 0.3
	// firstTries is how many random places the first piece is chosen from.
	firstTries = 32
)

// A template is the features of the covered pixels of a grid in a site.
type template struct {
	taps []templateTap
	// present has the corners at which the exemplar would only go on with a piece that is there.
	present []image.Point
}

type templateTap struct {
	at           image.Point // in cells
	offset       int32       // in the exemplar
	fine, smooth feature
}

func (c *cutter) readTemplate() {
	t, f, size := &c.template, c.features, c.site.Size()
	t.taps, t.present = t.taps[:0], t.present[:0]
	for y := 0; y < size.Y; y += 2 * c.cell {
		for x := 0; x < size.X; x += 2 * c.cell {
			from := c.window[y*size.X+x]
			if from == uncovered {
				continue
			}
			t.taps = append(t.taps, templateTap{image.Pt(x, y).Div(c.cell), int32(y*f.width + x),
				f.fine[from], f.smooth[from]})
			corner := image.Pt(int(from)%f.width-x, int(from)/f.width-y)
			if !slices.Contains(t.present, corner) {
				t.present = append(t.present, corner)
			}
		}
	}
}

// corners returns where in the exemplar a window of the site's size can start.
func (c *cutter) corners() image.Rectangle {
	return image.Rect(0, 0, c.features.width-c.site.Dx()+1, c.features.height-c.site.Dy()+1)
}

// core returns the part of the window at a corner that is likely to stay in the result.
func (c *cutter) core(at image.Point) image.Rectangle {
	return image.Rectangle{at, at.Add(c.site.Size())}.Inset(min(c.site.Dx(), c.site.Dy()) / 5)
}

// firstCorner picks a piece that has no neighbours, and sets the phases of what repeats by it. At seed
// zero a regular pattern starts as the exemplar does.
func (c *cutter) firstCorner() (best image.Point) {
	least := float32(math.Inf(1))
	for i := range firstTries {
		at := image.Pt(c.rng.IntN(c.corners().Dx()), c.rng.IntN(c.corners().Dy()))
		if i == 0 && c.opts.Seed == 0 && c.repeats != nil {
			at = image.Point{}
		}
		if price := c.usage.price(c.core(at)); price < least {
			best, least = at, price
		}
	}
	for i := 0; i < len(c.repeats) && c.site.Min == (image.Point{}); i++ {
		c.repeats[i].origin = best
	}
	return best
}

// candidates returns the corners of the windows of the exemplar that best match the template.
func (c *cutter) candidates() (best []image.Point) {
	t, places := &c.template, c.corners().Max.Sub(image.Pt(1, 1)).Div(c.cell).Add(image.Pt(1, 1))
	size := image.Pt(min(places.X, searchSide), min(places.Y, searchSide))
	first, least := image.Point{}, float32(math.Inf(1))
	for i := 0; i < firstTries && size != places; i++ {
		at := image.Pt(c.rng.IntN(places.X-size.X+1), c.rng.IntN(places.Y-size.Y+1))
		if price := c.usage.price(image.Rectangle{at.Mul(c.cell), at.Add(size).Mul(c.cell)}); price < least {
			first, least = at, price
		}
	}
	c.matchTemplate(image.Rectangle{first, first.Add(size)})
	c.typical = max(meanOf(c.costs.Data), 0) + 1
	c.usage.addPrices(c.costs, c.core(first.Mul(c.cell)), c.cell, c.typical*usageInSearch)
	for y := 0; y < size.Y && c.repeats != nil; y++ {
		for x := range size.X {
			c.costs.Row(y)[x] += c.phaseCost(first.Add(image.Pt(x, y)).Mul(c.cell))
		}
	}
	exclude := func(at image.Point, radius int) {
		r := image.Rect(-radius, -radius, radius+1, radius+1).Add(at.Div(c.cell).Sub(first)).
			Intersect(image.Rectangle{Max: size})
		for y := r.Min.Y; y < r.Max.Y; y++ {
			row := c.costs.Row(y)[r.Min.X:r.Max.X]
			kernel.Affine(row, row, 1, 2*c.typical)
		}
	}
	for _, at := range t.present {
		exclude(at, c.step/c.cell/4)
	}
	// Cheapest takes whole vectors.
	costs := append(c.costs.Data, slices.Repeat([]float32{math.MaxFloat32}, 8-len(c.costs.Data)%8)...)
	c.costs.Data, c.zeros = costs[:len(c.costs.Data)], append(c.zeros[:0], make([]float32, len(costs))...)
	for range c.effort {
		i := kernel.Cheapest(costs, c.zeros)
		best = append(best, first.Add(image.Pt(i%size.X, i/size.X)).Mul(c.cell))
		exclude(best[len(best)-1], 2)
	}
	return best
}

// matchTemplate sets the costs to the squared distances from the template to some places of the exemplar,
// which are given in cells.
func (c *cutter) matchTemplate(places image.Rectangle) {
	end := places.Max.Add(c.site.Size().Sub(image.Pt(1, 1)).Div(c.cell))
	width, height := end.X-places.Min.X, end.Y-places.Min.Y
	// The rows of a contiguous copy make one long run, in which those beyond the places are wasted.
	c.searched.Resize(height, width)
	c.sums.Resize(places.Dy(), width)
	clear(c.sums.Data)
	run, norm := c.sums.Data[:(places.Dy()-1)*width+places.Dx()], float32(0)
	for k, plane := range c.coarse {
		if plane.Data == nil {
			continue
		}
		kernel.Copy(c.searched, plane.Slice(places.Min.Y, end.Y, places.Min.X, end.X))
		for _, t := range c.template.taps {
			weight := float32(1) // of the last plane, the squared norms
			if k < len(t.smooth) {
				v := searched(t.smooth)[k]
				weight, norm = -2*v, norm+v*v
			}
			kernel.Axpy(run, c.searched.Data[t.at.Y*width+t.at.X:], weight)
		}
	}
	c.costs.Resize(places.Dy(), places.Dx())
	for y, row := range kernel.Rows(c.costs) {
		kernel.Affine(row, c.sums.Row(y), 1, norm)
	}
}

// phaseCost is what a corner costs for being out of step with what repeats, in the units of the search.
func (c *cutter) phaseCost(at image.Point) (cost float32) {
	for _, r := range c.repeats {
		cost += c.typical * r.cost(at.Sub(c.site.Min))
	}
	return cost
}

// refine moves a corner to the pixel nearby at which the template fits best, and returns its cost there.
func (c *cutter) refine(at image.Point) (image.Point, float32) {
	distance := func(at image.Point) float32 {
		features, sum := c.features.fine[at.Y*c.features.width+at.X:], 0
		for _, t := range c.template.taps {
			sum += int(t.fine.squaredDistance(features[t.offset]))
		}
		return float32(sum) + c.phaseCost(at)
	}
	allowed, least := c.corners(), distance(at)
	for step := c.cell; step > 1; {
		step = (step + 1) / 2
		for _, d := range [...]image.Point{{step, 0}, {0, step}} {
			for _, to := range [...]image.Point{at.Add(d), at.Sub(d)} {
				if !to.In(allowed) {
					continue
				}
				if cost := distance(to); cost < least {
					at, least = to, cost
					break
				}
			}
		}
	}
	return at, least
}
