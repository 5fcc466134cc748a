package synth

// usageRate is how fast the price of an overused place rises, in units of the
// mean error of a match. Higher evens out the use sooner, with more seams.
const usageRate = 0.6

// cellShift makes a cell 4 x 4 corners.
const cellShift = 2

// A usage puts a price on each cell of the exemplar, so that all are used about
// equally often.
type usage struct {
	across         int32
	shares, prices []float32
}

// newUsage takes corners that are evenly spread over the patches that can be used.
func newUsage(exemplar picture, corners []corner) *usage {
	u := &usage{across: int32(exemplar.width-side)>>cellShift + 1}
	cells := int(u.across) * ((exemplar.height-side)>>cellShift + 1)
	u.shares, u.prices = make([]float32, cells), make([]float32, cells)
	for _, c := range corners {
		u.shares[u.cell(c)] += 1 / float32(len(corners))
	}
	return u
}

func (u *usage) cell(c corner) int32 { return c.y>>cellShift*u.across + c.x>>cellShift }

func (u *usage) price(c corner) float32 { return u.prices[u.cell(c)] }

// charge adjusts the prices after a pass with the given mean error.
func (u *usage) charge(sources []corner, meanError float32) {
	counts := make([]float32, len(u.prices))
	for _, c := range sources {
		counts[u.cell(c)]++
	}
	step := usageRate * meanError
	for i, count := range counts {
		wanted := u.shares[i] * float32(len(sources))
		u.prices[i] += step * (count - wanted) / (count + wanted + 2)
	}
}
