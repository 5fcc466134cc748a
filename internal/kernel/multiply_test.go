package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
	"github.com/natprior/natprior/internal/property"
)

func randomValues(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(2 * rng.NormFloat64())
	}
	return x
}

// randomView returns a matrix inside a wider one.
func randomView(rng *rand.Rand, rows, cols int) Matrix {
	wide := cols + rng.IntN(3)
	return View(rows, wide, randomValues(rng, rows*wide)).Slice(0, rows, 0, cols)
}

func TestProductsMatchTheDefinition(t *testing.T) { kerneltest.OnEachTarget(t, testProducts) }

func testProducts(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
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

func TestElementsOfAProductDoNotDependOnTheirNeighbours(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	a, b := randomView(rng, 200, 260), randomView(rng, 260, 133)
	kerneltest.OnEachTarget(t, func(t *testing.T) {
		all := NewMatrix(a.Rows, b.Cols)
		Mul(all, a, b)
		other, spreadOut := NewMatrix(a.Rows, b.Cols), NewMatrix(a.Cols, farStride).Slice(0, a.Cols, 0, a.Rows)
		TransposeTo(spreadOut, a)
		MulTA(other, spreadOut, b)
		if !slices.Equal(other.Data, all.Data) {
			t.Fatal("the product differs when a is stored transposed")
		}
		for range 20 {
			i, j := rng.IntN(a.Rows), rng.IntN(b.Cols)
			part := NewMatrix(1+rng.IntN(min(a.Rows-i, 20)), 1+rng.IntN(b.Cols-j))
			Mul(part, a.Slice(i, i+part.Rows, 0, a.Cols), b.Slice(0, b.Rows, j, j+part.Cols))
			if !slices.Equal(part.Data, all.Slice(i, i+part.Rows, j, j+part.Cols).Clone().Data) {
				t.Fatalf("%d × %d elements from (%d, %d) differ when computed alone", part.Rows, part.Cols, i, j)
			}
		}
	})
}

// BenchmarkMultiply times products at the shapes in use, in turns with a loop
// of nothing but float32 multiply-adds, and reports their share of that peak.
func BenchmarkMultiply(b *testing.B) {
	networks := [][3]int{
		{48, 64, 64}, {48, 64, 48}, {48, 64, 32}, {48, 64, 16}, {48, 16, 64}, {48, 32, 32}, {48, 48, 48},
		{48, 128, 128}, {24, 16, 16}, {32, 32, 80}, {64, 96, 96}, {50, 64, 64},
	}
	gradients := [][3]int{{64, 48, 64}, {64, 48, 16}, {16, 48, 64}, {32, 24, 32}, {48, 48, 48}, {128, 64, 128}}
	packed := func(p Precision) func(c, a, b Matrix) func() {
		return func(c, a, b Matrix) func() {
			var w Weights
			w.Pack(b, p)
			bias := Repeat(c.Rows, b.Row(0))
			var left Operand
			return func() { w.Apply(c.Data, bias.Data, left.Set(a.Data)) }
		}
	}
	for _, form := range []struct {
		name    string
		shapes  [][3]int // rows, depth and columns
		prepare func(c, a, b Matrix) func()
	}{
		{"Mul", append(networks, [3]int{1024, 256, 256}, [3]int{1024, 63, 63}, [3]int{1024, 1024, 1024}),
			func(c, a, b Matrix) func() { return func() { Mul(c, a, b) } }},
		{"MulTAAdd", append(gradients, [3]int{256, 1024, 256}, [3]int{1024, 512, 1024}),
			func(c, a, b Matrix) func() { a = a.Transpose(); return func() { MulTAAdd(c, a, b) } }},
		{"MulTB", networks, func(c, a, b Matrix) func() { b = b.Transpose(); return func() { MulTB(c, a, b) } }},
		{"Float32", networks, packed(Float32)},
		{"Reduced", networks, packed(Reduced)},
	} {
		for _, shape := range form.shapes {
			m, k, n := shape[0], shape[1], shape[2]
			b.Run(fmt.Sprintf("%s/%dx%dx%d", form.name, m, k, n), func(b *testing.B) {
				rng := rand.New(rand.NewPCG(1, 0))
				x, w := View(m, k, randomValues(rng, m*k)), View(k, n, randomValues(rng, k*n))
				timeBesidePeak(b, m*k*n, form.prepare(NewMatrix(m, n), x, w))
			})
		}
	}
}

// timeBesidePeak reports the quickest rounds, which other work has disturbed least.
func timeBesidePeak(b *testing.B, terms int, multiply func()) {
	repeats := 1 + 1<<24/terms
	product, ideal := time.Hour, time.Hour
	for b.Loop() {
		start := time.Now()
		for range repeats {
			multiply()
		}
		middle := time.Now()
		peak(repeats * terms)
		product, ideal = min(product, middle.Sub(start)), min(ideal, time.Since(middle))
	}
	b.ReportMetric(float64(product)/float64(repeats), "ns/op")
	b.ReportMetric(2*float64(repeats*terms)/float64(product), "GFLOP/s")
	b.ReportMetric(100*float64(ideal)/float64(product), "%peak")
}
