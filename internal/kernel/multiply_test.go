package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// randomView returns a matrix inside a wider one.
func randomView(rng *rand.Rand, rows, cols int) Matrix {
	wide := cols + rng.IntN(3)
	return View(rows, wide, randomValues(rng, rows*wide)).Slice(0, rows, 0, cols)
}

func TestProductsMatchTheDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.OneOf(rapid.IntRange(0, 20), rapid.SampledFrom([]int{32, 65, 128, 259}))
		m, n, k := size.Draw(t, "m"), size.Draw(t, "n"), size.Draw(t, "k")
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		a, b, c := randomView(rng, m, k), randomView(rng, k, n), randomView(rng, m, n)
		start := NewMatrix(m, n)
		switch rapid.IntRange(0, 5).Draw(t, "form") {
		case 0:
			Mul(c, a, b)
		case 1:
			start = c.Clone()
			MulAdd(c, a, b)
		case 2:
			start = Repeat(m, randomValues(rng, n))
			MulPlus(c, start, a, b)
		case 3:
			MulTA(c, a.Transpose(), b)
		case 4:
			start = c.Clone()
			MulTAAdd(c, a.Transpose(), b)
		case 5:
			MulTB(c, a, b.Transpose())
		}
		for i := range m {
			for j := range n {
				want := float64(start.Row(i)[j])
				for l, v := range a.Row(i) {
					want += float64(v) * float64(b.Data[l*b.Stride+j])
				}
				if got := c.Row(i)[j]; !(math.Abs(float64(got)-want) <= 1e-5*float64(k+1)) {
					t.Fatalf("element (%d, %d) is %g, want %g", i, j, got, want)
				}
			}
		}
	})
}

func TestRowsOfAProductDoNotDependOnTheirNeighbours(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	a, b := randomView(rng, 200, 300), randomView(rng, 300, 144)
	all, one := NewMatrix(200, 144), NewMatrix(1, 144)
	Mul(all, a, b)
	for i := range a.Rows {
		Mul(one, a.Slice(i, i+1, 0, a.Cols), b)
		if !slices.Equal(one.Data, all.Row(i)) {
			t.Fatalf("row %d differs when computed alone", i)
		}
	}
}
