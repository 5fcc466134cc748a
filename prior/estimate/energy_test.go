package estimate

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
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
	"pgregory.net/rapid"
)

var matchedKinds = []prior.Kind{prior.KindEnergy, prior.KindTwoLayer, prior.KindMRF}

func unitRows(m matrix) matrix {
	parameter{unit: true}.project(m)
	return m
}

func zerosLike(values []matrix) (zeros []matrix) {
	for _, v := range values {
		zeros = append(zeros, linalg.Scaled(0, v))
	}
	return zeros
}

func TestScoreMatchingGradientsMatchFiniteDifferences(t *testing.T) {
	rng, random := rand.New(rand.NewPCG(1, 1)), new(run).random
	z, cosines := linalg.Gaussian(rng, 50, 4), linalg.RowRange(linalg.Cosines(3), 1, 9)
	unit := func(rows, cols int) matrix { return unitRows(linalg.Gaussian(rng, rows, cols)) }
	for name, c := range map[string]struct {
		objective partGradient
		values    []matrix
	}{
		"energy":     {(&energyMatching{z: z}).gradient, []matrix{unit(6, 4), unit(1, 6)}},
		"two layers": {(&poolMatching{z: z, random: random}).gradient, []matrix{unit(5, 4), unit(3, 5), unit(1, 3)}},
		"field": {(&fieldMatching{crops: linalg.Gaussian(rng, 4, 81), side: 9, patch: 3, gain: 0.5,
			cosines: cosines, random: random}).gradient,
			[]matrix{unit(3, 8), unit(1, 3)}},
	} {
		gradients, unused := zerosLike(c.values), zerosLike(c.values)
		c.objective(gradients, c.values, 1)
		for i, value := range c.values {
			for j, v := range value.Data {
				at := func(step float32) float64 {
					value.Data[j] = v + step
					defer func() { value.Data[j] = v }()
					return c.objective(unused, c.values, 1)
				}
				const h = 0.004
				got, want := float64(gradients[i].Data[j]), (at(h)-at(-h))/(2*h)
				if math.Abs(got-want) > 2e-3*(1+math.Abs(want)) {
					t.Errorf("%s: derivative %d of parameter %d is %g, want %g", name, j, i, got, want)
				}
			}
		}
	}
}

// unnormalized returns -log p(u), less log Z, by the formula of prior.FormEnergy.
func unnormalized(f *prior.Features, u []float64) (energy float64) {
	s := make([]float64, f.Filters.Rows)
	for k := range s {
		for j, v := range u {
			s[k] += float64(f.Filters.Row(k)[j]) * v
		}
	}
	for i, weight := range f.Weights.Data {
		term := math.Log(math.Cosh(s[i%len(s)]))
		if f.Coupling.Rows > 0 {
			term = 1
			for k, v := range s {
				term += float64(f.Coupling.Row(i)[k]) * v * v
			}
			term = math.Sqrt(term)
		}
		energy += float64(weight) * term
	}
	return energy
}

// energyDerivatives returns the gradient and the Laplacian of that, by finite differences.
func energyDerivatives(f *prior.Features, at []float32) (gradient []float64, laplacian float64) {
	const h = 1e-3
	u := linalg.ToDense(kernel.View(1, len(at), at)).RawRowView(0)
	centre := unnormalized(f, u)
	for j, v := range u {
		u[j] = v + h
		above := unnormalized(f, u)
		u[j] = v - h
		below := unnormalized(f, u)
		u[j] = v
		gradient, laplacian = append(gradient, (above-below)/(2*h)), laplacian+(above+below-2*centre)/(h*h)
	}
	return gradient, laplacian
}

func TestRecordedObjectiveIsThatOfTheStoredDensity(t *testing.T) {
	x := linalg.Gaussian(rand.New(rand.NewPCG(2, 2)), 256, 3)
	kernel.Product(x.Data, x.Data, x.Data)
	for _, kind := range matchedKinds[:2] {
		m, err := Fit(t.Context(), x, prior.Layout{Columns: 3}, Options{Kind: kind, Components: 5, Tolerance: 1e-3})
		if err != nil {
			t.Fatal(err)
		}
		var want float64
		for _, u := range kernel.Rows(m.Params.(*prior.Features).Input(x)) {
			gradient, laplacian := energyDerivatives(m.Params.(*prior.Features), u)
			want += (floats.Dot(gradient, gradient)/2 - laplacian) / float64(x.Rows)
		}
		if got := m.Training.Objective; math.Abs(got-want) > 0.02*math.Abs(want) {
			t.Errorf("%s: objective %g, want %g", kind, got, want)
		}
	}
}

