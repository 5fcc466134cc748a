package spectral

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestATorusConvolvesAsTheSumDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{1, 1}, {40, 90}, {96, 128}, {150, 33}} {
		torus := NewTorus(size[0], size[1])
		w, h := torus.Width, torus.Height
		plane, impulse, want := make([]float32, w*h), make([]float32, w*h), make([]float32, w*h)
		for i := range plane {
			plane[i] = rng.Float32()
		}
		for range 5 {
			dx, dy, weight := rng.IntN(w), rng.IntN(h), rng.Float32()
			impulse[dy*w+dx] += weight
			for i, v := range plane {
				want[(i/w+dy)%h*w+(i+dx)%w] += weight * v
			}
		}
		torus.Filter(plane, plane, torus.Response(impulse))
		for i, v := range plane {
			if !(math.Abs(float64(v-want[i])) < 1e-5) {
				t.Fatalf("%v: value %d is %g, want %g", size, i, v, want[i])
			}
		}
	}
}

func BenchmarkTorus(b *testing.B) {
	for _, size := range [][2]int{{128, 96}, {800, 544}, {1248, 1056}, {1280, 1056}} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			torus := NewTorus(size[0], size[1])
			plane := make([]float32, torus.Width*torus.Height)
			response := torus.Response(plane)
			torus.Filter(plane, plane, response) // takes its memory
			for b.Loop() {
				torus.Filter(plane, plane, response)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(plane)), "ns/pixel")
		})
	}
}
