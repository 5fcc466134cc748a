package kernel

import "math"

// Adam updates the running mean square v = keep v + (1 - keep) g², and sets
// step = m / (sqrt(v) + floor).
func Adam(step, v, g, m []float32, keep, floor float32) {
	n := len(step)
	adam(step, v[:n], g[:n], m[:n], keep, floor)
}

func adamGo(step, v, g, m []float32, keep, floor float32) {
	for i := range step {
		square := g[i] * g[i]
		v[i] = square + keep*(v[i]-square)
		step[i] = m[i] / (float32(math.Sqrt(float64(v[i]))) + floor)
	}
}
