package estimate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

var allKinds = []prior.Kind{prior.KindPCA, prior.KindICA, prior.KindISA, prior.KindTICA,
	prior.KindMixture, prior.KindDCT, prior.KindSpherical}

func pictures(n, size, channels int) (images []*raster.Image) {
	for i := range n {
		images = append(images, deadLeaves(uint64(i), size, channels))
	}
	return images
}

// quick returns options that train in a few milliseconds.
func quick(o Options) Options {
	o.Patch, o.Samples, o.Tolerance = 4, 3000, 1e-3
	return o
}

func learned(t *testing.T, opts Options, images ...*raster.Image) *prior.Model {
	t.Helper()
	m, err := Train(t.Context(), dataset.SetOf(images...), opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func fileOf(t rapid.TB, m *prior.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestRicherModelsAreLikelierOnHeldOutImages(t *testing.T) {
	images, last := pictures(5, 96, 1), math.Inf(-1)
	for _, kind := range []prior.Kind{prior.KindPCA, prior.KindICA, prior.KindISA, prior.KindMixture} {
		m := learned(t, Options{Kind: kind, Patch: 5, Samples: 12_000, Tolerance: 1e-4}, images...)
		held := m.Training.HeldOut
		if held.Score <= last || held.Images != 1 || len(m.Training.Images) != 4 ||
			slices.Contains(m.Training.Images, dataset.Hash(images[4])) {
			t.Errorf("%s: %+v after %.3f, learned from %v", kind, held, last, m.Training.Images)
		}
		last = held.Score
	}
}

// No density of dequantized pixels can give them more than probability one.
func TestFlatPatchesLeaveTheLikelihoodBounded(t *testing.T) {
	images := pictures(5, 48, 1)
	for _, m := range images {
		clear(m.U8[6*48:])
	}
	for _, kind := range allKinds {
		// Removing the mean leaves a little more than one step to each dimension.
		if score := learned(t, quick(Options{Kind: kind}), images...).Training.HeldOut.Score; !(score < 0.1) {
			t.Errorf("%s: %g bits/pixel", kind, score)
		}
	}
}

func TestLinearModelsAreConsistent(t *testing.T) {
	for _, channels := range []int{1, 3} {
		images := pictures(2, 48, channels)
		for _, opts := range []Options{{}, {Method: Likelihood}, {Kind: prior.KindPCA, Dims: 5},
			{Kind: prior.KindISA, Dims: 10, GainControl: true}, {Kind: prior.KindTICA}} {
			l := learned(t, quick(opts), images...).Params.(*prior.Linear)
			logDet, _ := mat.LogDet(linalg.ToDense(linalg.Mul(l.Filters, l.Filters.Transpose())))
			if d := distance(linalg.Mul(l.Filters, l.Basis), linalg.Identity(l.Dims())); l.Planes != channels ||
				d > 1e-3 || math.Abs(logDet/2-l.LogDet) > 0.01 {
				t.Errorf("%+v: filters times basis is %g from I; log det %g, want %g", opts, d, l.LogDet, logDet/2)
			}
			for _, plane := range l.Orthogonal {
				whole := kernel.View(16, 16, slices.Concat(plane.Filters.Data, slices.Repeat([]float32{0.25}, 16)))
				if d := distance(linalg.Mul(whole, whole.Transpose()), linalg.Identity(16)); d > 1e-4 {
					t.Errorf("%+v: with the constant, the orthogonal basis is %g from orthonormal", opts, d)
				}
			}
		}
	}
}

func TestResultDependsOnNeitherThreadsNorInterruptions(t *testing.T) {
	images := pictures(3, 48, 1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, opts := range []Options{{}, {Method: FastICA}, {Method: Deflation}, {Kind: prior.KindTICA},
		{Kind: prior.KindMixture, Dims: 8, Classes: 3}} {
		opts = quick(opts)
		opts.Steps = 20
		runtime.GOMAXPROCS(1)
		want := learned(t, opts, images...)
		checkInterruptedRuns(t, &opts, 9, want, func(ctx context.Context) (*prior.Model, error) {
			return Train(ctx, dataset.SetOf(images...), opts)
		})
		if _, err := Train(t.Context(), dataset.SetOf(images[1:]...), opts); err == nil ||
			!strings.Contains(err.Error(), "other inputs") {
			t.Errorf("resuming on other images: %v", err)
		}
	}
}

func TestStorageDoesNotChangeTheModel(t *testing.T) {
	images := pictures(2, 40, 1)
	want := fileOf(t, learned(t, quick(Options{}), images...))
	if got := fileOf(t, learned(t, quick(Options{}), testimage.AsRGB(images[0]),
		testimage.AsRGB(images[1]))); !bytes.Equal(got, want) {
		t.Error("grey stored as RGB gives another model")
	}
	images = pictures(2, 90, 1)
	if m := learned(t, quick(Options{}), slices.Repeat(images, 20)...); m.Training.Settings.Samples != 3000 ||
		len(m.Training.Images) != 2 {
		t.Errorf("duplicates gave %d samples of %d images", m.Training.Settings.Samples, len(m.Training.Images))
	}
}

func TestHolesAreNotLearnedFrom(t *testing.T) {
	float, hidden := deadLeaves(1, 60, 1).Convert(raster.Float32), raster.New(60, 60, 1, true, raster.Uint8)
	for i := range float.F32 {
		hidden.U8[2*i], hidden.U8[2*i+1] = uint8(100+i%3), 255
		float.F32[i] = 0.5 + float32(i%3)/255
		if i%97 == 0 {
			float.F32[i] = []float32{float32(math.NaN()), float32(math.Inf(1)), -math.MaxFloat32}[i%3]
			hidden.U8[2*i], hidden.U8[2*i+1] = 255, 0
		}
	}
	patches, err := dataset.DrawPatches(t.Context(), dataset.SetOf(float, hidden),
		dataset.PatchOptions{Layout: prior.Layout{Patch: 4}, Count: 2000})
	if err != nil || patches.Rows != 2000 || !dataset.Finite(patches.Data) || slices.Max(patches.Data) > 3./255 {
		t.Errorf("%d patches, error %v", patches.Rows, err)
	}
}

func TestUnitOfFloatsDoesNotMatter(t *testing.T) {
	for _, kind := range []prior.Kind{prior.KindISA, prior.KindMixture} {
		var scores []float64
		for _, unit := range []float64{1, 1e-18, 1e18} {
			images := pictures(5, 40, 1)
			for i, m := range images {
				images[i] = m.Convert(raster.Float32)
				kernel.Scale(images[i].F32, images[i].F32, float32(unit))
			}
			scores = append(scores, learned(t, quick(Options{Kind: kind}),
				images...).Training.HeldOut.Score+math.Log2(unit)*15/16)
		}
		if slices.Max(scores)-slices.Min(scores) > 0.2 {
			t.Errorf("%s: scores %.3f", kind, scores)
		}
	}
}

func TestNoisySetsGiveModelsOfTheCleanImages(t *testing.T) {
	const sigma = 20. / 255
	rng := rand.New(rand.NewPCG(6, 6))
	clean := pictures(3, 64, 1)
	var noisy []*raster.Image
	for _, m := range clean {
		m = m.Convert(raster.Float32)
		kernel.Axpy(m.F32, linalg.Gaussian(rng, 1, len(m.F32)).Data, sigma)
		noisy = append(noisy, m)
	}
	patches, _ := dataset.DrawPatches(t.Context(), dataset.SetOf(clean...),
		dataset.PatchOptions{Layout: prior.Layout{Patch: 4}, Count: 2000})
	for _, kind := range []prior.Kind{prior.KindICA, prior.KindISA, prior.KindMixture} {
		opts := Options{Kind: kind, Patch: 4, Samples: 10_000, Tolerance: 1e-3}
		naive, _ := learned(t, opts, noisy...).Score(patches.Matrix)
		spectra := stack.WhiteSpectra(1)[0]
		kernel.Scale(spectra[0][:], spectra[0][:], sigma*sigma)
		opts.Noise = func(*raster.Image) []prior.Spectrum { return spectra }
		m := learned(t, opts, noisy...)
		if corrected, _ := m.Score(patches.Matrix); !m.Training.NoiseCorrected || corrected < naive+0.4 {
			t.Errorf("%s: clean patches score %.2f, and %.2f without the correction", kind, corrected, naive)
		}
	}
}

func TestErrorsSayWhatToChange(t *testing.T) {
	for want, set := range map[string]*Set{
		"at least one readable image": NewSet(t.TempDir()),
		"not constant":                dataset.SetOf(raster.New(20, 20, 1, false, raster.Uint8)),
		"a smaller patch": dataset.SetOf(
			deadLeaves(1, 40, 1).Crop(raster.New(40, 7, 1, false, raster.Uint8).Bounds())),
		"25 samples are too few": dataset.SetOf(deadLeaves(1, 12, 1)),
	} {
		if _, err := Train(t.Context(), set, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAwkwardSamplesGiveASoundModel(t *testing.T) {
	ctx := t.Context()
	property.Check(t, func(t *rapid.T) {
		n, rng := rapid.IntRange(1, 9).Draw(t, "columns"), drawRandom(t)
		rank := rapid.IntRange(1, n).Draw(t, "rank")
		x := linalg.Mul(linalg.Gaussian(rng, n+rapid.IntRange(1, 150).Draw(t, "spare rows"), rank),
			linalg.Gaussian(rng, rank, n))
		for j := range n {
			scale := rapid.SampledFrom([]float32{1, 1, 1e-4, 1e5, 0}).Draw(t, "scale")
			for i := range x.Rows {
				x.Row(i)[j] *= scale
			}
		}
		clear(x.Data[n : n*rapid.IntRange(1, x.Rows).Draw(t, "equal rows")])
		x.Data[0]++
		opts := Options{Kind: rapid.SampledFrom(allKinds[:5]).Draw(t, "kind"),
			GainControl: rapid.Bool().Draw(t, "gain control"), Steps: 15}
		if opts.Kind == prior.KindICA {
			opts.Method = rapid.SampledFrom([]Method{LBFGS, FastICA, Deflation, Likelihood}).Draw(t, "method")
		}
		m, err := Fit(ctx, x, prior.Layout{Columns: n}, opts)
		if err != nil {
			if !strings.Contains(fmt.Sprint(err), "--dims") {
				t.Fatal(err)
			}
			return
		}
		fileOf(t, m)
		if score, _ := m.Score(x); math.IsNaN(score - score) {
			t.Fatalf("score %g", score)
		}
	})
}

func BenchmarkTrain(b *testing.B) {
	patches, err := dataset.DrawPatches(b.Context(), dataset.SetOf(pictures(4, 256, 1)...),
		dataset.PatchOptions{Layout: prior.Layout{Patch: 8}, Count: DefaultSamples})
	if err != nil {
		b.Fatal(err)
	}
	for _, kind := range allKinds[:5] {
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				if _, err := Fit(b.Context(), patches.Matrix, patches.Layout, Options{Kind: kind}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// deadLeaves returns a square 8-bit picture with a little grain.
func deadLeaves(seed uint64, size, channels int) *raster.Image {
	return testimage.Photo(size, size, channels, 0.7, seed)
}

func TestStereoModelsDoNotDependOnThreads(t *testing.T) {
	var models [2][]float32
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for i := range models {
		runtime.GOMAXPROCS(1 + 2*i)
		m, err := TrainStereo(t.Context(), PairsOf(testimage.ShiftedViews(48, 32, 1)),
			Options{Patch: 4, Samples: 1000, Tolerance: 1e-3})
		if err != nil || m.Params.(*prior.Linear).Components != 10 || len(m.Training.Images) != 2 {
			t.Fatal(m, err)
		}
		models[i] = m.Params.(*prior.Linear).Filters.Data
	}
	if !slices.Equal(models[0], models[1]) {
		t.Error("the models differ")
	}
}

func TestGreyOptionEqualsGreySet(t *testing.T) {
	set := dataset.SetOf(pictures(2, 32, 3)...)
	set.Grey = true
	want, err := Train(t.Context(), set, quick(Options{}))
	if err != nil {
		t.Fatal(err)
	}
	got := learned(t, quick(Options{Grey: true}), pictures(2, 32, 3)...)
	if got.Layout().Planes != 1 || !bytes.Equal(fileOf(t, got), fileOf(t, want)) {
		t.Errorf("got another model, of %v", got.Layout())
	}
}

func TestFitRefusesAMatrixWithoutStride(t *testing.T) {
	x := prior.Matrix{Rows: 50, Cols: 2, Data: make([]float32, 100)}
	if _, err := Fit(t.Context(), x, prior.Layout{Columns: 2}, Options{}); !strings.Contains(fmt.Sprint(err),
		"stride") {
		t.Errorf("got %v", err)
	}
}

func TestNoiseIsAllowedForInAnyUnit(t *testing.T) {
	// Differences between neighbours stand in for an estimator.
	measure := func(m *raster.Image) []prior.Spectrum {
		differences := make([]float32, len(m.F32)-1)
		kernel.Combine(differences, m.F32[1:], m.F32, 1, -1)
		var s prior.Spectrum
		kernel.Affine(s[:], s[:], 0, kernel.Dot(differences, differences)/float32(2*len(differences)))
		return []prior.Spectrum{s}
	}
	for _, kind := range []prior.Kind{prior.KindICA, prior.KindMixture, prior.KindDCT} {
		var want float64
		for _, unit := range []float32{1, 1e-23, 1e21, 1e25} {
			image := testimage.Photo(64, 64, 1, 20, 1).Convert(raster.Float32)
			kernel.Scale(image.F32, image.F32, unit)
			record := learned(t, quick(Options{Kind: kind, Noise: measure}), image).Training
			want = cmp.Or(want, record.Noise)
			if got := record.Noise / float64(unit); !record.NoiseCorrected || math.Abs(got/want-1) > 1e-3 {
				t.Errorf("%s in units of %g: noise %g, want %g", kind, unit, got, want)
			}
		}
	}
}

func TestStepsAreLimitedAndCountedForEachStage(t *testing.T) {
	for _, opts := range []Options{{Kind: prior.KindISA}, {Method: Deflation}} {
		opts.Steps = 3
		record := learned(t, quick(opts), pictures(5, 32, 3)...).Training
		if !strings.HasSuffix(record.Effort(), " stages of up to 3 steps") || record.HeldOut.Against != "the DCT" {
			t.Errorf("%s; held out %v", record.Effort(), record.HeldOut)
		}
	}
}

func TestEachSettingIsAFieldThatTextCanSet(t *testing.T) {
	for _, s := range Settings() {
		var opts Options
		if err := s.Set(&opts, "1"); err != nil || reflect.ValueOf(opts).IsZero() {
			t.Errorf("%s: %v", s.Name, err)
		}
	}
}

func TestDefaultUnitsFillAGridAndDetailCompletesTheModel(t *testing.T) {
	for _, c := range []struct {
		opts            Options
		channels, units int
	}{
		{Options{}, 3, 18}, {Options{Kind: prior.KindISA}, 3, 16}, {Options{Kind: prior.KindTICA}, 3, 18},
		{Options{Kind: prior.KindTICA, Density: prior.Logistic}, 3, 18}, {Options{Kind: prior.KindTICA}, 1, 15},
	} {
		images := pictures(5, 48, c.channels)
		m := learned(t, quick(c.opts), images...)
		l := m.Params.(*prior.Linear)
		units, grid := m.Units()
		if units != c.units || grid != nil && grid.Rows*grid.Cols != units || l.Orthogonal[0].Components != 15 {
			t.Errorf("%s: %d units on %v", m.Kind, units, grid)
		}
		c.opts.Dims = l.Dims()
		joint := learned(t, quick(c.opts), images...)
		if got, want := m.Training.HeldOut.Score, joint.Training.HeldOut.Score; got < want-0.15 {
			t.Errorf("%s scores %.2f, but %.2f if all is learned together", m.Kind, got, want)
		}
	}
}

// checkInterruptedRuns stops fit after so many steps and resumes it, on three threads, until it ends
// with the wanted model. fit must read opts.
func checkInterruptedRuns(
	t *testing.T, opts *Options, steps int, want *prior.Model, fit func(context.Context) (*prior.Model, error),
) {
	t.Helper()
	runtime.GOMAXPROCS(3)
	opts.Checkpoint = filepath.Join(t.TempDir(), "checkpoint")
	for stops := 0; ; stops++ {
		ctx, stop := context.WithCancel(t.Context())
		taken := 0
		opts.Progress = func(p prior.Progress) {
			if p.Objective != 0 {
				taken++
			}
			if taken == steps {
				stop()
			}
		}
		m, err := fit(ctx)
		stop()
		opts.Resume = true
		if errors.Is(err, context.Canceled) && stops < 100 {
			continue
		}
		if err != nil || stops == 0 && want.Training.Steps > 0 || !bytes.Equal(fileOf(t, m), fileOf(t, want)) {
			t.Errorf("%s %s: another model after %d stops; error %v", opts.Kind, opts.Method, stops, err)
		}
		return
	}
}