// The gradient of a Gaussian's energy is C⁻¹ (x - mean), which is z after whitening.
func TestScoreMatchingFindsTheGaussian(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	x := linalg.Mul(linalg.Gaussian(rng, 4000, 4), linalg.Gaussian(rng, 4, 4))
	kernel.Affine(x.Data, x.Data, 1, 5)
	m, err := Fit(t.Context(), x, prior.Layout{Columns: 4}, Options{Kind: prior.KindEnergy, Tolerance: 1e-3})
	if err != nil {
		t.Fatal(err)
	}
	// Log cosh is no parabola, so the gradient can be z only in its best linear fit.
	z, cross := m.Params.(*prior.Features).Input(x), kernel.NewMatrix(4, 4)
	for _, u := range kernel.Rows(z) {
		gradient, _ := energyDerivatives(m.Params.(*prior.Features), u)
		for j, g := range gradient {
			kernel.Axpy(cross.Row(j), u, float32(g)/float32(z.Rows))
		}
	}
	if miss := distance(cross, linalg.Identity(4)) / 2; miss > 0.1 {
		t.Errorf("the gradient's slopes are %.2f", cross.Data)
	}
	if j := m.Training.Objective; j < -2.05 || j > -1.8 {
		t.Errorf("objective %g; that of the Gaussian itself is -2", j)
	}
}

func TestEnergyRecoversMoreFiltersThanDimensions(t *testing.T) {
	rng, planted := rand.New(rand.NewPCG(4, 4)), kernel.NewMatrix(3, 2)
	for k := range planted.Rows {
		sin, cos := math.Sincos(0.2 + float64(k)*math.Pi/3)
		copy(planted.Row(k), []float32{float32(cos), float32(sin)})
	}
	// Samples of exp(-Σ |w·x|), by rejection. Its contours are hexagons.
	x := kernel.NewMatrix(30000, 2)
	for i := 0; i < x.Rows; {
		radius, energy := rng.ExpFloat64()+rng.ExpFloat64(), 0.0
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		copy(x.Row(i), []float32{float32(radius * cos), float32(radius * sin)})
		for _, w := range kernel.Rows(planted) {
			energy += math.Abs(float64(kernel.Dot(w, x.Row(i))))
		}
		if rng.ExpFloat64() > energy/math.Sqrt(3)-radius {
			i++
		}
	}
	m, err := Fit(t.Context(), x, prior.Layout{Columns: 2}, Options{Kind: prior.KindEnergy, Components: 3})
	if err != nil || !m.Training.Converged {
		t.Fatal(m, err)
	}
	cosines := linalg.Mul(planted,
		unitRows(linalg.Mul(m.Params.(*prior.Features).Filters, m.Params.(*prior.Features).Front.Filters)).Transpose())
	for k, row := range kernel.Rows(cosines) {
		if best := max(slices.Max(row), -slices.Min(row)); best < 0.995 {
			t.Errorf("filter %d is found with cosine %.3f", k, best)
		}
	}
}

func TestTwoLayersRecoverPlantedPools(t *testing.T) {
	const n, size = 9, 3
	rng := rand.New(rand.NewPCG(5, 5))
	sources := linalg.Gaussian(rng, 6000, n)
	mixing := linalg.Combine(1, linalg.Gaussian(rng, n, n), 4, linalg.RandomRotation(n, rng))
	for group := range slices.Chunk(sources.Data, size) {
		kernel.Scale(group, group, float32(rng.ExpFloat64()))
	}
	m := bestOfSeeds(t, linalg.Mul(sources, mixing.Transpose()), Options{Kind: prior.KindTwoLayer, Tolerance: 1e-4})
	if !m.Training.Converged {
		t.Fatal(m.Training.Ending)
	}
	f := m.Params.(*prior.Features)
	shares := unitRows(linalg.Mul(linalg.Mul(f.Filters, f.Front.Filters), mixing))
	kernel.Product(shares.Data, shares.Data, shares.Data)
	// A pool is found if all its sources, and no others, feed one of the model's.
	var found [n / size]bool
	for _, pool := range kernel.Rows(linalg.Mul(linalg.Scaled(energyFloor, f.Coupling), shares)) {
		g := strongest(pool) / size
		own := pool[g*size:][:size]
		found[g] = found[g] || own[0]+own[1]+own[2] > 0.95 && slices.Min(own) > 0.2
	}
	if slices.Contains(found[:], false) || slices.Min(f.Coupling.Data) < 0 {
		t.Errorf("pools found: %v, with weights %.2f", found, f.Coupling.Data)
	}
}

