package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A twinCase runs one kernel, or its Go twin, on buffers of random values that
// are all longer than the kernel needs. size counts whatever the kernel loops
// over. Every value of every buffer must agree afterwards, so a write past the
// end fails too.
type twinCase struct {
	name string
	run  func(twin bool, b buffers, size int)
}

type buffers [8][]float32

func (b buffers) clone() buffers {
	for i := range b {
		b[i] = slices.Clone(b[i])
	}
	return b
}

func pick[F any](twin bool, active, portable F) F {
	if twin {
		return portable
	}
	return active
}

// positive returns the first n values of x, made positive.
func positive(x []float32, n int) []float32 {
	for i := range x[:n] {
		x[i] = float32(math.Abs(float64(x[i]))) + 0.1
	}
	return x[:n]
}

const testFilters = 24

var testGains = (*GainTable)(randomValues(rand.New(rand.NewPCG(2, 2)), len(GainTable{})))

var twinCases = []twinCase{
	{"affine", func(twin bool, b buffers, n int) { pick(twin, affine, affineGo)(b[0][:n], b[1], 0.3, -2) }},
	{"combine", func(twin bool, b buffers, n int) { pick(twin, combine, combineGo)(b[0][:n], b[1], b[2], 0.3, -2) }},
	{"product", func(twin bool, b buffers, n int) { pick(twin, product, productGo)(b[0][:n], b[1], b[2]) }},
	{"dot", func(twin bool, b buffers, n int) { b[2][0] = pick(twin, dot, dotGo)(b[0][:n], b[1]) }},
	{"relu", func(twin bool, b buffers, n int) { pick(twin, relu, reluGo)(b[0][:n], b[1]) }},
	{"wherePositive", func(twin bool, b buffers, n int) {
		b[2][0] = 0
		pick(twin, wherePositive, wherePositiveGo)(b[0][:n], b[1], b[2])
	}},
	{"clamp", func(twin bool, b buffers, n int) { pick(twin, clamp, clampGo)(b[0][:n], b[1], -1, 2) }},
	{"adam", func(twin bool, b buffers, n int) {
		pick(twin, adam, adamGo)(b[0][:n], positive(b[1], n), b[2], b[3], 0.9, 0.01)
	}},
	{"rotate", func(twin bool, b buffers, n int) { pick(twin, rotate, rotateGo)(b[0][:n], b[1], 0.6, -0.8) }},
	{"logCosh", func(twin bool, b buffers, n int) { b[3][0] = pick(twin, logCosh, logCoshGo)(b[0][:n], b[1], b[2]) }},
	{"logCoshEach", func(twin bool, b buffers, n int) { pick(twin, logCoshEach, logCoshEachGo)(b[0][:n], b[1], b[2], b[3]) }},
	{"bell", func(twin bool, b buffers, n int) { b[3][0] = pick(twin, bell, bellGo)(b[0][:n], b[1], b[2]) }},
	{"ramp", func(twin bool, b buffers, n int) { b[3][0] = pick(twin, ramp, rampGo)(b[0][:n], b[1], b[2]) }},
	{"root", func(twin bool, b buffers, n int) {
		b[3][0] = pick(twin, root, rootGo)(b[0][:n], b[1], positive(b[2], n), 0.1)
	}},
	{"logarithm", func(twin bool, b buffers, n int) {
		b[3][0] = pick(twin, logarithm, logarithmGo)(b[0][:n], b[1], positive(b[2], n), 0.1)
	}},
	{"energy", func(twin bool, b buffers, n int) {
		pick(twin, energy, energyGo)(b[0][:n*testFilters], b[1], positive(b[2], testFilters), positive(b[3], n))
	}},
	{"energyBack", func(twin bool, b buffers, n int) {
		pick(twin, energyBack, energyBackGo)(b[0][:n*testFilters], b[1], b[2], positive(b[3], testFilters), b[4], positive(b[5], n))
	}},
	{"mix", func(twin bool, b buffers, n int) {
		b[3][0], b[3][1] = 1e9, -1e9
		pick(twin, mix, mixGo)(b[0][:n], b[1], b[2], b[3])
	}},
	{"mixBack", func(twin bool, b buffers, n int) {
		pick(twin, mixBack, mixBackGo)(b[0][:n], b[1], b[2], b[3], b[4], b[5])
	}},
	{"gate", func(twin bool, b buffers, n int) {
		pick(twin, gate, gateGo)(b[0][:n*testFilters], b[1], b[2], b[3], b[4][:testFilters])
	}},
	{"gateBack", func(twin bool, b buffers, n int) {
		pick(twin, gateBack, gateBackGo)(b[0][:n*testFilters], b[1], b[2], b[3], b[4], b[5], b[6][:testFilters], b[7])
	}},
	{"gather", func(twin bool, b buffers, n int) { pick(twin, gather, gatherGo)(b[0][:64*n+64], b[1], 4*n+9) }},
	{"gatherDifference", func(twin bool, b buffers, n int) {
		pick(twin, gatherDifference, gatherDifferenceGo)(b[0][:64*n+64], b[1], b[2], 4*n+9)
	}},
	{"overlapAdd", func(twin bool, b buffers, n int) {
		pick(twin, overlapAdd, overlapAddGo)(b[0][:64*n+64], b[1], 4*n+9, -0.5)
	}},
	{"depthwise", func(twin bool, b buffers, n int) {
		pick(twin, depthwise, depthwiseGo)(b[0][:(n+1)*testFilters], b[1], b[2], b[3], b[4], b[5], 2*testFilters, testFilters)
	}},
	{"depthwiseTaps", func(twin bool, b buffers, n int) {
		pick(twin, depthwiseTaps, depthwiseTapsGo)(b[0][:(n+1)*testFilters], b[1], b[2], b[3], b[4], testFilters, testFilters)
	}},
	{"wiener", func(twin bool, b buffers, n int) {
		pick(twin, wiener, wienerGo)(b[0][:n], b[1], positive(b[2], n), 0.7)
	}},
	{"gaussianCost", func(twin bool, b buffers, n int) {
		pick(twin, gaussianCost, gaussianCostGo)(b[0][:n], b[1], positive(b[2], n), 0.3, 0.2)
	}},
	{"cuts", func(twin bool, b buffers, n int) {
		pick(twin, cuts, cutsGo)(b[0][:n], b[1], b[2], testGains[:], 40, 300, 0.2)
	}},
	{"halve", func(twin bool, b buffers, n int) { pick(twin, halve, halveGo)(b[0][:n], b[1], b[2]) }},
	{"stretch", func(twin bool, b buffers, n int) { pick(twin, stretch, stretchGo)(b[0][:2*n], b[1]) }},
	{"addProduct", func(twin bool, b buffers, n int) { pick(twin, addProduct, addProductGo)(b[0][:n], b[1], b[2]) }},
	{"distance", func(twin bool, b buffers, n int) {
		cols := 8 * (n%4 + 1)
		b[2][0] = pick(twin, distance, distanceGo)(b[0][:(n+1)*cols], b[1], cols, 37)
	}},
	{"cheapest", func(twin bool, b buffers, n int) {
		if n%2 == 0 { // a tie
			b[0][n+1], b[1][n+1], b[0][5*n+6], b[1][5*n+6] = -50, 0, -50, 0
		}
		b[2][0] = float32(pick(twin, cheapest, cheapestGo)(b[0][:8*n+8], b[1]))
	}},
	{"shrink", func(twin bool, b buffers, n int) { pick(twin, shrink, shrinkGo)(b[0][:n], b[1], -1, 2) }},
	{"steepest", func(twin bool, b buffers, n int) {
		b[3][0] = float32(pick(twin, steepest, steepestGo)(b[0][:16*n+16], b[1], b[2], 0.5, -1, 2) % MaxCoordinates)
	}},
	{"panel", func(twin bool, b buffers, n int) {
		pick(twin, panel, panelGo)(n+1, n%11+1, &b[0][0], 13, 1, &b[1][0], 17, &b[2][0], 18, &b[3][0], 19)
		pick(twin, panel, panelGo)(n+1, n%11+1, &b[0][0], 13, 1, &b[1][0], 17, nil, 0, &b[4][0], 19)
	}},
}

