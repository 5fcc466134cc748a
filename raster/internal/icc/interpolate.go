package icc

import "math"

// A curve has two or more values, at even steps from 0 to 1.
type curve []float32

var identities = []curve{{0, 1}, {0, 1}, {0, 1}}

// cell returns the interval that holds x among so many points from 0 to 1, and x's place in it.
func cell(x float64, points int) (i int, fraction float64) {
	switch {
	case x >= 1:
		return points - 2, 1
	case x > 0:
		x *= float64(points - 1)
		i = min(int(x), points-2)
		return i, x - float64(i)
	}
	return 0, 0
}

func (c curve) at(x float64) float64 {
	i, fraction := cell(x, len(c))
	return float64(c[i]) + fraction*float64(c[i+1]-c[i])
}

// sampledPoints follow the sRGB curve to a tenth of an 8-bit level.
const sampledPoints = 1024

// sampled returns a function as a curve, held within 0 and 1.
func sampled(f func(float64) float64) curve {
	c := make(curve, sampledPoints)
	for i := range c {
		if y := f(float64(i) / (sampledPoints - 1)); y > 0 {
			c[i] = float32(min(y, 1))
		}
	}
	return c
}

// readCurves reads curveType and parametricCurveType elements in a row, or returns nil.
func readCurves(tag []byte, at, count int) (curves []curve) {
	for range count {
		if at == 0 || at+12 > len(tag) {
			return nil
		}
		var c curve
		switch kind, n := string(tag[at:at+4]), number(tag, at+8, 4); {
		case kind == "curv" && n == 0:
			c, at = identities[0], at+12
		case kind == "curv" && n == 1:
			c, at = parametric(0, [7]float64{float64(number(tag, at+12, 2)) / 256}), at+16
		case kind == "curv":
			c, at = fractions(tag, at+12, n, 2), at+12+(2*n+3)&^3
		case kind == "para" && n>>16 <= 4:
			var p [7]float64
			used := [...]int{1, 3, 4, 5, 7}[n>>16]
			for i := range used {
				p[i] = fixed(tag, at+12+4*i)
			}
			c, at = parametric(n>>16, p), at+12+4*used
		}
		if c == nil {
			return nil
		}
		curves = append(curves, c)
	}
	return curves
}

// parametric returns one of the five functions, each as a case of the last.
func parametric(function int, p [7]float64) curve {
	g, a, b, c, d, e, f := p[0], p[1], p[2], p[3], p[4], p[5], p[6]
	switch function {
	case 0:
		a = 1
	case 1, 2:
		c, d, e, f = 0, -b/a, c, c
	}
	return sampled(func(x float64) float64 {
		if x < d {
			return c*x + f
		}
		return math.Pow(a*x+b, g) + e
	})
}

// A table has three values at each point of a grid over the four inks, with black the fastest.
type table struct {
	points, strides [4]int
	values          []float32
}

// readTable returns one without values if data lacks them.
func readTable(data []byte, at int, points [4]int, size int) table {
	t, count := table{points: points}, 3
	for i := 3; i >= 0; i-- {
		if points[i] < 2 || count > len(data)/points[i] {
			return t
		}
		t.strides[i], count = count, count*points[i]
	}
	t.values = fractions(data, at, count, size)
	return t
}

// at interpolates within a simplex: from the lowest corner of a cell it steps along each
// axis in turn, that of the largest fraction first.
func (t *table) at(inks [4]float64) (v vector) {
	var fraction [5]float64
	var stride [5]int
	corner := 0
	for axis, ink := range inks {
		i, f := cell(ink, t.points[axis])
		corner += i * t.strides[axis]
		for i = axis; i > 0 && fraction[i-1] < f; i-- {
			fraction[i], stride[i] = fraction[i-1], stride[i-1]
		}
		fraction[i], stride[i] = f, t.strides[axis]
	}
	last := 1.0
	for i, f := range fraction {
		for c, value := range t.values[corner : corner+3] {
			v[c] += (last - f) * float64(value)
		}
		corner, last = corner+stride[i], f
	}
	return v
}
