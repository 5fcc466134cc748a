package estimate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

var temporalForms = map[string]Options{
	"coherence": {Kind: prior.KindCoherence}, "autoregressive": {Kind: prior.KindAutoregressive},
	"bubbles": {Kind: prior.KindBubbles},
	"sfa":     {Kind: prior.KindSFA}, "sparse": {Kind: prior.KindSFA, Sparse: true},
	"quadratic": {Kind: prior.KindSFA, Quadratic: true}, "sparse quadratic": {
		Kind: prior.KindSFA, Quadratic: true, Sparse: true,
	},
}

// plantedCourse returns sources, of which step makes each row from the one before,
// and their mixture.
func plantedCourse(n, frames int, step func(rng *rand.Rand, now, before []float32)) (sources, x matrix) {
	rng := rand.New(rand.NewPCG(8, 8))
	sources = linalg.Gaussian(rng, frames, n)
	for i := 1; i < sources.Rows; i++ {
		step(rng, sources.Row(i), sources.Row(i-1))
	}
	x = linalg.Mul(sources, linalg.Combine(1, linalg.Gaussian(rng, n, n), 12, linalg.RandomRotation(n, rng)))
	kernel.Affine(x.Data, x.Data, 1, 30)
	return sources, x
}

// fitCourse learns from x, and returns for each unit its squared correlation with
// each column of truth.
func fitCourse(t *testing.T, x, truth matrix, opts Options) (*prior.Model, matrix) {
	t.Helper()
	m, err := Fit(t.Context(), x, prior.Layout{Columns: x.Cols}, opts)
	if err != nil {
		t.Fatal(err)
	}
	if !m.Training.Converged {
		t.Error(m.Training.Ending)
	}
	responses, _ := m.Responses(x)
	s, want := linalg.ToDense(responses.Transpose()), linalg.ToDense(truth.Transpose())
	shares := kernel.NewMatrix(responses.Cols, truth.Cols)
	for i := range shares.Rows {
		if mean, deviation := stat.MeanStdDev(s.RawRowView(i), nil); math.Abs(mean) > 0.01 ||
			math.Abs(deviation-1) > 0.01 {
			t.Errorf("unit %d has mean %.3f and deviation %.3f", i, mean, deviation)
		}
		for j := range shares.Cols {
			shares.Row(i)[j] = float32(math.Pow(stat.Correlation(s.RawRowView(i), want.RawRowView(j), nil), 2))
		}
	}
	return m, shares
}

func worstMatch(shares matrix) float32 {
	worst := float32(1)
	for _, row := range kernel.Rows(shares) {
		worst = min(worst, slices.Max(row))
	}
	return worst
}

// lastingMagnitudes are Gaussian and uncorrelated in time, so that neither ICA nor
// linear SFA can separate them.
func lastingMagnitudes(rng *rand.Rand, now, before []float32) {
	for i := range now {
		now[i] = (0.9*before[i] + 0.436*now[i]) * float32(1-2*rng.IntN(2))
	}
}

func TestCoherenceRecoversWhatLastsInMagnitudeAlone(t *testing.T) {
	sources, x := plantedCourse(6, 6000, lastingMagnitudes)
	for opts, recovers := range map[*Options]bool{
		{}: true, {Lag: 2}: true, {Lag: 100}: false, {Shuffled: true}: false,
	} {
		opts.Kind = prior.KindCoherence
		if _, shares := fitCourse(t, x, sources, *opts); worstMatch(shares) > 0.97 != recovers {
			t.Errorf("lag %d, shuffled %t: the worst unit has %.2f of its source",
				opts.Lag, opts.Shuffled, worstMatch(shares))
		}
	}
}

func TestAutoregressiveModelRecoversPlantedLinks(t *testing.T) {
	const n = 6
	sources, x := plantedCourse(n, 8000, func(rng *rand.Rand, now, before []float32) {
		for i := range now { // each magnitude follows that of the next unit, and not its own
			next := before[(i+1)%n]
			now[i] = max(0, 0.7*max(next, -next)+now[i]) * float32(1-2*rng.IntN(2))
		}
	})
	m, shares := fitCourse(t, x, sources, Options{Kind: prior.KindAutoregressive})
	if worstMatch(shares) < 0.97 {
		t.Fatalf("the worst unit has %.2f of its source", worstMatch(shares))
	}
	for i := range n {
		for j, got := range m.Params.(*prior.Features).Coupling.Row(i) {
			// The floor at zero shrinks the slope.
			linked := strongest(shares.Row(j)) == (strongest(shares.Row(i))+1)%n
			if linked && (got < 0.5 || got > 0.7) || !linked && max(got, -got) > 0.05 {
				t.Errorf("M[%d][%d] is %.2f; linked: %t", i, j, got, linked)
			}
		}
	}
}

