package synth

import (
	"math"
	"testing"
)

func TestPoissonFindsAPlantedSolution(t *testing.T) {
	const width, height, screening = 45, 32, 1e-3
	want := func(x, y int) float32 {
		return float32(math.Sin(2*math.Pi*float64(x)/width) + math.Cos(4*math.Pi*float64(y)/height))
	}
	for _, tiles := range []bool{false, true} {
		p := newPoisson(width, height, tiles, screening, matrix{})
		at := func(x, y int) float32 { return want(inside(x, width, tiles), inside(y, height, tiles)) }
		for i := range p.f.Data {
			x, y := i%width, i/width
			p.f.Data[i] = (4+screening)*at(x, y) - at(x-1, y) - at(x+1, y) - at(x, y-1) - at(x, y+1)
		}
		p.solve(12)
		var worst float64
		for i := range p.f.Data {
			worst = max(worst, math.Abs(float64(p.row(i / width)[i%width]-want(i%width, i/width))))
		}
		within(t, "the largest error", worst, 0, 0.01)
	}
}
