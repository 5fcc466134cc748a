package estimate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	const n, i, j, h = 11, 1, 7, 0.02
	rng := rand.New(rand.NewPCG(1, 1))
	z, v := linalg.Gaussian(rng, 300, n), linalg.RandomRotation(n, rng)
	root := func(score, slope, c []float32) float32 { return kernel.Root(score, slope, c, 0.5) }
	logarithm := func(score, slope, c []float32) float32 { return kernel.Logarithm(score, slope, c, 1) }
	objectives := map[string]*objective{
		"isa":        newObjective(z, root, subspaces(3)),
		"tica":       newObjective(z, root, neighbourhoods(prior.NewGrid(n, 1))),
		"logistic":   newObjective(z, logistic, nil),
		"orthogonal": newObjective(z, logarithm, subspaces(1)),
	}
	for name, g := range contrasts {
		objectives[string(name)] = newObjective(z, g, nil)
	}
	for name, o := range objectives {
		turned := func(angle float64) float64 {
			w := v.Clone()
			kernel.Rotate(w.Row(j), w.Row(i), float32(math.Cos(angle)), float32(math.Sin(angle)))
			return floats.Sum(o.evaluate(w, o.first(z.Rows), false).values)
		}
		m := o.evaluate(v, o.first(z.Rows), true)
		relative := m.gradient
		first := float64(relative.Row(i)[j] - relative.Row(j)[i])
		second := float64(m.cross.Row(i)[j] + m.cross.Row(j)[i] - relative.Row(i)[i] - relative.Row(j)[j])
		if want := (turned(h) - turned(-h)) / (2 * h); math.Abs(first-want) > 1e-3 {
			t.Errorf("%s: derivative %g, want %g", name, first, want)
		}
		if want := (turned(h) + turned(-h) - 2*turned(0)) / (h * h); name != "tica" && math.Abs(second-want) > 5e-3 {
			t.Errorf("%s: second derivative %g, want %g", name, second, want)
		}
	}
}

func TestNeighbourhoodsAreThoseOfTheGrid(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 70).Draw(t, "n")
		grid := prior.NewGrid(n, rapid.IntRange(1, 3).Draw(t, "radius"))
		got, want := kernel.NewMatrix(n, n), kernel.NewMatrix(n, n)
		neighbourhoods(grid).pool(got, linalg.Identity(n), new(matrix))
		for i := range n {
			for _, j := range grid.Neighbours(i) {
				want.Row(i)[j] = 1 / float32((2*grid.Radius+1)*(2*grid.Radius+1))
			}
		}
		if distance(got, want) > 1e-5 {
			t.Fatalf("the pooling of %+v differs from its neighbours", grid)
		}
	})
}

func TestCoherentTurnsStayBounded(t *testing.T) {
	const n = 63
	v, step := linalg.Identity(n), linalg.Identity(n)
	for i := range step.Data {
		step.Data[i] = float32(min(max(i/n-i%n, -1), 1))
	}
	for range 20 {
		v = turnBy(v, step, float32(mildAnnealing.hotPair)/n)
	}
	if energy := kernel.SumOfSquares(v.Data); !(energy > n/2 && energy < 2*n) {
		t.Errorf("the filters have an energy of %g, want about %d", energy, n)
	}
}