func TestBubblesPutWhatBurstsTogetherSideBySide(t *testing.T) {
	grid := prior.NewGrid(25, 1)
	bursts, near := make([]float32, grid.Cells), make([][]int, grid.Cells)
	for i := range near {
		near[i] = grid.Neighbours(i)
	}
	sources, x := plantedCourse(grid.Cells, 6000, func(rng *rand.Rand, now, _ []float32) {
		for i := range bursts {
			bursts[i] *= 0.75
			if rng.IntN(100) == 0 {
				bursts[i]++
			}
		}
		for i := range now {
			deviation := float32(0.05)
			for _, j := range near[i] {
				deviation += bursts[j]
			}
			now[i] *= deviation
		}
	})
	m, shares := fitCourse(t, x, sources, Options{Kind: prior.KindBubbles, Tolerance: 1e-4})
	kept := 0
	for i := range near {
		for _, j := range near[i] {
			if j != i && slices.Contains(near[strongest(shares.Row(i))], strongest(shares.Row(j))) {
				kept++
			}
		}
	}
	// Chance would keep a third.
	if share := float64(kept) / float64(8*grid.Cells); share < 0.6 || worstMatch(shares) < 0.9 ||
		*m.Params.(*prior.Features).Grid != grid {
		t.Errorf("%.2f of the neighbours are so among the sources, and the worst unit has %.2f of its source",
			share, worstMatch(shares))
	}
}

func TestSFAOrdersSourcesBySlowness(t *testing.T) {
	sources, x := plantedCourse(5, 8000, func(_ *rand.Rand, now, before []float32) {
		for i := range now {
			now[i] += (0.95 - 0.3*float32(i)) * before[i]
		}
	})
	_, shares := fitCourse(t, x, sources, Options{Kind: prior.KindSFA, Components: 4})
	for i := range 4 {
		if shares.Row(i)[i] < 0.97 {
			t.Errorf("unit %d has %.2f of its source", i, shares.Row(i)[i])
		}
	}
}

// The first source hardly changes, but it is elsewhere after each gap.
func TestNoPairCrossesAGap(t *testing.T) {
	const frames, apart = 4000, 10
	rng := rand.New(rand.NewPCG(1, 2))
	x, level := linalg.Gaussian(rng, frames, 2), float32(0)
	for i := 1; i < frames; i++ {
		if i%apart == 0 {
			level = float32(rng.NormFloat64())
		}
		x.Row(i)[0], x.Row(i)[1] = level, 0.99*x.Row(i - 1)[1]+0.14*x.Row(i)[1]
	}
	for i := apart; i < frames; i += apart {
		x.Row(i)[1] = float32(math.NaN())
	}
	m, err := Fit(t.Context(), x, prior.Layout{Columns: 2}, Options{Kind: prior.KindSFA})
	if err != nil {
		t.Fatal(err)
	}
	if slowest := m.Params.(*prior.Features).Filters.Row(0); math.Abs(float64(slowest[1]/slowest[0])) > 0.01 {
		t.Errorf("the slowest filter is %v", slowest)
	}
}

func TestSparseSFASeparatesEquallySlowSources(t *testing.T) {
	sources, x := plantedCourse(6, 12_000, func(rng *rand.Rand, now, before []float32) {
		for i := range 4 { // Gaussians that seldom jump; the other two always do
			if rng.IntN(5) > 0 {
				now[i] = before[i]
			}
		}
	})
	for _, sparse := range []bool{false, true} {
		_, shares := fitCourse(t, x, sources.Slice(0, x.Rows, 0, 4),
			Options{Kind: prior.KindSFA, Components: 4, Sparse: sparse})
		if worstMatch(shares) > 0.97 != sparse {
			t.Errorf("sparse %t: the worst unit has %.2f of its source", sparse, worstMatch(shares))
		}
	}
}

func TestQuadraticSFAFindsTheEnergyOfAQuadraturePair(t *testing.T) {
	amplitude := 1.0
	sources, x := plantedCourse(4, 4000, func(rng *rand.Rand, now, _ []float32) {
		if rng.IntN(30) == 0 {
			amplitude = rng.ExpFloat64()
		}
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		now[0], now[1] = float32(amplitude*cos), float32(amplitude*sin)
	})
	energy := kernel.NewMatrix(x.Rows, 1)
	for i := range x.Rows {
		energy.Data[i] = float32(kernel.SumOfSquares(sources.Row(i)[:2]))
	}
	for _, sparse := range []bool{false, true} {
		_, shares := fitCourse(t, x, energy, Options{
			Kind: prior.KindSFA, Quadratic: true, Sparse: sparse, Components: 3,
		})
		if shares.Data[0] < 0.97 {
			t.Errorf("sparse %t: the slowest unit has %.2f of the energy", sparse, shares.Data[0])
		}
	}
}

