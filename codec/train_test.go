package codec

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// withFewClasses makes training quick.
func withFewClasses(t *testing.T) {
	full := trainedShape
	t.Cleanup(func() { trainedShape = full })
	trainedShape.Classes, trainedShape.Hidden, trainedShape.Summary = [kinds][]int{{4, 1}, {1, 1}}, 16, 4
}

// stripes are at a slant, where the cosines are not sparse.
func stripes(seed uint64) *raster.Image {
	rng, m := rand.New(rand.NewPCG(seed, 0)), raster.New(48, 48, 1, false, raster.Uint8)
	profile := rng.Perm(96)
	for i := range m.U8 {
		m.U8[i] = uint8(30 + 2*profile[i%48+i/48])
	}
	return m
}

func TestTrainingLearnsWhatTheDCTCannot(t *testing.T) {
	withFewClasses(t)
	var images []*raster.Image
	for seed := range uint64(40) {
		images = append(images, stripes(seed))
	}
	size := func(model *Model) float64 {
		_, _, r := roundTrip(t, stripes(99), Options{Model: model, PSNR: 38})
		return float64(r.Bytes)
	}
	train := func(dct bool) *Model {
		return must(NewModel(must(Train(t.Context(), dataset.SetOf(images...), TrainOptions{Steps: 10, DCT: dct}))))
	}
	fixed := train(true)
	learned, matched, plain := size(train(false)), size(fixed), size(must(Builtin("dct")))
	if learned > 0.85*matched || matched > 0.85*plain {
		t.Errorf("%v bytes with learned bases, %v with matched cosines and %v with plain ones", learned, matched, plain)
	}

	basis, overlaps := unround(fixed.of(&fixed.families[luma][0], basisPart), 0, 64, basisBits), kernel.NewMatrix(64, 64)
	kernel.MulTB(overlaps, basis, linalg.Cosines(8))
	for _, v := range overlaps.Data {
		if math.Abs(float64(v)-math.Round(float64(v))) > 0.02 {
			t.Fatalf("a function of the matched baseline overlaps a cosine by %g", v)
		}
	}
}

func TestTrainingIsTheSameWithThreadsAndInterruptions(t *testing.T) {
	withFewClasses(t)
	set := func() *dataset.Set { return dataset.SetOf(scene(48, 40, 3, false, raster.Uint8, 1), stripes(1)) }
	opts := TrainOptions{Steps: 5, Seed: 7, Symmetric: true}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := hashOf(must(Train(t.Context(), set(), opts)).Params.(*prior.Coding))

	runtime.GOMAXPROCS(3)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts.Checkpoint, opts.Progress = filepath.Join(t.TempDir(), "checkpoint"), func(p prior.Progress) {
		if p.Step == 2 {
			cancel()
		}
	}
	if _, err := Train(ctx, set(), opts); !errors.Is(err, context.Canceled) {
		t.Fatalf("the run ended with %v", err)
	}
	opts.Resume = true
	if got := hashOf(must(Train(t.Context(), set(), opts)).Params.(*prior.Coding)); got != want {
		t.Errorf("model %v, not %v", got, want)
	}
	opts.DCT = true
	if _, err := Train(t.Context(), set(), opts); err == nil {
		t.Error("a checkpoint of other settings was resumed")
	}
}