func randomValues(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(2 * rng.NormFloat64())
	}
	return x
}

func randomBuffers(size int) (b buffers) {
	rng := rand.New(rand.NewPCG(1, uint64(size)))
	for i := range b {
		b[i] = randomValues(rng, 64*size+256)
	}
	return b
}

func near(got, want float32) bool {
	return math.Abs(float64(got-want)) <= 1e-4*(1+math.Abs(float64(want)))
}

func TestKernelsMatchTheirTwins(t *testing.T) {
	for size := range 35 {
		start := randomBuffers(size)
		for _, c := range twinCases {
			got, want := start.clone(), start.clone()
			c.run(false, got, size)
			c.run(true, want, size)
			for i := range got {
				for j := range got[i] {
					if !near(got[i][j], want[i][j]) {
						t.Fatalf("%s, size %d: buffer %d has %g at %d, its twin %g", c.name, size, i, got[i][j], j, want[i][j])
					}
				}
			}
		}
	}
}

// A value in a ragged end must come out bit for bit as it does in a whole vector.
func TestRaggedEndsMatchWholeVectors(t *testing.T) {
	const whole = 24
	valueByValue := strings.Fields(`affine combine product relu wherePositive clamp adam rotate logCosh bell ramp
		root logarithm mix mixBack wiener gaussianCost cuts halve stretch addProduct shrink logCoshEach`)
	start := randomBuffers(whole)
	for _, name := range valueByValue {
		c := twinCases[slices.IndexFunc(twinCases, func(c twinCase) bool { return c.name == name })]
		want := start.clone()
		c.run(false, want, whole)
		for size := range whole {
			got := start.clone()
			c.run(false, got, size)
			if !slices.Equal(got[0][:size], want[0][:size]) || !slices.Equal(got[1][:size], want[1][:size]) {
				t.Errorf("%s: the first %d of %d values differ when computed alone", name, size, whole)
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const size = 256
	for _, c := range twinCases {
		for _, version := range []string{"active", "twin"} {
			b.Run(c.name+"/"+version, func(b *testing.B) {
				values := randomBuffers(size)
				for b.Loop() {
					c.run(version == "twin", values, size)
				}
			})
		}
	}
}
