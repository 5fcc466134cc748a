package gabor

import (
	"math"
	"testing"
)

func TestDrawMatchesTheFormula(t *testing.T) {
	const side = 9
	g := Function{X: 3.5, Y: 5, Angle: 0.4, Frequency: 0.2, Phase: 1, Across: 2, Along: 3}
	cos, sin := make([]float32, side*side), make([]float32, side*side)
	g.DrawPair(cos, sin, side)
	for i := range cos {
		x, y := float64(i%side)-3.5, float64(i/side)-5
		u, v := x*math.Sin(0.4)+y*math.Cos(0.4), x*math.Cos(0.4)-y*math.Sin(0.4)
		envelope, wave := math.Exp(-u*u/4-v*v/9), 0.4*math.Pi*u+1
		if math.Hypot(float64(cos[i])-envelope*math.Cos(wave), float64(sin[i])-envelope*math.Sin(wave)) > 1e-6 {
			t.Fatalf("pixel %d is %g, %g", i, cos[i], sin[i])
		}
	}
}
