package prior

import "math"

// Shrink returns the most probable clean value, given the value y observed
// under white Gaussian noise of variance v:
//
//	argmax over s of  log p(s) - (y-s)²/(2v)
//
// For a group of components y is their norm, and each is to be multiplied by
// Shrink(y, v)/y. Where the posterior has two modes the higher is taken, so
// the rule may jump. Gaussian, Laplace and power-law densities have closed
// forms. The others take a search, so tabulate them for bulk use: scaling the
// density, y and the noise's deviation alike scales the result.
func (c Curve) Shrink(y, v float64) float64 {
	if v <= 0 || y == 0 {
		return y
	}
	r, b := math.Abs(y), c.width
	best, lowest := 0.0, r*r/(2*v)
	consider := func(s float64) {
		if cost := (r-s)*(r-s)/(2*v) + c.Penalty(s); cost < lowest {
			best, lowest = s, cost
		}
	}
	switch {
	case c.family == PowerLaw:
		if d := (r+b)*(r+b) - 4*v*c.power; d >= 0 {
			consider(max(0, (r-b+math.Sqrt(d))/2))
		}
	case c.family == Student:
		// Modes are roots of the cubic (s-r)(b²+s²) + 2 v power s, and lie
		// where it rises: outside its two turning points.
		half := math.Sqrt(max(0, r*r-3*(b*b+2*v*c.power)))
		consider(c.mode(r, v, 0, (r-half)/3))
		consider(c.mode(r, v, (r+half)/3, r))
	case c.family == Logistic:
		best = c.mode(r, v, 0, r)
	case c.power == 2:
		best = r * b * b / (b*b + 2*v)
	case c.power == 1:
		best = max(0, r-v/b)
	case c.power > 1:
		best = c.mode(r, v, 0, r)
	default:
		// The cost is convex only beyond this point.
		bend := b * math.Pow(v*c.power*(1-c.power)/(b*b), 1/(2-c.power))
		consider(c.mode(r, v, min(bend, r), r))
	}
	return math.Copysign(best, y)
}

// mode bisects [low, high] for the point where the posterior stops rising.
func (c Curve) mode(r, v, low, high float64) float64 {
	for range 30 {
		if mid := (low + high) / 2; mid-r+v*c.Slope(mid) < 0 {
			low = mid
		} else {
			high = mid
		}
	}
	return (low + high) / 2
}
