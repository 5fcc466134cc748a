package synth

import (
	"context"
	"image"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

const (
	// Superpixels fall into lookClasses by their colour and, with the weight lookContour, their contours.
	lookClasses, lookContour = 32, 20.0
	// classWeight is the price of overusing a look, against that of overusing a place.
	classWeight = 3.0
	// Once the exemplar has been used so many times over, prices go by relative overuse.
	placeUses, classUses = 4.0, 8.0
	// unknownPrice keeps pieces away from pixels without data.
	unknownPrice = 50
)

// A usage puts a price on each superpixel of the exemplar, so that all of them, and all of their
// looks, are used about equally often.
type usage struct {
	*superpixels
	areas, unknown []float32 // in pixels
	counts         []atomic.Int32
	unit           float32 // the pixels that a count stands for
	classes        [][]int
	prices         []float32 // of a pixel
	sums           matrix    // the summed-area table of the prices
}

func newUsage(ctx context.Context, x *index, unknown []bool) *usage {
	s, f := x.regions, x.features
	n := len(s.regions)
	u := &usage{superpixels: s, areas: make([]float32, n), unknown: make([]float32, n), counts: make([]atomic.Int32, n),
		unit: float32(x.sampling * x.sampling), prices: make([]float32, n),
		sums: kernel.NewMatrix(s.rows+1, s.columns+1)}
	looks := kernel.NewMatrix(n, 8)
	for y := 0; y < f.height; y += x.sampling {
		for i := y * f.width; i < (y+1)*f.width; i += x.sampling {
			label := s.labels[i]
			u.areas[label] += u.unit
			if unknown != nil && unknown[i] {
				u.unknown[label] += u.unit
			}
			look := looks.Row(int(label))
			for k, v := range f.fine[i] {
				look[k] += float32(v)
			}
		}
	}
	for i, look := range kernel.Rows(looks) {
		kernel.Scale(look, look, u.unit/max(u.areas[i], 1))
		look[components] = float32(math.Sqrt(float64(look[components]))) * lookContour
	}
	order := rand.New(rand.NewPCG(0, 0)).Perm(n)
	_, u.classes = cluster(ctx, linalg.PickRows(looks, order), min(lookClasses, n/2), 4)
	for _, members := range u.classes {
		for i, m := range members {
			members[i] = order[m]
		}
	}
	return u
}

// replace counts that a pixel of the result has changed its source. Calls may run at the same time.
func (u *usage) replace(old, source int32) {
	if old != uncovered {
		u.counts[u.labels[old]].Add(-1)
	}
	u.counts[u.labels[source]].Add(1)
}

// update sets the prices by the counts.
func (u *usage) update() {
	uses := func(members []int) (used, area float32) {
		for _, i := range members {
			used, area = used+float32(u.counts[i].Load())*u.unit, area+u.areas[i]-u.unknown[i]
		}
		return used, area
	}
	var total, area float32
	for _, members := range u.classes {
		used, own := uses(members)
		total, area = total+used, area+own
	}
	mean := total / max(area, 1)
	for _, members := range u.classes {
		used, area := uses(members)
		class := classWeight * (used - mean*area) / max(area, 1) / (1 + mean/classUses)
		for _, i := range members {
			area := max(u.areas[i], u.unit)
			own := (float32(u.counts[i].Load())*u.unit/area - mean) / (1 + mean/placeUses)
			u.prices[i] = min(class+own, unknownPrice) + unknownPrice*u.unknown[i]/area
		}
	}
	perCell := 1 / float32(u.spacing*u.spacing)
	for y := range u.rows {
		above, row, sum := u.sums.Row(y), u.sums.Row(y+1), float32(0)
		for x := range u.columns {
			sum += u.prices[y*u.columns+x] * u.areas[y*u.columns+x] * perCell
			row[x+1] = above[x+1] + sum
		}
	}
}

// cells returns the cells of the superpixels that a run of pixels touches.
func (u *usage) cells(from, to int) interval { return interval{from / u.spacing, (to-1)/u.spacing + 1} }

// price returns the mean price in a part of the exemplar.
func (u *usage) price(r image.Rectangle) float32 {
	price := kernel.NewMatrix(1, 1)
	u.addPrices(price, r, 1, 1)
	return price.Data[0]
}

// addPrices adds to each of costs a weight times the price of r, moved by its column and row times step.
func (u *usage) addPrices(costs matrix, r image.Rectangle, step int, weight float32) {
	columns, perColumn := make([]interval, costs.Cols), make([]float32, costs.Cols)
	for x := range columns {
		columns[x] = u.cells(r.Min.X+x*step, r.Max.X+x*step)
		perColumn[x] = weight / float32(columns[x].to-columns[x].from)
	}
	for y := range costs.Rows {
		rows := u.cells(r.Min.Y+y*step, r.Max.Y+y*step)
		top, bottom, row, perRow := u.sums.Row(rows.from), u.sums.Row(rows.to), costs.Row(y),
			1/float32(rows.to-rows.from)
		for x, c := range columns {
			row[x] += (bottom[c.to] - bottom[c.from] - top[c.to] + top[c.from]) * perColumn[x] * perRow
		}
	}
}
