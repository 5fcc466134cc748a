package codec

import (
	"math"

	"github.com/natprior/natprior/codec/internal/integer"
	"github.com/natprior/natprior/internal/kernel"
)

// A trial is a class with about what it would cost, its own price included.
type trial struct {
	class int
	cost  float32
}

// A ranking holds rough coefficients of the target in each class.
type ranking struct {
	target       integer.SketchVector
	coefficients kernel.Matrix // a row for each class
	// Coefficient j costs about knee ln(1 + c²/knee): its square while it is
	// small, then its rate. Later ones are rarer, and so have a higher knee.
	perKnee, knees, logs []float32
	rough, close         []trial
}

const (
	firstKnee, lastKnee = 1, 3.5
	// A class is looked at only if its price is above the lowest by less than
	// hopeShare of what the coefficients cost in the likeliest class, and by less
	// than maxSurprise bits.
	hopeShare, maxSurprise = 0.5, 10
	// It is estimated closely only if its rough cost is among the lowest so many,
	// and within roughMargin of the best. All these trade time against size.
	lumaShortlist, chromaShortlist = 5, 3
	roughMargin                    = 4
)

func newRanking(l *layout) ranking {
	r := ranking{coefficients: kernel.NewMatrix(max(l.classes[luma], l.classes[chroma]), l.dims), logs: make([]float32, l.dims)}
	for j := range l.dims {
		knee := firstKnee + (lastKnee-firstKnee)*float32(j)/float32(l.dims)
		r.perKnee, r.knees = append(r.perKnee, 1/knee), append(r.knees, 2*math.Ln2*knee)
	}
	return r
}

var unity = []float32{1}

// roughCost sets a class's coefficients, and returns what they cost by their
// sparseness alone.
func (r *ranking) roughCost(sketches []integer.Sketch, class int) float32 {
	sketches[class].Mul(r.coefficients.Row(class), &r.target)
	kernel.Energy(r.logs, r.coefficients.Row(class), r.perKnee, unity)
	return kernel.Dot(r.logs, r.knees)
}

// shortlist returns the most promising classes for the target, the best first.
func (s *searcher) shortlist(v *view) []trial {
	r, sketches, prices := &s.ranking, s.sketches[v.kind][v.firstClass:], s.prices.classes
	r.target.Set(s.target.Data)
	likeliest, size := leastAt(prices), [kinds]int{lumaShortlist, chromaShortlist}[v.kind]
	first := r.roughCost(sketches, likeliest)
	r.rough = append(r.rough[:0], trial{likeliest, prices[likeliest] + first})
	limit := prices[likeliest] + min(hopeShare*first, bitCost*maxSurprise)
	for class, price := range prices {
		if price < limit && class != likeliest {
			r.rough = insert(r.rough, size, trial{class, price + r.roughCost(sketches, class)})
		}
	}
	if len(r.rough) == 1 || r.rough[1].cost > r.rough[0].cost+roughMargin {
		return r.rough[:1]
	}
	r.close = r.close[:0]
	for _, t := range r.rough {
		if t.cost <= r.rough[0].cost+roughMargin {
			r.close = insert(r.close, size, trial{t.class, prices[t.class] + s.estimate(v, t.class, r.coefficients.Row(t.class)[:s.coded])})
		}
	}
	return r.close
}

// insert puts t in its place in a sorted list of at most size trials.
func insert(list []trial, size int, t trial) []trial {
	list = append(list, t)
	for i := len(list) - 1; i > 0 && list[i-1].cost > t.cost; i-- {
		list[i], list[i-1] = list[i-1], t
	}
	return list[:min(len(list), size)]
}

// leastAt returns the index of the first least value.
func leastAt(x []float32) (at int) {
	for i, v := range x {
		if v < x[at] {
			at = i
		}
	}
	return at
}