func TestTemporalDerivativesMatchFiniteDifferences(t *testing.T) {
	const n, i, j, h = 11, 1, 7, 0.02
	rng := rand.New(rand.NewPCG(1, 1))
	v, pairs := linalg.RandomRotation(n, rng), linalg.Gaussian(rng, 300, 2*n)
	for _, pair := range kernel.Rows(pairs) {
		kernel.Combine(pair[n:2*n], pair[n:], pair, 0.6, 0.8)
	}
	joined := func(z matrix, frames int, joint func([]float64, *objectiveScratch, bool)) *objective {
		o := inChunks(z, inOrder(z).order, frames)
		o.joint = joint
		return o
	}
	bubbles := inChunks(linalg.Gaussian(rng, 300, 3*n), rng.Perm(300), 3)
	bubbles.pooling = neighbourhoods(prior.NewGrid(n, 1))
	bubbles.contrast = func(score, slope, c []float32) float32 { return kernel.Root(score, slope, c, energyFloor) }
	for name, o := range map[string]*objective{
		"coherence":      joined(pairs, 2, persistence{strength: kernel.LogCoshEach}.joint),
		"autoregressive": joined(pairs, 2, persistence{magnitude(0.1), linalg.RandomRotation(n, rng)}.joint),
		"sparse":         joined(pairs, 1, leadingLogCosh(4)),
		"bubbles":        bubbles,
	} {
		turned := func(angle float64) float64 {
			w := v.Clone()
			kernel.Rotate(w.Row(j), w.Row(i), float32(math.Cos(angle)), float32(math.Sin(angle)))
			return floats.Sum(o.evaluate(w, o.first(300), false).values)
		}
		m := o.evaluate(v, o.first(300), true)
		relative := m.gradient
		first := float64(relative.Row(i)[j] - relative.Row(j)[i])
		if want := (turned(h) - turned(-h)) / (2 * h); math.Abs(first-want) > 1e-4+0.01*math.Abs(want) ||
			math.Abs(want) < 1e-3 {
			t.Errorf("%s: derivative %g, want %g", name, first, want)
		}
		// The others leave out the terms that join two different units.
		second := float64(m.cross.Row(i)[j] + m.cross.Row(j)[i] - relative.Row(i)[i] - relative.Row(j)[j])
		if want := (turned(h) + turned(-h) - 2*turned(0)) / (h * h); (name == "coherence" || name == "sparse") &&
			math.Abs(second-want) > 5e-3 {
			t.Errorf("%s: second derivative %g, want %g", name, second, want)
		}
	}
}

func TestTemporalKindsDependOnNeitherThreadsNorInterruptions(t *testing.T) {
	_, x := plantedCourse(3, 3100, lastingMagnitudes)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, opts := range temporalForms {
		fit := func(ctx context.Context) (*prior.Model, error) {
			return Fit(ctx, x, prior.Layout{Columns: x.Cols}, opts)
		}
		opts.Steps = 14
		runtime.GOMAXPROCS(1)
		want, err := fit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		checkInterruptedRuns(t, &opts, 4, want, fit)
	}
}

func TestAwkwardSequencesGiveASoundModel(t *testing.T) {
	ctx := t.Context()
	property.Check(t, func(t *rapid.T) {
		opts := temporalForms[rapid.SampledFrom(slices.Sorted(maps.Keys(temporalForms))).Draw(t, "form")]
		opts.Steps, opts.Lag = 8, rapid.IntRange(0, 9).Draw(t, "lag")
		layout := rapid.SampledFrom([]prior.Layout{{Columns: 1}, {Columns: 5},
			prior.Window{Side: 2, Planes: 1, Frames: 3}.Layout()}).Draw(t, "layout")
		n, rng := layout.Columns, drawRandom(t)
		rank := rapid.IntRange(1, n).Draw(t, "rank")
		x := linalg.Mul(linalg.Gaussian(rng, rapid.IntRange(1, 200).Draw(t, "rows"), rank),
			linalg.Gaussian(rng, rank, n))
		if rapid.Bool().Draw(t, "two values") {
			for i, v := range x.Data {
				x.Data[i] = float32(math.Copysign(1, float64(v)))
			}
		}
		kernel.Scale(x.Data, x.Data, rapid.SampledFrom([]float32{1, 1e-12, 1e12}).Draw(t, "scale"))
		clear(x.Data[n : n*rapid.IntRange(1, x.Rows).Draw(t, "equal rows")])
		m, err := Fit(ctx, x, layout, opts)
		if err != nil {
			if text := fmt.Sprint(err); !strings.Contains(text, "too few") && !strings.Contains(text, "all the same") {
				t.Fatal(err)
			}
			return
		}
		fileOf(t, m)
		if s, err := m.Responses(x.Slice(0, x.Rows, 0, m.Layout().Inputs())); err != nil || !dataset.Finite(s.Data) ||
			!dataset.Finite(m.Params.(*prior.Features).Coupling.Data) {
			t.Fatalf("responses or coupling are not finite; error %v", err)
		}
	})
}

func BenchmarkTemporal(b *testing.B) {
	_, x := plantedCourse(30, 50_000, lastingMagnitudes)
	for name, opts := range temporalForms {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Fit(b.Context(), x, prior.Layout{Columns: x.Cols}, opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
