package kernel

import "math"

// A contrast kernel returns the sum of a function G over its last slice, and
// sets score to G' and slope to G''. Values are good to about 1e-7 absolute.

// LogCosh is the contrast G(y) = log cosh y.
func LogCosh(score, slope, y []float32) float32 {
	return logCosh(score, slope[:len(score)], y[:len(score)])
}

// LogCoshEach is LogCosh that sets value to G(y), and takes no sum.
func LogCoshEach(value, score, slope, y []float32) {
	logCoshEach(value, score[:len(value)], slope[:len(value)], y[:len(value)])
}

// Bell is the contrast G(y) = -exp(-y²/2).
func Bell(score, slope, y []float32) float32 { return bell(score, slope[:len(score)], y[:len(score)]) }

// Ramp is the contrast G(y) = ∫ exp(-t²/2) dt from 0 to y.
func Ramp(score, slope, y []float32) float32 { return ramp(score, slope[:len(score)], y[:len(score)]) }

// Root is the contrast G(c) = sqrt(c + floor), for positive c + floor.
func Root(score, slope, c []float32, floor float32) float32 {
	return root(score, slope[:len(score)], c[:len(score)], floor)
}

// Logarithm is the contrast G(c) = log(c + floor), for positive c + floor.
func Logarithm(score, slope, c []float32, floor float32) float32 {
	return logarithm(score, slope[:len(score)], c[:len(score)], floor)
}

func contrastGo(score, slope, y []float32, g func(y float64) (value, first, second float64)) float32 {
	var sum float64
	for i := range score {
		value, first, second := g(float64(y[i]))
		score[i], slope[i] = float32(first), float32(second)
		sum += value
	}
	return float32(sum)
}

func logCoshGo(score, slope, y []float32) float32 {
	return contrastGo(score, slope, y, func(y float64) (_, _, _ float64) {
		t := math.Tanh(y)
		return math.Abs(y) - math.Log(1+math.Abs(t)), t, 1 - t*t
	})
}

func logCoshEachGo(value, score, slope, y []float32) {
	for i := range value {
		value[i] = logCoshGo(score[i:i+1], slope[i:], y[i:])
	}
}

func bellGo(score, slope, y []float32) float32 {
	return contrastGo(score, slope, y, func(y float64) (_, _, _ float64) {
		e := math.Exp(-y * y / 2)
		return -e, y * e, (1 - y*y) * e
	})
}

func rampGo(score, slope, y []float32) float32 {
	return contrastGo(score, slope, y, func(y float64) (_, _, _ float64) {
		e := math.Exp(-y * y / 2)
		return math.SqrtPi / math.Sqrt2 * math.Erf(y/math.Sqrt2), e, -y * e
	})
}

func rootGo(score, slope, c []float32, floor float32) float32 {
	return contrastGo(score, slope, c, func(c float64) (_, _, _ float64) {
		r := math.Sqrt(c + float64(floor))
		return r, 0.5 / r, -0.25 / (r * r * r)
	})
}

func logarithmGo(score, slope, c []float32, floor float32) float32 {
	return contrastGo(score, slope, c, func(c float64) (_, _, _ float64) {
		c += float64(floor)
		return math.Log(c), 1 / c, -1 / (c * c)
	})
}