func TestFieldRecoversAPlantedFilter(t *testing.T) {
	// Along each falling diagonal the crops are walks with rare large steps, so they
	// are a field of the one filter that takes a pixel from its diagonal neighbour.
	const side = 12
	rng, crops := rand.New(rand.NewPCG(6, 6)), kernel.NewMatrix(1000, side*side)
	for _, crop := range kernel.Rows(crops) {
		for i := range crop {
			crop[i] = float32(3 * rng.NormFloat64())
			if i >= side && i%side > 0 {
				crop[i] = crop[i-side-1] + float32(0.1*rng.NormFloat64()*rng.ExpFloat64()*rng.ExpFloat64())
			}
		}
	}
	m, err := Fit(t.Context(), crops, prior.Layout{Patch: side, Planes: 1},
		Options{Kind: prior.KindMRF, Patch: 2, Components: 1, Tolerance: 1e-3})
	if err != nil || !m.Training.Converged {
		t.Fatal(m, err)
	}
	// The noise that training adds is no such field, and bends the filter a little.
	w := unitRows(m.Params.(*prior.Features).Filters).Data
	if cosine := math.Abs(float64(w[0]-w[3])) / math.Sqrt2; cosine < 0.98 {
		t.Errorf("the filter is %.2f", w)
	}
}

func TestScoreMatchingDependsOnNeitherThreadsNorInterruptions(t *testing.T) {
	images := pictures(2, 48, 1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, kind := range matchedKinds {
		opts := Options{Kind: kind, Patch: 3, Samples: 700, Steps: 12}
		runtime.GOMAXPROCS(1)
		want := learned(t, opts, images...)
		if want.Training.Converged {
			t.Errorf("%s converged in %d steps", kind, opts.Steps)
		}
		runtime.GOMAXPROCS(3)
		ctx, stop := context.WithCancel(t.Context())
		opts.Checkpoint, opts.Progress = filepath.Join(t.TempDir(), "checkpoint"), func(p prior.Progress) {
			if p.Stage == string(kind) && p.Step == 5 {
				stop()
			}
		}
		if _, err := Train(ctx, dataset.SetOf(images...), opts); !errors.Is(err, context.Canceled) {
			t.Fatalf("%s was not stopped: %v", kind, err)
		}
		opts.Resume = true
		if !bytes.Equal(fileOf(t, learned(t, opts, images...)), fileOf(t, want)) {
			t.Errorf("%s: another model after a stop", kind)
		}
	}
}

func TestScoreMatchingGivesASoundModelOfAwkwardSamples(t *testing.T) {
	ctx := t.Context()
	property.Check(t, func(t *rapid.T) {
		n, rng := rapid.IntRange(1, 6).Draw(t, "columns"), drawRandom(t)
		rank := rapid.IntRange(1, n).Draw(t, "rank")
		x := linalg.Mul(linalg.Gaussian(rng, n+rapid.IntRange(1, 150).Draw(t, "spare rows"), rank),
			linalg.Gaussian(rng, rank, n))
		x = linalg.Scaled(rapid.SampledFrom([]float32{1, 1e-15, 1e15}).Draw(t, "unit"), x)
		clear(x.Data[n : n*rapid.IntRange(1, x.Rows).Draw(t, "equal rows")])
		opts := Options{Kind: rapid.SampledFrom(matchedKinds[:2]).Draw(t, "kind"),
			Components: rapid.IntRange(0, 8).Draw(t, "components"), Steps: 6}
		if opts.Kind == prior.KindTwoLayer {
			opts.Pools = rapid.IntRange(0, 10).Draw(t, "pools")
		}
		m, err := Fit(ctx, x, prior.Layout{Columns: n}, opts)
		if err != nil {
			t.Fatal(err)
		}
		fileOf(t, m)
	})
}

func TestScoreMatchingSaysWhatToChange(t *testing.T) {
	x := linalg.Gaussian(rand.New(rand.NewPCG(7, 7)), 100, 36)
	samples, patches := prior.Layout{Columns: 36}, prior.Layout{Patch: 6, Planes: 1}
	for want, c := range map[string]struct {
		layout prior.Layout
		opts   Options
	}{
		"more components":         {samples, Options{Kind: prior.KindEnergy, Dims: 9, Components: 8}},
		"a folder of images":      {samples, Options{Kind: prior.KindMRF}},
		"no number of dimensions": {patches, Options{Kind: prior.KindMRF, Patch: 3, Dims: 4}},
		"crops of at least 13":    {patches, Options{Kind: prior.KindMRF}},
		"a smaller patch":         {patches, Options{Kind: prior.KindMRF, Patch: 30}},
	} {
		if _, err := Fit(t.Context(), x, c.layout, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkScoreMatching(b *testing.B) {
	set := dataset.SetOf(pictures(4, 256, 1)...)
	for _, kind := range matchedKinds {
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				if _, err := Train(b.Context(), set, Options{Kind: kind}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
